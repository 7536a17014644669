"""One hook call: the orders first, then the record, the assessment and the card."""

import re
from datetime import date, datetime

from adverso.errors import AdversoError
from adverso.service.hooks.cards import card, topic_of
from adverso.service.hooks.fetch import FHIR_ID, FhirServer
from adverso.service.hooks.messages import Card, HookRequest
from adverso.service.hooks.moment import hospital_now, replayed_time
from adverso.service.hooks.prefetch import Query, Resource, is_answer, is_whole, link, queries, resources
from adverso.service.live.assessment import Assessment, Order, RecordError
from adverso.service.live.model import LiveModel
from adverso.service.workbench import Workbench
from adverso.store.store import Store


class Call:
    def __init__(self, bench: Workbench, model: LiveModel, request: HookRequest) -> None:
        self._bench, self._model, self._request = bench, model, request
        self._settings, self._patient_id = bench.config.hooks, request.context.patientId
        self._now = hospital_now(bench.config.timezone)
        self._server = FhirServer(request, bench.config.fhir_servers, self._settings)
        self._beside: list[Resource] = []  # the Medications and Encounters that drafts may point to
        self._store_end: date | None = None  # set where the record comes from the store

    def cards(self) -> list[Card]:
        try:
            assessment = self._assess()
        except AdversoError:  # its words may quote a resource, so they go to the caller alone
            self._record(Assessment("declined", self._now, "The orders or the whole record could not be had."), False)
            raise
        topic = topic_of(self._model, assessment)
        uuid = self._record(assessment, fired=topic is not None)
        if topic is None or self._bench.config.silent:
            return []
        return [card(uuid, topic, self._model, assessment, self._store_end)]

    def _record(self, assessment: Assessment, fired: bool) -> str:
        request, shown = self._request, fired and not self._bench.config.silent
        return self._bench.monitor.called(
            self._model, request.hook, request.hookInstance, self._patient_id, assessment, fired, shown
        )

    def _assess(self) -> Assessment:
        if self._request.hook == "patient-view":
            patient, _ = self._patient(None)
            return self._model.assess(patient, None if self._settings.replay else self._now, None)
        drafts, selections = self._drafts()
        orders = self._orders(drafts, selections)
        if not self._model.in_exposure(orders):
            return self._model.unexposed(orders, self._now)
        patient, past = self._patient(self._bench.fhir.order_time(drafts) or _day_written(drafts))
        if self._store_end is None:  # the record's Encounters tell which stay an order belongs to
            orders = self._bench.fhir.orders(drafts, selections, self._beside)
        return self._model.assess(patient, past or self._now, orders)

    def _drafts(self) -> tuple[Resource, list[str] | None]:
        context = self._request.context
        assert context.draftOrders is not None
        if names_another_patient(context.draftOrders, self._patient_id):
            raise AdversoError("A draft order is for another patient than context.patientId. Check the call.")
        if self._request.hook != "order-select":
            return context.draftOrders, None
        sent = {f"MedicationRequest/{draft.get('id')}" for draft in resources(context.draftOrders)}
        if any(re.fullmatch(f"MedicationRequest/{FHIR_ID}", each) for each in set(context.selections or ()) - sent):
            raise AdversoError("A selected order is not among context.draftOrders. Send it there.")
        return context.draftOrders, context.selections

    def _orders(self, drafts: Resource, selections: list[str] | None) -> list[Order]:
        """A draft may only point to its drug, which is then sought in the prefetch and on the FHIR server."""
        pointers = {_reference(draft, "medicationReference") for draft in resources(drafts)}
        wanted = {pointer for pointer in pointers if re.fullmatch(f"Medication/{FHIR_ID}", pointer)}
        if not pointers - {""}:
            return self._bench.fhir.orders(drafts, selections)
        sent = [each for answer in (self._request.prefetch or {}).values() for each in resources(answer)]
        drugs = self._beside = [each for each in sent if each.get("resourceType") == "Medication"]
        try:
            return self._bench.fhir.orders(drafts, selections, drugs)
        except RecordError:
            wanted -= {f"{each.get('resourceType')}/{each.get('id')}" for each in (*drugs, *resources(drafts))}
            if not wanted:
                raise
        reads = dict.fromkeys(Query("Medication", pointer, is_search=False) for pointer in wanted)
        drugs += self._server.complete(reads, "A draft order points to a Medication that was not sent")
        return self._bench.fhir.orders(drafts, selections, drugs)

    def _patient(self, authored: datetime | None) -> tuple[Store, datetime | None]:
        """The whole record, and the time of the order if the call replays one."""
        store, lack = self._bench.store, None
        if not self._request.prefetch or self._bench.config.record == "store" or self._model.store_has_notes:
            lack = "No store has the patient, the prefetch is not whole"
            if store and store.has_patient(self._patient_id):
                patient = store.of_patient(self._patient_id)
                past = replayed_time(authored, self._now, patient, self._settings)
                age = ((past or self._now).date() - store.extract_date).days
                if self._settings.replay or age <= self._settings.store_days:
                    self._store_end = store.extract_date
                    return patient, past
                lack = (
                    f"The store needs a refresh (it ends on {store.extract_date}, and hooks.store_days is "
                    f"{self._settings.store_days}), the prefetch is not whole"
                )
        documents = self._documents(lack)
        self._beside += [
            each for page in documents for each in resources(page) if each.get("resourceType") == "Encounter"
        ]
        patient = self._bench.fhir.patient(documents, self._patient_id)
        return patient, replayed_time(authored, self._now, patient, self._settings)

    def _documents(self, lack: str | None) -> list[Resource]:
        prefetch, asked = self._request.prefetch or {}, queries(self._settings.not_kept)
        if prefetch.get("patient", {}) is None:
            raise RecordError("The prefetch says that there is no such patient. Check context.patientId.")
        whole, wanted = [], dict[str, Resource | None]()
        for key, query in asked.items():
            if (given := prefetch.get(key, {})) is None:
                continue
            if not is_answer(query, given):
                wanted[key] = None
            elif is_whole(query, [given]):
                whole.append(given)
            else:
                wanted[key] = given if link(given, "next") and not link(given, "previous", "prev") else None
        if not wanted:
            return whole
        lack = lack or f"The prefetch lacks all or part of {', '.join(wanted)}"
        return whole + self._server.complete({asked[key]: first for key, first in wanted.items()}, lack)


def names_another_patient(drafts: Resource, patient_id: str) -> bool:
    named = (re.search(r"(?:^|/)Patient/([^/]+)", _reference(draft, "subject")) for draft in resources(drafts))
    return any(each and each[1] != patient_id for each in named)


def _day_written(drafts: Resource) -> datetime | None:
    """An order with a date and no time is at the start of its day, as in a study."""
    try:
        return max(datetime.fromisoformat(each["authoredOn"]) for each in resources(drafts) if _is_dated(each))
    except ValueError:  # none has one
        return None


def _is_dated(draft: Resource) -> bool:
    is_drug = draft.get("resourceType") == "MedicationRequest"
    return is_drug and bool(re.fullmatch(r"\d{4}-\d\d-\d\d", str(draft.get("authoredOn"))))


def _reference(resource: Resource, field: str) -> str:
    pointer = resource.get(field)
    return str(pointer.get("reference") or "") if isinstance(pointer, dict) else ""
