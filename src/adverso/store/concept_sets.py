"""Concept sets as a study names them, and the codes that they stand for in one store."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import pyarrow.compute as pc
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_serializer, model_validator

from adverso.errors import AdversoError
from adverso.settings import Settings, as_list
from adverso.store import schema
from adverso.store.atlas import atlas_keys
from adverso.store.code_patterns import pattern_of
from adverso.store.code_sets import CodeSet
from adverso.store.codes import CLASSIFICATIONS, code_name, concept_id_in
from adverso.store.lookup import Lookup
from adverso.store.store import Store

ConceptId = Annotated[int, Field(gt=0, lt=2**63)]

_NAMES_IN_A_LABEL = 3
_CODES_IN_A_WARNING = 10


class _Brief(Settings):
    """Saved without the keys that say nothing."""

    @model_serializer(mode="wrap")
    def _without_defaults(self, dump: Any) -> Any:
        return {key: value for key, value in dump(self).items() if value or key == "descendants"}


class Concept(_Brief):
    """One concept with its own rules, like an item of an ATLAS concept set."""

    id: ConceptId
    code: str | None = None  # for a store that has no vocabulary
    descendants: bool = True  # only those that the vocabulary holds to be valid
    mapped: bool = False  # with the concepts that map to any of those
    excluded: bool = False


class _Found(NamedTuple):
    """One listed concept, code or pattern, and what it stands for in a store."""

    code: str
    name: str
    codes: set[str]


class ConceptSet(_Brief):
    """Concepts by OMOP id or by code, with their descendants, less another such set.

    The keys `atlas` and `set` are spelled out on loading, as `name`, `concepts` and `not_applied`.
    """

    name: str = Field(default="", coerce_numbers_to_str=True)
    ids: Annotated[tuple[ConceptId, ...], BeforeValidator(as_list)] = ()
    codes: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    descendants: bool = True
    concepts: tuple[Concept, ...] = ()
    exclude: "ConceptSet | None" = None
    not_applied: tuple[str, ...] = ()
    atlas: None = None
    set: None = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, ConceptSet):
            return given
        if not isinstance(given, Mapping):
            raise ValueError("say what the values are: {ids: [1118084]} or {codes: [RxNorm/140587]}.")
        keys = {key: value for key, value in given.items() if value is not None}
        file, wanted = keys.pop("atlas", None), keys.pop("set", None)
        if file is None and wanted is None:
            return keys
        if not isinstance(file, str | Path) or not isinstance(wanted, str | int | None):
            raise ValueError("give one file and at most one of its sets, as in {atlas: bleeding.json, set: GI bleed}.")
        if "concepts" in keys or ("descendants" in keys and not keys.keys() & {"ids", "codes"}):
            raise ValueError("an ATLAS file has its own concepts and rules. Remove 'concepts' and 'descendants'.")
        return atlas_keys((info.context or {}).get("folder", Path()) / file, wanted) | keys

    @field_validator("codes", mode="before")
    @classmethod
    def _refuse_numbers(cls, codes: Any) -> Any:
        if any(isinstance(code, int | float) for code in (codes if isinstance(codes, list) else [codes])):
            raise ValueError("a code was read as a number. Put it in quotes or, if it is an OMOP id, under 'ids'.")
        return codes

    @field_validator("codes")
    @classmethod
    def _refuse_bad_patterns(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        for code in codes:
            pattern_of(code)
        return codes

    @model_validator(mode="after")
    def _refuse_empty_sets(self) -> Self:
        if self._is_empty():
            raise ValueError("the set is empty. List OMOP concept ids under 'ids', or codes under 'codes'.")
        return self

    def _is_empty(self) -> bool:
        return not self.ids and not self.codes and all(concept.excluded for concept in self.concepts)

    def resolve(self, store: Store) -> CodeSet:
        found, taken_away = self._found(store)
        names = sorted(dict.fromkeys(each.name for each in found), key=lambda name: concept_id_in(name) is not None)
        shown, more = names[:_NAMES_IN_A_LABEL], len(names) - _NAMES_IN_A_LABEL
        label = self.name or (f"{', '.join(shown)} or {more} more" if more > 0 else " or ".join(shown))
        excluded = _all_codes(taken_away) | (self.exclude.resolve(store).codes if self.exclude else frozenset())
        return CodeSet(label=label, included=tuple(sorted(_all_codes(found))), excluded=tuple(sorted(excluded)))

    def unused(self, store: Store) -> list[str]:
        """The listed concepts that no event has, itself or through a descendant."""
        unused = dict.fromkeys(each.code for each in self._found(store)[0] if store.names.keys().isdisjoint(each.codes))
        return [*unused, *(self.exclude.unused(store) if self.exclude else [])]

    def _found(self, store: Store) -> tuple[list[_Found], list[_Found]]:
        """What is listed, and what `concepts` takes away again."""
        lookup = Lookup(store, [*self.ids, *(each.id for each in self.concepts)], self.codes)
        found = []
        for written in (*(f"OMOP/{each}" for each in self.ids), *map(str.strip, self.codes)):
            code, codes = lookup.named(written)
            found.append(_Found(code, lookup.name(code), lookup.with_descendants(codes) if self.descendants else codes))
        taken_away: list[_Found] = []
        for concept in self.concepts:
            code, codes = lookup.named(f"OMOP/{concept.id}")
            if concept.code:
                codes |= {code_name(concept.code)}
                code = code_name(concept.code) if concept_id_in(code) else code
            codes = lookup.with_descendants(codes, only_valid=True) if concept.descendants else codes
            codes = lookup.with_mapped(codes) if concept.mapped else codes
            (taken_away if concept.excluded else found).append(_Found(code, lookup.name(code), codes))
        return found, taken_away


class EventSet(ConceptSet):
    """An exposure or an outcome: a concept set, or the entries into a cohort of the source's own cohort table."""

    cohort: ConceptId | None = None

    @model_validator(mode="after")
    def _refuse_keys_beside_a_cohort(self) -> Self:
        if self.cohort is not None and (self.ids or self.codes or self.concepts or self.exclude):
            raise ValueError("'cohort' is a whole definition. Remove it, or the keys beside it other than 'name'.")
        return self

    def _is_empty(self) -> bool:
        return self.cohort is None and super()._is_empty()

    def resolve(self, store: Store) -> CodeSet:
        if self.cohort is None:
            return super().resolve(store)
        code = schema.COHORT_CODE.format(id=self.cohort)
        if code not in store.names:
            held = ", ".join(map(str, sorted(store.cohorts["cohort_id"].unique().to_pylist())[:30])) or "none"
            raise AdversoError(
                f"{store.manifest['source']}: its cohort table has no rows of cohort {self.cohort}. It has: {held}. "
                "Generate the cohort in ATLAS, and import the cohort table with the other OMOP tables."
            )
        return CodeSet(label=self.name or store.names[code], included=(code,), cohort=self.cohort)


