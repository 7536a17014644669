"""Learning from histories alone: fill in masked tokens, or say which token comes next."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from adverso.errors import AdversoError
from adverso.models.parallel import Share, balanced
from adverso.models.training import Outcome, best_device, seeded, train_network
from adverso.models.trajectory import budget
from adverso.models.trajectory.batches import (
    Batch,
    as_share,
    ordered_batches,
    sequences_of,
    shuffled_batches,
    to_device,
)
from adverso.models.trajectory.layers import Norm
from adverso.models.trajectory.network import MAX_TOKENS, Network, Shape
from adverso.models.trajectory.output_layer import output_loss
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.ragged import spans
from adverso.sequences import MASK, SPECIAL_TOKENS, Sequences

_CHOSEN, _MASKED, _SWAPPED = 0.3, 0.8, 0.1  # as published: the share of tokens, and then the shares of those
_DEFAULT_TOKENS = 3_000_000
_HELD_OUT_SHARE, _LEAST_HELD_OUT, _MOST_HELD_OUT = 0.05, 5, 2000


def new_network(domain_sizes: tuple[int, ...], tokens: int, settings: TrajectorySettings, seed: int) -> Network:
    """An untrained network for a vocabulary, and for histories that hold `tokens` tokens."""
    size = settings.size or budget.default_size(tokens)
    with seeded(seed):
        return Network(Shape(domain_sizes, size, settings.objective, settings.domain_embedding))


def grown_network(earlier: Network, domain_sizes: tuple[int, ...], places: np.ndarray, seed: int) -> Network:
    """A copy for a larger vocabulary, in which the earlier tokens stand at `places`. New tokens start at random."""
    with seeded(seed):
        network = Network(replace(earlier.shape, domain_sizes=domain_sizes))
    tokens = network.tables["tokens"].detach().clone()
    tokens[places] = earlier.tables["tokens"].detach()
    network.load_state_dict(earlier.state_dict() | {"tables.tokens": tokens})
    return network


def held_out_and_kept(rows: np.ndarray, seed: int) -> list[np.ndarray]:
    """The rows that say when to stop, and those to learn from."""
    count = int(np.clip(_HELD_OUT_SHARE * len(rows), _LEAST_HELD_OUT, _MOST_HELD_OUT))
    return np.split(np.random.default_rng(seed).permutation(rows), [count])


def pretrain_network(
    network: Network,
    histories: Sequences,
    held_out: Sequences,
    settings: TrajectorySettings,
    *,
    seed: int,
    work: Path | None = None,
) -> Outcome:
    """Pretrain a network in place. `held_out` says when to stop."""
    with seeded(seed):
        predictor = TokenPredictor(network, settings.predicts_within_domain).to(best_device())
    task = Pretraining(predictor, histories, held_out)
    epochs = settings.pretraining_epochs or budget.affordable_epochs(network, task.lengths, _DEFAULT_TOKENS, 1, 6)
    plan = budget.plan(network, settings, epochs, task.steps_per_epoch, fine_tuning=False)
    outcome = train_network(predictor, task, plan, seed=seed, work=work)
    network.cpu()
    return outcome


class TokenPredictor(nn.Module):
    """A network with BERT's output layer, whose weights are the token embeddings."""

    def __init__(self, network: Network, within_domain: bool = True) -> None:
        super().__init__()
        self.within_domain = within_domain and network.shape.domain_embedding
        self.network, width = network, network.size.width
        self.transform = nn.Sequential(nn.Linear(width, width), nn.GELU(), Norm(width))
        self.bias = nn.Parameter(torch.zeros(sum(network.shape.domain_sizes)))

    def forward(self, inputs: Sequences, places: np.ndarray, targets: np.ndarray) -> Tensor:
        """The summed loss of predicting each target from the token at its place."""
        shape, device = self.network.shape, self.network.device
        sizes = list(shape.domain_sizes) if self.within_domain else [sum(shape.domain_sizes)]
        starts = np.cumsum([0, *sizes[:-1]])
        domains = np.searchsorted(starts, targets, side="right") - 1
        order, counts = np.argsort(domains, kind="stable"), np.bincount(domains, minlength=len(sizes)).tolist()
        only, answers = to_device(np.stack([places, targets - starts[domains]])[:, order], device)
        states = self.transform(self.network(Batch.of(inputs, device), only=only))
        table = self.network.tables["tokens"]
        parts = zip(
            states.split(counts), answers.split(counts), table.split(sizes), self.bias.split(sizes), strict=True
        )
        loss = states[:0].float().sum()
        for own_states, own_answers, weights, bias in parts:
            if len(own_answers):
                loss = loss + output_loss(own_states, weights, bias, own_answers)
        return loss

    def share_loss(self, share: Share) -> Tensor:
        return self(sequences_of(share), share["places"], share["targets"]) / share["batch_targets"].item()


