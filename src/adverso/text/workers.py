"""Notes through all cores, in order and a few batches at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice
from typing import TypeVar

from adverso.errors import AdversoError
from adverso.text.annotator import Annotator
from adverso.text.facts import Annotated, Note

Result = TypeVar("Result")
Batch = list[tuple[Note, Annotated]]

BATCH_CHARACTERS = 250_000
BATCHES_WORTH_WORKERS = 8  # fewer are done before a worker would have started
_CHARACTERS_A_NOTE = 200  # what even an empty note costs
_BATCHES_A_WORKER = 3
_MOST_WORKERS = 60  # Windows can wait on no more

_own_annotator: Annotator  # of a worker


def annotate_notes(
    notes: Iterable[Note], work: Callable[[Batch], Result], annotator: Annotator, workers: int | None = None
) -> Generator[Result, None, None]:
    """What `work` makes of each batch of annotated notes, in order.

    `work` runs where the notes are annotated, so it should return little, or bytes and Arrow tables, which travel
    fast. It may be a closure. Workers are new processes that never import the user's script.
    """
    batches = _batches(notes)
    first = list(islice(batches, BATCHES_WORTH_WORKERS))
    batches = chain(first, batches)
    if len(first) == BATCHES_WORTH_WORKERS and (count := _worker_count(workers)) > 1:
        yield from _in_workers(batches, work, annotator, count)
    else:
        yield from (_do(work, batch, annotator) for batch in batches)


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
    batches: Iterable[list[Note]], work: Callable[[Batch], Result], annotator: Annotator, count: int
) -> Iterator[Result]:
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, initializer=_start, initargs=(annotator,))
    running: deque[Future[Result]] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(_do, work, batch))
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


def _start(annotator: Annotator) -> None:
    global _own_annotator
    _own_annotator = annotator


def _do(work: Callable[[Batch], Result], notes: list[Note], annotator: Annotator | None = None) -> Result:
    annotate = (annotator or _own_annotator).annotate
    return work([(note, annotate(note.text)) for note in notes])
