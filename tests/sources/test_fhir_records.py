"""What each FHIR resource becomes. All cases share one import, each with a patient of its own."""

import base64
import json
from contextlib import closing
from datetime import date, datetime

import pyarrow.parquet as pq
import pytest

import adverso
from adverso.sources.fhir.conversion import Conversion, documents

SCT, LOINC, RXNORM = "http://snomed.info/sct", "http://loinc.org", "http://www.nlm.nih.gov/research/umls/rxnorm"
ICD10, UCUM = "http://hl7.org/fhir/sid/icd-10-cm", "http://unitsofmeasure.org"
NOON, DISCHARGE = "2024-03-02T12:00:00+01:00", datetime(2024, 3, 9, 15)


def concept(*pairs):
    return {"coding": [{"system": system, "code": code} for system, code in zip(pairs[::2], pairs[1::2], strict=True)]}


def to(reference):
    return {"reference": reference}


def end_of(*day):
    return datetime(*day, 23, 59, 59, 999999)


def resource(type, **elements):
    """`@` stands for the case's own number."""
    owner = "patient" if type in ("AllergyIntolerance", "Immunization", "Claim") else "subject"
    return {"resourceType": type, owner: to("Patient/@")} | {k: v for k, v in elements.items() if v is not None}


def stay(id="stay@", kind="IMP", end="2024-03-09T15:00:00+01:00", **more):
    period = {"start": "2024-03-01T08:00:00+01:00", "end": end}
    return resource("Encounter", id=id, status="finished", period=period, **{"class": {"code": kind}}, **more)


def condition(**more):
    return resource("Condition", **{"code": concept(SCT, "14669001"), "encounter": to("Encounter/stay@")} | more)


def lab(**more):
    return resource("Observation", **{"code": concept(LOINC, "718-7"), "effectiveDateTime": NOON} | more)


def order(**more):
    return resource("MedicationRequest", **{"status": "active", "intent": "order", "authoredOn": NOON} | more)


def medication(id, *coding, **more):
    return {"resourceType": "Medication", "id": id, **({"code": concept(*coding)} if coding else {}), **more}


def attachment(text, type="text/plain", encoding="utf-8"):
    return {"contentType": type, "data": base64.b64encode(text.encode(encoding)).decode()}


def note(*attachments, **more):
    return resource("DocumentReference", date=NOON, content=[{"attachment": each} for each in attachments], **more)


DRUG = {"medicationCodeableConcept": concept(RXNORM, "140587")}
PROBLEM, DIAGNOSIS = [concept("", "problem-list-item")], [concept("", "encounter-diagnosis")]
ADMITTED, AT_NOON = datetime(2024, 3, 1, 8), datetime(2024, 3, 2, 12)

