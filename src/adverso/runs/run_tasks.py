"""Run a study that has several tasks, one after another."""

from pathlib import Path
from typing import Any

from adverso.errors import AdversoError
from adverso.models.catalog import MODELS
from adverso.outputs import Draft
from adverso.progress import log
from adverso.runs.comparison import Scores, compare_tasks, repeated_scores
from adverso.runs.folds import TooFewError
from adverso.runs.kinds.detect import Comparison
from adverso.runs.population import Population
from adverso.runs.question import Question
from adverso.runs.shared import Shared
from adverso.runs.tasks import TaskResults
from adverso.runs.tested import Tested
from adverso.runs.training import Training, given_encoder
from adverso.runs.variations import Variation
from adverso.store.store import Store


def run_tasks(variations: list[Variation], store: Store, draft: Draft, out: Path) -> dict[str, Any]:
    """The first variation is run in full. All are compared across the tasks, if there are several or the study asks."""
    first, by_variation = variations[0], {each.name: each.study.tasks() or {} for each in variations}
    comparison = _comparison(variations)
    tasks, scores = by_variation[first.name], dict[str, Scores]()
    results = TaskResults(store, tasks)
    for number, task in enumerate(tasks, start=1):
        shared = Shared(draft.work)
        populations = {
            name: Population(store, own[task], Question.of(own[task], store), shared)
            for name, own in by_variation.items()
            if task in own
        }
        population = populations[first.name]
        try:
            encoder = given_encoder(population)
            training = Training(population, first.where, [encoder.seen] if encoder else [])
        except TooFewError:
            results.skip(task, population)
            continue
        log.info("Task %s of %s: %s", number, len(tasks), task)
        tested = Tested(training, out / results.folders[task])
        results.add(task, tested, tested.write(draft.result / results.folders[task], tested.saved()))
        if comparison:
            enough = {name: each for name, each in populations.items() if _has_enough(each)}
            scores[task] = repeated_scores(enough, comparison.folds, comparison.repeats)
    recorded = [each.study.as_run("cross_validation", out) for each in variations]
    settings = {each.name: each.settings(study) for each, study in zip(variations, recorded, strict=True)}
    compared = comparison and compare_tasks(scores, settings) | comparison.model_dump()
    listed = {"variations": [{"name": name, **keys} for name, keys in settings.items()]} if len(variations) > 1 else {}
    return results.write(draft.result, recorded[0], first.where, compared, **listed)


def _comparison(variations: list[Variation]) -> Comparison | None:
    comparison = getattr(variations[0].study, "comparison", None) or (Comparison() if len(variations) > 1 else None)
    for variation in variations if comparison else ():
        if others := [name for name in variation.study.models if MODELS[name].reads != "counts"]:
            raise AdversoError(
                f"{variation.where}: only models of counts are compared across tasks. Remove '{others[0]}'."
            )
    return comparison


def _has_enough(population: Population) -> bool:
    return min((population.labels == 1).sum(), (population.labels == 0).sum()) >= population.study.fewest_cases
