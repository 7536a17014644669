import numpy as np
import pytest

from adverso.evaluation.friedman import friedman
from adverso.report.ranking import comparison_findings

AHEAD, BEHIND = [0.9, 0.8, 0.7], [0.8, 0.9, 0.7]


@pytest.mark.parametrize(
    ("scores", "ending"),
    [
        ([AHEAD, BEHIND] * 2, "shares the best rank, but is not clearly better than any one other."),
        ([AHEAD] * 4, "ranks best, and is clearly better than “Random forest”."),
    ],
)
def test_the_verdict_claims_no_more_than_the_ranks_show(scores, ending):
    comparison = {
        "friedman": friedman(np.array(scores)),
        "tasks": list("abcd"),
        "methods": [{"model": model, "variation": ""} for model in ("logistic", "boosting", "forest")],
        "variations_left_out": [],
        "tasks_left_out": [],
    }
    assert comparison_findings({"comparison": comparison})[0].endswith(ending)
