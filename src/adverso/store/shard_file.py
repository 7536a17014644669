"""One shard, from its staged events to its file. Events stay numbers, with a `kind` for their words, to the end."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adverso.store import schema
from adverso.store.database import digest_of
from adverso.store.picking import picked, picked_rows

_WORDS = ("code", "domain", "source_code", "origin", "operator", "unit", "route", "text_value")
_OF_BILLS = ("own_known_at", "own_end_known_at")
_FEW_WORDS = 256
_ROW_GROUP = 30_720  # what reading one patient has to decode; a multiple of DuckDB's 2,048 rows a vector
_NO_TIME, _NULL_TIME = np.iinfo(np.int64).min, pa.scalar(None, schema.TIME)

# When the stay of each billed event ended: its own visit, else an inpatient stay that covers its day. A stay with no
# end covers the days until the patient's next one.
_DISCHARGES = """
with ends as (
    select subject_id, visit_id, time::date as first_day, end_time::date as end_day, inpatient,
           coalesce(end_known_at, case when inpatient then never() else known_from(start_of_day(time)) end) as discharge
    from visits
),
own as (
    select row, subject_id, time, end_known_at, discharge
    from bills left join (select subject_id, visit_id, max(discharge) as discharge from ends group by all)
    using (subject_id, visit_id)
),
stays as (
    select subject_id, first_day, discharge, coalesce(end_day, lead(first_day, 1, date '9999-12-31') over (
        partition by subject_id order by first_day, discharge) - 1) as last_day
    from ends where inpatient
),
covered as (
    select row, max(stays.discharge) as discharge from own join stays using (subject_id)
    where own.discharge is null and time::date between first_day and greatest(first_day, last_day) group by row
)
select row, epoch_us(coalesce(own.discharge, covered.discharge, end_known_at, known_from(start_of_day(time)))) as known
from own left join covered using (row)
"""


@dataclass(frozen=True)
class ShardSummary:
    """What the metadata needs to know about a shard."""

    events: int
    digest: int
    contacts: pa.Table  # subject_id, first_contact, last_contact
    counts: pa.Table  # code, patients, events


def write_shard(database: duckdb.DuckDBPyConnection, staged: pa.Table, kinds: pa.Table, path: Path) -> ShardSummary:
    """Sort events by subject, time and position, settle when each is known, and write them."""
    staged = picked_rows(staged, _order(staged))
    kind = staged["kind"].to_numpy()
    used = np.bincount(kind, minlength=len(kinds)) > 0
    kinds, kind = kinds.filter(used), (np.cumsum(used, dtype=np.intp) - 1).take(kind)
    flags = {name: kinds[name].to_numpy().take(kind) for name in ("billed", "prescribed", "visit", "contact")}
    columns = {name: staged[name] for name in ("subject_id", "time", "end_time", "visit_id", "dose")}
    columns |= _known_times(database, staged, kinds["inpatient"].to_numpy().take(kind), flags)
    columns["value"] = staged["value"]
    if kinds["value"].null_count < len(kinds):
        columns["value"] = pc.coalesce(staged["value"], picked(kinds["value"], kind))
    digest = digest_of(database, pa.table(columns | {"kind": kinds["digest"].take(kind)}))
    columns |= {
        "billed": flags["billed"],
        "own_known_at": staged["known_at"],
        "own_end_known_at": staged["end_known_at"],
    }
    _write(_row_groups(pa.table(columns), kinds, kind), path)
    subject_ids = staged["subject_id"].to_numpy()
    return ShardSummary(len(staged), digest, _contacts(staged, flags), _counts(subject_ids, kinds, kind))


def _microseconds(times: pa.ChunkedArray) -> np.ndarray:
    return pc.fill_null(times.cast(pa.int64()), _NO_TIME).to_numpy()


def _order(staged: pa.Table) -> np.ndarray:
    """Rows are staged in the order of their position, so a stable sort gives the same file every time."""
    times = _microseconds(staged["time"]).view(np.uint64) ^ np.uint64(1 << 63)
    subjects = pc.dictionary_encode(staged["subject_id"].combine_chunks())
    ranks = np.argsort(np.argsort(subjects.dictionary.to_numpy())).astype(np.min_scalar_type(len(subjects.dictionary)))
    order = _stable_order(times.astype(np.uint32))  # by the lower half of the time, and then by the upper
    order = order.take(_stable_order((times >> 32).take(order)))
    return order.take(_stable_order(ranks.take(subjects.indices.to_numpy()).take(order)))


def _stable_order(keys: np.ndarray) -> np.ndarray:
    """For keys of up to 32 bits. Sorting (key, row) as one number is several times as fast as `argsort`."""
    pairs = np.left_shift(keys, 32, dtype=np.uint64)
    pairs |= np.arange(len(keys), dtype=np.uint32)
    pairs.sort()
    pairs &= 0xFFFFFFFF
    return pairs.view(np.int64)


def _known_times(
    database: duckdb.DuckDBPyConnection, staged: pa.Table, inpatient: np.ndarray, flags: dict[str, np.ndarray]
) -> dict[str, pa.Array]:
    known, end_known = _microseconds(staged["known_at"]).copy(), _microseconds(staged["end_known_at"])
    if len(billed := np.flatnonzero(flags["billed"])):
        visits = np.flatnonzero(flags["visit"])
        events = staged.select(["subject_id", "visit_id", "time", "end_time", "end_known_at"])
        database.register("bills", picked_rows(events, billed).append_column("row", pa.array(billed)))
        database.register("visits", picked_rows(events, visits).append_column("inpatient", pa.array(inpatient[visits])))
        discharges = database.sql(_DISCHARGES).fetchnumpy()
        known[discharges["row"]] = np.maximum(known[discharges["row"]], discharges["known"])
    end_known_at = np.where(flags["prescribed"], known, np.maximum(known, end_known))
    return {
        "known_at": pa.array(known, schema.TIME, mask=known == _NO_TIME),
        "end_known_at": pa.array(end_known_at, schema.TIME, mask=end_known == _NO_TIME),
    }


def _row_groups(numbers: pa.Table, kinds: pa.Table, kind: np.ndarray) -> Iterator[pa.Table]:
    """The file's columns, made for one group at a time so that they stay in the processor's cache."""
    words = {name: _Words(kinds[name]) for name in _WORDS}
    for start in range(0, max(len(numbers), 1), _ROW_GROUP):
        group = slice(start, start + _ROW_GROUP)
        columns = dict(zip(numbers.column_names, numbers[group].columns, strict=True))
        columns |= {name: each.of(kind[group]) for name, each in words.items()}
        columns["numeric_value"] = columns["value"].cast(pa.float32(), safe=False)
        columns |= {name: pc.if_else(columns["billed"], columns[name], _NULL_TIME) for name in _OF_BILLS}
        yield pa.table({name: columns[name] for name in schema.EVENTS.names})


class _Words:
    """A column of the kinds, from which that of some events is made as a dictionary."""

    def __init__(self, words: pa.ChunkedArray) -> None:
        encoded = pc.dictionary_encode(words.cast(pa.string()).combine_chunks())
        self._words, self._numbers = encoded.dictionary, pc.fill_null(encoded.indices, -1).to_numpy()

    def of(self, kind: np.ndarray) -> pa.DictionaryArray:
        numbers, words = self._numbers.take(kind), self._words
        valid = pa.py_buffer(np.packbits(numbers >= 0, bitorder="little"))
        if len(words) > _FEW_WORDS:  # each row group stores its whole dictionary, so it gets only the words in use
            used = np.zeros(len(words) + 1, bool)  # the last place takes the nulls
            used[numbers] = True
            numbers, words = (used.cumsum(dtype=np.int32) - 1).take(numbers), words.take(np.flatnonzero(used[:-1]))
        indices = pa.Array.from_buffers(pa.int32(), len(kind), [valid, pa.py_buffer(numbers)])
        return pa.DictionaryArray.from_arrays(indices, words, safe=False)


def _write(groups: Iterator[pa.Table], path: Path) -> None:
    first = next(groups)
    with pq.ParquetWriter(
        path,
        first.schema,
        compression="snappy",
        use_dictionary=[*_WORDS, "subject_id"],
        write_statistics=["subject_id"],
        write_batch_size=_ROW_GROUP,
        store_schema=False,
    ) as file:
        for group in chain([first], groups):
            file.write_table(group)
        # Words are written from dictionaries for speed, and must be read back as the plain strings that MEDS asks for.
        file.add_key_value_metadata({"ARROW:schema": base64.b64encode(schema.EVENTS.serialize())})


def _contacts(staged: pa.Table, flags: dict[str, np.ndarray]) -> pa.Table:
    times = _microseconds(staged["time"])
    contacts, visits = np.flatnonzero(flags["contact"]), np.flatnonzero(flags["visit"])
    subject_ids = staged["subject_id"].to_numpy().take(contacts)
    starts = np.flatnonzero(np.diff(subject_ids, prepend=subject_ids[:1] ^ 1))
    last = times.take(contacts[np.roll(starts, -1) - 1])  # a patient's events are in the order of time
    of_visits = np.searchsorted(contacts[starts], visits, "right") - 1
    np.maximum.at(last, of_visits, _microseconds(staged["end_time"]).take(visits))
    days = {"first_contact": times[contacts[starts]], "last_contact": last}
    dates = {name: each.astype("datetime64[us]").astype("datetime64[D]") for name, each in days.items()}
    return pa.table({"subject_id": subject_ids[starts], **dates})


def _counts(subject_ids: np.ndarray, kinds: pa.Table, kind: np.ndarray) -> pa.Table:
    """Patients and events for each code, as `code` or as `source_code`."""
    other = pc.if_else(pc.equal(kinds["code"], kinds["source_code"]), None, kinds["source_code"])
    codes = pc.dictionary_encode(pa.concat_arrays([kinds["code"].combine_chunks(), other.combine_chunks()]))
    size = len(codes.dictionary) + 1  # the last number stands for no code
    numbers = pc.fill_null(codes.indices, size - 1).to_numpy().reshape(2, -1)
    starts, bits = np.flatnonzero(subject_ids[1:] != subject_ids[:-1]) + 1, size.bit_length()
    narrow = np.min_scalar_type((len(starts) + 1) << bits)
    pairs = numbers.astype(narrow).take(kind, axis=1)
    pairs |= np.repeat(np.arange(len(starts) + 1, dtype=narrow) << bits, np.diff(starts, prepend=0, append=len(kind)))
    pairs = pairs.ravel()
    pairs.sort()
    repeats = pairs[1:].compress(pairs[1:] == pairs[:-1]) & ((1 << bits) - 1)
    events = np.bincount(numbers.ravel(), np.tile(np.bincount(kind, minlength=len(kinds)), 2), size).astype(np.int64)
    patients = events - np.bincount(repeats.astype(np.intp), minlength=size)
    return pa.table({"code": codes.dictionary, "patients": patients[:-1], "events": events[:-1]})
