"""The model `trajectory`: a pretrained network with all its weights fine-tuned on labels."""

from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from adverso.models.contract import Examples
from adverso.models.documents.onednn import use_onednn
from adverso.models.parallel import Share, balanced
from adverso.models.search import Range, Space
from adverso.models.training import Outcome, best_device, seeded, train_network
from adverso.models.trajectory import budget
from adverso.models.trajectory.batches import (
    TIME_BUCKETS,
    Batch,
    as_share,
    ordered_batches,
    sequences_of,
    shuffled_batches,
    to_device,
)
from adverso.models.trajectory.network import MAX_TOKENS, Network, Shape
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.sequences import Sequences

_DEFAULT_TOKENS = 8_000_000
_DIRECT_SPEED = 20  # a direct weight moves so many times faster, to reach its size before the network overfits
_DIRECT_LASSO = 8  # the penalty on its size, against the loss summed over all rows


class TrajectoryModel:
    """Fine-tunes a copy of `pretrained`. A killed `fit` resumes from the folder `work`."""

    # These are keys of its `TrajectorySettings`.
    SPACE: ClassVar[Space] = {"learning_rate": Range(1e-4, 5e-3, log=True), "fine_tuning_epochs": Range(1, 10)}

    classifier_: "Classifier"
    outcome_: Outcome

    def __init__(
        self, pretrained: Network, settings: TrajectorySettings | None = None, seed: int = 0, work: Path | None = None
    ) -> None:
        self.pretrained, self.settings, self.seed, self.work = pretrained, settings or TrajectorySettings(), seed, work

    def fit(self, train: Examples, validation: Examples, start: Self | None = None) -> Self:
        with seeded(self.seed):
            classifier = deepcopy(start.classifier_) if start else Classifier(deepcopy(self.pretrained))
        task = FineTuning(classifier.to(best_device()), train, validation)
        if not start:
            classifier.start_at(float(np.average(train.labels, weights=train.weights)))
        network, lengths = classifier.network, task.lengths
        epochs = self.settings.fine_tuning_epochs or budget.affordable_epochs(network, lengths, _DEFAULT_TOKENS, 2, 8)
        plan = budget.plan(network, self.settings, epochs, task.steps_per_epoch, fine_tuning=True)
        self.outcome_ = train_network(classifier, task, plan, seed=self.seed, work=self.work)
        self.classifier_ = classifier
        return self

    def predict(self, inputs: Sequences) -> np.ndarray:
        if not hasattr(self, "classifier_"):
            raise RuntimeError("Fit or load the model before predicting.")
        return self.classifier_.logits(self.classifier_.readable(inputs)).sigmoid().numpy()

    def freeze(self) -> None:
        """Quicker on a CPU, at the price that it can no longer be trained or saved."""
        if self.classifier_.network.device.type == "cpu":
            use_onednn(self.classifier_.network)

    def save(self, folder: Path) -> None:
        self.classifier_.network.shape.save(folder, self.classifier_)

    @classmethod
    def load(cls, folder: Path) -> Self:
        shape, weights = Shape.load(folder)
        with seeded(0):
            classifier = Classifier(Network(shape))
        classifier.load_state_dict(weights)
        model = cls(classifier.network)
        model.classifier_ = classifier.to(best_device()).eval()
        return model


