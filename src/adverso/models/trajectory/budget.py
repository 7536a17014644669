"""How much a network trains by default. It follows from the data alone, never from the clock, so a run repeats."""

import math

import numpy as np

from adverso.models.training import Plan, best_device, gains_from_bfloat16
from adverso.models.trajectory.network import Network
from adverso.models.trajectory.settings import TrajectorySettings

_PAPER_TOKENS = 20_000_000  # with fewer, the larger network has too little to learn from
_LEAST_BATCH, _GPU_BATCH_TOKENS = 32, 80_000
_CPU_NUMBERS_AT_ONCE = 600_000_000  # that a pass keeps for its gradients
_STATES_KEPT = 18  # by a layer for each token, in widths
_ATTENTION_PARITY = 400  # the length at which attention costs as much as the rest of the small network


def default_size(tokens: int) -> str:
    """The paper's size costs about twenty times as much, so it is chosen only for much data and a GPU."""
    return "paper" if tokens >= _PAPER_TOKENS and best_device().type == "cuda" else "small"


def batch_size(network: Network, lengths: np.ndarray) -> int:
    """Sequences in a batch. A GPU takes more, as far as its memory allows and an epoch keeps 500 steps."""
    if network.device.type == "cpu":
        return _LEAST_BATCH
    return max(_LEAST_BATCH, min(len(lengths) // 500, int(_GPU_BATCH_TOKENS / lengths.mean())))


def passes(network: Network, lengths: np.ndarray) -> int:
    """The parts in which a batch of these lengths is computed, so that long histories don't fill a CPU's memory."""
    if network.device.type != "cpu":
        return 1
    size, seen = network.size, lengths / 2 if network.shape.causal else lengths
    kept = size.layers * np.sum(lengths * (_STATES_KEPT * size.width + size.heads * seen), dtype=float)
    return math.ceil(kept / _CPU_NUMBERS_AT_ONCE)


def affordable_epochs(network: Network, lengths: np.ndarray, tokens: int, least: float, most: float) -> float:
    """The epochs that cost as much as `tokens` tokens of short sequences, within bounds."""
    if network.shape.size == "paper":
        return most
    cost = np.sum(lengths * (1 + lengths / _ATTENTION_PARITY))
    return float(np.clip(tokens / cost, least, most))


def plan(network: Network, settings: TrajectorySettings, epochs: float, epoch_steps: int, *, fine_tuning: bool) -> Plan:
    """Few labels are soon learned by heart, so fine-tuning halves the rate, doubles the checks and averages weights."""
    steps, care = math.ceil(epochs * epoch_steps), 2 if fine_tuning else 1
    least_between = 1 if fine_tuning else math.ceil(epoch_steps / 4)  # a check reads up to 5% of the histories
    return Plan(
        steps=steps,
        learning_rate=settings.learning_rate or network.size.learning_rate / care,
        steps_per_check=min(max(math.ceil(steps / (8 * care)), least_between), epoch_steps, 1000),
        patience=4,
        least_steps=min(steps // 2, 1000),
        averaged_steps=100 if fine_tuning else 1,
        minutes=settings.minutes,
        bfloat16=gains_from_bfloat16(network.device, network.size.width),
    )
