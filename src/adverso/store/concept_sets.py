"""Concept sets as a study names them, and the codes that they stand for in one store."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator, Field, field_validator, model_validator

from adverso.settings import Settings, as_list
from adverso.store.store import Store

ConceptId = Annotated[int, Field(gt=0, lt=2**63)]

IN_SET = """(code in (from included) or source_code in (from included))
    and code not in (from excluded) and coalesce(source_code, '') not in (from excluded)"""

_NAMES_IN_A_LABEL = 3


def concept_id_in(code: str) -> int | None:
    """192671 for `OMOP/192671`, and None for any other kind of code."""
    found = re.fullmatch(r"OMOP/([0-9]{1,18})", code, re.IGNORECASE)
    return int(found[1]) if found else None


class CodeSet(Settings):
    """A concept set spelled out. An event is in it if its code or source code is included, and neither is excluded."""

    label: str = ""
    included: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()

    @property
    def codes(self) -> frozenset[str]:
        return frozenset(self.included) - frozenset(self.excluded)

    def joined(self, other: "CodeSet") -> "CodeSet":
        """The same set as two vocabularies spell it out."""
        return CodeSet(
            label=self.label,
            included=tuple(sorted({*self.included, *other.included})),
            excluded=tuple(sorted({*self.excluded, *other.excluded})),
        )

    def without(self, codes: set[str]) -> "CodeSet":
        kept = {side: tuple(sorted(set(getattr(self, side)) - codes)) for side in ("included", "excluded")}
        return self.model_copy(update=kept)

    def register(self, connection: duckdb.DuckDBPyConnection) -> None:
        """Make `IN_SET` mean this set."""
        for name, codes in (("included", self.included), ("excluded", self.excluded)):
            connection.register(name, pa.table({"code": pa.array(codes, pa.string())}))

    def select(self, connection: duckdb.DuckDBPyConnection, table: str) -> None:
        """Copy a shard's events that are in the set into a new table."""
        self.register(connection)
        connection.execute(f"create temp table {table} as from events where {IN_SET} and time is not null")


class ConceptSet(Settings):
    """Concepts by OMOP id or by code, with their descendants, less another such set."""

    ids: Annotated[tuple[ConceptId, ...], BeforeValidator(as_list)] = ()
    codes: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    descendants: bool = True
    exclude: "ConceptSet | None" = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_bare_lists(cls, given: Any) -> Any:
        if not isinstance(given, Mapping | ConceptSet):
            raise ValueError("say what the values are: {ids: [1118084]} or {codes: [RxNorm/140587]}.")
        return given

    @field_validator("codes", mode="before")
    @classmethod
    def _refuse_numbers(cls, codes: Any) -> Any:
        if any(isinstance(code, int | float) for code in (codes if isinstance(codes, list) else [codes])):
            raise ValueError("a code was read as a number. Put it in quotes or, if it is an OMOP id, under 'ids'.")
        return codes

    @model_validator(mode="after")
    def _refuse_empty_sets(self) -> Self:
        if not self.ids and not self.codes:
            raise ValueError("the set is empty. List OMOP concept ids under 'ids', or codes under 'codes'.")
        return self

    def resolve(self, store: Store) -> CodeSet:
        named = self._named(store)
        names = sorted(dict.fromkeys(named.values()), key=lambda name: concept_id_in(name) is not None)
        shown, more = names[:_NAMES_IN_A_LABEL], len(names) - _NAMES_IN_A_LABEL
        label = f"{', '.join(shown)} or {more} more" if more > 0 else " or ".join(shown)
        # Another store may lack the vocabulary, and spell the same concepts by their ids.
        included = self._expand(store, {*named, *(f"OMOP/{concept_id}" for concept_id in self.ids)})
        excluded = self.exclude.resolve(store).codes if self.exclude else ()
        return CodeSet(label=label, included=tuple(sorted(included)), excluded=tuple(sorted(excluded)))

    def unused(self, store: Store) -> list[str]:
        """The listed concepts that no event has, itself or through a descendant."""
        in_use = set(store.codes["code"].to_pylist())
        if self.descendants:
            in_use.update(pc.list_flatten(store.codes["ancestors"]).unique().to_pylist())
        unused = [code for code in self._named(store) if code not in in_use]
        return unused + (self.exclude.unused(store) if self.exclude else [])

    def _named(self, store: Store) -> dict[str, str]:
        """The code and name of each listed concept."""
        spelled = [code.strip() for code in self.codes]
        ids = [*self.ids, *filter(None, map(concept_id_in, spelled))]
        is_listed = pc.field("concept_id").isin(pa.array(ids, pa.int64())) | pc.utf8_lower(pc.field("code")).isin(
            pa.array([code.lower() for code in spelled], pa.string())
        )
        concepts = store.concepts(is_listed).to_pylist()
        names = {concept["code"]: concept["name"] for concept in concepts}
        respelled = {code.lower(): code for code in (*store.names, *names)}
        respelled.update({f"omop/{concept['concept_id']}": concept["code"] for concept in concepts})
        listed = [*(f"OMOP/{concept_id}" for concept_id in self.ids), *spelled]
        # Letter case counts only where it tells two codes apart.
        codes = [code if code in store.names else respelled.get(code.lower(), code) for code in listed]
        return {code: names.get(code) or store.names.get(code, code) for code in codes}

    def _expand(self, store: Store, codes: set[str]) -> set[str]:
        if not self.descendants:
            return codes
        ancestors = store.codes["ancestors"].combine_chunks()
        is_listed = pc.is_in(pc.list_flatten(ancestors), pa.array(codes, pa.string()))
        return codes | set(store.codes["code"].take(pc.list_parent_indices(ancestors).filter(is_listed)).to_pylist())
