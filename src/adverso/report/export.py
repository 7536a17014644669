"""A report's figures as SVG files and its tables as CSV files, for a paper."""

import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from adverso.outputs import whole_file
from adverso.report.section import Section
from adverso.report.tables import Cell, Table
from adverso.report.wording import DASH
from adverso.table_files import write_tables

_NUMBER = re.compile(r"−?[\d,]+(\.\d+)?%?")


def export(sections: Iterable[Section], folder: Path) -> None:
    for section in sections:
        tables = [table for table in section.tables if table.rows]
        write_tables({folder / "tables" / f"{_file_name(table.name)}.csv": _columns(table) for table in tables})
        for figure in section.figures:
            with whole_file(folder / "figures" / f"{_file_name(figure.name)}.svg") as partial:
                partial.write_text(figure.svg, encoding="utf-8")


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)


def _columns(table: Table) -> pa.Table:
    """The small type beneath a column's cells, such as intervals, gets a column of its own."""
    names, columns = [], []
    for place, column in enumerate(zip(table.columns, *table.rows, strict=True)):
        heading, *cells = (Cell(cell) if isinstance(cell, str) else cell for cell in column)
        names.append(f"{heading.text} ({heading.detail})" if heading.detail else heading.text)
        columns.append([cell.text if place < table.text_columns else _plain(cell.text) for cell in cells])
        if any(cell.detail for cell in cells):
            names.append(f"{heading.text}: detail")
            columns.append([cell.detail for cell in cells])
    return pa.table(columns, names)


def _plain(text: str) -> str:
    """A number as a program reads it."""
    if _NUMBER.fullmatch(text):
        return text.replace(",", "").replace("−", "-")
    return "" if text == DASH else text
