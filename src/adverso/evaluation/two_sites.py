"""Tests between two sites, of which only totals are at hand."""

import math
from collections.abc import Mapping
from typing import Any

Summary = Mapping[str, Any] | None  # `rows`, with a `count` or with a `mean` and `sd`


def compare_summaries(first: Summary, second: Summary) -> dict[str, float | None]:
    """Second minus first as a standardised difference, and p by Fisher's exact test or Welch's t-test."""
    from scipy.stats import fisher_exact, ttest_ind_from_stats

    if first and second:
        sides = (first, second)
        if "count" in first:
            means = [side["count"] / side["rows"] for side in sides]
            spread = math.sqrt(sum(mean * (1 - mean) for mean in means) / 2)
        else:
            means, spread = [side["mean"] for side in sides], math.hypot(first["sd"], second["sd"]) / math.sqrt(2)
        if spread:
            if "count" in first:
                test = fisher_exact([[side["count"], side["rows"] - side["count"]] for side in sides])
            else:
                moments = (side[name] for side in sides for name in ("mean", "sd", "rows"))
                test = ttest_ind_from_stats(*moments, equal_var=False)
            return {"standardised_difference": (means[1] - means[0]) / spread, "p": float(test.pvalue)}
    return {"standardised_difference": None, "p": None}
