import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adverso.errors import AdversoError
from adverso.evaluation.thresholds import for_alert_rate, youden


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 9), st.integers(1, 4))))
def test_youden_matches_a_search_of_every_score(rows):
    labels, scores, weights = np.array([(0, 3, 1), (1, 5, 1), *rows]).T

    def index(threshold):
        true, false = (
            np.average(scores[side] >= threshold, weights=weights[side]) for side in (labels == 1, labels == 0)
        )
        return round(true - false, 9), threshold

    assert youden(labels, scores, weights) == max(scores, key=index)


def test_youden_refuses_one_class():
    with pytest.raises(AdversoError, match="some with the outcome"):
        youden(np.array([0, 0, np.nan]), np.array([0.1, 0.2, 0.3]))


@pytest.mark.parametrize(("per_1000", "alerts"), [(100, 0), (200, 2), (499, 2), (500, 5), (1000, 10)])
def test_an_alert_rate_is_never_exceeded_even_with_ties(per_1000, alerts):
    scores = np.array([0.9, 0.9, 0.7, 0.7, 0.7, 0.5, 0.4, 0.3, 0.2, 0.1], np.float32)
    assert (scores >= for_alert_rate(scores, per_1000)).sum() == alerts
