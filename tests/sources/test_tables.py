"""The shared reader, on files as users save them."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from adverso import AdversoError
from adverso.sources import cells, ledger, tables, zones
from adverso.sources.cells import Cells
from adverso.sources.files import workbook
from adverso.sources.tables import Reading, find_tables, open_table, stream_table
from adverso.store.database import connect

COLUMNS = ["id", "code", "time"]
TEXT = "id,code,time\n1,Urée,2020-03-25\n2,NA,2020-03-02\n"
ROWS = [("1", "Urée", "2020-03-25"), ("2", "NA", "2020-03-02")]
JSON = '{"id": 1, "Code": "Urée", "time": "2020-03-25"}\n\n  \n{"time": "2020-03-02", "id": "2", "code": "NA"}\n'


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("labs.csv", content)
    return buffer.getvalue()


def book(**sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    made.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture
def write(tmp_path):
    def write(content, name="labs.csv"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pa.Table):
            pq.write_table(content, path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def rows_of(table, columns=COLUMNS):
    return [tuple(row[name] for name in columns) for batch in table.batches(columns) for row in batch.to_pylist()]


def parsed(table, kind, column):
    database = connect().execute(cells.MACROS)
    if table.reading.timezone:
        database.execute(zones.conversion(table.reading.timezone))
    reader = Cells(database, table)
    query = f"select {getattr(reader, kind)(column)} from batch order by position"
    return [value for batch in reader.each(query) for value in batch[0].to_pylist()]


SAVED = {
    "labs.csv": TEXT,
    "stated.csv": "sep=;\r\n" + TEXT.replace(",", ";"),
    "stated_unusual.csv": "\ufeffsep=^\n" + TEXT.replace(",", "^"),
    "titled.csv": "Lab export,,\nPrinted,2024-01-01,\n,,\n\n" + TEXT.replace("id,code", '"ID", Code '),
    "title_of_two_lines.csv": '"Labs,\nall wards"\n' + TEXT,
    "old_mac.csv": TEXT.replace("\n", "\r"),
    "surplus.csv": TEXT.replace("25\n", "25,,\n").replace("time", "time,"),
    "unicode.txt": TEXT.replace(",", "\t").encode("utf-16"),
    "big_endian.txt.gz": gzip.compress(("\ufeff" + TEXT).encode("utf-16-be")),
    "labs.csv.bz2": bz2.compress(TEXT.encode()),
    "labs.csv.xz": lzma.compress(TEXT.encode()),
    "labs.csv.zst": pa.compress(TEXT.encode(), "zstd", asbytes=True),
    "labs.csv.zip": zipped(TEXT),
    "labs.jsonl": JSON,
    "labs.ndjson.gz": gzip.compress(("\ufeff" + JSON).encode()),
    "labs.xlsx": book(Sheet1=[["Labs"], [], COLUMNS, [1, "Urée", date(2020, 3, 25)], [], ROWS[1]], Sheet2=[]),
}


@pytest.mark.parametrize("expected", [COLUMNS, []], ids=["by name", "by shape"])
@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_rows(write, name, expected):
    table = open_table("labs", write(SAVED[name], name), expected)
    assert rows_of(table) == ROWS
    assert set(table.account.set_aside) <= {ledger.EMPTY}


def test_an_encoding_is_named_and_never_guessed(write):
    path, western = write(TEXT.encode("cp1252")), Reading(encoding="cp1252")
    with pytest.raises(AdversoError, match="--encoding"):
        rows_of(open_table("labs", path, COLUMNS))
    assert rows_of(open_table("labs", path, COLUMNS, reading=western)) == ROWS
    assert rows_of(open_table("labs", write("\ufeff" + TEXT), COLUMNS, reading=western)) == ROWS


def test_parts_are_one_table_whatever_their_columns_and_types(write):
    typed = pa.table({"time": [date(2020, 3, 2)], "ID": [3], "site": ["a"]})
    paths = [write(TEXT, "labs_1.csv"), write("", "labs_2.csv"), write(typed, "labs_3.parquet")]
    table = open_table("labs", [*paths, write("4,K,2021-01-01\n", "labs_4.csv")], COLUMNS)
    assert rows_of(table) == [*ROWS, ("3", None, "2020-03-02"), ("4", "K", "2021-01-01")]
    with pytest.raises(AdversoError, match=r"labs_3\.parquet: there is no column code"):
        table.require("code")


@pytest.mark.parametrize(("name", "content"), [("labs.jsonl", JSON), ("labs_2.csv", TEXT)])
def test_a_copy_is_not_taken_for_a_part(write, name, content):
    with pytest.raises(AdversoError, match="could both be"):
        open_table("labs", [write(TEXT), write(content, name)], COLUMNS)


def test_a_file_without_a_header_takes_the_order_that_fits(write):
    bare = write(TEXT.split("\n", 1)[1].replace(",", "|"), "bare.csv")
    assert rows_of(open_table("labs", bare, ["id"], columns=[["id", "code"], COLUMNS])) == ROWS
    assert rows_of(open_table("labs", write(TEXT), ["id"], columns=COLUMNS[::-1])) == ROWS
    with pytest.raises(AdversoError, match="no header, and 3 columns where 2 belong"):
        open_table("labs", bare, ["id"], columns=["id", "code"])


def test_tables_are_found_in_parts_folders_and_sheets(write, tmp_path):
    expected = {
        "drug_exposure": ["DRUG_EXPOSURE_2.csv", "drug_exposure_10.csv.gz"],
        "person": ["person.csv.0", "person.csv.1.gz"],
        "death": ["death/000000000000.csv"],
        "note": ["note.parquet/year=2020/part-00000-1f.c000.snappy.parquet"],
        "phq_9": ["phq_9.csv"],
        "2b_concept": ["2b_concept.csv"],
    }
    ignored = ["._person.csv", "~$book.xlsx", "note.parquet/_SUCCESS", "hosp/admissions.csv", "notes.pdf"]
    for name in [*ignored, *(name for names in expected.values() for name in names)]:
        write("", f"export/{name}")
    write(book(Visits=[], Events=[]), "export/book.xlsx")
    write(book(Export=[]), "export/labs.xlsx")
    expected |= {"visits": ["book.xlsx/Visits"], "events": ["book.xlsx/Events"], "labs": ["labs.xlsx"]}
    paths = {table: [tmp_path / "export" / name for name in names] for table, names in expected.items()}
    assert find_tables(tmp_path, ["phq_9"]) == paths


def test_a_sheet_keeps_dates_and_shows_which_ids_lost_digits(write):
    rows = [
        [123456789012345, datetime(2020, 3, 25, 20, 30), 0.1],
        ["123456789012345678", date(1899, 1, 1).isoformat(), ">6"],
        [1234567890123456, date(2020, 3, 2), 1.25e-9],
    ]
    path = write(book(About=[["Made in 2024"]], Labs=[["id", "time", "value"], *rows]), "book.xlsx")
    table = open_table("labs", path / "Labs", [])
    assert parsed(table, "id", "id") == ["123456789012345", "123456789012345678", "1.23456789012346E+15"]
    assert parsed(table, "time", "time") == [rows[0][1], datetime(1899, 1, 1), datetime(2020, 3, 2)]
    assert parsed(table, "number", "value") == [0.1, None, 1.25e-9]
    assert open_table("x", path, ["id"]).head == open_table("x", path, [], sheet="labs").head == table.head
    with pytest.raises(AdversoError, match="no sheet 'lab'"):
        open_table("labs", path, [], sheet="lab")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labs.xlsx", book(A=[COLUMNS, *ROWS], B=[COLUMNS, *ROWS]), "sheets A, B could each"),
        ("labs.xlsx", TEXT, "not what its ending says"),
        ("labs.csv", SAVED["labs.xlsx"], "Correct its ending"),
        ("labs.csv", TEXT.encode("utf-16-le"), "--encoding"),
        ("labs.csv", "", "empty"),
        ("labs.csv", TEXT.replace("code", "time"), "two columns"),
        ("labs.csv", TEXT.replace("Ur", '"Ur').replace("NA", 'NA"'), "quotation mark"),
        ("labs.csv", TEXT.replace("2020-03-25", '"secret'), "quotation mark"),
        ("labs.csv.xz", SAVED["labs.csv.xz"][:-20], "cut short"),
        ("labs.jsonl", '[\n {\n  "id": "secret"\n }\n]', "not JSON Lines"),
    ],
    ids=lambda each: each[:20] if isinstance(each, str) else "",
)
def test_a_file_that_cannot_be_read_is_explained(write, name, content, cause):
    with pytest.raises(AdversoError, match=cause) as error:
        table = open_table("labs", write(content, name), COLUMNS)
        table.require("id")
        rows_of(table)
    assert "secret" not in str(error.value)


def test_a_workbook_past_its_limits_is_refused(write, monkeypatch):
    path = write(book(Labs=[COLUMNS, *ROWS]), "labs.xlsx")
    monkeypatch.setattr(workbook, "_FULL_SHEETS", (3,))
    with pytest.raises(AdversoError, match="probably cut off"):
        open_table("labs", path, COLUMNS)
    monkeypatch.setattr(workbook, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(AdversoError, match="unpacks to over"):
        open_table("labs", path, COLUMNS)


@pytest.mark.parametrize("place", range(3))
def test_notes_with_lines_and_commas_are_no_swallowed_rows(write, monkeypatch, place):
    texts = ['Pain, "sharp", fever\r\nNo cough, rash, or itch\n\n1. Rest, fluids', "Seen, well,\n2 days, later, ill"]
    texts = [*texts, "Vitals\n120,80,72\n", "word, word\n" * 20_000] * 12
    rows = [[str(number), "7"] for number in range(len(texts))]
    for row, text in zip([header := ["id", "subject"], *rows], ["text", *texts], strict=True):
        row.insert(place, text)
    csv.writer(buffer := io.StringIO()).writerows([header, *rows])
    monkeypatch.setattr(tables, "BATCH_BYTES", 100_000)
    table = open_table("notes", write(buffer.getvalue()), [])
    assert rows_of(table, header) == list(map(tuple, rows))
    assert len(list(table.batches(["text"]))) > 1


def test_the_ledger_points_at_rows_by_file_and_number(write):
    """Over several of Arrow's blocks, with rows that never get a position before those that do."""
    faults = {7: "7,K", 8: ",", 9: "id,code,time", 60_000: "1,2,3,4", 60_001: "60001,K,x,,", 99_999: "9"}
    lines = [faults.get(row, f"{row},K,2020-03-25") for row in range(1, 100_000)]
    paths = [write(TEXT, "labs_1.csv"), write("Title\n\nid,code,time\n" + "\n".join(lines), "labs_2.csv")]
    table = open_table("labs", paths, COLUMNS)
    ids = []
    for batch in table.batches(["id"]):
        problems = ["odd" if each in ("2", "10", "60002") else None for each in batch["id"].to_pylist()]
        ids += table.account.sift(batch.append_column("problem", pa.array(problems)))["id"].to_pylist()
    assert list(map(int, ids)) == [1, *(n for n in range(1, 99_999) if n not in (2, 7, 8, 9, 10, 60_000, 60_002))]
    entry = table.account.entry()
    assert entry["read"] == 100_001
    places = {why: [(each["file"][5], each["row"]) for each in found] for why, found in entry["examples"].items()}
    assert places == {
        ledger.EMPTY: [("2", 8)],
        ledger.HEADER: [("2", 9)],
        ledger.RAGGED: [("2", 7), ("2", 60_000), ("2", 99_999)],
        "odd": [("1", 2), ("2", 2), ("2", 10)],
    }


