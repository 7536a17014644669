"""A linear layer fused with its cross-entropy, so that the scores of all targets never exist at once."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_SCORES_AT_ONCE = {"cpu": 2**21, "cuda": 2**27}  # about a CPU's cache; enough to keep a GPU busy
_ALIGNMENT = 16  # matrix units slow down severalfold on sizes that are no multiple of this


def output_loss(states: Tensor, weights: Tensor, bias: Tensor, answers: Tensor) -> Tensor:
    """The summed cross-entropy of `states @ weights.T + bias`, computed in the precision of `states`."""
    spare = -len(bias) % _ALIGNMENT
    weights = functional.pad(weights.to(states.dtype), (0, 0, 0, spare))
    bias = functional.pad(bias.to(states.dtype), (0, spare), value=-1e4)
    rows = max(_SCORES_AT_ONCE[states.device.type] // len(bias), 256)
    with torch.autocast(states.device.type, enabled=False):
        parts = zip(states.split(rows), answers.split(rows), strict=True)
        return torch.stack([_Loss.apply(part, weights, bias, own[:, None]) for part, own in parts]).sum()


class _Loss(torch.autograd.Function):
    """The gradient of the scores is their softmax less 1 at the answer, so it is spent at once and never kept."""

    @staticmethod
    def forward(context: Any, states: Tensor, weights: Tensor, bias: Tensor, answers: Tensor) -> Tensor:
        shares = functional.linear(states, weights, bias).softmax(1)
        right = shares.gather(1, answers)
        if any(context.needs_input_grad):
            errors = shares.scatter_(1, answers, right - 1)
            context.save_for_backward(errors @ weights, errors.T @ states, errors.sum(0))
        return -right.float().clamp_min(1e-30).log().sum()

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale for gradient in context.saved_tensors), None
