"""The part of a store's vocabulary that a run carries, to read other stores as it read its own."""

from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.features.counts import MIN_PATIENTS
from adverso.features.tallies import Tallies
from adverso.runs.population import Population
from adverso.settings import Settings
from adverso.store.codes import concept_id_in
from adverso.store.concept_sets import ConceptSet
from adverso.store.schema import CONCEPTS, PERSON_DOMAIN
from adverso.store.store import Shard, Store

_FEWEST_TO_JUDGE = 20  # a few patients may lack a whole domain by chance


class RunVocabulary(Settings):
    known: dict[str, int | None]  # each code that a model or a concept set may use, with its OMOP id
    names: dict[str, str]  # of those codes
    known_share: float  # of the events in the run's own store
    rare: tuple[str, ...]  # known only as matches of a concept set, and held by too few patients to leave the site
    products: dict[str, tuple[str, ...]]  # what patients were indexed on, commonest first, with its ancestors
    domains: dict[str, float]  # the share of the cohort whose history has each domain
    units: dict[str, tuple[str, ...]]  # of each lab that a model may use
    note_facts: bool = False  # whether the run's store had events that were read from notes

    @classmethod
    def of(cls, population: Population) -> Self:
        store = population.store
        common = store.codes.filter(pc.field("patients") >= MIN_PATIENTS)
        codes = {*common["code"].to_pylist(), *_common_ancestors(store)}
        named = population.question.named
        rare, codes = named.intersection(store.names) - codes, codes | named
        concepts = store.concepts(pc.field("code").isin(pa.array(codes, pa.string())))
        ids = dict(zip(concepts["code"].to_pylist(), concepts["concept_id"].to_pylist(), strict=True))
        known = {code: ids.get(code) or concept_id_in(code) for code in sorted(codes)}
        ordered = [code for code, patients in population.cohort.ordered().most_common() if patients >= MIN_PATIENTS]
        ancestors = store.codes["ancestors"].take(pc.index_in(pa.array(ordered, pa.string()), store.codes["code"]))
        products = dict(zip(ordered, ancestors.to_pylist(), strict=True))
        tallies = population.records.counts
        return cls(
            known=known,
            names=_names(concepts) | {code: store.names[code] for code in known if code in store.names},
            known_share=_share_known(store, codes),
            rare=tuple(sorted(rare)),
            products=products,
            domains=_domain_shares(store, tallies),
            units=_units(tallies),
            note_facts=has_note_facts(store),
        )

    def for_export(self) -> Self:
        known = {code: concept_id for code, concept_id in self.known.items() if code not in self.rare}
        names = {code: name for code, name in self.names.items() if code in known}
        return self.model_copy(update={"known": known, "names": names, "rare": ()})

    def after(self, other: "RunVocabulary", store: Store) -> Self:
        """For a store that `other` respelled, and whose own vocabulary may lack those codes and matches."""
        known = {code: concept_id or other.known.get(code) for code, concept_id in self.known.items()}
        common = (other.known.keys() - other.rare) | (store.names.keys() - self.rare)
        return self.model_copy(update={"known": known, "rare": tuple(sorted({*self.rare, *other.rare} - common))})

    def with_rare_of(self, other: "RunVocabulary") -> Self:
        """For concept sets that have gained the matches of another store."""
        return self.model_copy(update={"rare": tuple(sorted({*self.rare, *(other.rare - self.known.keys())}))})

    def spellings(self, store: Store | None) -> dict[str, str]:
        """The code that the run knows for each that the store spells otherwise, as when one lacks a vocabulary."""
        ours: dict[int, str] = {}
        # A concept set spells each of its ids as OMOP/id too. Models know the vocabulary's code, where there is one.
        for code, concept_id in sorted(self.known.items(), key=lambda known: concept_id_in(known[0]) is None):
            if concept_id:
                ours[concept_id] = code
        wanted = pc.field("concept_id").isin(pa.array(list(ours), pa.int64()))
        concepts = store.concepts(wanted) if store else CONCEPTS.empty_table()
        theirs = dict(zip(concepts["concept_id"].to_pylist(), concepts["code"].to_pylist(), strict=True))
        spellings = {theirs.get(concept_id, f"OMOP/{concept_id}"): code for concept_id, code in ours.items()}
        return {spelling: code for spelling, code in spellings.items() if spelling != code}

    def respell(self, store: Store) -> Store:
        """The store with each concept under the code that the run knows."""
        respelled = Store(store.path, self.spellings(store))
        respelled.names |= {code: name for code, name in self.names.items() if respelled.names.get(code) == code}
        return respelled

    def reopen(self, store: Store) -> Store:
        """The store respelled, unless it is too unlike the run's own for its risks to mean anything."""
        respelled = self.respell(store)
        share = _share_known(respelled, set(self.known))
        if share < self.known_share / 2:
            raise AdversoError(
                f"{store.manifest['source']}: the model knows the codes of only {share:.0%} of these events, so its "
                "risks would mean nothing. Give records coded like those it learned from, or run the study here."
            )
        for domain in self.domains.keys() - set(store.codes["domain"].to_pylist()):
            if store.subjects.num_rows >= _FEWEST_TO_JUDGE and (1 - self.domains[domain]) ** len(store.subjects) < 1e-9:
                raise AdversoError(
                    f"{store.manifest['source']}: there are no {domain} records, which {self.domains[domain]:.0%} of "
                    "the model's patients had, so its risks would be wrong. Import that table too."
                )
        if self.misses_note_facts(store):
            raise AdversoError(
                f"{store.manifest['source']}: the model learned from facts in notes, and these records have none, so "
                "its risks would be wrong. Add them with `adverso annotate --add-to-store`, or run the study here."
            )
        return respelled

    def misses_note_facts(self, store: Store) -> bool:
        return self.note_facts and not has_note_facts(store)

    def unit_warnings(self, tallies: Tallies, store: Store) -> list[str]:
        """Labs whose values the models can't read, since they come only in other units."""
        return [
            f"{store.names[code]} ({code}) is in {_spelled(units)} here, and the model knows {_spelled(known)}, so "
            "its values are not used."
            for code, units in _units(tallies, fewest=1).items()
            if (known := self.units.get(code)) and set(known).isdisjoint(units)
        ]

    def adapted_to(self, store: Store) -> Self:
        """For a model that was validated on a store, and so is not to decline it."""
        domains = {
            domain: share for domain, share in self.domains.items() if domain in store.codes["domain"].to_pylist()
        }
        share = min(self.known_share, _share_known(store, set(self.known)))
        note_facts = self.note_facts and has_note_facts(store)
        return self.model_copy(update={"known_share": share, "domains": domains, "note_facts": note_facts})

    def product_for(self, drug: str, store: Store, exposure: frozenset[str]) -> str:
        """The code to assume for a drug. An ingredient stands for the product of it that was ordered most often."""
        named = ConceptSet.checked({"ids" if drug.isdecimal() else "codes": [drug], "descendants": False}, "--assume")
        codes = exposure.intersection(named.resolve(store).included) or set(named.resolve(store).included)
        for product, ancestors in sorted(self.products.items(), key=lambda known: known[0] not in codes):
            if product in codes or not exposure.isdisjoint(codes.intersection(ancestors)):
                return product
        examples = ", ".join(list(self.products)[:5])
        cause = "is not in the study's exposure" if exposure.isdisjoint(codes) else "was too rare in the study"
        raise AdversoError(f"--assume: '{drug}' {cause}. Give a drug that the model learned from, such as {examples}.")


