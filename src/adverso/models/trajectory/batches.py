"""Batches without padding: sequences lie end to end, and only attention needs to know where each one starts."""

from dataclasses import dataclass, fields
from itertools import groupby
from typing import Self

import numpy as np
import torch
from torch import Tensor

from adverso.models.parallel import Share
from adverso.ragged import spans
from adverso.sequences import HEADER, Sequences

DAY_RANKS = 1024
TIME_BUCKETS = 48

_RUN = 8  # sequences of like length that stay together, so that attention takes several in one call


@dataclass(frozen=True)
class Batch:
    """Each tensor has one entry a token, but for `offsets`."""

    tokens: Tensor
    domains: Tensor
    ages: Tensor
    day_ranks: Tensor
    gaps: Tensor  # the bucket of the time since the token before
    recencies: Tensor  # the bucket of the time until the prediction
    positions: Tensor
    days: Tensor  # since the sequence's first token
    owners: Tensor  # the number of the sequence
    offsets: Tensor
    runs: list[tuple[int, int]]  # length and count of neighbours that are equally long

    @classmethod
    def of(cls, sequences: Sequences, device: torch.device) -> Self:
        lengths, before, starts = sequences.lengths, sequences.days_before, sequences.offsets[:-1]
        positions = spans(np.zeros_like(lengths), lengths)
        gaps = np.where(positions > 0, -np.diff(before, prepend=0), 0)
        new_days = np.cumsum((gaps != 0) | (positions == HEADER))
        columns = [
            *(sequences.tokens, sequences.domains, sequences.ages),
            np.minimum(new_days - np.repeat(new_days[starts], lengths), DAY_RANKS - 1),
            *(_bucket(gaps), _bucket(before), positions),
            np.repeat(before[starts], lengths) - before,
            np.repeat(np.arange(len(lengths)), lengths),
        ]
        tokens, domains, ages, ranks, gap, recency, position, days, owners = to_device(np.stack(columns), device)
        offsets = to_device(sequences.offsets.astype(np.int32), device)
        runs = [(length, len(list(run))) for length, run in groupby(lengths.tolist())]
        return cls(tokens, domains, ages, ranks, gap, recency, position, days, owners, offsets, runs)


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """A copy that a GPU fetches by itself, so that the next batch is prepared while it works."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def as_share(sequences: Sequences, **more: np.ndarray) -> Share:
    return {field.name: getattr(sequences, field.name) for field in fields(Sequences)} | more


def sequences_of(share: Share) -> Sequences:
    return Sequences(*(share[field.name] for field in fields(Sequences)))


def shuffled_batches(lengths: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
    """Every row once, in `ceil(rows / size)` batches. Each mixes a few lengths, since length often goes with risk."""
    shuffled = random.permutation(len(lengths))
    by_length = shuffled[np.argsort(lengths[shuffled], kind="stable")]
    runs = np.arange(len(lengths)) // _RUN
    mixed = by_length[np.argsort(random.permutation(runs[-1] + 1)[runs], kind="stable")]
    return np.array_split(mixed, -(-len(lengths) // size))


def ordered_batches(lengths: np.ndarray, tokens: int = 8192) -> list[np.ndarray]:
    """Every row once, shortest first, in batches of about `tokens` tokens."""
    order = np.argsort(lengths, kind="stable")
    numbers = np.cumsum(lengths[order]) // tokens
    return np.split(order, np.flatnonzero(np.diff(numbers)) + 1) if len(order) else []


def _bucket(days: np.ndarray) -> np.ndarray:
    """Three buckets for each doubling, which reaches past a century."""
    return np.minimum(3 * np.log2(1 + np.maximum(days, 0)), TIME_BUCKETS - 1).astype(np.int64)
