"""Plan a population's evaluation and fit every plan, reusing whatever an earlier try or variation had finished."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.models.catalog import MODELS
from adverso.outputs import has_manifest
from adverso.progress import log
from adverso.runs.fitting import Fitting
from adverso.runs.folds import EXTERNAL, Plan, Planner, TooFewError
from adverso.runs.population import Population
from adverso.runs.predictor import Predictor
from adverso.runs.search import Search
from adverso.store.history import ROWS, whole_histories
from adverso.store.patients import fingerprints

if TYPE_CHECKING:
    from adverso.runs.encoder import Encoder

Adaptation = Literal["none", "recalibrate", "finetune", "local"]


def given_encoder(population: Population) -> "Encoder | None":
    if not (path := population.study.encoder):
        return None
    from adverso.runs.encoder import Encoder

    return population.shared.once("encoder", path, lambda: Encoder.load(path))


class Training:
    """The plans for a population. The last is the one whose predictor is shipped.

    `seen` holds fingerprints of patients who may train but not validate or test. `start` is a predictor to `adapt`.
    """

    def __init__(
        self,
        population: Population,
        where: str,
        seen: Sequence[np.ndarray] = (),
        start: Predictor | None = None,
        adapt: Adaptation = "local",
    ) -> None:
        self.population, self._start, self._adapt = population, start, adapt
        self._seen = np.unique(np.concatenate([np.zeros(0, np.uint64), *seen]))
        self._holdout = population.method[0] == "holdout"
        self.untested = np.isin(fingerprints(population.store.about(population.rows["subject_id"])), self._seen)
        self.plans = self._plans(where)
        self._search = self._planned_search(where)
        self._predictors: list[Predictor] = []
        self.pretraining_curve: list[dict[str, float]] = []  # of the shipped predictor's encoder

    @property
    def method(self) -> tuple[str, str]:
        """How the models are evaluated, and why."""
        return EXTERNAL if self._adapt == "none" else self.population.method

    @property
    def selects(self) -> bool:
        return self._adapt in ("finetune", "local")

    @property
    def learns_afresh(self) -> bool:
        return self._adapt == "local"

    @property
    def predictors(self) -> list[Predictor]:
        """Fitted on first use. Python 3.11's `cached_property` would make the threads of all tasks take turns."""
        if self._predictors:
            return self._predictors
        stages = [f"Fold {number} of {len(self.plans) - 1}" for number in range(1, len(self.plans))]
        stages.append("Holdout" if self._holdout else "Refit")
        self._predictors = [self._predictor(plan, stage) for plan, stage in zip(self.plans, stages, strict=True)]
        return self._predictors

    def seen(self) -> np.ndarray:
        """The fingerprints of everyone who shaped the shipped predictor."""
        population, plan = self.population, self.plans[-1]
        ids = population.rows["subject_id"].take(plan.developed).to_numpy()
        if self._pretrains:
            ids = np.union1d(ids, self._pretraining_rows(plan)["subject_id"].to_numpy())
        return np.union1d(fingerprints(population.store.about(pa.array(ids))), self._seen)

    @property
    def _pretrains(self) -> bool:
        study = self.population.study
        return self._adapt == "local" and "trajectory" in study.models and not study.encoder

    def _plans(self, where: str) -> list[Plan]:
        population, study = self.population, self.population.study
        if self.untested.all():
            raise TooFewError(
                where,
                "the model has learned from every patient in this cohort, so nobody is left to test it on. "
                "Give other patients.",
            )
        if self._adapt == "none":
            return [Plan.external(self.untested)]
        labels = np.where(population.weights > 0, population.labels, -1)
        ids = population.rows["subject_id"].to_numpy()
        planner = Planner(ids, labels, self.untested, study.seed, where, study.training_patients, study.fewest_cases)
        if self._holdout:
            plans = [planner.holdout(population.parts, by_date=bool(study.test_from))]
        else:
            plans = planner.cross_validation(population.shared.once("folds", study.seed, planner.outer_folds))
        return [plan.for_recalibration(self.untested) for plan in plans] if self._adapt == "recalibrate" else plans

    def _planned_search(self, where: str) -> Search | None:
        study = self.population.study
        if not study.search or self._adapt != "local":
            return None
        spaces = {name: getattr(MODELS[name].model_class(), "SPACE", {}) for name in study.models}
        return Search(study.search, spaces, len(self.plans), self.population.shared, study.seed, where)

    def _predictor(self, plan: Plan, stage: str) -> Predictor:
        fitting = Fitting(self.population, plan, stage, search=self._search)
        if self._start and self._adapt != "local":
            if self._adapt == "none":
                return self._start
            adapting = replace(fitting, start=self._start)
            return adapting.recalibrate() if self._adapt == "recalibrate" else adapting.fit()
        encoder = self._own_encoder(plan, stage) if self._pretrains else given_encoder(self.population)
        self.pretraining_curve = encoder.summary.get("curve", []) if encoder else []
        return replace(fitting, encoder=encoder).fit()

    def _own_encoder(self, plan: Plan, stage: str) -> "Encoder":
        from adverso.runs.encoder import Encoder, train_encoder

        population, study = self.population, self.population.study
        rows, hidden = self._pretraining_rows(plan), population.records.hidden
        folder = population.shared.folder("encoder", [rows, hidden, study.trajectory.for_pretraining(), study.seed])
        if not has_manifest(folder / "encoder"):
            log.info("%s: pretraining", stage)
            trained = train_encoder(
                population.store, rows, study.trajectory, seed=study.seed, work=folder, hidden=hidden
            )
            trained.save(folder / "encoder")
        return Encoder.load(folder / "encoder")

    def _pretraining_rows(self, plan: Plan) -> pa.Table:
        """The store's training patients. No history reaches a label that the plan validates or tests on."""
        population, subjects = self.population, self.population.store.subjects
        rows, whole = population.rows, pc.field("split") == "train"
        if len(plan.splits) == 1:
            ids, judged = rows["subject_id"].combine_chunks(), np.isin(population.parts, ("validation", "test"))
            own, others = (pc.field("subject_id").isin(ids.filter(side)) for side in (~judged, judged))
            outsiders = subjects.filter((whole | own) & ~others)
            test_from = population.study.test_from
            return whole_histories(outsiders, datetime.combine(test_from, time()) if test_from else None)
        # Each of these patients may validate in some inner fold, so their history ends at their first prediction.
        learned = rows.take(np.setdiff1d(np.arange(len(rows)), plan.test)).select(ROWS.names)
        first_orders = learned.take(np.unique(learned["subject_id"].to_numpy(), return_index=True)[1])
        outsiders = subjects.filter(whole & ~pc.field("subject_id").isin(rows["subject_id"]))
        joined = pa.concat_tables([first_orders.cast(ROWS), whole_histories(outsiders)])
        return joined.set_column(0, "row", pa.array(np.arange(joined.num_rows)))
