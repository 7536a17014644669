"""One use of a feature, which can run as a command and as a Python call."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.timing import Measured, measure, measure_call


def program(name: str) -> Path:
    """One that is installed beside this Python."""
    return Path(sys.executable).with_name(name)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


class Job:
    """`adverso NAME ARGUMENTS --OPTIONS`, or the function of that name. Each use starts without what it `writes`."""

    def __init__(self, name: str, *arguments: object, writes: Sequence[Path] = (), **options: object) -> None:
        self.name, self.arguments = name, arguments
        self.options = {key: value for key, value in options.items() if value is not None}
        self.writes = [Path(str(options["out"])), *writes] if "out" in options else writes

    def words(self) -> list[object]:
        words = [program("adverso"), self.name, *self.arguments]
        for key, value in self.options.items():
            words += [f"--{key.replace('_', '-')}", *([] if value is True else [value])]
        return words

    def as_command(self, *, beside: Sequence[int] = ()) -> Measured:
        self._clear()
        return measure(self.words(), beside=beside)

    def as_call(self) -> Measured:
        self._clear()
        return measure_call(f"adverso:{self.name}", *self.arguments, **self.options)

    def output(self) -> Path:
        """What it writes, for a step that builds on it. It runs only if no earlier step ran it."""
        if not self.writes[0].exists():
            self.as_command()
        return self.writes[0]

    def _clear(self) -> None:
        for path in self.writes:
            remove(path)


def ingest(source: object, store: Path, **options: object) -> Job:
    return Job("ingest", source, store, writes=[store], **options)
