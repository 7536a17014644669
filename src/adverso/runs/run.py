"""The command `run`: from a study and a store to a calibrated model and its report."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from adverso.errors import AdversoError
from adverso.outputs import PathLike, read_manifest, whole_folder, write_json
from adverso.progress import log
from adverso.report.conclusion import conclusion
from adverso.report.page import write_report
from adverso.runs.folder import SavedRun
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.results import held_out_predictions, results
from adverso.runs.study import Study, StudyLike, load_study, study_name
from adverso.runs.tables import write_tables
from adverso.runs.training import Training
from adverso.runs.vocabulary import RunVocabulary
from adverso.sources.ingest import open_data
from adverso.store.store import Store


def run(study: StudyLike, data: PathLike, out: PathLike, *, force: bool = False) -> dict[str, Any]:
    """Fit, test and report a study. Returns the content of `metrics.json`, with the paths of the run and its report."""
    settings, where = load_study(study), study_name(study)
    inputs = [path for path in (data, study, settings.encoder) if isinstance(path, str | Path)]
    with open_data(data) as store:
        _require_concepts(settings, store, where)
        job = {"study": settings.filled_in(), "store": store.id, "encoder": _encoder_facts(settings)}
        with whole_folder(out, job=job, force=force, inputs=inputs) as draft:
            population = Population(store, settings, Question.of(settings, store))
            if emptied_by := population.cohort.emptied_by():
                raise AdversoError(
                    f"{where}: the cohort is empty after the step '{emptied_by}'. "
                    "See the attrition with `adverso cohort`, and loosen that setting."
                )
            training = Training(population, draft.work, where)
            metrics = _fill(draft.result, population, training, settings.as_run(population.method[0], Path(out)))
    return {"out": str(out), "report": str(Path(out) / "report.html"), **metrics}


def _fill(folder: Path, population: Population, training: Training, study: Study) -> dict[str, Any]:
    summary = population.summary
    log.info("Cohort: %s rows, %s cases", f"{summary['rows']:,}", f"{summary['cases']:,}")
    predictors = [training.predictor(number) for number in range(len(training.plans))]
    log.info("Testing, and writing the report")
    predictions = held_out_predictions(population, training.plans, predictors)
    metrics = {"study": study.filled_in(), **results(population, training.plans, predictors, predictions)}
    metrics["conclusion"] = conclusion(metrics)
    vocabulary = RunVocabulary.of(population)
    SavedRun(study, population.question, vocabulary, predictors[-1], population.store.id, training.seen()).save(folder)
    write_tables(
        {
            folder / "cohort.parquet": population.table(),
            folder / "predictions.parquet": predictions,
            folder / "attrition.csv": pa.Table.from_pylist(summary["attrition"]),
        }
    )
    write_json(folder / "metrics.json", metrics)
    write_report(metrics, folder / "report.html")
    return metrics


def _require_concepts(study: Study, store: Store, where: str) -> None:
    for key, concepts in (("exposure", study.exposure), ("outcome", study.outcome)):
        if concepts.resolve(store).codes.isdisjoint(store.names):
            listed = ", ".join(concepts.unused(store)[:10]) or "its concepts, once those excluded are taken away"
            raise AdversoError(
                f"{where}: in '{key}', nobody in the store has {listed}. "
                "Find the concepts in use with `adverso concepts STORE WORDS`."
            )


def _encoder_facts(study: Study) -> dict[str, Any] | None:
    """Enough to tell an encoder from a later one in the same folder."""
    if not study.encoder:
        return None
    from adverso.runs.encoder import FORMAT_VERSION

    return read_manifest(study.encoder, "encoder", FORMAT_VERSION, "pretrain")
