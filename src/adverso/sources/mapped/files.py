"""The files that a layout names, opened as one table."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import pyarrow as pa

from adverso.errors import AdversoError, suggestion
from adverso.sources.files.archives import unpacked
from adverso.sources.files.names import is_hidden, natural_order
from adverso.sources.files.part import Part, Skipped
from adverso.sources.mapped.layout import FILE_NAME, FOLDER_NAME, Layout
from adverso.sources.tables import Reading, Table, column_name, find_tables, open_table, table_name

_OWNER = "owner of the file"  # no column of a file can have this name, since it has spaces


@dataclass(frozen=True)
class Mapped:
    """A table with its layout. `columns` has the table's own name for each that the layout uses."""

    layout: Layout
    table: Table
    columns: dict[str, str]
    lone_prefix: str = ""  # before the id of a note that is its own patient


class Finder:
    """Finds files in a source. Archives among them stay unpacked until `stack` closes."""

    def __init__(self, source: Path, scratch: Path, stack: ExitStack) -> None:
        self._source, self._scratch, self._stack = source, scratch, stack
        self._unpacked: dict[Path, Path] = {}

    def paths(self, name: str, layout: Layout, *, one_file: bool) -> list[Path]:
        """Where the mapping is of `one_file`, a source that is a file is that file, whatever it is called."""
        source = self._source
        if source.is_file() and not one_file:
            raise AdversoError(f"{source}: the mapping names several files. Give the folder that holds them.")
        if not layout.file:
            tables = find_tables(source, [name.lower()])
            if name.lower() not in tables and source.is_dir():
                raise AdversoError(f"{source}: there is no table {name}. Name its file in the mapping, under 'file'.")
            return [source] if layout.sheet and source.is_file() else tables.get(name.lower(), [source])
        if source.is_file():
            return [source]
        return list(dict.fromkeys(path for pattern in layout.file for path in self._matching(pattern)))

    def _matching(self, pattern: str) -> list[Path]:
        found = [self._source]
        for step in re.split(r"[/\\]", pattern.lower().removeprefix("./")):
            found = [each for folder in map(self._opened, found) for each in _entries(folder) if _fits(each, step)]
        if not found and (pattern == "." or _fits(self._source.resolve(), pattern.lower())):
            found = [self._source]
        paths = [path for each in map(self._opened, found) for path in _table_files(each)]
        if not paths:
            names = [entry.name for entry in _entries(self._source)]
            nearest = suggestion(pattern, names) if 0 < len(names) < 30 else "Correct 'file' in the mapping."
            raise AdversoError(f"{self._source}: no table file in it matches '{pattern}'. {nearest}")
        return paths

    def _opened(self, path: Path) -> Path:
        if path.is_dir() or table_name(path):
            return path
        if path not in self._unpacked:
            into = self._scratch / f"archive-{len(self._unpacked)}"
            self._unpacked[path] = self._stack.enter_context(unpacked(path, into))
        return self._unpacked[path]


def _entries(folder: Path) -> list[Path]:
    entries = folder.iterdir() if folder.is_dir() else ()
    return sorted((entry for entry in entries if not is_hidden(Path(entry.name))), key=natural_order)


def _fits(path: Path, pattern: str) -> bool:
    return path.name.lower() == pattern or fnmatchcase(path.name.lower(), pattern)


def _table_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [entry for entry in _entries(path) if entry.is_file() and table_name(entry) not in (None, "readme")]


def open_mapped(name: str, paths: list[Path], layout: Layout, reading: Reading) -> Mapped:
    named = [*layout.named_columns(), *(each for key in layout.columns for each in (key, *_split(key)))]
    expected, header = set(map(column_name, named)), list(map(column_name, layout.header))

    def opened(files: list[Path]) -> Table:
        return open_table(name, files, expected, reading=reading, columns=header, sheet=layout.sheet)

    if layout.subject_id in (FILE_NAME, FOLDER_NAME):
        _refuse_namesakes(paths, layout.subject_id)
        parts = [_OwnedPart(opened([path]).parts[0], _owner(path, layout.subject_id)) for path in paths]
        return with_layout(Table(name, parts, reading), layout)
    return with_layout(opened(paths), layout)


def with_layout(table: Table, layout: Layout) -> Mapped:
    """Stops unless every file of the table has the columns that the layout names."""
    items = {
        name: item
        for key, item in layout.columns.items()
        for name in ([key] if column_name(key) in table.columns else _split(key))
    }
    layout = layout.model_copy(update={"columns": items})
    columns = {name: column_name(name) for name in (*layout.named_columns(), *items)}
    if layout.subject_id in (FILE_NAME, FOLDER_NAME):
        columns[layout.subject_id] = _OWNER
    if set(table.columns) & set(columns.values()) - {_OWNER}:  # else its first line may be a patient's, and no header
        for name, column in columns.items():
            if column not in table.columns:
                nearest = suggestion(column, [each for each in table.columns if each not in ("", _OWNER)])
                raise AdversoError(f"{table.path}: there is no column '{name}', which the mapping names. {nearest}")
    for name, column in columns.items():
        if name not in items or column not in table.columns:  # a wide column may be absent from some parts
            table.require(column)
    return Mapped(layout, table, columns)


def unread_columns(source: Mapped) -> list[str]:
    used = {"", *source.columns.values(), *map(column_name, source.layout.leave_out)}
    return [column for column in source.table.columns if column not in used]


def _split(key: str) -> list[str]:
    """One line of a mapping may describe several columns."""
    return [name.strip() for name in key.split(",") if name.strip()] or [key]


def _owner(path: Path, source: str) -> str:
    return path.parent.name if source == FOLDER_NAME else path.name[: len(table_name(path) or path.stem)]


def _refuse_namesakes(paths: list[Path], source: str) -> None:
    """As when an archive lies beside its unpacked files."""
    seen: dict[tuple[str, str | None], Path] = {}
    for path in paths:
        if (other := seen.setdefault((_owner(path, source), table_name(path)), path)) != path:
            raise AdversoError(
                f"{other.parent} and {path.parent} hold files of the same name, which would give a patient's records "
                "twice. Keep one copy, or narrow 'file' in the mapping."
            )


class _OwnedPart(Part):
    """One patient's file, with a column that says whose it is."""

    def __init__(self, part: Part, owner: str) -> None:
        self._part, self._owner = part, owner
        self.path, self.rows, self.headerless, self.in_utc = part.path, part.rows, part.headerless, part.in_utc
        self.head = self._owned(part.head) if part.head.num_columns else part.head

    def pieces(self, columns: list[str]) -> Iterator[pa.RecordBatch | Skipped]:
        own = [column for column in columns if column != _OWNER] or self._part.head.column_names[:1]
        return (piece if isinstance(piece, Skipped) else self._owned(piece) for piece in self._part.pieces(own))

    def _owned(self, rows: pa.Table | pa.RecordBatch) -> pa.Table | pa.RecordBatch:
        return rows.append_column(_OWNER, pa.repeat(pa.scalar(self._owner, pa.string()), len(rows)))
