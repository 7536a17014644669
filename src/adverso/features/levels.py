"""The levels of ICD and ATC codes, and a user's own map from drugs to ATC."""

from pathlib import Path

from adverso.errors import AdversoError
from adverso.sources.tables import Reading, open_table
from adverso.store.codes import code_name, prefix_ancestors

# The length of a code without its dot, at levels 1 to 4.
_LENGTHS = {"ICD10": (1, 2, 3, 4), "ICD9": (None, None, 3, 4), "ATC": (1, 3, 4, 5)}


def level_of(code: str) -> int | None:
    """3 for ICD10/F25 and ATC/M01A. None for a code of any other system or length."""
    system, _, rest = code.partition("/")
    length = len(rest.replace(".", "")) - (system == "ICD9" and rest.startswith("E"))
    lengths = _LENGTHS.get(system, ())
    return lengths.index(length) + 1 if length in lengths else None


def read_atc_map(path: Path) -> dict[str, tuple[str, ...]]:
    """Each drug's ATC classes at every level, from a table of `code` and `atc`."""
    if not path.is_file():
        raise AdversoError(f"{path}: there is no such file. Give a table with the columns code and atc.")
    table, classes = open_table("atc_map", path, ("code", "atc"), reading=Reading()), dict[str, set[str]]()
    for column in ("code", "atc"):
        table.require(column)
    for batch in table.batches(("code", "atc")):
        for row in batch.to_pylist():
            drug, given = (str(row[column] or "").strip() for column in ("code", "atc"))
            if drug and given:
                atc = code_name(given if "/" in given else f"ATC/{given}")
                if not atc.startswith("ATC/") or not (prefix_ancestors(atc) or level_of(atc) == 1):
                    raise AdversoError(f"{path}, about row {row['position'] + 1:,}: this is no ATC code like M01AE01.")
                classes.setdefault(code_name(drug), set()).update([atc, *prefix_ancestors(atc)])
    if losses := table.account.losses():
        raise AdversoError(f"{path}: {losses} Correct those rows.")
    return {drug: tuple(sorted(own)) for drug, own in classes.items()}
