"""A run, made ready to answer about one patient at a time."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.outputs import PathLike
from adverso.runs.contributions import Contributions, Part
from adverso.runs.explanation import named
from adverso.runs.folder import STUDY_FILE, SavedRun, content_digest
from adverso.runs.kinds.forecast import ForecastStudy
from adverso.runs.kinds.predict import PredictStudy
from adverso.runs.notes.saved import is_notes_run
from adverso.runs.question import Question
from adverso.runs.records import Records
from adverso.runs.study import Scoring
from adverso.runs.tasks import task_runs
from adverso.runs.variations import load_study
from adverso.service.live.assessment import Assessment, Order, Reason, Standing
from adverso.service.live.codes import Line, RunCodes
from adverso.service.live.inputs import Inputs
from adverso.service.live.record import LiveRecord, LiveShard, observed_until, with_orders
from adverso.store import schema
from adverso.store.codes import route_name
from adverso.store.store import Store

KINDS = ("predict", "forecast", "labelled")

_REASONS = 5
_MOST_UNKNOWN = 0.5
# A thread keeps the memory of the largest network pass that it has run, so only a few threads ever run one.
_SCORERS = ThreadPoolExecutor(min(os.cpu_count() or 1, 4), "scorer")
_NO_STORE = "This server has no store, so rare codes do not count towards their groups. Start it with --data."
_NO_NOTES = "The model learned from facts in notes, and this record comes without them"
_UNKNOWN_DRUG = "An order's drug code is unknown here, so it can't be told whether it is one of the study's drugs"
_ORDER_CODES = pa.schema(map(schema.EVENTS.field, ("code", "source_code")))


class LiveModel:
    """It runs the cohort, gate, features and model of batch `score`. Threads may share it."""

    def __init__(self, run: Path, store: Store | None) -> None:
        self.run, self.saved = Path(run), SavedRun.load(run)
        self.saved.require_sound_design(run)
        study, predictor, question = self.saved.study, self.saved.predictor, self.saved.question
        self.id = re.sub(r"[^a-z0-9]+", "-", self.run.resolve().name.lower()).strip("-") or "model"
        self.kind: str = study.kind
        self.title = study.task(question)
        self.outcome, self.period = _asked(self.saved)
        self.version = content_digest(run)[:12]
        self.model = predictor.selected
        self.threshold = None if study.threshold.rule == "youden" else predictor.candidates[self.model].threshold
        observed = self.saved.site["test"]["observed_risk"]["value"]
        self.usual_risk: float | None = observed if self.saved.score_is == "risk" else None
        self.synthetic = bool(self.saved.site.get("synthetic") or (store and store.manifest["synthetic"]))
        self._store, self._codes, self._inputs = store, RunCodes(self.saved, store), Inputs(self.saved)
        self.needs_notes = self.saved.vocabulary.note_facts
        self.store_has_notes = bool(self.needs_notes and store and not self.saved.vocabulary.misses_note_facts(store))
        self._known = frozenset(self.saved.vocabulary.known)
        for member in predictor.members.get("trajectory", ()):
            member.freeze()  # type: ignore[attr-defined]

    def in_exposure(self, orders: Sequence[Order]) -> list[Order]:
        """Those of the study's drugs and routes."""
        return self._exposing(orders, self._codes.question(self._codes.of_orders(orders)))

    def unexposed(self, orders: Sequence[Order], at: datetime) -> Assessment:
        """For orders of which none is `in_exposure`. One with an unknown code may be that drug all the same."""
        exposure = self.saved.question.sets["exposure"]
        by_route = self._by_route(orders) if exposure.cohort is None else []
        if unknown := tuple(order for order in by_route if not self._is_known_drug(order)):
            return Assessment("declined", at, _UNKNOWN_DRUG, unknown)
        return Assessment("not_exposed", at, "No order is in the study's exposure")

    def assess(self, patient: Store, at: datetime | None, orders: Sequence[Order] | None) -> Assessment:
        """With `orders`, they are the index event at `at`, or now. Without, the patient is scored as `score` would."""
        orders = orders if self.kind == "predict" else None
        now, [shard] = at or datetime.now(), patient.shards()
        assert isinstance(shard.events, pa.Table)
        lines = self._codes.of_record(patient, shard.events, orders or ())
        question, recorded = self._codes.question(lines), self._codes.respell(shard.events)
        ordered = tuple(self._exposing(orders or (), question))
        events, periods, scoring = recorded, shard.periods, Scoring(at)
        if orders is not None:
            if not ordered:
                return self.unexposed(orders, now)
            subject_id, scoring = shard.subjects["subject_id"][0].as_py(), Scoring(now, signing=True)
            events = with_orders(events, subject_id, [self._codes.spelled(order) for order in orders], now)
            spans = [observed_until(each, subject_id, now) for each in (periods, *self._stored_periods(patient))]
            periods = min(spans, key=lambda span: span["start_date"][0].as_py())
        names = {line.code: line.description or line.code for line in lines}
        held = LiveShard(events.combine_chunks(), shard.subjects, periods, cohorts=shard.cohorts)
        record = LiveRecord(patient.manifest, self._codes.tables(lines), names, held)

        cohort = self.saved.study.candidates(record, question, scoring)
        if not cohort.rows.num_rows:
            step = cohort.candidates["step"][-1].as_py()
            standings: dict[str, Standing] = {"prior_outcome": "earlier_event", "exposure": "not_exposed"}
            return Assessment(standings.get(step, "left_out"), now, cohort.steps[step], ordered)
        rows = cohort.rows.slice(cohort.rows.num_rows - 1)
        found = Assessment("scored", rows["prediction_time"][0].as_py(), ordered=ordered)
        found = replace(found, unknown_share=self._unknown_share(recorded, lines, found.at))
        found = replace(found, warnings=tuple(self._gaps(patient, found.at)))
        if found.unknown_share > _MOST_UNKNOWN:
            return replace(found, standing="declined", why="The model does not know most of the record's codes")
        if self.needs_notes and not self._has_notes(patient, recorded):
            return replace(found, standing="declined", why=_NO_NOTES)
        return _SCORERS.submit(self._scored, found, self.saved.study.records(record, rows, question)).result()

    def inputs_of(self, records: Records) -> dict[str, np.ndarray]:
        """What `Assessment.inputs` holds, for many rows. NaN is unknown."""
        return self._inputs.of(records)

    def _scored(self, found: Assessment, records: Records) -> Assessment:
        predictor = self.saved.predictor
        inputs = predictor.inputs(records, np.arange(1))
        made_of = Contributions(predictor, self.model, records, inputs, quick=True)
        watched = self._inputs.of(records, inputs.get("counts"))
        warnings = [
            *found.warnings,
            *self.saved.vocabulary.unit_warnings(records.counts, records.store),
            *predictor.window_warnings(records, of_absent=False),
        ]
        return replace(
            found,
            risk=float(predictor.risks(inputs, made_of.probabilities)[self.model][0]),
            reasons=self._reasons(made_of.parts.values(), records),
            inputs=tuple((name, float(value)) for name, [value] in watched.items() if not np.isnan(value)),
            warnings=tuple(warnings),
        )

    def _reasons(self, parts: Iterable[Part], records: Records) -> tuple[Reason, ...]:
        strongest = sorted((part for part in parts if part.effect), key=lambda part: -abs(part.effect))[:_REASONS]
        codes = {code for part in strongest for code in (*part.codes, *(each.key.code for each in part.features))}
        names = {code: self._codes.names.get(code) or records.store.names.get(code, code) for code in codes}
        return tuple(Reason(*named(part, names), part.effect) for part in strongest)

    def _is_stored(self, patient: Store) -> bool:
        return self._store is not None and patient.manifest is self._store.manifest

    def _has_notes(self, patient: Store, events: pa.Table) -> bool:
        """In a store with facts from notes, a patient may have none. Elsewhere, none means that they were not sent."""
        if self._is_stored(patient):
            return self.store_has_notes
        return "note" in pc.unique(events["origin"]).to_pylist()

    def _stored_periods(self, patient: Store) -> Iterator[pa.Table]:
        """FHIR has no observation periods, so a washout would leave out a long-enrolled patient with few records."""
        store, study = self._store, self.saved.study
        if store and isinstance(study, PredictStudy) and study.washout_days and not self._is_stored(patient):
            yield store.periods_of(patient.subjects["source_id"][0].as_py())

    def _gaps(self, patient: Store, at: datetime) -> Iterator[str]:
        """What the record can't have told."""
        if self._store is None:
            yield _NO_STORE
        if self._is_stored(patient):
            if (at.date() - patient.extract_date).days > 1:
                yield f"The store's records end on {patient.extract_date}, so nothing later was considered."
        elif (outcome := self.saved.question.sets.get("outcome")) and outcome.cohort is not None:
            yield "The outcome is a cohort of the store, so this record was not checked for an earlier one."

    def _exposing(self, orders: Sequence[Order], question: Question) -> list[Order]:
        if not (orders := self._by_route(orders)):
            return []
        spelled = pa.Table.from_pylist([self._codes.spelled(order)._asdict() for order in orders], _ORDER_CODES)
        return list(compress(orders, question.sets["exposure"].holds(spelled).to_pylist()))

    def _by_route(self, orders: Sequence[Order]) -> list[Order]:
        """Those whose route would let them count."""
        study = self.saved.study
        if not isinstance(study, PredictStudy):
            return []
        routes = [route_name(route) for route in study.route]
        return [order for order in orders if not routes or (order.route or "unknown") in routes]

    def _is_known_drug(self, order: Order) -> bool:
        return any(self._codes.is_stored(line.code) or self._knows(line) for line in self._codes.of_orders([order]))

    def _knows(self, line: Line) -> bool:
        """A code is known if the model knows it or any of its ancestors."""
        return line.code in self._known or not self._known.isdisjoint(line.ancestors)

    def _unknown_share(self, events: pa.Table, lines: list[Line], at: datetime) -> float:
        """Of the events on record by then."""
        known = [line.code for line in lines if self._knows(line)]
        is_general = pc.is_in(events["domain"], pa.array([schema.PERSON_DOMAIN, "visit"]))  # known at every site
        seen = pc.and_not(pc.less_equal(events["known_at"], pa.scalar(at, schema.TIME)), is_general)
        codes = events["code"].filter(seen)
        return 1 - pc.sum(pc.is_in(codes, pa.array(known, pa.string()))).as_py() / len(codes) if len(codes) else 0.0


def live_models(runs: Iterable[PathLike], store: Store | None) -> dict[str, LiveModel]:
    """By id, the runs that score a patient's record. Others are passed over."""
    models: dict[str, LiveModel] = {}
    for run in dict.fromkeys(Path(run).resolve() for run in runs):
        if is_notes_run(run) or task_runs(run) or load_study(run / STUDY_FILE).kind not in KINDS:
            continue
        model = LiveModel(run, store)
        if model.id in models:  # a number would make a hook's address depend on the order of the runs
            model.id += f"-{model.version}"
        if model.id in models:
            raise AdversoError(f"{run}: it is the same run as {models[model.id].run}. Give it once.")
        models[model.id] = model
    return models


def _asked(saved: SavedRun) -> tuple[str, str]:
    """The outcome and its period, in words."""
    study, sets = saved.study, saved.question.sets
    if isinstance(study, PredictStudy):
        return sets["outcome"].label, "days {} to {}".format(*study.risk_days)
    if isinstance(study, ForecastStudy):
        return f"{sets['score'].label} {study.out_of_range}", "the next visit"
    return study.title or "the labelled outcome", "the period of the labels"
