"""The command `explain`: one patient's risk, and what raised and lowered it."""

from datetime import date, datetime
from pathlib import Path
from typing import Any

from adverso.errors import AdversoError, suggestion
from adverso.models.catalog import MODELS
from adverso.outputs import PathLike
from adverso.report.patient import write_patient_page
from adverso.runs.explanation import explanation
from adverso.runs.file_names import file_path
from adverso.runs.folder import SavedRun
from adverso.runs.kinds.forecast import ForecastStudy
from adverso.runs.notes.explain import explain_notes
from adverso.runs.notes.scorer import reads_notes
from adverso.runs.score_history import score_history
from adverso.runs.scorer import Scorer, moment
from adverso.runs.tasks import one_task, task_runs
from adverso.sources.ingest import open_data
from adverso.store.store import Store


def explain(
    run: PathLike,
    data: PathLike,
    subject: str | int,
    *,
    out: PathLike = "explanation.html",
    task: str | None = None,
    model: str | None = None,
    at: str | date | None = None,
    assume: str | int | None = None,
    bundles: PathLike | None = None,
) -> dict[str, Any]:
    """Draw the patient's timeline in the page `out`, and return what it shows.

    It explains the risk that `score` gives with the same `at` and `assume`, or of several the latest. `model` names
    one of the run's models in place of the selected one. Of several tasks it is `task`, or else the one
    with the highest risk. A run of kind `notes` lists the patient's documents with their key sentences instead.
    A forecast is from the latest scored visit, and its page plots the score's history.
    """
    path, time = file_path(out, (".html",), run, data), moment(at)
    if reads_notes(run, for_notes={"bundles": bundles}, at=at, assume=assume):
        return explain_notes(run, data, str(subject).strip(), path, task, model, bundles)
    runs = task_runs(run)
    folders = [one_task(runs, task)] if task else list(runs.values()) or [Path(run)]
    with open_data(data) as store:
        tried = [_explain(folder, store, str(subject).strip(), model, time, assume) for folder in folders]
    if not (explained := [each for each in tried if isinstance(each, dict)]):
        raise AdversoError(
            f"--subject: the study leaves this patient out, at the step '{tried[0]}'. "
            "Choose one whom `adverso score` scores."
        )
    result = max(explained, key=lambda each: each["risk"])
    write_patient_page(result, path)
    return {"out": str(Path(out)), **result}


def _explain(
    run: Path, opened: Store, subject: str, model: str | None, at: datetime | None, assume: str | int | None
) -> dict[str, Any] | str:
    """The explanation, or the step that leaves the patient out."""
    saved = SavedRun.load(run, whole=bool(model))
    saved.require_sound_design(run)
    predictor = saved.predictor
    choices = [name for name in predictor.candidates if name not in MODELS or not MODELS[name].comparator]
    if model and model not in choices:
        raise AdversoError(f"--model: the run has no model '{model}' to explain. {suggestion(model, choices)}")
    scorer = Scorer(run, saved, opened)
    store = scorer.store.of_patient(subject)
    cohort = scorer.candidates(scorer.scoring(at, assume, None), store)
    if not cohort.rows.num_rows:
        return cohort.left_out()["reason"][-1].as_py()
    latest = cohort.rows.slice(cohort.rows.num_rows - 1)
    records = scorer.records(latest, store)
    explained = explanation(predictor.only(model or predictor.selected), records)
    if isinstance(saved.study, ForecastStudy):
        explained["forecast"] = score_history(saved.study, scorer.question, records, explained["contributions"])
    return {
        "task": scorer.task,
        "subject_id": store.with_own_ids(latest)["subject_id"][0].as_py(),
        "score_is": saved.score_is,
        "synthetic": store.manifest["synthetic"],
        **explained,
    }
