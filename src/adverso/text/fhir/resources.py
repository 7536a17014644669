"""Mentions and pairs as FHIR R4 resources. What R4 can't mark as no fact gets no resource."""

from datetime import date
from typing import NamedTuple

from adverso.text.facts import Annotated, Mention, Pair
from adverso.text.fhir import codes
from adverso.text.fhir.codes import Json, hl7, one_line

_SPAN = "http://hl7.org/fhir/StructureDefinition/derivation-reference"
_RECORDED = "http://hl7.org/fhir/5.0/StructureDefinition/extension-Procedure.recorded"  # R4 has no such element
_FIRST_NUMBER = 3  # the bundle, its Composition and its note come first
_BEFORE = "before the note"
_CONDITION = {"present": "confirmed", "possible": "provisional", "absent": "refuted"}
_ALLERGY = {"present": "confirmed", "possible": "unconfirmed", "absent": "refuted"}
_PROCEDURE = {"present": "completed", "possible": "unknown", "absent": "not-done"}
_DRUG = {"present": "active", "possible": "unknown", "absent": "not-taken"}
_TYPES = {"condition": "Condition", "procedure": "Procedure", "drug": "MedicationStatement"}
_NO_FAMILY = ("", "FRND")
_ASSERTED = ("present", "possible")


class Style(NamedTuple):
    """What is the same for all the bundles of a command."""

    quote: bool  # whether the note's words may appear
    today: date
    icd10: str = "ICD10"  # the edition that the dictionary's codes are from


def span(document: Json, start: int, end: int) -> Json:
    return {
        "url": _SPAN,
        "extension": [
            {"url": "reference", "valueReference": document},
            {"url": "offset", "valueInteger": start},
            {"url": "length", "valueInteger": end - start},
        ],
    }


def resource_type(mention: Mention) -> str | None:
    if mention.assertion == "hypothetical":
        return None
    if mention.experiencer != "patient":  # a FamilyMemberHistory has no way to deny or doubt
        is_history = mention.kind == "condition" and mention.assertion == "present"
        return "FamilyMemberHistory" if is_history and mention.relative not in _NO_FAMILY else None
    return "AllergyIntolerance" if mention.allergy else _TYPES[mention.kind]


