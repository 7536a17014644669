"""The command `cohort`: a study's rows and attrition, with no model of the outcome."""

from typing import Any

import pyarrow as pa

from adverso.outputs import PathLike
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.study import StudyLike, load_study
from adverso.runs.tables import beside, table_path, write_tables
from adverso.sources.ingest import open_data


def cohort(study: StudyLike, data: PathLike, out: PathLike) -> dict[str, Any]:
    """Write the rows to `out` and the attrition beside it, and return a summary that holds the attrition too."""
    settings, path = load_study(study), table_path(out, data)
    with open_data(data) as store:
        population = Population(store, settings, Question.of(settings, store))
        summary, attrition = population.summary, beside(path, "attrition")
        write_tables({path: population.table(), attrition: pa.Table.from_pylist(summary["attrition"])})
    return {"out": str(path), "attrition_file": str(attrition), **summary}
