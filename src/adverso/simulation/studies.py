"""Plant one study: the first order of its drug, the outcome and its aftermath, and the traps around them."""

import numpy as np

from adverso.simulation.care import some, stay_nights
from adverso.simulation.design import RISK_DAYS, WASHOUT_DAYS, Design, Study
from adverso.simulation.population import NEVER, Population
from adverso.simulation.records import Columns, Records
from adverso.simulation.risk import prediction_minute, true_risk

_EARLIER_OUTCOME = 0.015
_ONLY_BILLED = 0.05  # of index stays
_LATER_OUTCOME = 0.03  # after the window, which leaves the label 0
_DECOY = 0.04
_AFTERMATH = 0.7  # the chance of each thing that follows an outcome
_REFILLED, _MOST_REFILLS = 0.6, 4
_NEW_EPISODE = 0.3


def plant_study(
    design: Design, study: Study, visit: np.ndarray, people: Population, records: Records, rng: np.random.Generator
) -> Columns:
    """Order the study's drug in each visit. Returns a row an order, with its risk and the day of its outcome."""
    vocabulary, patient = design.vocabulary, records.visits["patient"][visit]
    product = rng.choice(vocabulary.rows(study.products), len(visit))
    orders = records.add(visit, product, day=people.index[patient], days_supply=study.days_supply)
    _plant_pairs(design, study, orders, people, records, rng)
    risk = true_risk(study, orders, people, records, vocabulary)
    only_billed = _plant_billed_outcomes(design, study, visit, records, rng)
    outcome_day = np.where(only_billed, NEVER, _draw_outcome_day(orders["day"], risk, rng))
    _record_outcomes(design, study, orders, outcome_day, records, rng)
    _continue_treatment(study, orders, outcome_day, records, rng)
    _plant_decoys(design, study, orders, records, rng)
    earlier = _plant_earlier_outcomes(design, study, orders, people, records, rng)
    return {
        "patient": patient,
        "minute": prediction_minute(orders),
        "risk": risk,
        "outcome_day": outcome_day,
        "eligible": ~earlier & ~only_billed & (orders["day"] - people.start[patient] >= WASHOUT_DAYS),
    }


def _plant_pairs(
    design: Design, study: Study, orders: Columns, people: Population, records: Records, rng: np.random.Generator
) -> None:
    """Give everyone both diagnoses of a `later_than` factor, on two different days that are exchangeable."""
    start = people.start[orders["patient"]]
    span = records.visits["day"][orders["visit"]] - start
    for factor in study.factors:
        if factor.kind == "later_than":
            one = rng.integers(span)
            for key, offset in ((factor.concept, one), (factor.other, (one + rng.integers(1, span)) % span)):
                records.add(records.add_visits(orders["patient"], start + offset), design.vocabulary[key])


def _draw_outcome_day(index: np.ndarray, risk: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    (first, last), size = RISK_DAYS, len(index)
    inside = index + first + (rng.beta(1.3, 1.7, size) * (last - first + 1)).astype(int)
    later = np.where(rng.random(size) < _LATER_OUTCOME, index + last + rng.integers(1, 200, size), NEVER)
    return np.where(rng.random(size) < risk, inside, later)


def _record_outcomes(
    design: Design, study: Study, orders: Columns, outcome_day: np.ndarray, records: Records, rng: np.random.Generator
) -> None:
    """An outcome is diagnosed in the index stay if that still lasts, and in a new stay otherwise. Both bill it."""
    vocabulary, struck = design.vocabulary, outcome_day != NEVER
    visit, day = orders["visit"][struck], outcome_day[struck]
    home = day > records.visits["end"][visit]
    visit[home] = records.add_visits(orders["patient"][struck][home], day[home], stay_nights(home.sum(), rng))
    diagnosis = rng.choice(vocabulary.rows(study.outcomes), len(visit))
    records.add(visit, diagnosis, day=day)
    records.add(visit, diagnosis, billed=True)
    for key, value in {**dict.fromkeys(study.aftermath, np.nan), **study.aftermath_labs}.items():
        rows = some(np.arange(len(visit)), _AFTERMATH, rng)
        values = (value * rng.uniform(0.85, 1.15, len(rows))).round(1)
        records.add(visit[rows], vocabulary[key], day=day[rows], value=values)


def _continue_treatment(
    study: Study, orders: Columns, outcome_day: np.ndarray, records: Records, rng: np.random.Generator
) -> None:
    """Refills, and a new episode after a washout. An outcome stops both, so their absence would give it away."""

    def order_again(rows: np.ndarray, day: np.ndarray) -> None:
        rows = rows[day[rows] < outcome_day[rows]]
        visit = records.add_visits(orders["patient"][rows], day[rows])
        records.add(visit, orders["concept"][rows], days_supply=study.days_supply)

    everyone = continuing = np.arange(len(outcome_day))
    for refill in range(1, _MOST_REFILLS + 1):
        continuing = some(continuing, _REFILLED, rng)
        order_again(continuing, orders["day"] + refill * study.refill_days)
    washed_out = orders["day"] + _MOST_REFILLS * study.refill_days + study.days_supply + WASHOUT_DAYS
    order_again(some(everyone, _NEW_EPISODE, rng), washed_out + rng.integers(1, 120, len(everyone)))


def _plant_decoys(design: Design, study: Study, orders: Columns, records: Records, rng: np.random.Generator) -> None:
    """Diagnoses inside the window that sit under the outcome in the hierarchy, and are not the outcome."""
    for key in study.decoys:
        rows = some(np.arange(len(orders["day"])), _DECOY, rng)
        day = orders["day"][rows] + rng.integers(RISK_DAYS[0], RISK_DAYS[1] + 1, len(rows))
        records.add(records.add_visits(orders["patient"][rows], day), design.vocabulary[key])


def _plant_billed_outcomes(
    design: Design, study: Study, visit: np.ndarray, records: Records, rng: np.random.Generator
) -> np.ndarray:
    """Outcomes whose only trace is a code billed to the index stay. Returns who has one."""
    billed = records.is_stay(visit) & (rng.random(len(visit)) < _ONLY_BILLED)
    records.add(visit[billed], rng.choice(design.vocabulary.rows(study.outcomes), billed.sum()), billed=True)
    return billed


def _plant_earlier_outcomes(
    design: Design, study: Study, orders: Columns, people: Population, records: Records, rng: np.random.Generator
) -> np.ndarray:
    """Outcomes before the index visit. Returns who has one."""
    earlier = rng.random(len(orders["visit"])) < _EARLIER_OUTCOME
    patient = orders["patient"][earlier]
    day = rng.integers(people.start[patient], records.visits["day"][orders["visit"][earlier]])
    records.add(records.add_visits(patient, day), rng.choice(design.vocabulary.rows(study.outcomes), len(day)))
    return earlier
