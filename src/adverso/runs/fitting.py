"""Fit a study's models on one plan, and calibrate and compare them on its validation rows. Test rows are never read."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from adverso.evaluation.accuracy import log_loss
from adverso.evaluation.calibration import Calibration
from adverso.evaluation.thresholds import for_alert_rate, youden
from adverso.features.counts import CountFeatures
from adverso.models.catalog import MODELS
from adverso.models.contract import Examples, Model
from adverso.progress import log
from adverso.runs.folds import Plan
from adverso.runs.population import Population
from adverso.runs.predictor import BLEND, Candidate, Predictor, mean_odds

if TYPE_CHECKING:
    from adverso.runs.encoder import Encoder


@dataclass(frozen=True)
class Fitting:
    population: Population
    plan: Plan
    encoder: "Encoder | None"
    work: Path
    stage: str  # for progress lines

    def fit(self) -> Predictor:
        predictor, risks = Predictor(), {}
        for form in dict.fromkeys(MODELS[name].reads for name in self.population.study.models):
            predictor.features[form], details = self._features(form)
            inputs = self._inputs(predictor.features[form], form)
            for name in self.population.study.models:
                if MODELS[name].reads == form:
                    log.info("%s: fitting %s", self.stage, name)
                    predictor.members[name], scores = self._members(name, inputs)
                    predictor.candidates[name], risks[name] = self._judge(scores, details)
        ranked = sorted(risks, key=lambda name: predictor.candidates[name].validation_log_loss)
        blends = [
            self._judge(mean_odds(risks[name] for name in ranked[:size]), {"members": ranked[:size]})[0]
            for size in range(2, len(ranked) + 1)
        ]
        if blends:
            predictor.candidates[BLEND] = min(blends, key=lambda blend: blend.validation_log_loss)
        return predictor

    @property
    def _validated(self) -> np.ndarray:
        return np.concatenate([validation for _, validation in self.plan.splits])

    @property
    def _developed(self) -> np.ndarray:
        return np.union1d(self.plan.learned, self._validated)

    def _features(self, form: str) -> tuple[Any, dict[str, Any]]:
        if form == "tokens" and self.encoder:
            return self.encoder.tokenizer, {key: self.encoder.summary[key] for key in ("size", "objective")}
        learned = self.plan.learned[self.population.follow_up.represented[self.plan.learned]]
        features = CountFeatures().fit(self.population.records.counts.take(learned))
        return features, {"features": len(features.features)}

    def _inputs(self, features: Any, form: str) -> Any:
        return features.transform(self.population.records.read_as(form).take(self._developed))

    def _members(self, name: str, inputs: Any) -> tuple[list[Model], np.ndarray]:
        """A model for each split, and their scores for the rows that validate them."""
        population, developed = self.population, self._developed

        def examples(rows: np.ndarray) -> Examples:
            rows = rows[population.weights[rows] > 0]
            return Examples(inputs[np.searchsorted(developed, rows)], population.labels[rows], population.weights[rows])

        members, scores = [], []
        for number, (train, validation) in enumerate(self.plan.splits):
            members.append(self._new_model(name, number).fit(examples(train), examples(validation)))
            scores.append(members[-1].predict(inputs[np.searchsorted(developed, validation)]))
        return members, np.concatenate(scores)

    def _new_model(self, name: str, number: int) -> Model:
        study, entry = self.population.study, MODELS[name]
        if entry.reads == "tokens" and self.encoder:
            work = self.work / f"{name}-{number}"
            return entry.model_class()(self.encoder.network, study.trajectory, study.seed + number, work)
        return entry.model_class()(seed=study.seed + number)

    def _judge(self, scores: np.ndarray, details: dict[str, Any]) -> tuple[Candidate, np.ndarray]:
        """Calibrate the validation rows' scores, and set the threshold on the risks that result."""
        population, developed = self.population, self._developed
        labels, weights = population.labels[self._validated], population.weights[self._validated]
        # Training and validation patients differ only by chance, and together give a far steadier overall risk.
        overall = np.average(population.labels[developed] == 1, weights=population.weights[developed])
        represented = population.follow_up.represented[self._validated]
        calibration = Calibration.fit(scores, labels, weights).with_mean(scores[represented], float(overall))
        risks, rule = calibration.apply(scores), population.study.threshold
        if rule.alerts_per_1000:
            threshold = for_alert_rate(risks, rule.alerts_per_1000)
        else:
            threshold = rule.risk or youden(labels, risks, weights)
        return Candidate(calibration, threshold, log_loss(labels, risks, weights), details), risks
