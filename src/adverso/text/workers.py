"""Notes through all cores, in order and a few batches at a time."""

import gc
import os
import pickle
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from adverso.errors import AdversoError
from adverso.text.annotator import Annotator
from adverso.text.facts import Annotated, Note
from adverso.text.garbage import without_collection

Result = TypeVar("Result")
Batch = list[tuple[Note, Annotated]]

BATCH_CHARACTERS = 250_000
BATCHES_WORTH_WORKERS = 8  # fewer are done before a worker would have started
_CHARACTERS_A_NOTE = 200  # what even an empty note costs
_BATCHES_A_WORKER = 3
_MOST_WORKERS = 60  # Windows can wait on no more


def annotate_notes(
    notes: Iterable[Note],
    work: Callable[[Batch], Result],
    annotator: Annotator | Callable[[], Annotator],
    workers: int | None = None,
) -> Generator[Result, None, None]:
    """What `work` makes of each batch of annotated notes, in order.

    `work` runs where the notes are annotated, so it should return little, or bytes and Arrow tables, which travel
    fast. It may be a closure. Workers are new processes that never import the user's script.
    Given a function that makes the annotator, they start while it runs.
    """
    load = (lambda: annotator) if isinstance(annotator, Annotator) else annotator
    batches = _batches(notes)
    first = list(islice(batches, BATCHES_WORTH_WORKERS))
    batches = chain(first, batches)
    if len(first) == BATCHES_WORTH_WORKERS and (count := _worker_count(workers)) > 1:
        yield from _in_workers(batches, work, load, count)
    else:
        own = load()
        yield from (_do(work, batch, own) for batch in batches)


def _batches(notes: Iterable[Note]) -> Iterator[list[Note]]:
    batch, size = [], 0
    for note in notes:
        batch.append(note)
        size += len(note.text) + _CHARACTERS_A_NOTE
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _worker_count(asked: int | None) -> int:
    from joblib import cpu_count  # it knows a container's limit, but takes long to import

    return min(asked or cpu_count(), _MOST_WORKERS)


def _in_workers(
    batches: Iterable[list[Note]], work: Callable[[Batch], Result], load: Callable[[], Annotator], count: int
) -> Iterator[Result]:
    from joblib.externals.loky import ProcessPoolExecutor

    running: deque[Future[Result]] = deque()
    with (
        tempfile.TemporaryDirectory(prefix="adverso-", ignore_cleanup_errors=True) as folder,
        FileLock(alive := Path(folder) / "alive"),
    ):
        pool, sent = ProcessPoolExecutor(count, initializer=_start, initargs=(alive,)), Path(folder) / "annotator"
        try:
            pool.submit(int)  # the workers start while the dictionary loads
            sent.write_bytes(pickle.dumps(load()))  # a pipe would hold this process up until each had read it
            for batch in batches:
                running.append(pool.submit(_do_in_worker, work, batch, sent))
                if len(running) >= count * _BATCHES_A_WORKER:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenExecutor as error:
            raise AdversoError(
                "A process that was reading notes stopped, probably for lack of memory. Give fewer --workers."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)  # they hold nothing worth waiting for


def _start(alive: Path) -> None:
    """To find this function, a new worker imports all the steps."""
    threading.Thread(target=_end_with_command, args=(alive,), daemon=True).start()


def _end_with_command(alive: Path) -> None:
    """The lock comes free if the command is killed, after which a worker would wait for ever."""
    try:
        FileLock(alive).acquire(poll_interval=1)
    finally:
        os._exit(1)


@cache
def _received(sent: Path) -> Annotator:
    annotator = pickle.loads(sent.read_bytes())
    gc.freeze()  # loky collects garbage every second, and need not go through the dictionary
    return annotator


def _do_in_worker(work: Callable[[Batch], Result], notes: list[Note], sent: Path) -> Result:
    return _do(work, notes, _received(sent))


@without_collection()
def _do(work: Callable[[Batch], Result], notes: list[Note], annotator: Annotator) -> Result:
    return work([(note, annotator.annotate(note.text)) for note in notes])
