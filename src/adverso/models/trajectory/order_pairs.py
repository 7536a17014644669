"""Pairs of tokens whose order goes with the outcome.

Among hundreds of other events, neither token of such a pair says anything alone, so gradient descent can sit on a
plateau for longer than a CPU can wait. Counting finds the pair at once, and the head is told which came last.
"""

import numpy as np
from scipy.special import chdtri, xlogy

from adverso.sequences import PAD, SPECIAL_TOKENS, Sequences

MOST_PAIRS = 8

_CANDIDATES = 1000  # the commonest tokens
_MOST_ROWS = 10_000  # of each label
_FALSE_ALARM = 0.001  # the chance of finding any pair where order means nothing
_ABSENT = np.iinfo(np.int32).max


def find_pairs(sequences: Sequences, labels: np.ndarray) -> np.ndarray:
    """`MOST_PAIRS` rows of two tokens, strongest first. No token is in two, and spare rows hold [PAD]."""
    counts = np.bincount(sequences.tokens, minlength=len(SPECIAL_TOKENS))
    counts[: len(SPECIAL_TOKENS)] = 0
    candidates = np.argsort(-counts, kind="stable")[: min(_CANDIDATES, np.count_nonzero(counts))]
    tallies = [_tally(sequences[_spread(np.flatnonzero(labels == label))], candidates) for label in (0, 1)]
    evidence = _g_statistic(np.array([[tally, tally.T] for tally in tallies], float))
    needed = chdtri(1, _FALSE_ALARM / max(np.count_nonzero(tallies[0] + tallies[1]), 1))
    pairs = np.full((MOST_PAIRS, 2), PAD)
    for pair in pairs:
        if evidence.max(initial=0) < needed:
            break
        chosen = list(np.unravel_index(evidence.argmax(), evidence.shape))
        pair[:] = candidates[chosen]
        evidence[chosen], evidence[:, chosen] = 0, 0
    return pairs


def which_came_last(sequences: Sequences, pairs: np.ndarray) -> np.ndarray:
    """Rows by pairs: 1 where the second token was seen last, -1 where the first was, and 0 if absent or on one day."""
    tokens, columns = np.unique(pairs.ravel(), return_inverse=True)
    days = _days_since_last(sequences, tokens)[:, columns]
    first, second = days[:, 0::2], days[:, 1::2]
    return (np.sign(first - second) * (np.maximum(first, second) < _ABSENT)).astype(np.float32)


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // _MOST_ROWS]


def _days_since_last(sequences: Sequences, tokens: np.ndarray) -> np.ndarray:
    """Rows by tokens."""
    places = np.flatnonzero(np.isin(sequences.tokens, tokens))
    rows, order = np.searchsorted(sequences.offsets, places, side="right") - 1, np.argsort(tokens)
    columns = order[np.searchsorted(tokens, sequences.tokens[places], sorter=order)]
    days = np.full((len(sequences), len(tokens)), _ABSENT, np.int32)
    np.minimum.at(days, (rows, columns), sequences.days_before[places])
    return days


def _tally(sequences: Sequences, tokens: np.ndarray) -> np.ndarray:
    """For each two tokens, the rows in which the first was last seen on an earlier day than the second."""
    tally = np.zeros((len(tokens), len(tokens)), np.int32)
    for days in _days_since_last(sequences, tokens):
        present = np.flatnonzero(days < _ABSENT)
        tally[np.ix_(present, present)] += days[present, None] > days[present]
    return tally


def _g_statistic(tables: np.ndarray) -> np.ndarray:
    """The likelihood-ratio statistic of the two-by-two tables that lie along the first two axes."""
    margins = tables.sum(0, keepdims=True) * tables.sum(1, keepdims=True)
    return 2 * xlogy(tables, tables * tables.sum((0, 1)) / np.maximum(margins, 1)).sum((0, 1))
