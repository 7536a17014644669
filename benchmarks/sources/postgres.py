"""The OMOP files of `omop.py` in a PostgreSQL server, which runs until the process that called `write` ends."""

import atexit
import runpy
import shutil
from contextlib import ExitStack
from pathlib import Path

HERE = Path(__file__).resolve().parent


def write(folder: Path, events: int) -> dict:
    runpy.run_path(str(HERE / "omop.py"))["write"](folder / "files", events)
    stack = ExitStack()
    atexit.register(stack.close)
    server = stack.enter_context(runpy.run_path(str(HERE.parents[1] / "tests/postgres_server.py"))["running"]())
    server.load("cdm", folder / "files")
    server.sql("vacuum analyze")
    shutil.rmtree(folder / "files")
    return {"source": server.url(), "schema": "cdm"}
