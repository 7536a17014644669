"""Small OMOP exports, written patient by patient in a test."""

import csv
from collections import defaultdict
from datetime import datetime, timedelta

import adverso
from adverso.store.store import Store

DAY_ZERO = datetime(2020, 3, 1)

DRUG, TABLET, GEL, OTHER_DRUG = 101, 102, 103, 104
BLEED, ULCER_BLEED, TRAUMATIC_BLEED, ASTHMA = 201, 202, 203, 204
CREATININE, BIOPSY = 301, 401
ORAL, TOPICAL = 4132161, 4263689

CONCEPTS = {
    DRUG: ("RxNorm", "Drug", "Painaway", None),
    TABLET: ("RxNorm", "Drug", "Painaway tablet", DRUG),
    GEL: ("RxNorm", "Drug", "Painaway gel", DRUG),
    OTHER_DRUG: ("RxNorm", "Drug", "Sleepwell", None),
    BLEED: ("SNOMED", "Condition", "Bleed", None),
    ULCER_BLEED: ("SNOMED", "Condition", "Ulcer bleed", BLEED),
    TRAUMATIC_BLEED: ("SNOMED", "Condition", "Traumatic bleed", BLEED),
    ASTHMA: ("SNOMED", "Condition", "Asthma", None),
    CREATININE: ("LOINC", "Measurement", "Creatinine", None),
    BIOPSY: ("SNOMED", "Procedure", "Biopsy", None),
}
STUDY = {"kind": "predict", "exposure": {"ids": [DRUG]}, "outcome": {"ids": [BLEED]}, "risk_days": [1, 30]}


def code(concept):
    return f"{CONCEPTS[concept][0]}/c{concept}"


def day(days):
    """Whole days are dates without a time; 1.25 is 06:00 on day 1."""
    return DAY_ZERO + timedelta(days=days)


def _moment(prefix, days):
    if days is None:
        return {f"{prefix}_date": "", f"{prefix}_datetime": ""}
    return {f"{prefix}_date": day(days).date(), f"{prefix}_datetime": day(days)}


class Export:
    """Each method adds a record to the patient who was added last."""

    def __init__(self):
        self.tables = defaultdict(list)

    def _add(self, table, **row):
        rows = self.tables[table]
        rows.append({f"{table}_id": len(rows) + 1, "person_id": self.subject, **row})
        return self

    def patient(self, subject=None, born="1960-01-01", female=True, observed=((-1000, 1000),), died=None):
        self.subject = len(self.tables["person"]) + 1 if subject is None else subject
        birth = dict(zip(("year_of_birth", "month_of_birth", "day_of_birth"), (born or "--").split("-"), strict=True))
        self.tables["person"].append(
            {"person_id": self.subject, "gender_concept_id": 8532 if female else 8507, **birth}
        )
        for first, last in observed:
            ends = {"observation_period_start_date": day(first).date(), "observation_period_end_date": day(last).date()}
            self._add("observation_period", **ends)
        if died is not None:
            self.tables["death"].append({"person_id": self.subject, "death_date": day(died).date()})
        return self

    def stay(self, visit, start, end):
        times = _moment("visit_start", start) | _moment("visit_end", end)
        return self._add("visit_occurrence", visit_occurrence_id=visit, visit_concept_id=9201, **times)

    def drug(self, concept, start, end=None, route=0, visit=""):
        times = _moment("drug_exposure_start", start) | _moment("drug_exposure_end", end)
        kind = {"drug_type_concept_id": 32838, "route_concept_id": route, "visit_occurrence_id": visit}
        return self._add("drug_exposure", drug_concept_id=concept, **times, **kind)

    def condition(self, concept, start, billed=False, visit=""):
        kind = {"condition_type_concept_id": 32821 if billed else 32817, "visit_occurrence_id": visit}
        return self._add(
            "condition_occurrence", condition_concept_id=concept, **_moment("condition_start", start), **kind
        )

    def procedure(self, concept, when):
        return self._add("procedure_occurrence", procedure_concept_id=concept, **_moment("procedure", when))

    def lab(self, concept, when, value, unit="mg/dL", operator=0):
        result = {"value_as_number": value, "unit_source_value": unit, "operator_concept_id": operator}
        return self._add("measurement", measurement_concept_id=concept, **_moment("measurement", when), **result)

    def write(self, folder, vocabulary=True):
        tables = dict(self.tables)
        if vocabulary:
            columns = ("concept_id", "concept_code", "vocabulary_id", "domain_id", "concept_name")
            tables["concept"] = [dict(zip(columns, (i, f"c{i}", *c[:3]), strict=True)) for i, c in CONCEPTS.items()]
            columns = ("ancestor_concept_id", "descendant_concept_id", "min_levels_of_separation")
            tables["concept_ancestor"] = [
                dict(zip(columns, (c[3], i, 1), strict=True)) for i, c in CONCEPTS.items() if c[3]
            ]
        folder.mkdir(parents=True)
        for table, rows in tables.items():
            with (folder / f"{table}.csv").open("w", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, rows[0])
                writer.writeheader()
                writer.writerows(rows)
        return folder

    def store(self, folder, vocabulary=True):
        adverso.ingest(self.write(folder / "omop", vocabulary), folder / "store")
        return Store(folder / "store")


def learnable(random, patients=400, ids=None):
    """Asthma and a high creatinine raise the risk of a bleed; every tenth patient leaves early."""
    export = Export()
    for number in range(patients):
        asthma, creatinine, start = random.random() < 0.4, round(random.gauss(1, 0.3), 2), random.randrange(200)
        last = start + random.randrange(30) if number % 10 == 0 else 1000
        export.patient(ids and ids(number), born=f"{random.randrange(1940, 1990)}-01-01", observed=[(-1000, last)])
        export.lab(CREATININE, start - 5, creatinine).procedure(BIOPSY, start - random.randrange(1, 500))
        export.drug(random.choice([TABLET, TABLET, GEL]), start, start + 10)
        if asthma:
            export.condition(ASTHMA, start - random.randrange(1, 500))
        onset = start + random.randrange(1, 31)
        if random.random() < 0.05 + 0.4 * asthma + 0.2 * (creatinine > 1.2) and onset <= last:
            export.condition(ULCER_BLEED, onset)
    return export
