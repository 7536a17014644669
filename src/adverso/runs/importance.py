"""What the models rely on: permutation importance of whole concepts, on rows that each predictor never saw."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from adverso.evaluation.bootstrap import Bootstrap
from adverso.evaluation.calibration import logit
from adverso.evaluation.estimates import patient_numbers
from adverso.evaluation.importance import direction, loss_increase
from adverso.features.counts import MIN_PATIENTS
from adverso.features.swaps import possible_swaps
from adverso.models.catalog import MODELS
from adverso.runs.folds import Plan
from adverso.runs.population import Population
from adverso.runs.predictor import Predictor
from adverso.runs.records import Records
from adverso.runs.screening import Concept, concept_names, screen
from adverso.runs.thinning import thinned
from adverso.runs.window_importance import WINDOW_FORMS, window_importance
from adverso.store.store import Store

_MOST_ROWS = 3000
_ROWS_AT_ONCE = 5000
_SHUFFLES = (("counts", "tokens"), ("counts",), ("counts",))  # by the forms that are scored; tokens cost far more

Folds = Sequence[tuple[Predictor, np.ndarray]]


def importance(population: Population, plans: list[Plan], predictors: list[Predictor]) -> dict[str, Any] | None:
    """The `importance` of `metrics.json`. None if the study turns it off, or too few rows were held out."""
    tested = np.concatenate([plan.test for plan in plans])
    if not population.study.importance or (population.weights[tested] > 0).sum() < 2 * MIN_PATIENTS:
        return None
    folds = [(predictor, plan.test) for plan, predictor in zip(plans, predictors, strict=True) if len(plan.test)]
    members, windowed = (_reading(folds[0][0], forms).members for forms in (_SHUFFLES[0], ["windows"]))
    if not (members or windowed):
        return None
    random, attended = np.random.default_rng(population.study.seed), None
    if "trajectory" in members:
        from adverso.runs.attention import attention_importance

        attended = attention_importance(population, folds, "trajectory", random)
    found = {"permutation": _permutation(population, folds, random) if members else None, "attention": attended}
    if windowed:
        narrowed = [(_reading(predictor, WINDOW_FORMS), test) for predictor, test in folds]
        found["windows"] = window_importance(population, narrowed, *_sample(population, tested, random), random)
    return found


def _permutation(population: Population, folds: Folds, random: np.random.Generator) -> dict[str, Any]:
    tallies = population.records.counts
    rows, weights = _sample(population, np.concatenate([test for _, test in folds]), random)
    held_out, cases = _HeldOut(population.records, folds, rows), population.labels[rows] == 1
    facts = {"rows": len(rows), "cases": int(cases.sum())}
    concepts, features = screen(tallies.take(rows).loaded(), np.column_stack(list(held_out.intact.values())))
    if not concepts:
        return facts | {"models": {name: [] for name in held_out.intact}}
    donors = [held_out.donors(random) for _ in _SHUFFLES]
    shuffles = [held_out.shuffled(concepts, *shuffle) for shuffle in zip(donors, _SHUFFLES, strict=True)]
    columns = [concept.column for concept in concepts]
    before, after = (features.transform(tallies.take(some))[:, columns].toarray().T for some in (rows, donors[0]))
    bootstrap = Bootstrap(patient_numbers(tallies.subject_ids[rows], len(rows)), population.study.seed)
    names = concept_names(population.store, [code for one in concepts for code in (one.code, *one.same_as)])
    names |= {one.code: _group_name(population.store, one) for one in concepts if names[one.code] == one.code}

    def line(model: str, number: int) -> dict[str, Any]:
        concept, intact = concepts[number], held_out.intact[model]
        shuffled = np.stack([scores[model][number] for scores in shuffles if model in scores])
        return {
            "code": concept.code,
            "name": names[concept.code],
            "same_as": [{"code": code, "name": names[code]} for code in concept.same_as],
            "importance": loss_increase(cases, intact, shuffled, weights, bootstrap),
            "measure": features.features[concept.column].measure.name,
            "direction": direction(after[number] - before[number], shuffled[0] - intact),
        }

    lines = {model: [line(model, number) for number in range(len(concepts))] for model in held_out.intact}
    ranked = {model: sorted(own, key=lambda line: -line["importance"]["value"]) for model, own in lines.items()}
    return facts | {"models": ranked}


def _group_name(store: Store, concept: Concept) -> str:
    """An ancestor that the vocabulary does not name goes by its commonest member, unless that is rare."""
    is_member = pc.field("code").isin(list(concept.members)) & (pc.field("patients") >= MIN_PATIENTS)
    members = store.codes.filter(is_member).sort_by([("patients", "descending"), ("code", "ascending")])
    if concept.code in concept.members or not members.num_rows:
        return concept.code
    return f"Group with {store.names[members['code'][0].as_py()]}"


class _HeldOut:
    """Some rows, each scored in log odds by the predictor that was tested on it."""

    def __init__(self, records: Records, folds: Folds, rows: np.ndarray) -> None:
        self._records, self._rows = records, rows
        parts = [(predictor, test, np.flatnonzero(np.isin(rows, test))) for predictor, test in folds]
        self._parts = [part for part in parts if len(part[2])]
        risks = [_reading(own, _SHUFFLES[0]).predict(records, rows[places]) for own, _, places in self._parts]
        # A blend that has a member of another form, in any fold, can't be shuffled whole.
        self.intact = {name: np.zeros(len(rows)) for name in risks[0] if all(name in own for own in risks)}
        for own, (_, _, places) in zip(risks, self._parts, strict=True):
            for name, scores in self.intact.items():
                scores[places] = logit(own[name])

    def donors(self, random: np.random.Generator) -> np.ndarray:
        """For each row another of its fold. All of the fold's rows may give, so that donors are not rich in cases."""
        donors = self._rows.copy()
        for _, test, places in self._parts:
            donors[places] = random.permutation(test)[: len(places)]
        return donors

    def shuffled(self, concepts: list[Concept], donors: np.ndarray, forms: Collection[str]) -> dict[str, np.ndarray]:
        """Concepts by rows, for each model that reads only `forms`. Only rows that change are scored again."""
        scores = {name: np.tile(own, (len(concepts), 1)) for name, own in self.intact.items()}
        members, scored = [concept.members for concept in concepts], set(scores)
        for whole, _, places in self._parts:
            predictor = _reading(whole, forms)
            scored = {name for name in scored if set(whole.needs(name)) <= set(predictor.members)}
            both, among = np.unique([self._rows[places], donors[places]], return_inverse=True)
            tallies = self._records.counts.take(both).loaded()
            read: dict[str, Any] = {"counts": tallies}
            if "tokens" in predictor.features:
                read["tokens"] = self._records.tokens.take(both)
            for changed, swaps in possible_swaps(tallies, members, among[0], among[1], _ROWS_AT_ONCE):
                inputs = {
                    form: fitted.transform((swaps.tallies if form == "counts" else swaps.timelines)(read[form]))
                    for form, fitted in predictor.features.items()
                }
                for name, risks in predictor.risks(inputs).items():
                    if name in scores:
                        scores[name][swaps.chosen, places[changed]] = logit(risks)
        return {name: scores[name] for name in scored}


def _sample(population: Population, tested: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Followed rows, with up to half of the room kept for cases, and the weights that make up for those left out."""
    weights = population.weights
    followed, ones = tested[weights[tested] > 0], np.ones(len(weights), np.int64)
    rows, factors = thinned(followed, ones, population.labels == 1, _MOST_ROWS, random)
    order = np.argsort(rows)
    return rows[order], (weights[rows] * factors)[order]


def _reading(predictor: Predictor, forms: Collection[str]) -> Predictor:
    """With only the models that read these forms, and no comparator."""
    return predictor.with_members(
        name for name in predictor.members if predictor.reads(name) in forms and not MODELS[name].comparator
    )
