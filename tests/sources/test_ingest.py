import gzip
import json
from datetime import date, datetime

import meds
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from adverso import AdversoError, ingest
from adverso.sources import tables as table_reader
from adverso.sources.ingest import open_data
from adverso.store import schema, writer
from adverso.store.codes import route_name
from adverso.store.history import ROWS, open_history
from adverso.store.store import Store

PERSON = "person_id,gender_concept_id,year_of_birth,race_concept_id\n1,8507,1950,8527\n2,8532,,0\n"
LABS = (
    "measurement_id,person_id,measurement_concept_id,measurement_datetime,value_as_number,measurement_source_value\n"
    "1,1,30,2020-03-25 20:30:00,1.5,K\n2,2,30,2020-03-02,1234.25,NA\n"
)
BILLS = (
    "person_id,condition_concept_id,condition_start_date,condition_end_date,condition_type_concept_id,"
    "visit_occurrence_id\n"
)
VISITS = "visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_end_date,visit_end_datetime\n"
PERIODS = "person_id,observation_period_start_date,observation_period_end_date\n"


def end_of(*day):
    return datetime(*day, 23, 59, 59, 999999)


@pytest.fixture
def load(tmp_path_factory):
    def load(**files):
        folder = tmp_path_factory.mktemp("omop")
        for name, content in ({"person": PERSON} | files).items():
            if isinstance(content, pa.Table):
                pq.write_table(content, folder / f"{name}.parquet")
            elif content is not None:
                path = folder / (name if "." in name else f"{name}.csv")
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Store(ingest(folder, folder / "store")["store"])

    return load


def events(store, *columns, domain=None):
    rows = [row for shard in store.shards() for row in pq.read_table(shard.events).to_pylist()]
    rows = [row for row in rows if (row["domain"] == domain if domain else row["domain"] != "person")]
    return [tuple(row[name] for name in columns) for row in rows]


def set_aside(store, table):
    return next(entry["set_aside"] for entry in store.ledger if entry["table"] == table)


def test_a_bare_export_imports_and_says_what_was_absent(load):
    store = load(measurement=LABS, death="person_id,death_date,site\n1,2020-04-01,x\n9,2020-04-01,x\n")
    assert events(store, "code", "source_code", "value") == [("OMOP/30", "K", 1.5), ("OMOP/30", "NA", 1234.25)]
    assert events(store, "code", "time", domain="person") == [
        ("GENDER//male", None),
        ("RACE//White", None),
        ("MEDS_BIRTH", datetime(1950, 1, 1)),
        ("MEDS_DEATH", datetime(2020, 4, 1)),
        ("GENDER//female", None),
    ]
    assert store.subjects["birth"].to_pylist() == [date(1950, 1, 1), None]
    assert store.periods["end_date"].to_pylist() == [date(2020, 4, 1), date(2020, 3, 2)]
    assert store.manifest["ends_at_last_contact"]
    assert set_aside(store, "death") == {"unknown person": 1}
    assert any("concept_ancestor" in note and "descendants" in note for note in store.manifest["notes"])


def test_birth_and_death_need_no_concepts(load):
    concept = "concept_id,vocabulary_id,concept_code\n" + "".join(f"{id},LOINC,{id}-0\n" for id in range(30, 35))
    store = load(measurement=LABS, concept=concept, death="person_id,death_date\n1,2020-04-01\n")
    assert events(store, "code") == [("LOINC/30-0",)] * 2
    timed = {code: time for code, time in events(store, "code", "time", domain="person") if time}
    assert timed == {"MEDS_BIRTH": datetime(1950, 1, 1), "MEDS_DEATH": datetime(2020, 4, 1)}


def test_a_birth_survives_a_spreadsheet(load):
    person = "person_id,year_of_birth,day_of_birth,birth_datetime\n1,1.95E+03,,\n2,n/a,2,1962-11-02\n"
    assert load(measurement=LABS, person=person).subjects["birth"].to_pylist() == [date(1950, 1, 1), date(1962, 11, 2)]


def test_both_versions_of_the_visit_table_give_the_same_events(load):
    header = "visit_occurrence_id,person_id,visit_concept_id,visit_start_date,{}_to_concept_id\n1,1,8717,2020-03-01,5\n"
    old, new = (load(visit_occurrence=header.format(word)) for word in ("discharge", "discharged"))
    assert old.id == new.id
    assert events(new, "code", "source_code") == [("Visit/IP", "OMOP/8717")]


