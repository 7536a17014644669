"""Concept sets by prefix and range, from ATLAS files, and from OMOP's cohort table."""

import json
import random

import pytest
import yaml
from records import ASTHMA, BLEED, DRUG, STUDY, TABLET, TRAUMATIC_BLEED, ULCER_BLEED, Export, code, day, learnable

import adverso
from adverso.runs.variations import load_study
from adverso.store.concept_sets import ConceptSet, set_warnings
from adverso.store.history import open_history

ICD = "K24.9 K25 K25.0 K26.1 K26.9 K28.9 K29.0 K92.2 J99"
CODES = {
    **{number: ("ICD10CM", each) for number, each in enumerate(ICD.split(), 1)},
    **{20: ("ICD9CM", "531.40"), 21: ("ICD9CM", "053.1"), 22: ("ICD9CM", "E934.2"), 23: ("LOINC", "718-7")},
    **{30: ("SNOMED", "bleed"), 31: ("SNOMED", "ulcer"), 32: ("SNOMED", "retired"), 33: ("SNOMED", "trauma")},
    **{34: ("SNOMED", "cut"), 40: ("ATC", "M01AH01"), 41: ("RxNorm", "140587")},
}


def rows(columns, lines):
    return [dict(zip(columns.split(), line, strict=True)) for line in lines]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    export = Export().patient()
    for concept in CODES.keys() - {40}:
        export.condition(concept, 0)
    for row in export.condition(0, 0).tables["condition_occurrence"]:
        row["condition_source_value"] = "" if row["condition_concept_id"] else "I214"
    concepts = [(number, *each, "D" if number == 32 else "") for number, each in CODES.items()]
    export.tables["concept"] = rows("concept_id vocabulary_id concept_code invalid_reason", concepts)
    below = [(30, 31), (30, 32), (30, 33), (30, 34), (33, 34), (40, 41)]
    export.tables["concept_ancestor"] = rows("ancestor_concept_id descendant_concept_id", below)
    maps = [(8, 31, "Maps to", ""), (9, 31, "Maps to", "D"), (7, 34, "Maps to", ""), (6, 31, "Is a", "")]
    export.tables["concept_relationship"] = rows("concept_id_1 concept_id_2 relationship_id invalid_reason", maps)
    return export.store(tmp_path_factory.mktemp("named"), vocabulary=False)


def matched(given, store):
    codes = ConceptSet.checked(given, "test").resolve(store).codes & set(store.names)
    return sorted(each.split("/")[-1] for each in codes)


def item(concept, **flags):
    system, concept_code = CODES.get(concept, ("SNOMED", f"c{concept}"))
    return {"concept": {"CONCEPT_ID": concept, "VOCABULARY_ID": system, "CONCEPT_CODE": concept_code}, **flags}


def atlas(folder, content):
    (folder / "set.json").write_text(json.dumps(content), encoding="utf-8-sig")
    return {"atlas": str(folder / "set.json")}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("icd10cm/k922", "K92.2"),
        ("ICD10/K25", "K25 K25.0"),
        ("ICD10/K26*", "K26.1 K26.9"),
        ("ICD10/K26.*", "K26.1 K26.9"),
        ("ICD10/K25-K28", "K25 K25.0 K26.1 K26.9 K28.9"),
        ("ICD10/K25.0 – ICD10/K261", "K25.0 K26.1"),
        ("ICD10/J90-K24", "J99 K24.9"),
        ("ICD9/53*", "531.40"),
        ("ICD9/8-53", "053.1"),
        ("ICD9/E930-E949", "E934.2"),
        ("ATC/M01*", "140587"),
        ("ATC/M01A", "140587"),
        ("LOINC/718-7", "718-7"),
        ("snomed/T*", "trauma"),
        ("I21.4", "I214"),
    ],
)
def test_codes_match_without_the_dot_by_prefix_and_by_range(store, written, expected):
    wanted = expected.split() + ["cut"] * (expected == "trauma")
    assert matched({"codes": written}, store) == sorted(wanted)


