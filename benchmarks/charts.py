"""A server with two models and patients with long records, and the requests that score them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import count, cycle
from pathlib import Path
from uuid import uuid4

import httpx
import pyarrow.parquet as pq

from benchmarks.bench import Bench
from benchmarks.groups import studies
from benchmarks.job import ingest
from benchmarks.server import Server, new_database, serving
from tests.fhir_records import EVENTS, TIMED, VISITS, Chart, Hospital, bundle

_TRAINING_PATIENTS, _PATIENTS, _DONORS = 1500, 12, 200
# Only speed matters, so the transformer is barely trained.
_MODELS = {
    "counts": {"models": ["logistic", "boosting"]},
    "paper": {"models": ["trajectory"], "trajectory": {"size": "paper", "pretrain": False, "minutes": 0.02}},
}


@dataclass(frozen=True)
class Route:
    """One model, asked in one way about each patient."""

    name: str
    path: str
    bodies: list[bytes]

    def request(self, web: httpx.Client, number: int) -> httpx.Request:
        body = self.bodies[number % len(self.bodies)]
        if self.path != "/api/risk":
            body = f'{{"hookInstance": "{uuid4()}", '.encode() + body[1:]
        return web.build_request("POST", self.path, content=body)


def require_risk(reply: httpx.Response) -> None:
    """A refusal is quick, and must not be timed as an answer."""
    answer = reply.raise_for_status().json()
    topics = [card["source"]["topic"]["code"] for card in answer.get("cards", ())]
    if "prediction" not in answer and topics != ["risk"]:
        raise ValueError(f"{reply.url.path} gave no risk: {reply.text[:500]}")


@dataclass(frozen=True)
class Scoring:
    server: Server
    key: str
    database: Path
    routes: list[Route]

    def client(self) -> httpx.Client:
        return self.server.client(self.key)


def _shifted(value: str, shift: timedelta) -> str:
    return str(datetime.fromisoformat(value) + shift)[: len(value)]


def _lengthened(chart: Chart, events: int, donors: Iterator[Chart], ids: Iterator[int]) -> Chart:
    """The chart with other patients' finished visits moved into its past."""
    room = events - sum(len(chart.rows[table]) for table in TIMED)
    while room > 0:
        donor = next(donors)
        shift = chart.at.date() - donor.at.date() - timedelta(days=2)
        visits = {row["visit_occurrence_id"]: str(next(ids)) for row in donor.rows[VISITS] if row["visit_end_date"]}
        for table in (VISITS, *EVENTS):
            for row in [row for row in donor.rows[table] if row["visit_occurrence_id"] in visits][:room]:
                moved = {name: _shifted(value, shift) for name, value in row.items() if "_date" in name and value}
                own = {f"{table}_id": str(next(ids)), "visit_occurrence_id": visits[row["visit_occurrence_id"]]}
                chart.rows[table].append(row | moved | own | {"person_id": chart.id})
                room -= 1
    return chart


def _charts(hospital: Hospital, run: Path, events: int) -> list[Chart]:
    products = hospital.products(studies.template("nsaid-ulcer")["exposure"]["ids"])
    orders = [
        row for row in pq.read_table(run / "cohort.parquet").to_pylist() if row["prediction_time"].time() != time()
    ]
    charts = [hospital.chart(row["subject_id"], row["prediction_time"], products) for row in orders[:_DONORS]]
    donors, ids = cycle(charts[_PATIENTS:]), count(10**7)
    return [_lengthened(chart, events, donors, ids) for chart in charts[:_PATIENTS]]


def _routes(hospital: Hospital, charts: list[Chart], runs: dict[str, Path], prefetch: dict[str, str]) -> list[Route]:
    def hook(chart: Chart, templates: dict[str, str] | None) -> bytes:
        request = hospital.hook_request(chart, prefetch=templates)
        return json.dumps({name: part for name, part in request.items() if name != "hookInstance"}).encode()

    def api(chart: Chart, model: str, with_record: bool) -> bytes:
        keys = {"model": model, "patient_id": chart.id, "orders": hospital.draft_orders(chart)}
        return json.dumps(keys | ({"record": bundle(hospital.resources(chart))} if with_record else {})).encode()

    routes = []
    for source, templates in (("store", None), ("FHIR", prefetch)):
        hooks = [hook(chart, templates) for chart in charts]
        for name, run in runs.items():
            risks = [api(chart, run.name, bool(templates)) for chart in charts]
            routes.append(Route(f"`order-sign`, {name}, {source}", f"/cds-services/{run.name}-order-sign", hooks))
            routes.append(Route(f"`/api/risk`, {name}, {source}", "/api/risk", risks))
    return sorted(routes, key=lambda route: route.name)


@contextmanager
def scoring(bench: Bench, events: int) -> Iterator[Scoring]:
    """Each patient has so many events. Every hook gives a card with its reasons, which is the slowest path."""
    keys = {"importance": False, "threshold": 0.001}
    runs = {
        name: studies.running(bench, "predict", _TRAINING_PATIENTS, name, **keys, **own).output()
        for name, own in _MODELS.items()
    }
    hospital = Hospital(studies.simulating(bench, "predict", _TRAINING_PATIENTS).output())
    charts, folder = _charts(hospital, runs["counts"], events), bench.work / f"scoring-{events}"
    store = ingest(hospital.write_omop(charts, folder / "omop", signed=False), folder / "store").output()
    database, config = folder / "review.sqlite", bench.yaml_file("hooks", {"hooks": {"replay": True}})
    key = new_database(database)
    with serving(list(runs.values()), data=store, database=database, config=config, no_queue=True) as server:
        with server.client(key) as web:
            prefetch = web.get("/cds-services").raise_for_status().json()["services"][0]["prefetch"]
        yield Scoring(server, key, database, _routes(hospital, charts, runs, prefetch))
