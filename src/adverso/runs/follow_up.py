"""Loss to follow-up: who is likely to be lost, the weights that make up for it, and the risk that results."""

from typing import Any

import numpy as np
import pyarrow as pa

from adverso.cohorts.censoring import WEIGHT_CAP, censoring_weights
from adverso.runs.folds import deal
from adverso.runs.records import Records

_MOST_STRATA = 10
_LOST_A_STRATUM = 25
_KEPT_A_STRATUM = 50
_FOLDS = 3
_MOST_ROWS_FITTED = 30_000


def follow_up_weights(records: Records, apart: np.ndarray, last_day: int, seed: int) -> np.ndarray:
    """Capped inverse probabilities of staying in follow-up, given what was known at the order.

    Rows are ranked by their predicted chance of being lost, and weighted within strata of that rank. Rows that are
    kept `apart` for testing have no effect on the weights of the others.
    """
    rows = records.rows
    lost = rows["label"].is_null().to_numpy()
    ranks = np.zeros(len(lost))
    if _strata_for(lost[~apart]) > 1:
        ranks = _rank_by_chance_of_loss(records, lost, apart, last_day, seed)
    weights, days = np.zeros(len(lost)), rows["days_followed"].to_numpy()
    for part in (apart, ~apart):
        strata = (ranks[part] * _strata_for(lost[part])).astype(int)
        weights[part] = censoring_weights(days[part], lost[part], strata)
    return np.minimum(weights, WEIGHT_CAP)


def follow_up_facts(rows: pa.Table, weights: np.ndarray, last_day: int, ends_at_last_contact: bool) -> dict[str, Any]:
    labels = rows["label"].to_numpy().astype(float)
    died = rows["death_day"].fill_null(last_day + 1).to_numpy() <= last_day
    return {
        "cases": int((labels == 1).sum()),
        "lost": int(np.isnan(labels).sum()),
        "deaths": int((died & (labels == 0)).sum()),
        "risk": _risk(labels == 1, weights),
        "risk_to_extract_date": _risk_to_extract_date(rows, last_day) if ends_at_last_contact else None,
        "largest_weight": float(weights.max(initial=0)),
        "capped_weights": int((weights >= WEIGHT_CAP).sum()),
        "weight_cap": WEIGHT_CAP,
    }


def _risk(cases: np.ndarray, weights: np.ndarray) -> float | None:
    return float(np.average(cases, weights=weights)) if weights.any() else None


def _risk_to_extract_date(rows: pa.Table, last_day: int) -> float | None:
    """The risk if no contact means no outcome, so that only the end of the records cuts follow-up short."""
    case_day, death_day, extract_day = (
        rows[day].fill_null(last_day + 1).to_numpy() for day in ("case_day", "death_day", "extract_day")
    )
    settled_day = np.minimum(np.minimum(case_day, death_day), last_day)
    lost = extract_day < settled_day
    weights = censoring_weights(np.minimum(settled_day, extract_day), lost, np.zeros(len(lost)))
    return _risk(case_day <= last_day, weights)


def _strata_for(lost: np.ndarray) -> int:
    return int(np.clip(min(lost.sum() // _LOST_A_STRATUM, (~lost).sum() // _KEPT_A_STRATUM), 1, _MOST_STRATA))


def _rank_by_chance_of_loss(
    records: Records, lost: np.ndarray, apart: np.ndarray, last_day: int, seed: int
) -> np.ndarray:
    """From 0 to 1, by a model that never saw the row. One that had would give cases too much weight."""
    from scipy import sparse

    from adverso.features.counts import CountFeatures
    from adverso.models.boosting import BoostingModel
    from adverso.models.contract import Examples

    rows, tallies = records.rows, records.counts
    # Orders near the end of the records are lost for that reason alone.
    days_short = np.maximum(last_day - rows["extract_day"].to_numpy(), 0)
    counts = CountFeatures().fit(tallies.take(np.flatnonzero(~apart))).transform(tallies)
    inputs = sparse.hstack([counts, sparse.csr_array(days_short[:, None])], format="csr", dtype=np.float32)
    ids, folds = rows["subject_id"].to_numpy(), np.zeros(len(lost), int)
    for part in (apart, ~apart):
        folds[part] = deal(ids[part], lost[part], _FOLDS, seed)
    # A case leaves early, and so says little about who would have stayed.
    informative = ~apart & (rows["label"].fill_null(0).to_numpy() == 0)
    ranks = np.zeros(len(lost))
    for fold in range(_FOLDS):
        fitted = np.random.default_rng(seed).permutation(np.flatnonzero(informative & (folds != fold)))
        fitted = fitted[:_MOST_ROWS_FITTED]
        if len(fitted) < _KEPT_A_STRATUM:
            continue
        stopping = deal(ids[fitted], lost[fitted], 5, seed) == 0
        train, validation = (
            Examples(inputs[part], lost[part].astype(float), np.ones(len(part)))
            for part in (fitted[~stopping], fitted[stopping])
        )
        model = BoostingModel(seed).fit(train, validation)
        for part in (apart & (folds == fold), ~apart & (folds == fold)):
            if part.any():
                chances = model.predict(inputs[part])
                ranks[part] = np.searchsorted(np.sort(chances), chances) / len(chances)
    return ranks
