"""Fit and test one task of a notes study."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from adverso.features.documents.documents import Documents
from adverso.progress import log
from adverso.report.documents.names import CONCEPTS
from adverso.runs.folds import EXTERNAL, Plan, TooFewError, evaluation_facts, sample
from adverso.runs.notes.classifier import Classifier
from adverso.runs.notes.corpus import TaskRows
from adverso.runs.notes.fitting import Fitting
from adverso.runs.notes.keywords import fit_keywords, keyword_facts
from adverso.runs.notes.predictions import prediction_rows
from adverso.runs.notes.readers.catalog import READERS
from adverso.runs.notes.readers.encoded import uncached
from adverso.runs.notes.tested_task import TestedModel, TestedTask
from adverso.runs.predictions import LABELLED_COLUMNS
from adverso.runs.predictor import BLEND
from adverso.runs.search import Search
from adverso.runs.shared import Shared

_CURVE_SHARES = (0.125, 0.25, 0.5)
_FEWEST_ON_CURVE = 20  # patients
_SECONDS_TIMED = 0.5


class _Answers(NamedTuple):
    """What one plan's classifier says of its test documents, by model."""

    selected: str
    probabilities: dict[str, np.ndarray]
    predicted: dict[str, np.ndarray]


class Trial:
    """Making one plans the work, so that a mistake in any task shows before the first is fitted.

    `start` is tested as it is or, with `recalibrate`, after that. Rows that it has `seen` are never tested.
    """

    def __init__(
        self,
        task: TaskRows,
        shared: Shared,
        start: Classifier | None = None,
        seen: np.ndarray | None = None,
        recalibrate: bool = False,
    ) -> None:
        self.task, self._shared, self._start, self._seconds = task, shared, start, dict[str, float]()
        seen = np.zeros(len(task.labels), bool) if seen is None else seen
        if start and not recalibrate:
            if seen.all():
                where = str(task.corpus.study.labels)
                raise TooFewError(where, "the model has learned from all of these patients. Give others.")
            self.method, self.plans = EXTERNAL, [Plan.external(seen)]
        else:
            self.method, self.plans = task.method, task.plans(seen)
        if recalibrate:
            self.plans = [plan.for_recalibration(seen) for plan in self.plans]
        self._testing = [plan for plan in self.plans if len(plan.test)]
        # Each part is brought to the prevalence by itself, since its share of cases may not be that of all labels.
        self._tested, self._weights = np.concatenate([plan.test for plan in self._testing]), task.weights.copy()
        for rows in (self.plans[-1].validated, self._tested):
            self._weights[rows] = task.weights_of(rows)
        self._search = self._planned_search()

    def run(self) -> tuple[Classifier, TestedTask, pa.Table]:
        """The classifier to ship, what testing showed, and every model's predictions."""
        task, last = self.task, self.plans[-1]
        shipped = self._fit(last, "Holdout" if len(last.test) else "Refit", self._seconds)
        keywords = None if self._start else self._add_keywords(shipped)
        answers, predictions = self._test(shipped)
        log.info("%s: timing and testing", self._named("Results"))
        rows, by_folds = self._tested, not len(last.test)
        tested = TestedTask(
            task.classes,
            task.negative,
            task.counts.tolist(),
            evaluation_facts(self.method, self.plans),
            task.labels[rows],
            self._weights[rows],
            task.patients[rows],
            self._models(shipped, answers),
            shipped.selected,
            np.repeat(np.arange(len(answers)), [len(plan.test) for plan in self._testing]) if by_folds else None,
            [each.selected for each in answers] if by_folds else [],
            keywords,
            self._learning_curve() if task.corpus.study.learning_curve and not self._start else [],
        )
        return shipped, tested, predictions

    def _add_keywords(self, shipped: Classifier) -> dict[str, Any] | None:
        """Every classifier quotes its evidence by them. Returns the report's facts, if a model reads by them too."""
        task, rows = self.task, self.plans[-1].learned
        learned = task.documents[rows], task.labels[rows], shipped.setup(task.corpus.study)
        shipped.keywords = fit_keywords(*learned)
        return keyword_facts(shipped.keywords, *learned) if "key_sentences" in shipped.members else None

    def _test(self, shipped: Classifier) -> tuple[list[_Answers], pa.Table]:
        documents, answers, tables = self.task.documents, [], []
        for fold, plan in enumerate(self._testing, start=1):
            is_holdout = plan is self.plans[-1]
            classifier = shipped if is_holdout else self._fit(plan, f"Fold {fold} of {len(self._testing)}", {})
            found = classifier.probabilities(documents[plan.test])
            predicted = {name: classifier.predicted(name, each) for name, each in found.items()}
            answers.append(_Answers(classifier.selected, found, predicted))
            tables += self._rows(classifier, shipped.selected, plan.test, found, "test", None if is_holdout else fold)
            if is_holdout and len(plan.splits) == 1:
                found = classifier.probabilities(documents[plan.validated])
                tables += self._rows(classifier, shipped.selected, plan.validated, found, "validation", None)
        return answers, pa.concat_tables(tables)

    def _models(self, shipped: Classifier, answers: list[_Answers]) -> dict[str, TestedModel]:
        speeds = {name: _speed(shipped, name, self.task.documents[self._tested]) for name in shipped.members}
        if blend := shipped.candidates.get(BLEND):
            speeds[BLEND] = 1 / sum(1 / speeds[name] for name in blend.models)
        return {
            name: TestedModel(
                None if name == BLEND else shipped.members[name][0].setup.tokens,
                np.concatenate([each.probabilities[name] for each in answers]),
                np.concatenate([each.predicted[name] for each in answers]),
                candidate.validation_log_loss,
                candidate.threshold,
                {"members": list(candidate.models)}
                if name == BLEND
                else shipped.members[name][0].details() | shipped.searches.get(name, {}),
                self._seconds.get(name),
                speeds[name],
            )
            for name, candidate in shipped.candidates.items()
        }

    def _planned_search(self) -> Search | None:
        study = self.task.corpus.study
        if self._start or not study.search:
            return None
        readers = {name: name.removesuffix(CONCEPTS) for name in study.fitted_models}
        asked = tuple(name for name, reader in readers.items() if reader in study.search.models)
        spaces = {name: READERS[reader].reader_class().space(study) for name, reader in readers.items()}
        settings = study.search.model_copy(update={"models": asked})
        return Search(settings, spaces, len(self.plans), self._shared, study.seed, "study")

    def _named(self, stage: str) -> str:
        return f"{self.task.name}, {stage.lower()}" if len(self.task.corpus.labelled.tasks) > 1 else stage

    def _fit(self, plan: Plan, stage: str, seconds: dict[str, float]) -> Classifier:
        fitting = Fitting(self.task, plan, self._shared, self._named(stage), seconds, self._search)
        if self._start:
            return fitting.recalibrate(self._start) if plan.splits else self._start
        return fitting.fit()

    def _rows(
        self,
        classifier: Classifier,
        selected: str,
        rows: np.ndarray,
        probabilities: dict[str, np.ndarray],
        split: str,
        fold: int | None,
    ) -> list[pa.Table]:
        key = self.task.corpus.labelled.key
        known = self.task.labelled(rows).append_column("weight", pa.array(self._weights[rows]))
        known = known.append_column("split", pa.repeat(split, len(rows)))
        known = known.append_column("fold", pa.repeat(pa.scalar(fold, pa.int8()), len(rows)))
        columns = [key if name == "prediction_time" else name for name in (*LABELLED_COLUMNS, "fold")]
        return [
            prediction_rows(self.task.name, name, classifier, known, each, selected).select(columns)
            for name, each in probabilities.items()
        ]

    def _learning_curve(self) -> list[dict[str, Any]]:
        """Each model's first member, learned from fewer and fewer patients, on the same test documents."""
        task, seed, points = self.task, self.task.corpus.study.seed, []
        log.info("%s: fitting", self._named("Learning curve"))
        for share in (*_CURVE_SHARES, 1):
            plans = []
            for plan in self._testing:
                train, validation = plan.splits[0]
                patients = round(share * len(np.unique(task.patients[train])))
                train = train[sample(task.patients[train], task.labels[train], patients, seed)]
                if patients >= _FEWEST_ON_CURVE and len(np.unique(task.labels[train])) > 1:
                    plans.append(replace(plan, learned=train, splits=[(train, validation)]))
            if len(plans) < len(self._testing) or any(len(np.unique(task.labels[p.validated])) < 2 for p in plans):
                continue
            predicted: dict[str, list[np.ndarray]] = {name: [] for name in task.corpus.study.fitted_models}
            for plan in plans:
                classifier = Fitting(task, plan, self._shared).fit()
                found = classifier.probabilities(task.documents[plan.test])
                for name, parts in predicted.items():
                    parts.append(classifier.predicted(name, found[name]))
            size = round(np.mean([len(plan.learned) for plan in plans]))
            points += [
                {"model": name, "documents": size, "predicted": np.concatenate(each)}
                for name, each in predicted.items()
            ]
        return points


def _speed(classifier: Classifier, name: str, documents: Documents) -> float:
    """Documents a second from their text, in ever larger batches until enough time has passed."""
    order, done, seconds = np.random.default_rng(0).permutation(len(documents)), 0, 0.0
    with uncached():
        classifier.scores(name, documents[order[-1:]].afresh())  # loads whatever the cache had made needless
        while done < len(order) and seconds < _SECONDS_TIMED:
            batch, began = documents[order[done : 2 * done + 8]].afresh(), time.perf_counter()
            classifier.scores(name, batch)
            done, seconds = done + len(batch), seconds + time.perf_counter() - began
    return done / seconds