@pytest.mark.parametrize("written", ["ICD10/K28-K25", "ICD10/K25-28", "ICD10/K*5", "*", "ICD10/K25-K26-K28"])
def test_a_pattern_that_cannot_be_meant_is_refused(written):
    with pytest.raises(adverso.AdversoError, match="in 'codes'"):
        ConceptSet.checked({"codes": written}, "test")


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([item(30)], "bleed"),
        ([item(30, includeDescendants=True)], "bleed cut trauma ulcer"),
        ([item(32)], "retired"),
        ([item(33, isExcluded=True), item(30, includeDescendants=True)], "bleed cut ulcer"),
        ([item(30, includeDescendants=True), item(33, isExcluded=True, includeDescendants=True)], "bleed ulcer"),
        ([item(30, includeMapped=True)], "bleed"),
        ([item(30, includeDescendants=True, includeMapped=True)], "K29.0 K92.2 bleed cut trauma ulcer"),
        ([item(7), item(8), item(34, isExcluded=True, includeMapped=True)], "K92.2"),
    ],
)
def test_an_atlas_set_follows_each_items_flags(store, tmp_path, items, expected):
    assert matched(atlas(tmp_path, {"items": items}), store) == expected.split()


def test_an_atlas_item_matches_by_its_code_where_the_store_lacks_its_id(store, tmp_path):
    stranger = {"concept": {"CONCEPT_ID": 45576951, "VOCABULARY_ID": "ICD10CM", "CONCEPT_CODE": "K92.2"}}
    assert matched(atlas(tmp_path, {"name": "x", "expression": json.dumps({"items": [stranger]})}), store) == ["K92.2"]


def test_a_store_without_a_hierarchy_says_so(tmp_path):
    bare = Export().patient().condition(BLEED, 0).store(tmp_path, vocabulary=False)
    concepts = ConceptSet.checked(atlas(tmp_path, {"items": [item(BLEED, includeDescendants=True)]}), "test")
    assert f"OMOP/{BLEED}" in concepts.resolve(bare).codes
    assert ["without their descendants" in warning for warning in set_warnings("outcome", [concepts], bare)] == [True]


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        ({"ConceptSets": [{"id": 0, "name": "a"}, {"id": 1, "name": "b"}]}, {}, "Add 'set'.*0: 'a'; 1: 'b'"),
        ({"ConceptSets": [{"id": 0, "name": "bleed"}]}, {"set": "bled"}, "Did you mean 'bleed'"),
        ({"items": [item(30, isExcluded=True)]}, {}, "includes no concept"),
        ({"items": [item(30, isExcluded="false")]}, {}, "item 1 needs"),
        ({"resourceType": "ValueSet"}, {}, "no ATLAS concept set"),
        ({"items": [item(30)]}, {"descendants": False}, "its own concepts and rules"),
        ({}, {"atlas": "absent.json"}, "absent.json can't be read"),
    ],
)
def test_a_bad_atlas_file_names_the_cause(tmp_path, content, more, message):
    with pytest.raises(adverso.AdversoError, match=message):
        ConceptSet.checked(atlas(tmp_path, content) | more, "test")


def test_every_set_of_the_phenotype_library_loads(shared_data):
    loaded = []
    for path in sorted((shared_data / "ohdsi-phenotypes" / "cohorts").glob("*.json")):
        for each in json.loads(path.read_bytes())["ConceptSets"]:
            loaded.append(ConceptSet.checked({"atlas": path, "set": each["name"]}, path.name))
            assert ConceptSet.checked(loaded[-1].model_dump(mode="json"), "saved") == loaded[-1]
    concepts = [concept for each in loaded for concept in each.concepts]
    assert (len(loaded), len(concepts)) == (172, 801)
    assert (sum(each.descendants for each in concepts), sum(each.excluded for each in concepts)) == (732, 160)
    assert all(each.not_applied for each in loaded)


