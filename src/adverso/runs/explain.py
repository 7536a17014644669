"""The command `explain`: one patient's risk, and what raised and lowered it."""

from datetime import date
from pathlib import Path
from typing import Any

from adverso.errors import AdversoError, suggestion
from adverso.models.catalog import MODELS
from adverso.outputs import PathLike
from adverso.report.patient import write_patient_page
from adverso.runs.explanation import explanation
from adverso.runs.file_names import file_path
from adverso.runs.folder import SavedRun
from adverso.runs.scorer import Scorer, moment
from adverso.sources.ingest import open_data


def explain(
    run: PathLike,
    data: PathLike,
    subject: str | int,
    *,
    out: PathLike = "explanation.html",
    model: str | None = None,
    at: str | date | None = None,
    assume: str | int | None = None,
) -> dict[str, Any]:
    """Draw the patient's timeline in the page `out`, and return what it shows.

    It explains the risk that `score` gives with the same `at` and `assume`, or of several the latest. `model` names
    one of the run's models in place of the selected one.
    """
    path, time = file_path(out, (".html",), run, data), moment(at)
    saved = SavedRun.load(run, whole=bool(model))
    saved.require_sound_design(run)
    predictor = saved.predictor
    choices = [name for name in predictor.candidates if name not in MODELS or not MODELS[name].comparator]
    if model and model not in choices:
        raise AdversoError(f"--model: the run has no model '{model}' to explain. {suggestion(model, choices)}")
    with open_data(data) as opened:
        scorer = Scorer(run, saved, opened)
        store = scorer.store.of_patient(str(subject).strip())
        cohort = scorer.candidates(scorer.scoring(time, assume, None), store)
        if not cohort.rows.num_rows:
            raise AdversoError(
                f"--subject: the study leaves this patient out, at the step '{cohort.left_out()['reason'][-1]}'. "
                "Choose one whom `adverso score` scores, or try --at and --assume."
            )
        latest = cohort.rows.slice(cohort.rows.num_rows - 1)
        explained = explanation(predictor.only(model or predictor.selected), scorer.records(latest, store))
        result = {
            "task": scorer.task,
            "subject_id": store.with_own_ids(latest)["subject_id"][0].as_py(),
            "synthetic": store.manifest["synthetic"],
            **explained,
        }
    write_patient_page(result, path)
    return {"out": str(Path(out)), **result}
