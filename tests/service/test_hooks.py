"""CDS Hooks against real runs, a real store and a FHIR server on loopback."""

import re
from contextlib import closing
from copy import copy, deepcopy
from dataclasses import replace
from datetime import datetime, time, timedelta
from types import SimpleNamespace
from uuid import UUID, uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from fhir_records import Hospital, bundle
from fhir_server import fhir_server
from markdown_it import MarkdownIt
from serving import machine_client
from sqlalchemy import select

import adverso
from adverso.errors import AdversoError
from adverso.runs.vocabulary import has_note_facts
from adverso.service.database import tables
from adverso.service.database.connection import Database
from adverso.service.hooks import cards, prefetch
from adverso.service.live.assessment import Assessment, Order, Reason
from adverso.service.live.model import live_models
from adverso.service.live.record import LiveRecord
from adverso.service.machines.config import Config
from adverso.service.machines.start import described
from adverso.service.workbench import Workbench
from adverso.sources.fhir.layouts import ITEMS, LAYOUTS
from adverso.store.schema import CODES_FILE
from adverso.store.store import Store

SIGN, SELECT, VIEW = "ulcer-order-sign", "ulcer-order-select", "next-patient-view"
TEMPLATES = {key: query.template for key, query in prefetch.queries().items()}
FAILURE = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": "exception"}]}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hooks")
    adverso.simulate(folder / "omop", patients=1500)
    adverso.ingest(folder / "omop", folder / "training")
    quick = {"models": ["logistic"], "evaluation": "holdout", "importance": False, "threshold": 0.001}
    study = yaml.safe_load(adverso.new("nsaid-ulcer")) | quick
    adverso.run(study, folder / "training", folder / "ulcer")
    forecast = {"kind": "forecast", "score": {"codes": ["LOINC/718-7"]}, "below": 13}
    adverso.run(forecast | quick | {"models": ["carry_forward"]}, folder / "training", folder / "next")
    hospital = Hospital(folder / "omop")
    products = hospital.products(study["exposure"]["ids"])
    rows = pq.read_table(folder / "ulcer" / "cohort.parquet").to_pylist()[:200]
    charts = [hospital.chart(row["subject_id"], row["prediction_time"], products) for row in rows]
    charts = [chart for chart in charts if chart.at.time() != time()]
    chart = max(charts, key=lambda chart: len(chart.rows["measurement"]))
    adverso.ingest(hospital.write_omop([chart], folder / "cut", signed=False), folder / "store")
    store = Store(folder / "store")
    with closing(Database(folder / "hooks.sqlite")) as database:
        models = live_models([folder / "ulcer", folder / "next"], store)
        yield SimpleNamespace(hospital=hospital, chart=chart, bench=Workbench(database, store, models=models))


class Caller:
    """Checks every reply against the specification."""

    def __init__(self, world, changes=None, **config):
        self.bench = copy(world.bench)
        self.bench.fhir, self.bench.config = world.bench.fhir, Config.checked(config, "config")
        self.bench.models = {name: copy(model) for name, model in world.bench.models.items()}
        vars(self.bench.models["ulcer"]).update(changes or {})
        self.client = machine_client(self.bench)

    def services(self):
        reply = self.client.get("/cds-services").json()
        assert_nothing_empty(reply)
        assert all({"id", "hook", "description"} <= set(service) for service in reply["services"])
        return {service["id"]: service for service in reply["services"]}

    def cards(self, request, service=SIGN):
        response = self.client.post(f"/cds-services/{service}", json=request)
        assert response.status_code == 200, response.text
        assert set(response.json()) == {"cards"}
        for card in response.json()["cards"]:
            assert_valid(card)
        return response.json()["cards"]

    def refusal(self, request, status=412, service=SIGN):
        response = self.client.post(f"/cds-services/{service}", json=request)
        assert response.status_code == status, response.text
        return response.json()["detail"]

    def recorded(self, request):
        assert self.bench.monitor.flush()
        calls = tables.hook_calls
        with self.bench.database.reading() as connection:
            return connection.execute(select(calls).where(calls.c.hook_instance == request["hookInstance"])).one()

    def risk(self, request):
        request = request | {"hookInstance": str(uuid4())}
        self.cards(request)
        return self.recorded(request).risk


