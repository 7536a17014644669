"""What a file's name says: its kind, its compression, its table, and whether it is one part of several."""

import re
from pathlib import Path

WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
JSON_LINES = ("jsonl", "ndjson")

_KINDS = "|".join(("csv", "tsv", "tab", "psv", "txt", "parquet", "pq", *WORKBOOKS, *JSON_LINES))
_COMPRESSIONS = "gz|bz2|zst|lz4|xz|zip"
_COUNTER = r"(?:\.(?:part)?\d+)?"
_ENDING = re.compile(rf"(?:\.(?:snappy|zstd|gz|gzip))?\.({_KINDS}){_COUNTER}(?:\.(?:{_COMPRESSIONS}))?{_COUNTER}$")
_PART_NUMBER = re.compile(r"([_. -]+(part|chunk)?[_. -]*\d+([_. -]*of[_. -]*\d+)?)+$|\d{3,}$")


def table_name(path: Path) -> str | None:
    """A table file's name in lower case without its ending, or None for any other file."""
    name, found = _ENDING.subn("", path.name.lower())
    return name if found and not is_hidden(Path(path.name)) else None


def without_part_number(name: str) -> str:
    return _PART_NUMBER.sub("", name)


def counter(path: Path) -> str:
    """The number of a part that has it in its ending, as in labs.csv.0."""
    found = _ENDING.search(path.name.lower())
    return "".join(re.findall(r"\.(?:part)?(\d+)", found[0])) if found else ""


def kind(path: Path) -> str:
    """The ending that says how to parse a file, such as csv."""
    found = _ENDING.search(path.name.lower())
    return found[1] if found else re.sub(rf"\.({_COMPRESSIONS})$", "", path.name.lower()).rpartition(".")[2]


def compression(path: Path) -> str:
    found = re.search(rf"\.({_COMPRESSIONS}){_COUNTER}$", path.name.lower())
    return found[1] if found else ""


def is_hidden(relative: Path) -> bool:
    """What macOS, Excel and Spark leave beside the data."""
    return any(name.startswith((".", "~$", "__MACOSX", "_temporary", "_delta_log")) for name in relative.parts)


def natural_order(path: Path) -> list[str]:
    """Sorts part 2 before part 10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", path.as_posix().lower())]
