"""The part of a run folder that scoring reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from adverso.outputs import PathLike, read_json, read_manifest, reading, write_json, write_manifest
from adverso.runs.predictor import Predictor
from adverso.runs.question import Question
from adverso.runs.study import Study, load_study
from adverso.runs.vocabulary import RunVocabulary

FORMAT_VERSION = 1

_STUDY, _MODELS = "study.yaml", "models"
_QUESTION, _VOCABULARY, _SEEN = f"{_MODELS}/concept_sets.json", f"{_MODELS}/vocabulary.json", f"{_MODELS}/seen.npy"


@dataclass(frozen=True)
class SavedRun:
    study: Study
    question: Question
    vocabulary: RunVocabulary
    predictor: Predictor
    store_id: str
    seen: np.ndarray  # the fingerprints of everyone who shaped the predictor

    def save(self, folder: Path) -> None:
        self.study.save(folder / _STUDY)
        self.predictor.save(folder / _MODELS)
        write_json(folder / _QUESTION, self.question.model_dump())
        write_json(folder / _VOCABULARY, self.vocabulary.model_dump())
        np.save(folder / _SEEN, self.seen, allow_pickle=False)
        write_manifest(folder, "run", FORMAT_VERSION, store_id=self.store_id)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """With only the models that the selected one needs."""
        manifest, folder = read_manifest(folder, "run", FORMAT_VERSION, "run"), Path(folder)
        with reading(folder, "run"):
            return cls(
                load_study(folder / _STUDY),
                Question.model_validate(read_json(folder / _QUESTION)),
                RunVocabulary.model_validate(read_json(folder / _VOCABULARY)),
                Predictor.load(folder / _MODELS, only_selected=True),
                manifest["store_id"],
                np.load(folder / _SEEN, allow_pickle=False),
            )
