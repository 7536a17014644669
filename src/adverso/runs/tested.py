"""A training that was fitted and tested, and the run folder that it fills."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from adverso.outputs import write_json
from adverso.progress import log
from adverso.report.conclusion import conclusion
from adverso.report.page import write_report
from adverso.runs.folder import COHORT_FILE, METRICS_FILE, PREDICTIONS_FILE, REPORT_FILE, SavedRun
from adverso.runs.results import held_out_predictions, results
from adverso.runs.sites import common_diagnoses, site_profile
from adverso.runs.study import Study
from adverso.runs.training import Training, given_encoder
from adverso.runs.vocabulary import RunVocabulary
from adverso.store.patients import sketch
from adverso.table_files import write_tables


class Tested:
    """Making one does all the work. `out` is where its folder will stand in the end."""

    def __init__(self, training: Training, out: Path) -> None:
        self.training, summary = training, training.population.summary
        log.info("Cohort: %s rows, %s cases", f"{summary['rows']:,}", f"{summary['cases']:,}")
        self.predictions = held_out_predictions(training.population, training.plans, training.predictors)
        log.info("Testing and explaining")
        self.study = self.recorded_in(out)
        self.metrics = {"study": self.study.filled_in(), **results(training, self.predictions)}

    def recorded_in(self, folder: Path) -> Study:
        """The study as a file in `folder` gives it."""
        population = self.training.population
        return population.study.as_run(population.method[0], folder)

    def saved(self) -> SavedRun:
        """For a training that started from no other run."""
        training, population = self.training, self.training.population
        encoder, store = given_encoder(population), population.store
        return SavedRun(
            self.study,
            population.question,
            RunVocabulary.of(population),
            training.predictors[-1],
            site_profile(population, self.metrics, common_diagnoses(population)),
            training.seen(),
            (encoder.stores if encoder else {}) | {store.id: sketch(store.subjects)},
            score_is=population.score_is,
        )

    def write(self, folder: Path, saved: SavedRun, more: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Returns the content of `metrics.json`, which gains the keys of `more`."""
        metrics = {**self.metrics, **(more or {})}
        metrics["conclusion"] = conclusion(metrics)
        saved.save(folder)
        write_tables(
            {
                folder / COHORT_FILE: self.training.population.table(),
                folder / PREDICTIONS_FILE: self.predictions,
                folder / "attrition.csv": pa.Table.from_pylist(metrics["cohort"]["attrition"]),
            }
        )
        write_json(folder / METRICS_FILE, metrics)
        write_report(metrics, folder / REPORT_FILE)
        return metrics
