"""`run` for a notes study."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from adverso.outputs import PathLike, whole_folder, write_json
from adverso.progress import log
from adverso.report.documents.page import write_report
from adverso.runs.folder import COHORT_FILE, METRICS_FILE, PREDICTIONS_FILE, REPORT_FILE
from adverso.runs.folds import TooFewError
from adverso.runs.notes.corpus import Corpus, TaskRows
from adverso.runs.notes.results import results
from adverso.runs.notes.saved import SavedNotesRun, stamps
from adverso.runs.notes.study import NotesStudy
from adverso.runs.notes.trial import Trial
from adverso.runs.shared import Shared, digest
from adverso.runs.variations import StudyLike
from adverso.sources.ingest import open_data
from adverso.table_files import write_tables


def run_notes(study: NotesStudy, given: StudyLike, data: PathLike, out: Path, force: bool) -> dict[str, Any]:
    inputs = [path for path in (data, given) if isinstance(path, str | Path)]
    with open_data(data) as store:
        return write_run(Corpus.of(store, study), Trial, out, inputs, force)


def write_run(
    corpus: Corpus,
    trial_of: Callable[[TaskRows, Shared], Trial],
    out: Path,
    inputs: list[PathLike],
    force: bool,
    start: SavedNotesRun | None = None,
    score_is: str | None = None,
) -> dict[str, Any]:
    """Fit and test each task that has enough labels, and fill the run folder."""
    study, labelled, store = corpus.study, corpus.labelled, corpus.store
    with whole_folder(out, job=_job(corpus), force=force, inputs=[*inputs, *study.paths()]) as draft:
        log.info("Labelled: %s documents", f"{len(labelled.rows):,}")
        trials, skipped = _trials(corpus, trial_of, Shared(draft.work))
        names = [trial.task.name for trial in trials]
        classifiers, tested, predictions = zip(*(trial.run() for trial in trials), strict=True)
        methods = {trial.method[0] for trial in trials} - {"external"}
        recorded = study.as_run(methods.pop() if len(methods) == 1 else None, out)
        score_is = score_is or corpus.score_is
        shaping = [trial.task.fingerprints()[trial.plans[-1].developed] for trial in trials]
        seen = np.unique(np.concatenate([*shaping, *([start.seen] if start else [])]))
        by_name = dict(zip(names, classifiers, strict=True))
        saved = SavedNotesRun(recorded, labelled.key, score_is, by_name, seen, store.id, corpus.eligibility)
        saved.save(draft.result, study)
        by_task = dict(zip(names, tested, strict=True))
        metrics = results(recorded.filled_in(), store.summary(), labelled, by_task, skipped, score_is, study.seed)
        order = [(name, "ascending") for name in ("task", "model", "subject_id", labelled.key)]
        write_tables(
            {
                draft.result / COHORT_FILE: pa.concat_tables(task.table() for task in corpus.tasks),
                draft.result / PREDICTIONS_FILE: pa.concat_tables(predictions).sort_by(order),
                draft.result / "attrition.csv": pa.Table.from_pylist(labelled.attrition),
            }
        )
        write_json(draft.result / METRICS_FILE, metrics)
        write_report(metrics, draft.result / REPORT_FILE)
    return {"out": str(out), "report": str(out / REPORT_FILE), **metrics}


def _job(corpus: Corpus) -> dict[str, Any]:
    """All that decides the result, so that only the same job resumes."""
    study, labelled = corpus.study, corpus.labelled
    labels = {name: [task.classes, task.labels] for name, task in labelled.tasks.items()}
    return {
        "study": study.filled_in(),
        "store": corpus.store.id,
        "labels": digest([labels, labelled.rows.select(["id", "weight"]).to_pydict()]),
        "files": digest(stamps(*(path for path in study.paths() if path != study.labels))),
    }


def _trials(
    corpus: Corpus, trial_of: Callable[[TaskRows, Shared], Trial], shared: Shared
) -> tuple[list[Trial], dict[str, str]]:
    """A trial for each task that has enough labels, and why each of the others has none."""
    trials, problems = [], {}
    for task in corpus.tasks:
        try:
            trials.append(trial_of(task, shared))
        except TooFewError as problem:
            problems[task.name] = problem
    if not trials:
        raise next(iter(problems.values()))
    return trials, {name: problem.reason for name, problem in problems.items()}
