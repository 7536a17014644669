"""Kind `notes`: which notes or stays show this condition?"""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from adverso.errors import AdversoError
from adverso.report.documents.names import CONCEPTS
from adverso.runs.base_study import BaseStudy, Label
from adverso.runs.notes.readers.catalog import READERS
from adverso.runs.notes.settings import ReadingSettings
from adverso.settings import as_list
from adverso.sources.reading import Reading

_ENCODER_KEYS = ("encoder", "long_encoder")  # each a name, or else a path


class NotesStudy(ReadingSettings, BaseStudy):
    FILES: ClassVar[tuple[str, ...]] = ("labels", "dictionary", "bundles")
    MODEL_CHOICES: ClassVar[tuple[str, ...]] = tuple(READERS)

    kind: Literal["notes"]
    models: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ("linear", "key_sentences")
    labels: Path
    tasks: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    negative: Label = None
    positive: Label = None
    prevalence: float | None = Field(default=None, gt=0, lt=1)  # the hospital's share of documents that are cases
    reading: Reading = Reading()
    learning_curve: bool = True

    @classmethod
    def of(cls, keys: dict[str, Any], where: str, folder: Path) -> Self:
        if "variations" in keys:
            raise AdversoError(f"{where}: a notes study has no 'variations'. List the models and `tokens` to compare.")
        return cls.checked(keys, where, folder).found_from(folder)

    @model_validator(mode="after")
    def _uses_its_keys(self) -> Self:
        if self.encoder and not any(READERS[name].takes_encoder for name in self.models):
            users = ", ".join(name for name, entry in READERS.items() if entry.takes_encoder)
            raise ValueError(f"'encoder' serves the models {users}. Add one to 'models', or remove 'encoder'.")
        if not self.tokens:
            raise ValueError("'tokens' is empty. Write words, concepts or both.")
        if self.bundles and "concepts" not in self.tokens:
            raise ValueError("'bundles' give concept tokens. Add `tokens: [words, concepts]`, or remove 'bundles'.")
        return self

    @property
    def searchable_models(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(("linear", *self.models)))

    @property
    def fitted_models(self) -> tuple[str, ...]:
        """`linear` always runs, as the baseline. A model of tokens runs once for each kind."""
        endings = [CONCEPTS if tokens == "concepts" else "" for tokens in dict.fromkeys(self.tokens)]
        names = dict.fromkeys(("linear", *self.models))
        return tuple(name + end for name in names for end in (endings if READERS[name].takes_concepts else [""]))

    def found_from(self, folder: Path) -> Self:
        paths = [(key, start / Path(name).expanduser()) for start in (Path(), folder) for key, name in self._encoders()]
        local = {key: str(path.resolve()) for key, path in paths if path.is_dir()}  # the study's folder wins
        return super().found_from(folder).model_copy(update=local)

    def paths(self) -> list[Path]:
        return [*super().paths(), *self.encoder_folders().values()]

    def encoder_folders(self) -> dict[str, Path]:
        """By key, the encoders that are given as folders."""
        return {key: Path(name) for key, name in self._encoders() if Path(name).is_absolute()}

    def as_run(self, method: str | None, folder: Path) -> Self:
        """A run holds a copy of each encoder's folder. The dot keeps a lost copy from being sought by name."""
        copies = {key: f"./{key}/{path.name}" for key, path in self.encoder_folders().items()}
        return super().as_run(method, folder).model_copy(update=copies)

    def _encoders(self) -> list[tuple[str, str]]:
        return [(key, name) for key in _ENCODER_KEYS if (name := getattr(self, key, None))]

    def filled_in(self) -> dict[str, Any]:
        keys = super().filled_in()
        return {key: keys[key] for key in ("kind", "title", "labels", "models")} | keys
