"""The part of a run folder that scoring and validation read. It holds no patient rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from adverso.errors import AdversoError
from adverso.outputs import PathLike, read_json, read_manifest, reading, write_json, write_manifest
from adverso.runs.predictor import Predictor
from adverso.runs.question import Question
from adverso.runs.shared import digest
from adverso.runs.study import Study
from adverso.runs.variations import load_study
from adverso.runs.vocabulary import RunVocabulary
from adverso.store.patients import shares_patients
from adverso.store.store import Store

FORMAT_VERSION = 1
STUDY_FILE, REPORT_FILE, COHORT_FILE = "study.yaml", "report.html", "cohort.parquet"
PREDICTIONS_FILE, METRICS_FILE = "predictions.parquet", "metrics.json"

MODELS_FOLDER = "models"
_QUESTION, _VOCABULARY = f"{MODELS_FOLDER}/concept_sets.json", f"{MODELS_FOLDER}/vocabulary.json"
_SITE, SEEN_FILE = f"{MODELS_FOLDER}/site.json", f"{MODELS_FOLDER}/seen.npy"


@dataclass(frozen=True)
class SavedRun:
    study: Study
    question: Question
    vocabulary: RunVocabulary
    predictor: Predictor
    site: dict[str, Any]  # the cohort that it was tested on, in totals, to set beside another
    # The fingerprints of everyone who shaped the predictor, and the stores whose patients they are. An export has no
    # fingerprints, so it knows only the stores: each id, with a sketch of its patients.
    seen: np.ndarray
    stores: dict[str, list[int]]
    closed_stores: tuple[str, ...] = ()  # those whose fingerprints are gone
    score_is: str = "risk"  # or rank

    def save(self, folder: Path) -> None:
        self.predictor.save(folder / MODELS_FOLDER)
        self.study.save(folder / STUDY_FILE)
        write_json(folder / _QUESTION, self.question.model_dump())
        write_json(folder / _VOCABULARY, self.vocabulary.model_dump())
        write_json(folder / _SITE, {"site": self.site, "stores": self.stores, "closed_stores": self.closed_stores})
        if len(self.seen):
            np.save(folder / SEEN_FILE, self.seen, allow_pickle=False)
        write_manifest(folder, "run", FORMAT_VERSION, patients_seen=len(self.seen), score_is=self.score_is)

    @classmethod
    def load(cls, folder: PathLike, *, whole: bool = False) -> Self:
        """Ready to score, with only the models that the selected one needs; or `whole`, to validate."""
        manifest, folder = read_manifest(folder, "run", FORMAT_VERSION, "run"), Path(folder)
        with reading(folder, "run"):
            study, origin = load_study(folder / STUDY_FILE), read_json(folder / _SITE)
            return cls(
                study.model_copy(update={"atc_map": None}),  # the question holds what the map said
                Question.model_validate(read_json(folder / _QUESTION)),
                RunVocabulary.model_validate(read_json(folder / _VOCABULARY)),
                Predictor.load(folder / MODELS_FOLDER, only_selected=not whole),
                origin["site"],
                np.load(folder / SEEN_FILE, allow_pickle=False)
                if manifest["patients_seen"]
                else np.zeros(0, np.uint64),
                origin["stores"],
                tuple(origin["closed_stores"]),
                manifest.get("score_is", "risk"),
            )

    def comes_from(self, store: Store, among: Iterable[str]) -> bool:
        """Whether a store, or an earlier extract of it, is `among` some of `stores`."""
        return any(each == store.id or shares_patients(store.subjects, self.stores[each]) for each in among)

    def require_sound_design(self, folder: PathLike) -> None:
        if self.study.leaks:
            raise AdversoError(
                f"{folder}: this run has the published design, which leaks the label, so its model can't score "
                "patients. Run the study without `design: published`."
            )


def content_digest(folder: PathLike) -> str:
    """Tells a run from a later one in the same folder."""
    files = [Path(folder) / STUDY_FILE, *sorted((Path(folder) / MODELS_FOLDER).glob("*.json"))]
    return digest([file.read_text(encoding="utf-8") for file in files])
