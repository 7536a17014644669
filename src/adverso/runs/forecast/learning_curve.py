"""AUROC by the number of patients learned from. Each point is one member a fold, tested on that fold's rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from adverso.evaluation import delong
from adverso.evaluation.estimates import Estimate, normal_interval, patient_numbers
from adverso.evaluation.ranking import Ranking
from adverso.models.catalog import MODELS
from adverso.progress import log
from adverso.runs.fitting import Fitting
from adverso.runs.folds import MIN_CASES_A_PART, Plan, sample
from adverso.runs.forecast.held_out import LAST_SCORE
from adverso.runs.population import Population
from adverso.runs.training import Training

_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)


def learning_curve(training: Training, direction: int) -> dict[str, Any] | None:
    """Without a search, and without the transformer, which would need pretraining at every size."""
    whole = training.population
    models = tuple(name for name in whole.study.models if MODELS[name].reads not in ("tokens", LAST_SCORE))
    population = replace(whole, study=whole.study.model_copy(update={"models": models, "search": None}))
    plans = [plan for plan in training.plans if _has_both(population, plan.test, 2)]
    if not (models and plans):
        return None
    log.info("Fitting the learning curve")
    ids, points = population.rows["subject_id"].to_numpy(), []
    for share in _SHARES:
        smaller = [_smaller(population, plan, share) for plan in plans]
        if all(_has_both(population, rows, MIN_CASES_A_PART) for plan in smaller for rows in plan.splits[0]):
            scores = [_scores(population, plan, models) for plan in smaller]
            points.append(
                {
                    "patients": round(float(np.mean([len(np.unique(ids[plan.splits[0][0]])) for plan in smaller]))),
                    "auroc": {name: _within_folds(population, plans, [own[name] for own in scores]) for name in models},
                }
            )
    carried = [direction * population.rows["last_score"].to_numpy()[plan.test] for plan in plans]
    return {"points": points, LAST_SCORE: _within_folds(population, plans, carried)} if len(points) > 1 else None


def _smaller(population: Population, plan: Plan, share: float) -> Plan:
    """At full size it is the plan's first member, which is found again and not fitted twice."""
    if share == 1:
        return replace(plan, splits=plan.splits[:1])
    ids, labels, seed = population.rows["subject_id"].to_numpy(), population.labels, population.study.seed
    train, validation = (
        rows[sample(ids[rows], labels[rows], round(share * len(np.unique(ids[rows]))), seed)] for rows in plan.splits[0]
    )
    return Plan(np.intersect1d(plan.learned, np.union1d(train, validation)), [(train, validation)], plan.test)


def _scores(population: Population, plan: Plan, models: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Not calibrated, which a handful of validation patients could do badly."""
    predictor = Fitting(population, plan, stage="").fit().with_members(models)
    return {name: scores for name, (scores,) in predictor.member_scores(population.records, plan.test).items()}


def _has_both(population: Population, rows: np.ndarray, fewest: int) -> bool:
    ids, labels = population.rows["subject_id"].to_numpy()[rows], population.labels[rows]
    return all(len(np.unique(ids[labels == label])) >= fewest for label in (0, 1))


def _within_folds(population: Population, plans: list[Plan], scores: list[np.ndarray]) -> Estimate:
    """Rows are ranked only against their own fold's, as the folds' scores have no common scale."""
    rows = np.concatenate([plan.test for plan in plans])
    placed = np.concatenate(
        [
            delong.placements(population.labels[plan.test] == 1, Ranking(own))
            for plan, own in zip(plans, scores, strict=True)
        ]
    )
    cases, ids = population.labels[rows] == 1, population.rows["subject_id"].to_numpy()[rows]
    spread = delong.variance(placed, cases, patient_numbers(ids, len(ids)))
    return normal_interval(placed[cases].mean(), spread, (0, 1))
