"""One training step over the processes of `torchrun`.

Rank 0 runs the command, and alone holds the data, the optimiser and every decision. For each step it sends the other
ranks the weights and a share of the batch, and they send back gradients. They keep nothing, so nothing can drift apart.
"""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from importlib import import_module
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import torch
from safetensors.numpy import load, save
from torch import Tensor, distributed, nn

from adverso.errors import AdversoError

_LONGEST_WAIT = timedelta(days=14)  # the others idle while rank 0 reads or reports; a death is noticed at once

Share = dict[str, np.ndarray]  # part of a batch, with all that its loss needs; empty where no row was left for it


@runtime_checkable
class Divisible(Protocol):
    """A task whose batches can be shared out. Its network has `share_loss(share)`, which sum to a batch's loss."""

    recipe: dict[str, Any]  # JSON from which another process builds the same network

    def passes(self, batch: np.ndarray) -> int:
        """How many shares the batch needs so that each fits in memory."""

    def shares(self, batch: np.ndarray, random: np.random.Generator, count: int) -> list[Share]: ...


class LostProcessError(Exception):
    """No `AdversoError` until the output is closed, since that means bad input and discards the checkpoint."""


@dataclass(frozen=True)
class Order:
    """What a rank is to compute. It travels as JSON and plain arrays, never as a pickle."""

    recipe: dict[str, Any]
    seed: int
    step: int
    bfloat16: bool

    def send(self, shares: Sequence[Share], rank: int) -> None:
        arrays = {f"{number}/{name}": array for number, share in enumerate(shares) for name, array in share.items()}
        arrays["order"] = np.frombuffer(json.dumps(asdict(self)).encode(), np.uint8)
        message = bytearray(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))
        with _talking():
            distributed.send(torch.tensor([len(message)]), rank)
            distributed.send(torch.frombuffer(message, dtype=torch.uint8), rank)

    @classmethod
    def receive(cls) -> tuple[Self, list[Share]]:
        size = torch.tensor([0])
        with _talking():
            distributed.recv(size, 0)
            message = torch.empty(int(size), dtype=torch.uint8)
            distributed.recv(message, 0)
        arrays = load(message.numpy().tobytes())
        order = cls(**json.loads(arrays.pop("order").tobytes()))
        shares: dict[int, Share] = {}
        for key, array in arrays.items():
            number, name = key.split("/")
            shares.setdefault(int(number), {})[name] = array
        return order, [shares[number] for number in sorted(shares)]


@contextmanager
def joined() -> Iterator[None]:
    """Meet the other processes that `torchrun` started. Leaving the block tells them that the work is over."""
    backend = "gloo"
    if gpus := torch.cuda.device_count():
        if int(os.environ["LOCAL_WORLD_SIZE"]) > gpus:
            raise AdversoError(f"torchrun: each process needs a GPU of its own. Set --nproc-per-node to {gpus}.")
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        backend = "cpu:gloo,cuda:nccl"
    import_module("torch.distributed.nn")  # if the optimiser imports it later, its defaults hold the group open
    distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    try:
        with suppress(LostProcessError), _talking():  # nobody leaves while another is still connecting
            distributed.all_reduce(torch.zeros(1))
        yield
    finally:
        distributed.destroy_process_group()


_processes = 1


@contextmanager
def leading() -> Iterator[None]:
    """Within the block, the steps of divisible tasks are shared with the other ranks."""
    global _processes
    with joined():
        _processes = distributed.get_world_size()
        try:
            yield
        except LostProcessError as error:
            raise AdversoError(
                "torchrun: another training process ended or can't be reached. Run the same command again to resume."
            ) from error
        finally:
            _processes = 1


def processes() -> int:
    """How many share a step. A program that has a process group for ends of its own still trains alone."""
    return _processes


def balanced(lengths: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows in `count` parts of about equally many tokens: the longest goes first, each to the lightest part."""
    owners, loads = np.empty(len(lengths), np.int64), np.zeros(count)
    for row in np.argsort(-lengths, kind="stable"):
        owners[row] = loads.argmin()
        loads[owners[row]] += lengths[row]
    return [np.flatnonzero(owners == part) for part in range(count)]


def lead_step(network: nn.Module, order: Order, shares: Sequence[Share]) -> Tensor:
    """Deal the shares to the ranks, leave the gradients of the whole batch on the network, and return its loss."""
    for rank in range(1, _processes):
        order.send(shares[rank::_processes], rank)
    weights = list(network.parameters())
    flat = nn.utils.parameters_to_vector(weights).detach()
    with _talking():
        distributed.broadcast(flat, 0)
    summed = _summed(network, order, shares[::_processes])
    *gradients, loss = summed.split([*(weight.numel() for weight in weights), 1])
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.grad = gradient.view_as(weight)
    return loss[0].clone()


def serve_steps(build: Callable[[dict[str, Any]], nn.Module]) -> None:
    """Compute shares until rank 0 has gone. It is rank 0 that says whether the command failed."""
    recipe, network = None, nn.Module()
    with suppress(LostProcessError):
        while True:
            order, shares = Order.receive()
            if order.recipe != recipe:
                recipe, network = order.recipe, build(order.recipe).train()
            weights = list(network.parameters())
            flat = weights[0].new_empty(sum(weight.numel() for weight in weights))
            with _talking():
                distributed.broadcast(flat, 0)
            for weight, part in zip(weights, flat.split([weight.numel() for weight in weights]), strict=True):
                weight.data.copy_(part.view_as(weight))
            chance = np.random.SeedSequence([order.seed, 2, order.step, distributed.get_rank()])
            torch.manual_seed(int(chance.generate_state(1)[0]))
            _summed(network, order, shares)


def add_gradients(network: Any, shares: Sequence[Share], bfloat16: bool) -> Tensor:
    """Compute one share after another, and return their summed loss."""
    total = next(network.parameters()).new_zeros(())
    for share in filter(None, shares):
        with torch.autocast(total.device.type, torch.bfloat16, enabled=bfloat16):
            loss = network.share_loss(share)
        loss.backward()
        total += loss.detach()
    return total


def _summed(network: nn.Module, order: Order, shares: Sequence[Share]) -> Tensor:
    """The gradients and then the loss, end to end. On rank 0 they are the sums over all ranks."""
    weights = list(network.parameters())
    network.zero_grad()
    loss = add_gradients(network, shares, order.bfloat16)
    gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
    flat = torch.cat([part.flatten() for part in (*gradients, loss)])
    with _talking():
        distributed.reduce(flat, 0)
    return flat


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise LostProcessError from error