def test_json_lines_keep_long_ids_late_keys_and_count_broken_lines(write):
    lines = ['{"id": 9007199254740993, "value": 1.5}'] * 1500 + ['{"id": 1, "val', "[1]", '{"a.b": "x", "value": "+"}']
    table = open_table("labs", write("\n".join(lines), "labs.jsonl"), [])
    assert rows_of(table, ["id", "value", "a.b"])[-2:] == [("9007199254740993", "1.5", None), (None, "+", "x")]
    assert [each["row"] for each in table.account.entry()["examples"][ledger.BAD_JSON]] == [1501, 1502]


def test_words_for_nothing(write):
    def codes(text, **reading):
        return [row[1] for row in rows_of(open_table("labs", write(text), COLUMNS, reading=Reading(**reading)))]

    assert codes("id,code,time\n1,NA,NA\n2,K,2020-01-01\n") == [None, "K"]
    assert codes("id,code,time,value\n1,NA,,NA\n2,NULL,,NULL\n3,K,,1.5\n") == ["NA", None, "K"]
    assert codes("id,code,time\n1,?,\n2,K,\n", missing=["?"]) == [None, "K"]
    typed = write(pa.table({"value": [-1.0, 2.0], "code": ["K", "?"]}), "labs.parquet")
    table = open_table("labs", typed, [], reading=Reading(missing=["?", "-1"]))
    assert rows_of(table, ["value", "code"]) == [(None, "K"), (2.0, None)]


