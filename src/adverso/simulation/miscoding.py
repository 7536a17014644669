"""A hospital in which some drug reactions are coded as the plain disease, with the truth about which.

Each patient has one diagnosis of some task's category. A class of 40 rare products causes it, and moves one lab.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from adverso.cohorts.detect.settings import DRUG_CAUSED

# The code of each reaction, and the ATC class that causes it here. Model-written, and no clinical evidence.
REACTIONS = {"L27.0": "J01CA", "G62.0": "L01CD", "I95.2": "C02CA", "G44.4": "N02CC"}

_PRODUCTS_A_CLASS = 40
_EXPOSED, _CAUSED_IF_EXPOSED, _CAUSED_OTHERWISE, _MISCODED = 0.25, 0.8, 0.03, 0.25
_EVENTS = {"Condition": 12, "Drug": 12, "Measurement": 20}  # a patient's mean
_FIRST_DAY, _EHR = 18_262, 32817  # 2020-01-01
_LOCAL_IDS = 2_000_000_000


class _Concepts:
    def __init__(self) -> None:
        self.ids: dict[tuple[str, str], int] = {}
        self.rows: list[dict[str, Any]] = []
        self.ancestors: list[dict[str, int]] = []

    def id(self, vocabulary: str, code: str, domain: str, name: str) -> int:
        if (vocabulary, code) not in self.ids:
            self.ids[vocabulary, code] = number = _LOCAL_IDS + len(self.ids)
            facts = {"concept_name": name, "domain_id": domain, "vocabulary_id": vocabulary, "concept_code": code}
            self.rows.append({"concept_id": number, **facts})
        return self.ids[vocabulary, code]

    def product(self, atc: str, number: int) -> int:
        product = self.id("Synthetic", f"{atc}_{number}", "Drug", f"Product {number} of class {atc}")
        for length in (1, 3, 4, 5):
            above = self.id("ATC", atc[:length], "Drug", f"Class {atc[:length]}")
            self.ancestors.append({"ancestor_concept_id": above, "descendant_concept_id": product})
        return product

    def diagnosis(self, code: str, name: str = "") -> int:
        return self.id("ICD10CM", code, "Condition", name or f"Diagnosis {code}")


def write_miscoded(
    folder: Path,
    sizes: Mapping[str, int],
    seed: int,
    classes: Mapping[str, str] = REACTIONS,
    codes: int = 300,
    events: float = 1,
) -> pa.Table:
    """OMOP files with `sizes` patients for each ICD-10 code, among so many `codes` a domain. Returns the truth.

    `events` multiplies the length of a record.
    """
    rng, concepts = np.random.default_rng(seed), _Concepts()
    task = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    count = len(task)
    everyone, day = np.arange(count), _FIRST_DAY + rng.integers(730, 1460, count)
    exposed = rng.random(count) < _EXPOSED
    caused = rng.random(count) < np.where(exposed, _CAUSED_IF_EXPOSED, _CAUSED_OTHERWISE)
    miscoded = caused & (rng.random(count) < _MISCODED)

    reactions = np.array([concepts.diagnosis(code, f"Drug-induced disorder {code}") for code in sizes])
    plain = np.array([list(map(concepts.diagnosis, _plain_siblings(code))) for code in sizes])
    products = np.array([[concepts.product(classes[code], n + 1) for n in range(_PRODUCTS_A_CLASS)] for code in sizes])
    others = _everyday_concepts(concepts, codes, rng)
    coded = np.where(caused & ~miscoded, reactions[task], plain[task, rng.integers(2, size=count)])
    culprit = products[task, rng.integers(_PRODUCTS_A_CLASS, size=count)]
    planted = {
        "Condition": (everyone, coded, day, np.zeros(count)),
        "Drug": (
            everyone[exposed],
            culprit[exposed],
            (day - rng.integers(2, 28, count))[exposed],
            np.zeros(exposed.sum()),
        ),
        "Measurement": (
            everyone,
            others["Measurement"][task % 10 + 10],
            day - 1,
            rng.normal(size=count) + 1.0 * caused,
        ),
    }
    for domain, own in planted.items():
        patient = np.repeat(everyone, rng.poisson(events * _EVENTS[domain], count))
        shares = 1 / np.arange(5, 5 + len(others[domain]))
        drawn = rng.choice(others[domain], len(patient), p=shares / shares.sum())
        usual = (patient, drawn, day[patient] + rng.integers(-700, 60, len(patient)), rng.normal(size=len(patient)))
        _write_events(folder, domain, *map(np.concatenate, zip(usual, own, strict=True)))
    _write_other_tables(folder, count, concepts, rng)
    tasks = pa.array([f"ICD10/{code}" for code in sizes]).take(task)
    return pa.table({"task": tasks, "subject_id": everyone + 1, "drug_caused": caused, "miscoded": miscoded})


def _plain_siblings(code: str) -> list[str]:
    siblings = (f"{code[:3]}.{last}" for last in "98531")
    return [sibling for sibling in siblings if f"ICD10/{sibling}" not in DRUG_CAUSED][:2]


def _everyday_concepts(concepts: _Concepts, codes: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """In chapters and classes that no task uses."""

    def some(*alphabets: Any) -> list[str]:
        return list(
            dict.fromkeys(map("".join, zip(*(rng.choice(list(each), codes) for each in alphabets), strict=True)))
        )

    digits = "0123456789"
    return {
        "Condition": np.array([concepts.diagnosis(code) for code in some("HJKMNR", digits, digits, ".", digits)]),
        "Drug": np.array([concepts.product(atc, 1) for atc in some("ABDGHMRS", "0", digits[1:], "ABC", "ABCDEFGH")]),
        "Measurement": np.array(
            [concepts.id("Synthetic", f"lab_{n}", "Measurement", f"Laboratory test {n}") for n in range(codes // 6)]
        ),
    }


def _write_other_tables(folder: Path, patients: int, concepts: _Concepts, rng: np.random.Generator) -> None:
    person = {"person_id": np.arange(patients) + 1, "gender_concept_id": rng.choice([8507, 8532], patients)}
    source = {"cdm_source_name": ["Synthetic hospital with miscoded reactions"]}
    for name, table in {
        "person": pa.table(person | {"year_of_birth": rng.integers(1935, 2000, patients)}),
        "concept": pa.Table.from_pylist(concepts.rows),
        "concept_ancestor": pa.Table.from_pylist(concepts.ancestors),
        "cdm_source": pa.table(source),
    }.items():
        csv.write_csv(table, folder / f"{name}.csv")


def _write_events(
    folder: Path, domain: str, patient: np.ndarray, concept: np.ndarray, day: np.ndarray, value: np.ndarray
) -> None:
    table, start = {
        "Condition": ("condition_occurrence", "condition_start"),
        "Drug": ("drug_exposure", "drug_exposure_start"),
        "Measurement": ("measurement", "measurement"),
    }[domain]
    columns = {
        "person_id": patient + 1,
        f"{domain.lower()}_concept_id": concept,
        f"{start}_date": pa.array(day.astype(np.int32), pa.date32()),
        f"{domain.lower()}_type_concept_id": np.full(len(day), _EHR),
    }
    if domain == "Measurement":
        columns["value_as_number"] = (10 + value).round(2)
    csv.write_csv(pa.table(columns), folder / f"{table}.csv")
