import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from order_data import ordered_examples

from adverso.sequences import CLS, FEMALE, SEP

SEQUENCES = ordered_examples(12).inputs


def lists(sequences, name="tokens"):
    return [part.tolist() for part in np.split(getattr(sequences, name), sequences.offsets[1:])[:-1]]


@given(st.lists(st.integers(-12, 11)))
def test_indexing_matches_lists(indices):
    assert lists(SEQUENCES[np.array(indices, int)]) == [lists(SEQUENCES)[index] for index in indices]


@given(st.integers(3, 40))
def test_fine_tuning_keeps_the_header_and_the_newest_tokens(limit):
    cut = SEQUENCES.newest(limit)
    assert lists(cut) == [[CLS, FEMALE, *row[2:][2 - limit :]] for row in lists(SEQUENCES)]
    assert all(days[0] == days[1] == days[2] for days in lists(cut, "days_before"))


@given(st.integers(3, 40))
def test_pretraining_pieces_are_disjoint_and_lose_no_event(limit):
    bodies = [row[2:-1] for row in lists(SEQUENCES)]
    expected = [[CLS, FEMALE, *body[at : at + limit - 2]] for body in bodies for at in range(0, len(body), limit - 2)]
    assert lists(SEQUENCES.pieces(limit)) == expected


def test_only_the_separator_at_the_prediction_time_outlasts_the_others():
    expected = [[token for token in row if token != SEP] + [SEP] for row in lists(SEQUENCES)]
    assert lists(SEQUENCES.without_day_separators()) == expected
