"""The command `export`: a run's models with nothing about any one patient, to send to another site."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from adverso.errors import AdversoError
from adverso.models.catalog import MODELS
from adverso.outputs import PathLike, reading, whole_folder
from adverso.runs.equation import write_equation
from adverso.runs.folder import REPORT_FILE, SavedRun, content_digest


def export(run: PathLike, out: PathLike, *, force: bool = False) -> dict[str, Any]:
    """Write a folder that `score`, `explain` and `validate` accept in place of the run, and that gives its scores."""
    saved = SavedRun.load(run, whole=True)
    saved.require_sound_design(run)
    for name in saved.predictor.members:
        if MODELS[name].keeps_rows:
            raise AdversoError(
                f"{run}: the model '{name}' keeps rows of its training patients, so it can't leave this site. "
                "Run the study without it."
            )
    exported = replace(
        saved,
        study=saved.study.model_copy(update={"encoder": None}).with_paths(lambda path: Path(path.name)),
        question=saved.question.without(set(saved.vocabulary.rare)),
        vocabulary=saved.vocabulary.for_export(),
        seen=saved.seen[:0],
        closed_stores=tuple(saved.stores),
    )
    with whole_folder(out, job={"export": content_digest(run)}, force=force, inputs=[run]) as draft:
        exported.save(draft.result)
        with reading(run, "run"):
            shutil.copyfile(Path(run) / REPORT_FILE, draft.result / REPORT_FILE)
        equation = "logistic" in saved.predictor.members and write_equation(exported, draft.result)
    return {
        "out": str(out),
        "selected": saved.predictor.selected,
        "models": list(saved.predictor.candidates),
        "equation": str(Path(out) / equation) if equation else None,
    }