def test_times_are_judged_row_by_row(load):
    times = ["2150-01-02", "2150-01-02 08:00:00", "2150-01-02T09:00:00+05:00", "2150-01-02 10:00 PM", "soon", "1/2/20"]
    rows = "".join(f"1,30,{time}\n" for time in times + ["2151-01-01"] * 40)
    store = load(measurement="person_id,measurement_concept_id,measurement_datetime\n" + rows)
    timed = [(datetime(2150, 1, 2, hour),) * 2 for hour in (8, 9, 22)]
    assert events(store, "time", "known_at")[:4] == [(datetime(2150, 1, 2), end_of(2150, 1, 2)), *timed]
    assert set_aside(store, "measurement") == {"unreadable time": 2}


def test_a_date_and_a_time_that_disagree_are_known_at_the_later(load):
    header = "person_id,measurement_concept_id,measurement_date,measurement_datetime\n"
    store = load(measurement=header + "1,1,2020-03-02,2020-03-03 01:00\n1,2,2020-03-02,1970-01-01 08:00\n")
    day = datetime(2020, 3, 2)
    assert events(store, "time", "known_at") == [(day, datetime(2020, 3, 3, 1)), (day, end_of(2020, 3, 2))]


def test_bills_and_untimed_procedures_are_no_features_before_they_are_known(load):
    store = load(
        visit_occurrence=VISITS + "7,1,9201,2020-03-01,2020-03-09,\n",
        condition_occurrence=BILLS + "1,10,2020-03-01,,32821,7\n1,11,2020-03-01,,32817,7\n",
        procedure_occurrence="person_id,procedure_concept_id,procedure_date\n1,20,2020-03-02\n",
    )
    database = next(store.shards()).connect()
    open_history(database, pa.table([[0], [1], [datetime(2020, 3, 2, 8)], [[]]], schema=ROWS))
    assert sorted(database.sql("select code, end_time from history").fetchall()) == [
        ("OMOP/11", None),
        ("Visit/IP", None),
    ]


def test_a_bill_is_known_at_discharge(load):
    store = load(
        visit_occurrence=VISITS + "7,1,9201,2020-03-01,2020-03-09,2020-03-09 15:00\n8,2,9201,2020-03-01,2099-12-31,\n",
        condition_occurrence=BILLS + "1,1,2020-03-01,,32821,7\n1,2,2020-03-02,,38000200,99\n"
        "1,3,2020-04-01,2020-04-03,32019,\n1,4,2020-04-02,,32810,\n1,5,2020-04-05,,32869,7\n2,6,2020-03-01,,32823,8\n",
    )
    discharge = datetime(2020, 3, 9, 15)
    known = [discharge, discharge, end_of(2020, 4, 3), end_of(2020, 4, 2), end_of(2020, 4, 5), end_of(9999, 12, 31)]
    billed = [True, True, True, True, False, True]
    assert events(store, "known_at", "billed", domain="condition") == list(zip(known, billed, strict=True))


def test_only_a_prescribed_end_is_known_from_the_start(load):
    store = load(
        drug_exposure="person_id,drug_concept_id,drug_exposure_start_date,drug_exposure_end_date,drug_type_concept_id,"
        "route_concept_id,route_source_value\n1,1,2020-03-01,2020-03-09,32838,4171047,\n"
        "1,2,2020-03-01,2020-03-09,32818,0,PO\n"
    )
    assert events(store, "end_known_at", "route") == [(end_of(2020, 3, 1), "intravenous"), (end_of(2020, 3, 9), "oral")]
    assert {route_name(route) for route in ("PO", "po.", "p.o.", "ＰＯ", " Oral route", 4132161)} == {"oral"}