def assert_nothing_empty(value):
    assert value not in (None, "", [], {})
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        assert_nothing_empty(part)


def assert_valid(card):
    assert_nothing_empty(card)
    assert set(card) <= {"uuid", "summary", "detail", "indicator", "source", "overrideReasons", "extension"}
    assert len(card["summary"].encode("utf-16-le")) // 2 < 140
    assert card["indicator"] in ("info", "warning", "critical")
    assert card["source"]["label"] and UUID(card["uuid"])
    assert all({"code", "system", "display"} == set(reason) for reason in card.get("overrideReasons", []))


@pytest.fixture
def sent(world):
    return world.hospital.hook_request(world.chart, prefetch=TEMPLATES)


@pytest.fixture
def bare(world):
    return world.hospital.hook_request(world.chart)


@pytest.fixture(scope="module")
def true_risk(world):
    return Caller(world).risk(world.hospital.hook_request(world.chart))


@pytest.fixture
def server(world):
    with fhir_server(world.hospital.resources(world.chart)) as running:
        yield running


def naming(server, request):
    grant = {"access_token": "secret", "token_type": "Bearer", "expires_in": 300, "scope": "user/*.read"}
    return request | {"fhirServer": server.base, "fhirAuthorization": grant | {"subject": "adverso"}}


def drafts_of(request):
    return prefetch.resources(request["context"]["draftOrders"])


def add(request, key, resource):
    request["prefetch"][key] = bundle([*prefetch.resources(request["prefetch"][key]), resource], "searchset")


def problem(world, code, when):
    return {
        "resourceType": "Condition",
        "id": uuid4().hex,
        "subject": {"reference": f"Patient/{world.chart.id}"},
        "category": [{"coding": [{"code": "problem-list-item"}]}],
        "code": {"coding": [{"system": "http://snomed.info/sct", "code": code}]},
        "onsetDateTime": when.date().isoformat(),
    }


def test_discovery_asks_for_every_type_that_an_import_makes_events_of(world):
    services = Caller(world).services()
    hooks = {name: service["hook"] for name, service in services.items()}
    assert hooks == {SIGN: "order-sign", SELECT: "order-select", VIEW: "patient-view"}
    templates = services[SIGN]["prefetch"].values()
    assert {re.match(r"\w+", each)[0] for each in templates} == set(LAYOUTS) - {*ITEMS, "DocumentReference"}
    assert {token for each in templates for token in re.findall("{{(.*?)}}", each)} == {"context.patientId"}
    assert "claim" not in Caller(world, hooks={"not_kept": "Claim"}).services()[SIGN]["prefetch"]
    assert "prefetch" not in Caller(world, record="store").services()[SIGN]
    with pytest.raises(AdversoError, match="'Claims' is not a type"):
        Config.checked({"hooks": {"not_kept": ["Claims"]}}, "config")


def test_a_card_has_the_risk_its_reasons_and_its_origin(world, sent, bare, true_risk):
    caller, model = Caller(world), world.bench.models["ulcer"]
    [card] = caller.cards(sent)
    call = caller.recorded(sent)
    assert call.risk == pytest.approx(true_risk, abs=1e-5)
    assert (call.card, call.time, call.fired, call.shown) == (card["uuid"], world.chart.at, True, True)
    assert card["summary"].startswith(f"Synthetic model: Risk {true_risk:.1%} (usual {model.usual_risk:.1%})")
    assert model.version in card["detail"] and re.search("\n- (Raises|Lowers) it: ", card["detail"])
    assert card["overrideReasons"]
    assert f"the store, which ends on {world.bench.store.extract_date}" in caller.cards(bare)[0]["detail"]


