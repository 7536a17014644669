"""The steps between a network's matrix products, each in as few passes over memory as it allows."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_LEAST_STARTS = 2**20  # so many masks at least can be cut from the draws


class Dropout(nn.Module):
    """Dropout, added `onto` a residual. A CPU is slow to draw numbers, so there a mask is a random stretch of draws."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor, onto: Tensor | None = None) -> Tensor:
        if self.training and self.rate and not values.is_cuda:
            count = values.numel()
            draws = _draws(1 << (count + _LEAST_STARTS).bit_length(), self.rate, values.dtype)
            start = int(torch.randint(len(draws) - count, ()))
            values = values * draws[start : start + count].view(values.shape)
            return values if onto is None else values.add_(onto)
        values = functional.dropout(values, self.rate, self.training)
        return values if onto is None else onto + values


@cache
def _draws(count: int, rate: float, dtype: torch.dtype) -> Tensor:
    """Zeros and the factor that makes up for them. They never change, so the seed alone decides each mask."""
    factor = torch.tensor(1 / (1 - rate), dtype=dtype).item()  # as the precision rounds it, so that the mean stays 1
    return torch.empty(count, dtype=dtype).bernoulli_(1 / factor, generator=torch.Generator().manual_seed(0)) * factor


class Norm(nn.LayerNorm):
    """Normalises in its input's precision, where autocast would copy to float32. The kernel sums in float32 anyway."""

    def forward(self, states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            weight, bias = self.weight.to(states.dtype), self.bias.to(states.dtype)
            return functional.layer_norm(states, self.normalized_shape, weight, bias)


class Turns:
    """Rotary angles for a batch, tokens by pairs of a head's features."""

    def __init__(self, angles: Tensor, heads: int) -> None:
        # A copy for each head, since a CPU multiplies long rows far quicker than many short ones.
        self.forwards = torch.complex(angles.cos(), angles.sin()).repeat(1, heads)[:, None]
        self.backwards = self.forwards.conj_physical() if torch.is_grad_enabled() else None

    def __call__(self, query_key: Tensor) -> Tensor:
        """Turn the queries and keys, which lie side by side in each token's row."""
        return _Turned.apply(query_key, self)


class _Turned(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, turns: Turns) -> Tensor:
        context.turns = turns
        return _turned(rows, turns.forwards)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _turned(gradient, context.turns.backwards), None


def _turned(rows: Tensor, turns: Tensor) -> Tensor:
    copy = rows.to(torch.float32, copy=True, memory_format=torch.contiguous_format)
    torch.view_as_complex(copy.view(len(rows), 2, turns.shape[2], 2)).mul_(turns)
    return copy.to(rows.dtype)