# Resources, and what is expected of the events other than Visit/IP.
EVENTS = {
    "relative": ([lab()], [{"code": "LOINC/718-7", "time": AT_NOON, "known_at": AT_NOON}]),
    "absolute": ([lab(subject=to("https://h.example/fhir/Patient/@"))], [{}]),
    "versioned": ([lab(subject=to("Patient/@/_history/3"))], [{}]),
    "absolute and versioned": ([lab(subject=to("https://h.example/Patient/@/_history/3"))], [{}]),
    "urn": ([lab(subject=to("urn:uuid:full-@"))], [{}]),
    "conditional": ([lab(subject=to("Patient?identifier=http://h.example/mrn|m@"))], [{}]),
    "conditional, encoded": ([lab(subject=to("Patient?identifier=http%3A%2F%2Fh.example%2Fmrn%7Cm@"))], [{}]),
    "conditional, no system": ([lab(subject=to("Patient?identifier=m@"))], [{}]),
    "logical": ([lab(subject={"identifier": {"system": "http://h.example/mrn", "value": "m@"}})], [{}]),
    "contained patient": (
        [lab(subject=to("#p"), contained=[{"resourceType": "Patient", "id": "p", "identifier": [{"value": "m@"}]}])],
        [{}],
    ),
    "merged patient": (
        [
            {"resourceType": "Patient", "id": "old@", "link": [{"type": "replaced-by", "other": to("Patient/@")}]},
            lab(subject=to("Patient/old@")),
        ],
        [{}],
    ),
    "issued": ([lab(issued="2024-03-04T09:00:00+01:00")], [{"time": AT_NOON, "known_at": datetime(2024, 3, 4, 9)}]),
    "issued by its report": (
        [lab(id="o@"), resource("DiagnosticReport", issued="2024-03-05T09:00:00Z", result=[to("Observation/o@")])],
        [{"known_at": datetime(2024, 3, 5, 9)}],
    ),
    "contained in its report": (
        [resource("DiagnosticReport", issued="2024-03-05T09:00:00Z", result=[to("#o")], contained=[lab(id="o")])],
        [{"code": "LOINC/718-7", "known_at": datetime(2024, 3, 5, 9)}],
    ),
    "day": ([lab(effectiveDateTime="2024-03-02")], [{"time": datetime(2024, 3, 2), "known_at": end_of(2024, 3, 2)}]),
    "month": ([lab(effectiveDateTime="2024-02")], [{"time": datetime(2024, 2, 1), "known_at": end_of(2024, 2, 29)}]),
    "year": ([lab(effectiveDateTime="2023")], [{"time": datetime(2023, 1, 1), "known_at": end_of(2023, 12, 31)}]),
    "no seconds": ([lab(effectiveDateTime="2024-03-02T12:00+01:00")], [{"time": AT_NOON}]),
    "leap second": ([lab(effectiveDateTime="2016-12-31T23:59:60Z")], [{"time": datetime(2016, 12, 31, 23, 59, 59)}]),
    "collected over a period": (
        [lab(effectiveDateTime=None, effectivePeriod={"start": NOON, "end": "2024-03-03T12:00:00Z"})],
        [{"time": AT_NOON, "known_at": datetime(2024, 3, 3, 12)}],
    ),
    "dated by its stay": (
        [stay(), lab(effectiveDateTime=None, encounter=to("Encounter/stay@"))],
        [{"time": ADMITTED, "known_at": DISCHARGE, "billed": False}],
    ),
    "quantity": (
        [lab(valueQuantity={"value": 6.5, "comparator": "<=", "unit": "grams", "system": UCUM, "code": "g/dL"})],
        [{"value": 6.5, "operator": "<=", "unit": "g/dL", "domain": "measurement", "text_value": None}],
    ),
    "integer": ([lab(valueInteger=0)], [{"value": 0, "operator": None}]),
    "number in text": ([lab(valueString="> 6")], [{"value": 6, "operator": ">", "text_value": None}]),
    "text": ([lab(valueString="7,2")], [{"value": None, "text_value": "7,2"}]),
    "flag": ([lab(valueBoolean=False)], [{"text_value": "false"}]),
    "answer": ([lab(valueCodeableConcept=concept(SCT, "10828004"))], [{"text_value": "SNOMED/10828004"}]),
    "open range": (
        [lab(valueRange={"high": {"value": 5, "unit": "%"}})],
        [{"value": 5, "operator": "<=", "unit": "%"}],
    ),
    "range": ([lab(valueRange={"low": {"value": 1}, "high": {"value": 5}})], [{"value": None, "text_value": "1-5"}]),
    "ratio": ([lab(valueRatio={"numerator": {"value": 1}, "denominator": {"value": 64}})], [{"value": 1 / 64}]),
    "components": (
        [
            lab(
                component=[
                    {"code": concept(LOINC, "8480-6"), "valueQuantity": {"value": 120}},
                    {"code": concept(LOINC, "8462-4"), "valueQuantity": {"value": 80}},
                    {"code": concept(LOINC, "8478-0")},
                ]
            )
        ],
        [{"code": "LOINC/8480-6", "value": 120}, {"code": "LOINC/8462-4", "value": 80}],
    ),
    "problem": (
        [stay(), condition(category=PROBLEM, onsetDateTime="2024-02-01", recordedDate=NOON)],
        [{"time": datetime(2024, 2, 1), "known_at": AT_NOON, "billed": False}],
    ),
    "problem never recorded": (
        [stay(), condition(category=PROBLEM, onsetDateTime="2024-02-01")],
        [{"known_at": DISCHARGE, "billed": False}],
    ),
    "diagnosis of a stay": (
        [stay(), condition(category=DIAGNOSIS, recordedDate=NOON)],
        [{"time": AT_NOON, "known_at": DISCHARGE, "billed": True}],
    ),
    "diagnosis coded after discharge": (
        [stay(), condition(category=DIAGNOSIS, recordedDate="2024-03-20")],
        [{"time": ADMITTED, "known_at": end_of(2024, 3, 20)}],
    ),
    "diagnosis of an open stay": (
        [stay(end=None), condition(category=DIAGNOSIS, recordedDate=NOON)],
        [{"known_at": end_of(9999, 12, 31)}],
    ),
    "diagnosis listed by the stay": (
        [stay(diagnosis=[{"condition": to("Condition/c@")}]), condition(id="c@", encounter=None)],
        [{"time": ADMITTED, "known_at": DISCHARGE, "billed": True}],
    ),
    "ICD code within a stay": (
        [stay(), condition(code=concept(ICD10, "N179"), encounter=None, recordedDate=NOON)],
        [{"code": "ICD10/N17.9", "known_at": DISCHARGE}],
    ),
    "diagnosis of a part of a stay": (
        [
            stay(),
            stay("ward@", end=NOON, partOf=to("Encounter/stay@")),
            stay("icu@", "ACUTE", end=NOON, partOf=to("Encounter/ward@")),
            condition(encounter=to("Encounter/icu@")),
        ],
        [{"code": "Encounter/IMP", "domain": "observation"}, {"code": "Encounter/ACUTE"}, {"known_at": DISCHARGE}],
    ),
    "claim": (
        [
            stay(),
            resource(
                "Claim",
                billablePeriod={"start": "2024-03-01"},
                diagnosis=[{"diagnosisCodeableConcept": concept(ICD10, each)} for each in ("K92.2", "D62")],
            ),
        ],
        [{"code": "ICD10/K92.2", "known_at": DISCHARGE}, {"code": "ICD10/D62", "billed": True}],
    ),
    "billed procedure": (
        [
            stay(),
            resource("Procedure", code=concept("http://hl7.org/fhir/sid/icd-9-cm", "54.91"), performedDateTime=NOON),
        ],
        [{"code": "ICD9Proc/54.91", "known_at": DISCHARGE}],
    ),
    "procedure": (
        [stay(), resource("Procedure", code=concept(SCT, "73761001"), performedDateTime=NOON)],
        [{"known_at": AT_NOON, "domain": "procedure"}],
    ),
    "emergency": ([stay(kind="EMER")], [{"code": "Visit/ER", "end_known_at": DISCHARGE}]),
    "emergency admission": ([stay(kind="EMER", hospitalization={"admitSource": {}})], [{"code": "Visit/ERIP"}]),
    "several codings": (
        [
            condition(
                code=concept("http://h.example/dx", "9", ICD10, "T88.7", SCT, "62014003", ICD10, "Y57.9"),
                recordedDate=NOON,
            )
        ],
        [{"code": "SNOMED/62014003", "source_code": "ICD10/T88.7"}, {"code": "ICD10/Y57.9"}],
    ),
    "OID": ([lab(code=concept("urn:oid:2.16.840.1.113883.6.1", "718-7"))], [{"code": "LOINC/718-7"}]),
    "local code": ([lab(code=concept("http://h.example/labs", "HB"))], [{"code": "labs/HB", "source_code": "HB"}]),
    "text for a code": ([order(medicationCodeableConcept={"text": "Lactulose"})], [{"code": "Lactulose"}]),
    "NDC": (
        [order(medicationCodeableConcept=concept("http://hl7.org/fhir/sid/ndc", "0025-1525-31"))],
        [{"code": "NDC/00025152531"}],
    ),
    "order": (
        [
            order(
                **DRUG,
                dosageInstruction=[
                    {"route": concept(SCT, "26643006"), "doseAndRate": [{"doseQuantity": {"value": 200, "unit": "mg"}}]}
                ],
                dispenseRequest={"expectedSupplyDuration": {"value": 1, "code": "wk"}, "numberOfRepeatsAllowed": 1},
            )
        ],
        [{"route": "oral", "dose": 200, "unit": "mg", "end_time": datetime(2024, 3, 16, 12), "end_known_at": AT_NOON}],
    ),
    "stopped order": (
        [
            order(
                **DRUG,
                status="stopped",
                dosageInstruction=[{"timing": {"repeat": {"boundsPeriod": {"end": "2024-03-05"}}}}],
            )
        ],
        [{"end_known_at": end_of(2024, 3, 5)}],
    ),
    "reported drug": ([order(**DRUG, intent="plan", reportedBoolean=True)], [{"code": "RxNorm/140587"}]),
    "statement": (
        [resource("MedicationStatement", **DRUG, effectivePeriod={"start": "2020"}, dateAsserted=NOON)],
        [{"time": datetime(2020, 1, 1), "known_at": AT_NOON}],
    ),
    "medication": (
        [order(medicationReference=to("Medication/m@")), medication("m@", RXNORM, "3355")],
        [{"code": "RxNorm/3355", "domain": "drug"}],
    ),
    "contained medications with one id": (
        [order(medicationReference=to("#m"), contained=[medication("m", RXNORM, each)]) for each in ("3355", "7258")],
        [{"code": "RxNorm/3355"}, {"code": "RxNorm/7258"}],
    ),
    "mix": (
        [
            order(
                medicationReference=to("Medication/mix@"),
                dosageInstruction=[{"doseAndRate": [{"doseQuantity": {"value": 9}}]}],
            ),
            medication("part@", RXNORM, "7512"),
            medication(
                "mix@",
                ingredient=[
                    {"itemReference": to("Medication/part@")},
                    {"itemCodeableConcept": concept(RXNORM, "4850")},
                    {"itemCodeableConcept": concept(RXNORM, "11295"), "isActive": False},
                ],
            ),
        ],
        [{"code": "RxNorm/7512", "dose": None}, {"code": "RxNorm/4850"}],
    ),
    "vaccine": (
        [resource("Immunization", vaccineCode=concept("http://hl7.org/fhir/sid/cvx", "140"), occurrenceDateTime=NOON)],
        [{"code": "CVX/140", "domain": "drug"}],
    ),
    "allergy": (
        [resource("AllergyIntolerance", code=concept(RXNORM, "7980"), recordedDate=NOON)],
        [{"code": "Allergy/RxNorm/7980", "source_code": None, "domain": "observation"}],
    ),
    "device": (
        [
            {"resourceType": "Device", "id": "d@", "type": concept(SCT, "14106009")},
            resource("DeviceUseStatement", device=to("Device/d@"), timingDateTime=NOON),
        ],
        [{"code": "SNOMED/14106009", "domain": "device"}],
    ),
    "twice": ([lab(id="o@"), lab(id="o@", subject=to("urn:uuid:full-@"))], [{}]),
    "equal with no id": ([lab(), lab()], [{}, {}]),
    "one id for two results": (
        [lab(id="o@", valueInteger=1), lab(id="o@", valueInteger=2)],
        [{"value": 1}, {"value": 2}],
    ),
    "corrected": (
        [lab(id="o@", valueInteger=2, meta={"versionId": "10"}), lab(id="o@", valueInteger=1, meta={"versionId": "9"})],
        [{"value": 2}],
    ),
    "withdrawn later": ([lab(id="o@"), lab(id="o@", status="entered-in-error", meta={"lastUpdated": NOON})], []),
}

