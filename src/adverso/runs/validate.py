"""The command `validate`: a run's models at another site or in later years, as they are or adapted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BeforeValidator, Field

from adverso.cluster import on_cluster
from adverso.errors import AdversoError
from adverso.outputs import Draft, PathLike, whole_folder
from adverso.progress import log
from adverso.runs.experiment import paired_tests, variation_folder
from adverso.runs.folder import COHORT_FILE, REPORT_FILE, SavedRun, content_digest
from adverso.runs.folds import TooFewError
from adverso.runs.notes.scorer import reads_notes
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.results import held_out_predictions, measures, selected_test_rows
from adverso.runs.shared import Shared
from adverso.runs.sites import common_diagnoses, side_by_side, site_profile, unseen_codes
from adverso.runs.tasks import TaskResults, task_runs
from adverso.runs.tested import Tested
from adverso.runs.training import Adaptation, Training
from adverso.runs.vocabulary import RunVocabulary
from adverso.settings import Settings, as_list
from adverso.sources.ingest import open_data
from adverso.store.patients import fingerprints, sketch
from adverso.store.store import Store


class _Options(Settings):
    adapt: Annotated[tuple[Adaptation, ...], BeforeValidator(as_list), Field(min_length=1)]
    since: date | None = None
    evaluation: Literal["holdout", "cross_validation"] | None = None


def validate(
    run: PathLike,
    data: PathLike,
    out: PathLike,
    *,
    adapt: str | Sequence[str] = "none",
    labels: PathLike | None = None,
    since: str | date | None = None,
    evaluation: str | None = None,
    bundles: PathLike | None = None,
    force: bool = False,
    cluster: str | None = None,
) -> dict[str, Any]:
    """Test a run's models on patients that they never saw, and write that as a run of its own.

    `adapt` is `none`, `recalibrate`, `finetune` or `local`, or several to compare; `out` then holds the first that
    adapts. `since` leaves out earlier predictions, and `labels` replaces the study's.
    `bundles` are those of these notes, for a notes run that learned from bundles.
    Returns what `run` does, with the key `validation`.
    """
    options = _Options.checked({"adapt": adapt, "since": since, "evaluation": evaluation}, "validate")
    if reads_notes(run, {"bundles": bundles}):
        from adverso.runs.notes.validate import validate_notes

        with on_cluster(cluster):
            return validate_notes(run, data, Path(out), labels, force, bundles, **options.model_dump())
    runs = task_runs(run)
    saved = {task: SavedRun.load(folder, whole=True) for task, folder in (runs or {"": Path(run)}).items()}
    with on_cluster(cluster), open_data(data) as opened:
        for each in saved.values():
            _require_open(each, opened, run)
        saved = {task: _with_labels(each, opened, run, labels) for task, each in saved.items()}
        inputs = [run, data, *(path for each in saved.values() for path in each.study.paths())]
        job = {"run": [content_digest(folder) for folder in runs.values() or [run]], "store": opened.id}
        with whole_folder(out, job=job | options.model_dump(), force=force, inputs=inputs) as draft:
            if runs:
                metrics = _validate_tasks(saved, opened, options, draft, Path(out))
            else:
                population = _population(saved[""], opened, options, Shared(draft.work))
                population.require_rows(str(data))
                _, metrics = _validate(saved[""], population, options, draft.result, Path(out))
    return {"out": str(out), "report": str(Path(out) / REPORT_FILE), **metrics}


def _validate(
    saved: SavedRun, population: Population, options: _Options, folder: Path, out: Path
) -> tuple[Tested, dict[str, Any]]:
    """Fill `folder`, which will become `out`. Returns the first adaptation, and its metrics."""
    ways: list[Adaptation] = [way for way in dict.fromkeys(options.adapt) if way != "none"] or ["none"]
    store, tested = population.store, {}
    seen = np.intersect1d(saved.seen, fingerprints(store.subjects))
    trainings = [Training(population, store.manifest["source"], [seen], saved.predictor, way) for way in ways]
    for number, (way, training) in enumerate(zip(ways, trainings, strict=True)):
        log.info("Validating, with --adapt %s", way)
        tested[way] = Tested(training, out / variation_folder(number))
    written = [
        tested[way].write(
            folder / variation_folder(number),
            _adapted(saved, way, tested[way]),
            {"validation": _validation(saved, tested if number == 0 else {way: tested[way]})},
        )
        for number, way in enumerate(ways)
    ]
    return tested[ways[0]], written[0]


def _validate_tasks(
    saved: dict[str, SavedRun], opened: Store, options: _Options, draft: Draft, out: Path
) -> dict[str, Any]:
    results = TaskResults(opened, saved)
    for task, each in saved.items():
        population, inside = _population(each, opened, options, Shared(draft.work)), results.folders[task]
        if population.has_enough:
            with suppress(TooFewError):  # as where the model has seen them all
                results.add(task, *_validate(each, population, options, draft.result / inside, out / inside))
        if task not in results.lines:
            results.skip(task, population)
    first, *_ = studies = [each.study for each in saved.values()]
    events = [event for study in studies for event in getattr(study, "events", ())]
    return results.write(draft.result, first.model_copy(update={"events": tuple(events)}), opened.manifest["source"])


def _require_open(saved: SavedRun, store: Store, run: PathLike) -> None:
    if saved.comes_from(store, saved.closed_stores):
        raise AdversoError(
            f"{run}: this exported model learned from patients in '{store.manifest['source']}', and no longer "
            "knows which, so a test here would flatter it. Validate the run that it was exported from."
        )


def _with_labels(saved: SavedRun, store: Store, run: PathLike, labels: PathLike | None) -> SavedRun:
    """The study's own labels serve only where their ids can't mean other patients."""
    if not saved.study.GIVEN_LABELS:
        if labels:
            raise AdversoError(f"--labels: a study of kind '{saved.study.kind}' finds its own labels. Leave it out.")
        return saved
    if labels:
        return replace(saved, study=saved.study.model_copy(update={"labels": Path(labels).resolve()}))
    if not saved.comes_from(store, saved.stores):
        rows = Path(run) / COHORT_FILE
        ids = pq.read_table(rows)["subject_id"].cast(pa.string()) if rows.exists() else None
        if ids is None or pc.any(pc.is_in(store.subjects["source_id"], ids.combine_chunks())).as_py():
            raise AdversoError(f"{run}: its labels are about other patients. Give this store's with --labels.")
    return saved


def _population(saved: SavedRun, opened: Store, options: _Options, shared: Shared) -> Population:
    """The same question of the new records. What was particular to the first site's records is dropped."""
    evaluation = type(saved.study).model_fields["evaluation"].default or options.evaluation  # a kind may fix it
    own = {"evaluation": evaluation, "test_from": None, "training_patients": None, "encoder": None}
    study, store = saved.study.model_copy(update=own), saved.vocabulary.respell(opened)
    return Population(
        store, study, saved.question.joined(Question.of(study, store, saved.question.units)), shared, options.since
    )


