"""The variations of a study, side by side."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa

from adverso.evaluation.summary import compare_samples
from adverso.runs.results import selected_test_rows, without_curves
from adverso.runs.tested import Tested
from adverso.runs.variations import Variation

_MOST_COMPARED_PAIRWISE = 5


def variation_folder(number: int) -> PurePosixPath:
    """Within the run. The first variation is the run itself."""
    return PurePosixPath("variations", str(number + 1)) if number else PurePosixPath()


def compare_variations(variations: list[Variation], tested: list[Tested]) -> dict[str, Any]:
    pairs = list(zip(variations, tested, strict=True))
    return {
        "varied": list(variations[0].varied),
        "arms": [_arm(number, *pair) for number, pair in enumerate(pairs)],
        "comparisons": paired_tests({variation.name: each.predictions for variation, each in pairs}),
    }


def paired_tests(predictions: Mapping[str, pa.Table]) -> list[dict[str, Any]]:
    """Between the selected models of several runs on one store: every pair or, of many, the first with each other."""
    samples = {}
    for name, table in predictions.items():
        rows = selected_test_rows(table)
        samples[name] = (rows["label"].to_numpy(), rows["probability"].to_numpy(), rows["subject_id"].to_numpy())
    first, *others = samples
    many = len(samples) > _MOST_COMPARED_PAIRWISE
    return compare_samples(samples, [(first, other) for other in others] if many else list(combinations(samples, 2)))


def _arm(number: int, variation: Variation, tested: Tested) -> dict[str, Any]:
    metrics, training = tested.metrics, tested.training
    ids = training.population.rows["subject_id"].to_numpy()
    return {
        "name": variation.name,
        "folder": str(variation_folder(number)),
        "settings": variation.settings(tested.study),
        "leaks": tested.study.leaks,
        "training_patients": len(np.unique(ids[training.plans[0].developed])),
        "selected": metrics["selected"],
        "test": metrics["models"][metrics["selected"]]["test"],
        "models": {name: without_curves(model["test"]) for name, model in metrics["models"].items()},
        "pretraining_curve": training.pretraining_curve,
    }