def test_the_vocabulary_survives_as_written(load):
    store = load(
        concept='concept_id\tconcept_name\tvocabulary_id\tconcept_code\n1\t"edoxaban\tRxNorm\t9\r\n2\tNA\tCPT4\t00100\n'
        "3\tUlcer\tICD10CM\tK25.0\n",
        concept_ancestor="ancestor_concept_id,descendant_concept_id,min_levels_of_separation\n1,1,0\n2,1,1\n77,1,2\n",
        condition_occurrence="person_id,condition_concept_id,condition_start_date,condition_source_concept_id,"
        "condition_source_value\n1,1,2020-01-01,3,x\n1,2,2020-01-02,,\n2,0,2020-01-03,3,\n2,0,2020-01-04,0,007 \n",
    )
    assert events(store, "code") == [("RxNorm/9",), ("CPT4/00100",), ("ICD10/K25.0",), ("007",)]
    codes = {row.pop("code"): tuple(row.values()) for row in store.codes.to_pylist()}
    assert codes["RxNorm/9"] == ('"edoxaban', ["CPT4/00100"], ["CPT4/00100", "OMOP/77"], "condition", 1, 1)
    assert codes["CPT4/00100"][0] == "NA"
    assert codes["ICD10/K25.0"][-2:] == (2, 2)
    assert {"MEDS_BIRTH", "007"} < set(codes)


def test_an_accent_typed_in_two_ways_is_one_code(load):
    store = load(measurement=LABS.replace("K", "Ur\u00e9e").replace("NA", "Ure\u0301e"))
    assert events(store, "source_code") == [("Ur\u00e9e",)] * 2


def test_limits_of_lab_values_stay_different(load):
    results = ["6,4172704,", "6,4171754,", ">6,,", ",,<= 6", "6,,>6", "6,4172703,6", ",,positive", "NULL,,"]
    store = load(
        measurement="person_id,measurement_concept_id,measurement_date,value_as_number,operator_concept_id,"
        "value_source_value\n" + "".join(f"1,1,2020-01-01,{result}\n" for result in results)
    )
    numbers = [(sign, 6, None) for sign in (">", "<=", ">", "<=", ">", None)]
    assert events(store, "operator", "value", "text_value") == [*numbers, (None, None, "positive"), (None,) * 3]


def test_only_exact_repeats_with_a_row_id_are_set_aside(load):
    store = load(
        measurement="measurement_id,person_id,measurement_concept_id,measurement_date,site\n1,1,1,2020-01-01,a\n"
        "1,1,1,2020-01-01,a\n1,1,1,2020-01-01,b\n2,1,1,2020-01-01,a\n3,9,1,2020-01-01,a\n",
        condition_occurrence=BILLS + "1,1,2020-01-01,,,\n" * 2,
    )
    assert set_aside(store, "measurement") == {"exact repeat": 1, "unknown person": 1}
    assert len(events(store)) == 5


def test_periods_are_merged_and_end_with_the_records(load):
    given = "1,2019-01-01,2019-02-01\n1,2019-02-02,2019-03-01\n1,2019-01-05,2019-01-06\n1,2019-03-03,2099-12-31\n"
    store = load(measurement=LABS, observation_period=PERIODS + given)
    assert [tuple(map(str, row.values())) for row in store.periods.to_pylist()] == [
        ("1", "2019-01-01", "2019-03-01"),
        ("1", "2019-03-03", "2020-03-25"),
        ("2", "2020-03-02", "2020-03-02"),
    ]


@pytest.mark.parametrize(("first", "second", "integers"), [(2**53, 2**53 + 1, True), ("007", "7", False)])
def test_ids_keep_every_digit(load, first, second, integers):
    store = load(person=f"person_id\n{first}\n{second}\n", condition_occurrence=BILLS + f"{second},1,2020-01-01,,,\n")
    own = {row["subject_id"]: row["source_id"] for row in store.subjects.to_pylist()}
    assert [own[subject] for (subject,) in events(store, "subject_id")] == [str(second)]
    assert store.manifest["integer_ids"] == integers