class Classifier(nn.Module):
    """A network with a head that gives each sequence's log odds."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, width = network, network.size.width
        if network.shape.causal:
            # Pretraining has no prediction time, and in it the time until the end would give the next date away.
            self.recencies = nn.Parameter(torch.zeros(TIME_BUCKETS, width))
            # Pretraining gives like drugs like vectors, and few labels are slow to part them. So each token that a
            # record has also adds a weight of its own to the log odds.
            self.direct = nn.Parameter(torch.zeros(sum(network.shape.domain_sizes), 1))
        self.pool = nn.Linear(3 * width if network.shape.causal else width, width)
        self.dropout, self.odds = nn.Dropout(network.size.dropout), nn.Linear(width, 1)

    @torch.no_grad()
    def start_at(self, risk: float) -> None:
        """Start the head at the overall risk, so that no steps go into learning it."""
        self.odds.bias.copy_(torch.tensor(risk).logit(1e-6))

    def readable(self, sequences: Sequences) -> Sequences:
        return self.network.shape.readable(sequences).newest(MAX_TOKENS)

    def forward(self, sequences: Sequences) -> Tensor:
        batch = Batch.of(sequences, self.network.device)
        causal = self.network.shape.causal
        summary = self.pooled(self.states(batch), batch) if causal else self.network(batch, only=batch.offsets[:-1])
        with torch.autocast(summary.device.type, enabled=False):
            odds = self.head(summary)
            return (odds + self.direct_odds(sequences) if causal else odds).squeeze(1)

    def loss(self, sequences: Sequences, answers: np.ndarray, training_rows: int) -> Tensor:
        labels, weights = to_device(answers, self.network.device)
        loss = functional.binary_cross_entropy_with_logits(self(sequences), labels, weights)
        return loss + self.penalty() / training_rows

    def share_loss(self, share: Share) -> Tensor:
        sequences, (batch_rows, training_rows) = sequences_of(share), share["rows"].tolist()
        return self.loss(sequences, share["answers"], training_rows) * (len(sequences) / batch_rows)

    def head(self, summary: Tensor) -> Tensor:
        return self.odds(self.dropout(self.pool(summary.float()).tanh()))

    def penalty(self) -> Tensor | float:
        return _DIRECT_LASSO * _DIRECT_SPEED * self.direct.abs().sum() if self.network.shape.causal else 0.0

    def direct_weights(self, tokens: Tensor) -> Tensor:
        return _DIRECT_SPEED * self.direct[tokens, 0]

    def direct_odds(self, sequences: Sequences) -> Tensor:
        firsts, device = np.arange(len(sequences)) * len(self.direct), self.network.device
        held = np.unique(np.repeat(firsts, sequences.lengths) + sequences.tokens)
        tokens, starts = to_device(held % len(self.direct), device), to_device(np.searchsorted(held, firsts), device)
        return _DIRECT_SPEED * functional.embedding_bag(tokens, self.direct, starts, mode="sum")

    def states(self, batch: Batch) -> Tensor:
        return self.network(batch, functional.embedding(batch.recencies, self.recencies)).float()

    def pooled(self, states: Tensor, batch: Batch) -> Tensor:
        """The state at the prediction time, with the mean and the maximum, which let any one event be heard."""
        mean = torch.segment_reduce(states, "mean", offsets=batch.offsets, unsafe=True)
        most = torch.segment_reduce(states, "max", offsets=batch.offsets, unsafe=True)
        return torch.cat([states[batch.offsets[1:] - 1], mean, most], dim=1)

    @torch.no_grad()
    def logits(self, sequences: Sequences) -> Tensor:
        logits = torch.empty(len(sequences))
        for batch in ordered_batches(sequences.lengths):
            logits[batch] = self(sequences[batch]).cpu()
        return logits


class FineTuning:
    name = "Fine-tuning"

    def __init__(self, classifier: Classifier, train: Examples, validation: Examples) -> None:
        self.classifier = classifier
        self.inputs, self.held_out = classifier.readable(train.inputs), classifier.readable(validation.inputs)
        self.answers, self.held_out_answers = train.answers(), validation.answers()
        self.data = [self.inputs.fingerprint(), self.held_out.fingerprint(), self.answers, self.held_out_answers]
        self.lengths = self.inputs.lengths
        self.batch_size = budget.batch_size(classifier.network, self.lengths)
        self.steps_per_epoch = -(-len(self.inputs) // self.batch_size)
        self.recipe = {"head": "classifier", "shape": asdict(classifier.network.shape)}

    def batches(self, random: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(self.lengths, self.batch_size, random)

    def loss(self, batch: np.ndarray, random: np.random.Generator) -> Tensor:
        return self.classifier.loss(self.inputs[batch], self.answers[:, batch], len(self.inputs))

    def passes(self, batch: np.ndarray) -> int:
        return budget.passes(self.classifier.network, self.lengths[batch])

    def shares(self, batch: np.ndarray, random: np.random.Generator, count: int) -> list[Share]:
        inputs, answers, rows = self.inputs[batch], self.answers[:, batch], np.array([len(batch), len(self.inputs)])
        parts = balanced(inputs.lengths, count)
        return [as_share(inputs[own], answers=answers[:, own], rows=rows) if len(own) else {} for own in parts]

    def validation_loss(self) -> float:
        labels, weights = torch.from_numpy(self.held_out_answers)
        logits = self.classifier.logits(self.held_out)
        return functional.binary_cross_entropy_with_logits(logits, labels, weights).item()
