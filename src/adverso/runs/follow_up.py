"""Loss to follow-up: who is likely to be lost, the weights that make up for it, and the risk that results."""

from dataclasses import dataclass
from typing import Any, Self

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


@dataclass(frozen=True)
class FollowUp:
    """Each row's weight. Where nobody of its kind was followed to the end, only the early cases have a label, and a
    model would learn that the kind means the outcome. Such rows weigh 0, cases too.
    """

    weights: np.ndarray
    too_recent: np.ndarray  # the risk window closes after the records end
    rarely_followed: np.ndarray

    @property
    def represented(self) -> np.ndarray:
        """The rows that the weighted ones stand for."""
        return ~self.too_recent & ~self.rarely_followed

    @property
    def shares(self) -> np.ndarray:
        """How many patients each row stands for, whether or not its label is known."""
        return self.weights if self.weights.all() else self.represented.astype(float)

    @classmethod
    def complete(cls, sampling_weights: np.ndarray) -> Self:
        nobody = np.zeros(len(sampling_weights), bool)
        return cls(sampling_weights / sampling_weights.mean() if len(nobody) else sampling_weights, nobody, nobody)

    @classmethod
    def of(cls, records: Records, apart: np.ndarray, last_day: int, seed: int) -> Self:
        """Capped inverse probabilities of staying in follow-up, given what was known at the order.

        Rows are ranked by their predicted chance of being lost, and weighted within strata of that rank. Rows that are
        kept `apart` for testing have no effect on the weights of the others.
        """
        rows = records.rows
        lost, too_recent = rows["label"].is_null().to_numpy(), rows["extract_day"].to_numpy() < last_day
        parts = (apart & ~too_recent, ~apart & ~too_recent)
        chances, ranks = np.zeros((2, len(lost)))
        if _strata_for(lost[parts[1]]) > 1:
            chances, ranks = _chances_of_loss(records, lost, parts, seed)
        rarely_followed = chances > 1 - 1 / WEIGHT_CAP
        weights, days = np.zeros(len(lost)), rows["days_followed"].to_numpy()
        for part in (part & ~rarely_followed for part in parts):
            strata = (ranks[part] * _strata_for(lost[part])).astype(int)
            weights[part] = censoring_weights(days[part], lost[part], strata)
        return cls(np.minimum(weights, WEIGHT_CAP), too_recent, rarely_followed)

    def facts(self, rows: pa.Table, last_day: int, ends_at_last_contact: bool) -> dict[str, Any]:
        labels = rows["label"].to_numpy().astype(float)
        died = rows["death_day"].fill_null(last_day + 1).to_numpy() <= last_day
        return {
            "deaths": int((died & (labels == 0)).sum()),
            "too_recent": int(self.too_recent.sum()),
            "rarely_followed": int(self.rarely_followed.sum()),
            "cases_without_weight": int((labels[~self.represented] == 1).sum()),
            "risk_to_extract_date": _risk_to_extract_date(rows, last_day) if ends_at_last_contact else None,
            "largest_weight": float(self.weights.max(initial=0)),
            "capped_weights": int((self.weights >= WEIGHT_CAP).sum()),
            "weight_cap": WEIGHT_CAP,
        }


def weighted_risk(cases: np.ndarray, weights: np.ndarray) -> float | None:
    return float(np.average(cases, weights=weights)) if weights.any() else None


def _risk_to_extract_date(rows: pa.Table, last_day: int) -> float | None:
    """The risk if no contact means no outcome, so that only the end of the records cuts follow-up short."""
    case_day, death_day, extract_day = (
        rows[day].fill_null(last_day + 1).to_numpy() for day in ("case_day", "death_day", "extract_day")
    )
    settled_day = np.minimum(np.minimum(case_day, death_day), last_day)
    lost = extract_day < settled_day
    weights = censoring_weights(np.minimum(settled_day, extract_day), lost, np.zeros(len(lost)))
    return weighted_risk(case_day <= last_day, weights)


def _strata_for(lost: np.ndarray) -> int:
    return int(np.clip(min(lost.sum() // _LOST_A_STRATUM, (~lost).sum() // _KEPT_A_STRATUM), 1, _MOST_STRATA))


def _chances_of_loss(
    records: Records, lost: np.ndarray, parts: tuple[np.ndarray, np.ndarray], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's chance and its rank from 0 to 1, by a model of the second part that never saw the row. One that had
    would give cases too much weight.
    """
    from adverso.features.counts import CountFeatures
    from adverso.features.shelved_matrix import ShelvedMatrix
    from adverso.models.boosting import BoostingModel
    from adverso.runs.thinning import examples

    rows, tallies = records.rows, records.counts
    inputs = ShelvedMatrix(CountFeatures().fit(tallies.take(np.flatnonzero(parts[1]))).transform, tallies)
    ids, folds = rows["subject_id"].to_numpy(), np.zeros(len(lost), int)
    for part in parts:
        folds[part] = deal(ids[part], lost[part], _FOLDS, seed)
    # A case leaves early, and so says little about who would have stayed.
    informative = parts[1] & (rows["label"].fill_null(0).to_numpy() == 0)
    chances, ranks = np.zeros((2, len(lost)))
    for fold in range(_FOLDS):
        fitted = np.random.default_rng(seed).permutation(np.flatnonzero(informative & (folds != fold)))
        fitted = fitted[:_MOST_ROWS_FITTED]
        if len(fitted) < _KEPT_A_STRATUM:
            continue
        stopping = deal(ids[fitted], lost[fitted], 5, seed) == 0
        split = fitted[~stopping], fitted[stopping]
        model = BoostingModel(seed).fit(*examples(inputs, split, lost.astype(float), np.ones(len(lost)), seed))
        for part in (part & (folds == fold) for part in parts):
            if part.any():
                chances[part] = inputs.scores(model.predict, np.flatnonzero(part))
                ranks[part] = np.searchsorted(np.sort(chances[part]), chances[part]) / part.sum()
    return chances, ranks
