"""The hooks, the scoring API and the monitoring page, over HTTP."""

import time
from contextlib import closing
from dataclasses import replace
from itertools import count, repeat

from adverso.service.database.connection import Database
from benchmarks.bench import Bench
from benchmarks.charts import Scoring, require_risk, scoring
from benchmarks.groups.review import sign_in
from benchmarks.server import COLUMNS, Timer
from benchmarks.sources import calls
from benchmarks.table import Table

_NOTE = "No fever or cough. A rash came on day 3 of amoxicillin 500 mg, which was stopped. Her mother has asthma. "
_CHARACTERS_AN_EVENT, _CALLS_AN_EVENT = 5, 5  # the other inputs grow with the record


def _time_monitor(timer: Timer, served: Scoring, size: int) -> None:
    with served.client() as web, closing(Database(served.database)) as database:
        model = web.get("/api/models").raise_for_status().json()["models"][0]
        calls.fill(database, model["id"], model["version"], size)
    with served.server.client() as web:
        sign_in(web)
        page, last = web.build_request("GET", "/monitor", params={"days": 365}), time.monotonic() + 120
        while "Reload in a moment" in web.send(page).text:
            if time.monotonic() > last:
                raise TimeoutError("The monitoring page is still at work.")
            time.sleep(0.5)
        replace(timer, label=f"{size:,} calls").requests("`/monitor`, a year", web, repeat(page))


def requests(bench: Bench, table: Table) -> None:
    table.columns = COLUMNS
    for events in bench.sizes(1000, smoke=150):
        label = f"{events:,} events"
        with table.step(label), scoring(bench, events) as served, served.client() as web:
            timer = Timer(bench, table, served.server, label)
            timer.requests("Baseline: listing the hooks", web, repeat(web.build_request("GET", "/cds-services")))
            for route in served.routes:
                timer.requests(route.name, web, (route.request(web, number) for number in count()), require_risk)
            size = events * _CHARACTERS_AN_EVENT
            note = web.build_request("POST", "/api/annotations", json={"text": (_NOTE * events)[:size]})
            replace(timer, label=f"{size:,} characters").requests("`/api/annotations`", web, repeat(note))
            _time_monitor(timer, served, events * _CALLS_AN_EVENT)