def test_only_a_threshold_that_the_user_set_and_the_risk_reaches_fires(world, bare, true_risk):
    assert Caller(world, {"threshold": true_risk}).cards(bare)
    assert not Caller(world, {"threshold": true_risk + 1e-4}).cards(bare)
    assert "Youden" not in str(described(world.bench)["notices"])
    youden = Caller(world, {"threshold": None})
    assert not youden.cards(bare)
    assert "never gives a risk card" in youden.services()[SIGN]["description"]
    assert "ulcer: It never gives a risk card" in str(described(youden.bench)["notices"])


def test_another_drug_gets_no_card_and_asks_for_no_record(world, server):
    request = naming(server, world.hospital.hook_request(world.chart, "order-select")) | {"prefetch": {"a": None}}
    other = deepcopy(drafts_of(request)[0]) | {"id": "other"}
    other["medicationCodeableConcept"] = {
        "coding": [{"system": "http://www.nlm.nih.gov/research/umls/rxnorm", "code": "7646"}]
    }
    request["context"]["draftOrders"]["entry"].append({"resource": other})
    caller = Caller(world, fhir_servers=server.base)
    unselected = request | {"context": request["context"] | {"selections": ["MedicationRequest/other"]}}
    assert caller.cards(unselected, SELECT) == [] and server.requests == []
    assert caller.recorded(request).standing == "not_exposed"
    assert caller.cards(request, SELECT)


def test_a_patient_outside_the_population_gets_no_card(world, sent):
    sent["prefetch"]["patient"]["birthDate"] = f"{world.chart.at.year - 16}-01-01"
    assert Caller(world).cards(sent) == []
    assert Caller(world).recorded(sent).standing == "left_out"


@pytest.mark.parametrize("threshold", [0.99, None])
def test_an_earlier_event_gets_a_card_whatever_the_threshold(world, sent, threshold):
    add(sent, "condition", problem(world, "13200003", world.chart.at - timedelta(days=40)))
    [card] = Caller(world, {"threshold": threshold}).cards(sent)
    assert "earlier event" in card["summary"] and "%" not in card["summary"] + card["detail"]


def test_a_record_of_unknown_codes_gets_neither_a_risk_nor_silence(world, sent):
    for number in range(2 * len(world.hospital.resources(world.chart))):
        add(sent, "condition", problem(world, f"99{number}99", world.chart.at - timedelta(days=3 + number)))
    [card] = Caller(world).cards(sent)
    assert card["indicator"] == "info" and "does not mean that the risk is low" in card["detail"]
    assert Caller(world).recorded(sent).risk is None


@pytest.mark.parametrize(
    "drug",
    [
        {"coding": [{"system": "urn:pharmacy", "code": "77123", "display": "Painaway"}]},
        {"coding": [{"system": "http://www.nlm.nih.gov/research/umls/rxnorm", "code": "99999999"}], "text": "Painaway"},
        {"text": "Painaway"},
    ],
)
def test_an_order_of_an_unknown_drug_is_not_met_with_silence(world, sent, drug):
    caller, entries = Caller(world), sent["context"]["draftOrders"]["entry"]
    entries.append({"resource": drafts_of(sent)[0] | {"id": "other", "medicationCodeableConcept": drug}})
    assert caller.cards(sent | {"hookInstance": str(uuid4())})[0]["source"]["topic"]["code"] == "risk"
    del entries[:-1]
    [card] = caller.cards(sent)
    assert (card["indicator"], card["source"]["topic"]["code"]) == ("info", "no-estimate")
    assert "drug code is unknown" in card["detail"] and "Ordered: Painaway" in card["detail"]
    assert (caller.recorded(sent).standing, caller.recorded(sent).risk) == ("declined", None)


def test_silent_mode_records_what_would_have_fired(world, sent):
    caller = Caller(world, silent=True)
    assert caller.cards(sent) == []
    assert (caller.recorded(sent).fired, caller.recorded(sent).shown) == (True, False)


def test_a_pended_draft_sees_newer_facts_unless_the_server_only_replays(world, sent, true_risk):
    add(sent, "condition", problem(world, "13200003", world.chart.at + timedelta(days=3)))
    caller = Caller(world, timezone="Pacific/Kiritimati")
    caller.cards(sent)
    call = caller.recorded(sent)
    assert abs(call.time - (call.received_at + timedelta(hours=14))) < timedelta(minutes=1) and call.risk is None
    assert Caller(world, hooks={"replay": True}).risk(sent) == pytest.approx(true_risk, abs=1e-5)


