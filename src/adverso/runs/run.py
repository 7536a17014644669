"""The command `run`: from a study and a store to a calibrated model and its report."""

from pathlib import Path
from typing import Any

from adverso.cluster import on_cluster
from adverso.errors import AdversoError
from adverso.features.levels import read_atc_map
from adverso.outputs import Draft, PathLike, read_manifest, whole_folder
from adverso.progress import log
from adverso.runs.experiment import compare_variations, variation_folder
from adverso.runs.folder import REPORT_FILE, STUDY_FILE
from adverso.runs.notes.study import NotesStudy
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.run_tasks import run_tasks
from adverso.runs.shared import Shared
from adverso.runs.study import Study
from adverso.runs.study_file import load_study_file
from adverso.runs.tested import Tested
from adverso.runs.training import Training, given_encoder
from adverso.runs.variations import StudyLike, Variation
from adverso.sources.ingest import open_data
from adverso.store.store import Store


def run(
    study: StudyLike, data: PathLike, out: PathLike, *, force: bool = False, cluster: str | None = None
) -> dict[str, Any]:
    """Fit, test and report a study. Returns the content of `metrics.json`, with the paths of the run and its report.

    Of a study with `variations`, `out` holds the first, and its report compares them all.
    """
    loaded = load_study_file(study)
    with on_cluster(cluster):
        if isinstance(loaded, NotesStudy):
            from adverso.runs.notes.run import run_notes

            return run_notes(loaded, study, data, Path(out), force)
        return _run_records(loaded, study, data, Path(out), force)


def _run_records(
    variations: list[Variation], given: StudyLike, data: PathLike, out: Path, force: bool
) -> dict[str, Any]:
    studies = [variation.study for variation in variations]
    inputs = [
        path
        for path in (data, given, *(path for each in studies for path in each.paths()))
        if isinstance(path, str | Path)
    ]
    with open_data(data) as store:
        for variation in variations:
            _require_concepts(variation.study, store, variation.where)
        job = {"studies": [[each.filled_in(), _encoder_facts(each)] for each in studies], "store": store.id}
        with whole_folder(out, job=job, force=force, inputs=inputs) as draft:
            metrics = (run_tasks if studies[0].tasks() else _run_one)(variations, store, draft, out)
    return {"out": str(out), "report": str(out / REPORT_FILE), **metrics}


def _run_one(variations: list[Variation], store: Store, draft: Draft, out: Path) -> dict[str, Any]:
    tested = _test_all(variations, _trainings(variations, store, Shared(draft.work)), out)
    first, *others = tested
    for number, other in enumerate(others, start=1):
        other.write(draft.result / variation_folder(number), other.saved())
    more = {"variations": compare_variations(variations, tested)} if others else {}
    metrics = first.write(draft.result, first.saved(), more)
    if others:
        listed = [
            {"name": variation.name, **variation.settings(each.recorded_in(out))}
            for variation, each in zip(variations, tested, strict=True)
        ]
        first.study.save(draft.result / STUDY_FILE, variations=listed)
    return metrics


def _trainings(variations: list[Variation], store: Store, shared: Shared) -> list[Training]:
    """All are planned before any is fitted, so that a mistake shows at once. They test the same patients."""
    populations: list[Population] = []
    for variation in variations:
        study = variation.study
        if populations and not (study.evaluation or study.test_from or populations[0].study.test_from):
            study = study.model_copy(update={"evaluation": populations[0].method[0]})
        populations.append(Population(store, study, Question.of(study, store), shared))
        populations[-1].require_rows(variation.where)
    seen = [encoder.seen for encoder in map(given_encoder, populations) if encoder]
    return [Training(each, variation.where, seen) for each, variation in zip(populations, variations, strict=True)]


def _test_all(variations: list[Variation], trainings: list[Training], out: Path) -> list[Tested]:
    tested = []
    for number, (variation, training) in enumerate(zip(variations, trainings, strict=True)):
        if len(variations) > 1:
            log.info("Variation %s of %s: %s", number + 1, len(variations), variation.name)
        tested.append(Tested(training, out / variation_folder(number)))
    return tested


def _require_concepts(study: Study, store: Store, where: str) -> None:
    if study.atc_map:
        held = {*store.names, *store.codes["ancestors"].combine_chunks().flatten().unique().to_pylist()}
        if held.isdisjoint(read_atc_map(study.atc_map)):
            raise AdversoError(
                f"{study.atc_map}: none of its codes is in the store. Write them as `adverso concepts STORE WORDS` "
                "shows them, such as RxNorm/140587."
            )
    for key, concepts in study.concept_sets().items():
        if concepts.resolve(store).codes.isdisjoint(store.names):
            listed = ", ".join(concepts.unused(store)[:10]) or "its concepts, once those excluded are taken away"
            raise AdversoError(
                f"{where}: in '{key}', nobody in the store has {listed}. "
                "Find the concepts in use with `adverso concepts STORE WORDS`."
            )


def _encoder_facts(study: Study) -> dict[str, Any] | None:
    """Enough to tell an encoder from a later one in the same folder."""
    if not study.encoder:
        return None
    from adverso.runs.encoder import FORMAT_VERSION

    return read_manifest(study.encoder, "encoder", FORMAT_VERSION, "pretrain")
