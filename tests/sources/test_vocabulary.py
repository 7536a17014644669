"""One vocabulary, applied to OMOP's source concepts and to the codes of other formats."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from adverso import AdversoError, ingest
from adverso.store import schema
from adverso.store.concept_sets import ConceptSet
from adverso.store.store import Store

ATHENA = {
    "CONCEPT": """concept_id|concept_name|vocabulary_id|concept_code|invalid_reason
1|Bleeding|SNOMED|100|
2|Gut bleeding|SNOMED|200|
3|Ulcer|SNOMED|300|
4|Retired|SNOMED|400|U
5|Celecoxib|RxNorm|500|
10|Gut bleeding, as the WHO has it|ICD10|K92.2|
11|Gut bleeding, unspecified|ICD10CM|K92.2|
12|Bleeding ulcer|ICD10CM|K25.0|
13|Celecoxib capsule|NDC|00025152031|
""",
    "CONCEPT_RELATIONSHIP": """concept_id_1|concept_id_2|relationship_id|invalid_reason
2|2|Maps to|
10|1|Maps to|
11|2|Maps to|
11|4|Maps to|D
2|11|Mapped from|
12|2|Maps to|
12|3|Maps to|
13|5|MAPS\u00a0TO |
13|1|Maps to value|
""",
    "CONCEPT_ANCESTOR": "ancestor_concept_id|descendant_concept_id|min_levels_of_separation\n1|2|1\n2|2|0\n",
}


@pytest.fixture(scope="module")
def athena(tmp_path_factory):
    folder = tmp_path_factory.mktemp("athena")
    for name, text in ATHENA.items():
        (folder / f"{name}.csv").write_text(text.replace("|", "\t"))
    return folder


def load(folder, vocabulary, **files):
    (folder / "source").mkdir(parents=True)
    for name, text in files.items():
        (folder / "source" / f"{name}.csv").write_text(text)
    return Store(ingest(folder / "source", folder / "store", vocabulary=vocabulary)["store"])


def plain(folder, vocabulary, *codes):
    rows = "".join(f"{subject},{code},2020-01-01\n" for subject, code in enumerate(codes, 1))
    return load(folder, vocabulary, events="subject_id,code,time\n" + rows)


def codes_of(store):
    rows = pq.read_table(next(store.shards()).events).to_pylist()
    return [(row["code"], row["source_code"]) for row in rows if row["domain"] != "person"]


def patients(store, *ids):
    database = next(store.shards()).connect()
    ConceptSet(ids=ids).resolve(store).select(database, "found")
    return [subject for (subject,) in database.sql("select subject_id from found order by 1").fetchall()]


def test_omop_and_other_formats_get_the_same_standard_codes(tmp_path, athena):
    conditions = "person_id,condition_concept_id,condition_start_date,condition_source_concept_id\n"
    conditions += "1,0,2020-01-01,11\n2,0,2020-01-01,12\n3,2,2020-01-01,\n"
    omop = load(tmp_path / "omop", athena, person="person_id\n1\n2\n3\n", condition_occurrence=conditions)
    for store in (omop, plain(tmp_path / "plain", athena, "icd10cm/K922", "ICD10/K25.0", "OMOP/2")):
        assert [code for code, _ in codes_of(store)] == ["SNOMED/200", "ICD10/K25.0", "SNOMED/200"]
        assert codes_of(store)[0][1] == "ICD10/K92.2"
        assert (patients(store, 1), patients(store, 3), patients(store, 11)) == ([1, 2, 3], [2], [1])
        assert store.names["SNOMED/200"] == "Gut bleeding"
        assert [tuple(row.values()) for row in store.read(schema.MAPPINGS_FILE).to_pylist()] == [
            ("ICD10/K25.0", "SNOMED/200"),
            ("ICD10/K25.0", "SNOMED/300"),
            ("ICD10/K92.2", "SNOMED/200"),
        ]
        assert [row["concept_id"] for row in store.read(schema.CONCEPTS_FILE).to_pylist() if not row["valid"]] == [4]


def test_rows_that_the_site_has_mapped_stay_apart(tmp_path, athena):
    conditions = "person_id,condition_concept_id,condition_start_date,condition_source_concept_id\n"
    conditions += "1,2,2020-01-01,12\n1,3,2020-01-01,12\n"
    assert patients(load(tmp_path, athena, person="person_id\n1\n", condition_occurrence=conditions), 3) == [1]


def test_a_zipped_download_maps_hyphenated_ndcs_and_leaves_local_codes(tmp_path, athena):
    zipped = shutil.make_archive(tmp_path / "athena", "zip", athena)
    store = plain(tmp_path, zipped, "NDC/0025-1520-31", "ward 7", "OMOP/99")
    assert [code for code, _ in codes_of(store)] == ["RxNorm/500", "ward 7", "OMOP/99"]
    assert any("has 1 of the 3 codes" in note for note in store.manifest["notes"])


def test_parents_are_transitive_and_reach_the_vocabulary(tmp_path, athena):
    source = tmp_path / "meds"
    (source / "data").mkdir(parents=True)
    (source / "metadata").mkdir()
    times = pa.array([0], pa.timestamp("us"))
    pq.write_table(pa.table({"subject_id": [1], "time": times, "code": ["A"]}), source / "data/0.parquet")
    parents = {"code": ["A", "B"], "description": ["a", "b"], "parent_codes": [["B"], ["A", "ICD10CM/K25.0"]]}
    pq.write_table(pa.table(parents), source / "metadata/codes.parquet")
    store = Store(ingest(source, tmp_path / "store", vocabulary=athena)["store"])
    [row] = [row for row in store.codes.to_pylist() if row["code"] == "A"]
    assert row["parent_codes"] == ["B"]
    assert {"B", "ICD10/K25.0", "SNOMED/300", "SNOMED/200", "SNOMED/100"} <= set(row["ancestors"])


def test_a_real_download_names_codes(tmp_path, shared_data):
    store = plain(tmp_path, shared_data / "omop-athena-sample", "SNOMED/10141003")
    assert store.names["SNOMED/10141003"] == "Structure of zygomatic nerve"
    assert patients(store, 4006069) == [1]
    read = {entry["table"]: entry["read"] for entry in store.ledger}
    assert {"concept": 1646, "concept_relationship": 662, "concept_ancestor": 341}.items() <= read.items()


def test_a_vocabulary_is_no_source_and_a_source_is_no_vocabulary(tmp_path, athena):
    with pytest.raises(AdversoError, match="this is a vocabulary"):
        ingest(athena, tmp_path / "store")
    with pytest.raises(AdversoError, match="no concept table"):
        plain(tmp_path / "a", tmp_path / "a/source", "X")
