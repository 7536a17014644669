"""Finding a pretrained encoder's files, and knowing them again."""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from adverso.errors import AdversoError

_PATTERNS = ["*.json", "model*.safetensors", "*.txt", "*.model"]  # no pickle and no code
_NEEDED = {
    "config.json": ("config.json",),
    "model.safetensors": ("model*.safetensors",),
    "tokenizer.json or vocabulary": ("tokenizer.json", "vocab.*", "*.model"),
}
_DECISIVE = (
    "config.json",
    "model*.safetensors",
    "tokenizer*.json",
    "*tokens*.json",
    "vocab.*",
    "merges.txt",
    "*.model",
)
_REMEDY = "Give `encoder` a Hugging Face name, or a folder that holds a copy of such a model."


@dataclass(frozen=True)
class EncoderFiles:
    name: str  # on Hugging Face, or the whole path of a folder
    revision: str | None  # on Hugging Face
    fingerprint: str  # of the weights, configuration and tokenizer
    folder: Path

    @property
    def title(self) -> str:
        """Its name, with no path of this machine."""
        return self.name if self.revision else self.folder.name


def find_encoder(name: str, revision: str | None = None) -> EncoderFiles:
    """A folder, or a Hugging Face name, which is downloaded only if it isn't on disk."""
    folder = Path(name).expanduser()
    is_own = folder.is_dir()
    folder = folder.resolve() if is_own else _from_hub(name, revision)
    if lacking := _lacking(folder):
        raise AdversoError(f"Encoder {name}: it has no {lacking}. Only safetensors weights are read. {_REMEDY}")
    try:
        paths = sorted({path for pattern in _DECISIVE for path in folder.glob(pattern)})
        fingerprint = _fingerprint(tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths))
    except OSError as error:
        raise AdversoError(
            f"Encoder {name}: it can't be read ({error.strerror}). Check that you may open it."
        ) from error
    return EncoderFiles(str(folder) if is_own else name, None if is_own else folder.name, fingerprint, folder)


def copy_encoder(folder: Path, copy: Path) -> None:
    """The files that a download would have brought, and all that its fingerprint rests on."""
    copy.mkdir(parents=True)
    for path in {path for pattern in (*_PATTERNS, *_DECISIVE) for path in folder.glob(pattern) if path.is_file()}:
        shutil.copyfile(path, copy / path.name)


def _from_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.errors import HFValidationError

    def fetch(on_disk: bool) -> Path:
        return Path(
            snapshot_download(
                name, revision=revision, local_files_only=on_disk, allow_patterns=_PATTERNS, ignore_patterns=["*/*"]
            )
        )

    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        with suppress(OSError):
            if not _lacking(folder := fetch(on_disk=True)):
                return folder
        return fetch(on_disk=False)
    except HFValidationError as error:
        raise AdversoError(f"Encoder {name}: there is no such folder. {_REMEDY}") from error
    except Exception as error:  # the client lets those of its HTTP library through
        raise AdversoError(
            f"Encoder {name}: it isn't on disk, and can't be downloaded from Hugging Face ({type(error).__name__}). "
            "Check the name and the connection, or copy the model from another machine and give `encoder` its folder."
        ) from error


def _lacking(folder: Path) -> str | None:
    for what, patterns in _NEEDED.items():
        if not any(any(folder.glob(pattern)) for pattern in patterns):
            return what
    return None


@cache
def _fingerprint(files: tuple[tuple[Path, int, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, _size, _changed in files:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
