"""`--cluster`: run a function of one shard, or of one batch of notes, on the workers of a Dask cluster."""

import pickle
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from adverso.errors import AdversoError
from adverso.outputs import WriteError

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_TO_ANSWER = 10.0
SECONDS_WITHOUT_WORKERS = 60.0  # in mid-work, which leaves time for one to be restarted
_TASKS_A_THREAD = 2
_SECONDS_BETWEEN_LOOKS = 0.01
_PACKAGES = ("adverso", "duckdb")  # a store's id is made of DuckDB's hashes

_current: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)


class ClusterLostError(WriteError):
    """The cluster failed in mid-work, so the same command can succeed later."""


def current_cluster() -> "Cluster | None":
    """That of the running command. A new thread has it only if it runs in a copy of the command's context."""
    return _current.get()


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within the block, shards go to the scheduler at `address`. With None, nothing changes."""
    if address is None:
        yield
        return
    with _connect(address) as client, _quietly():
        cluster = Cluster(address, client)
        cluster.require_like_workers()
        token = _current.set(cluster)
        try:
            yield
        finally:
            _current.reset(token)


def _quietly() -> Any:
    """Dask would advise the user against the size of a dictionary, which is sent once and on purpose."""
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})


def _connect(address: str) -> "Client":
    if not isinstance(address, str) or not address.strip():
        raise AdversoError("--cluster: give the address of a Dask scheduler, such as tcp://127.0.0.1:8786.")
    try:
        from distributed import Client
    except ImportError as error:
        raise AdversoError("--cluster needs Dask. Install it: pip install 'adverso[cluster]'") from error
    try:
        return Client(address, timeout=SECONDS_TO_ANSWER, set_as_default=False, name="adverso")
    except Exception as error:  # each protocol has its own errors
        raise AdversoError(
            f"--cluster: no Dask scheduler answers at {address} ({error}). Give the address that `dask scheduler` "
            "prints, and for tls:// set Dask's certificates."
        ) from error


@dataclass(frozen=True)
class _Parcel:
    """A pickle that Dask neither looks into nor prints, so that its logs hold no patient data."""

    content: bytes = field(repr=False)
    _opened: dict[int, Any] = field(default_factory=dict, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.content,)

    @classmethod
    def of(cls, value: Any) -> "_Parcel":
        import cloudpickle

        return cls(cloudpickle.dumps(value))

    def open(self) -> Any:
        """Once for each thread, since work may hold a dictionary or models that take seconds to load."""
        if (thread := threading.get_ident()) not in self._opened:
            self._opened[thread] = pickle.loads(self.content)
        return self._opened[thread]


@dataclass(frozen=True)
class _Setting:
    """What a worker must have in common with us. Each task checks it, as workers may join at any time."""

    versions: dict[str, str]
    landmark: Path | None
    content: bytes = field(repr=False)

    def require(self) -> None:
        from distributed import get_worker

        name = f"worker {get_worker().address}"
        _require_versions(name, _versions(), self.versions)
        if self.landmark is None:
            return
        with suppress(OSError):
            if self.landmark.read_bytes() == self.content:
                return
        raise AdversoError(
            f"--cluster: {name} can't see {self.landmark.parent}. Keep it on a file system that every worker has "
            "at the same path. A source given in place of a store is imported under TMPDIR, so that must be shared too."
        )


def _versions() -> dict[str, str]:
    return {"python": ".".join(map(str, sys.version_info[:2]))} | {
        name: import_module(name).__version__ for name in _PACKAGES
    }


def _require_versions(machine: str, theirs: dict[str, Any], ours: dict[str, str]) -> None:
    for package, version in ours.items():
        if theirs.get(package) != version:
            has = f"{package} {theirs[package]}" if theirs.get(package) else f"no {package}"
            raise AdversoError(
                f"--cluster: {machine} has {has}, and this command has {version}. Install the same there."
            )


def _kept(parcel: _Parcel) -> _Parcel:
    return parcel


def _task(setting: _Setting, work: _Parcel, item: _Parcel) -> _Parcel:
    """Returns (result, error). Dask would write an error that is raised into its logs."""
    try:
        setting.require()
        return _Parcel.of((work.open()(item.open()), None))
    except Exception as error:
        error.add_note("On the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return _Parcel.of((None, _sendable(error)))


def _sendable(error: Exception) -> Exception:
    """Not every error comes through a pickle."""
    try:
        return _Parcel.of(error).open()
    except Exception:
        return RuntimeError("".join(traceback.format_exception(error)))


class Cluster:
    """Threads may share it."""

    def __init__(self, address: str, client: "Client") -> None:
        self._address, self._client = address, client

    def require_like_workers(self) -> None:
        with self._talking():
            found: Any = self._client.get_versions(packages=list(_PACKAGES))
        if not found["workers"]:
            raise AdversoError(f"--cluster: {self._address} has no workers. Start one: dask worker {self._address}")
        machines = {f"worker {name}": about for name, about in found["workers"].items()}
        for name, about in (machines | {"the scheduler": found["scheduler"]}).items():
            python = ".".join(about["packages"]["python"].split(".")[:2])
            _require_versions(name, about["packages"] | {"python": python}, _versions())

    def map(self, work: Callable[[Item], Result], items: Iterable[Item], landmark: Path | None) -> Iterator[Result]:
        """Results in order. `work` must change nothing that matters, since it is repeated when a worker is lost.

        `landmark` is a small file in the folder that `work` needs, if any, which workers must see just as we do.
        """
        setting = _Setting(_versions(), landmark and landmark.resolve(), landmark.read_bytes() if landmark else b"")
        parcel = _Parcel.of(work)
        flying: deque[Future] = deque()
        with self._talking():
            most = _TASKS_A_THREAD * max(1, sum(self._client.nthreads().values()))
            # Sent once, as a task: scattered data would be gone for good with the worker that held it.
            shared = self._client.submit(_kept, parcel, pure=False)
        try:
            for item in map(_Parcel.of, items):
                if len(flying) == most:
                    yield self._result(flying.popleft())
                with self._talking():
                    flying.append(self._client.submit(_task, setting, shared, item, pure=False))
            while flying:
                yield self._result(flying.popleft())
        finally:
            for future in (*flying, shared):
                future.release()

    def _result(self, future: "Future") -> Any:
        with self._talking():
            self._wait_for(future)
            parcel = future.result()
        future.release()
        result, error = parcel.open()
        if error is not None:
            raise error
        return result

    def _wait_for(self, future: "Future") -> None:
        """Dask alone would wait for ever for a new worker."""
        looked = had_workers = time.monotonic()
        while future.status in ("pending", "lost"):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            if (now := time.monotonic()) - looked > 1:
                looked, had_workers = now, now if self._client.nthreads() else had_workers
                if now - had_workers > SECONDS_WITHOUT_WORKERS:
                    raise self._lost("has lost all its workers. Start some")

    @contextmanager
    def _talking(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except AdversoError:
            raise
        except KilledWorker as error:
            raise self._lost(
                "lost several workers to one shard, probably for lack of memory. Give them more"
            ) from error
        except (Exception, CancelledError) as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise self._lost("stopped answering. Start it again") from error

    def _lost(self, what: str) -> ClusterLostError:
        return ClusterLostError(f"--cluster: {self._address} {what}, then run the same command again.")
