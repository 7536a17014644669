"""A first mapping for a file or a folder. It holds names of files and columns, and never what is in a cell."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from adverso.errors import AdversoError
from adverso.sources.files.archives import unpacked
from adverso.sources.files.names import natural_order
from adverso.sources.mapped.layout import FILE_NAME, ORIGIN, TRAITS
from adverso.sources.mapped.roles import CLOCK, DATE, NUMBER, Columns, is_diagnosis, is_drug, looks_like_outcome
from adverso.sources.tables import Reading, Table, find_tables, open_table, table_name

_START = """\
# A draft, guessed from the names of the columns and the first rows. Read each line marked CHECK, and then run:
#   adverso ingest SOURCE STORE --mapping THIS_FILE
# `adverso new mapping` explains every key.
"""
_MANY_FILES, _SAMPLED_FILES, _LONGEST_NAME = 10, 5, 80
_UNITS = {"min": "minutes", "hour": "hours", "day": "days", "week": "weeks", "month": "months"}


@dataclass
class _Draft:
    """The lines of one table. `timed` says whether its rows can be placed in time."""

    name: str
    columns: Columns
    lines: list[str] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)
    timed: bool = False

    def say(self, key: str, value: str, comment: str = "") -> None:
        self.lines.append(_commented(f"{key}: {value}", comment))

    def name_column(self, key: str, column: str | None, comment: str = "") -> None:
        if column:
            self.keys[key] = column
            self.say(key, _quoted(column), comment)


def draft_mapping(source: Path, reading: Reading) -> str:
    if not source.exists():
        raise AdversoError(f"{source}: there is no such file or folder. Check the path.")
    with tempfile.TemporaryDirectory(prefix="adverso-") as scratch, ExitStack() as stack:
        inner = stack.enter_context(unpacked(source, Path(scratch) / "source"))
        drafts = [_begin(*each, reading) for each in _groups(inner, Path(scratch), stack)]
    if not drafts:
        raise AdversoError(f"{source}: it holds no table. Give CSV, TSV, Excel, JSON Lines or Parquet files.")
    alone = not any(draft.timed for draft in drafts)
    useful = [_finish(draft, alone) for draft in drafts]
    text = _START + (f"encoding: {_quoted(reading.encoding)}\n" if "encoding" in reading.model_fields_set else "")
    if any(draft.columns.has_word("?") for draft in drafts):
        text += 'missing: ["?"]\n'
    else:
        text += "# missing: [unknown, -999]    # words that mean no value, besides an empty cell, NULL and NA\n"
    text += "# dates: day-first            # or month-first, for dates like 01/02/2024\ntables:\n"
    for draft, wanted in zip(drafts, useful, strict=True):
        lines = [f"  {_quoted(draft.name)}:", *(f"    {line}" for line in draft.lines)]
        if not wanted and any(useful):
            lines = [
                "  # CHECK: nothing in this table is safe to import as it stands.",
                *(f"  #{x[1:]}" for x in lines),
            ]
        text += "\n".join(lines) + "\n"
    return text


def _groups(source: Path, scratch: Path, stack: ExitStack) -> Iterator[tuple[str, list[Path], dict[str, str], bool]]:
    """Each table's name, files and keys that say where it is, and whether it may be a file for each patient."""
    if files := _one_for_each_patient(source):
        yield "records", files, {"file": _quoted(f"*{''.join(files[0].suffixes[-2:])}")}, True
        return
    entries = sorted(source.iterdir(), key=natural_order) if source.is_dir() else []
    own: set[Path] = set()
    for number, entry in enumerate(entry for entry in entries if not table_name(entry)):
        if files := _one_for_each_patient(stack.enter_context(unpacked(entry, scratch / str(number)))):
            own.add(entry)
            yield entry.name.partition(".")[0], files, {"file": _quoted(entry.name)}, True
    for name, paths in find_tables(source).items():
        if paths[0].parent.is_file():
            where = {"file": _quoted(_within(source, paths[0].parent)), "sheet": _quoted(paths[0].name)}
            yield name, paths[:1], where, False
        elif not own & set(paths[0].parents):
            files_named = _quoted(_within(source, paths[0]))
            yield name, paths, {"file": files_named} if len(paths) == 1 else {}, False


