"""Who the patients are, before anything is recorded about them. Days count from 1970."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from adverso.simulation.design import RISK_DAYS, WASHOUT_DAYS, Design

EXTRACT_DAY = int(np.datetime64("2024-12-31").astype(int))
NEVER = 10**6
YEAR = 365.25

_NEWCOMERS = 0.03  # the share observed for less than the washout


@dataclass(frozen=True)
class Population:
    """One array element a patient."""

    birth: np.ndarray
    sex: np.ndarray
    race: np.ndarray
    study: np.ndarray  # a position in the design's studies; past the last for those in none
    start: np.ndarray  # of observation
    index: np.ndarray  # the day of the study drug's first order; an ordinary visit for those in no study
    leaves: np.ndarray  # the last day of observation, unless they die or are lost first
    onset: dict[str, np.ndarray]  # by problem; NEVER for those who don't get it

    def __len__(self) -> int:
        return len(self.birth)

    @property
    def age(self) -> np.ndarray:
        """In years, on the index day."""
        return (self.index - self.birth) / YEAR


def draw_population(design: Design, size: int, rng: np.random.Generator) -> Population:
    index = EXTRACT_DAY - rng.integers(2 * RISK_DAYS[1], int(5 * YEAR), size)
    observed = WASHOUT_DAYS + 30 + np.minimum(rng.gamma(2.5, 320, size), 8 * YEAR).astype(int)
    observed = np.where(rng.random(size) < _NEWCOMERS, rng.integers(30, WASHOUT_DAYS - 30, size), observed)
    age = 20 + 75 * rng.beta(3.6, 3.1, size)
    shares = np.cumsum([study.share for study in design.studies.values()])
    people = Population(
        birth=index - (age * YEAR).astype(int),
        sex=rng.choice(design.vocabulary.rows(["female", "male"]), size),
        race=rng.choice(design.vocabulary.rows(["white", "black", "asian"]), size, p=[0.6, 0.2, 0.2]),
        study=np.searchsorted(shares, rng.random(size)),
        start=index - observed,
        index=index,
        leaves=np.minimum(index + rng.integers(2 * RISK_DAYS[1], 800, size), EXTRACT_DAY),
        onset={},
    )
    _draw_problems(design, people, rng)
    return people


def _draw_problems(design: Design, people: Population, rng: np.random.Generator) -> None:
    size = len(people)
    frailty = rng.normal(0, 0.5, size)  # makes problems cluster in the same patients
    for name, problem in design.care.problems.items():
        chance = expit(logit(problem.share) + problem.per_decade * (people.age - 60) / 10 + frailty)
        onset = rng.integers(people.start - int(10 * YEAR), people.leaves)
        people.onset[name] = np.where(rng.random(size) < chance, onset, NEVER)
    for number, study in enumerate(design.studies.values()):
        indication = rng.integers(len(study.indications), size=size)
        onset = people.index - rng.integers(14, 400, size)
        for position, name in enumerate(study.indications):
            treated = (people.study == number) & (indication == position)
            people.onset[name][treated] = np.minimum(people.onset[name], onset)[treated]