def test_an_old_order_with_a_date_alone_is_replayed_at_the_start_of_that_day(world, bare):
    day = world.chart.at.date() + timedelta(days=1)
    for draft in drafts_of(bare):
        draft["authoredOn"] = day.isoformat()
    [card] = Caller(world).cards(bare)
    assert f"As of {day} 00:00" in card["detail"]


@pytest.mark.parametrize("days", [0, 20])
def test_a_live_draft_is_not_scored_from_a_stale_store(world, bare, server, days):
    for draft in drafts_of(bare):
        draft["authoredOn"] = (datetime.now() - timedelta(days=days)).isoformat(timespec="seconds") + "Z"
    assert f"ends on {world.bench.store.extract_date}" in Caller(world).refusal(bare)
    assert Caller(world).recorded(bare).standing == "declined"
    Caller(world, hooks={"store_days": 36_525}, fhir_servers=server.base).cards(naming(server, bare))
    assert not server.requests
    Caller(world, fhir_servers=server.base).cards(naming(server, bare))
    assert server.requests


def test_an_old_draft_is_not_replayed_from_a_store_that_ends_long_before_it(world, bare):
    for draft in drafts_of(bare):
        draft["authoredOn"] = (world.chart.at + timedelta(days=60)).isoformat(timespec="seconds") + "Z"
    assert "needs a refresh" in Caller(world).refusal(bare)


def test_a_forecast_answers_patient_view(world, sent):
    request = sent | {"hook": "patient-view", "context": {"userId": "Practitioner/1", "patientId": world.chart.id}}
    [card] = Caller(world, hooks={"replay": True}).cards(request, VIEW)
    assert "the next visit" in card["summary"]
    assert "needs a refresh" in Caller(world).refusal(request | {"prefetch": None}, service=VIEW)


def test_null_means_no_data(world, sent, true_risk):
    sent["prefetch"] = {key: None if given.get("total") == 0 else given for key, given in sent["prefetch"].items()}
    assert None in sent["prefetch"].values()
    assert Caller(world).risk(sent) == pytest.approx(true_risk, abs=1e-5)
    sent["prefetch"]["patient"] = None
    assert "no such patient" in Caller(world).refusal(sent)


GAPS = {
    "absent": lambda page: ...,
    "failure": lambda page: FAILURE,
    "paged": lambda page: page,
    "next alone": lambda page: {key: value for key, value in page.items() if key != "total"},
    "total alone": lambda page: page | {"link": []},
    "later page": lambda page: page | {"total": None, "link": [{"relation": "previous", "url": "earlier"}]},
    "failure within": lambda page: bundle([*prefetch.resources(page), FAILURE]),
    "one match many times": lambda page: page | {"link": [], "entry": page["entry"][:1] * page["total"]},
    "no bundle": lambda page: "none",
    "entries without resources": lambda page: {"resourceType": "Bundle", "entry": [{"fullUrl": "Observation/1"}]},
}


@pytest.mark.parametrize("gap", GAPS)
def test_a_gap_is_filled_from_a_listed_server_or_refused(world, sent, server, true_risk, gap):
    sent["prefetch"]["observation"] = GAPS[gap](server.search("Observation", world.chart.id))
    sent["prefetch"] = {key: given for key, given in sent["prefetch"].items() if given is not ...}
    caller = Caller(world, fhir_servers=server.base + "/")
    assert "observation, and the call names no fhirServer" in caller.refusal(sent)
    assert caller.risk(naming(server, sent)) == pytest.approx(true_risk, abs=1e-5)
    assert all("Observation" in path and token == "Bearer secret" for path, token in server.requests)


def test_a_draft_may_point_to_its_drug(world, sent, server, true_risk):
    for draft in drafts_of(sent):
        code = draft.pop("medicationCodeableConcept")
        server.resources.append({"resourceType": "Medication", "id": draft["id"], "code": code})
        draft["medicationReference"] = {"reference": f"Medication/{draft['id']}"}
    caller = Caller(world, fhir_servers=server.base)
    assert "Medication" in caller.refusal(sent)
    assert caller.risk(naming(server, sent)) == pytest.approx(true_risk, abs=1e-5)


