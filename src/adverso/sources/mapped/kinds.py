"""What an event is: its code, domain, unit and result in words. Worked out once for each kind, not for each event."""

from typing import get_args

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.sources.mapped.items import Slot, word_of
from adverso.sources.mapped.layout import TRAITS, Domain
from adverso.sources.mapped.rows import LEFT_OUT, says
from adverso.store.codes import system_name

NO_CODE, NO_VALUE = "no code", "no value"
NOT_YES_OR_NO = "neither yes nor no"
ABOUT_PERSON = "about the person"  # used, though it makes no event

# Events are of one kind if they agree in all of these.
KIND_COLUMNS = ("slot", "item", "word", "figure", "plain", "untimed", "name", "system", "domain", "unit", "route")

# These lists are model-written.
_YES = ("1", "yes", "y", "true", "t", "x", "present", "positive", "ja", "oui", "sí", "si", "是", "有")
_NO = ("0", "no", "n", "false", "f", "absent", "negative", "nein", "non", "否", "无")
_DOMAINS = {word: domain for domain in get_args(Domain) for word in (domain, f"{domain}s")}
_DOMAINS |= dict.fromkeys(("diagnosis", "diagnoses", "dx", "problem", "condition_occurrence"), "condition")
_DOMAINS |= dict.fromkeys(("medication", "medications", "med", "meds", "prescription", "rx", "drug_exposure"), "drug")
_DOMAINS |= dict.fromkeys(("lab", "labs", "laboratory", "vital", "vitals", "score"), "measurement")
_OF_SYSTEMS = dict.fromkeys(("RxNorm", "RxNorm Extension", "ATC", "NDC", "CVX"), "drug")
_OF_SYSTEMS |= dict.fromkeys(("ICD9Proc", "ICD10PCS", "CPT4", "HCPCS"), "procedure")
_OF_SYSTEMS |= {"ICD10": "condition", "ICD9": "condition", "LOINC": "measurement", "Visit": "visit"}

_ITEMS = pa.schema(
    [
        *((name, pa.string()) for name in ("holds", "code", "name", "system", "domain", "unit", "known")),
        *(("prescribed", pa.bool_()), ("left_out", pa.bool_()), ("place", pa.int64())),
    ]
)

_DESCRIBED = rf"""
with placed as (select *, coalesce(slot, {{slot}}) as place from new_kinds),
worded as (
    select *, {{word}} as said, regexp_replace(tidy_text(item), '^(\d{{{{5,}}}})\.0+$', '\1') as own from placed
),
joined as (
    select w.*, holds, known, prescribed, left_out, i.code is not null and slot is null as renamed,
           if(holds = 'code', said, coalesce(i.code, if(is_nothing(own) and own <> 'NA', null, own))) as base,
           coalesce(i.system, if(i.code is null and not is_nothing(w.system), tidy_text(w.system), null)) as prefix,
           coalesce(i.name, tidy_text(w.name), if(i.code is null or holds = 'code', null, own)) as title,
           i.domain as set_domain, coalesce(i.unit, if(is_nothing(w.unit), null, tidy_text(w.unit))) as own_unit,
           coalesce(holds, 'result') = 'result' as is_result,
           case when is_result and said is not null
                then if({{recoded}}, finite(try_cast(said as double)), figure) end as number
    from worded w join items i using (place)
)
select place,
       if(prefix is null or starts_with(lower(base), lower(prefix) || '/'), '', rtrim(prefix, '/') || '/') || base
           || if(holds = 'category', '//' || lower(said), '') as code,
       if(holds = 'category', title || ': ' || said, title) as name, if(renamed, own, null) as source_code,
       coalesce(set_domain, {{domains}}[lower(tidy(domain))]) as domain,
       is_nothing(joined.domain) as no_domain,
       is_result and (plain or said is not null) as has_value, number as value,
       if(is_result and number is null, said, null) as text_value,
       case when number is not null then operator_of(said) end as operator,
       own_unit as unit, if(is_nothing(route), null, tidy_text(route)) as route, prescribed,
       coalesce(known = 'visit_start', false) as at_start, coalesce(known = 'visit_end', untimed) as at_end,
       untimed,
       case when left_out then '{LEFT_OUT}'
            when holds is not null and said is null and not plain then '{NO_VALUE}'
            when base is null then '{NO_CODE}'
            when holds in {TRAITS} then '{ABOUT_PERSON}'
            when holds = 'yes_no' and lower(said) in {_NO} then '{NO_VALUE}'
            when holds = 'yes_no' and lower(said) not in {_YES} then '{NOT_YES_OR_NO}' end as problem
from joined order by position
"""

_SETTLED = """
select k.* replace (coalesce(domain, systems.name, case
           when bool_or(has_value) over (partition by code) then 'measurement'
           when systems.word is not null then 'condition' else 'observation' end) as domain)
from all_kinds k left join systems on split_part(code, '/', 1) = systems.word
order by kind
"""


