"""Time and peak memory of whole commands and of Python calls."""

import pickle
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import psutil

_SAMPLE_SECONDS = 0.05
_SAMPLES_A_SEARCH = 10  # finding children reads every process of the machine, which costs far more than a sample
_LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    result: Any = None


def median(rounds: Sequence[Measured]) -> Measured:
    """The middle time, and the highest peak."""
    return Measured(statistics.median(each.seconds for each in rounds), max(each.gigabytes for each in rounds))


def family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    return []


def resident_bytes(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


class PeakMemory:
    """The most bytes that these processes and their descendants held at once, by sampling."""

    def __init__(self, pids: Sequence[int], *, leave_out: int | None = None) -> None:
        self.bytes, self._pids, self._leave_out = 0, pids, leave_out
        self._done, self._thread = threading.Event(), threading.Thread(target=self._sample)

    def __enter__(self) -> "PeakMemory":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _sample(self) -> None:
        processes: list[psutil.Process] = []
        for turn in count():
            if not processes or turn % _SAMPLES_A_SEARCH == 1:
                processes = [each for pid in self._pids for each in family(pid) if each.pid != self._leave_out]
            self.bytes = max(self.bytes, resident_bytes(processes))
            if self._done.wait(_SAMPLE_SECONDS):
                return


@contextmanager
def running(command: Sequence[object]) -> Iterator[subprocess.Popen]:
    """A process that ends with the block, as do its descendants. An error in the block gains its last output."""
    with tempfile.TemporaryFile() as log:
        words = [str(word) for word in command]
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=subprocess.STDOUT)
        try:
            yield process
        except Exception as error:
            log.seek(0)
            error.add_note(log.read()[-3000:].decode(errors="replace"))
            raise
        finally:
            for each in family(process.pid) if process.poll() is None else ():
                with suppress(psutil.Error):
                    each.kill()
            process.wait()


def measure(command: Sequence[object], *, beside: Sequence[int] = ()) -> Measured:
    """A whole command. Its memory includes its children's, and that of the processes `beside` it.

    Samples add up the processes but can miss a short peak, and the kernel's record misses none but is of one process.
    The larger of the two counts.
    """
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "measured"
        with running([sys.executable, "-I", "-S", Path(__file__).with_name("launch.py"), file, *command]) as launcher:
            # Waiting with a timeout would poll, so a timer ends a command that hangs.
            timer = threading.Timer(_LONGEST_SECONDS, lambda: [each.kill() for each in family(launcher.pid)])
            timer.daemon = True
            timer.start()
            with PeakMemory([launcher.pid, *beside], leave_out=launcher.pid) as sampled:
                status = launcher.wait()
            timer.cancel()
            if status:
                raise subprocess.CalledProcessError(status, " ".join(map(str, command)))
        seconds, largest = map(float, file.read_text().split())
    return Measured(seconds, max(largest, sampled.bytes) / 1e9)


def measure_call(function: str, *arguments: object, **options: object) -> Measured:
    """`module:function` in a process of its own. The seconds are the call's alone, and the memory is the process's."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "call"
        file.write_bytes(pickle.dumps((function, arguments, options)))
        whole = measure([sys.executable, "-m", "benchmarks.call", file])
        seconds, result = pickle.loads(file.read_bytes())
    return replace(whole, seconds=seconds, result=result)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