def test_padding_is_no_part_of_a_text(write):
    assert parsed(open_table("labs", write("id,code\n1, K\0\n"), []), "text", "code") == ["K"]


def test_day_or_month_is_asked_about(write):
    def times(*written, **reading):
        path = write("\n".join(["time", *written]))
        return [each.date() for each in parsed(open_table("t", path, [], reading=Reading(**reading)), "time", "time")]

    with pytest.raises(AdversoError, match="--dates day-first or month-first"):
        times("01/02/2024")
    assert times("01/02/2024", dates="day-first") == [date(2024, 2, 1)]
    assert times("01/02/2024", dates="month-first") == [date(2024, 1, 2)]
    with pytest.raises(AdversoError, match="its dates are day-first"):
        times("01/02/2024", "25/02/2024", dates="month-first")


def test_zones_are_dropped_or_converted_alike_in_text_and_typed_columns(write):
    written = ["2020-07-01T02:00:00Z", "2020-01-01 02:00+05:30", "2020-07-01 2:00 AM -0100", "2020-07-01 02:00"]
    path = write("time,day\n" + "".join(f"{time},2020-07-01T00:00:00Z\n" for time in [*written, "2020-07-01"]))
    plain, eastern = (open_table("t", path, [], reading=Reading(timezone=zone)) for zone in (None, "america/new_york"))
    assert [each.hour for each in parsed(plain, "time", "time")] == [2, 2, 2, 2, 0]
    assert "-01:00, +00:00, +05:30" in zones.zone_notes([plain.account.entry()])[0]
    converted = [datetime(2020, 6, 30, 22), datetime(2019, 12, 31, 15, 30), datetime(2020, 6, 30, 23)]
    assert parsed(eastern, "time", "time") == [*converted, datetime(2020, 7, 1, 2), datetime(2020, 7, 1)]
    assert set(parsed(eastern, "time", "day")) == {datetime(2020, 7, 1)}
    assert not zones.zone_notes([eastern.account.entry(), {"utc_offsets": [-300, -240]}])

    typed = pa.table({"Time": [datetime(2020, 7, 1, 2, tzinfo=UTC)], "day": [datetime(2020, 7, 1, tzinfo=UTC)]})
    plain, eastern = (
        stream_table("t", "query", typed, 1, lambda names: typed.select(names).to_batches(), reading=each.reading)
        for each in (plain, eastern)
    )
    assert parsed(plain, "time", "time") == [datetime(2020, 7, 1, 2)]
    assert plain.account.offsets == {0}
    assert parsed(eastern, "time", "time") + parsed(eastern, "time", "day") == [converted[0], datetime(2020, 7, 1)]
