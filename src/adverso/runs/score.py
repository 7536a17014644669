"""The command `score`: a run's selected model on any store. No labels are needed."""

from collections import Counter
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from adverso.cluster import on_cluster
from adverso.outputs import PathLike
from adverso.report.wording import RANK
from adverso.runs.file_names import TABLE_ENDINGS, beside, file_path
from adverso.runs.folder import SavedRun
from adverso.runs.notes.score import score_notes
from adverso.runs.notes.scorer import reads_notes
from adverso.runs.predictions import prediction_table
from adverso.runs.records import Records
from adverso.runs.scorer import Scorer, moment
from adverso.runs.suspects import is_better_than_chance, ranked, suspects
from adverso.runs.tasks import task_runs
from adverso.sources.ingest import open_data
from adverso.table_files import write_tables


def score(
    run: PathLike,
    data: PathLike,
    out: PathLike,
    *,
    at: str | date | None = None,
    assume: str | int | None = None,
    rows: PathLike | None = None,
    bundles: PathLike | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> dict[str, Any]:
    """Write the risk of every eligible patient at their index to `out`, and beside it who was skipped and why.

    `at` keeps those whose risk window is open then. `assume` names a drug by code or OMOP id, and scores everyone who
    would enter the study if it were ordered `at` that time or, by default, just after the records end. For a study
    with labels, `rows` is a table like theirs that gives prediction times.

    A run of kind `notes` ranks every note or stay instead, in `workers` processes. `bundles` hold their concepts.
    """
    path, time = file_path(out, TABLE_ENDINGS, run, data), moment(at)
    if reads_notes(run, for_notes={"bundles": bundles, "workers": workers}, at=at, assume=assume, rows=rows):
        return score_notes(run, data, path, bundles, workers, cluster)
    runs = task_runs(run)
    parts: dict[str, list[pa.Table]] = {"scores": [], "skipped": [], "suspected": []}
    models, warnings = {}, list[str]()
    with on_cluster(cluster), open_data(data) as opened:
        for folder in runs.values() or [run]:
            saved = SavedRun.load(folder)
            saved.require_sound_design(folder)
            scorer = Scorer(folder, saved, opened)
            scoring, predictor = scorer.scoring(time, assume, rows), saved.predictor
            cohort = scorer.candidates(scoring)
            records, everyone = scorer.records(cohort.rows), np.arange(cohort.rows.num_rows)
            parts["scores"].append(score_table(scorer, records))
            skipped = scorer.store.with_own_ids(cohort.left_out())
            if runs:  # most patients have none of a task's codes, and listing them for each would tell nothing
                skipped = skipped.drop_null().add_column(0, "task", pa.repeat(scorer.task, len(skipped.drop_null())))
            parts["skipped"].append(skipped)
            if "coded_as" in cohort.rows.column_names:
                folds = [(predictor, everyone)] if is_better_than_chance(saved.site["test"]) else []
                parts["suspected"].append(suspects(scorer.task, records, folds))
            warnings += [*cohort.warnings, *record_warnings(scorer, records)]
            models[scorer.task] = {
                "model": predictor.selected,
                "threshold": predictor.candidates[predictor.selected].threshold,
            }
    scores, skipped = (pa.concat_tables(parts[name]) for name in ("scores", "skipped"))
    listed = {beside(path, "suspected"): ranked(parts["suspected"])} if parts["suspected"] else {}
    write_tables({path: scores, beside(path, "skipped"): skipped, **listed})
    return {
        "out": str(path),
        **({"tasks": models} if runs else models[scorer.task]),
        "at": scoring.at and scoring.at.isoformat(sep=" "),
        "assumed": scoring.assumed,
        "score_is": saved.score_is,
        "scored": len(scores),
        "alerts": int(scores["predicted"].to_numpy().sum()),
        "skipped": dict(Counter(skipped["reason"].to_pylist()).most_common()),
        "warnings": list(dict.fromkeys(warnings)) + [RANK] * (saved.score_is == "rank"),
        "skipped_file": str(beside(path, "skipped")),
        **({"suspected_file": str(beside(path, "suspected"))} if listed else {}),
    }


def record_warnings(scorer: Scorer, records: Records) -> list[str]:
    if not records.rows.num_rows:
        return []
    of_units = scorer.saved.vocabulary.unit_warnings(records.counts, scorer.store)
    return [*of_units, *scorer.saved.predictor.window_warnings(records, of_absent=False)]


def score_table(scorer: Scorer, records: Records) -> pa.Table:
    predictor, count = scorer.saved.predictor, records.rows.num_rows
    selected = predictor.selected
    risks = predictor.predict(records, np.arange(count))[selected] if count else np.zeros(0, np.float32)
    keys = records.rows.select(["subject_id", "prediction_time"]).add_column(0, "task", pa.repeat(scorer.task, count))
    return scorer.store.with_own_ids(prediction_table(keys, {selected: risks}, predictor, selected))
