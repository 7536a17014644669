"""Attention within each of the sequences that lie end to end in a batch, by the kernel that suits the hardware."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from adverso.models.trajectory.batches import Batch

_ROUNDING = 32  # oneDNN compiles a kernel for each shape that it meets, so lengths are rounded up to few
_CAUSAL_ROWS, _ROWS = 128, 256  # queries at once; causal blocks are lower, to skip more of the later keys
_SCORES_AT_ONCE = 2**17  # for each head, in sequences that are taken together


class _Run(NamedTuple):
    """Neighbouring sequences that each have so many queries and keys."""

    sequences: int
    queries: int
    keys: int


def attend(query: Tensor, key: Tensor, value: Tensor, batch: Batch, causal: bool, only: Tensor | None = None) -> Tensor:
    """All are tokens by heads by head width. With `only`, the result has just the tokens at those places."""
    if only is not None and not (causal or query.is_cuda):
        places, order = only.sort()
        asked = torch.bincount(batch.owners[places], minlength=len(batch.offsets) - 1)
        sizes = zip(asked.tolist(), batch.offsets.diff().tolist(), strict=True)
        runs = [_Run(len(list(run)), *size) for size, run in groupby(sizes)]
        return _in_runs(query.index_select(0, places), key, value, runs, causal).index_select(0, order.argsort())
    if query.is_cuda and query.dtype == torch.bfloat16:
        from torch.nn.attention.varlen import varlen_attn  # a second to import, and of no use on a CPU

        longest = max(length for length, _ in batch.runs)
        window = (-1, 0) if causal else (-1, -1)
        attended: Any = varlen_attn(
            query, key, value, batch.offsets, batch.offsets, longest, longest, window_size=window
        )
    else:
        attended = _in_runs(query, key, value, [_Run(count, length, length) for length, count in batch.runs], causal)
    return attended if only is None else attended.index_select(0, only)


def _in_runs(query: Tensor, key: Tensor, value: Tensor, runs: list[_Run], causal: bool) -> Tensor:
    # PyTorch's fused kernel for a CPU is quick in bfloat16 only on AMX units.
    if query.dtype == torch.bfloat16 and not torch.cpu.get_capabilities().get("amx_bf16"):
        return in_blocks(query, key, value, runs, causal)
    results = [
        functional.scaled_dot_product_attention(queries, keys, values, is_causal=causal).transpose(1, 2).flatten(0, 1)
        for queries, keys, values in _split(runs, [query], [key, value])
    ]
    return torch.cat(results)


def _split(runs: list[_Run], of_queries: list[Tensor], of_keys: list[Tensor]) -> Iterator[tuple[Tensor, ...]]:
    """For each run, a view of each tensor as sequences by heads by tokens by head width."""

    def views(tensor: Tensor, lengths: list[int]) -> list[Tensor]:
        shapes = [(run.sequences, length) for run, length in zip(runs, lengths, strict=True)]
        parts = tensor.split([count * length for count, length in shapes])
        return [part.unflatten(0, shape).transpose(1, 2) for part, shape in zip(parts, shapes, strict=True)]

    queries, keys = [run.queries for run in runs], [run.keys for run in runs]
    return zip(*(views(each, queries) for each in of_queries), *(views(each, keys) for each in of_keys), strict=True)


def in_blocks(query: Tensor, key: Tensor, value: Tensor, runs: list[_Run], causal: bool) -> Tensor:
    """Plain matrix products on a block of queries at a time, whose scores fit in the cache."""
    short = []
    for run in runs:
        most = max(_SCORES_AT_ONCE // max(run.queries * run.keys, 1), 1)
        short += [run._replace(sequences=min(most, left)) for left in range(run.sequences, 0, -most)]
    with torch.autocast("cpu", enabled=False):
        return _InBlocks.apply(query, key, value, short, causal)


class _InBlocks(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, runs: list[_Run], causal: bool) -> Tensor:
        result, kept = query.new_empty(query.shape), []
        for queries, results, keys, values in _split(runs, [query, result], [key, value]):
            length = keys.shape[2]
            keys, values = _padded(keys).mul_(key.shape[2] ** -0.5), _padded(values)
            kept += [keys, values]
            for rows, seen in _blocks(queries.shape[2], causal):
                block = _padded(queries[:, :, rows])
                shares = _shares(block, keys[:, seen].contiguous(), length, causal)
                _unpad(shares.bmm(values[:, seen]), into=results[:, :, rows])
                kept += [block, shares] if any(context.needs_input_grad) else []
        context.save_for_backward(*kept)
        context.runs, context.causal, context.key_shape = runs, causal, key.shape
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        kept, causal = iter(context.saved_tensors), context.causal
        of_query = gradient.new_empty(gradient.shape)
        of_key, of_value = (gradient.new_empty(context.key_shape) for _ in range(2))
        for of_results, of_queries, of_keys, of_values in _split(
            context.runs, [gradient, of_query], [of_key, of_value]
        ):
            keys, values = next(kept), next(kept)
            key_sums, value_sums = torch.zeros_like(keys), torch.zeros_like(values)
            for rows, seen in _blocks(of_queries.shape[2], causal):
                block, shares = next(kept), next(kept)
                of_block = _padded(of_results[:, :, rows])
                value_sums[:, seen].add_(shares.mT.bmm(of_block))
                of_shares = of_block.bmm(values[:, seen].contiguous().mT)
                of_scores = torch._softmax_backward_data(of_shares, shares, 2, shares.dtype)
                key_sums[:, seen].add_(of_scores.mT.bmm(block))
                _unpad(of_scores.bmm(keys[:, seen]), into=of_queries[:, :, rows])
            _unpad(key_sums.mul_(keys.shape[2] ** -0.5), into=of_keys)
            _unpad(value_sums, into=of_values)
        return of_query, of_key, of_value, None, None


def _blocks(queries: int, causal: bool) -> Iterator[tuple[slice, slice]]:
    """Each block's queries, and the keys that they may see."""
    height = _CAUSAL_ROWS if causal else _ROWS
    for start in range(0, queries, height):
        yield slice(start, start + height), slice(start + height if causal else None)


def _shares(queries: Tensor, keys: Tensor, length: int, causal: bool) -> Tensor:
    """The softmax over the first `length` keys. Causal queries stand at the last keys, and so before any padding."""
    scores, rows = queries.bmm(keys.mT), queries.shape[1]
    if causal:
        scores[:, :, -rows:].add_(_later(rows, scores.dtype))
    else:
        scores[:, :, length:] = -torch.inf
    return scores.softmax(2)


@cache
def _later(rows: int, dtype: torch.dtype) -> Tensor:
    return torch.full((rows, rows), -torch.inf, dtype=dtype).triu(1)


def _padded(part: Tensor) -> Tensor:
    """A copy with one matrix for each sequence and head, and rows of zeros up to a round length."""
    count, heads, length, width = part.shape
    padded = part.new_zeros(count, heads, length + -length % _ROUNDING, width)
    padded[:, :, :length] = part
    return padded.flatten(0, 1)


def _unpad(padded: Tensor, into: Tensor) -> None:
    into.copy_(padded.unflatten(0, into.shape[:2])[:, :, : into.shape[2]])