class Resources:
    """The `entries` for one note's facts, and the `places` in the text where they start.

    A fact is dated only by when it was `written` down: a note's date is no onset.
    """

    def __init__(
        self,
        found: Annotated,
        stem: str,
        subject: Json,
        document: Json,
        visit: Json | None,
        written: str | None,
        style: Style,
    ) -> None:
        self.entries: list[Json] = []
        self.places: list[int] = []
        self._text, self._stem, self._subject, self._document = found.text, stem, subject, document
        self._visit, self._written, self._style = visit, written, style
        builders = {
            "Condition": self._condition,
            "Procedure": self._procedure,
            "MedicationStatement": self._statement,
            "AllergyIntolerance": self._allergy,
            "FamilyMemberHistory": self._family_history,
        }
        self._at: dict[int, Json] = {}
        for mention in found.mentions:
            if type := resource_type(mention):
                self._at[mention.start] = resource = self._add(type, mention)
                builders[type](resource, mention)
        for pair in found.pairs:
            self._link(pair)

    def _add(self, type: str, mention: Mention) -> Json:
        id = f"{self._stem}{_FIRST_NUMBER + len(self.entries):012x}"
        resource = {"resourceType": type, "id": id, "extension": [span(self._document, mention.start, mention.end)]}
        self.entries.append({"fullUrl": "urn:uuid:" + id, "resource": resource})
        self.places.append(mention.start)
        return resource

    def _concept(self, mention: Mention) -> Json:
        system = self._style.icd10 if mention.system == "ICD10" else mention.system
        coding = codes.coding(system, mention.code, mention.name)
        if self._style.quote:
            return {"coding": coding, "text": one_line(self._text[mention.start : mention.end])}
        return {"coding": coding}

    def _place(self, resource: Json, patient: str, visit: str | None, written: str | None) -> None:
        """Say whose it is, of which visit and of which day, under the names that this type has for those."""
        resource[patient] = self._subject
        if visit and self._visit:
            resource[visit] = self._visit
        if written and self._written:
            resource[written] = self._written

    def _condition(self, resource: Json, mention: Mention) -> None:
        resource["verificationStatus"] = hl7("condition-ver-status", _CONDITION[mention.assertion])
        resource["code"] = self._concept(mention)
        self._place(resource, "subject", "encounter", "recordedDate")
        if mention.historical and mention.assertion != "absent":
            resource["onsetString"] = _BEFORE

    def _procedure(self, resource: Json, mention: Mention) -> None:
        resource["status"] = _PROCEDURE[mention.assertion]
        resource["code"] = self._concept(mention)
        self._place(resource, "subject", "encounter", None)
        if self._written:
            resource["extension"].append({"url": _RECORDED, "valueDateTime": self._written})
        if mention.historical and mention.assertion != "absent":
            resource["performedString"] = _BEFORE

    def _statement(self, resource: Json, mention: Mention) -> None:
        status = _DRUG[mention.assertion]
        if status == "active":
            status = "stopped" if mention.stopped else "completed" if mention.historical else status
        resource["status"] = status
        resource["medicationCodeableConcept"] = self._concept(mention)
        self._place(resource, "subject", "context", "dateAsserted")
        dosage: Json = {}
        if mention.frequency:
            dosage["timing"] = {"code": {"text": mention.frequency}}
        if mention.route:
            dosage["route"] = codes.route(mention.route)
        if mention.dose is not None:
            quantity = {"value": mention.dose} | ({"unit": mention.unit} if mention.unit else {})
            dosage["doseAndRate"] = [{"doseQuantity": quantity}]
        if dosage:
            resource["dosage"] = [dosage]

    def _allergy(self, resource: Json, mention: Mention) -> None:
        status = "inactive" if mention.assertion == "absent" else "active"  # R4 requires one, even if refuted
        resource["clinicalStatus"] = hl7("allergyintolerance-clinical", status)
        resource["verificationStatus"] = hl7("allergyintolerance-verification", _ALLERGY[mention.assertion])
        if mention.kind == "drug":
            resource["category"] = ["medication"]
        resource["code"] = self._concept(mention)
        self._place(resource, "patient", "encounter", "recordedDate")

    def _family_history(self, resource: Json, mention: Mention) -> None:
        resource["status"] = "partial"
        self._place(resource, "patient", None, "date")
        resource["relationship"] = hl7("v3-RoleCode", mention.relative)
        resource["condition"] = [{"code": self._concept(mention)}]

    def _link(self, pair: Pair) -> None:
        drug, condition = self._at.get(pair.drug.start), self._at.get(pair.reaction.start)
        assertions = (pair.assertion, pair.drug.assertion, pair.reaction.assertion)
        if not drug or not condition or condition["resourceType"] != "Condition":
            return
        if any(assertion not in _ASSERTED for assertion in assertions):
            return
        reaction = span(self._document, pair.reaction.start, pair.reaction.end)
        if drug["resourceType"] == "AllergyIntolerance":
            manifestation = {"extension": [reaction], "manifestation": [condition["code"]]}
            drug.setdefault("reaction", []).append(manifestation)
        elif pair.reaction.assertion == "present":  # an AdverseEvent can doubt its cause, but not itself
            event = self._add("AdverseEvent", pair.reaction)
            event |= {"actuality": "actual", "event": condition["code"]}
            self._place(event, "subject", "encounter", "recordedDate")
            event["resultingCondition"] = [{"reference": "urn:uuid:" + condition["id"]}]
            suspect: Json = {"instance": {"reference": "urn:uuid:" + drug["id"]}}
            if "possible" in assertions:
                suspect["causality"] = [{"assessment": hl7("adverse-event-causality-assess", "Possible")}]
            event["suspectEntity"] = [suspect]
