"""The one PyTorch training loop: it stops early, keeps to a time budget, and resumes after a kill."""

import hashlib
import json
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from adverso.errors import AdversoError
from adverso.models.parallel import Divisible, Order, add_gradients, lead_step, processes
from adverso.outputs import whole_file
from adverso.progress import Progress, log

_CHECKPOINT = "checkpoint.safetensors"
_WARM_UP = 0.05  # the share of the steps over which the rate rises; it then falls towards zero


class Task(Protocol):
    """What a network is to learn."""

    name: str  # for progress lines
    steps_per_epoch: int
    data: list[np.ndarray]  # all that it reads, so that a checkpoint made from other data is never resumed

    def batches(self, random: np.random.Generator) -> Sequence[np.ndarray]:
        """One epoch of batches, each an array of row numbers."""

    def loss(self, batch: np.ndarray, random: np.random.Generator) -> Tensor: ...

    def validation_loss(self) -> float: ...


@dataclass(frozen=True)
class Plan:
    steps: int
    learning_rate: float
    steps_per_check: int  # a check is a validation and a checkpoint
    patience: int  # checks without gain that end the training...
    least_steps: int = 0  # ...but not before this step, since a network may sit on a plateau before it learns
    weight_decay: float = 0.01
    averaged_steps: int = 1  # checks judge, and keep, a moving average of the weights over about so many steps
    minutes: float | None = None
    bfloat16: bool = False
    epsilon: float = 1e-8  # Adam's: weights whose gradients are far below it move in proportion to them


@dataclass
class Outcome:
    """How far a training has come. `curve` has the step, epoch and both losses of each check."""

    curve: list[dict[str, float]] = field(default_factory=list)
    step: int = 0
    best_step: int = 0
    seconds: float = 0.0
    stopped_by: str | None = None  # epochs, no gain or time


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def gains_from_bfloat16(device: torch.device, width: int) -> bool:
    """Whether the hardware multiplies bfloat16 itself, and the matrices are wide enough to repay the casts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    in_use = torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY can turn it off
    return width >= 256 and in_use and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def seeded(*numbers: int) -> Iterator[None]:
    """Seed PyTorch for a block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[torch.cuda.current_device()] if torch.cuda.is_available() else []):
        torch.manual_seed(int(np.random.SeedSequence(numbers).generate_state(1)[0]))
        yield


def train_network(network: nn.Module, task: Task, plan: Plan, *, seed: int, work: Path | None = None) -> Outcome:
    """Train a network in place, and leave it with the weights of its lowest validation loss.

    With `work`, the same call continues from its last check and ends as if it had never been stopped.
    """
    trainer = Trainer(network, task, plan, seed)
    checkpoint = work / _CHECKPOINT if work else None
    if checkpoint and checkpoint.exists():
        trainer.restore(checkpoint)
    while not trainer.outcome.stopped_by:
        trainer.advance()
        if checkpoint:
            trainer.save(checkpoint)
    network.load_state_dict(trainer.best)
    network.eval()
    return trainer.outcome