def _one_for_each_patient(folder: Path) -> list[Path]:
    """A few of the files, where there are many and all have numbers for names, or numbers after one word."""
    files = sorted(path for path in folder.iterdir() if table_name(path)) if folder.is_dir() else []
    shapes = {re.sub(r"[\da-f-]*\d[\da-f-]*", "0", str(table_name(path))) for path in files}
    return files[:_SAMPLED_FILES] if len(files) >= _MANY_FILES and len(shapes) == 1 else []


def _within(source: Path, path: Path) -> str:
    return path.relative_to(source).as_posix() if source.is_dir() else path.name


def _begin(name: str, paths: list[Path], where: dict[str, str], per_patient: bool, reading: Reading) -> _Draft:
    """Whose a row is, and when."""
    table = open_table(name, paths, (), reading=reading)
    draft = _Draft(name, columns := Columns(table))
    _require_header(table, columns)
    for key, value in where.items():
        draft.say(key, value)
    text = columns.take("text", r"(?s)\S+\s.{20,}|\S{40,}") or columns.take("text", r"(?s).*\pL.*", sure=True)
    draft.name_column("subject_id", columns.take("subject_id", sure=bool(text or per_patient)))
    if per_patient and "subject_id" not in draft.keys:
        draft.name_column("subject_id", FILE_NAME, "CHECK: each file is taken for one patient")
    draft.name_column("visit_id", columns.take("visit_id"))
    if text:
        draft.name_column("note_id", columns.take("note_id"))
        draft.name_column("title", columns.take("title"))
        draft.name_column("text", text)
    elif not {"subject_id", "visit_id"} & set(draft.keys):
        draft.say("subject_id", "", "CHECK: name the column that says who the patient is")
    _place_in_time(draft)
    return draft


def _require_header(table: Table, columns: Columns) -> None:
    """Without a header, the names would be a patient's first row."""
    names = [name for name in table.columns if name]
    cells = sum(bool(re.fullmatch(f"{NUMBER}|{DATE}|{CLOCK}", name.replace("_", "-"), re.I)) for name in names)
    known = any(map(columns.has, ("subject_id", "visit_id", "text", "code")))
    typed = any(columns.holds(name, f"{NUMBER}|{DATE}") for name in columns.left)
    if not known and (cells or not typed or any(len(name) > _LONGEST_NAME for name in names)):
        raise AdversoError(
            f"{table.path}: its first line does not look like a header. Add one, or write the mapping by hand, with "
            "the columns' names under 'header'. `adverso new mapping` prints an example."
        )


def _place_in_time(draft: _Draft) -> None:
    columns, keys = draft.columns, draft.keys
    subject = keys.get("subject_id")
    if subject and "text" not in keys and (start := columns.take("visit_start")):
        draft.name_column("visit_start", start)
        draft.name_column("visit_end", columns.take("visit_end"))
    date, follows = columns.take("time"), subject == FILE_NAME or (subject is not None and columns.repeats(subject))
    if not date and "visit_start" not in keys:
        date = next((x for x in columns.left if columns.meaning(x) == "date" and _is_a_rows_date(columns, x)), None)
        columns.left = [name for name in columns.left if name != date]
    if date and (clock := columns.take("clock", CLOCK)):
        draft.say("time", f"{{date: {_quoted(date)}, clock: {_quoted(clock)}}}")
    elif date and "visit_id" in keys and subject and not columns.left[1:] and not columns.has("code"):
        draft.name_column("visit_start", date)
        draft.name_column("visit_end", columns.take("end_time"))
    elif date:
        draft.say("time", _quoted(date), "CHECK: the whole row must have been known by then")
    elif follows and "visit_start" not in keys and (date := columns.take("offset", f"{NUMBER}|{CLOCK}")):
        named = (unit for word, unit in _UNITS.items() if word in date)
        unit = "hours" if columns.holds(date, CLOCK) else next(named, None)
        comment = "CHECK: the unit" if unit else "CHECK: add the unit, such as `unit: days`"
        draft.say("time", f"{{offset: {_quoted(date)}{f', unit: {unit}' if unit else ''}, since: {ORIGIN}}}", comment)
    if date and "visit_start" not in keys:
        keys["time"] = date
        draft.name_column("end_time", columns.take("end_time") if "text" not in keys else None)
    draft.timed = "time" in keys or "visit_start" in keys


def _is_a_rows_date(columns: Columns, name: str) -> bool:
    return not looks_like_outcome(name) and not re.search(r"birth|born|dob|dod|end|stop", name)


