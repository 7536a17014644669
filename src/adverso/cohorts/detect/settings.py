"""The keys of a study that decide the tasks of kind `detect`, and each one's cases and controls."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from adverso.settings import Settings, as_list
from adverso.store.codes import code_name, prefix_ancestors
from adverso.store.concept_sets import ConceptSet


def _codes(system: str, written: str) -> tuple[str, ...]:
    return tuple(f"{system}/{code}" for code in written.split())


# The 27 codes of Zhao and others (2015).
STANDARD_EVENTS = _codes(
    "ICD10",
    """D64.2 E27.3 F11.0 F11.2 F13.0 F13.2 F15.0 F15.1 F15.2 F19.0 F19.2 F19.9 G24.0 G25.1 G44.4 G62.0 I42.7 I95.2
    L27.0 L27.1 O35.5 T78.2 T78.3 T78.4 T80.8 T88.6 T88.7""",
)
# Those, and other codes whose title names a drug as the cause. The list is model-written.
DRUG_CAUSED = (
    *STANDARD_EVENTS,
    *_codes(
        "ICD10",
        """D52.1 D59.0 D59.2 D61.1 E03.2 E06.4 E16.0 E23.1 E24.2 E66.1 G21.0 G21.1 G25.4 G25.6 G72.0 H26.3 H40.6 J70.2
        J70.3 J70.4 K85.3 L10.5 L23.3 L24.4 L25.1 L43.2 L56.0 L56.1 L64.0 M10.2 M32.0 M34.2 M80.4 M81.4 M83.5 M87.1
        N14.0 N14.1 N14.2 R50.2""",
    ),
    *_codes("ICD9", "284.11 285.3 288.03 333.72 333.85 357.6 528.01 528.02 692.3 693.0 995.2"),
)


class Event(Settings):
    """One task. A single code stands for `{cases: {codes: [CODE]}}`."""

    name: str = Field(default="", max_length=100, coerce_numbers_to_str=True)
    cases: ConceptSet
    against: ConceptSet | None = None  # by default, the other codes of the cases' categories

    @model_validator(mode="before")
    @classmethod
    def _read_short_form(cls, given: Any) -> Any:
        if isinstance(given, str):
            code = code_name(given.strip() if "/" in given else f"ICD10/{given}")
            return {"name": code, "cases": {"codes": [code]}}
        if not isinstance(given, Mapping | Event):
            raise ValueError("write a code with its system, as in ICD10/T88.7 or ICD9/693.0.")
        return given

    @property
    def title(self) -> str:
        return self.name or self.cases.name or " or ".join(map(str, (*self.cases.codes, *self.cases.ids))) or "cases"

    def categories(self) -> tuple[str, ...]:
        """Of the listed ICD codes that are more specific than their category."""
        codes = [code_name(code.rstrip("*")) for code in self.cases.codes]
        return tuple(dict.fromkeys(code.partition(".")[0] for code in codes if "." in code and prefix_ancestors(code)))


class DetectSettings(Settings):
    events: Annotated[tuple[Event, ...], BeforeValidator(as_list), Field(min_length=1, max_length=500)] = Field(
        default=STANDARD_EVENTS,
        validate_default=True,
    )
    against: ConceptSet | None = None  # for each event that names none
    drug_caused: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()  # beside `DRUG_CAUSED` and the events
    design: Literal["standard", "published"] = "standard"
    same_visit: bool = False
    min_cases: int = Field(default=10, ge=10, strict=True)

    @model_validator(mode="after")
    def _has_clear_tasks(self) -> Self:
        for event in self.events:
            if not (event.against or self.against or event.categories()):
                raise ValueError(
                    f"in 'events', '{event.title}' has no siblings, as it is no ICD code like ICD10/T88.7. "
                    "Name its comparison set under 'against'."
                )
        if len({event.title for event in self.events}) < len(self.events):
            raise ValueError("in 'events', two are alike or have the same name. Remove or rename one.")
        return self
