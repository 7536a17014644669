"""Weights that let the patients who were followed stand in for those who were lost."""

import numpy as np

# Past this, one patient would stand in for so many that their outcome alone could move a result.
WEIGHT_CAP = 20.0


def censoring_weights(days_followed: np.ndarray, lost: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """One over each row's chance of being followed for as long as its label needed, and 0 for the lost. Not capped.

    The chance is the Kaplan-Meier estimate of staying under observation, within the row's stratum.
    """
    weights = np.zeros(len(lost))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        days, gone = days_followed[members], lost[members]
        leaving = np.bincount(days, weights=gone)
        # A row whose label is settled on some day can no longer be lost at the end of it.
        staying = len(days) - np.cumsum(np.bincount(days))
        kept = np.divide(staying, staying + leaving, out=np.ones(len(leaving)), where=leaving > 0)
        followed_through = np.concatenate([[1.0], np.cumprod(kept)])
        weights[members[~gone]] = 1 / followed_through[days[~gone]]
    return weights
