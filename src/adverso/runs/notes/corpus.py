"""A study's labelled documents in one store, and how each task divides them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from adverso.cohorts.eligibility import Eligibility
from adverso.cohorts.notes.build import labelled_documents
from adverso.cohorts.notes.labelled import LabelledDocuments
from adverso.errors import AdversoError
from adverso.features.documents.documents import Documents
from adverso.outputs import PathLike
from adverso.runs.file_names import beside
from adverso.runs.folds import Plan, Planner, TooFewError, choose_method
from adverso.runs.notes.predictions import class_names
from adverso.runs.notes.study import NotesStudy
from adverso.sources.ingest import open_data
from adverso.store.code_sets import CodeSet
from adverso.store.concept_sets import set_warnings
from adverso.store.patients import fingerprints
from adverso.store.store import Store
from adverso.table_files import write_tables

FEWEST_A_CLASS = 5


class _ClassPlanner(Planner):
    """Any number of classes, of which some may be rare."""

    def _require(self, rows: np.ndarray, fewest: int, part: str, remedy: str) -> None:
        if part == "the test part":  # measures that it can't give are reported as undefined
            if not len(rows):
                raise TooFewError(self.where, "no document is in the test part. Give some the split `test`.")
        elif (patients := _second_class(self.subject_ids[rows], self.labels[rows])) < min(fewest, FEWEST_A_CLASS):
            raise TooFewError(
                self.where,
                f"too few labels to learn from. In {part}, two classes need {FEWEST_A_CLASS} patients "
                f"each, and the second commonest has {patients}. Label more documents.",
            )


def _second_class(patients: np.ndarray, labels: np.ndarray) -> int:
    """How many patients the second commonest class has."""
    return int(np.sort(np.bincount(np.unique([labels, patients], axis=1)[0], minlength=2))[-2])


@dataclass(frozen=True)
class Corpus:
    store: Store
    study: NotesStudy
    labelled: LabelledDocuments
    eligibility: tuple[CodeSet, ...] = ()  # the codes of each rule

    @classmethod
    def of(cls, store: Store, study: NotesStudy, carried: Sequence[CodeSet] = ()) -> "Corpus":
        named: dict[str, Any] = study.model_dump(include={"tasks", "negative", "positive"})
        eligibility = Eligibility.of(study.eligibility, store, carried)
        labelled = labelled_documents(store, study.labels, study.reading, **named, eligibility=eligibility)
        warnings = (*labelled.warnings, *set_warnings("eligibility", study.eligibility, store))
        return cls(store, study, replace(labelled, warnings=warnings), tuple(eligibility.sets))

    @cached_property
    def documents(self) -> Documents:
        return Documents(self.labelled.rows["text"].to_pylist(), self.labelled.rows["note_ids"].to_pylist())

    @property
    def score_is(self) -> str:
        """Labels are usually enriched for cases, and then a probability only orders the documents."""
        return "risk" if self.labelled.has_weights or self.study.prevalence else "rank"

    @property
    def tasks(self) -> list["TaskRows"]:
        return [TaskRows(self, name) for name in self.labelled.tasks]

    @property
    def has_only_yes_or_no(self) -> bool:
        return all(task.classes == ("0", "1") for task in self.labelled.tasks.values())


class TaskRows:
    """The documents that have a label for one task."""

    def __init__(self, corpus: Corpus, name: str) -> None:
        task = corpus.labelled.tasks[name]
        kept = np.flatnonzero(task.labels >= 0)
        self.corpus, self.name, self.classes, self.negative = corpus, name, task.classes, task.negative
        self.rows = corpus.labelled.rows.drop_columns(["text", "note_ids"]).take(kept)
        self.documents, self.labels = corpus.documents[kept], task.labels[kept].astype(np.int64)
        self.patients, self.given_weights = self.rows["subject_id"].to_numpy(), self.rows["weight"].to_numpy()
        self.counts = np.bincount(self.labels, minlength=len(self.classes))
        self.weights = self.weights_of(np.arange(len(kept)))

    def case_share(self, rows: np.ndarray) -> float:
        return float(np.average(self.labels[rows] != self.negative, weights=self.given_weights[rows]))

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        """The sampling weights of some rows, scaled to the study's prevalence if it gives one."""
        weights, prevalence = self.given_weights[rows], self.corpus.study.prevalence
        if prevalence and self.negative is None:
            raise AdversoError(
                f"{self.corpus.study.labels}: 'prevalence' is the share of cases, and no class of '{self.name}' is "
                "known to mean no case. Name that class with `negative`."
            )
        if not (prevalence and len(rows) and 0 < (share := self.case_share(rows)) < 1):
            return weights
        return weights * np.where(
            self.labels[rows] == self.negative, (1 - prevalence) / (1 - share), prevalence / share
        )

    @property
    def method(self) -> tuple[str, str]:
        if self.corpus.labelled.has_own_split and not self.corpus.study.evaluation:
            return "holdout", "The labels give each document's part."
        others = self.counts.max() if self.negative is None else self.counts[self.negative]
        return choose_method(self.corpus.study.evaluation, int(self.counts.sum() - others))

    @property
    def parts(self) -> np.ndarray:
        """A validation part too small to choose a model on joins the training part, which is then cut into folds."""
        parts = self.rows["split"].to_numpy()
        validating = parts == "validation"
        if (
            self.method[0] == "holdout"
            and _second_class(self.patients[validating], self.labels[validating]) < FEWEST_A_CLASS
        ):
            return np.where(validating, "train", parts)
        return parts

    def plans(self, seen: np.ndarray) -> list[Plan]:
        """The last is the one that is shipped. Rows that are `seen` only ever train."""
        study = self.corpus.study
        where = f"{study.labels}, task '{self.name}'" if len(self.corpus.labelled.tasks) > 1 else str(study.labels)
        planner = _ClassPlanner(self.patients, self.labels, seen, study.seed, where)
        if self.method[0] == "holdout":
            return [planner.holdout(self.parts)]
        return planner.cross_validation(planner.outer_folds())

    def fingerprints(self) -> np.ndarray:
        """Of each document's patient."""
        return fingerprints(self.corpus.store.about(self.rows["stored_subject_id"]))

    @cached_property
    def ids(self) -> pa.Table:
        """The user's own ids of each patient and document."""
        ids = self.rows.select(["subject_id", "id"]).rename_columns(["subject_id", self.corpus.labelled.key])
        return self.corpus.store.with_own_ids(ids)

    def labelled(self, rows: np.ndarray) -> pa.Table:
        """Some rows' ids and label, as users get them."""
        labels = class_names(self.classes, self.labels[rows], self.corpus.has_only_yes_or_no)
        return self.ids.take(rows).append_column("label", labels)

    def table(self) -> pa.Table:
        """The rows as users get them."""
        table = self.labelled(np.arange(len(self.labels))).add_column(0, "task", pa.repeat(self.name, len(self.labels)))
        return table.append_column("weight", [self.weights]).append_column("split", pa.array(self.parts, pa.string()))


def write_cohort(study: NotesStudy, data: PathLike, path: Path) -> dict[str, Any]:
    with open_data(data) as store:
        corpus = Corpus.of(store, study)
        tasks, labelled, attrition = corpus.tasks, corpus.labelled, beside(path, "attrition")
        rows = pa.concat_tables(task.table() for task in tasks)
    write_tables({path: rows, attrition: pa.Table.from_pylist(labelled.attrition)})
    return {
        "out": str(path),
        "attrition_file": str(attrition),
        "kind": "notes",
        "rows": len(labelled.rows),
        "patients": len(labelled.rows["subject_id"].unique()),
        "classes": {task.name: dict(zip(task.classes, task.counts.tolist(), strict=True)) for task in tasks},
        "attrition": labelled.attrition,
        "warnings": list(labelled.warnings),
    }
