"""The command `validate`: a run's models at another site or in later years, as they are or adapted."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from adverso.errors import AdversoError
from adverso.outputs import PathLike, whole_folder
from adverso.progress import log
from adverso.runs.experiment import paired_tests, variation_folder
from adverso.runs.folder import REPORT_FILE, SavedRun, content_digest
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.results import held_out_predictions, measures, selected_test_rows
from adverso.runs.shared import Shared
from adverso.runs.sites import common_diagnoses, side_by_side, site_profile, unseen_codes
from adverso.runs.tested import Tested
from adverso.runs.training import Adaptation, Training
from adverso.runs.vocabulary import RunVocabulary
from adverso.settings import Settings, as_list
from adverso.sources.ingest import open_data
from adverso.store.patients import fingerprints, shares_patients, sketch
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
    since: str | date | None = None,
    evaluation: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Test a run's models on patients that they never saw, and write that as a run of its own.

    `adapt` is `none`, `recalibrate`, `finetune` or `local`, or several to compare; `out` then holds the first that
    adapts. `since` leaves out earlier predictions. Returns what `run` does, with the key `validation`.
    """
    options = _Options.checked({"adapt": adapt, "since": since, "evaluation": evaluation}, "validate")
    ways: list[Adaptation] = [way for way in dict.fromkeys(options.adapt) if way != "none"] or ["none"]
    saved = SavedRun.load(run, whole=True)
    with open_data(data) as opened:
        _require_open(saved, opened, run)
        job = {"run": content_digest(run), "store": opened.id, **options.model_dump()}
        with whole_folder(out, job=job, force=force, inputs=[run, data]) as draft:
            population = _population(saved, opened, options, Shared(draft.work))
            population.require_rows(str(data))
            seen = np.intersect1d(saved.seen, fingerprints(opened.subjects))
            trainings = [Training(population, str(data), [seen], saved.predictor, way) for way in ways]
            tested = {}
            for number, (way, training) in enumerate(zip(ways, trainings, strict=True)):
                log.info("Validating, with --adapt %s", way)
                tested[way] = Tested(training, Path(out) / variation_folder(number))
            written = [
                tested[way].write(
                    draft.result / variation_folder(number),
                    _adapted(saved, way, tested[way]),
                    {"validation": _validation(saved, tested if number == 0 else {way: tested[way]})},
                )
                for number, way in enumerate(ways)
            ]
    return {"out": str(out), "report": str(Path(out) / REPORT_FILE), **written[0]}


def _require_open(saved: SavedRun, store: Store, run: PathLike) -> None:
    for store_id in saved.closed_stores:
        if store_id == store.id or shares_patients(store.subjects, saved.stores[store_id]):
            raise AdversoError(
                f"{run}: this exported model learned from patients in '{store.manifest['source']}', and no longer "
                "knows which, so a test here would flatter it. Validate the run that it was exported from."
            )


def _population(saved: SavedRun, opened: Store, options: _Options, shared: Shared) -> Population:
    """The same question of the new records. What was particular to the first site's records is dropped."""
    own = {"evaluation": options.evaluation, "test_from": None, "training_patients": None, "encoder": None}
    study, store = saved.study.model_copy(update=own), saved.vocabulary.respell(opened)
    return Population(store, study, saved.question.joined(Question.of(study, store)), shared, options.since)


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
        "unit_warnings": saved.vocabulary.unit_warnings(population.records.counts, population.store),
        "rows_seen_before": int(training.untested.sum()),
        "arms": arms,
        "comparisons": paired_tests(predictions),
    }
