"""Sequences in which only the order of two diagnoses matters, made without a store."""

import numpy as np

from adverso.models.contract import Examples
from adverso.ragged import offsets_of
from adverso.sequences import CLS, FEMALE, SEP, SPECIAL_TOKENS, Sequences

FIRST = len(SPECIAL_TOKENS)
DOMAIN_SIZES = (FIRST, 12, 10, 0, 0, 0)


def ordered_examples(count, seed=0, noise=8):
    """The label is 1 where the token `FIRST` comes before the token after it in the vocabulary."""
    random = np.random.default_rng(seed)
    rows, labels = [], []
    for _ in range(count):
        events = random.permutation([FIRST, FIRST + 1, *random.integers(FIRST + 2, FIRST + 22, random.poisson(noise))])
        days = np.sort(random.choice(5000, len(events), replace=False))[::-1] + 1
        tokens = [CLS, FEMALE, *np.column_stack([events, np.full_like(events, SEP)]).ravel(), SEP]
        rows.append((tokens, [0, 0, *np.repeat(days, 2), 0]))
        labels.append(np.argmax(events == FIRST) < np.argmax(events == FIRST + 1))
    tokens, days_before = (np.concatenate(column) for column in zip(*rows, strict=True))
    domains = np.searchsorted(np.cumsum(DOMAIN_SIZES), tokens, side="right")
    offsets = offsets_of(np.array([len(row) for row, _ in rows]))
    sequences = Sequences(offsets, tokens, domains, 60 - days_before // 365, days_before)
    return Examples(sequences, np.array(labels, int), np.ones(count))
