"""Many codes written as one: a prefix such as `ICD10/K25*`, or a range such as `ICD10/K25-K28`."""

import re
from typing import NamedTuple

from adverso.store.codes import CLASSIFICATIONS, code_name, system_name

# What an end of a range looks like, without its dot. In other systems, such as LOINC, a dash is part of the code.
_RANGE_ENDS = {
    "ICD10": r"[A-Z](\d[\dA-Z]*)?",
    "ICD9": r"[EV]?\d+",
    "ICD9Proc": r"\d+",
    "ICD10PCS": r"[\dA-Z]{1,7}",
    "ATC": r"[A-Z](\d[\dA-Z]*)?",
    "CPT4": r"\d{4}[\dA-Z]",
    "HCPCS": r"[A-Z]\d{4}",
}


class CodePattern(NamedTuple):
    """The codes from `first` to `last`, and all that start with `last`."""

    first: str
    last: str

    def matches(self, key: str) -> bool:
        """`key` is a code's `sort_key`."""
        if "-" in key and key.partition("/")[0] == "ICD10":  # a block such as K20-K31 may reach past the end
            return False
        # So does a broader code that `last` starts with.
        return key.startswith(self.last) or (self.first <= key < self.last and not self.last.startswith(key))


def sort_key(code: str) -> str:
    """Without letter case and, in a classification, without the dot."""
    return (code.replace(".", "") if code.partition("/")[0] in CLASSIFICATIONS else code).upper()


def pattern_of(written: str) -> CodePattern | None:
    """None for a single code. Raises a ValueError for a pattern that can't be meant."""
    system, slash, rest = written.strip().partition("/")
    system = system_name(system) if slash else system
    ends = [end.rpartition("/")[2].strip().rstrip("*") for end in re.split("[-‐‑–—]", rest)]
    if system in _RANGE_ENDS and len(ends) > 1 and ends[-1]:
        first, last = (sort_key(code_name(f"{system}/{end}")) for end in (ends[0], ends[-1]))
        if len(ends) > 2 or not all(re.fullmatch(_RANGE_ENDS[system], end.partition("/")[2]) for end in (first, last)):
            raise ValueError(f"the range '{written}' can't be read. Write both ends in full, as in ICD10/K25-K28.")
        if first[: len(last)] > last:
            raise ValueError(f"the range '{written}' ends before it starts. Write both ends in full, the lower first.")
        return CodePattern(first, last)
    whole = system + slash + rest
    if "*" not in whole:
        return None
    start = whole.rstrip("*").rstrip()
    if system in CLASSIFICATIONS and "." in rest:  # with the dot, a category's lost zeros can be put back
        start = code_name(start)
    if not start or (system in CLASSIFICATIONS and "*" in start):
        raise ValueError(f"'{written}' can't be read. A * stands for the rest of a code, as in ICD10/K25*.")
    return CodePattern(sort_key(start), sort_key(start)) if whole.endswith("*") else None