VOID = {
    ("Condition", "refuted"): condition(verificationStatus=concept("", "refuted"), recordedDate=NOON),
    ("Condition", "entered-in-error"): condition(verificationStatus=concept(SCT, "1", "", "entered-in-error")),
    ("Observation", "cancelled"): lab(status="cancelled"),
    ("Observation", "refuted"): lab(code=concept(SCT, "271807003"), valueBoolean=False),
    ("Observation", "unknown person"): lab(subject=to("Patient/nobody")),
    ("Observation", "subject is no patient"): lab(subject=to("Group/@")),
    ("Observation", "unreadable time"): lab(effectiveDateTime="soon"),
    ("Observation", "no time"): lab(effectiveDateTime=None),
    ("Observation", "panel with no values"): lab(component=[{"code": concept(LOINC, "8480-6")}]),
    ("Observation", "no code"): lab(code=None),
    ("Procedure", "not-done"): resource("Procedure", status="not-done", code=concept(SCT, "1"), performedDateTime=NOON),
    ("MedicationRequest", "doNotPerform"): order(**DRUG, doNotPerform=True),
    ("MedicationRequest", "draft"): order(**DRUG, status="draft"),
    ("MedicationRequest", "proposed, not ordered"): order(**DRUG, intent="proposal"),
    ("MedicationRequest", "unknown medication or device"): order(medicationReference=to("Medication/absent")),
    ("MedicationStatement", "not-taken"): resource(
        "MedicationStatement", **DRUG, status="not-taken", dateAsserted=NOON
    ),
    ("MedicationAdministration", "not-done"): resource("MedicationAdministration", **DRUG, status="not-done"),
    ("MedicationDispense", "declined"): resource("MedicationDispense", **DRUG, status="declined", whenPrepared=NOON),
    ("Immunization", "not-done"): resource("Immunization", status="not-done", occurrenceDateTime=NOON),
    ("AllergyIntolerance", "no known allergy"): resource("AllergyIntolerance", code=concept(SCT, "716186003")),
    ("AllergyIntolerance", "refuted"): resource("AllergyIntolerance", verificationStatus=concept("", "refuted")),
    ("Encounter", "cancelled"): stay() | {"status": "cancelled"},
    ("DocumentReference", "entered-in-error"): note(attachment("Wrong"), docStatus="entered-in-error"),
    ("DocumentReference", "text is only at an address"): note({"contentType": "text/plain", "url": "Binary/1"}),
    ("DocumentReference", "attachment is not text"): note(attachment("%PDF", "application/pdf")),
    ("DocumentReference", "unreadable attachment"): note({"contentType": "text/plain", "data": "not base64!"}),
    ("FamilyMemberHistory", "type is not read"): resource("FamilyMemberHistory"),
}

