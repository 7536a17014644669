"""The OMOP Common Data Model as a source."""

from adverso.sources.job import Job
from adverso.sources.omop.files import open_export, recognises
from adverso.sources.omop.records import read_export
from adverso.store.writer import Records, StoreWriter

__all__ = ["read", "recognises"]


def read(job: Job) -> tuple[StoreWriter, Records]:
    return read_export(job, open_export(job))
