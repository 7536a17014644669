"""What a hospital is made from: its concepts, its habits of care and its planted studies, by scenario."""

from dataclasses import dataclass
from typing import Literal

import yaml
from pydantic import Field

from adverso.errors import AdversoError
from adverso.settings import Settings
from adverso.simulation.vocabulary import Vocabulary, data_file

Scenario = Literal["planted", "null", "order"]
SiteName = Literal["first", "second"]

# The templates' settings, which decide who is in the truth and what it is the truth about.
RISK_DAYS = (1, 28)
WASHOUT_DAYS = 365


class Problem(Settings):
    share: float
    per_decade: float = 0.0
    diagnoses: tuple[str, ...]
    drugs: dict[str, float] = Field(default_factory=dict)
    labs: dict[str, float] = Field(default_factory=dict)
    procedures: tuple[str, ...] = ()


class Lab(Settings):
    unit: str
    mean: float
    between: float
    within: float
    floor: float
    decimals: int
    share: float


class Care(Settings):
    problems: dict[str, Problem]
    complaints: dict[str, tuple[tuple[str, ...], ...]]
    labs: dict[str, Lab]


class Factor(Settings):
    """One term of the log odds. `later_than` is 1 if `concept` was recorded after `other`."""

    kind: Literal["age", "recorded", "last", "ordered", "later_than"]
    effect: float
    concept: str = ""
    other: str = ""
    days: int | None = None
    centre: float = 0.0
    per: float = 1.0


class Study(Settings):
    share: float
    indications: tuple[str, ...]
    products: tuple[str, ...]
    days_supply: int
    refill_days: int
    outcomes: tuple[str, ...]
    aftermath: tuple[str, ...]
    aftermath_labs: dict[str, float]
    decoys: tuple[str, ...] = ()
    intercept: float
    factors: tuple[Factor, ...]


class Site(Settings):
    number: int = 0  # sets its patients and their ids apart
    refined: tuple[str, ...] = ()
    unmapped: tuple[str, ...] = ()
    intercepts: dict[Scenario, dict[str, float]] | None = None


@dataclass(frozen=True)
class Design:
    vocabulary: Vocabulary
    care: Care
    studies: dict[str, Study]
    site: Site


def load_design(scenario: Scenario, site_name: SiteName = "first") -> Design:
    studies = yaml.safe_load(data_file("studies.yaml"))
    changes = yaml.safe_load(data_file("scenarios.yaml"))[scenario]
    site = Site.model_validate(yaml.safe_load(data_file("sites.yaml"))[site_name])
    if site.intercepts:
        if scenario not in site.intercepts:
            raise AdversoError(
                f"simulate: the {site_name} site has no scenario '{scenario}', whose risk can't be doubled. "
                f"Use {' or '.join(site.intercepts)}."
            )
        changes = {name: changes[name] | {"intercept": own} for name, own in site.intercepts[scenario].items()}
    return Design(
        Vocabulary(site.refined, site.unmapped),
        Care.model_validate(yaml.safe_load(data_file("care.yaml"))),
        {name: Study.model_validate(studies[name] | changed) for name, changed in changes.items()},
        site,
    )
