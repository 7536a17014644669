"""A few named numbers about each row, to compare live patients with those that a model learned from."""

import numpy as np
from scipy import sparse

from adverso.features.blocks import Measure
from adverso.features.counts import Feature
from adverso.runs.folder import SavedRun
from adverso.runs.records import Records

_FEATURES = 5
_MEASURES = {"ordered": "ordered", "seen": "recorded", "repeats": "repeats, log", "count": "count, log"}


class Inputs:
    """Age, sex, events by domain, and the features that a count model leans on most."""

    def __init__(self, saved: SavedRun) -> None:
        self._domains = sorted(saved.vocabulary.domains)
        self._fitted, self._places = saved.predictor.features.get("counts"), dict[str, int]()
        if self._fitted:
            strength = _strength(saved)
            for place in np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)].tolist():
                feature = self._fitted.features[place]
                if feature.measure.name != "person" and len(self._places) < _FEATURES:
                    self._places.setdefault(_name(feature, saved.vocabulary.names), place)

    def of(self, records: Records, features: sparse.csr_array | None = None) -> dict[str, np.ndarray]:
        """NaN is an unknown age or sex. `features` are the rows' count features, if they are at hand."""
        tallies = records.counts
        counts = tallies.codes.matrix(Measure("count"))
        domains = np.array([tallies.domains.get(key.code) for key in tallies.codes.keys], object)
        found = {"Age": tallies.person("age"), "Female": tallies.person("female")}
        found |= {f"Events: {domain}": counts @ (domains == domain).astype(float) for domain in self._domains}
        if self._fitted and self._places:
            matrix = self._fitted.transform(tallies) if features is None else features
            found |= zip(self._places, matrix[:, list(self._places.values())].toarray().T.astype(float), strict=True)
        return found


def _strength(saved: SavedRun) -> np.ndarray:
    """Each feature's share of the trees' gain or, with no trees, of the coefficients."""
    members, strength = saved.predictor.members, np.zeros(len(saved.predictor.features["counts"].features))
    for member in members.get("boosting") or members.get("logistic", []):
        if hasattr(member, "booster"):
            columns = member.columns  # type: ignore[attr-defined]
            strength[columns] += member.booster.feature_importance("gain")[: len(columns)]
        else:
            strength += np.abs(member.coefficients)  # type: ignore[attr-defined]
    return strength


def _name(feature: Feature, names: dict[str, str]) -> str:
    (measure, days), code = feature.measure, feature.key.code
    return f"{names.get(code, code)}: {_MEASURES.get(measure, f'{measure}, scaled')}" + (
        f", {days} days" if days else ""
    )
