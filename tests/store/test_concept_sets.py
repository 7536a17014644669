import pytest
from records import ASTHMA, BLEED, DRUG, GEL, TABLET, TRAUMATIC_BLEED, ULCER_BLEED, Export, code

import adverso
from adverso.store.concept_sets import ConceptSet
from adverso.store.patients import splits


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    export = Export().patient().drug(TABLET, 0).drug(GEL, 1).condition(ULCER_BLEED, 2).condition(555, 3)
    return export.patient().drug(GEL, 0).condition(TRAUMATIC_BLEED, 1).store(tmp_path_factory.mktemp("sets") / "a[1]'*")


@pytest.mark.parametrize(
    ("given", "matched"),
    [
        ({"ids": [DRUG]}, [code(TABLET), code(GEL)]),
        ({"ids": DRUG, "descendants": False}, []),
        ({"codes": [f" {code(BLEED).lower()}"]}, [code(ULCER_BLEED), code(TRAUMATIC_BLEED)]),
        ({"codes": [f"OMOP/{BLEED}"], "exclude": {"codes": code(TRAUMATIC_BLEED)}}, [code(ULCER_BLEED)]),
        ({"ids": [555]}, ["OMOP/555"]),
    ],
)
def test_a_set_matches_its_concepts_and_their_descendants(store, given, matched):
    assert ConceptSet.checked(given, "test").resolve(store).codes & set(store.names) == set(matched)


def test_concepts_that_nobody_has_are_named(store):
    assert ConceptSet(ids=(BLEED, ASTHMA, 777)).unused(store) == [code(ASTHMA), "OMOP/777"]


def test_a_search_counts_each_patient_once_under_an_ancestor(store):
    found = {concept["name"]: concept["patients"] for concept in adverso.concepts(store.path, "PAIN away")}
    assert found == {"Painaway": 2, "Painaway gel": 2, "Painaway tablet": 1}
    assert [concept["code"] for concept in adverso.concepts(store.path, "555")] == ["OMOP/555"]
    assert adverso.concepts(store.path, "'; drop %") == []


def test_describe_counts_events_by_domain(store):
    described = adverso.describe(store.path)
    assert {d["domain"]: (d["events"], d["patients"]) for d in described["domains"]} == {
        "drug": (3, 2),
        "condition": (3, 2),
    }
    assert sum(described["splits"].values()) == 2


def test_the_split_comes_from_the_sha_256_of_the_id():
    # The digests of these ids start with 6b, ba and d4: 0.42, 0.73 and 0.83 of the way to ff.
    assert list(splits(["1", "abc", "2"])) == ["train", "validation", "test"]
