"""Test a training's predictors once, and gather everything that `metrics.json` and the report say."""

from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso import __version__
from adverso.evaluation.summary import compare, evaluate
from adverso.models.catalog import MODELS
from adverso.runs.audit import audit
from adverso.runs.folds import Plan, evaluation_facts
from adverso.runs.importance import importance
from adverso.runs.population import Population
from adverso.runs.predictions import LABELLED_COLUMNS, prediction_table
from adverso.runs.predictor import Predictor
from adverso.runs.sites import common_diagnoses, describe_patients
from adverso.runs.training import Training


def held_out_predictions(population: Population, plans: list[Plan], predictors: list[Predictor]) -> pa.Table:
    """Each model's risks for the rows that it did not learn from. `fold` is null in a holdout."""
    cohort, holdout = population.table().drop_columns("split"), len(plans) == 1
    tables = []
    for fold, (plan, predictor) in enumerate(zip(plans, predictors, strict=True), start=1):
        parts = (
            {"validation": plan.validated, "test": plan.test}
            if len(plan.splits) == len(plans) == 1
            else {"test": plan.test}
        )
        for split, rows in parts.items():
            if len(rows):
                risks = predictor.predict(population.records, rows)
                table = prediction_table(cohort.take(rows), risks, predictor, predictors[-1].selected)
                table = table.append_column("split", pa.repeat(split, len(table))).select(LABELLED_COLUMNS)
                folds = pa.repeat(pa.scalar(None if holdout else fold, pa.int8()), len(table))
                tables.append(table.append_column("fold", folds))
    return pa.concat_tables(tables).sort_by(
        [(name, "ascending") for name in ("model", "subject_id", "prediction_time")]
    )


def selected_test_rows(predictions: pa.Table) -> pa.Table:
    return predictions.filter(pc.field("selected") & (pc.field("split") == "test"))


def measures(predictions: pa.Table, seed: int) -> dict[str, Any]:
    """Of one model's rows."""
    return evaluate(*_arrays(predictions), seed=seed)


def without_curves(measured: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in measured.items() if key != "curves"}


def results(training: Training, predictions: pa.Table) -> dict[str, Any]:
    population, plans, predictors = training.population, training.plans, training.predictors
    study, shipped = population.study, predictors[-1]
    test = predictions.filter(pc.field("split") == "test")
    tested = {name: test.filter(pc.field("model") == name) for name in sorted(shipped.candidates, key=is_comparator)}
    labels, _, _, _, patients = _arrays(tested[shipped.selected])
    return {
        "kind": study.kind,
        "version": __version__,
        "created": date.today().isoformat(),
        "data": population.store.summary(),
        "cohort": _cohort(training),
        "evaluation": evaluation_facts(
            training.method, plans, lambda rows: {"cases": int((population.labels[rows] == 1).sum())}
        ),
        "selected": shipped.selected,
        "threshold": {"rule": study.threshold.rule, "value": shipped.candidates[shipped.selected].threshold},
        "models": {
            name: {
                "comparator": is_comparator(name),
                "validation_log_loss": shipped.candidates[name].validation_log_loss,
                "threshold": shipped.candidates[name].threshold,
                "details": shipped.candidates[name].details,
                "test": measures(rows, study.seed),
            }
            for name, rows in tested.items()
        },
        "comparisons": compare(labels, {name: _arrays(table).risks for name, table in tested.items()}, patients),
        "selection": _selection(test, predictors[:-1], study.seed) if training.selects else None,
        "audit": audit(population, plans, tested[shipped.selected]),
        "importance": importance(population, plans, predictors),
        **study.analyses(training, predictions),
    }


def _cohort(training: Training) -> dict[str, Any]:
    population, windows = training.population, training.predictors[-1].features.get("windows")
    unread = windows.unread(population.records.windows) if windows and training.learns_afresh else []
    return population.summary | {
        "warnings": [*population.summary["warnings"], *unread],
        "characteristics": describe_patients(population, common_diagnoses(population)),
    }


class _Arrays(NamedTuple):
    labels: np.ndarray
    risks: np.ndarray
    alerts: np.ndarray
    weights: np.ndarray
    patients: np.ndarray


def _arrays(predictions: pa.Table) -> _Arrays:
    numbers = (predictions[name].to_numpy().astype(float) for name in ("label", "probability", "predicted", "weight"))
    patients = predictions["subject_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    return _Arrays._make([*numbers, patients])


def is_comparator(name: str) -> bool:
    return name in MODELS and MODELS[name].comparator


def _selection(test: pa.Table, folds: list[Predictor], seed: int) -> dict[str, Any] | None:
    """The refit chose its model with every patient in view. Each fold chose without its test patients."""
    if not folds:
        return None
    return {"by_fold": [each.selected for each in folds], "test": measures(chosen_by_folds(test, folds), seed)}


def chosen_by_folds(test: pa.Table, folds: list[Predictor]) -> pa.Table:
    chosen = pa.array([predictor.selected for predictor in folds]).take(pc.subtract(test["fold"], 1))
    return test.filter(pc.equal(test["model"], chosen))
