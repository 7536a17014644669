"""The mappings in examples/, against counts made here from the files or stated by their publishers."""

import csv
import gzip
import tarfile
from datetime import datetime
from itertools import islice
from pathlib import Path

import pytest
import yaml
from imported import ingest

import adverso

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, source, folder):
    return ingest(folder, source, EXAMPLES / name / "mapping.yaml")


def test_physionet(shared_data, tmp_path):
    (source := tmp_path / "source").mkdir()
    rows = []
    for name in ("set-a.tar.gz", "set-b.tar.gz"):
        with tarfile.open(shared_data / "physionet-2012" / name) as whole, tarfile.open(source / name, "w:gz") as part:
            for member in islice((each for each in whole if each.isfile()), 40):
                rows += list(csv.reader(whole.extractfile(member).read().decode().splitlines()))[1:]
                part.addfile(member, whole.extractfile(member))
    store = example("physionet-2012", source, tmp_path)
    unknown = sum(value == "-1" for _, _, value in rows)
    assert store.ledger == {"stays": (len(rows), {"left out by the mapping": 80, "no value": unknown})}
    assert set(store.people()) == {value for _, name, value in rows if name == "RecordID"}
    rates = [(*map(int, time.split(":")), float(value)) for time, name, value in rows if name == "HR"]
    expected = [(datetime(2000, 1, 1 + hours // 24, hours % 24, minutes), value) for hours, minutes, value in rates]
    assert sorted(store.of("HR", "known_at", "value")) == sorted(expected)
    assert store.people("sex", "birth")["132539"] == ("female", datetime(1945, 12, 31).date())


def test_mayo(shared_data, tmp_path):
    store = example("mayo-pbcseq", shared_data / "mayo-pbcseq", tmp_path)
    assert store.ledger == {"visits": (1945, {}), "enrolment": (418, {})}
    assert len(store.of("LOINC/2093-3")) == 1945 - 821
    assert (len(store.of("treatment//d-penicillamine")), len(store.of("treatment//placebo"))) == (158, 154)
    assert ("1", datetime(2000, 7, 11), 21.3) in store.of("LOINC/1975-2", "patient", "time", "value")


def test_diabetes(shared_data, tmp_path):
    with gzip.open(shared_data / "uci-diabetes-130" / "diabetic_data.csv.gz", "rt") as file:
        lines = list(islice(file, 3001))
    rows = list(csv.DictReader(lines))
    (source := tmp_path / "diabetic_data.csv").write_text("".join(lines))
    store = example("uci-diabetes-130", source, tmp_path)
    assert store.ledger == {"encounters": (3000, {})}
    assert set(store.people()) == {row["patient_nbr"] for row in rows}
    assert len(store.of("insulin")) == sum(row["insulin"] != "No" for row in rows)
    assert len(store.of("A1Cresult//>8")) == sum(row["A1Cresult"] == ">8" for row in rows)
    stays = {visit: (start, end) for visit, start, end in store.of("Visit/IP", "visit_id", "time", "end_known_at")}
    assert [(end - start).days for start, end in (stays[int(row["encounter_id"])] for row in rows)] == [
        int(row["time_in_hospital"]) for row in rows
    ]
    sepsis = store.of("ICD9/038", "visit_id", "known_at")
    assert len(sepsis) == sum(row[f"diag_{n}"] == "38" for row in rows for n in (1, 2, 3)) > 0
    assert all(known == stays[visit][1] for visit, known in sepsis)


@pytest.mark.parametrize(
    ("name", "rows"), [("pmc-case-reports", 561), ("mts-dialog-sections", 1701), ("zh-cehrner", 999)]
)
def test_collections_of_notes(name, rows, shared_data, tmp_path):
    store = example(name, shared_data / name, tmp_path)
    assert sum(read for read, _ in store.ledger.values()) == len(store.notes()) == len(store.people()) == rows


@pytest.mark.parametrize(
    ("file", "outcomes"),
    [
        ("mayo-pbcseq/pbc.csv", {"time", "status"}),
        ("mayo-pbcseq/pbcseq.csv", {"futime", "status"}),
        ("physionet-2012/Outcomes-a.txt", {"length_of_stay", "survival", "in_hospital_death"}),
        ("uci-diabetes-130/diabetic_data.csv.gz", {"readmitted", "discharge_disposition_id"}),
    ],
)
def test_a_draft_leaves_out_the_outcomes(file, outcomes, shared_data):
    [table] = yaml.safe_load(adverso.new("mapping", shared_data / file))["tables"].values()
    assert outcomes <= set(table["leave_out"])
    assert table["columns"]
