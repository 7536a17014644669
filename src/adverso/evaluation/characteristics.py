"""The cohort table: who the patients are, and how cases differ from the others."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from adverso.evaluation.estimates import one_row_each, patient_numbers


def characteristics(
    columns: Mapping[str, np.ndarray], labels: np.ndarray, groups: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """One entry a column, describing `all`, `cases`, `non_cases` and `lost` (label NaN), and comparing the middle two.

    A boolean column gives count and share; any other gives mean, SD and the number missing (NaN). Both tests assume
    independent rows, so they use one row of each patient, drawn at random; all else uses every row. `patients`
    says on how many patients each part's figures rest.
    """
    labels = np.asarray(labels, np.float64)
    parts = {"all": np.ones(len(labels), bool), "cases": labels == 1, "non_cases": labels == 0}
    parts["lost"] = np.isnan(labels)
    patients = patient_numbers(groups, len(labels))
    tested = one_row_each(patients, ~parts["lost"])
    table = []
    for name, column in columns.items():
        values = np.asarray(column)
        boolean = values.dtype == bool
        values = values.astype(np.float64)
        describe, test = (_count, _fisher) if boolean else (_mean, _welch)
        known = np.isfinite(values)
        cases, others = known & parts["cases"], known & parts["non_cases"]
        table.append(
            {
                "name": name,
                "kind": "boolean" if boolean else "numeric",
                **{part: describe(values[rows]) for part, rows in parts.items()},
                "patients": {part: len(np.unique(patients[rows & known])) for part, rows in parts.items()},
                "standardised_difference": _standardised_difference(values[cases], values[others], boolean),
                "test": "fisher" if boolean else "welch",
                "p": test(values[cases & tested], values[others & tested]),
            }
        )
    return table


def _count(values: np.ndarray) -> dict[str, Any]:
    return {"rows": len(values), "count": int(values.sum()), "share": float(values.mean()) if len(values) else None}


def _mean(values: np.ndarray) -> dict[str, Any]:
    known = values[np.isfinite(values)]
    shown = len(known) > 1  # the mean of one row is that patient's value
    return {
        "rows": len(values),
        "mean": float(known.mean()) if shown else None,
        "sd": float(known.std(ddof=1)) if shown else None,
        "missing": len(values) - len(known),
    }


def _standardised_difference(first: np.ndarray, second: np.ndarray, boolean: bool) -> float | None:
    if min(len(first), len(second)) < 2 or _neither_varies(first, second):
        return None
    ddof = 0 if boolean else 1  # the variance of a share is p(1 − p)
    return float((first.mean() - second.mean()) / math.sqrt((first.var(ddof=ddof) + second.var(ddof=ddof)) / 2))


def _neither_varies(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.ptp(first) == 0 and np.ptp(second) == 0)


def _fisher(first: np.ndarray, second: np.ndarray) -> float | None:
    from scipy.stats import fisher_exact

    if not len(first) or not len(second):
        return None
    return float(fisher_exact([[int(side.sum()), int(len(side) - side.sum())] for side in (first, second)]).pvalue)


def _welch(first: np.ndarray, second: np.ndarray) -> float | None:
    from scipy.stats import ttest_ind_from_stats

    if min(len(first), len(second)) < 2 or _neither_varies(first, second):
        return None
    moments = [moment for side in (first, second) for moment in (side.mean(), side.std(ddof=1), len(side))]
    return float(ttest_ind_from_stats(*moments, equal_var=False).pvalue)