def test_a_run_names_the_logic_that_it_left_out_and_outlives_the_file(tmp_path):
    store = learnable(random.Random(0)).store(tmp_path)
    items = [item(BLEED, includeDescendants=True), item(TRAUMATIC_BLEED, isExcluded=True)]
    definition = {
        "PrimaryCriteria": {"CriteriaList": [{"ConditionOccurrence": {"CodesetId": 3, "First": True}}]},
        "ConceptSets": [{"id": 2, "name": "other"}, {"id": 3, "name": "GI bleed\n", "expression": {"items": items}}],
        "InclusionRules": [{"name": "no trauma"}],
    }
    atlas(tmp_path, definition)
    keys = STUDY | {"outcome": {"atlas": "set.json", "set": "gi bleed"}, "models": "logistic", "importance": False}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(keys | {"evaluation": "holdout"}))
    cohort = adverso.cohort(tmp_path / "study.yaml", store.path, tmp_path / "cohort.csv")
    assert cohort["cases"] == adverso.cohort(STUDY, store.path, tmp_path / "plain.csv")["cases"] > 0
    assert "being the first" in cohort["warnings"][0] and "rule 'no trauma'" in cohort["warnings"][0]
    adverso.run(tmp_path / "study.yaml", store.path, tmp_path / "run")
    assert "the inclusion rule &#39;no trauma&#39;" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    (tmp_path / "set.json").unlink()
    assert adverso.score(tmp_path / "run", store.path, tmp_path / "scores.csv")["scored"] == cohort["rows"]


def test_cohorts_of_the_source_give_the_same_rows_as_their_events(tmp_path):
    export = learnable(random.Random(1))
    entries = [(1, row["person_id"], row["drug_exposure_start_date"], "") for row in export.tables["drug_exposure"]]
    bleeds = [row for row in export.tables["condition_occurrence"] if row["condition_concept_id"] == ULCER_BLEED]
    entries += [(2, row["person_id"], row["condition_start_date"], "") for row in bleeds]
    export.tables["cohort"] = rows("cohort_definition_id subject_id cohort_start_date cohort_end_date", entries)
    store = export.store(tmp_path)
    study = STUDY | {"title": "same", "exposure": {"cohort": 1}, "outcome": {"cohort": 2}}
    adverso.cohort(STUDY | {"title": "same"}, store.path, tmp_path / "events.csv")
    assert adverso.cohort(study, store.path, tmp_path / "cohorts.csv")["cases"] == len(bleeds)
    assert (tmp_path / "cohorts.csv").read_text() == (tmp_path / "events.csv").read_text()
    adverso.run(
        study | {"models": "logistic", "importance": False, "evaluation": "holdout"}, store.path, tmp_path / "run"
    )
    assert adverso.score(tmp_path / "run", store.path, tmp_path / "scores.csv")["scored"] == 400
    with pytest.raises(adverso.AdversoError, match=r"no rows of cohort 3\. It has: 1, 2"):
        adverso.cohort(study | {"outcome": {"cohort": 3}}, store.path, tmp_path / "none.csv")


@pytest.mark.parametrize(
    "keys",
    [
        {"exposure": {"cohort": 1, "ids": [DRUG]}},
        {"exposure": {"cohort": 1}, "route": "oral"},
        {"features": {"exclude": {"cohort": 1}}},
    ],
)
def test_a_cohort_stands_alone_as_an_exposure_or_outcome(keys):
    with pytest.raises(adverso.AdversoError, match="cohort"):
        load_study(STUDY | keys)


def test_an_order_is_hidden_by_its_source_code(tmp_path):
    export = Export().patient().condition(ASTHMA, -5).drug(TABLET, 0).patient().drug(TABLET, 0)
    for row, name in zip(export.tables["drug_exposure"], ["BRAND", "GENERIC"], strict=True):
        row["drug_source_value"] = name
    store = export.store(tmp_path)
    study, [shard] = load_study(STUDY | {"features": {"exclude": {"codes": "BRAND"}}}), store.shards()
    connection = shard.connect()
    orders = connection.sql(
        "select subject_id as row, subject_id, $at as prediction_time, [$code] as ordered_codes from subjects",
        params={"at": day(0), "code": code(TABLET)},
    )
    open_history(connection, orders.to_arrow_table(), study.features.exclude.resolve(store).codes)
    assert connection.sql("select row, code from history order by all").fetchall() == [
        (1, code(ASTHMA)),
        (2, code(TABLET)),
    ]
