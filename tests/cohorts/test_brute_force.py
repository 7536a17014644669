"""The cohort builder against a version that walks through one patient's records at a time."""

import math
import random
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from records import ASTHMA, BLEED, GEL, ORAL, OTHER_DRUG, STUDY, TABLET, TOPICAL, ULCER_BLEED, Export, day

from adverso.runs.question import Question
from adverso.runs.variations import load_study

ALMOST_A_DAY = 0.9999


@dataclass
class Patient:
    born: str | None
    periods: list
    died: int | None
    stays: list  # (start, end)
    drugs: list  # (concept, start, end, route)
    conditions: list  # (concept, time, the stay that it is billed to)


def draw_patient(draw):
    def moment(low, high):
        return draw.randint(low, high) + draw.choice([0, 0, 0.25, 0.75])

    first, gap = draw.randint(-30, 2), draw.randint(0, 25)
    periods = draw.choice([[(first, draw.randint(5, 60))], [(first, gap + 2), (gap + 5, 70)]])
    stays = [(start, start + draw.randint(1, 6)) for start in (moment(-8, 3), moment(12, 20)) if draw.random() < 0.6]
    drugs = [
        (
            draw.choice([TABLET, TABLET, GEL, OTHER_DRUG]),
            start,
            start + draw.randint(0, 4),
            draw.choice([ORAL, TOPICAL, 0]),
        )
        for start in (moment(-2, 30) for _ in range(draw.randint(0, 4)))
    ]
    conditions = [(draw.choice([BLEED, ULCER_BLEED, ASTHMA]), moment(-4, 40), None) for _ in range(draw.randint(0, 2))]
    conditions += [(draw.choice([BLEED, ASTHMA]), draw.choice(stay), stay) for stay in stays if draw.random() < 0.4]
    born = draw.choice([None, "1960-01-01", "2002-03-05", "2002-03-20"])
    return Patient(born, periods, draw.choice([None, None, None, periods[-1][1]]), stays, drugs, conditions)


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    draw, export = random.Random(0), Export()
    patients = [draw_patient(draw) for _ in range(600)]
    for number, patient in enumerate(patients):
        export.patient(born=patient.born, observed=patient.periods, died=patient.died)
        visits = {stay: 2 * number + 2 - place for place, stay in enumerate(patient.stays)}
        for stay, visit in visits.items():
            export.stay(visit, *stay)
        for drug in patient.drugs:
            export.drug(*drug)
        for concept, time, stay in patient.conditions:
            export.condition(concept, time, billed=bool(stay), visit=visits.get(stay, ""))
    return patients, export.store(tmp_path_factory.mktemp("random"))


def known(time):
    return time + ALMOST_A_DAY if time == math.floor(time) else time


def orders(patient, study):
    """The time of each index order, and the days free of the drug before it."""
    routes = [{"oral": ORAL, "unknown": 0}[route] for route in study["route"]] or [ORAL, TOPICAL, 0]
    courses = [(start, end) for drug, start, end, route in patient.drugs if drug != OTHER_DRUG and route in routes]
    for time in sorted({start for start, _ in courses}):
        ends = [math.floor(end) for start, end in courses if start < time]
        free = math.floor(time) - max(ends) - 1 if ends else math.inf
        if not ends or (study["index"] == "each_episode" and free >= study["episode_gap_days"]):
            yield time, free


def fate(patient, study, time, free):
    today, (first, last) = math.floor(time), study["risk_days"]
    period = next((period for period in patient.periods if period[0] <= today <= period[1]), None)
    if not period:
        return "observation"
    if min(today - period[0], free) < study["washout_days"]:
        return "washout"
    if study["min_age"] and not patient.born:
        return "age_unknown"
    if study["min_age"] and f"{day(today).year - study['min_age']}{day(today):-%m-%d}" < patient.born:
        return "min_age"
    stays = [(start, end) for start, end in patient.stays if known(start) <= time]
    if max([0] + [math.floor(min(end, time)) - math.floor(start) for start, end in stays]) < study["min_stay_days"]:
        return "min_stay"
    if len(stays) + len(history(patient, study, time)) < study["min_history_events"]:
        return "min_history"

    onsets, billed_to_index, billed_early = [], False, False
    for concept, onset, stay in patient.conditions:
        if concept == ASTHMA:
            continue
        if known(stay[1] if stay else onset) <= time:
            return "prior_outcome"
        if stay and stay[0] <= known(time):
            billed_to_index, billed_early = True, billed_early or math.floor(stay[1]) < today + first
        elif math.floor(onset) < today + first:
            return "prior_outcome"
        elif math.floor(onset) <= today + last:
            onsets.append(math.floor(onset))
    if billed_early and (onsets or study["billed_outcome"] == "case"):
        return "prior_outcome"
    if billed_to_index and not onsets and study["billed_outcome"] == "exclude":
        return "billed_outcome"
    if patient.died is not None and patient.died < today + first:
        return "died"
    if onsets:
        return 1 if min(onsets) <= period[1] else None
    if billed_to_index:
        return 1
    return 0 if period[1] >= today + last or (patient.died is not None and patient.died <= today + last) else None


def history(patient, study, time):
    routes = [{"oral": ORAL, "unknown": 0}[route] for route in study["route"]] or [ORAL, TOPICAL, 0]
    ordered = {drug for drug, start, _, route in patient.drugs if start == time and route in routes} - {OTHER_DRUG}
    drugs = [d for d, start, *_ in patient.drugs if known(start) <= time and not (start == time and d in ordered)]
    return drugs + [concept for concept, onset, stay in patient.conditions if known(stay[1] if stay else onset) <= time]


def rarely(values):
    return st.sampled_from([0, 0, *values])


@settings(max_examples=60)
@given(
    st.fixed_dictionaries(
        {
            "risk_days": st.tuples(st.integers(0, 4), st.integers(4, 30)),
            "index": st.sampled_from(["first", "each_episode"]),
            "episode_gap_days": st.integers(0, 8),
            "washout_days": rarely([3, 10]),
            "route": st.sampled_from([[], ["oral"], ["oral", "unknown"]]),
            "min_age": rarely([18]),
            "min_stay_days": rarely([1, 3]),
            "min_history_events": rarely([1, 3]),
            "billed_outcome": st.sampled_from(["exclude", "case"]),
        }
    )
)
def test_the_cohort_matches_brute_force(hospital, keys):
    patients, store = hospital
    expected = []
    for subject, patient in enumerate(patients, start=1):
        exposed = any(drug[0] != OTHER_DRUG for drug in patient.drugs)
        rows = [(subject, day(time), fate(patient, keys, time, free)) for time, free in orders(patient, keys)]
        expected += rows or [(subject, None, "route" if exposed else "exposure")]
    study = load_study(STUDY | keys)
    cohort = study.cohort(store, Question.of(study, store))
    built = [(c["subject_id"], c["prediction_time"], c["step"] or c["label"]) for c in cohort.candidates.to_pylist()]
    assert built == expected
    attrition = cohort.attrition()
    assert sum(line["patients_removed"] for line in attrition) + attrition[-1]["patients"] == len(patients)
    assert attrition[-1]["cases"] == sum(label == 1 for *_, label in expected)
