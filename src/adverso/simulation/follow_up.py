"""How observation ends: by death, by loss inside the risk window, or in the ordinary way."""

from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from adverso.simulation.design import RISK_DAYS
from adverso.simulation.population import NEVER, Population

Loss = Literal["random", "risk"]

_DIES_IN_WINDOW, _DIES_LATER, _DIES_OF_OUTCOME = 0.012, 0.03, 0.06
_DEATH_PER_DECADE = 0.45
_LOSS_PER_LOG_ODDS = 0.7  # enough to bias a naive estimate, while everyone keeps some chance of full follow-up


def draw_death(people: Population, outcome_day: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The day of death, or NEVER. No death comes before an outcome, so a risk is the chance of having it alive."""
    size, last = len(people), RISK_DAYS[1]
    frailty = np.exp(_DEATH_PER_DECADE * (people.age - 60) / 10)
    death = np.where(rng.random(size) < _DIES_LATER * frailty, people.index + last + rng.integers(1, 700, size), NEVER)
    soon = people.index + rng.integers(1, last + 1, size)
    death = np.where(rng.random(size) < _DIES_IN_WINDOW * frailty, soon, death)
    after_outcome = np.where(rng.random(size) < _DIES_OF_OUTCOME, outcome_day + rng.integers(0, 15, size), NEVER)
    return np.where(outcome_day == NEVER, death, after_outcome)


def draw_loss(
    index: np.ndarray, discharge: np.ndarray, risk: np.ndarray, lost: float, loss: Loss, rng: np.random.Generator
) -> np.ndarray:
    """The last day seen for the share that is lost, or NEVER. The outcome plays no part, and nobody is lost in bed."""
    chance = np.full(len(risk), lost)
    if loss == "risk" and lost > 0 and len(risk):
        pull = _LOSS_PER_LOG_ODDS * logit(risk)
        chance = expit(pull + brentq(lambda shift: expit(pull + shift).mean() - lost, -800, 50))
    return np.where(rng.random(len(risk)) < chance, rng.integers(discharge, index + RISK_DAYS[1]), NEVER)
