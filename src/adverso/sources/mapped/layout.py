"""The keys of a mapping file. Every value in it is read as text, so `No` and `00100` stay as they are written."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from adverso.errors import suggestion
from adverso.settings import Settings, as_list
from adverso.yaml_files import read_yaml

ORIGIN = "2000-01-01"
# Words that stand where the name of a column would.
FILE_NAME, FOLDER_NAME, ROW_ORDER = "file name", "folder name", "rows"
VISIT_START, FIRST_RECORD = "visit_start", "first record"

Trait = Literal["birth_date", "birth_year", "age", "sex", "race", "ethnicity", "death_date"]
Fact = Literal["result", "category", "code", "yes_no", "date"]
Domain = Literal["condition", "drug", "measurement", "procedure", "observation", "device", "visit"]
TRAITS: tuple[str, ...] = get_args(Trait)
Words = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class Time(Settings):
    """A time from a `date` and perhaps a `clock`, from an `offset`, or from an `order`."""

    date: str | None = None
    clock: str | None = None
    offset: str | None = None
    unit: Literal["seconds", "minutes", "hours", "days", "weeks", "months", "years"] | None = None
    order: str | None = None
    days_apart: Annotated[int, Field(ge=1, le=3660)] = 1
    since: str = ORIGIN

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = {"date": {"clock"}, "offset": {"unit", "since"}, "order": {"days_apart", "since"}}
        chosen = [way for way in ways if getattr(self, way)]
        if len(chosen) != 1:
            raise ValueError("give one of 'date', 'offset' and 'order'.")
        if surplus := sorted(self.model_fields_set - ways[chosen[0]] - {chosen[0]}):
            raise ValueError(f"'{surplus[0]}' does not go with '{chosen[0]}'. Remove it.")
        if self.offset and not self.unit:
            raise ValueError("an offset needs a unit. Add one, such as 'unit: days' or 'unit: hours'.")
        return self

    def columns(self) -> list[str]:
        start = self.date or self.since
        named = (
            None if self.since == VISIT_START or start == FIRST_RECORD or fixed_time(start) else start,
            None if self.order == ROW_ORDER else self.order,
        )
        return [name for name in (*named, self.clock, self.offset) if name]


class Item(Settings):
    """What one column of a wide table holds, or one code of a long table."""

    holds: Literal[Fact, Trait] | None = None
    code: str | None = None
    name: str | None = None
    system: str | None = None
    domain: Domain | None = None
    unit: str | None = None
    known: Literal["visit_start", "visit_end"] | None = None
    prescribed: bool = False
    missing: Words = ()
    values: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_one_word(cls, given: Any) -> Any:
        holds = given.get("holds") if isinstance(given, dict) else given
        if isinstance(holds, str) and holds not in (choices := (*get_args(Fact), *TRAITS)):
            raise ValueError(f"nothing holds '{holds}'. {suggestion(holds, choices)}")
        return {"holds": given} if isinstance(given, str) else given or {}

    def over(self, defaults: "Item") -> "Item":
        """A code that is given in full takes no system from the defaults."""
        own = {key: getattr(self, key) for key in self.model_fields_set}
        own["missing"] = (*defaults.missing, *self.missing)
        return defaults.model_copy(update={"system": None} | own if self.code else own)


When = Annotated[Time, BeforeValidator(lambda given: {"date": given} if isinstance(given, str) else given)]


class Layout(Settings):
    """One table. `defaults`, `codes` and `columns` describe items; from `subject_id` to `title`, keys name columns."""

    file: Words = ()
    sheet: str | None = None
    header: Words = ()

    subject_id: str | None = None
    visit_id: str | None = None
    row_id: str | None = None
    time: When | None = None
    end_time: When | None = None
    visit_start: When | None = None
    visit_end: When | None = None
    code: str | None = None
    name: str | None = None
    system: str | None = None
    domain: str | None = None
    value: str | None = None
    unit: str | None = None
    dose: str | None = None
    route: str | None = None
    note_id: str | None = None
    text: str | None = None
    title: str | None = None

    lists_everyone: bool = False
    visit_code: str | None = None
    defaults: Item = Item()
    codes: dict[str, Item] = Field(default_factory=dict)
    columns: dict[str, Item] = Field(default_factory=dict)
    leave_out: Words = ()
    leave_out_rows: dict[str, Words] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        needs = dict.fromkeys(("name", "system", "domain", "value", "unit", "dose", "route", "codes"), "code")
        needs |= {"note_id": "text", "title": "text", "visit_end": "visit_start", "visit_code": "visit_start"}
        needs |= {"visit_start": "subject_id", "lists_everyone": "subject_id"}
        for key, needed in needs.items():
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"'{key}' needs the key '{needed}'. Add that, with the column that holds it.")
        holds = {item.over(self.defaults).holds for item in self.columns.values()} - set(TRAITS)
        events = self.code or holds
        if not (self.subject_id or self.text or (self.visit_id and events)):
            raise ValueError("the key 'subject_id' is missing. Add it, with the column that says who the patient is.")
        if not (self.code or self.columns or self.text or self.visit_start or self.lists_everyone):
            raise ValueError("nothing would be imported. Add 'columns', 'code', 'text' or 'visit_start'.")
        if (self.code or holds - {"date"}) and not (self.time or self.visit_id or self.visit_start):
            raise ValueError(f"its events have no time. Add 'time' or 'visit_id', or else 'time: {FIRST_RECORD}'.")
        if self.text and events:
            raise ValueError("a table gives notes or events. To have both, list the file again under another name.")
        if self.visit_start and self.visit_start.since == VISIT_START:
            raise ValueError("'visit_start' can't count from itself. Give 'since' a date or a column.")
        return self

    def times(self) -> list[Time]:
        return [each for each in (self.time, self.end_time, self.visit_start, self.visit_end) if each]

    def named_columns(self) -> list[str]:
        """The columns that keys name, apart from those under `columns`."""
        keys = ("subject_id", "visit_id", "row_id", "code", "name", "system", "domain", "value", "unit", "dose")
        names = [getattr(self, key) for key in (*keys, "route", "note_id", "text", "title")]
        names += [*self.leave_out_rows, *(name for time in self.times() for name in time.columns())]
        return [name for name in names if name]


class Mapping(Settings):
    tables: Annotated[dict[str, Layout], Field(min_length=1)]
    missing: Words = ()
    dates: Literal["day-first", "month-first"] | None = None
    encoding: str | None = None
    timezone: str | None = None


def load_mapping(path: Path) -> Mapping:
    keys = read_yaml(path, "`adverso new mapping FILE` drafts a mapping.", as_text=True)
    return Mapping.checked(keys, str(path))


def fixed_time(text: str) -> datetime | None:
    """The time, where a key gives one and not the name of a column."""
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None) if "-" in text else None
    except ValueError:
        return None
