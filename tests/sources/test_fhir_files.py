"""FHIR exports as files: their layouts, their faults, and the open data sets."""

import gzip
import json
from collections import Counter

import pyarrow.parquet as pq
import pytest

import adverso
from adverso.errors import AdversoError
from adverso.sources.fhir import conversion, files


def patient(id="a", **more):
    return {"resourceType": "Patient", "id": id, "birthDate": "1950-01-01", **more}


def lab(number, subject="Patient/a"):
    return {
        "id": str(number),
        "code": {"text": "Hémoglobine"},
        "subject": {"reference": subject},
        "effectiveDateTime": "2024-03-02",
        "valueInteger": number,
        "resourceType": "Observation",
    }


def lines(*resources):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in resources).encode()


def bundle(*resources):
    return {"resourceType": "Bundle", "type": "searchset", "entry": [{"resource": each} for each in resources]}


def ingest(folder, contents, **options):
    for name, content in contents.items():
        (folder / "export" / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / "export" / name).write_bytes(content)
    return adverso.ingest(folder / "export", folder / "store", **options)


def values(folder):
    events = pq.read_table(folder / "store/data", columns=["subject_id", "value"]).drop_null()
    return sorted(zip(*events.to_pydict().values(), strict=True))


def test_every_layout_in_one_export(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BATCH_BYTES", 3000)
    monkeypatch.setattr(conversion, "_GATHERED_BYTES", 1)
    monkeypatch.setattr(conversion, "_RESOURCES_AT_ONCE", 1)
    result = ingest(
        tmp_path,
        {
            "3f9a": lines(lab(0), lab(1), lab(2), lab(3), lab(4), lab(5), lab(6), lab(7)),
            "mixed.jsonl.gz": gzip.compress(lines(lab(8), patient(), lab(9), lab(0))),
            "windows.ndjson": b"\xef\xbb\xbf" + lines(lab(10), lab(11)).replace(b"\n", b"\r\n\r\n"),
            "powershell.ndjson": lines(lab(12)).decode().encode("utf-16"),
            "pages/1.json": json.dumps(bundle(lab(13), bundle(lab(14), lab(15))), indent=2).encode(),
            "pages/2.json": json.dumps([lab(16), bundle(lab(17)), bundle()]).encode(),
            "one.json": json.dumps(lab(18), indent=0).encode(),
            "empty.ndjson": b"",
            "manifest.json": b'{"output": []}',
            "README.md": b"An export",
        },
    )
    assert [value for _, value in values(tmp_path)] == list(range(19))
    assert [(each["table"], each["read"], each["set_aside"]) for each in result["ledger"]] == [
        ("Patient", 1, {}),
        ("Observation", 20, {"exact repeat": 1}),
    ]
    assert any("manifest.json" in each for each in result["notes"])


def test_names_hold_within_their_own_bundle(tmp_path):
    bundles = {number: bundle(lab(number, "urn:uuid:1") | {"id": "x"}, patient(str(number))) for number in (1, 2)}
    for each in bundles.values():
        each["entry"][1]["fullUrl"] = "urn:uuid:1"
    ingest(tmp_path, {f"{number}.json": lines(each) for number, each in bundles.items()})
    assert values(tmp_path) == [(1, 1), (2, 2)]


def test_a_few_bad_lines_go_in_the_ledger(tmp_path):
    labs = (
        lines(*map(lab, range(60))) + b'{"resourceType": "Obs\n\n{"id": "1"}\n' + lines(lab(60)).replace(b"\xa9", b"")
    )
    result = ingest(tmp_path, {"Patient.ndjson": lines(patient()), "labs.ndjson": labs})
    entry = result["ledger"][1]
    assert (entry["read"], entry["stored"]) == (63, 60)
    rows = {reason: examples[0]["row"] for reason, examples in entry["examples"].items()}
    assert rows == {"unreadable JSON": 61, "no valid resourceType": 63, "not UTF-8 text": 64}


def nested(depth):
    return bundle(nested(depth - 1)) if depth else patient()


GOOD = lines(bundle(patient(), *map(lab, range(40))))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"a.ndjson": lines(patient()), "b.ndjson": lines(lab(1)) + b"SECRET\n"}, "row 2 of b.ndjson.*--keep-going"),
        ({"a.json": GOOD, "b.json": GOOD[:-30]}, "b.json, line or entry 1: unreadable JSON"),
        ({"a.json": GOOD, "b.ndjson": b"<html>SECRET: 502</html>"}, "b.ndjson, line or entry 1: unreadable JSON"),
        ({"a.json": GOOD, "b.ndjson.gz": gzip.compress(GOOD)[:-30]}, "b.ndjson.gz: the file is cut short"),
        ({"a.ndjson": lines(patient(), lab(1), lab(2) | {"resourceType": "OBSERVATION"})}, "3: no valid resourceType"),
        (
            {"a.json": lines(patient(), bundle() | {"entry": {"resource": lab(1)}})},
            "resourceType., first at row 2 of a.json",
        ),
        ({"a.ndjson": lines(lab(1))}, "there is no Patient"),
        ({"a.ndjson": lines(patient("b"), lab(1))}, "no resource refers to one of its Patients"),
        ({"a.ndjson": lines(patient(), lab(1), patient(gender="male"))}, "entry 1 and .* entry 3: two Patients"),
        ({"a.json": lines(nested(5))}, "Bundles within Bundles"),
        ({"a.json": json.dumps(bundle(*map(lab, range(900))), indent=1).encode()}, "is over 0.1 MB"),
    ],
)
def test_faults_are_explained(tmp_path, monkeypatch, contents, message):
    monkeypatch.setattr(files, "MOST_DOCUMENT_BYTES", 100_000)
    monkeypatch.setattr(files, "BATCH_BYTES", 40_000)
    with pytest.raises(AdversoError, match=message) as caught:
        ingest(tmp_path, contents)
    assert "SECRET" not in str(caught.value)
    assert not (tmp_path / "store").exists()


def resources_in(folder):
    for path in folder.rglob("*.*json*"):
        text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
        if ".ndjson" in path.name:
            yield from map(json.loads, text.splitlines())
        else:
            yield from (entry["resource"] for entry in json.loads(text)["entry"])


@pytest.mark.parametrize(
    ("name", "patients"),
    [("mimic-iv-demo", 100), ("synthea-bulk", 13), ("synthea-bundles", 6), ("synthea-ndjson-labs", 9)],
)
def test_open_data_adds_up(shared_data, tmp_path, name, patients):
    result = adverso.ingest(shared_data / f"fhir-{name}", tmp_path / "store")
    types, numbers = Counter(), []
    for each in resources_in(shared_data / f"fhir-{name}"):
        types[each.get("resourceType")] += 1
        numbers += [
            part["valueQuantity"].get("value") for part in (each, *each.get("component", ())) if "valueQuantity" in part
        ]
    del types[None]
    assert result["patients"] == patients
    assert {each["table"]: each["read"] for each in result["ledger"]} == types
    assert not any("unknown" in reason for each in result["ledger"] for reason in each["set_aside"])
    assert not Counter(filter(None, numbers)) - Counter(value for _, value in values(tmp_path))
