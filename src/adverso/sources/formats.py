"""The formats of files, and how a source is recognised as one."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from adverso.errors import AdversoError
from adverso.sources.job import Job
from adverso.store.writer import Records, StoreWriter

# Packages or modules of `sources`, tried in this order.
_FORMATS = ("omop",)


class Format(Protocol):
    def recognises(self, source: Path) -> bool:
        """From names and first lines alone. A damaged source is still recognised, so that `read` can say why."""

    def read(self, job: Job) -> tuple[StoreWriter, Records]:
        """Stage the events in a new writer, and return it with the rest of the records."""


def format_of(job: Job) -> Format:
    if not job.source.exists():
        raise AdversoError(f"{job.source}: there is no such file or folder. Check the path.")
    for name in ("mapped",) if job.mapping else _FORMATS:
        found = cast(Format, import_module(f"adverso.sources.{name}"))
        if found.recognises(job.source):
            return found
    raise AdversoError(
        f"{job.source}: this is no OMOP, FHIR, MEDS or MIMIC export, and has no table named subjects, visits, events "
        "or notes. Check the path or, for a layout of your own, start with `adverso new mapping FILE`."
    )
