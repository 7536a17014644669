"""One spelling for units that differ only in letter case or typography. Values are never converted."""

import re
import unicodedata

# Parts of a unit whose letter case tells nothing in a hospital's records. The list is model-written.
_CASELESS = (
    *("L", "dL", "mL", "uL", "nL", "fL", "kg", "mg", "ug", "ng", "pg", "cm", "m2", "mm3", "kPa", "kcal"),
    *("mol", "mmol", "umol", "nmol", "pmol", "mEq", "mOsm", "U", "uU", "kU", "IU", "uIU", "kIU", "min", "hr", "sec"),
    *("day", "bpm", "hpf", "lpf", "mm[Hg]", "Cel", "[degF]", "pH", "minute", "minutes"),
)
_PARTS = {part.lower(): part for part in _CASELESS} | {
    **{"mcg": "ug", "mmhg": "mm[Hg]", "°c": "Cel", "°f": "[degF]"},
    **{"[iu]": "IU", "u[iu]": "uIU", "k[iu]": "kIU"},
}
# Elsewhere it may: mU is a thousandth of a unit and MU a million, g/L is grams and G/L is a count of 10*9 cells.
_MILLI_OR_MEGA = {"u": "U", "iu": "IU", "[iu]": "IU"}
_GRAMS_PER = ("dL", "mL", "kg")  # nothing is counted in 10*9 of these
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_POWER_OF_TEN = re.compile(r"^[x×*]?10(?:\^|\*\*?|e)\+?(\d+)", re.IGNORECASE)


def unit_name(unit: str) -> str:
    """`mg/dL` for `MG/DL`, and `umol/L` for `µmol/l`. A unit that is not understood keeps its spelling."""
    if unit.startswith("OMOP/"):
        return unit
    plain = unicodedata.normalize("NFKC", _SUPERSCRIPTS.sub(r"^\g<0>", unit)).replace("μ", "u").replace("Μ", "u")
    parts = [_part(" ".join(part.split())) for part in plain.split("/")]
    if len(parts) == 2 and parts[0] == "G" and parts[1] in _GRAMS_PER:
        parts[0] = "g"
    return "/".join(parts)


def _part(part: str) -> str:
    tight = re.sub(r"(?<=m)\^(?=[23]$)", "", part.replace(" ", "").lower())
    if tight in _PARTS:
        return _PARTS[tight]
    if _POWER_OF_TEN.fullmatch(tight):
        return _POWER_OF_TEN.sub(r"10*\1", tight)
    if tight[:1] == "m" and tight[1:] in _MILLI_OR_MEGA:
        return part[0] + _MILLI_OR_MEGA[tight[1:]]
    if re.fullmatch("[A-Za-z]{5,}", part):  # a word, such as Ratio or SECONDS
        return part[0] + part[1:].lower() if tight[0] == "m" else part.lower()
    return part