class Pretraining:
    name = "Pretraining"

    def __init__(
        self, predictor: TokenPredictor, histories: Sequences, held_out: Sequences, batch_size: int | None = None
    ) -> None:
        self.predictor, self.shape = predictor, predictor.network.shape
        self.pieces, self.held_out = (self.shape.readable(part).pieces(MAX_TOKENS) for part in (histories, held_out))
        if not (self.pieces.has_known_events() and self.held_out.has_known_events()):
            raise AdversoError("Pretraining: too few patients share any code to learn from. Give more records.")
        self.data = [self.pieces.fingerprint(), self.held_out.fingerprint()]
        self.lengths = self.pieces.lengths
        self.batch_size = batch_size or budget.batch_size(predictor.network, self.lengths)
        self.steps_per_epoch = -(-len(self.pieces) // self.batch_size)
        self.recipe = {"head": "tokens", "shape": asdict(self.shape), "within_domain": predictor.within_domain}

    def batches(self, random: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(self.lengths, self.batch_size, random)

    def loss(self, batch: np.ndarray, random: np.random.Generator) -> Tensor:
        inputs, places, targets = self._questions(self.pieces[batch], random)
        return self.predictor(inputs, places, targets) / max(len(targets), 1)

    def passes(self, batch: np.ndarray) -> int:
        return budget.passes(self.predictor.network, self.lengths[batch])

    def shares(self, batch: np.ndarray, random: np.random.Generator, count: int) -> list[Share]:
        """The questions are drawn for the whole batch, so they are those that one process would ask."""
        inputs, places, targets = self._questions(self.pieces[batch], random)
        answers, total = np.full(len(inputs.tokens), -1), np.array([max(len(targets), 1)])
        answers[places] = targets

        def share(rows: np.ndarray) -> Share:
            own = answers[spans(inputs.offsets[rows], inputs.lengths[rows])]
            return as_share(inputs[rows], places=np.flatnonzero(own >= 0), targets=own[own >= 0], batch_targets=total)

        return [share(rows) if len(rows) else {} for rows in balanced(inputs.lengths, count)]

    def validation_loss(self) -> float:
        random = np.random.default_rng(0)  # every check asks the same questions
        total, count = 0.0, 0
        for batch in ordered_batches(self.held_out.lengths):
            inputs, places, targets = self._questions(self.held_out[batch], random)
            total, count = total + self.predictor(inputs, places, targets).item(), count + len(targets)
        return total / max(count, 1)

    def _questions(self, pieces: Sequences, random: np.random.Generator) -> tuple[Sequences, np.ndarray, np.ndarray]:
        if self.shape.causal:
            events = np.flatnonzero(pieces.tokens >= len(SPECIAL_TOKENS))
            return pieces, events - 1, pieces.tokens[events]
        return masked(pieces, sum(self.shape.domain_sizes), random)


def masked(pieces: Sequences, vocabulary: int, random: np.random.Generator) -> tuple[Sequences, np.ndarray, np.ndarray]:
    """The pieces with some tokens hidden, their places, and what stood there. A hidden token keeps its domain."""
    events = np.flatnonzero(pieces.tokens >= len(SPECIAL_TOKENS))
    places = events[random.random(len(events)) < _CHOSEN]
    targets, fates, tokens = pieces.tokens[places], random.random(len(places)), pieces.tokens.copy()
    swaps = random.integers(len(SPECIAL_TOKENS), vocabulary, len(places))
    tokens[places] = np.select([fates < _MASKED, fates < _MASKED + _SWAPPED], [MASK, swaps], targets)
    return replace(pieces.in_memory, tokens=tokens), places, targets
