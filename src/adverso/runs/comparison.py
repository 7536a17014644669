"""Models and variations compared across tasks, by repeated cross-validation of their raw scores.

Nothing is calibrated or kept, so a fold needs one fit. Variations that differ in what they keep share one ranking.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from adverso.evaluation import delong
from adverso.evaluation.friedman import friedman
from adverso.evaluation.information import best_split_gains
from adverso.evaluation.ranking import Ranking
from adverso.features.counts import CountFeatures
from adverso.features.shelved_matrix import ShelvedMatrix
from adverso.models.catalog import MODELS
from adverso.models.contract import Examples
from adverso.models.selection import by_gain, top_share
from adverso.outputs import read_json, write_json
from adverso.progress import Progress
from adverso.runs.folds import FOLDS, deal
from adverso.runs.population import Population
from adverso.runs.shared import digest

Scores = dict[str, dict[str, dict[str, Any]]]  # by variation and model


def repeated_scores(populations: Mapping[str, Population], folds: int, repeats: int) -> Scores:
    """One task's `auroc` and `accuracy` as means over all folds. After a kill, a finished task is found again."""
    first = next(iter(populations.values()))
    facts = [[each.key, each.study.filled_in(), each.question.atc] for each in populations.values()]
    file = first.shared.folder("comparison", [facts, folds, repeats]).with_suffix(".json")
    if file.exists():
        return read_json(file)
    measured: dict[str, dict[str, list[dict[str, float]]]] = {name: defaultdict(list) for name in populations}
    progress = Progress("Comparing, folds", folds * repeats)
    for repeat in range(repeats):
        for number in range(folds):
            prepared: dict[str, _Fold] = {}
            for name, population in populations.items():
                study = population.study
                key = digest(
                    [population.key, study.features.model_dump(exclude={"keep"}), population.question.atc, study.seed]
                )
                if key not in prepared:
                    prepared[key] = _Fold(population, folds, study.seed + repeat, number)
                fold = prepared[key]
                for model in study.models if fold.test.any() else ():
                    measured[name][model].append(fold.measure(model, study.features.keep))
            progress.advance()
    scores = {name: {model: _means(own) for model, own in by_model.items()} for name, by_model in measured.items()}
    write_json(file, scores)
    return scores


def compare_tasks(scores: Mapping[str, Scores], settings: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """`scores` is by task. `settings` has each variation's varied keys. Only tasks that all methods have are ranked."""
    methods = list(dict.fromkeys((name, model) for own in scores.values() for name in own for model in own[name]))
    tasks = [task for task, own in scores.items() if all(model in own.get(name, ()) for name, model in methods)]
    lines = [[scores[task][name][model] for name, model in methods] for task in tasks]
    aurocs = np.array([[each["auroc"] for each in line] for line in lines]).reshape(len(tasks), len(methods))
    return {
        "tasks": tasks,
        "tasks_left_out": [task for task in scores if task not in tasks],
        "variations_left_out": [name for name in settings if name not in dict(methods)],
        "methods": [
            {"variation": name, "model": model, "settings": settings[name], **_means([line[place] for line in lines])}
            for place, (name, model) in enumerate(methods)
        ],
        "auroc": aurocs.tolist(),
        "friedman": friedman(aurocs) if min(aurocs.shape) > 1 else None,
    }


def _means(measured: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """A group that a fold lacks has no gain to average, but its share of the kept features is 0."""
    keys = dict.fromkeys(key for each in measured for key in each)
    return {
        key: float(np.mean([each.get(key, 0) for each in measured if key in each or key.startswith("kept: ")]))
        for key in keys
    }


class _Fold:
    """With fewer cases or controls than folds, there are only as many folds, so that each tests both."""

    def __init__(self, population: Population, folds: int, seed: int, number: int) -> None:
        self._population, self._seed, labels = population, seed, population.labels
        self._ids = population.rows["subject_id"].to_numpy()
        self.test = (
            deal(self._ids, labels, min(folds, int((labels == 1).sum()), int((labels == 0).sum())), seed) == number
        )

    @cached_property
    def _features(self) -> CountFeatures:
        return CountFeatures(self._population.study.features).fit(
            self._population.records.counts.take(np.flatnonzero(~self.test))
        )

    @cached_property
    def _parts(self) -> list[Examples]:
        population = self._population
        inputs = ShelvedMatrix(self._features.transform, population.records.counts)
        return [
            Examples(inputs[rows], population.labels[rows], population.weights[rows])
            for rows in map(np.flatnonzero, (~self.test, self.test))
        ]

    @cached_property
    def _gains(self) -> np.ndarray:
        train = self._parts[0]
        return best_split_gains(train.inputs, train.labels, train.weights)

    @cached_property
    def _groups(self) -> np.ndarray:
        return np.array(self._features.groups(self._population.records.counts), str)

    def measure(self, model: str, keep: float) -> dict[str, float]:
        columns, entry = top_share(by_gain(self._gains), keep), MODELS[model]
        train, test = (replace(part, inputs=part.inputs[:, columns]) for part in self._parts)
        validation = train
        if entry.tunes:
            tuning = deal(self._ids[~self.test], train.labels, FOLDS, self._seed) == 0
            train, validation = (
                Examples(train.inputs[rows], train.labels[rows], train.weights[rows]) for rows in (~tuning, tuning)
            )
        scores, cases = (
            entry.model_class()(seed=self._seed).fit(train, validation).predict(test.inputs),
            test.labels == 1,
        )
        measures = {
            "auroc": float(delong.placements(cases, Ranking(scores))[cases].mean()),
            "accuracy": float(np.mean((scores > 0.5) == cases)),
        }
        for group in np.unique(self._groups).tolist():
            measures[f"kept: {group}"] = float(np.mean(self._groups[columns] == group))
            measures[f"gain: {group}"] = float(self._gains[self._groups == group].mean())
        return measures