SAVED_OTHERWISE = {
    "excel in europe": {"measurement": "\ufeff" + LABS.replace(",", ";").replace(".", ",").replace("\n", "\r\n")},
    "title and gaps": {"MEASUREMENT.CSV": "Lab export\n\n" + LABS.upper().replace("K\n", "K\n\n,,,,,\n")},
    "gzipped tabs": {"2b_measurement.tsv.gz": gzip.compress(LABS.replace(",", "\t").encode())},
    "float ids": {"measurement": LABS.replace(",1,30,", ",1.0,30.0,").replace("1234.25", '"1,234.25"')},
    "month first": {"measurement": LABS.replace("2020-03-25 20", "3/25/2020 20").replace("2020-03-02", "3/2/2020")},
    "oracle": {"measurement": LABS.replace("2020-03-25 20:30:00", "25-MAR-2020 8:30 pm").replace("-03-", "03")},
    "full-width digits": {"measurement": LABS.replace("1.5", "１．５")},
    "grouped year, totals": {"measurement": LABS, "person": PERSON.replace("1950", "1.950") + "Total,17039,,\n"},
    "parquet": {"measurement": pyarrow.csv.read_csv(pa.py_buffer(LABS.encode()))},
}


@pytest.mark.parametrize("name", SAVED_OTHERWISE)
def test_files_as_users_save_them_give_the_clean_result(load, name):
    assert load(**SAVED_OTHERWISE[name]).id == load(measurement=LABS).id


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"person": None, "measurement": LABS}, "no person table"),
        ({}, "no table of events"),
        ({"measurement": LABS.replace("person_id", "patient")}, "no column person_id"),
        ({"measurement.csv.gz": gzip.compress(LABS.encode())[:-20]}, "cut short"),
        ({"measurement": LABS.replace("2020-03-02", "secret")}, "unreadable time.*row 2"),
        ({"measurement": LABS + "3,secret\n"}, "more or fewer cells"),
        ({"measurement": LABS.replace("K", '"secret')}, "quotation mark"),
        ({"measurement": LABS.replace("K", "secreté").encode("latin-1")}, "not UTF-8"),
        ({"measurement": LABS.replace("2020-03-02", "02/03/2020")}, "day or month"),
        ({"measurement": LABS.replace("1.5", "1").replace("1234.25", '"1,234"')}, "decimals or thousands"),
        ({"measurement": LABS, "person": "person_id\n1.23457E+17\n"}, "rounded by a spreadsheet"),
        ({"measurement": LABS, "person": PERSON + "1,8532,1950,0\n"}, "same person_id"),
        ({"measurement": LABS, "person": "person_id\n5\n"}, "no event's person_id"),
        ({"measurement": LABS, "drug_exposure_1": ""}, "it is empty"),
    ],
)
def test_bad_input_is_named_without_patient_values(load, files, cause):
    with pytest.raises(AdversoError, match=cause) as error:
        load(**files)
    assert "secret" not in str(error.value)


ROWS_READ = {
    "omop-gibleed": {"person": 2694, "observation_period": 5343, "drug_exposure": 67707, "concept_ancestor": 65690},
    "omop-synthea27nj": {"person": 28, "visit_occurrence": 1791, "measurement": 10040, "death": 3, "concept": 2294},
    "omop-mimic-iv-demo": {"person": 100, "condition_occurrence": 16441, "drug_exposure": 18229, "concept": 3885},
}


@pytest.mark.parametrize("name", ROWS_READ)
def test_public_exports_become_meds_stores(shared_data, name):
    with open_data(shared_data / name) as store:
        read = {entry["table"]: entry["read"] for entry in store.ledger}
        assert ROWS_READ[name].items() <= read.items()
        assert store.manifest["synthetic"] == ("mimic" not in name)
        data = pq.read_table(next(store.shards()).events)
        assert data.schema == schema.EVENTS
        assert data[:3000].to_pylist() == sorted(
            data[:3000].to_pylist(), key=lambda row: (row["subject_id"], row["time"] or datetime.min)
        )
        meds.DataSchema.validate(data)
        meds.CodeMetadataSchema.validate(store.codes)
        meds.SubjectSplitSchema.validate(store.read(schema.SPLITS_FILE))
        meds.DatasetMetadataSchema.validate(json.loads((store.path / schema.DATASET_FILE).read_text()))


def test_shards_and_batches_change_nothing(shared_data, monkeypatch):
    with open_data(shared_data / "omop-mimic-iv-demo") as whole:
        monkeypatch.setattr(writer, "EVENTS_A_SHARD", 10_000)
        monkeypatch.setattr(table_reader, "BATCH_ROWS", 1000)
        with open_data(shared_data / "omop-mimic-iv-demo") as split:
            assert split.manifest["shards"] > 1
            assert (split.id, split.codes, split.periods) == (whole.id, whole.codes, whole.periods)