class Kinds:
    """Numbers the kinds of event in one table after another."""

    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database
        self._all: list[pa.Table] = []

    def start(self, slots: list[Slot]) -> None:
        """Begin a table. `own` then grows with its kinds, and `first` is the number of the first."""
        self.first, self._digests = sum(map(len, self._all)), pa.array([], pa.uint64())
        self._tables_from = len(self._all)
        rows = [slot.item.model_dump() | {"left_out": slot.left_out, "place": n} for n, slot in enumerate(slots)]
        self._items = pa.Table.from_pylist(rows, _ITEMS)
        listed = [f"when {says('item', x.key)} then {n}" for n, x in enumerate(slots) if x.key and not x.wide]
        words: dict[str, list[int]] = {}
        for place, slot in enumerate(slots):
            words.setdefault(word_of("word", slot.item), []).append(place)
        recoded = [place for place, slot in enumerate(slots) if slot.item.values]
        self._query = _DESCRIBED.format(
            slot=f"case {' '.join(listed)} when true then 0 end",
            word=f"case {' '.join(f'when place in {places} then {sql}' for sql, places in words.items())} end",
            recoded=f"place in {[-1, *recoded]} and said <> tidy_text(word)",
            domains=f"map {_DOMAINS}",
        )

    @property
    def own(self) -> pa.Table:
        return pa.concat_tables(self._all[self._tables_from :])

    def met(self) -> set[int]:
        """The slots that some fact of the table fell into."""
        return set(self.own["place"].unique().to_pylist()) if len(self._digests) else set()

    def places(self, facts: pa.Table) -> pa.ChunkedArray:
        """Where the kind of each fact is in `own`. Its `digest` is a hash of the `KIND_COLUMNS`."""
        digests = facts["digest"]
        places = pc.index_in(digests, self._digests)
        if not places.null_count:
            return places
        unseen = np.flatnonzero(pc.is_null(places).to_numpy())
        new = pa.table({"digest": digests.take(unseen), "row": unseen})
        new = new.group_by("digest", use_threads=False).aggregate([("row", "min")]).sort_by("row_min")
        examples = facts.select(KIND_COLUMNS).take(new["row_min"]).append_column("position", new["row_min"])
        self._database.register("new_kinds", examples).register("items", self._items)
        self._all.append(self._database.sql(self._query).to_arrow_table())
        self._digests = pa.concat_arrays([self._digests, *new["digest"].chunks])
        return pc.index_in(digests, self._digests)

    def add_visits(self, codes: list[str]) -> int:
        """Returns the number of the first."""
        first = sum(map(len, self._all))
        self._all.append(pa.table({"code": pa.array(codes, pa.string()), "domain": pa.repeat("visit", len(codes))}))
        return first

    def settled(self) -> tuple[pa.Table, list[str]]:
        """All kinds, as `coded_records` takes them, and what to tell the user."""
        kinds = pa.concat_tables([_NO_KINDS, *self._all], promote_options="permissive")
        kinds = kinds.append_column("kind", pa.array(np.arange(len(kinds), dtype=np.int32)))
        database = self._database.register("all_kinds", kinds)
        prefixes = "select distinct split_part(code, '/', 1) from all_kinds where contains(code, '/')"
        systems = {word: system_name(word) for (word,) in database.sql(prefixes).fetchall()}
        domains = {word: _OF_SYSTEMS.get(name) for word, name in systems.items() if name in (*_OF_SYSTEMS, "SNOMED")}
        database.register("systems", _pairs(domains))
        billed = "at_end and domain <> 'visit' and not (untimed and domain = 'measurement') as billed"
        # Kinds whose events were all set aside keep their numbers, and have no code.
        named = ", ".join(f"if(problem is null, {name}, null) as {name}" for name in ("code", "name", "source_code"))
        settled = f"select * replace ({named}), {billed} from ({_SETTLED}) order by kind"
        odd = "select count(distinct code) from all_kinds where domain is null and not no_domain and problem is null"
        [(count,)] = database.sql(odd).fetchall()
        remark = (
            f"For {count:,} codes the domain is none of {', '.join(get_args(Domain))}, so it was worked out from the "
            "code and its values."
        )
        return database.sql(settled).to_arrow_table(), [remark] if count else []


_NO_KINDS = pa.schema(
    [
        *((name, pa.string()) for name in ("code", "name", "source_code", "domain", "route", "problem")),
        *((name, pa.bool_()) for name in ("has_value", "no_domain", "at_end", "untimed")),
    ]
).empty_table()


def _pairs(names: dict[str, str | None]) -> pa.Table:
    return pa.table({"word": pa.array(list(names), pa.string()), "name": pa.array(list(names.values()), pa.string())})