def has_note_facts(store: Store) -> bool:
    query = "select 1 from events where origin = 'note' limit 1"
    return any(shard.connect().sql(query).fetchall() for shard in store.shards())


def _common_ancestors(store: Store) -> list[str]:
    """Above only rare codes, patients are counted anew, since one of them may hold several of those codes."""
    ancestors = store.codes["ancestors"].combine_chunks()
    pairs = store.codes.select(["code", "patients"]).take(pc.list_parent_indices(ancestors))
    pairs = pairs.append_column("ancestor", pc.list_flatten(ancestors))
    common = pc.unique(pairs.filter(pc.field("patients") >= MIN_PATIENTS)["ancestor"])
    doubtful = pairs.filter(~pc.field("ancestor").isin(common))

    def count(shard: Shard) -> pa.Table:
        connection = shard.connect()
        connection.register("doubtful", doubtful)
        query = "select ancestor, count(distinct subject_id) n from events join doubtful using (code) group by all"
        return connection.sql(query).to_arrow_table()

    if not doubtful.num_rows:
        return common.to_pylist()
    totals = pa.concat_tables(store.map("Counting rare codes", count)).group_by("ancestor").aggregate([("n", "sum")])
    return common.to_pylist() + totals.filter(pc.field("n_sum") >= MIN_PATIENTS)["ancestor"].to_pylist()


def _names(concepts: pa.Table) -> dict[str, str]:
    return {concept["code"]: concept["name"] for concept in concepts.to_pylist() if concept["name"]}


def _spelled(units: tuple[str, ...]) -> str:
    return " or ".join(unit or "no unit" for unit in units)


def _units(tallies: Tallies, fewest: int = MIN_PATIENTS) -> dict[str, tuple[str, ...]]:
    units: dict[str, tuple[str, ...]] = {}
    for key, patients in sorted(zip(tallies.labs.keys, tallies.patients_with("labs"), strict=True)):
        if patients >= fewest:
            units[key.code] = (*units.get(key.code, ()), key.unit)
    return units


def _domain_shares(store: Store, tallies: Tallies) -> dict[str, float]:
    domain_of = dict(zip(store.codes["code"].to_pylist(), store.codes["domain"].to_pylist(), strict=True))
    domains = np.array([domain_of[key.code] for key in tallies.codes.keys], str)
    names = np.array(sorted(set(domains) - {"visit"}), str)
    shares = (tallies.events_in(domains[:, None] == names) > 0).mean(axis=0)
    return {domain: round(share, 2) for domain, share in zip(names.tolist(), shares.tolist(), strict=True)}


def _share_known(store: Store, known: set[str]) -> float:
    codes = store.codes.filter(pc.field("domain") != PERSON_DOMAIN).select(["code", "ancestors", "events"]).to_pylist()
    events = sum(code["events"] for code in codes)
    rolled_up = (code for code in codes if code["code"] in known or not known.isdisjoint(code["ancestors"]))
    return sum(code["events"] for code in rolled_up) / events if events else 1.0
