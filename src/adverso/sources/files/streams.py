"""A text file's bytes as UTF-8, whatever its compression."""

import codecs
import io
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa

from adverso.errors import AdversoError
from adverso.sources.files.names import compression, is_hidden

_ARROW_CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "lz4": "lz4"}
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_USUAL_RATIO = 5


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[pa.NativeFile]:
    """A byte-order mark is the file's own word on its encoding, and comes before the user's."""
    with _open_bytes(path) as stream:
        start = stream.read(3)
    encoding = next((name for mark, name in _MARKS.items() if start.startswith(mark)), encoding)
    with _open_bytes(path) as stream:
        yield pa.transcoding_input_stream(stream, encoding, "utf-8")


class WholeLineEnds(io.RawIOBase):
    """No read ends between CR and LF. Arrow would drop that LF even inside a cell, and so shift a note's offsets."""

    def __init__(self, stream: pa.NativeFile) -> None:
        self._stream, self._held = stream, b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        block = self._held + self._stream.read(size - len(self._held))
        self._held = b"\r" if len(block) > 1 and block.endswith(b"\r") else b""
        return block[:-1] if self._held else block


def estimated_bytes(path: Path) -> int:
    return path.stat().st_size * (_USUAL_RATIO if compression(path) else 1)


@contextmanager
def _open_bytes(path: Path) -> Iterator[pa.NativeFile]:
    with ExitStack() as stack:
        if (ending := compression(path)) == "zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            files = [each for each in archive.infolist() if not each.is_dir() and not is_hidden(Path(each.filename))]
            if len(files) != 1 or files[0].flag_bits & 1:
                raise AdversoError(f"{path}: a zipped table must be one file, with no password. Unpack it.")
            yield pa.PythonFile(stack.enter_context(archive.open(files[0])), "r")
        elif ending == "xz":
            yield pa.PythonFile(stack.enter_context(lzma.open(path)), "r")
        else:
            yield stack.enter_context(pa.input_stream(path, compression=_ARROW_CODECS.get(ending)))
