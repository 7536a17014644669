"""Fit every plan of a population's evaluation, resuming from whatever an earlier try had finished."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.progress import log
from adverso.runs.fitting import Fitting
from adverso.runs.folds import Plan, Planner
from adverso.runs.population import Population
from adverso.runs.predictor import Predictor
from adverso.store.history import ROWS, whole_histories
from adverso.store.patients import fingerprints

if TYPE_CHECKING:
    from adverso.runs.encoder import Encoder


class Training:
    """The plans for a population. The last is the one whose predictor is shipped."""

    def __init__(self, population: Population, work: Path, where: str) -> None:
        self._population, self._work = population, work
        self._holdout = population.method[0] == "holdout"
        patients = fingerprints(population.store.about(population.rows["subject_id"]))
        seen = np.isin(patients, self._given_encoder.seen if self._given_encoder else [])
        planner = Planner(population.rows, population.weights > 0, seen, population.study.seed, where)
        self.plans = [planner.holdout()] if self._holdout else planner.cross_validation()

    def predictor(self, number: int) -> Predictor:
        plan, work = self.plans[number], self._work / f"fit-{number}"
        if Predictor.is_saved(work / "predictor"):
            return Predictor.load(work / "predictor")
        last = number == len(self.plans) - 1
        stage = "Holdout" if self._holdout else "Refit" if last else f"Fold {number + 1} of {len(self.plans) - 1}"
        predictor = Fitting(self._population, plan, self._encoder(plan, work, stage), work, stage).fit()
        predictor.save(work / "predictor")
        return predictor

    def seen(self) -> np.ndarray:
        """The fingerprints of everyone who shaped the shipped predictor."""
        population, plan = self._population, self.plans[-1]
        ids = population.rows["subject_id"].take(np.union1d(plan.learned, plan.splits[0][1])).to_numpy()
        if "trajectory" in population.study.models and not self._given_encoder:
            ids = np.union1d(ids, self._pretraining_rows(plan)["subject_id"].to_numpy())
        own = fingerprints(population.store.about(pa.array(ids)))
        return np.union1d(own, self._given_encoder.seen if self._given_encoder else own)

    @cached_property
    def _given_encoder(self) -> "Encoder | None":
        if not self._population.study.encoder:
            return None
        from adverso.runs.encoder import Encoder

        return Encoder.load(self._population.study.encoder)

    def _encoder(self, plan: Plan, work: Path, stage: str) -> "Encoder | None":
        population, study = self._population, self._population.study
        if "trajectory" not in study.models or study.encoder:
            return self._given_encoder
        from adverso.runs.encoder import train_encoder

        log.info("%s: pretraining", stage)
        rows, hidden = self._pretraining_rows(plan), population.records.hidden
        return train_encoder(population.store, rows, study.trajectory, seed=study.seed, work=work, hidden=hidden)

    def _pretraining_rows(self, plan: Plan) -> pa.Table:
        """The store's training patients. No history reaches a label that the plan validates or tests on."""
        rows, subjects = self._population.rows, self._population.store.subjects
        whole = pc.field("split") == "train"
        if self._holdout:
            return whole_histories(subjects.filter(whole))
        # Each of these patients validates in some inner fold, so their history ends at their first order.
        learned = rows.take(plan.learned).select(ROWS.names)
        first_orders = learned.take(np.unique(learned["subject_id"].to_numpy(), return_index=True)[1])
        outsiders = subjects.filter(whole & ~pc.field("subject_id").isin(rows["subject_id"]))
        joined = pa.concat_tables([first_orders.cast(ROWS), whole_histories(outsiders)])
        return joined.set_column(0, "row", pa.array(np.arange(joined.num_rows)))
