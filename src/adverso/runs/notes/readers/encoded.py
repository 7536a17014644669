"""`truncated`, `long_attention` and `hierarchical`: a frozen encoder under a classifier."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from adverso.errors import AdversoError
from adverso.features.documents.documents import Documents
from adverso.models.contract import Examples
from adverso.models.documents.encoder import PIECES, Encoder, Strategy, shared_encoder
from adverso.models.documents.encoder_files import find_encoder
from adverso.models.documents.head import Head
from adverso.models.documents.vector_cache import cached_vectors
from adverso.models.documents.vector_cache import uncached as uncached
from adverso.outputs import read_json, write_json
from adverso.runs.notes.readers.contract import Reader, Setup

DEFAULTS = {
    "en": "sentence-transformers/all-MiniLM-L6-v2",
    "zh": "google-bert/bert-base-chinese",
}
LONG_DEFAULTS = {"en": "ibm-granite/granite-embedding-small-english-r2"}
_FILE = "encoder.json"


def chosen_encoder(setup: Setup, strategy: Strategy) -> Encoder:
    """Refuses one that can't be had or doesn't suit the strategy, so it can be called before any long work."""
    is_long, name = strategy == "long_attention", _named(setup, strategy)
    remedy = "Set `long_encoder` to a model for long text, or use `hierarchical`, which reads any length."
    if name == "default":
        defaults = LONG_DEFAULTS if is_long else DEFAULTS
        if setup.language not in defaults:
            raise AdversoError(f"`long_attention` has no default encoder for Chinese. {remedy}")
        name = defaults[setup.language]
    encoder = shared_encoder(find_encoder(name))
    if is_long and encoder.window < PIECES[strategy]:
        raise AdversoError(
            f"Encoder {name}: it reads {encoder.window:,} word pieces at once, and `long_attention` needs "
            f"{PIECES[strategy]:,}. {remedy} For English, `long_encoder: default` will do."
        )
    return encoder


def _named(setup: Setup, strategy: Strategy) -> str:
    settings = setup.settings
    return (settings.long_encoder if strategy == "long_attention" else None) or settings.encoder or "default"


def vectors(documents: Documents, setup: Setup, strategy: Strategy) -> np.ndarray:
    return vectors_by(documents, chosen_encoder(setup, strategy), strategy)


def vectors_by(documents: Documents, encoder: Encoder, strategy: Strategy) -> np.ndarray:
    recipe = f"mean {strategy} {PIECES[strategy]} {encoder.files.fingerprint}"
    encode = partial(encoder.encode, strategy=strategy)
    rows = documents.each(recipe, lambda texts: cached_vectors(recipe, texts, encode))
    return np.stack(rows) if rows else np.zeros((0, encoder.width), np.float32)


def save_encoder(encoder: Encoder, folder: Path) -> None:
    """Only which one it is. Where a folder lies is for the study to say."""
    files = encoder.files
    write_json(folder / _FILE, {"name": files.title, "revision": files.revision, "fingerprint": files.fingerprint})


def load_encoder(folder: Path, setup: Setup, strategy: Strategy) -> Encoder:
    saved = read_json(folder / _FILE)
    remedy = "Put back the files that it was fitted with, or run the study again."
    try:
        files = find_encoder(saved["name"] if saved["revision"] else _named(setup, strategy), saved["revision"])
    except AdversoError as error:
        raise AdversoError(f"{folder / _FILE}: the run needs this encoder. {remedy} {error}") from error
    if files.fingerprint != saved["fingerprint"]:
        raise AdversoError(f"{folder / _FILE}: the encoder {files.name} has changed since this run. {remedy}")
    return shared_encoder(files)


class _EncodedReader(Reader):
    strategy: ClassVar[Strategy]
    encoder: Encoder
    head: Head

    def fit(self, train: Examples, validation: Examples) -> Self:
        self.encoder = chosen_encoder(self.setup, self.strategy)
        parts = [replace(part, inputs=self._read(part.inputs)) for part in (train, validation)]
        self.head = Head(self.setup.classes, self.setup.settings.classifier, self.setup.seed).fit(*parts)
        return self

    def scores(self, documents: Documents) -> np.ndarray:
        return self.head.scores(self._read(documents))

    def save(self, folder: Path) -> None:
        save_encoder(self.encoder, folder)
        self.head.save(folder)

    def load(self, folder: Path) -> Self:
        self.encoder, self.head = load_encoder(folder, self.setup, self.strategy), Head.load(folder)
        return self

    def details(self) -> dict[str, Any]:
        return {"encoder": self.encoder.files.title, **self.head.choice}

    def _read(self, documents: Documents) -> np.ndarray:
        return vectors_by(documents, self.encoder, self.strategy)


class TruncatedReader(_EncodedReader):
    strategy = "truncated"


class LongAttentionReader(_EncodedReader):
    strategy = "long_attention"


class HierarchicalReader(_EncodedReader):
    strategy = "hierarchical"
