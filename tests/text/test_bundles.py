"""FHIR bundles: what they say, that R4 allows it, and that they import again."""

import base64
import json
import re
from datetime import datetime

import pytest
from fhir.resources.R4B.bundle import Bundle  # the library's nearest to R4; these resources are the same in both
from imported import end_of, ingest
from small_notes import Annotation

import adverso

HL7 = "http://terminology.hl7.org/CodeSystem/"
# R4's required value sets, which the library does not check.
STATUSES = {
    "Composition": "preliminary final amended entered-in-error",
    "DocumentReference": "current superseded entered-in-error",
    "Procedure": "preparation in-progress not-done on-hold stopped completed entered-in-error unknown",
    "MedicationStatement": "active completed entered-in-error intended stopped on-hold unknown not-taken",
    "FamilyMemberHistory": "partial completed entered-in-error health-unknown",
}
CODES = {
    "condition-ver-status": "unconfirmed provisional differential confirmed refuted entered-in-error",
    "allergyintolerance-clinical": "active inactive resolved",
    "allergyintolerance-verification": "unconfirmed confirmed refuted entered-in-error",
    "adverse-event-causality-assess": "Certain Probably-Likely Possible Unlikely",
    "v3-RoleCode": """FAMMEMB CHILD DAU DAUC SON SONC EXT AUNT MAUNT PAUNT COUSN GGRPRN GRNDCHILD GRNDDAU GRNDSON GRPRN
        GRFTH MGRFTH PGRFTH GRMTH MGRMTH PGRMTH INLAW NIENEPH NEPHEW NIECE UNCLE MUNCLE PUNCLE PRN FTH MTH SIB BRO SIS
        TWIN SIGOTHR SPS HUSB WIFE""",
}


def elements(element):
    assert element not in (None, "", [], {})
    if isinstance(element, dict):
        yield element
    for each in element.values() if isinstance(element, dict) else element if isinstance(element, list) else ():
        yield from elements(each)


def check(bundle):
    """Returns the resources of the facts."""
    Bundle.model_validate_json(json.dumps(bundle))
    urls = [entry["fullUrl"] for entry in bundle["entry"]]
    assert len(set(urls)) == len(urls)
    assert all(re.fullmatch(r"urn:uuid:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", url) for url in urls)
    for element in elements(bundle):
        assert element.get("reference", urls[0]) in urls
        assert " " not in element.get("system", "")
        if element.get("system", "").startswith(HL7):
            assert element["code"] in CODES[element["system"].removeprefix(HL7)].split()
        if "resourceType" in element:
            assert re.fullmatch(r"[A-Za-z0-9.-]{1,64}", element["id"])
            assert element.get("status", "none") in STATUSES.get(element["resourceType"], "none").split()
            assert element.get("actuality", "actual") == "actual"
            assert element.get("category", ["medication"]) == ["medication"]
    composition, _, document, *facts = (entry["resource"] for entry in bundle["entry"])
    sections = composition.get("section", [])
    assert all("entry" in section or "text" in section for section in sections)
    assert sorted(each["reference"] for section in sections for each in section.get("entry", [])) == urls[3:]
    text = base64.b64decode(document["content"][0]["attachment"].get("data", "")).decode()
    for fact in facts:
        _, offset, length = (each.get("valueInteger") for each in fact["extension"][0]["extension"])
        concept = next(each for each in elements(fact) if "coding" in each and "text" in each)
        assert text[offset : offset + length].split() == concept["text"].split()
    return facts


def gist(resource):
    concept = resource.get("verificationStatus") or resource.get("relationship")
    status = concept["coding"][0]["code"] if concept else resource.get("status", "")
    return f"{resource['resourceType']} {status}".strip()


