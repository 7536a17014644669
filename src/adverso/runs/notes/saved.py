"""The part of a notes run that scoring and validation read."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from adverso.cohorts.eligibility import Eligibility
from adverso.errors import AdversoError
from adverso.models.documents.encoder_files import copy_encoder
from adverso.outputs import PathLike, read_manifest, reading, write_manifest
from adverso.report.documents.names import CONCEPTS
from adverso.runs.folder import FORMAT_VERSION, MODELS_FOLDER, SEEN_FILE, STUDY_FILE
from adverso.runs.notes.classifier import Classifier
from adverso.runs.notes.study import NotesStudy
from adverso.runs.variations import read_study
from adverso.store.code_sets import CodeSet
from adverso.store.store import Store

_DICTIONARY, _MOST_BYTES_COPIED = "dictionary", 50_000_000


def stamps(*inputs: Path | None) -> list[tuple[Path, int, int]]:
    """They change with any file of the run, but not with a result that is being written into its folder."""
    files = (file for path in filter(None, inputs) for file in sorted([path, *path.rglob("*")]) if file.is_file())
    kept = (file for file in files if not any(parent.suffix == ".partial" for parent in file.parents))
    return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in kept]


def is_notes_run(folder: PathLike) -> bool:
    return "notes" in read_manifest(folder, "run", FORMAT_VERSION, "run")


@dataclass(frozen=True)
class SavedNotesRun:
    study: NotesStudy
    key: str  # note_id or visit_id
    score_is: str  # rank or risk
    classifiers: dict[str, Classifier]
    seen: np.ndarray  # the fingerprints of everyone who shaped a classifier
    store: str | None  # the id of the store that the study's bundles describe
    eligibility: tuple[CodeSet, ...] = ()  # the codes of each of the study's rules

    def save(self, folder: Path, given: NotesStudy) -> None:
        """Encoders and a table of terms are copied from the study as `given`, since the scores would change with them.

        Whole vocabularies are too large.
        """
        for key, encoder in given.encoder_folders().items():
            copy_encoder(encoder, folder / getattr(self.study, key))
        dictionary = given.dictionary
        if dictionary and dictionary.is_file() and dictionary.stat().st_size <= _MOST_BYTES_COPIED:
            (folder / _DICTIONARY).mkdir()
            shutil.copyfile(dictionary, folder / _DICTIONARY / dictionary.name)
        for number, classifier in enumerate(self.classifiers.values()):
            classifier.save(folder / MODELS_FOLDER / str(number))
        self.study.save(folder / STUDY_FILE)
        np.save(folder / SEEN_FILE, self.seen, allow_pickle=False)
        facts = {"key": self.key, "score_is": self.score_is, "tasks": list(self.classifiers), "store": self.store}
        rules = [codes.model_dump() for codes in self.eligibility]
        write_manifest(folder, "run", FORMAT_VERSION, notes=facts | {"eligibility": rules})

    @classmethod
    def load(cls, folder: PathLike, *, whole: bool = False) -> Self:
        """Ready to score, with only the models that the selected ones need; or `whole`, to validate."""
        manifest, folder = read_manifest(folder, "run", FORMAT_VERSION, "run"), Path(folder)
        with reading(folder, "run"):
            facts, study = manifest["notes"], NotesStudy.of(*read_study(folder / STUDY_FILE))
            if study.dictionary and (copy := folder.resolve() / _DICTIONARY / study.dictionary.name).exists():
                study = study.model_copy(update={"dictionary": copy})
            classifiers = {
                task: Classifier.load(folder / MODELS_FOLDER / str(number), study, whole)
                for number, task in enumerate(facts["tasks"])
            }
            seen = np.load(folder / SEEN_FILE, allow_pickle=False)
            rules = tuple(map(CodeSet.model_validate, facts.get("eligibility", ())))
        return cls(study, facts["key"], facts["score_is"], classifiers, seen, facts.get("store"), rules)

    def eligibility_in(self, store: Store) -> Eligibility:
        return Eligibility.of(self.study.eligibility, store, self.eligibility)

    def require_own_bundles(self, store: Store) -> None:
        """Bundles are matched by note id alone, and another store may give the same ids to other notes."""
        bundles, models = self.study.bundles, (name for each in self.classifiers.values() for name in each.members)
        if not (bundles and any(name.endswith(CONCEPTS) for name in models)):
            return
        if store.id != self.store:
            raise AdversoError(
                f"{store.manifest['source']}: the run learned from the bundles of other notes. "
                "Give the bundles of these notes with --bundles."
            )
        if not bundles.exists():
            raise AdversoError(f"{bundles}: the run's bundles are no longer here. Give them with --bundles.")

    def with_bundles(self, bundles: PathLike | None) -> Self:
        """Ready for other notes, whose concepts are in other bundles."""
        if not bundles:
            return self
        if not self.study.bundles:
            raise AdversoError("--bundles: this run did not learn from bundles, so it can't score them. Leave it out.")
        study = self.study.model_copy(update={"bundles": Path(bundles).resolve()})
        for classifier in self.classifiers.values():
            for members in classifier.members.values():
                for member in members:
                    member.setup = replace(member.setup, settings=study)
        return replace(self, study=study)
