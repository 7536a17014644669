"""The transformer. It reads a batch's tokens as one long matrix, with no padding."""

import math
from dataclasses import asdict, dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Self, cast

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from adverso.models.trajectory.batches import DAY_RANKS, TIME_BUCKETS, Batch
from adverso.models.trajectory.layers import Dropout, Norm, Turns
from adverso.models.trajectory.packed_attention import attend
from adverso.outputs import read_json, write_json
from adverso.sequences import DOMAINS, UNKNOWN_AGE, Sequences

MAX_TOKENS = 2048

_INITIAL_SPREAD = 0.02
_SHAPE_FILE, _WEIGHTS_FILE = "network.json", "network.safetensors"


@dataclass(frozen=True)
class Size:
    layers: int
    heads: int
    width: int
    feed_forward: int
    dropout: float
    learning_rate: float


SIZES = {
    "small": Size(layers=2, heads=4, width=64, feed_forward=128, dropout=0.1, learning_rate=2e-3),
    "paper": Size(layers=6, heads=8, width=256, feed_forward=512, dropout=0.1, learning_rate=3e-4),
}


@dataclass(frozen=True)
class Shape:
    """All that is needed to build a network again."""

    domain_sizes: tuple[int, ...]  # the vocabulary, domain by domain
    size: str
    objective: str
    domain_embedding: bool = True

    @property
    def causal(self) -> bool:
        return self.objective == "causal"

    def readable(self, sequences: Sequences) -> Sequences:
        """A causal network is told the time between tokens, so it can spare the work of a [SEP] after each day."""
        return sequences.without_day_separators() if self.causal else sequences

    def save(self, folder: Path, module: nn.Module) -> None:
        write_json(folder / _SHAPE_FILE, asdict(self))
        save_file(module.state_dict(), folder / _WEIGHTS_FILE)

    @classmethod
    def load(cls, folder: Path) -> tuple[Self, dict[str, Tensor]]:
        return cls.of(read_json(folder / _SHAPE_FILE)), load_file(folder / _WEIGHTS_FILE)

    @classmethod
    def of(cls, saved: Any) -> Self:
        """From the JSON of its fields."""
        return cls(**saved | {"domain_sizes": tuple(saved["domain_sizes"])})


class Network(nn.Module):
    """Tokens in, a vector for each token out."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, self.size = shape, SIZES[shape.size]
        width = self.size.width
        tables = {"tokens": _random_table(sum(shape.domain_sizes), width)}
        tables["ages"] = torch.cat([_smooth_table(UNKNOWN_AGE, width), _random_table(1, width)])
        tables["day_ranks"] = _smooth_table(DAY_RANKS, width)
        if shape.domain_embedding:
            tables["domains"] = _random_table(len(DOMAINS), width) / 2
        if shape.causal:
            tables["gaps"] = _smooth_table(TIME_BUCKETS, width)
        self.tables = nn.ParameterDict(tables)
        self.scales = nn.Parameter(torch.ones(len(tables)))  # published from 0, which short runs never leave
        self.first_norm, self.last_norm = Norm(width), Norm(width)
        self.dropout = Dropout(self.size.dropout)
        self.blocks = nn.ModuleList(Block(self.size, shape.causal) for _ in range(self.size.layers))

    @property
    def device(self) -> torch.device:
        return self.scales.device

    def forward(self, batch: Batch, extra: Tensor | None = None, only: Tensor | None = None) -> Tensor:
        """`extra` is added to the embeddings. With `only`, the result has just the tokens at those places."""
        states, turns = self._before_last_block(batch, extra)
        return self.last_norm(self.blocks[-1](states, batch, turns, only))

    def last_queries_and_keys(self, batch: Batch, extra: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """What the last layer's attention is computed from. Fused attention never holds the weights themselves."""
        states, turns = self._before_last_block(batch, extra)
        last = cast(Block, self.blocks[-1])
        return last.queries_and_keys(last.attention_norm(states), turns)

    def _before_last_block(self, batch: Batch, extra: Tensor | None) -> tuple[Tensor, Turns | None]:
        states = self._embed(batch) if extra is None else self._embed(batch) + extra
        if torch.is_autocast_enabled(self.device.type):
            states = states.bfloat16()
        states = self.dropout(self.first_norm(states))
        turns = self._turns(batch) if self.shape.causal else None
        for block in list(self.blocks)[:-1]:
            states = block(states, batch, turns, None)
        return states, turns

    def _embed(self, batch: Batch) -> Tensor:
        """The sum of each token's rows, as one look-up in all tables laid end to end."""
        tables = [table * scale for table, scale in zip(self.tables.values(), self.scales, strict=True)]
        starts = accumulate(map(len, tables), initial=0)
        rows = [getattr(batch, name) + start for name, start in zip(self.tables, starts, strict=False)]
        return functional.embedding_bag(torch.stack(rows, dim=1), torch.cat(tables), mode="sum")

    def _turns(self, batch: Batch) -> Turns:
        """Half of each head turns with position, and half with elapsed days."""
        count = self.size.width // self.size.heads // 4
        steps = torch.linspace(0, -1, count, device=self.device)
        angles = torch.cat([batch.positions[:, None] * 1000**steps, batch.days[:, None] * (0.1 * 1000**steps)], dim=1)
        return Turns(angles, self.size.heads)


class Block(nn.Module):
    """Attention, then a feed-forward layer. Each is normalised on the way in, which lets a high rate converge."""

    def __init__(self, size: Size, causal: bool) -> None:
        super().__init__()
        self.heads, self.causal = size.heads, causal
        self.attention_norm, self.feed_norm = Norm(size.width), Norm(size.width)
        self.query_key, self.value = nn.Linear(size.width, 2 * size.width), nn.Linear(size.width, size.width)
        self.merge = nn.Linear(size.width, size.width)
        self.widen, self.narrow = nn.Linear(size.width, size.feed_forward), nn.Linear(size.feed_forward, size.width)
        self.dropout = Dropout(size.dropout)

    def forward(self, states: Tensor, batch: Batch, turns: Turns | None, only: Tensor | None) -> Tensor:
        normed = self.attention_norm(states)
        query, key = self.queries_and_keys(normed, turns)
        attended = attend(query, key, self.value(normed).unflatten(1, (self.heads, -1)), batch, self.causal, only)
        if only is not None:
            states = states.index_select(0, only)
        states = self.dropout(self.merge(attended.flatten(1)), onto=states)
        return self.dropout(self.narrow(functional.gelu(self.widen(self.feed_norm(states)))), onto=states)

    def queries_and_keys(self, normed: Tensor, turns: Turns | None) -> tuple[Tensor, Tensor]:
        query_key = turns(self.query_key(normed)) if turns else self.query_key(normed)
        query, key = query_key.unflatten(1, (2, self.heads, -1)).unbind(1)
        return query, key


def _random_table(rows: int, width: int) -> Tensor:
    return _INITIAL_SPREAD * torch.randn(rows, width)


def _smooth_table(rows: int, width: int) -> Tensor:
    """Slow waves, so that neighbouring ages or times start alike and need not be learned one by one."""
    angles = torch.linspace(0, 1, rows)[:, None] * 8 * torch.randn(width) + 2 * math.pi * torch.rand(width)
    return _INITIAL_SPREAD / 2 * angles.cos()
