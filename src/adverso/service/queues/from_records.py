"""The units of a run that reads records: predict, detect, labelled or forecast."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from adverso.outputs import reading
from adverso.runs.folder import PREDICTIONS_FILE, SavedRun
from adverso.runs.kinds.predict import PredictStudy
from adverso.runs.records import Records
from adverso.runs.score import record_warnings, score_table
from adverso.runs.scorer import Scorer
from adverso.runs.suspects import SUSPECTS_FILE, is_better_than_chance, suspects
from adverso.runs.tasks import task_runs
from adverso.service.queues.scored import Scored, keys_of, unit_table
from adverso.store.patients import fingerprints
from adverso.store.schema import TIME
from adverso.store.store import Store
from adverso.table_files import for_spreadsheets

_SAID = {"drugs": "Drugs", "results": "Results", "other_reasons": "Also"}
_LISTED = pa.schema(
    [("prediction_time", TIME), *((name, pa.string()) for name in ("task", "subject_id", "coded_name", *_SAID))]
)
_BY_CHANCE = "Its model is no better than chance, so it flags nobody."


def record_tasks(run: Path, store: Store) -> Iterator[Scored]:
    for folder in task_runs(run).values() or [run]:
        saved = SavedRun.load(folder)
        saved.require_sound_design(folder)
        scorer = Scorer(folder, saved, store)
        cohort = scorer.candidates(scorer.scoring(None, None, None))
        records = scorer.records(cohort.rows)
        scored = _scored(scorer, records, [*cohort.warnings, *record_warnings(scorer, records)])
        yield _miscoded(run, scorer, records, scored) if "coded_as" in cohort.rows.column_names else scored


def _scored(scorer: Scorer, records: Records, warnings: list[str]) -> Scored:
    study, scores, rows = scorer.saved.study, score_table(scorer, records), records.rows
    event = scorer.question.sets.get("outcome") or scorer.question.sets.get("cases")
    times, names = scores["prediction_time"], scorer.store.names
    units = unit_table(
        key=keys_of(scores["subject_id"], times),
        subject_id=scores["subject_id"],
        time=times,
        end_time=pc.add(times, timedelta(days=study.risk_days[1])) if isinstance(study, PredictStudy) else None,
        score=scores["probability"],
        flagged=scores["predicted"],
        reaction=event.label if event else _named(scorer.task),
        drugs=pa.array(["; ".join(names.get(code, code) for code in own) for own in rows["ordered_codes"].to_pylist()]),
        in_training=np.isin(fingerprints(scorer.store.about(rows["subject_id"])), scorer.saved.seen),
    )
    title = _named(scorer.task) or scorer.run.name
    return Scored(title, study.kind, scorer.task, "prediction_time", scorer.saved.score_is, units, warnings=warnings)


def _named(task: str) -> str:
    return "" if task == "label" else task


def _miscoded(run: Path, scorer: Scorer, records: Records, scored: Scored) -> Scored:
    """Only controls can be miscoded. The final model learned the run's own as controls, so they keep its list."""
    columns = dict(zip(scored.units.column_names, scored.units.columns, strict=True))
    keys, is_sound = columns["key"], is_better_than_chance(scorer.saved.site["test"])
    own_scores, own_list = _out_of_fold(run, scorer)
    places = pc.if_else(columns["in_training"], pc.index_in(keys, own_scores["key"]), None)
    others = np.flatnonzero(places.is_null())
    fresh = suspects(scorer.task, records, [(scorer.saved.predictor, others)] if is_sound else [])
    fresh = fresh.append_column("key", keys_of(fresh["subject_id"], fresh["prediction_time"]))
    own_list = own_list.filter(pc.is_in(own_list["key"], keys.filter(places.is_valid())))
    lines = {line["key"]: line for table in (own_list, fresh) for line in table.to_pylist()}
    columns |= {
        "score": pc.coalesce(own_scores["score"].take(places), columns["score"]),
        "flagged": pc.is_in(keys, pa.array(list(lines), pa.string())),
        "drugs": pa.array([lines[key]["drugs"] if key in lines else "" for key in keys.to_pylist()], pa.string()),
        "in_training": pc.and_(columns["in_training"], places.is_null()),
    }
    reasons = {
        key: [
            {"text": f"Coded as {line['coded_name']}, but the record is like those coded as drug-caused."},
            *({"text": f"{heading}: {line[name]}"} for name, heading in _SAID.items() if line[name]),
        ]
        for key, line in lines.items()
    }
    return replace(
        scored,
        title=f"Miscoded: {scorer.question.sets['cases'].label}",
        score_is="rank",  # it is the chance of being coded as drug-caused, and not of being so
        units=unit_table(**columns).filter(pc.equal(records.rows["label"], 0)),
        reasons=reasons,
        warnings=[*scored.warnings, *([] if is_sound else [_BY_CHANCE])],
    )


def _out_of_fold(run: Path, scorer: Scorer) -> tuple[pa.Table, pa.Table]:
    """The `key` and `score` of each row that the run tested, and the lines of its own list. An export has neither."""
    if not ((run / SUSPECTS_FILE).exists() and (scorer.run / PREDICTIONS_FILE).exists()):
        nothing = pa.schema([("key", pa.string()), ("score", pa.float64())]).empty_table()
        return nothing, nothing
    with reading(run, "run"), (run / SUSPECTS_FILE).open("rb") as file:
        tested = pq.read_table(scorer.run / PREDICTIONS_FILE, partitioning=None)
        listed = pyarrow.csv.read_csv(
            file,
            parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
            convert_options=pyarrow.csv.ConvertOptions(column_types=_LISTED, include_columns=_LISTED.names),
        )
    tested = tested.filter((pc.field("model") == scorer.saved.predictor.selected) & (pc.field("split") == "test"))
    ids, times = tested["subject_id"].cast(pa.string()), tested["prediction_time"]
    keys = keys_of(ids, times)
    # The list is written for spreadsheets, so its task and ids are compared in that form.
    listed = listed.filter(pc.equal(listed["task"], for_spreadsheets(pa.chunked_array([[scorer.task]]))[0]))
    places = pc.index_in(
        keys_of(listed["subject_id"], listed["prediction_time"]), keys_of(for_spreadsheets(ids), times)
    )
    with reading(run, "run"):
        if places.null_count:
            raise ValueError(f"{SUSPECTS_FILE} has lines that the run did not write")
    scores = pa.table({"key": keys, "score": tested["probability"].cast(pa.float64())})
    return scores, listed.append_column("key", keys.take(places))