NOTES = {
    "plain": ([note(attachment("%PDF", "application/pdf"), attachment("皮疹 – rash\n"))], ["皮疹 – rash\n"]),
    "charset": ([note(attachment("Übelkeit", "text/plain; charset=ISO-8859-1", "latin-1"))], ["Übelkeit"]),
    "html": ([note(attachment("<style>p{}</style><p>No <b>rash</b></p>K &lt; 3", "text/html"))], ["No rash\nK < 3"]),
    "also a report": (
        [resource("DiagnosticReport", presentedForm=[attachment("Same")]), note(attachment("Same"))],
        ["Same"],
    ),
    "only a report": ([resource("DiagnosticReport", presentedForm=[attachment("Same")])], ["Same"]),
    "conclusion": ([resource("DiagnosticReport", conclusion="Ulcer")], ["Ulcer"]),
    "replaced": (
        [
            note(attachment("Old"), id="n@"),
            note(attachment("New"), relatesTo=[{"code": "replaces", "target": to("DocumentReference/n@")}]),
        ],
        ["New"],
    ),
}

CASES = {name: each[0] for name, each in (EVENTS | NOTES).items()} | {key: [each] for key, each in VOID.items()}
NUMBERS = {name: number for number, name in enumerate(CASES)}


def bundle(name):
    patient = {"resourceType": "Patient", "id": "@", "gender": "female", "birthDate": "1950-06"}
    patient["identifier"] = [{"system": "http://h.example/mrn", "value": "m@"}]
    entries = [*({"resource": each} for each in CASES[name]), {"fullUrl": "urn:uuid:full-@", "resource": patient}]
    return json.dumps({"resourceType": "Bundle", "entry": entries}).replace("@", str(NUMBERS[name]))


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fhir")
    (folder / "cases.ndjson").write_text("\n".join(map(bundle, CASES)))
    result = adverso.ingest(folder / "cases.ndjson", folder / "store", keep_going=True)
    events = [each for each in pq.read_table(folder / "store/data").to_pylist() if each["domain"] != "person"]
    return result["ledger"], events, pq.read_table(folder / "store/notes").to_pylist()


