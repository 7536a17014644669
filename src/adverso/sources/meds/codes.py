"""What a MEDS code means. MEDS leaves codes to each dataset, so these are the habits of the public converters."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import pyarrow as pa

from adverso.sources.mimic import spelling
from adverso.store import schema

PERSON_ROLES = ("birth", "death", "sex", "race", "ethnicity")

MEANINGS = pa.schema(
    [
        *((name, pa.string()) for name in ("original", "code", "domain", "unit", "role", "problem", "parents")),
        ("billed", pa.bool_()),
    ]
)

# The systems that may stand before a code, and the domain of their codes. Where that is None, the row tells.
SYSTEMS: dict[str, str | None] = {
    **dict.fromkeys(("ICD9", "ICD9CM", "ICD10", "ICD10CM", "ICD10GM", "ICD10CN", "ICDO3"), "condition"),
    **dict.fromkeys(("ICD9Proc", "ICD10PCS", "CPT4", "HCPCS", "OPCS4", "OPS"), "procedure"),
    **dict.fromkeys(("RxNorm", "RxNorm Extension", "ATC", "NDC", "CVX"), "drug"),
    **dict.fromkeys(("Visit", "CMS Place of Service"), "visit"),
    "LOINC": "measurement",
    "SNOMED": None,
}
BILLING_SYSTEMS = r"^(ICD9|ICD10|CPT4|HCPCS)"


@dataclass(frozen=True)
class Rule:
    """`code` and `unit` may use the groups of the pattern, which must match the whole code in any letter case.

    A `role` is a fact about the person, or `open` or `close` and the kind of stay. The dataset's `parents` of a local
    code may `replace` it; those of a standard code stand `above` it.
    """

    pattern: str
    domain: str | None = "observation"
    code: str = r"\g<0>"
    unit: str = ""
    role: str | None = None
    billed: bool = False
    parents: Literal["replace", "above", "ignored"] = "replace"


_MORE = "(?://.*)?"
_PART = "((?:[^/]|/(?!/))+)"  # up to the next double slash
_DRUG = "(?:MEDICATION|DRUG)"

_RULES = (
    Rule(f"{schema.BIRTH_CODE}{_MORE}|SNOMED/184099003", role="birth"),
    Rule(f"{schema.DEATH_CODE}{_MORE}|SNOMED/419620001", role="death"),
    Rule("(?:GENDER|SEX)//?(.+)", code=r"\1", role="sex"),
    Rule("RACE//?(.+)", code=r"\1", role="race"),
    Rule("ETHNICITY//?(.+)", code=r"\1", role="ethnicity"),
    Rule(f"(?:HOSPITAL_)?ADMISSION{_MORE}", "visit", "Visit/IP", role="open hospital", parents="above"),
    Rule(f"(?:HOSPITAL_)?DISCHARGE{_MORE}", role="close hospital"),
    Rule(f"ED_REGISTRATION{_MORE}", "visit", "Visit/ER", role="open emergency", parents="above"),
    Rule(f"ED_OUT{_MORE}", role="close emergency"),
    Rule(f"ICU_ADMISSION{_MORE}", code="UNIT/ICU", role="open icu", parents="above"),
    Rule(f"ICU_DISCHARGE{_MORE}", role="close icu"),
    Rule(f"TRANSFER_TO//{_PART}//(?!UNK$)(.+)", code=r"UNIT/\2"),
    Rule("DIAGNOSIS//ICD(?://)?(9|10)(?:CM)?//?([^/]+)", "condition", r"ICD\1/\2", billed=True, parents="above"),
    Rule("PROCEDURE//ICD(?://)?9(?:Proc|CM)?//?([^/]+)", "procedure", r"ICD9Proc/\1", billed=True, parents="above"),
    Rule("PROCEDURE//ICD(?://)?10(?:PCS)?//?([^/]+)", "procedure", r"ICD10PCS/\1", billed=True, parents="above"),
    *(  # some converters drop the leading zeros
        Rule(rf"DRG//{_PART}//(\d{{{digits}}}){_MORE}", code=rf"DRG/\1-{'0' * (3 - digits)}\2", billed=True)
        for digits in range(1, 5)
    ),
    Rule("DRG//?.+", billed=True),
    Rule(r"HCPCS//(?![A-Z0-9]\d{3}[A-Z0-9]$).+", "procedure", billed=True),
    # The end of a course or a procedure is not a second one, whatever its parent codes say.
    Rule(f"(?:{_DRUG}//STOP(?:PED)?|INFUSION_END|PROCEDURE//END)//.+|.+//END", parents="ignored"),
    Rule("(?:[A-Z_]+//)?LOINC//?([^/]+)//(?!START$)(.*)", "measurement", r"LOINC/\1", r"\2", parents="above"),
    *(
        Rule(f"(?:[A-Z_]+//)?{system}//?([^/]+)(?://(?P<status>.*))?", domain, rf"{system}/\1", parents="above")
        for system, domain in SYSTEMS.items()
    ),
    Rule(f"{_DRUG}//START(?:ED)?//(.+)", "drug", r"DRUG/\1"),
    Rule(f"{_DRUG}//{_PART}(?://(?P<status>.*))?", "drug", r"DRUG/\1"),
    Rule(r"INFUSION_START//(\d+)", "drug", r"ITEM/\1"),
    Rule(r"PROCEDURE//START//(\d+)", "procedure", r"ITEM/\1"),
    Rule(r"(?:LAB|SUBJECT_FLUID_OUTPUT)//(\d+)(?://(.*))?", "measurement", r"ITEM/\1", r"\2"),
    Rule(f"(LAB//{_PART})//{_PART}", "measurement", r"\1", r"\3"),
    Rule("(SUBJECT_WEIGHT_AT_INFUSION)//KG", "measurement", r"\1", "kg"),
    *(
        Rule(re.escape(name), "measurement", code, unit, parents="above")
        for name, (code, unit) in spelling.OUTPATIENT_MEASURES.items()
    ),
    Rule("(?:LAB|VITALS?|MEASUREMENT)//.+|Blood Pressure.*", "measurement"),
    Rule("(?:DIAGNOSIS|CONDITION)//.+", "condition"),
    Rule("PROCEDURE//.+", "procedure"),
    Rule("(?:INFUSION|INFUSION_START|PRESCRIPTION)//.+", "drug"),
    Rule(".*", None),
)


@cache  # every import loads this module to see whether its source is MEDS
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(rule.pattern, re.IGNORECASE | re.DOTALL) for rule in _RULES]


def meanings(codes: list[str]) -> pa.Table:
    return pa.Table.from_pylist([_meaning(code) for code in codes], MEANINGS)


def _meaning(original: str) -> dict[str, Any]:
    matches = ((rule, pattern.fullmatch(original)) for rule, pattern in zip(_RULES, _patterns(), strict=True))
    rule, match = next((rule, match) for rule, match in matches if match)
    code, unit, status = match.expand(rule.code), match.expand(rule.unit), match.groupdict().get("status") or ""
    problem = None
    if re.search(spelling.NOT_GIVEN_WORDS, status):
        problem = spelling.NOT_GIVEN
    elif re.search(spelling.NO_DOSE_WORDS, status):
        problem = spelling.NO_DOSE
    elif code == "DRUG/UNK":
        problem = spelling.NO_DRUG
    return vars(rule) | {
        "original": original,
        "code": code,
        "unit": None if unit in ("", "UNK") else unit,
        "problem": problem,
    }
