"""The files of a FHIR export, as batches of JSON documents: each line of NDJSON, or else the whole file."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from adverso.errors import AdversoError
from adverso.sources.fhir.unpack import DOCUMENT_SHIFT, ENTRY_SHIFT
from adverso.sources.files import names
from adverso.sources.files.part import explained
from adverso.sources.files.streams import open_text
from adverso.sources.reading import Reading

BATCH_BYTES = 24 * 10**6
MOST_DOCUMENT_BYTES = 100 * 10**6

_HEAD_BYTES = (1 << 14, 1 << 22)  # the type may come last in a resource, after a long note
_JSON_NAME = re.compile(r"\.(nd)?jsonl?\b", re.IGNORECASE)
_OPENS = re.compile(rb'\s*(\[\s*)?\{\s*"')
_WHOLE_LINE = re.compile(rb"\s*\{[^\n]*\}[ \t\r]*\n\s*(\{|$)")
_FIRST_LINE_ONLY_OPENS = re.compile(rb"\s*(\[|\{\s*?\n)")


def candidates(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    found = (path for path in source.rglob("*") if not names.is_hidden(path.relative_to(source)) and path.is_file())
    return sorted(found, key=names.natural_order)


def has_resources(path: Path, reading: Reading, *, spoiled_too: bool = False) -> bool:
    """By content, since servers name their files in any way. A spoiled download may hold an error page instead."""
    for size in _HEAD_BYTES:
        with explained(path, reading), open_text(path, reading.encoding) as stream:
            head = stream.read(size).removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")
        if not (_OPENS.match(head) or has_json_name(path)):
            break
        if b'"resourceType"' in head:
            return True
    return spoiled_too and _is_bulk(path) and bool(head.strip()) and not _OPENS.match(head)


def has_json_name(path: Path) -> bool:
    return bool(_JSON_NAME.search(path.name))


class Export:
    """The files that hold resources. Their documents are numbered from 0, through all of them."""

    def __init__(self, source: Path, reading: Reading) -> None:
        self._reading = reading
        self.starts = [0]
        self.files: list[Path] = []
        self.unread: list[str] = []
        for path in candidates(source):
            named = has_json_name(path)
            if has_resources(path, reading, spoiled_too=True) if named else seems_to_have_resources(path):
                self.files.append(path)
            elif named:
                self.unread.append(path.name)

    def batches(self) -> Iterator[pa.Table]:
        """Tables of `document` and `data`."""
        gathered: list[pa.Array] = []
        done = size = 0
        for path in self.files:
            self.starts.append(self.starts[-1])
            for documents in self._documents(path):
                self.starts[-1] += len(documents)
                gathered.append(documents)
                if (size := size + documents.nbytes) >= BATCH_BYTES * 0.9:
                    yield _numbered(gathered, done)
                    gathered, done, size = [], self.starts[-1], 0
        if gathered:
            yield _numbered(gathered, done)

    def locate(self, position: int) -> tuple[Path, int]:
        """A resource's file, and its line there or, in a file that is one Bundle, its entry."""
        document, entry = position >> DOCUMENT_SHIFT, position % (1 << DOCUMENT_SHIFT) >> ENTRY_SHIFT
        index = bisect_right(self.starts, document) - 1
        alone = self.starts[index + 1] - self.starts[index] == 1
        return self.files[index], entry if alone and entry else document - self.starts[index] + 1

    def _documents(self, path: Path) -> Iterator[pa.Array]:
        with explained(path, self._reading), open_text(path, self._reading.encoding) as stream:
            block = _read(stream).removeprefix(codecs.BOM_UTF8)
            by_lines = _is_by_lines(path, block)
            while more := _read(stream):
                if by_lines and (end := block.rfind(b"\n") + 1):
                    yield _lines(block, end)
                    block = block[end:]
                block += more
                if len(block) > MOST_DOCUMENT_BYTES and not (by_lines and b"\n" in block[:MOST_DOCUMENT_BYTES]):
                    raise AdversoError(
                        f"{path}: a Bundle or line in it is over {MOST_DOCUMENT_BYTES / 1e6:g} MB, which is the limit. "
                        "Export it as NDJSON, with one resource on each line, or as smaller Bundles."
                    )
            yield _lines(block, len(block)) if by_lines else pa.array([block], pa.binary())


def seems_to_have_resources(path: Path) -> bool:
    """As `has_resources`, for a file that may be anything. One that is damaged is judged by its name."""
    try:
        return has_resources(path, Reading())
    except AdversoError:
        return _is_bulk(path)


def _is_bulk(path: Path) -> bool:
    return names.kind(path) == "ndjson"


def _read(stream: pa.NativeFile) -> bytes:
    return bytes(stream.read(BATCH_BYTES // 4))


def _is_by_lines(path: Path, head: bytes) -> bool:
    if names.kind(path) in names.JSON_LINES:
        return not _FIRST_LINE_ONLY_OPENS.match(head)
    return bool(_WHOLE_LINE.match(head))


def _lines(block: bytes, size: int) -> pa.Array:
    """The lines in the first `size` bytes, without a copy."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8, size)[:-1] == ord("\n")) + 1
    offsets = np.concatenate([[0], ends, [size]]).astype(np.int32)
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(block)])


def _numbered(documents: list[pa.Array], first: int) -> pa.Table:
    data = pa.chunked_array(documents)
    return pa.table({"document": np.arange(first, first + len(data)), "data": data})
