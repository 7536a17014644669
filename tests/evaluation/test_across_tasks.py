import numpy as np
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from adverso.evaluation.friedman import _exhaustive_sets, friedman
from adverso.evaluation.information import best_split_gains, gain


def result_for(path):
    table = pyarrow.csv.read_csv(path).drop_columns("dataset")
    result = friedman(np.column_stack(table.columns))
    return result, {(pair["first"], pair["second"]): pair["p_adjusted"] for pair in result["pairs"]}


def test_garcia_and_herreras_example(shared_data):
    result, adjusted = result_for(shared_data / "stats/garcia_herrera_2008.csv")
    assert result["mean_ranks"] == pytest.approx([2.1, 3.25, 2.2, 4.3333, 3.1167], abs=5e-5)
    assert (result["chi_square"], result["iman_davenport"]["f"]) == pytest.approx((39.6467, 14.3087), abs=5e-5)
    assert (result["p"], result["iman_davenport"]["p"]) == pytest.approx((5.121e-8, 1.593e-9), rel=4e-4)
    expected = {(0, 3): 4.487e-7, (2, 3): 1.042e-6, (3, 4): 0.01152, (0, 1): 0.02909, (1, 3): 0.03185}
    expected |= {(1, 2): 0.03185, (0, 4): 0.03829, (2, 4): 0.03829, (1, 4): 1, (0, 2): 1}
    assert adjusted == pytest.approx(expected, rel=5e-4)


def test_the_papers_comparison_of_data_types(shared_data):
    result, adjusted = result_for(shared_data / "stats/zhao_2015_auc.csv")
    assert [*result["mean_ranks"], result["chi_square"]] == pytest.approx([2.9259, 1.5556, 1.5185, 34.7407], abs=5e-5)
    assert (result["p"], result["iman_davenport"]["f"]) == pytest.approx((2.859e-8, 46.9), rel=4e-4)
    assert adjusted == pytest.approx({(0, 1): 6.980e-7, (0, 2): 6.980e-7, (1, 2): 0.8918}, rel=1e-4)


def test_the_numbers_of_exhaustive_sets_and_holm_beyond_nine():
    assert [len(_exhaustive_sets(methods)) for methods in (3, 4, 5, 9)] == [4, 14, 51, 21_146]
    alike = friedman(np.tile(np.arange(10.0), (3, 1)))
    assert (alike["adjustment"], alike["iman_davenport"]) == ("Holm", None)


def test_information_gain_has_the_known_answers(shared_data):
    assert gain(np.array([[2, 3], [4, 0], [3, 2]])) == pytest.approx(0.246750, abs=5e-7)
    table = pyarrow.csv.read_csv(shared_data / "stats/asah.csv")
    labels, grades = table["poor_outcome"].to_numpy() == 1, table["wfns"].to_numpy()
    groups = np.array([[labels[grades == grade].sum(), (~labels[grades == grade]).sum()] for grade in range(1, 6)])
    assert gain(groups) == pytest.approx(0.270524, abs=5e-7)
    column = sparse.csr_array(table["s100b"].to_numpy()[:, None])
    assert best_split_gains(column, labels, np.ones(len(labels))) == pytest.approx([0.171882], abs=5e-7)


@given(st.integers(0, 10_000))
def test_best_splits_match_brute_force(seed):
    random = np.random.default_rng(seed)
    values = random.integers(-2, 3, (12, 4)) * (random.random((12, 4)) < 0.5)
    labels, weights = random.random(12) < 0.5, random.random(12) + 0.1

    def at(column, cut):
        return gain(
            np.array([[weights[side & (labels == y)].sum() for y in (1, 0)] for side in (column < cut, column >= cut)])
        )

    expected = [max(at(column, cut) for cut in column) for column in values.T]
    assert best_split_gains(sparse.csr_array(values), labels, weights) == pytest.approx(expected, abs=1e-9)