def _adapted(saved: SavedRun, way: Adaptation, tested: Tested) -> SavedRun:
    training, population, store = tested.training, tested.training.population, tested.training.population.store
    own = RunVocabulary.of(population)
    vocabulary = saved.vocabulary.with_rare_of(own)
    adapted = replace(saved, study=tested.study, question=population.question, vocabulary=vocabulary)
    if way == "none":
        return adapted
    adapted = replace(
        adapted,
        predictor=training.predictors[-1],
        site=site_profile(population, tested.metrics, common_diagnoses(population)),
        score_is=population.score_is,
    )
    here = {store.id: sketch(store.subjects)}
    if way == "local":
        vocabulary = own.after(saved.vocabulary, store)
        return replace(adapted, vocabulary=vocabulary, seen=training.seen(), stores=here, closed_stores=())
    vocabulary, seen = vocabulary.adapted_to(store), np.union1d(saved.seen, training.seen())
    return replace(adapted, vocabulary=vocabulary, seen=seen, stores=saved.stores | here)


def _validation(saved: SavedRun, tested: dict[Adaptation, Tested]) -> dict[str, Any]:
    """The two sites, and the model as it came beside each adaptation, on the same test patients."""
    first = next(iter(tested.values()))
    training, population = first.training, first.training.population
    predictions: dict[str, Any] = {way: each.predictions for way, each in tested.items()}
    if "none" not in predictions:
        unchanged = [saved.predictor] * len(training.plans)
        predictions = {"none": held_out_predictions(population, training.plans, unchanged), **predictions}
    here = site_profile(population, first.metrics, saved.site["diagnoses"])
    arms = []
    for way, table in predictions.items():
        rows = selected_test_rows(table)
        arms.append({"adapt": way, "model": rows["model"][0].as_py(), "test": measures(rows, population.study.seed)})
    return {
        "adapt": next(iter(tested)),
        "since": population.since and population.since.isoformat(),
        "first_site": {key: saved.site[key] for key in ("source", "rows", "test")},
        "characteristics": side_by_side(saved.site, here),
        "unseen_codes": unseen_codes(population, saved.vocabulary),
        "unit_warnings": saved.vocabulary.unit_warnings(population.records.counts, population.store)
        + saved.predictor.window_warnings(population.records, of_absent=True),
        "rows_seen_before": int(training.untested.sum()),
        "arms": arms,
        "comparisons": paired_tests(predictions),
        **population.study.adaptation_analyses(population, predictions),
    }
