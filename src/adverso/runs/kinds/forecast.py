"""Kind `forecast`: will this score be out of range at the next visit?"""

from collections.abc import Mapping
from datetime import date
from typing import Any, ClassVar, Literal

import numpy as np
import pyarrow as pa

from adverso.cohorts.cohort import Cohort, patients_by_code
from adverso.cohorts.forecast.build import ForecastCohort
from adverso.cohorts.forecast.settings import ForecastSettings
from adverso.cohorts.forecast.units import NO_UNIT, score_units
from adverso.features.windows.readings import Score
from adverso.models.catalog import MODELS
from adverso.runs.follow_up import FollowUp
from adverso.runs.forecast.analyses import adaptation_leads, analyses
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.study import Scoring, Study, commonest
from adverso.runs.training import Training
from adverso.store.code_sets import CodeSet
from adverso.store.concept_sets import ConceptSet
from adverso.store.store import Store

_QUANTILES = {"least": 0, "lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75, "most": 1}


class ForecastStudy(Study, ForecastSettings):
    MODEL_CHOICES: ClassVar[tuple[str, ...]] = tuple(dict.fromkeys(("carry_forward", *Study.MODEL_CHOICES)))
    DEFAULT_MODELS: ClassVar[tuple[str, ...]] = ("carry_forward", "logistic", "boosting", "recurrent")

    kind: Literal["forecast"]
    learning_curve: bool = True

    @property
    def fitted_models(self) -> tuple[str, ...]:
        """Carry-forward is what there is to beat, so it always runs."""
        return tuple(dict.fromkeys([*super().fitted_models, "carry_forward", "random_class", "random_switch"]))

    @property
    def forms(self) -> dict[str, str]:
        return {name: "windows" for name in self.models if MODELS[name].reads == "counts"}

    def concept_sets(self) -> dict[str, ConceptSet]:
        return {"score": self.score}

    def units(self, store: Store, sets: dict[str, CodeSet]) -> tuple[str, ...]:
        return score_units(self, sets["score"], store)

    def window_score(self, question: Question) -> Score:
        units = tuple("" if unit == NO_UNIT else unit for unit in question.units)
        codes = question.sets["score"]
        return Score(codes=codes, units=units, range=self.range, limit=self.limit, direction=self.direction)

    def alike(self, rows: pa.Table) -> list[np.ndarray]:
        """Whatever goes with the present state, as CRP does with CDAI, goes with the next one too, and is no leak."""
        is_out = self.is_out(rows["last_score"].to_numpy())
        return [is_out, ~is_out]

    def count_cases(self, patients: np.ndarray) -> tuple[int, str]:
        """One patient's visits are much alike, and say little more than one of them."""
        return len(np.unique(patients)), "patients ever out of range"

    def expected_to_tell(self, question: Question) -> frozenset[str]:
        return frozenset(question.sets["score"].codes)

    def analyses(self, training: Training, predictions: pa.Table) -> dict[str, Any]:
        return {"forecast": analyses(training, predictions)}

    def adaptation_analyses(self, population: Population, predictions: Mapping[str, pa.Table]) -> dict[str, Any]:
        return {"carry_forward": adaptation_leads(population, predictions)}

    @property
    def cohort_keys(self) -> dict[str, Any]:
        return {key: value for key, value in super().cohort_keys.items() if key != "learning_curve"}

    def task(self, question: Question) -> str:
        return self.title or f"next {question.sets['score'].label} {self.out_of_range}"

    def _cohort(self, store: Store, question: Question, since: date | None) -> Cohort:
        return ForecastCohort(self, question.sets["score"], question.units).build(store, since)

    def _candidates(self, store: Store, question: Question, scoring: Scoring) -> Cohort:
        return ForecastCohort(self, question.sets["score"], question.units).latest(store, scoring.at)

    def describe(self, store: Store, question: Question, cohort: Cohort, follow_up: FollowUp) -> dict[str, Any]:
        rows, score = cohort.rows, question.sets["score"]
        was_out, is_out = self.is_out(rows["last_score"].to_numpy()), rows["label"].to_numpy() == 1
        gaps = rows["gap_days"].to_numpy()
        hidden = (
            f"'features.exclude' hides {score.label} from the models that read the record. It still makes the cohort, "
            "and carry-forward and the baselines still read the last score."
        )
        return {
            "score": score.label,
            "unit": next((unit for unit in question.units[:1] if unit != NO_UNIT), None),
            "outcome": f"{score.label} {self.out_of_range}",
            "gap_days": {name: float(np.quantile(gaps, q)) for name, q in _QUANTILES.items()} if len(rows) else None,
            "switched": float(np.mean(was_out != is_out)) if len(rows) else None,
            "left_range": int((~was_out & is_out).sum()),
            "entered_range": int((was_out & ~is_out).sum()),
            "matched": {"score": commonest(store, patients_by_code(rows["subject_id"], rows["score_code"]))},
            "warnings": [] if score.codes.isdisjoint(question.hidden.codes) else [hidden],
        }
