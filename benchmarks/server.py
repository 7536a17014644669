"""A real `adverso serve` on loopback, and the time that it takes to answer."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np

import adverso
from benchmarks.bench import Bench
from benchmarks.job import Job
from benchmarks.table import NONE, Table
from benchmarks.timing import PeakMemory, free_port, running

COLUMNS = ["Request", "Input", "Requests", "Median ms", "95th percentile", "Server's peak GB"]
USER, PASSWORD = "timed", secrets.token_urlsafe()
_WARM_UP, _FEWEST, _MOST, _SECONDS = 2, 5, 200, 1
_LONGEST_START = 1800


def new_database(path: Path) -> str:
    """A review database with the account `USER`. Returns an API key."""
    adverso.add_user(USER, PASSWORD, role="administrator", database=path)
    return adverso.add_key(USER, database=path)["key"]


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    start_seconds: float
    start_gigabytes: float

    def client(self, key: str | None = None) -> httpx.Client:
        """A browser, or with an API key a program."""
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=120)


@contextmanager
def serving(runs: Sequence[Path], **options: object) -> Iterator[Server]:
    port, started = free_port(), time.perf_counter()
    url = f"http://127.0.0.1:{port}"
    with running(Job("serve", *runs, port=port, **options).words()) as process:
        with PeakMemory([process.pid]) as memory, httpx.Client(trust_env=False, timeout=_LONGEST_START) as web:
            while process.poll() is None:
                with suppress(httpx.NetworkError):
                    web.get(f"{url}/sign-in").raise_for_status()
                    break
                time.sleep(0.02)
            else:
                raise RuntimeError("The server did not start.")
            seconds = time.perf_counter() - started
        yield Server(url, process.pid, seconds, memory.bytes / 1e9)


@dataclass(frozen=True)
class Timer:
    """Adds the rows for one server and one size of input. One client waits for each reply."""

    bench: Bench
    table: Table
    server: Server
    label: str

    def start(self, name: str) -> None:
        self.table.add(name, self.label, 1, 1000 * self.server.start_seconds, NONE, self.server.start_gigabytes)

    def requests(
        self,
        name: str,
        web: httpx.Client,
        requests: Iterable[httpx.Request],
        check: Callable[[httpx.Response], object] = httpx.Response.raise_for_status,
    ) -> None:
        """Each row has about the same time, so slow requests are fewer. Building one is not timed."""
        with self.table.step(f"{name}, {self.label}"), PeakMemory([self.server.pid]) as memory:
            seconds: list[float] = []
            for request in requests:
                started = time.perf_counter()
                reply = web.send(request)
                seconds.append(time.perf_counter() - started)
                check(reply)
                timed = seconds[_WARM_UP:]
                if len(timed) >= _MOST or (len(timed) >= _FEWEST and (self.bench.smoke or sum(timed) > _SECONDS)):
                    break
            median, high = (1000 * np.percentile(seconds[_WARM_UP:], [50, 95])).tolist()
            self.table.add(name, self.label, len(seconds) - _WARM_UP, median, high, memory.bytes / 1e9)