def _finish(draft: _Draft, alone: bool) -> bool:
    """What a row says. `alone` means that no table has times. Returns whether anything is imported."""
    columns, keys = draft.columns, draft.keys
    traits = {name: trait for trait in TRAITS if (name := columns.take(trait))}
    if alone and "text" not in keys and "subject_id" in keys:
        _make_up_times(draft)
    placed = (draft.timed or "visit_id" in keys) and "text" not in keys
    if placed and columns.has("code") and (len(columns.left) <= 4 or columns.has("value") or columns.has("dose")):
        _long(draft)
    wide = [_commented(f"  {_quoted(name)}: {trait}", _about(columns, name, trait)) for name, trait in traits.items()]
    left_out = {}
    for name in columns.left:
        holds = columns.meaning(name)
        if reason := _reason_to_leave_out(draft, name, holds, placed):
            left_out[name] = reason
        else:
            wide.append(_wide_line(draft, name, str(holds)))
    if wide:
        draft.lines += ["columns:", *wide]
    if left_out:
        draft.lines += ["leave_out:", *(_commented(f"  - {_quoted(name)}", why) for name, why in left_out.items())]
    has_owner = {"subject_id", "text"} & set(keys) or ("visit_id" in keys and not alone)
    return bool(has_owner and (wide or {"code", "text", "visit_start"} & set(keys)))


def _make_up_times(draft: _Draft) -> None:
    columns, keys = draft.columns, draft.keys
    if "visit_id" in keys and columns.holds(keys["visit_id"], r"\d+", 1):
        order = f"{{order: {_quoted(keys['visit_id'])}}}"
        draft.say("visit_start", order, "CHECK: there are no dates, so a higher id is taken for a later visit")
        keys["visit_start"] = ""
    elif keys["subject_id"] != FILE_NAME and columns.repeats(keys["subject_id"]) and not columns.has("code"):
        draft.say("time", "{order: rows}", "CHECK: there are no dates, so a later row is taken for a later day")
    else:
        draft.say("time", ORIGIN, "CHECK: there are no dates, so every column below counts as known from the start")
    draft.timed = True


def _long(draft: _Draft) -> None:
    columns = draft.columns
    code = str(columns.take("code"))
    draft.name_column("code", code)
    for key in ("value", "unit", "dose", "route"):
        draft.name_column(key, columns.take(key))
    if settings := _code_settings(draft, code):
        draft.say("defaults", f"{{{settings}}}", "CHECK")


def _code_settings(draft: _Draft, name: str) -> str:
    system = draft.columns.system(name)
    domain = "condition" if is_diagnosis(name) else "drug" if is_drug(name) else None
    billed = is_diagnosis(name) and {"visit_id", "visit_start"} & set(draft.keys)
    settings = {"system": system, "domain": None if system else domain, "known": "visit_end" if billed else None}
    return ", ".join(f"{key}: {value}" for key, value in settings.items() if value)


def _reason_to_leave_out(draft: _Draft, name: str, holds: str | None, placed: bool) -> str | None:
    subject = draft.keys.get("subject_id")
    if holds == "date" and "text" not in draft.keys and not {"code"} & set(draft.keys):
        return None  # an event on that date is not known before it
    if looks_like_outcome(name):
        return "CHECK: may be an outcome. As a feature it would give the answer away"
    if holds is None:
        return "an id, or too many different words"
    if "code" in draft.keys or "text" in draft.keys:
        return "not needed"
    if not placed:
        return "CHECK: has no time. If known from the start, it can have `time: first record`"
    if "time" in draft.keys and subject not in (None, FILE_NAME) and draft.columns.is_fixed_for(name, str(subject)):
        return "CHECK: the same in all of a patient's rows, so it may have been filled in afterwards"
    return None


def _wide_line(draft: _Draft, name: str, holds: str) -> str:
    settings = _code_settings(draft, name) if holds == "code" else ""
    if settings:
        return _commented(f"  {_quoted(name)}: {{holds: code, {settings}}}", "CHECK")
    return f"  {_quoted(name)}: {holds}"


def _about(columns: Columns, name: str, trait: str) -> str:
    numbered = trait == "sex" and columns.holds(name, NUMBER)
    return "CHECK: say what its numbers mean, as in {holds: sex, values: {1: male, 2: female}}" if numbered else ""


def _commented(line: str, comment: str) -> str:
    return f"{line:<34}  # {comment}" if comment else line


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"\w[\w./ -]*\w|\w", text) else json.dumps(text, ensure_ascii=not text.isprintable())
