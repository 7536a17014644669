"""What the readers of dictionaries share."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from adverso.errors import AdversoError
from adverso.sources.ledger import BAD_JSON, RAGGED
from adverso.sources.tables import Table

_TAG = re.compile(
    r" ?\((?:disorder|finding|procedure|substance|product|morphologic abnormality|diagnosis|symptom|medication)\)$"
    r"|,? (?:NOS|unspecified)$|^\[[A-Z]\]"
)
_INVERTED = re.compile(r"([^,]+), (?!(?:type|stage|grade) )([^,]+)", re.IGNORECASE)


def cells_of(batch: pa.Table, columns: Sequence[str]) -> dict[str, pa.ChunkedArray]:
    """As text on one line, and empty where a cell or a column is absent."""
    cells = {}
    for name in columns:
        column = batch[name].cast(pa.string()) if name in batch.column_names else pa.repeat("", len(batch))
        cells[name] = pc.utf8_trim_whitespace(pc.replace_substring_regex(column.fill_null(""), r"[\x00-\x1f]+", " "))
    return cells


def rows_of(table: Table, columns: Sequence[str], **wanted: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """Each row's position and cells, for rows whose `wanted` columns have one of these values, in lower case."""
    for batch in table.batches([*columns, *wanted]):
        for name, values in wanted.items():
            cells = pc.utf8_lower(cells_of(batch, [name])[name])
            batch = batch.filter(pc.is_in(cells, pa.array(values, pa.string())))
        lists = (cells.to_pylist() for cells in cells_of(batch, columns).values())
        yield from zip(batch["position"].to_pylist(), *lists, strict=True)


def require_whole(table: Table, comments: int = 0) -> None:
    """Stop if a row could not be read, since its terms would be missed in every note."""
    for reason in (RAGGED, BAD_JSON):
        if table.account.set_aside[reason] > comments:
            place = table.account.entry()["examples"][reason][comments]
            raise AdversoError(
                f"{table.path}, row {place['row']:,} under the header: {reason}. "
                "Mend the row, with quotes around a term that holds the separator."
            )


def as_written(term: str) -> str:
    """A vocabulary's term as a note would have it: `Acute Abdomen` for `Abdomen, Acute (finding)`."""
    term = _TAG.sub("", term)
    inverted = _INVERTED.fullmatch(term)
    return f"{inverted[2]} {inverted[1]}" if inverted else term
