"""The command `cohort`: a study's rows and attrition, with no model of the outcome."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from adverso.cluster import on_cluster
from adverso.outputs import PathLike
from adverso.report.kinds import LEAKS
from adverso.runs.file_names import TABLE_ENDINGS, beside, file_path
from adverso.runs.notes.corpus import write_cohort
from adverso.runs.notes.study import NotesStudy
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.study import Study
from adverso.runs.study_file import load_study_file
from adverso.runs.variations import StudyLike
from adverso.sources.ingest import open_data
from adverso.table_files import write_tables


def cohort(study: StudyLike, data: PathLike, out: PathLike, *, cluster: str | None = None) -> dict[str, Any]:
    """Write the rows to `out` and the attrition beside it, and return a summary that holds the attrition too."""
    loaded, path = load_study_file(study), file_path(out, TABLE_ENDINGS, data)
    with on_cluster(cluster):
        if isinstance(loaded, NotesStudy):
            return write_cohort(loaded, data, path)
        return _write_rows(loaded[0].study, data, path)


def _write_rows(settings: Study, data: PathLike, path: Path) -> dict[str, Any]:
    with open_data(data) as store:
        tasks, rows, summaries = settings.tasks(), [], []
        for each in tasks.values() if tasks else [settings]:
            population = Population(store, each, Question.of(each, store))
            rows.append(population.table())
            summaries.append(population.summary)
    steps = [({"task": each["task"]} if tasks else {}) | step for each in summaries for step in each["attrition"]]
    attrition = beside(path, "attrition")
    write_tables({path: pa.concat_tables(rows), attrition: pa.Table.from_pylist(steps)})
    if settings.leaks:
        summaries[0]["warnings"].append(LEAKS)
    return {"out": str(path), "attrition_file": str(attrition), **({"tasks": summaries} if tasks else summaries[0])}
