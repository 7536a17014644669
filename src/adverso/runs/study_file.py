"""A study file of any kind, read once."""

from adverso.runs.notes.study import NotesStudy
from adverso.runs.variations import StudyLike, Variation, read_study, variations_of


def load_study_file(study: StudyLike) -> NotesStudy | list[Variation]:
    """A study of documents, or else the variations of a study of records."""
    keys, where, folder = read_study(study)
    return (NotesStudy.of if keys.get("kind") == "notes" else variations_of)(keys, where, folder)
