"""Work that goes on in another thread while the caller prepares the next batch."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa


@contextmanager
def one_behind(work: Callable[[pa.Table], None]) -> Iterator[Callable[[pa.Table], None]]:
    """As `work`, in the same order, but each call waits only for the one before. All is done when the block ends."""
    with ThreadPoolExecutor(1) as thread:
        latest = thread.submit(lambda: None)

        def hand_over(rows: pa.Table) -> None:
            nonlocal latest
            latest.result()
            latest = thread.submit(work, rows)

        yield hand_over
        latest.result()
