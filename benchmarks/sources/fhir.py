"""A FHIR bulk export in the style of US Core: about 900 bytes a resource, with UUIDs for ids, and notes."""

import base64
import json
import re
from pathlib import Path

import duckdb

EVENTS_A_PATIENT, EVENTS_A_VISIT, MEDICATIONS = 250, 12, 3000
_TERMS, _PROFILES = "http://terminology.hl7.org/CodeSystem/", "http://hl7.org/fhir/us/core/StructureDefinition/"
_SNOMED, _LOINC, _UCUM = "http://snomed.info/sct", "http://loinc.org", "http://unitsofmeasure.org"
_NOTE = base64.b64encode(b"Admitted with melena. Naproxen was stopped, and hemoglobin is now stable.\n" * 20).decode()

# Text between << and >> is SQL, in which `i` numbers the resource and `visit` its encounter.
_MACROS = """
create macro id_of(type, n) as printf('%016x%016x', hash(type, n), hash(n, type, 1))::uuid::varchar;
create macro moment(visit, minutes) as strftime(
    timestamp '2012-01-01' + to_minutes((hash(visit) % 6000000)::bigint + minutes::bigint), '%Y-%m-%dT%H:%M:%S-05:00');
create macro pick(i, size) as floor(size * pow(hash(i, size) % 10007 / 10007, 3))::int;
"""


def _concept(system: str, code: str, name: str) -> dict:
    return {"coding": [{"system": system, "code": code, "display": name}], "text": name}


def _common(system: str, first: int, size: int, name: str) -> dict:
    return _concept(system, f"<<{first} + pick(i, {size})>>", f"{name} of the kind numbered <<pick(i, {size})>>")


def _amount(unit: str) -> dict:
    return {"value": "<<#(hash(i) % 2000) / 10>>", "unit": unit, "system": _UCUM, "code": unit}


def _at(minutes: int = 0) -> str:
    return f"<<moment(visit, hash(i) % 600 + {minutes})>>"