def test_nothing_is_sent_outside_the_listed_base(world, sent, server, monkeypatch):
    with fhir_server() as other:
        caller, base = Caller(world, fhir_servers=server.base), server.base
        page = sent["prefetch"]["observation"] = server.search("Observation", world.chart.id)
        for url in (other.base, f"{base}2", f"{base}/..", f"{base}/Patient", f"{base}?", base.removesuffix("/fhir")):
            assert "not listed" in caller.refusal(naming(server, sent) | {"fhirServer": url})
        good = page["link"][0]["url"]
        for ending in ("2/Observation", "/../x", "/%2e%2e/x", "/..;/x", "/a\\..\\x", "//x", "/x#y", "/x\n"):
            page["link"][0]["url"] = base + ending
            assert "leads outside" in caller.refusal(naming(server, sent))
        page["link"][0]["url"] = good.replace(base, other.base)
        assert "leads outside" in Caller(world, fhir_servers=[base, other.base]).refusal(naming(server, sent))
        assert server.requests == []

        page["link"][0]["url"] = good
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, other.base.removesuffix("/fhir"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert caller.cards(naming(server, sent))
        server.instead["Observation"] = (302, {"Location": good.replace(base, other.base)}, b"")
        assert "answered 302" in caller.refusal(naming(server, sent))
        server.instead["Observation"] = (200, {}, page | {"link": [{"relation": "next", "url": other.base}]})
        assert "leads outside" in caller.refusal(naming(server, sent))
        assert other.requests == []


@pytest.mark.parametrize(
    ("limits", "instead", "words"),
    [
        ({"fetch_pages": 2}, None, "over 2 pages"),
        ({"fetch_megabytes": 0.001}, None, "over 0.001 MB"),
        ({"fetch_seconds": 0.05}, None, "over 0.05 seconds"),
        ({}, (403, {}, FAILURE), "answered 403 about Observation"),
        ({}, (200, {}, b"<html>"), "no FHIR JSON"),
        ({}, (200, {}, {"resourceType": "Bundle", "total": 3}), "only part"),
    ],
)
def test_a_record_that_the_server_does_not_give_whole_is_refused(world, sent, server, limits, instead, words):
    del sent["prefetch"]["observation"]
    server.page_size, server.delay = 1, 0.2 if "fetch_seconds" in limits else 0
    server.instead = {"Observation": instead} if instead else {}
    detail = Caller(world, fhir_servers=server.base, hooks=limits).refusal(naming(server, sent))
    assert words in detail and "secret" not in detail and server.base not in detail


def test_a_wrong_call_is_told_why(world, bare):
    caller, context = Caller(world), bare["context"]
    assert "lists them" in caller.refusal(bare, 404, "ulcer")
    assert "answers patient-view" in caller.refusal(bare, 422, VIEW)
    assert "selections" in caller.refusal(bare | {"hook": "order-select"}, 422, SELECT)
    lost = {"hook": "order-select", "context": context | {"selections": ["MedicationRequest/lost"]}}
    assert "not among" in caller.refusal(bare | lost, 422, SELECT)
    assert "draftOrders" in caller.refusal(bare | {"context": {"patientId": "1"}}, 422)
    assert "another patient" in caller.refusal(bare | {"context": context | {"patientId": "other"}}, 422)
    headers = {"Content-Type": "application/json"}
    assert caller.client.post(f"/cds-services/{SIGN}", content=b'{"hook', headers=headers).status_code == 400


def test_feedback_may_repeat_and_is_kept(world, bare):
    caller, url = Caller(world), f"/cds-services/{SIGN}/feedback"
    [card] = caller.cards(bare)
    item = {"card": card["uuid"], "outcome": "overridden", "outcomeTimestamp": "2030-01-01T10:00:00.5Z"}
    item["overrideReason"] = {"reason": card["overrideReasons"][1]}
    assert caller.client.post(url, json={"feedback": [item, item]}).status_code == 200
    for wrong in ({"outcome": "accepted"}, {"outcome": "ignored"}, {"outcomeTimestamp": "0001-01-01T00:00:00+05:00"}):
        assert caller.client.post(url, json={"feedback": [item | wrong]}).status_code == 422
    caller.bench.monitor.flush()
    with caller.bench.database.reading() as connection:
        [row] = connection.execute(select(tables.card_feedback)).all()
    assert (row.card, row.outcome, row.reason) == (card["uuid"], "overridden", "Will monitor the patient")


def test_names_stay_text_and_the_summary_short(world):
    name = "# ![a](https://x.example/a) <b>`c`</b> **d** _e_ ~~f~~ &amp; \\ www.x.example a@x.example |"
    model = copy(world.bench.models["ulcer"])
    model.outcome = model.title = f"{name}\n\n> \u202e{'💊' * 100}"
    found = Assessment("scored", datetime(2020, 1, 1), "", (Order("a", name=name),), 0.5, (Reason("b", name, 1),))
    card = cards.card(str(uuid4()), "risk", model, found, None).model_dump(exclude_none=True)
    assert_valid(card)
    assert "Risk 50.0% (usual" in card["summary"] and "\u202e" not in card["summary"] + card["detail"]
    markdown = MarkdownIt().enable(["table", "strikethrough"])
    assert set(re.findall(r"<(\w+)", markdown.render(card["detail"]))) == {"p", "strong", "ul", "li"}
    inline = [part for token in markdown.parse(card["detail"]) for part in token.children or ()]
    assert "".join(part.content for part in inline).count(name) == 4
    assert not re.search(r"https://|www\.|a@", card["detail"])


def test_a_model_of_note_facts_takes_the_store_or_declines(world, sent, bare):
    assert not world.bench.models["ulcer"].needs_notes
    lacking = Caller(world, {"needs_notes": True})
    for request in (sent, bare):
        [card] = lacking.cards(request)
        assert card["source"]["topic"]["code"] == "no-estimate" and "facts in notes" in card["detail"]
    assert any("facts in notes" in notice for notice in described(lacking.bench)["notices"])
    [card] = Caller(world, {"needs_notes": True, "store_has_notes": True}).cards(sent)
    assert card["source"]["topic"]["code"] == "risk" and "came from the store" in card["detail"]


def test_a_store_is_known_to_have_note_facts(world):
    patient = world.bench.store.of_patient(str(world.chart.id))
    [shard] = patient.shards()
    origins = pa.array(["table"] * (len(shard.events) - 1) + ["note"])
    events = shard.events.set_column(shard.events.schema.get_field_index("origin"), "origin", origins)
    assert not has_note_facts(world.bench.store)
    assert has_note_facts(LiveRecord({}, {CODES_FILE: None}, {}, replace(shard, events=events)))


def test_a_card_says_when_no_store_is_served(world, sent):
    assert "no store" not in Caller(world).cards(sent)[0]["detail"]
    assert "no store" in Caller(world, {"_store": None}).cards(sent)[0]["detail"]


def test_a_washout_counts_the_period_in_the_store(world, sent):
    sent["prefetch"] = dict.fromkeys(TEMPLATES) | {"patient": sent["prefetch"]["patient"]}
    assert Caller(world).risk(sent) > 0
    assert Caller(world, {"_store": None}).risk(sent) is None


@pytest.mark.parametrize(("name", "words"), [("exposure", "never gives a card"), ("outcome", "not checked")])
def test_a_study_of_a_cohort_says_what_its_hooks_miss(world, name, words):
    saved = world.bench.models["ulcer"].saved
    sets = saved.question.sets | {name: SimpleNamespace(cohort=True)}
    caller = Caller(world, {"saved": replace(saved, question=SimpleNamespace(sets=sets))})
    assert words in caller.services()[SIGN]["description"]
    assert any(words in notice for notice in described(caller.bench)["notices"])
    assert words not in Caller(world).services()[SIGN]["description"]
