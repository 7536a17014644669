import json

import numpy as np
import pytest
from scipy.special import expit

from adverso.evaluation.characteristics import characteristics
from adverso.evaluation.summary import compare, evaluate


def _step(description, patients, rows, cases, removed=(None, None, None)):
    removals = dict(zip(("patients_removed", "rows_removed", "cases_removed"), removed, strict=True))
    return {"step": "step", "description": description, "patients": patients, "rows": rows, "cases": cases, **removals}


def _results(*, rows=3000, signal=1.0, shift=0.0, stretch=1.0, lost=0.0, base=-2.0, blur=1.0, selected="logistic"):
    """A run's results. The logistic model knows the true logits, but for `shift` and `stretch`; boosting adds noise."""
    random = np.random.default_rng(0)
    score, noise = random.normal(size=(2, rows))
    labels = (random.random(rows) < expit(base + signal * score)).astype(float)
    labels[random.random(rows) < lost] = np.nan
    weights = np.where(np.isnan(labels), 0, 1 / (1 - lost))
    risks = {"logistic": expit(base + shift + stretch * score), "boosting": expit(base + (score + blur * noise) / 2)}
    tests = {name: evaluate(labels, risk, risk >= 0.2, weights) for name, risk in risks.items()}
    cases = int(np.nansum(labels))
    cohort = {
        "exposure": "celecoxib",
        "outcome": "Gastrointestinal hemorrhage",
        "rows": rows,
        "patients": rows,
        "cases": cases,
        "lost": int(np.isnan(labels).sum()),
        **dict.fromkeys(("deaths", "too_recent", "rarely_followed", "cases_without_weight"), 0),
        "risk": float(np.nanmean(labels)),
        "risk_to_extract_date": cases / rows,
        "largest_weight": weights.max(),
        "capped_weights": 0,
        "weight_cap": 20.0,
        "attrition": [
            _step("Everyone in the store", rows + 500, None, None),
            _step("Never had the drug", rows + 40, rows + 40, cases + 7, (460, None, None)),
            _step("Had the outcome before the window opened", rows, rows, cases, (40, 40, 7)),
        ],
        "matched": {
            "exposure": [{"code": "RxNorm/140587", "name": "celecoxib", "patients": rows}],
            "outcome": [{"code": "SNOMED/74474003", "name": "Gastrointestinal hemorrhage", "patients": cases}],
        },
        "weighted": bool(lost),
        "warnings": [],
        "characteristics": characteristics({"Age in years": 60 + 10 * score, "Female": noise > 0}, labels),
    }
    results = {
        "kind": "predict",
        "version": "0.1.0",
        "created": "2027-01-02",
        "data": {
            "source": "hospital",
            "patients": rows + 500,
            "events": 90_000,
            "extract_date": "2026-12-31",
            "synthetic": False,
            "notes": [],
        },
        "study": {"kind": "predict", "title": None, "exposure": {"ids": [1118084]}, "risk_days": [1, 90]},
        "cohort": cohort,
        "evaluation": {
            "method": "holdout",
            "folds": None,
            "reason": "The study asks for a holdout.",
            "parts": {"test": {"rows": rows, "cases": cases}},
        },
        "selected": selected,
        "threshold": {"rule": "youden", "value": 0.2},
        "models": {
            name: {"validation_log_loss": 0.4, "threshold": 0.2, "details": {"features": 312}, "test": test}
            for name, test in tests.items()
        },
        "comparisons": compare(labels, risks),
        "selection": None,
    }
    return json.loads(json.dumps(results, allow_nan=False))


@pytest.fixture(scope="session")
def make_results():
    return _results
