"""What raised and lowered the risk of a case that a model of records flagged.

It can take longer than a page may, so one thread works them out, and a page waits for it only briefly.
"""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.store.store import Store

if TYPE_CHECKING:
    from adverso.runs.scorer import Scorer

Row = Mapping[Any, Any]

_REMEMBERED, _MOST_WAITING, _LISTED = 256, 2, 8
_worker, _lock = ThreadPoolExecutor(1, "explain"), Lock()
_started: dict[tuple[Any, ...], Future[dict[str, Any]]] = {}


def is_explainable(queue: Row, case: Row) -> bool:
    reads_records = queue["kind"] not in ("notes", "screen") and "run" in queue["facts"]
    return reads_records and case["origin"] == "flagged"


def explaining(store: Store, queue: Row, case: Row, unless_busy: bool = False) -> Future[dict[str, Any]] | None:
    """Starts on the explanation, unless it has been asked for before."""
    key = store, Path(queue["facts"]["run"]), queue["task"], queue["scored_at"], case["subject_id"], case["time"]
    with _lock:
        if key not in _started:
            if unless_busy and sum(not each.done() for each in _started.values()) >= _MOST_WAITING:
                return None
            if len(_started) >= _REMEMBERED:
                del _started[next(iter(_started))]
            _started[key] = _worker.submit(_explain, *key)
        return _started[key]


def _explain(store: Store, run: Path, task: str, scored_at: datetime, subject: str, time: datetime) -> dict[str, Any]:
    from adverso.runs.explanation import explanation  # a server of notes alone never needs these models

    try:
        scorer = _scorer(store, run, task, scored_at)
        patient = scorer.store.of_patient(subject)
        rows = scorer.candidates(scorer.scoring(None, None, None), patient).rows
    except AdversoError as error:
        return {"problem": str(error)}
    if not len(rows := rows.filter(pc.equal(rows["prediction_time"], time))):
        return {"problem": "The record has changed, and the run no longer scores this patient at this time."}
    predictor = scorer.saved.predictor
    explained = explanation(predictor.only(predictor.selected), scorer.records(rows.slice(0, 1), patient))
    parts = explained["contributions"]
    facts = {"model": explained["model"], "risk": explained["risk"], "score_is": scorer.saved.score_is}
    return facts | {"parts": parts[:_LISTED], "count": len(parts)}


@lru_cache(maxsize=32)
def _scorer(store: Store, run: Path, task: str, _scored_at: datetime) -> "Scorer":
    from adverso.runs.folder import SavedRun
    from adverso.runs.scorer import Scorer
    from adverso.runs.tasks import task_runs

    folder = task_runs(run).get(task, run)
    return Scorer(folder, SavedRun.load(folder), store)
