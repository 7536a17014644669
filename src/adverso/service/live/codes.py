"""How one run reads the codes of a live record, among them codes that no store has had."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from adverso.runs.folder import SavedRun
from adverso.runs.question import Question
from adverso.service.live.assessment import Order
from adverso.service.live.record import LiveRecord
from adverso.store import schema
from adverso.store.codes import concept_id_in, prefix_ancestors
from adverso.store.store import Store


class Line(NamedTuple):
    """What a table of codes says of one."""

    code: str
    description: str | None
    ancestors: tuple[str, ...]
    domain: str | None


class RunCodes:
    """All that grows with the vocabulary is done once, here. Threads may share it."""

    def __init__(self, saved: SavedRun, store: Store | None) -> None:
        self._saved, vocabulary = saved, saved.vocabulary
        self._spellings = vocabulary.spellings(store)
        self._written, self._spelled = (
            pa.array(side(self._spellings), pa.string()) for side in (dict.keys, dict.values)
        )
        self.names = dict(vocabulary.names)
        self._question, self._stored = saved.question, dict[str, Line]()
        self._tables = {schema.CONCEPTS_FILE: _concepts(saved), schema.MAPPINGS_FILE: schema.MAPPINGS.empty_table()}
        if store:
            respelled = vocabulary.respell(store)
            self._question = saved.question.joined(Question.of(saved.study, respelled, saved.question.units))
            self._stored = {line.code: line for line in self._lines(store.codes)}
            self.names |= respelled.names
        self._question_with = lru_cache(maxsize=256)(self._resolve)

    def spelled(self, order: Order) -> Order:
        code, source = order.code, order.source_code
        return order._replace(
            code=self._spellings.get(code, code), source_code=self._spellings.get(source or "", source)
        )

    def respell(self, events: pa.Table) -> pa.Table:
        for name in ("code", "source_code") if self._spellings else ():
            spelled = pc.coalesce(self._spelled.take(pc.index_in(events[name], self._written)), events[name])
            events = events.set_column(events.schema.get_field_index(name), name, spelled)
        return events

    def of_record(self, patient: Store, events: pa.Table, orders: Sequence[Order]) -> list[Line]:
        """For `events` and `orders` as their source spells them."""
        written = {*pc.unique(events["code"]).to_pylist(), *pc.unique(events["source_code"]).drop_null().to_pylist()}
        lines = {code: self._stored.get(self._spellings.get(code, code)) for code in written}
        new = [code for code, line in lines.items() if line is None]
        asked = pa.array([*new, *(code for order in orders for code in order[:2] if code)], pa.string())
        own = self._lines(patient.codes.filter(pc.is_in(patient.codes["code"], asked))) if len(asked) else []
        found = (*self.of_orders(orders), *own, *filter(None, lines.values()))
        return list({line.code: self._stored.get(line.code, line) for line in found}.values())

    def of_orders(self, orders: Sequence[Order]) -> list[Line]:
        products = self._saved.vocabulary.products
        codes = {code: order.name for order in orders for code in self.spelled(order)[:2] if code}
        return [
            self._stored.get(code)
            or Line(code, name or None, (*products.get(code, ()), *prefix_ancestors(code)), "drug")
            for code, name in codes.items()
        ]

    def is_stored(self, code: str) -> bool:
        return code in self._stored

    def question(self, lines: Collection[Line]) -> Question:
        """The study's concept sets, with those of these codes that belong in them."""
        new = frozenset(line._replace(description=None) for line in lines if line.code not in self._stored)
        return self._question_with(new) if new else self._question

    def tables(self, lines: Collection[Line]) -> dict[str, pa.Table]:
        columns = {name: [line[place] for line in lines] for place, name in enumerate(Line._fields)}
        return self._tables | {schema.CODES_FILE: pa.table(columns, pa.schema(map(schema.CODES.field, Line._fields)))}

    def _resolve(self, lines: frozenset[Line]) -> Question:
        cohorts = [code for each in self._question.sets.values() if each.cohort for code in each.included]
        names = {code: code for code in (*cohorts, *(line.code for line in lines))}
        record = LiveRecord({"source": "the record"}, self.tables(lines), names, None)
        found = Question.of(self._saved.study, record, self._question.units)
        return self._question if found.named <= self._question.named else self._question.joined(found)

    def _lines(self, codes: pa.Table) -> list[Line]:
        spell = self._spellings.get
        return [
            Line(spell(code, code), name, tuple(spell(above, above) for above in ancestors or ()), domain)
            for code, name, ancestors, domain in zip(*(codes[name].to_pylist() for name in Line._fields), strict=True)
        ]


def _concepts(saved: SavedRun) -> pa.Table:
    """Those that the study's sets name. Of an id's spellings the last counts, and that is the vocabulary's own."""
    known = saved.vocabulary.known
    codes = sorted((code for code in saved.question.named if known.get(code)), key=lambda code: not concept_id_in(code))
    return pa.Table.from_pylist(
        [{"concept_id": known[code], "code": code, "valid": True} for code in codes], schema.CONCEPTS
    )
