"""From the ids, codes and patterns that a study lists to the codes of one store."""

import re
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from adverso.store import schema
from adverso.store.code_patterns import pattern_of, sort_key
from adverso.store.codes import code_name, concept_id_in
from adverso.store.store import Store

_LIKE_ICD = re.compile(r"[A-Z]\d\d\.?[\dA-Z]{1,7}|\d{3}\.?\d\d?", re.IGNORECASE)


class Lookup:
    """Reads the vocabulary once, for all the ids and codes that it will be asked about."""

    def __init__(self, store: Store, ids: Sequence[int], written: Sequence[str]) -> None:
        self._store = store
        codes = [code_name(code.strip()) for code in written]
        is_listed = pc.field("concept_id").isin(pa.array([*ids, *filter(None, map(concept_id_in, codes))], pa.int64()))
        if codes:
            is_listed |= pc.utf8_lower(pc.field("code")).isin(pa.array([code.lower() for code in codes]))
        concepts = store.concepts(is_listed).to_pylist()
        self._names = {concept["code"]: concept["name"] for concept in concepts}
        self._respelled = {code.lower(): code for code in (*store.names, *self._names)}
        self._respelled.update({f"omop/{concept['concept_id']}": concept["code"] for concept in concepts})

    def name(self, code: str) -> str:
        return self._names.get(code) or self._store.names.get(code, code)

    def named(self, written: str) -> tuple[str, set[str]]:
        """The store's spelling of a code, and all that it stands for without descendants."""
        if written not in self._store.names and (pattern := pattern_of(written)):
            return written, {code for key, code in self._sort_keys if pattern.matches(key)}
        spelled = code_name(written)
        # Letter case counts only where it tells two codes apart.
        code = spelled if spelled in self._store.names else self._respelled.get(spelled.lower(), spelled)
        if _LIKE_ICD.fullmatch(code):
            return code, {code, *self._bare_diagnoses.get(code.replace(".", "").upper(), ())}
        # Another store may lack the vocabulary, and spell the same concept by its id.
        return code, {code, spelled} if concept_id_in(spelled) else {code}

    def with_descendants(self, codes: set[str], only_valid: bool = False) -> set[str]:
        below = {descendant for code in codes for descendant in self._descendants.get(code, ())}
        return codes | (below - self._invalid if only_valid and below else below)

    def with_mapped(self, codes: set[str]) -> set[str]:
        return codes | {source for code in codes for source in self._mapped_to.get(code, ())}

    @cached_property
    def _descendants(self) -> dict[str, list[str]]:
        ancestors = self._store.codes["ancestors"].combine_chunks()
        return _grouped(pc.list_flatten(ancestors), self._store.codes["code"].take(pc.list_parent_indices(ancestors)))

    @cached_property
    def _mapped_to(self) -> dict[str, list[str]]:
        return _grouped(self._store.mappings["standard_code"], self._store.mappings["code"])

    @cached_property
    def _invalid(self) -> set[str]:
        """Codes in use that only retired concepts have."""
        concepts = self._store.concepts(pc.field("code").isin(self._store.read(schema.CODES_FILE)["code"]))
        verdicts = concepts.group_by("code").aggregate([("valid", "any")])
        return set(verdicts.filter(~pc.field("valid_any"))["code"].to_pylist())

    @cached_property
    def _sort_keys(self) -> list[tuple[str, str]]:
        """Ancestors are among them: a drug is in an ATC class only through those."""
        return [(sort_key(code), code) for code in {*self._store.names, *self._descendants}]

    @cached_property
    def _bare_diagnoses(self) -> dict[str, list[str]]:
        """Diagnoses that their source gives with no system, by their spelling without a dot."""
        codes = self._store.codes.filter(pc.field("domain") == "condition")["code"]
        return _grouped(pc.utf8_upper(pc.replace_substring(codes, ".", "")), codes)


def _grouped(keys: pa.Array, codes: pa.Array) -> dict[str, list[str]]:
    groups = pa.table({"key": keys, "code": codes}).group_by("key").aggregate([("code", "list")])
    return dict(zip(groups["key"].to_pylist(), groups["code_list"].to_pylist(), strict=True))