CASES = [
    ("She has asthma.", ["Condition confirmed"]),
    ("Denies rash.", ["Condition refuted"]),
    ("Cannot rule out stroke.", ["Condition provisional"]),
    ("Return if a rash develops.", []),
    ("Her mother had a stroke.", ["FamilyMemberHistory MTH"]),
    ("No family history of stroke.", []),
    ("Her roommate has asthma.", []),
    ("Her mother takes warfarin.", []),
    ("A biopsy was done.", ["Procedure completed"]),
    ("No biopsy was done.", ["Procedure not-done"]),
    ("Takes painaway 5 mg po daily.", ["MedicationStatement active"]),
    ("She is not taking warfarin.", ["MedicationStatement not-taken"]),
    ("Warfarin was stopped.", ["MedicationStatement stopped"]),
    ("Allergies: penicillin", ["AllergyIntolerance confirmed"]),
    ("Bleed due to warfarin.", ["Condition confirmed", "MedicationStatement active", "AdverseEvent"]),
    ("The bleed was not due to warfarin.", ["Condition confirmed", "MedicationStatement active"]),
    ("History of stroke.", ["Condition confirmed"]),
    ("", []),
]


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    about = {"subject_id": "患者 1", "visit_id": "v 1", "time": "2024-03-01 08:00"}
    rows = [{"note_id": f"note {number}", "text": text, **about} for number, (text, _) in enumerate(CASES)]
    return Annotation(tmp_path_factory.mktemp("bundles"), rows)


@pytest.mark.parametrize("number", range(len(CASES)), ids=[text for text, _ in CASES])
def test_only_facts_read_as_facts(annotated, number):
    facts = check(annotated.bundles[number])
    assert list(map(gist, facts)) == CASES[number][1]
    assert not any(re.match("(onset|effective|performed)(DateTime|Period)", name) for fact in facts for name in fact)


def test_a_dosage_and_a_suspect(annotated):
    [statement] = check(annotated.bundles[10])
    [dosage] = statement["dosage"]
    assert dosage["doseAndRate"] == [{"doseQuantity": {"value": 5, "unit": "mg"}}]
    assert (dosage["route"]["coding"][0]["code"], dosage["timing"]["code"]["text"]) == ("26643006", "daily")
    _, drug, event = check(annotated.bundles[14])
    assert event["suspectEntity"] == [{"instance": {"reference": f"urn:uuid:{drug['id']}"}}]


def test_imported_again_only_the_patients_present_facts_are_events(annotated, tmp_path):
    store = ingest(tmp_path, annotated.out)
    assert store.codes >= {"ICD10/J45", "SNOMED/86273004", "Allergy/RxNorm/7980"}
    assert store.codes.isdisjoint({"ICD10/R21", "SNOMED/230690007", "RxNorm/7980"})
    assert store.of("ICD10/K92.2", "time", "known_at", "origin", "billed") == 2 * [
        (datetime(2024, 3, 1), end_of(2024, 3, 1), "note", False)
    ]
    assert len(store.of("RxNorm/11289", "time")) == 2
    assert len(store.people()) == 1


@pytest.mark.parametrize("no_text", [False, True])
def test_notes_with_no_patient_or_time_import_again(tmp_path, no_text):
    done = Annotation(tmp_path, [{"note_id": id, "text": "Asthma.\r\nA biopsy."} for id in "ab"], no_text=no_text)
    store = ingest(tmp_path, done.out / "bundles.ndjson")
    assert (len(store.people()), store.ledger["Condition"]) == (2, (2, {"history with no date": 2}))
    assert no_text or store.notes("text", "time") == dict.fromkeys("ab", ("Asthma.\r\nA biopsy.", None))


def test_case_reports_validate_and_import_again(tmp_path, shared_data):
    adverso.annotate(shared_data / "pmc-case-reports" / "full-articles.jsonl.gz", tmp_path / "out")
    lines = (tmp_path / "out" / "bundles.ndjson").read_bytes().splitlines()
    assert sum(len(check(json.loads(line))) for line in lines[::5]) > 200
    assert len(ingest(tmp_path, tmp_path / "out" / "bundles.ndjson").notes()) == len(lines) == 46
