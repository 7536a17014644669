"""A zip or tar archive as the folder that it holds."""

import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from adverso.errors import AdversoError
from adverso.progress import log
from adverso.sources.files.names import is_hidden
from adverso.sources.files.part import DAMAGED

MOST_BYTES, MOST_FILES = 100 * 10**9, 2_000_000

_ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)
_Member = tuple[str, int, Callable[[], IO[bytes] | Any]]


@contextmanager
def unpacked(path: Path, into: Path) -> Iterator[Path]:
    """The folder that an archive holds, or any other path as it is. Messages name the archive, and not its copy."""
    if not (_ARCHIVE.search(path.name) and path.is_file()):
        yield path
        return
    shutil.rmtree(into, ignore_errors=True)
    into.mkdir(parents=True)
    log.info(f"Unpacking {path.name}")
    try:
        _unpack(path, into)
        entries = list(into.iterdir())
        yield entries[0] if len(entries) == 1 and entries[0].is_dir() else into
    except AdversoError as error:
        error.args = (str(error).replace(str(into), str(path)),)
        raise
    finally:
        shutil.rmtree(into, ignore_errors=True)


def _unpack(path: Path, into: Path) -> None:
    total = 0
    members = _zip_members(path) if path.suffix.lower() == ".zip" else _tar_members(path)
    try:
        for count, (name, size, open_member) in enumerate(members, 1):
            _require_within_limits(path, total := total + size, count)
            inner = PureWindowsPath(name)  # takes either slash, and knows drives
            if inner.anchor or ".." in inner.parts:
                raise AdversoError(f"{path}: a file's path in it leads outside the archive. Pack the folder again.")
            if is_hidden(Path(*inner.parts)):
                continue
            target = into.joinpath(*inner.parts)
            if target.exists() or not target.is_relative_to(into):
                raise AdversoError(f"{path}: two files in it have the same name. Pack the folder again.")
            target.parent.mkdir(parents=True, exist_ok=True)
            with open_member() as content, target.open("wb") as copy:
                shutil.copyfileobj(content, copy, 1 << 20)
    except NotImplementedError:
        raise AdversoError(f"{path}: Python can't undo its kind of compression. Unpack it first.") from None
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # such as a full disk
            raise
        raise AdversoError(f"{path}: {DAMAGED}.") from None


def _require_within_limits(path: Path, size: int, files: int) -> None:
    if size > MOST_BYTES or files > MOST_FILES:
        raise AdversoError(
            f"{path}: it unpacks to over {MOST_BYTES / 1e9:g} GB or {MOST_FILES:,} files, the limits for an archive. "
            "Unpack it yourself, and give the folder."
        )


def _zip_members(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        files = [each for each in archive.infolist() if not each.is_dir() and not each.filename.endswith("\\")]
        _require_within_limits(path, sum(each.file_size for each in files), len(files))
        if any(each.flag_bits & 1 for each in files):
            raise AdversoError(f"{path}: the archive has a password. Unpack it yourself, and give the folder.")
        yield from ((each.filename, each.file_size, partial(archive.open, each)) for each in files)


def _tar_members(path: Path) -> Iterator[_Member]:
    with tarfile.open(path) as archive:
        for each in archive:
            if each.isfile():
                yield each.name, each.size, partial(archive.extractfile, each)
            elif not each.isdir() and not is_hidden(Path(each.name)):
                raise AdversoError(f"{path}: it holds a link or a device. Pack the files themselves.")
        # tarfile takes a file that ends between two members for a whole one, and checks no checksum before the end.
        if not archive.fileobj.read(1 << 24):
            raise tarfile.ReadError