def _resources(events: int) -> list[tuple[str, int, dict]]:
    patients, visits = max(1, events // EVENTS_A_PATIENT), max(1, events // EVENTS_A_VISIT)
    patient = {"reference": f"Patient/<<id_of('Patient', visit % {patients})>>"}
    doctor = {"reference": "Practitioner?identifier=http://hl7.org/fhir/sid/us-npi|<<9999900000 + visit % 900>>"}
    encounter = {"reference": "Encounter/<<id_of('Encounter', visit)>>"}
    clinical = {"subject": patient, "encounter": encounter}
    medication = {"reference": f"Medication/<<id_of('Medication', pick(i, {MEDICATIONS}))>>"}
    oral = _concept(_SNOMED, "26643006", "Oral route")
    observed = {"status": "final", **clinical, "effectiveDateTime": _at(), "issued": _at(45)}
    categories = {
        name: [_concept(f"{_TERMS}observation-category", name, name)] for name in ("laboratory", "vital-signs")
    }
    pressures = [("8480-6", "Systolic blood pressure"), ("8462-4", "Diastolic blood pressure")]
    person = {
        "identifier": [{"system": "http://hospital.example/mrn", "value": "<<1000000 + i>>"}],
        "gender": "<<if(i % 2 = 0, 'female', 'male')>>",
        "birthDate": "<<date '1930-01-01' + (hash(i) % 25000)::int>>",
    }
    visit = {
        "identifier": [{"use": "official", "system": "http://hospital.example/visit", "value": "<<5000000 + i>>"}],
        "status": "finished",
        "class": {"system": f"{_TERMS}v3-ActCode", "code": "<<if(hash(i) % 5 = 0, 'IMP', 'AMB')>>"},
        "type": [_common(_SNOMED, 185340000, 40, "Encounter")],
        "subject": patient,
        "participant": [{"individual": doctor}],
        "period": {"start": "<<moment(i, 0)>>", "end": "<<moment(i, if(hash(i) % 5 = 0, 6000, 700))>>"},
    }
    lab = {"category": categories["laboratory"], "code": _common(_LOINC, 10000, 1500, "Analyte"), **observed}
    lab |= {"valueQuantity": _amount("mg/dL"), "referenceRange": [{"low": _amount("mg/dL")}]}
    pressure = {
        "category": categories["vital-signs"],
        "code": _concept(_LOINC, "85354-9", "Blood pressure"),
        **observed,
    }
    pressure["component"] = [
        {"code": _concept(_LOINC, *each), "valueQuantity": _amount("mm[Hg]")} for each in pressures
    ]
    condition = {
        "clinicalStatus": _concept(f"{_TERMS}condition-clinical", "active", "Active"),
        "verificationStatus": _concept(f"{_TERMS}condition-ver-status", "confirmed", "Confirmed"),
        "category": [_concept(f"{_TERMS}condition-category", "encounter-diagnosis", "Encounter Diagnosis")],
        "code": _common(_SNOMED, 40000000, 8000, "Disorder"),
        **clinical,
        "recordedDate": _at(),
    }
    order = {"status": "completed", "intent": "order", "medicationReference": medication, **clinical}
    order |= {"authoredOn": _at(), "requester": doctor}
    order["dosageInstruction"] = [{"text": "Daily", "route": oral, "doseAndRate": [{"doseQuantity": _amount("mg")}]}]
    given = {"status": "completed", "medicationReference": medication, "subject": patient, "context": encounter}
    given |= {"effectiveDateTime": _at(), "dosage": {"route": oral, "dose": _amount("mg")}}
    procedure = {"status": "completed", "code": _common(_SNOMED, 70000000, 2000, "Procedure"), **clinical}
    procedure["performedPeriod"] = {"start": _at(), "end": _at(30)}
    note = {
        "status": "current",
        "type": _concept(_LOINC, "11506-3", "Progress note"),
        "subject": patient,
        "date": _at(),
    }
    note["content"] = [{"attachment": {"contentType": "text/plain", "data": _NOTE}}]
    note["context"] = {"encounter": [encounter]}
    drug = _concept("http://www.nlm.nih.gov/research/umls/rxnorm", "<<200000 + i>>", "Drug <<i>> 10 MG Oral Tablet")
    return [
        ("Patient", patients, person),
        ("Medication", MEDICATIONS, {"code": drug}),
        ("Encounter", visits, visit),
        ("Observation", int(events * 0.46), lab),
        ("Observation", int(events * 0.04), pressure),
        ("Condition", int(events * 0.1), condition),
        ("MedicationRequest", int(events * 0.1), order),
        ("MedicationAdministration", int(events * 0.11), given),
        ("Procedure", int(events * 0.05), procedure),
        ("DocumentReference", int(events * 0.02), note),
    ]


def write(folder: Path, events: int) -> None:
    visits = max(1, events // EVENTS_A_VISIT)
    with duckdb.connect() as database:
        database.execute(f"set enable_progress_bar = false; {_MACROS}")
        for index, (type, count, elements) in enumerate(_resources(events)):
            meta = {"versionId": "1", "lastUpdated": "2025-01-01T08:00:00.000Z", "profile": [_PROFILES + type.lower()]}
            number = f"i + {events}" if "component" in elements else "i"
            resource = {"resourceType": type, "id": f"<<id_of('{type}', {number})>>", "meta": meta, **elements}
            text = re.sub(r'"<<#(.*?)>>"', r"<<\1>>", json.dumps(resource, separators=(",", ":")))
            pieces = [piece if odd % 2 else f"'{piece}'" for odd, piece in enumerate(re.split(r"<<(.*?)>>", text))]
            visit = "i" if type == "Encounter" else f"(hash(i, {index}) % {visits})::bigint"
            database.execute(
                f"""copy (select concat({", ".join(pieces)}) from (select i, {visit} as visit from range({count}) t(i)))
                to $file (format csv, header false, quote '', escape '', delimiter '\t')""",
                {"file": str(folder / f"{type}.{index:03}.ndjson")},
            )
