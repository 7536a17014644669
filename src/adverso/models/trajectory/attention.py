"""The last layer's attention to a sequence's events, averaged over heads."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from adverso.models.trajectory.batches import Batch, ordered_batches
from adverso.models.trajectory.model import TrajectoryModel
from adverso.sequences import Sequences


@torch.no_grad()
def attention(model: TrajectoryModel, sequences: Sequences) -> Iterator[tuple[int, np.ndarray]]:
    """Each sequence's number, and how much its tokens (rows) attend to the newest events that it reads (columns).

    A causal network gives one row, that of the prediction time. Its other tokens see only what came before them, so
    their attention would favour the oldest events whatever those are.
    """
    classifier = model.classifier_
    network, readable = classifier.network, classifier.readable(sequences)
    causal = network.shape.causal
    for numbers in ordered_batches(readable.lengths):
        part = readable[numbers]
        batch = Batch.of(part, network.device)
        extra = functional.embedding(batch.recencies, classifier.recencies) if causal else None
        queries, keys = network.last_queries_and_keys(batch, extra)
        for number, start, end in zip(numbers.tolist(), part.offsets, part.offsets[1:], strict=False):
            scores = torch.einsum("ihw,jhw->hij", queries[end - 1 if causal else start : end], keys[start:end])
            weights = (scores / keys.shape[2] ** 0.5).softmax(dim=2).mean(dim=0).cpu().numpy()
            yield number, weights[:, part.domains[start:end] > 0]


def code_scores(weights: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct codes of the columns, and for each the highest that a row's mean over its columns reaches."""
    order = np.argsort(codes, kind="stable")
    distinct, starts, counts = np.unique(codes[order], return_index=True, return_counts=True)
    return distinct, (np.add.reduceat(weights[:, order], starts, axis=1) / counts).max(axis=0)
