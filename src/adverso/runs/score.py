"""The command `score`: a run's selected model on any store. No labels are needed."""

from collections import Counter
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from adverso.errors import AdversoError
from adverso.outputs import PathLike
from adverso.runs.folder import SavedRun
from adverso.runs.predictions import prediction_table
from adverso.runs.question import Question
from adverso.runs.records import Records
from adverso.runs.tables import beside, table_path, write_tables
from adverso.sources.ingest import open_data


def score(
    run: PathLike, data: PathLike, out: PathLike, *, at: str | date | None = None, assume: str | int | None = None
) -> dict[str, Any]:
    """Write the risk of every eligible patient at their index to `out`, and beside it who was skipped and why.

    `at` keeps those whose risk window is open then. `assume` names a drug by code or OMOP id, and scores everyone who
    would enter the study if it were ordered `at` that time or, by default, just after the records end.
    """
    path, moment, saved = table_path(out, run, data), _moment(at), SavedRun.load(run)
    study, predictor = saved.study, saved.predictor
    with open_data(data) as opened:
        store = saved.vocabulary.reopen(opened)
        question, assumed = saved.question.joined(Question.of(study, store)), None
        if assume is not None:
            assumed = saved.vocabulary.product_for(str(assume).strip(), store, question.exposure.codes)
            moment = moment or datetime.combine(store.extract_date + timedelta(days=1), time())
        cohort = question.cohort(study, moment, assumed).build(store)
        count, selected = cohort.rows.num_rows, predictor.selected
        records = Records(store, cohort.rows, study.features, question.hidden.codes)
        risks = predictor.predict(records, np.arange(count))[selected] if count else np.zeros(0, np.float32)
        rows = cohort.rows.select(["subject_id", "prediction_time"])
        rows = rows.add_column(0, "task", pa.repeat(question.task(study), count))
        scores = store.with_own_ids(prediction_table(rows, {selected: risks}, predictor, selected))
        warnings = saved.vocabulary.unit_warnings(records.counts, store) if count else []
        skipped = store.with_own_ids(cohort.left_out())
    write_tables({path: scores, beside(path, "skipped"): skipped})
    return {
        "out": str(path),
        "model": selected,
        "at": moment and moment.isoformat(sep=" "),
        "assumed": assumed,
        "scored": count,
        "alerts": int(scores["predicted"].to_numpy().sum()),
        "threshold": predictor.candidates[selected].threshold,
        "skipped": dict(Counter(skipped["reason"].to_pylist()).most_common()),
        "warnings": warnings,
        "skipped_file": str(beside(path, "skipped")),
    }


def _moment(at: str | date | None) -> datetime | None:
    """A date means the start of that day. A zone is dropped, since a store keeps the time on the wall clock."""
    if at is None:
        return None
    try:
        return datetime.fromisoformat(str(at).strip()).replace(tzinfo=None)
    except ValueError as error:
        raise AdversoError(f"--at: '{at}' is not a time. Write it as 2024-03-01 or '2024-03-01 08:30'.") from error
