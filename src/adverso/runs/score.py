"""The command `score`: a run's selected model on any store. No labels are needed."""

from collections import Counter
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from adverso.outputs import PathLike
from adverso.runs.file_names import TABLE_ENDINGS, beside, file_path
from adverso.runs.folder import SavedRun
from adverso.runs.predictions import prediction_table
from adverso.runs.scorer import Scorer, moment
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
) -> dict[str, Any]:
    """Write the risk of every eligible patient at their index to `out`, and beside it who was skipped and why.

    `at` keeps those whose risk window is open then. `assume` names a drug by code or OMOP id, and scores everyone who
    would enter the study if it were ordered `at` that time or, by default, just after the records end. For a study
    with labels, `rows` is a table like theirs that gives prediction times.
    """
    path, time, saved = file_path(out, TABLE_ENDINGS, run, data), moment(at), SavedRun.load(run)
    saved.require_sound_design(run)
    predictor, selected = saved.predictor, saved.predictor.selected
    with open_data(data) as opened:
        scorer = Scorer(run, saved, opened)
        store, scoring = scorer.store, scorer.scoring(time, assume, rows)
        cohort = scorer.candidates(scoring)
        count, records = cohort.rows.num_rows, scorer.records(cohort.rows)
        risks = predictor.predict(records, np.arange(count))[selected] if count else np.zeros(0, np.float32)
        keys = cohort.rows.select(["subject_id", "prediction_time"])
        keys = keys.add_column(0, "task", pa.repeat(scorer.task, count))
        scores = store.with_own_ids(prediction_table(keys, {selected: risks}, predictor, selected))
        warnings = saved.vocabulary.unit_warnings(records.counts, store) if count else []
        skipped = store.with_own_ids(cohort.left_out())
    write_tables({path: scores, beside(path, "skipped"): skipped})
    return {
        "out": str(path),
        "model": selected,
        "at": scoring.at and scoring.at.isoformat(sep=" "),
        "assumed": scoring.assumed,
        "scored": count,
        "alerts": int(scores["predicted"].to_numpy().sum()),
        "threshold": predictor.candidates[selected].threshold,
        "skipped": dict(Counter(skipped["reason"].to_pylist()).most_common()),
        "warnings": warnings,
        "skipped_file": str(beside(path, "skipped")),
    }
