"""JSON Lines: an object a row. Every value is read as text, since one key may hold both numbers and words."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from adverso.errors import AdversoError
from adverso.sources.files.part import HEAD_ROWS, Part, Skipped, column_name, with_long_rows, without
from adverso.sources.files.streams import open_text
from adverso.sources.ledger import BAD_JSON, EMPTY
from adverso.sources.reading import Reading, null_words
from adverso.store.database import connect

MOST_KEYS = 2000

_LINE_BYTES = 1 << 22
_KEYS = """
select key from (select unnest(keys) as key, generate_subscripts(keys, 1) as place
                 from (select distinct try(json_keys(line)) as keys from lines where starts_with(ltrim(line), '{')))
group by key order by min(place), key
"""


class JsonLinesPart(Part):
    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self._encoding, self.rows = path, reading.encoding, 0
        keys: dict[str, None] = {}
        with closing(connect()) as database:
            for lines in self._lines():  # all of them, since a row leaves out the keys that it has no value for
                self.rows += len(lines)
                keys |= dict.fromkeys(key for (key,) in database.register("lines", lines).sql(_KEYS).fetchall())
                if len(keys) > MOST_KEYS:
                    raise AdversoError(f"{path}: it has over {MOST_KEYS:,} keys. Give each row the same few keys.")
        if self.rows and not keys:
            raise AdversoError(f"{path}: this is not JSON Lines. Write one JSON object on each line.")
        self._keys: dict[str, list[str]] = {}
        for key in keys:
            self._keys.setdefault(column_name(key), []).append(key)
        self._nulls = ["", *reading.missing]
        pieces = (piece for piece in self.pieces(list(self._keys)) if not isinstance(piece, Skipped))
        self.head = pa.table(next(pieces, {}))[:HEAD_ROWS]
        self._nulls += null_words(self.head)

    def pieces(self, columns: list[str]) -> Iterator[pa.RecordBatch | Skipped]:
        keys = [key for column in columns for key in self._keys[column]]
        paths = ["$." + json.dumps(key, ensure_ascii=False) for key in keys]
        cells = ", ".join(
            f"coalesce({', '.join(f'cells[{keys.index(key) + 1}]' for key in self._keys[column])})"
            for column in columns
        )
        query = f"""select cells is not null as valid, {cells} from (
            select if(starts_with(ltrim(line), '{{'), try(json_extract_string(line, $paths)), null) as cells
            from lines)"""
        done = 0
        with closing(connect()) as database:
            for lines in self._lines():
                rows = database.register("lines", lines).sql(query, params={"paths": paths}).to_arrow_table()
                for index in np.flatnonzero(pc.invert(rows[0]).to_numpy()):
                    yield Skipped(done + int(index) + 1, BAD_JSON if lines["line"][index].as_py().strip() else EMPTY)
                done += len(lines)
                kept = rows.filter(rows[0]).columns[1:]
                yield pa.record_batch([without(each.combine_chunks(), self._nulls) for each in kept], columns)

    def _lines(self) -> Iterator[pa.Table]:
        with open_text(self.path, self._encoding) as stream:
            if not stream.read(1 << 10).decode("utf-8-sig", "replace").strip():
                return
        yield from filter(len, with_long_rows(self._blocks, _LINE_BYTES))

    def _blocks(self, block_bytes: int) -> Iterator[pa.Table]:
        with open_text(self.path, self._encoding) as stream:
            for lines in arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(use_threads=False, column_names=["line"], block_size=block_bytes),
                arrow_csv.ParseOptions(delimiter="\x01", quote_char=False),  # JSON holds no control characters
                arrow_csv.ConvertOptions(column_types={"line": pa.string()}),
            ):
                yield pa.table(lines)
