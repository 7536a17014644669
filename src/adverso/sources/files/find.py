"""The tables of a folder or a file, by their names alone."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from adverso.sources.files.names import WORKBOOKS, is_hidden, kind, natural_order, table_name, without_part_number
from adverso.sources.files.part import column_name
from adverso.sources.files.workbook import sheet_names

_UNNAMED_PART = re.compile(r"(part|data|chunk|shard)?[_.-]?\d.*|data")
_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|planilha|blad|工作表) ?\d*", re.IGNORECASE)


def find_tables(source: Path, names: Collection[str] = ()) -> dict[str, list[Path]]:
    """Each table's parts in order, under its name in lower case, ready for `open_table`.

    Parts are numbered files (labs_1.csv, labs.csv.0) or the files of a folder (labs/, labs.parquet/). A sheet is given
    as WORKBOOK/SHEET. `names` are the tables that the caller looks for, which settle what a name leaves open; the
    others are returned as well. A folder that only wraps another is looked into.
    """
    found: dict[str, list[Path]] = {}
    for entry in _entries(source) if source.is_dir() else [source]:
        for name, path in _tables_of(entry, names, alone=entry == source):
            found.setdefault(_table_of(name, names), []).append(path)
    if not found and (inner := wrapped_folder(source)):
        return find_tables(inner, names)
    return found


def wrapped_folder(folder: Path) -> Path | None:
    """The only folder inside this one."""
    inner = [entry for entry in _entries(folder) if entry.is_dir()] if folder.is_dir() else []
    return inner[0] if len(inner) == 1 and not inner[0].is_symlink() else None


def _entries(folder: Path) -> list[Path]:
    return sorted((entry for entry in folder.iterdir() if not is_hidden(Path(entry.name))), key=natural_order)


def _table_of(name: str, names: Collection[str]) -> str:
    choices = (name, without_part_number(name) or name, name.rstrip("0123456789"))
    return next((each for each in (*choices, *map(column_name, choices)) if each in names), choices[1])


def _tables_of(entry: Path, names: Collection[str], alone: bool) -> Iterator[tuple[str, Path]]:
    name = table_name(entry)
    if entry.is_dir():
        yield from _folder_parts(entry, name or entry.name.lower(), names)
    elif name and kind(entry) in WORKBOOKS:
        sheets = sheet_names(entry)
        named = [sheet for sheet in sheets if not _UNNAMED_SHEET.fullmatch(sheet)]
        wanted = {_table_of(sheet.strip().lower(), names) for sheet in named} & set(names)
        own = _table_of(name, names)
        if wanted - {own} or (own not in names and len(named) > (0 if alone else 1)):
            yield from ((sheet.strip().lower(), entry / sheet) for sheet in sheets)
        else:
            yield name, entry
    elif name and entry.exists():
        yield name, entry


def _folder_parts(folder: Path, name: str, names: Collection[str]) -> Iterator[tuple[str, Path]]:
    """A folder is a table if its name says so, or if its files have no names of their own."""
    files: dict[Path, str] = {}
    for entry in _entries(folder):
        # Spark puts a partition's files in a folder COLUMN=VALUE.
        for path in sorted(entry.rglob("*"), key=natural_order) if "=" in entry.name and entry.is_dir() else [entry]:
            if (stem := table_name(path)) and path.is_file() and not is_hidden(path.relative_to(folder)):
                files[path] = stem
    parts = [path for path, stem in files.items() if _UNNAMED_PART.fullmatch(stem) or stem.startswith(name)]
    others = {_table_of(stem, names) for stem in files.values()} - {_table_of(name, names)}
    if (_table_of(name, names) in names or table_name(folder)) and not others & set(names):
        parts = [path for path, stem in files.items() if stem != "readme"]
    elif len(parts) < len(files) or others & set(names):
        return
    yield from ((name, path) for path in parts)