class Trainer:
    """The state of one training. All chance follows from the seed and the step, so none of it needs saving."""

    def __init__(self, network: nn.Module, task: Task, plan: Plan, seed: int) -> None:
        self.network, self.task, self.plan, self.seed = network, task, plan, seed
        self.parameters = list(network.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in self.parameters if weight.ndim > 1]},
            {"params": [weight for weight in self.parameters if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        self.optimiser = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), eps=plan.epsilon, weight_decay=plan.weight_decay, fused=True
        )
        self.outcome, self.best = Outcome(), self._weights()
        self._average = [weight.detach().clone() for weight in self.parameters] if plan.averaged_steps > 1 else []
        self._job = _digest([plan, seed], [*task.data, *(weight.numpy() for weight in self.best.values())])
        self._epoch: tuple[int, Sequence[np.ndarray]] = (-1, [])
        self._progress = Progress(task.name, plan.steps)
        self._divisible = task if isinstance(task, Divisible) else None
        if self._divisible and processes() > 1:
            log.info("%s: %s processes share each step", task.name, processes())

    def advance(self) -> None:
        """Train up to the next check, and decide there whether to go on."""
        outcome, plan, began = self.outcome, self.plan, time.monotonic()
        deadline = began + 60 * (plan.minutes or math.inf) - outcome.seconds
        losses = []
        self.network.train()
        with seeded(self.seed, outcome.step):
            for _ in range(min(plan.steps_per_check, plan.steps - outcome.step)):
                losses.append(self.step())
                if time.monotonic() >= deadline:
                    break
        with self._averaged():
            self._check(torch.stack(losses).mean().item())
        outcome.seconds += time.monotonic() - began
        waited = outcome.step - outcome.best_step
        if outcome.step >= plan.steps:
            outcome.stopped_by = "epochs"
        elif time.monotonic() >= deadline:
            outcome.stopped_by = "time"
        elif outcome.step >= plan.least_steps and waited >= plan.patience * plan.steps_per_check:
            outcome.stopped_by = "no gain"

    def step(self) -> Tensor:
        """Learn from the next batch."""
        step, plan = self.outcome.step, self.plan
        epoch, place = divmod(step, self.task.steps_per_epoch)
        if self._epoch[0] != epoch:
            self._epoch = epoch, self.task.batches(np.random.default_rng([self.seed, 0, epoch]))
        rising, falling = (step + 1) / (_WARM_UP * plan.steps), 2 * (1 - step / plan.steps)
        for group in self.optimiser.param_groups:
            group["lr"] = plan.learning_rate * min(1.0, rising, falling)
        loss = self._differentiate(self._epoch[1][place], np.random.default_rng([self.seed, 1, step]))
        nn.utils.clip_grad_norm_(self.parameters, 1.0, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()
        if self._average:
            with torch.no_grad():  # at first the average is shorter, so that the starting weights soon fade from it
                torch._foreach_lerp_(self._average, self.parameters, max(1 / plan.averaged_steps, 3 / (step + 3)))  # type: ignore[arg-type]
        self.outcome.step += 1
        self._progress.advance()
        return loss

    def _differentiate(self, batch: np.ndarray, random: np.random.Generator) -> Tensor:
        """Leave a batch's gradients on the network, and return its loss."""
        task, bfloat16, ranks = self._divisible, self.plan.bfloat16, processes()
        if task and ranks > 1:
            shares = task.shares(batch, random, ranks * math.ceil(task.passes(batch) / ranks))
            return lead_step(self.network, Order(task.recipe, self.seed, self.outcome.step, bfloat16), shares)
        if task and (passes := task.passes(batch)) > 1:
            return add_gradients(self.network, task.shares(batch, random, passes), bfloat16)
        with torch.autocast(self.parameters[0].device.type, torch.bfloat16, enabled=bfloat16):
            loss = self.task.loss(batch, random)
        loss.backward()
        return loss.detach()

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        def exchange() -> None:
            for weight, average in zip(self.parameters, self._average, strict=False):
                weight.data, average.data = average.data, weight.data

        exchange()
        yield
        exchange()

    def _check(self, training_loss: float) -> None:
        outcome = self.outcome
        self.network.eval()
        with torch.no_grad(), torch.autocast(self.parameters[0].device.type, torch.bfloat16, self.plan.bfloat16):
            loss = self.task.validation_loss()
        if not math.isfinite(loss + training_loss):
            raise AdversoError(f"{self.task.name}: the loss is no longer a number. Set a lower learning rate.")
        if loss < min((check["validation_loss"] for check in outcome.curve), default=math.inf):
            self.best, outcome.best_step = self._weights(), outcome.step
        epoch = outcome.step / self.task.steps_per_epoch
        outcome.curve.append(
            {"step": outcome.step, "epoch": epoch, "training_loss": training_loss, "validation_loss": loss}
        )

    def _weights(self) -> dict[str, Tensor]:
        return {name: weight.to("cpu", copy=True) for name, weight in self.network.state_dict().items()}

    def save(self, file: Path) -> None:
        tensors = {f"best/{name}": weight for name, weight in self.best.items()}
        if not self.outcome.stopped_by:
            tensors |= {f"last/{name}": weight for name, weight in self.network.state_dict().items()}
            tensors |= {f"average/{number}": weight for number, weight in enumerate(self._average)}
            for number, state in self.optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{name}": value for name, value in state.items()}
        with whole_file(file) as partial:
            save_file(tensors, partial, {"job": self._job, "outcome": json.dumps(asdict(self.outcome))})

    def restore(self, file: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        with safe_open(file, "pt") as saved:
            if saved.metadata()["job"] != self._job:
                return
            self.outcome = Outcome(**json.loads(saved.metadata()["outcome"]))
            for key in saved.keys():  # noqa: SIM118
                part, name = key.split("/")
                parts.setdefault(part, {})[name] = saved.get_tensor(key).clone()
        self.best = parts.pop("best")
        if not self.outcome.stopped_by:
            self.network.load_state_dict(parts.pop("last"))
            for number, weight in parts.pop("average", {}).items():
                self._average[int(number)].copy_(weight)
            state = {int(number): values for number, values in parts.items()}
            self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
            self._progress.advance(self.outcome.step)


def _digest(settings: object, arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
