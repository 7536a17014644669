"""A run of several tasks: a whole run for each in `tasks/`, and above them their tables joined, and one report."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from adverso import __version__
from adverso.errors import AdversoError
from adverso.outputs import PathLike, read_manifest, write_json, write_manifest
from adverso.report.audit import FAILED, checks
from adverso.report.tasks import task_conclusion, write_task_report
from adverso.report.wording import relied_on, unflattered_measures
from adverso.runs.comparison import compare_tasks
from adverso.runs.folder import COHORT_FILE, FORMAT_VERSION, METRICS_FILE, PREDICTIONS_FILE, REPORT_FILE, STUDY_FILE
from adverso.runs.population import Population
from adverso.runs.results import without_curves
from adverso.runs.study import Study
from adverso.runs.suspects import SUSPECTS_FILE, is_better_than_chance, ranked, suspects
from adverso.runs.tested import Tested
from adverso.store.codes import code_name
from adverso.store.store import Store
from adverso.table_files import write_tables

_CONCEPTS_NAMED = 3


def task_runs(run: PathLike) -> dict[str, Path]:
    """The folder of each task of a run. It is empty for a run of one question."""
    listed = read_manifest(run, "run", FORMAT_VERSION, "run").get("tasks", {})
    return {task: Path(run) / "tasks" / PurePosixPath(folder).name for task, folder in listed.items()}


def one_task(runs: Mapping[str, Path], task: str) -> Path:
    for name, folder in runs.items():
        if name in (task, code_name(task), code_name(f"ICD10/{task}")):
            return folder
    raise AdversoError(f"--task: the run has no task '{task}'. Its tasks are: {', '.join(runs)}.")


def task_folders(tasks: Iterable[str]) -> dict[str, str]:
    """Names that any file system takes, and tells apart."""
    return {
        task: f"tasks/{number}-{re.sub(r'[^A-Za-z0-9.]+', '-', task).strip('-.')[:40]}"
        for number, task in enumerate(tasks, 1)
    }


class TaskResults:
    """Takes each task as it is finished or skipped, and keeps only what the top folder needs."""

    def __init__(self, store: Store, tasks: Iterable[str]) -> None:
        self._store, self.folders = store, task_folders(tasks)
        self.lines: dict[str, dict[str, Any]] = {}
        self._skipped: dict[str, dict[str, Any]] = {}
        self._tables: dict[str, tuple[pa.Table, pa.Table, pa.Table]] = {}

    def skip(self, task: str, population: Population) -> None:
        cases = int(population.labels.sum())
        name = population.question.sets["cases"].label
        self._skipped[task] = {"task": task, "name": name, "cases": cases, "controls": len(population.labels) - cases}

    def add(self, task: str, tested: Tested, metrics: dict[str, Any]) -> None:
        training, selected = tested.training, metrics["selected"]
        test = unflattered_measures(metrics)
        folds = zip(training.predictors, training.plans, strict=True) if is_better_than_chance(test) else ()
        found = suspects(task, training.population.records, [(each.only(selected), plan.test) for each, plan in folds])
        self._tables[task] = training.population.table(), tested.predictions, found
        self.lines[task] = {
            "name": metrics["cohort"]["outcome"],
            "folder": self.folders[task],
            "cases": metrics["cohort"]["cases"],
            "controls": metrics["cohort"]["rows"] - metrics["cohort"]["cases"],
            "selected": selected,
            "test": without_curves(test),
            "auroc": {name: model["test"]["auroc"] for name, model in metrics["models"].items()},
            "better_than_chance": is_better_than_chance(test),
            "suspected": len(found),
            "relies_on": relied_on(metrics)[:_CONCEPTS_NAMED],
            "failed_checks": [check.title for check in checks(metrics) if check.verdict == FAILED],
            "give_aways": [each["name"] for each in metrics["audit"]["give_aways"]][:_CONCEPTS_NAMED],
            "as_it_came": metrics["validation"]["arms"][0]["test"]["auroc"] if "validation" in metrics else None,
        }

    def write(
        self, folder: Path, study: Study, where: str, comparison: dict[str, Any] | None = None, **more_keys: Any
    ) -> dict[str, Any]:
        """Returns the content of `metrics.json`. Without a `comparison`, the tasks' own models are compared."""
        self.lines = {task: self.lines[task] for task in self.folders if task in self.lines}
        if not self.lines:
            largest = max(self._skipped.values(), key=lambda task: min(task["cases"], task["controls"]))
            raise AdversoError(
                f"{where}: no task has {study.fewest_cases} cases and as many controls. The nearest, "
                f"{largest['task']}, has {largest['cases']} and {largest['controls']}. See every task's counts with "
                "`adverso cohort`, and the codes in use with `adverso concepts STORE WORDS`."
            )
        rows, predictions, found = zip(*(self._tables[task] for task in self.lines), strict=True)
        suspected = ranked(found)
        metrics = {
            "kind": study.kind,
            "version": __version__,
            "created": date.today().isoformat(),
            "study": study.filled_in() | more_keys,
            "data": self._store.summary(),
            "tasks": self.lines,
            "suspected_patients": len(suspected["subject_id"].unique()),  # tasks may share their controls
            "skipped": [self._skipped[task] for task in self.folders if task in self._skipped],
            "comparison": comparison or self._compare_models(study),
        }
        metrics["conclusion"] = task_conclusion(metrics)
        write_tables(
            {
                folder / COHORT_FILE: pa.concat_tables(rows),
                folder / PREDICTIONS_FILE: pa.concat_tables(predictions),
                folder / SUSPECTS_FILE: suspected,
            }
        )
        study.save(folder / STUDY_FILE, **more_keys)
        write_json(folder / METRICS_FILE, metrics)
        write_task_report(metrics, folder / REPORT_FILE)
        write_manifest(folder, "run", FORMAT_VERSION, tasks={task: self.folders[task] for task in self.lines})
        return metrics

    def _compare_models(self, study: Study) -> dict[str, Any]:
        scores = {
            task: {"": {name: {"auroc": auroc} for name in study.models if (auroc := line["auroc"][name]["value"])}}
            for task, line in self.lines.items()
        }
        return compare_tasks(scores, {"": {}}) | {"folds": None, "repeats": None}
