import numpy as np
import pytest
import torch

from adverso.models.trajectory import packed_attention
from adverso.models.trajectory.batches import Batch
from adverso.models.trajectory.layers import Dropout, Turns
from adverso.ragged import offsets_of
from adverso.sequences import Sequences

# Equal neighbours, which are taken together or in parts, and lengths on each side of the blocks and the rounding.
LENGTHS = np.array([3, 3, 32, 33, 128, 129, 230, 230, 230, 7, 300])


def random(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def brute_force(query, key, value, batch, causal, only):
    allowed = batch.owners[:, None] == batch.owners
    scores = torch.einsum("ihd,jhd->hij", query, key) / query.shape[2] ** 0.5
    shares = scores.masked_fill(~(allowed.tril() if causal else allowed), -torch.inf).softmax(-1)
    return torch.einsum("hij,jhd->ihd", shares, value)[slice(None) if only is None else only]


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("asked", [None, "some", "firsts", "none"])
@pytest.mark.parametrize("kernel", ["float32", "float32 in blocks", "bfloat16"])
def test_attention_and_its_gradients_match_brute_force(causal, asked, kernel, monkeypatch):
    if kernel == "float32 in blocks":  # the sums that train in bfloat16, at a precision that shows any slip
        monkeypatch.setattr(packed_attention, "_in_runs", packed_attention.in_blocks)
    dtype, error = (torch.bfloat16, 0.04) if kernel == "bfloat16" else (torch.float32, 1e-5)
    batch = Batch.of(Sequences(offsets_of(LENGTHS), *np.zeros((4, LENGTHS.sum()), int)), torch.device("cpu"))
    some = torch.from_numpy(np.random.default_rng(0).permutation(np.arange(6, LENGTHS.sum()))[:400])
    only = {None: None, "some": some, "firsts": batch.offsets[:-1], "none": some[:0]}[asked]
    results = []
    for function, precision in ((packed_attention.attend, dtype), (brute_force, torch.float32)):
        inputs = random(LENGTHS.sum(), 3, 2, 8).to(dtype).to(precision).requires_grad_()
        attended = function(*inputs.unbind(1), batch, causal, only)
        attended.backward(random(*attended.shape).to(precision))
        results.append((attended.float(), inputs.grad.float()))
    torch.testing.assert_close(*results, atol=error, rtol=error)


def test_turning_and_its_gradient_are_rotations_of_neighbouring_features():
    angles, rows = random(5, 4), random(5, 2 * 3 * 8).requires_grad_()
    x, y = rows.view(5, 6, 4, 2).unbind(3)
    cos, sin = angles.cos()[:, None], angles.sin()[:, None]
    turned, expected = Turns(angles, heads=3)(rows), torch.stack([x * cos - y * sin, x * sin + y * cos], 3).flatten(1)
    torch.testing.assert_close(turned, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each, rows, rows.detach().cos()) for each in (turned, expected)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_drops_a_tenth_anew_each_time_and_keeps_the_mean(dtype):
    torch.manual_seed(0)
    first, second = (Dropout(0.1)(torch.ones(4000, 64, dtype=dtype)).float() for _ in range(2))
    np.testing.assert_allclose((first == 0).float().mean(0), 0.1, atol=0.025)
    assert first.mean().item() == pytest.approx(1, abs=0.002)
    assert ((first == 0) & (second == 0)).float().mean().item() == pytest.approx(0.01, abs=0.002)
