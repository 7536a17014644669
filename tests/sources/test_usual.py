import pyarrow as pa
import pytest

from adverso.sources import cells
from adverso.sources.cells import Cells
from adverso.sources.tables import stream_table
from adverso.store.database import connect

IDS = ["0", "007", "12", "9223372036854775807", "9223372036854775808", "-5", "+5", "0x10", "1.0", " 1", "١٢", "", "NA"]
NUMBERS = [
    *IDS,
    "1.5",
    ".5",
    "5.",
    "1e3",
    "1E+3",
    "1e-999",
    "1e999",
    "inf",
    "nan",
    "-0",
    "1,5",
    "1_000",
    "0.1" + "7" * 30,
]
TIMES = [
    *("2024-03-31", "2024-03-31 14:30", "2024-03-31T14:30:05", "2024-03-31 14:30:05.5", "2024-03-31 14:30:05.1234567"),
    *("2024-03-31 14", "2024-03-31T14", "2024-03-31 24:00:00", "2024-03-31 02:30:00 PM", "2024-03-31 14:30:00+02:00"),
    *("2024-03-31T14:30Z", "2023-02-29", "0999-01-01", "9999-12-31 23:59:59.999999", "20240331", "", "NULL"),
]


SPELLINGS = {"id": IDS, "integer": IDS, "key": IDS, "number": NUMBERS, "plain_number": NUMBERS, "time": TIMES}


@pytest.mark.parametrize(("reading", "spellings"), SPELLINGS.items())
def test_a_cell_reads_the_same_whether_or_not_its_batch_is_usual(reading, spellings):
    head = pa.table({"cell": spellings[:1]})
    reader = Cells(connect().execute(cells.MACROS), stream_table("rows", "rows", head, 1, lambda _: []))
    expression = reader.key(reader.raw("cell")) if reading == "key" else getattr(reader, reading)("cell")
    query = f"select ({expression})::varchar from batch"
    alone = [reader.over(pa.table({"cell": [cell, None]}), query).fetchall() for cell in spellings]
    in_sql = reader.database.register("batch", pa.table({"cell": spellings})).sql(query).fetchall()
    assert alone == [[value, (None,)] for value in in_sql]
