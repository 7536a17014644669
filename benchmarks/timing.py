"""Time whole commands, with their peak memory."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def ingest_command(store, source, **options):
    """The command line for the keyword arguments of `adverso.ingest`."""
    words = [Path(sys.executable).with_name("adverso"), "ingest", source, store]
    for name, value in options.items():
        if value:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
    return words


def measure(command, out=None):
    """Seconds, and the peak in GB of the memory of a command and its children together. `out` is removed first."""
    if out:
        shutil.rmtree(out, ignore_errors=True)
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen([str(word) for word in command], stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            time.sleep(0.05)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read().decode(errors="replace"))
    return time.perf_counter() - start, peak / 1e9