def own(rows, name):
    return [each for each in rows if each["subject_id"] == NUMBERS[name]]


@pytest.mark.parametrize("name", EVENTS)
def test_events(imported, name):
    events = [each for each in own(imported[1], name) if each["code"] != "Visit/IP"]
    assert len(events) == len(EVENTS[name][1]), events
    for expected in EVENTS[name][1]:
        assert expected in [{key: each[key] for key in expected} for each in events]


@pytest.mark.parametrize(("type", "reason"), VOID)
def test_what_is_no_record_goes_in_the_ledger_with_its_line(imported, type, reason):
    ledger, events, notes = imported
    [entry] = [each for each in ledger if each["table"] == type]
    assert entry["set_aside"][reason] == 1
    assert entry["examples"][reason] == [{"file": "cases.ndjson", "row": NUMBERS[type, reason] + 1}]
    assert own(events, (type, reason)) == own(notes, (type, reason)) == []


@pytest.mark.parametrize("name", NOTES)
def test_notes(imported, name):
    assert [each["text"] for each in own(imported[2], name)] == NOTES[name][1]


def test_the_ledger_adds_up(imported):
    read = {each["table"]: each["read"] for each in imported[0]}
    assert read.pop("Observation (contained)") == 1
    assert sum(read.values()) == sum(len(each) + 1 for each in CASES.values())


def test_a_bundle_in_memory_becomes_events_in_the_hospitals_zone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Conversion("America/New_York")) as conversion:
        conversion.gather([documents(bundle("medication").encode(), bundle("day").encode())])
        people, [(events, _)], kinds = conversion.people(), list(conversion.records()), conversion.kinds()
    assert people["birth"].to_pylist() == [date(1950, 6, 1)] * 2
    assert kinds["code"].take(events["kind"]).to_pylist() == ["RxNorm/3355", "LOINC/718-7"]
    assert events["time"].to_pylist() == [datetime(2024, 3, 2, 6), datetime(2024, 3, 2)]
    assert not list(tmp_path.iterdir())
