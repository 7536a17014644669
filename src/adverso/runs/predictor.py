"""Features, models, calibration and thresholds that were fitted together: records in, calibrated risks out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import expit

from adverso.evaluation.calibration import Calibration, logit
from adverso.features.batched import Batched
from adverso.features.columns import AsRead
from adverso.features.counts import CountFeatures
from adverso.features.tokens import Tokenizer
from adverso.features.windows.features import WindowFeatures
from adverso.models.catalog import MODELS
from adverso.models.contract import Model
from adverso.models.selection import load_model
from adverso.outputs import read_json, write_json
from adverso.runs.records import Records

BLEND = "blend"

FEATURES: dict[str, Any] = {
    "counts": CountFeatures,
    "tokens": Tokenizer,
    "windows": WindowFeatures,
    "age_and_sex": AsRead,
    "points": AsRead,
    "last_score": AsRead,
}

_FILE = "predictor.json"


@dataclass(frozen=True)
class Candidate:
    """What validation data said about one model, or about a blend of the models in `details["members"]`."""

    calibration: Calibration
    threshold: float
    validation_log_loss: float
    details: dict[str, Any]


@dataclass
class Predictor:
    features: dict[str, Any] = field(default_factory=dict)
    members: dict[str, list[Model]] = field(default_factory=dict)  # one for each split that it was validated on
    candidates: dict[str, Candidate] = field(default_factory=dict)
    selected: str = ""
    forms: dict[str, str] = field(default_factory=dict)  # for a model that reads another form than its usual one

    def reads(self, name: str) -> str:
        return self.forms.get(name, MODELS[name].reads)

    def predict(self, records: Records, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The calibrated risks that each loaded candidate gives some of the records' rows."""
        return self.risks({}, self.member_scores(records, rows))

    def member_scores(self, records: Records, rows: np.ndarray) -> dict[str, list[np.ndarray]]:
        """The members' own probabilities, with only a batch of the rows' features in memory."""
        known: dict[str, list[np.ndarray]] = {}
        for form in dict.fromkeys(map(self.reads, self.members)):
            names = [name for name in self.members if self.reads(name) == form]
            read, score = records.read_as(form).take(rows), partial(self._scores, names)
            scores = iter((read.by_row(score) if isinstance(read, Batched) else score(read)).T)
            known |= {name: [next(scores) for _ in self.members[name]] for name in names}
        return known

    def _scores(self, names: list[str], batch: Any) -> np.ndarray:
        """Rows by the members of some models that read one form."""
        inputs = self.features[self.reads(names[0])].transform(batch)
        return np.column_stack([member.predict(inputs) for name in names for member in self.members[name]])

    def inputs(self, records: Records, rows: np.ndarray) -> dict[str, Any]:
        return {form: fitted.transform(records.read_as(form).take(rows)) for form, fitted in self.features.items()}

    def risks(
        self, inputs: Mapping[str, Any], known: Mapping[str, list[np.ndarray]] | None = None
    ) -> dict[str, np.ndarray]:
        """`known` has the members' own probabilities, for models that have been run on these inputs already."""
        risks = {
            name: self.candidates[name].calibration.apply(
                mean_odds((known or {}).get(name) or (member.predict(inputs[self.reads(name)]) for member in members))
            )
            for name, members in self.members.items()
        }
        blend = self.candidates.get(BLEND)
        if blend and set(blend.details["members"]) <= set(risks):
            risks[BLEND] = blend.calibration.apply(mean_odds(risks[name] for name in blend.details["members"]))
        return risks

    def window_warnings(self, records: Records, of_absent: bool) -> list[str]:
        fitted = self.features.get("windows")
        return fitted.warnings(records.windows, of_absent) if fitted else []

    def with_members(self, names: Iterable[str]) -> Self:
        """The same with only some models, and the features that they read."""
        members = {name: self.members[name] for name in names}
        features = {form: self.features[form] for form in map(self.reads, members)}
        return replace(self, members=members, features=features)

    def only(self, name: str) -> Self:
        """With one candidate selected, and only what it needs."""
        return replace(self.with_members(self.needs(name)), selected=name)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for fitted in self.features.values():
            fitted.save(folder)
        for name, members in self.members.items():
            for number, member in enumerate(members):
                (folder / name / str(number)).mkdir(parents=True, exist_ok=True)
                member.save(folder / name / str(number))
        candidates = {name: asdict(candidate) for name, candidate in self.candidates.items()}
        sizes = {name: len(members) for name, members in self.members.items()}
        facts = {"selected": self.selected, "candidates": candidates, "members": sizes, "forms": self.forms}
        write_json(folder / _FILE, facts)

    @classmethod
    def load(cls, folder: Path, only_selected: bool = False) -> Self:
        saved = read_json(folder / _FILE)
        candidates = {name: _candidate(facts) for name, facts in saved["candidates"].items()}
        loaded = cls(candidates=candidates, selected=saved["selected"], forms=saved.get("forms", {}))
        for name in loaded.needs(loaded.selected) if only_selected else saved["members"]:
            entry = MODELS[name]
            folders = (folder / name / str(number) for number in range(saved["members"][name]))
            loaded.members[name] = [load_model(entry.model_class(), member) for member in folders]
            if (form := loaded.reads(name)) not in loaded.features:
                loaded.features[form] = FEATURES[form].load(folder)
        return loaded

    def needs(self, name: str) -> Sequence[str]:
        """The models that a candidate's risk comes from."""
        return self.candidates[name].details["members"] if name == BLEND else [name]


def mean_odds(probabilities: Iterable[np.ndarray]) -> np.ndarray:
    """The mean on the logit scale, where the mean of logistic models is one logistic model."""
    return expit(np.mean([logit(each) for each in probabilities], axis=0))


def _candidate(facts: Mapping[str, Any]) -> Candidate:
    return Candidate(**{**facts, "calibration": Calibration(**facts["calibration"])})
