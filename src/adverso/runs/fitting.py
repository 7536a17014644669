"""Fit a study's models on one plan, and calibrate and compare them on its validation rows. Test rows are never read."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from adverso.evaluation.accuracy import log_loss
from adverso.evaluation.calibration import Calibration
from adverso.features.batched import Batched
from adverso.features.shelved_matrix import ShelvedMatrix
from adverso.models.catalog import MODELS
from adverso.models.contract import Model
from adverso.models.selection import Selecting, load_model
from adverso.progress import log
from adverso.runs.folds import Plan
from adverso.runs.population import Population
from adverso.runs.predictor import BLEND, FEATURES, Candidate, Predictor, mean_odds
from adverso.runs.search import Attempt, Search, chosen_in
from adverso.runs.shared import keep, kept
from adverso.runs.thinning import examples, rows_to_fit

if TYPE_CHECKING:
    from adverso.runs.encoder import Encoder

_SAMPLE = "weighted_sample"


@dataclass(frozen=True)
class Fitting:
    """With `start`, its features are kept and its models learn on."""

    population: Population
    plan: Plan
    stage: str  # for progress lines, or empty for none
    encoder: "Encoder | None" = None
    start: Predictor | None = None
    search: Search | None = None

    def fit(self) -> Predictor:
        predictor, risks, records = self._fitted, {}, self.population.records

        @cache
        def inputs(form: str) -> Any:
            features = predictor.features[form] = self._features(form)
            developed = records.read_as(form).take(self.plan.developed)
            if isinstance(developed, Batched):
                return ShelvedMatrix(features.transform, developed)
            return features.transform(developed)

        for name in self.start.members if self.start else self.population.study.fitted_models:
            form = self._fitted.reads(name)
            attempt, searched = self._searched(name, inputs(form))
            predictor.members[name], scores = self._members(name, inputs(form), attempt)
            details = self._details(name) | self._thinning(inputs(form)) | searched
            predictor.candidates[name], risks[name] = self._judge(scores, details)

        def loss(name: str) -> float:
            return predictor.candidates[name].validation_log_loss

        ranked = sorted((name for name in risks if name in self.population.study.models), key=loss)
        blends = [
            self._judge(mean_odds(risks[name] for name in ranked[:size]), {"members": ranked[:size]})[0]
            for size in range(2, len(ranked) + 1)
        ]
        if blends:
            predictor.candidates[BLEND] = min(blends, key=lambda blend: blend.validation_log_loss)
        predictor.selected = min(predictor.candidates.keys() & {ranked[0], BLEND}, key=lambda name: (loss(name), name))
        return predictor

    def recalibrate(self) -> Predictor:
        """`start` with new calibrations and thresholds. It ranks patients as before, and keeps its choice of model."""
        assert self.start
        start, candidates, new_risks = self.start, {}, {}
        risks = start.predict(self.population.records, self.plan.validated)
        blended = start.needs(BLEND) if BLEND in risks else []
        for name in start.members:
            # The members of a blend share one slope, or their weights in it would change.
            slope = self._judge(risks[BLEND if name in blended else name], {})[0].calibration.slope
            judged, new_risks[name] = self._judge(risks[name], start.candidates[name].details, slope)
            candidates[name] = replace(judged, calibration=start.candidates[name].calibration.then(judged.calibration))
        if blended:
            candidates[BLEND] = self._judge(mean_odds(new_risks[name] for name in blended), {"members": blended})[0]
        return replace(start, candidates=candidates)

    @cached_property
    def _fitted(self) -> Predictor:
        """It gains features and models as `fit` comes to them."""
        return Predictor(forms=(self.start or self.population.study).forms)

    def _features(self, form: str) -> Any:
        if self.start:
            return self.start.features[form]
        if form == "tokens" and self.encoder:
            return self.encoder.tokenizer
        learned = self.plan.learned[self.population.follow_up.represented[self.plan.learned]]
        study = self.population.study
        settings = {"counts": study.features, "windows": study.windows}
        new = FEATURES[form](settings[form]) if form in settings else FEATURES[form]()
        return new.fit(self.population.records.read_as(form).take(learned))

    def _details(self, name: str) -> dict[str, Any]:
        form, points = self._fitted.reads(name), self.population.study.points
        if self.start:
            return {key: value for key, value in self.start.candidates[name].details.items() if key != _SAMPLE}
        if form == "tokens" and self.encoder:
            return {key: self.encoder.summary[key] for key in ("size", "objective")}
        if form == "points" and points:
            return {"name": points.name}
        if form == "windows":
            return {"features": len(self._fitted.features[form].columns)}
        return {"features": len(self._fitted.features[form].features)} if form == "counts" else {}

    def _searched(self, name: str, inputs: Any) -> tuple[Attempt | None, dict[str, Any]]:
        """Attempts are judged by the loss that then selects among the models."""

        def loss(attempt: Attempt | None) -> float:
            return self._judge(self._members(name, inputs, attempt)[1], {})[0].validation_log_loss

        if not self.search:
            return None, {}
        members = [self._folder(name, number).name for number in range(len(self.plan.splits))]
        return self.search.best(name, members, loss, self.stage)

    def _members(self, name: str, inputs: Any, attempt: Attempt | None) -> tuple[list[Model], np.ndarray]:
        """A model for each split, and their scores for the rows that validate them."""
        members = [self._member(name, number, inputs, attempt) for number in range(len(self.plan.splits))]
        scores = [
            inputs.scores(each.predict, rows) if isinstance(inputs, ShelvedMatrix) else each.predict(inputs[rows])
            for each, (_, rows) in zip(members, self._splits, strict=True)
        ]
        return members, np.concatenate(scores)

    def _folder(self, name: str, number: int) -> Path:
        """Of a member with its default settings, named after all that decides it."""
        population, study = self.population, self.population.study
        score = population.records.window_score  # with a forecast's limit, units and range
        settings_by_form = {
            "counts": [study.features, population.question.atc],
            "tokens": [study.trajectory, study.encoder, self.encoder and self.encoder.summary],
            "windows": [study.windows, study.features.keep, score],
            "last_score": score,
            "age_and_sex": None,
            "points": study.points,
        }
        facts = [population.key, self.plan.learned, self.plan.splits[number], number, study.seed, bool(self.start)]
        return population.shared.folder(name, [*facts, settings_by_form[self._fitted.reads(name)]])

    def _member(self, name: str, number: int, inputs: Any, attempt: Attempt | None) -> Model:
        """Fitted once for all variations that agree on what decides it, and found again after a kill."""
        study, entry = self.population.study, MODELS[name]
        folder = attempt.folder / str(number) if attempt else self._folder(name, number)
        if fitted := kept(folder):
            return load_model(entry.model_class(), fitted)
        if number == 0 and self.stage and not entry.comparator and not attempt:
            log.info("%s: fitting %s", self.stage, name)
        start: Any = self.start and self.start.members[name][number % len(self.start.members[name])]
        chosen = chosen_in(self.start.candidates[name].details) if self.start else attempt and attempt.settings
        new = entry.model_class()
        if entry.reads == "tokens":
            network = self.encoder.network if self.encoder else start.pretrained
            new = partial(new, network, study.trajectory.model_copy(update=chosen), work=folder)
        elif chosen:
            new = partial(new, settings=chosen)
        if entry.takes_layout:
            new = partial(new, layout=self._fitted.features["windows"].layout)
        train, validation = examples(inputs, self._splits[number], *self._answers, study.seed + number)
        model = new(seed=study.seed + number, **({"members": len(self.plan.splits)} if entry.shares_work else {}))
        if entry.reads == "counts" and study.features.keep < 1:
            model = Selecting(model, study.features.keep)
        model.fit(train, validation, start)
        keep(folder, model.save)
        return model

    @cached_property
    def _splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """By their places among the developed rows, as inputs are."""
        place = self.plan.developed.searchsorted
        return [(place(train), place(validation)) for train, validation in self.plan.splits]

    @cached_property
    def _answers(self) -> tuple[np.ndarray, np.ndarray]:
        return self.population.labels[self.plan.developed], self.population.weights[self.plan.developed]

    def _thinning(self, inputs: Any) -> dict[str, str]:
        """What the report says where the first member was fitted on a sample."""
        (labels, weights), train = self._answers, self._splits[0][0]
        rows = train[weights[train] > 0]
        some, _ = rows_to_fit(inputs, rows, labels, self.population.study.seed)
        cases = f"{labels[some].sum():,.0f} of {labels[rows].sum():,.0f} cases"
        return {_SAMPLE: f"{len(some):,} of {len(rows):,} rows, {cases}"} if len(some) < len(rows) else {}

    def _judge(
        self, scores: np.ndarray, details: dict[str, Any], slope: float | None = None
    ) -> tuple[Candidate, np.ndarray]:
        """Calibrate the validation rows' scores, and set the threshold on the risks that result."""
        population, validated, developed = self.population, self.plan.validated, self.plan.developed
        labels, weights = population.labels[validated], population.weights[validated]
        # Training and validation patients who differ only by chance give a far steadier overall risk together.
        pooled = validated if population.cohort.has_own_split else developed
        overall = np.average(population.labels[pooled] == 1, weights=population.weights[pooled])
        line = Calibration(slope) if slope else Calibration.fit(scores, labels, weights)
        calibration = line.with_mean(scores, float(overall), population.follow_up.shares[validated])
        risks = calibration.apply(scores)
        threshold = population.study.threshold.on(labels, risks, weights)
        return Candidate(calibration, threshold, log_loss(labels, risks, weights), details), risks
