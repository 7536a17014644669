"""The review pages over HTTP, with two queues: a screen's, with notes, and a record model's, explained on demand."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, repeat

import httpx
import numpy as np
from sqlalchemy import select

from adverso.service.access import accounts
from adverso.service.database.connection import Database, now
from adverso.service.database.tables import cases, users, verdicts
from adverso.service.review.verdict import Verdict
from benchmarks.bench import Bench
from benchmarks.job import Job, ingest
from benchmarks.server import COLUMNS, PASSWORD, USER, Timer, new_database, serving
from benchmarks.sources import reviewed
from benchmarks.table import Table

_EVENTS_A_CASE = 100
_FILTERS = [
    {},
    {"status": "all"},
    {"status": "confirmed"},
    {"origin": "sample"},
    {"reaction": "rash"},
    {"drug": "cillin"},
    {"min_score": 0.01, "max_score": 11},
    {"since": "2019-01-01", "until": "2020-06-30"},
    {"origin": "flagged", "reaction": "r", "drug": "n", "min_score": 0, "since": "2018-06-01"},
]


def _review_some(database: Database) -> None:
    """A tenth of the cases are confirmed, and another tenth have the verdict of the person who is timed."""
    other = accounts.add(database, "other", PASSWORD, "administrator", None).id
    with database.writing() as connection:
        timed = connection.scalar(select(users.c.id).where(users.c.name == USER))
        for remainder, status, people in ((0, "confirmed", [timed, other]), (1, "started", [timed])):
            chosen = cases.c.id % 10 == remainder
            ids = connection.scalars(select(cases.c.id).where(chosen)).all()
            said = verdicts.insert().values(stage="blind", at=now(), **Verdict(decision="confirmed").model_dump())
            rows = [{"case_id": n, "user_id": who, "submission": f"{n}:{who}"} for n in ids for who in people]
            connection.execute(said, rows)
            last = select(verdicts.c.id).where(verdicts.c.case_id == cases.c.id, verdicts.c.user_id + 0 == other)
            connection.execute(
                cases.update().where(chosen).values(status=status, final_verdict_id=last.scalar_subquery())
            )


def _form(page: httpx.Response) -> dict[str, str]:
    return {"csrf_token": re.findall(r'name="csrf_token" value="([^"]+)"', page.text)[0]}


def sign_in(web: httpx.Client) -> dict[str, str]:
    """Returns the fields that every form needs."""
    web.post("/sign-in", data=_form(web.get("/sign-in")) | {"name": USER, "password": PASSWORD})
    return _form(web.get("/").raise_for_status())


def _any_pages(web: httpx.Client, address: str, random: np.random.Generator) -> Iterator[httpx.Request]:
    found = [re.search(r"Page 1 of ([\d,]+)", web.get(address, params=keys).text) for keys in _FILTERS]
    lasts = [int(each[1].replace(",", "")) if each else 1 for each in found]
    for keys, last in cycle(zip(_FILTERS, lasts, strict=True)):
        yield web.build_request("GET", address, params=keys | {"page": 1 + int(random.integers(last))})


def _time_pages(timer: Timer, web: httpx.Client, listed: list) -> None:
    ask, random = web.build_request, np.random.default_rng(0)
    timer.requests("Baseline: the sign-in page", web, repeat(ask("GET", "/sign-in")))
    form = sign_in(web)
    timer.requests("Home", web, repeat(ask("GET", "/")))
    for queue, name in ((1, "Screen"), (2, "Model")):
        own, address = [case for case in listed if case.queue_id == queue], f"/queues/{queue}"
        drawn = [own[place] for place in random.permutation(len(own))]
        finding = (ask("POST", f"{address}/find", data=form | {"patient": case.subject_id}) for case in drawn)
        timer.requests(f"{name}: any page, any filter", web, _any_pages(web, address, random))
        timer.requests(f"{name}: finding a patient", web, finding)
        timer.requests(f"{name}: an unopened case", web, (ask("GET", f"/cases/{case.id}") for case in drawn))


def _at_size(bench: Bench, table: Table, size: int) -> None:
    files, folder = bench.generated("reviewed", reviewed.write, size * _EVENTS_A_CASE), bench.work / f"review-{size}"
    folder.mkdir()
    store, label = ingest(files / "source", folder / "store").output(), f"{size:,} cases"
    keys = {"kind": "labelled", "labels": str(files / "labels.csv"), "importance": False, "models": ["logistic"]}
    keys |= {"training_patients": min(size // 4, 500), "evaluation": "holdout", "threshold": {"alerts_per_1000": 1000}}
    runs = [
        Job("screen", store, out=folder / "screen").output(),
        Job("run", bench.yaml_file("reviewed", keys), data=store, out=folder / "run").output(),
    ]
    options = {"data": store, "database": folder / "review.sqlite", "sample": size // 200}
    new_database(options["database"])
    with serving(runs, **options) as server:
        Timer(bench, table, server, label).start("First start, filling both queues")
    with closing(Database(options["database"])) as database:
        _review_some(database)
        with database.reading() as connection:
            listed = connection.execute(select(cases.c.queue_id, cases.c.id, cases.c.subject_id)).all()
    with serving(runs, **options) as server, server.client() as web:
        timer = Timer(bench, table, server, label)
        timer.start("A later start")
        _time_pages(timer, web, listed)


def pages(bench: Bench, table: Table) -> None:
    table.columns = COLUMNS
    for size in bench.sizes(1200, smoke=1200):
        with table.step(f"{size:,} cases"):
            _at_size(bench, table, size)
