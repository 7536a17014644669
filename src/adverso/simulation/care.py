"""Everyday care: visits, and the diagnoses, prescriptions, labs and procedures that a patient's problems lead to."""

import numpy as np

from adverso.simulation.design import Design
from adverso.simulation.population import NEVER, YEAR, Population
from adverso.simulation.records import Records

_VISITS_A_YEAR = 1.9
_EXTRA_VISITS_A_PROBLEM = 0.3
_STAYS = 0.05  # of ordinary visits
_INDEX_STAYS = 0.15  # of the visits in which a study drug is first ordered

# The chance that a visit records each thing, given that it applies to the patient.
_DIAGNOSED, _BILLED, _PRESCRIBED, _EXAMINED, _COMPLAINS = 0.33, 0.8, 0.36, 0.04, 0.4


def give_care(design: Design, people: Population, records: Records, rng: np.random.Generator) -> np.ndarray:
    """Record everyone's ordinary care until they leave. Returns each patient's visit on their index day."""
    index_visit = _index_visits(people, records, rng)
    visits = np.concatenate([index_visit, _ordinary_visits(people, index_visit, records, rng)])
    _treat_problems(design, people, visits, records, rng)
    _treat_complaints(design, visits, records, rng)
    _measure(design, people, visits, records, rng)
    return index_visit


def stay_nights(size: int, rng: np.random.Generator) -> np.ndarray:
    return np.minimum(rng.geometric(0.25, size), 12)


def _index_visits(people: Population, records: Records, rng: np.random.Generator) -> np.ndarray:
    size = len(people)
    admitted = rng.random(size) < _INDEX_STAYS
    nights_before = admitted * rng.integers(0, 5, size)
    nights = nights_before + admitted * stay_nights(size, rng)
    return records.add_visits(np.arange(size), people.index - nights_before, nights)


def _ordinary_visits(
    people: Population, index_visit: np.ndarray, records: Records, rng: np.random.Generator
) -> np.ndarray:
    problems = np.sum([onset != NEVER for onset in people.onset.values()], axis=0)
    rate = (_VISITS_A_YEAR + _EXTRA_VISITS_A_PROBLEM * problems) * rng.gamma(8, 1 / 8, len(people))
    patient = np.repeat(np.arange(len(people)), rng.poisson(rate * (people.leaves - people.start) / YEAR))
    day = rng.integers(people.start[patient], people.leaves[patient] + 1)
    timeline = np.sort(patient * NEVER + day)  # all patients on one line, so that one pass finds overlaps
    day = timeline % NEVER
    nights = (rng.random(len(day)) < _STAYS) * stay_nights(len(day), rng)
    free = np.ones(len(day), dtype=bool)
    free[1:] = timeline[1:] > np.maximum.accumulate(timeline + nights)[:-1]
    index = index_visit[patient]
    free &= (day + nights < records.visits["day"][index]) | (day > records.visits["end"][index])
    return records.add_visits(patient[free], day[free], nights[free])


def _treat_problems(
    design: Design, people: Population, visits: np.ndarray, records: Records, rng: np.random.Generator
) -> None:
    vocabulary, owner = design.vocabulary, records.visits["patient"]
    for name, problem in design.care.problems.items():
        active = visits[people.onset[name][owner[visits]] <= records.visits["day"][visits]]
        diagnosis = rng.choice(vocabulary.rows(problem.diagnoses), len(people))
        noted, billed = some(active, _DIAGNOSED, rng), some(active[records.is_stay(active)], _BILLED, rng)
        records.add(noted, diagnosis[owner[noted]])
        records.add(billed, diagnosis[owner[billed]], billed=True)
        for product, share in problem.drugs.items():
            takes = rng.random(len(people)) < share
            records.add(some(active[takes[owner[active]]], _PRESCRIBED, rng), vocabulary[product], days_supply=90)
        for procedure in problem.procedures:
            records.add(some(active, _EXAMINED, rng), vocabulary[procedure])


def _treat_complaints(design: Design, visits: np.ndarray, records: Records, rng: np.random.Generator) -> None:
    stay = records.is_stay(visits)
    for setting, unwell in (("inpatient", visits[stay]), ("outpatient", some(visits[~stay], _COMPLAINS, rng))):
        complaints = design.care.complaints[setting]
        chosen = rng.integers(len(complaints), size=len(unwell))
        for number, complaint in enumerate(complaints):
            concepts, seen = design.vocabulary.rows(complaint), unwell[chosen == number]
            for concept in concepts:
                records.add(seen, concept, days_supply=5)
            records.add(seen[records.is_stay(seen)], concepts[0], billed=True)


def _measure(
    design: Design, people: Population, visits: np.ndarray, records: Records, rng: np.random.Generator
) -> None:
    for name, lab in design.care.labs.items():
        tested = visits[records.is_stay(visits) | (rng.random(len(visits)) < lab.share)]
        patient, day = records.visits["patient"][tested], records.visits["day"][tested]
        value = rng.normal(rng.normal(lab.mean, lab.between, len(people))[patient], lab.within)
        for cause, problem in design.care.problems.items():
            if name in problem.labs:
                value += problem.labs[name] * (people.onset[cause][patient] <= day)
        records.add(tested, design.vocabulary[name], value=np.maximum(value, lab.floor).round(lab.decimals))


def some(rows: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return rows[rng.random(len(rows)) < share]
