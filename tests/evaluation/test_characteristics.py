import json

import numpy as np
import pytest
from scipy import stats

from adverso.evaluation.characteristics import characteristics

LABELS = np.array([1, 1, 1, 1, 0, 0, 0, 0, np.nan])
COLUMNS = {
    "age": np.array([60, 70, 80, np.nan, 40, 50, 50, 60, 33]),
    "female": np.array([1, 1, 1, 0, 1, 0, 0, 0, 1], bool),
}


def test_a_small_table():
    age, female = characteristics(COLUMNS, LABELS)
    assert age["cases"] == {"rows": 4, "mean": 70, "sd": 10, "missing": 1}
    assert age["lost"]["mean"] is None  # it would be one patient's age
    assert age["standardised_difference"] == pytest.approx(20 / np.sqrt((100 + 200 / 3) / 2))
    assert age["p"] == pytest.approx(stats.ttest_ind([60, 70, 80], [40, 50, 50, 60], equal_var=False).pvalue)
    assert female["all"] == {"rows": 9, "count": 5, "share": 5 / 9}
    assert female["standardised_difference"] == pytest.approx(0.5 / np.sqrt(3 / 16))
    assert female["p"] == pytest.approx(34 / 70)


def test_repeating_each_patient_adds_no_evidence():
    rows = np.tile(np.arange(9), 10)
    repeated = characteristics({name: values[rows] for name, values in COLUMNS.items()}, LABELS[rows], rows)
    assert [each["p"] for each in repeated] == pytest.approx([each["p"] for each in characteristics(COLUMNS, LABELS)])


@pytest.mark.parametrize("labels", [LABELS, np.zeros(9)])
def test_what_cannot_be_compared_is_none(labels):
    table = characteristics({"same": np.ones(9), "unknown": np.full(9, np.nan)}, labels)
    assert [(each["p"], each["standardised_difference"]) for each in table] == [(None, None)] * 2
    json.dumps(table, allow_nan=False)
