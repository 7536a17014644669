"""Work on all cores, or on the command's cluster, in order and a few batches at a time."""

import gc
import os
import pickle
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextvars import ContextVar
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from adverso.cluster import current_cluster
from adverso.errors import AdversoError

Batch = TypeVar("Batch")
Tool = TypeVar("Tool")
Result = TypeVar("Result")

_BATCHES_A_WORKER = 3
_MOST_WORKERS = 60  # Windows can wait on no more
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")

_is_worker = ContextVar("is_worker", default=False)


class WorkerError(AdversoError):
    """The system ended a worker."""


def check_workers(asked: int | None, cluster: str | None = None) -> None:
    if asked is not None and cluster is not None:
        raise AdversoError("--workers: with --cluster, the cluster's workers read the notes. Leave out one of the two.")
    if asked is not None and asked < 1:
        raise AdversoError(f"--workers is {asked}. Give 1 or more.")


def on_all_cores(
    work: Callable[[Batch, Tool], Result],
    batches: Iterator[Batch],
    load: Callable[[], Tool],
    workers: int | None,
    worth_workers: int,
    landmark: Path | None = None,
) -> Generator[Result, None, None]:
    """What `work` makes of each batch with the tool that `load` gives, which is sent to each worker once.

    Workers are new processes that never import the user's script. With fewer batches than `worth_workers`, none start.
    A cluster's workers must see the `landmark`, a small file among those that the tool reads.
    """
    first = list(islice(batches, worth_workers))
    batches = chain(first, batches)
    is_worth_it = len(first) == worth_workers and not _is_worker.get()
    if is_worth_it and (cluster := current_cluster()):
        yield from cluster.map(partial(_as_worker, work, load()), batches, landmark)
    elif is_worth_it and (count := _worker_count(workers)) > 1:
        yield from _in_workers(batches, work, load, count)
    else:
        own = load()
        yield from (work(batch, own) for batch in batches)


def _worker_count(asked: int | None) -> int:
    from joblib import cpu_count  # it knows a container's limit, but takes long to import

    return min(asked or cpu_count(), _MOST_WORKERS)


def _in_workers(
    batches: Iterable[Batch], work: Callable[[Batch, Tool], Result], load: Callable[[], Tool], count: int
) -> Iterator[Result]:
    from joblib.externals.loky import ProcessPoolExecutor

    threads = dict.fromkeys(_THREAD_LIMITS, str(max(_worker_count(None) // count, 1)))
    running: deque[Future[Result]] = deque()
    with (
        tempfile.TemporaryDirectory(prefix="adverso-", ignore_cleanup_errors=True) as folder,
        FileLock(alive := Path(folder) / "alive"),
    ):
        pool = ProcessPoolExecutor(count, initializer=_start, initargs=(alive,), env=threads)
        sent = Path(folder) / "tool"
        try:
            pool.submit(id, work)  # the workers start, and import the work, while the tool loads
            sent.write_bytes(pickle.dumps(load()))  # a pipe would hold this process up until each had read it
            for batch in batches:
                running.append(pool.submit(_do_in_worker, work, batch, sent))
                if len(running) >= count * _BATCHES_A_WORKER:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenExecutor as error:
            raise WorkerError(
                "A process that was reading notes stopped, probably for lack of memory. Give fewer --workers."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)  # they hold nothing worth waiting for


def _start(alive: Path) -> None:
    threading.Thread(target=_end_with_command, args=(alive,), daemon=True).start()


def _end_with_command(alive: Path) -> None:
    """The lock comes free if the command is killed, after which a worker would wait for ever."""
    try:
        FileLock(alive).acquire(poll_interval=1)
    finally:
        os._exit(1)


@cache
def _received(sent: Path) -> Any:
    tool = pickle.loads(sent.read_bytes())
    gc.freeze()  # loky collects garbage every second, and need not go through a dictionary
    return tool


def _do_in_worker(work: Callable[[Batch, Tool], Result], batch: Batch, sent: Path) -> Result:
    return _as_worker(work, _received(sent), batch)


def _as_worker(work: Callable[[Batch, Tool], Result], tool: Tool, batch: Batch) -> Result:
    """A worker starts none of its own, as it would for the concepts of a piece of notes. The cores are taken."""
    token = _is_worker.set(True)
    try:
        return work(batch, tool)
    finally:
        _is_worker.reset(token)