def set_warnings(key: str, sets: Sequence[ConceptSet], store: Store) -> list[str]:
    """What a reader must know about the sets under one key of a study."""
    warnings = []
    if unused := [code for each in sets for code in each.unused(store)]:
        more = len(unused) - _CODES_IN_A_WARNING
        listed = ", ".join(unused[:_CODES_IN_A_WARNING]) + (f" and {more} more" if more > 0 else "")
        warnings.append(f"Nobody in the store has these concepts of '{key}': {listed}.")
    for each in _with_nested(sets):
        if each.not_applied:
            warnings.append(
                f"'{key}' takes only the concept set '{each.name}' from an ATLAS cohort definition. This logic was not "
                f"applied: {'; '.join(each.not_applied)}. To apply it, generate the cohort in ATLAS and use 'cohort'."
            )
        if any(concept.descendants for concept in each.concepts) and not _has_hierarchy(store):
            warnings.append(
                f"The store has no vocabulary hierarchy, so the concepts of '{key}' match without their descendants. "
                "Import the records again with --vocabulary."
            )
        if any(concept.mapped for concept in each.concepts) and not store.mappings.num_rows:
            warnings.append(
                f"The store has no mappings, so the concepts of '{key}' match without those that map to them. "
                "Import the records again with a --vocabulary that has CONCEPT_RELATIONSHIP."
            )
    return list(dict.fromkeys(warnings))


def _with_nested(sets: Sequence[ConceptSet]) -> list[ConceptSet]:
    return [*sets, *_with_nested([each.exclude for each in sets if each.exclude])] if sets else []


def _has_hierarchy(store: Store) -> bool:
    """Beyond that which ICD and ATC codes have in themselves."""
    above = pc.list_flatten(store.codes["ancestors"]).unique().to_pylist()
    return any(code.partition("/")[0] not in CLASSIFICATIONS for code in above)


def _all_codes(found: Sequence[_Found]) -> frozenset[str]:
    return frozenset(code for each in found for code in each.codes)
