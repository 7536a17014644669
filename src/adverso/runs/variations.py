"""A study file as the studies that it stands for: one, or one for each of its `variations`."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from adverso.errors import AdversoError
from adverso.outputs import PathLike
from adverso.runs.kinds import study_of
from adverso.runs.study import Study
from adverso.yaml_files import read_yaml

StudyLike = PathLike | Mapping[str, Any]

MOST_VARIATIONS = 64

_FORMS = "Write `variations: {KEY: [VALUE, VALUE]}`, or a list of two or more sets of keys."


@dataclass(frozen=True)
class Variation:
    name: str
    study: Study
    varied: tuple[str, ...]  # the keys that any variation sets, with dots for nested ones
    where: str  # how a message refers to it

    def settings(self, study: Study) -> dict[str, Any]:
        """The varied keys, with their values in the study as it was run."""
        keys: Any = study.filled_in()
        return {key: reduce(lambda inner, part: (inner or {}).get(part), key.split("."), keys) for key in self.varied}


def read_study(study: StudyLike) -> tuple[dict[str, Any], str, Path]:
    """From a file, or from a mapping with the same keys: the keys, how messages name it, and where its paths start."""
    if isinstance(study, Mapping):
        return dict(study), "study", Path()
    return read_yaml(Path(study), "Start a study file with `adverso new predict`."), str(study), Path(study).parent


def load_variations(study: StudyLike) -> list[Variation]:
    return variations_of(*read_study(study))


def variations_of(keys: dict[str, Any], where: str, folder: Path) -> list[Variation]:
    changes = _changes(keys.pop("variations", None), where)
    names = [str(change.pop("name", "")) or _name(change) for change in changes]
    if len(set(names)) < len(names):
        raise AdversoError(f"{where}: in 'variations', two are alike or have the same name. Remove or rename one.")
    varied = tuple(dict.fromkeys(key for change in changes for key in change))
    places = [f"{where}, variation '{name}'" if len(changes) > 1 else where for name in names]
    studies = [study_of(_changed(keys, change), place, folder) for change, place in zip(changes, places, strict=True)]
    if len({each.kind for each in studies}) > 1:
        raise AdversoError(f"{where}: 'variations' can't change the kind of a study. Run each kind by itself.")
    if len({each.trajectory.domain_embedding for each in studies}) > 1:
        # A choice within the domain is easier, so the two arms' losses could not be compared.
        studies = [each.with_whole_vocabulary() for each in studies]
    return [Variation(name, each, varied, place) for name, each, place in zip(names, studies, places, strict=True)]


def load_study(study: StudyLike) -> Study:
    """A study or, of an experiment, its first variation."""
    return load_variations(study)[0].study


def _changes(given: Any, where: str) -> list[dict[str, Any]]:
    if given is None:
        return [{}]
    is_grid = isinstance(given, Mapping) and all(isinstance(values, list) for values in given.values())
    if not is_grid and not (isinstance(given, list) and all(isinstance(each, Mapping) for each in given)):
        raise AdversoError(f"{where}: 'variations' can't be read. {_FORMS}")
    count = prod(map(len, given.values())) if is_grid else len(given)
    if not 2 <= count <= MOST_VARIATIONS:
        raise AdversoError(f"{where}: 'variations' gives {count}, and 2 to {MOST_VARIATIONS} can be run. {_FORMS}")
    if is_grid:
        given = [dict(zip(given, values, strict=True)) for values in product(*given.values())]
    return [dict(pair for key, value in each.items() for pair in _dotted(str(key), value)) for each in given]


def _dotted(key: str, value: Any) -> list[tuple[str, Any]]:
    """A group of settings changes only the keys that it names."""
    if key in ("trajectory", "features", "search") and isinstance(value, Mapping):
        return [(f"{key}.{inner}", each) for inner, each in value.items()]
    return [(key, value)]


def _changed(keys: dict[str, Any], change: Mapping[str, Any]) -> dict[str, Any]:
    changed = deepcopy(keys)
    for key, value in change.items():
        *path, last = key.split(".")
        inner = changed
        for part in path:
            if not isinstance(inner.get(part), dict):
                inner[part] = {}
            inner = inner[part]
        inner[last] = value
    return changed


def _name(change: Mapping[str, Any]) -> str:
    named = (f"{key.rsplit('.')[-1].replace('_', ' ')}: {_shown(value)}" for key, value in change.items())
    return "; ".join(named) or "as written"


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_shown(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_shown, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "default" if value is None else str(value)
