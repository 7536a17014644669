"""How MIMIC's people, drugs and outpatient measures are named, in its tables and in MEDS datasets made from them."""

# The medication record also logs what was withheld, stopped or only checked. Neither is an exposure.
NOT_GIVEN = "dose not given"
NOT_GIVEN_WORDS = r"(?i)\b(not|hold|held|refused)\b"
NO_DOSE = "a drug stopped or checked, with no dose"
NO_DOSE_WORDS = r"(?i)\b(stopped|assessed|reconciliation)\b|^(removed|read)( in other location)?$"
NO_DRUG = "no drug name"

SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}
NO_RACE = "(?i)^(unk|unable|patient declined)"

# The name in the omr table: the code and the unit.
OUTPATIENT_MEASURES = {
    "Weight (Lbs)": ["LOINC/29463-7", "[lb_av]"],
    "Height (Inches)": ["LOINC/8302-2", "[in_i]"],
    "BMI (kg/m2)": ["LOINC/39156-5", "kg/m2"],
}

# Words after a drug's name that give its salt, release, route or form. The list is model-written.
_QUALIFIERS = (
    "acetate|besylate|bisulfate|bromide|calcium|citrate|decanoate|dihydrochloride|disodium|fumarate|hbr|hcl|hyclate|"
    "hydrobromide|hydrochloride|lactate|maleate|mesylate|na|potassium|sodium|succ|succinate|sulfate|tartrate|"
    "cd|cr|dr|ec|er|ir|la|sr|xl|xr|extended-release|delayed-release|immediate release|"
    "im|iv|po|oral|inj|injection|liquid|elixir|solution|soln|suspension|tablet|capsule"
)
_MINERALS = "aluminum|ammonium|barium|calcium|ferric|ferrous|magnesium|potassium|sodium|zinc"


def drug_code(name: str) -> str:
    """SQL for the code of a drug that has only a name."""
    return rf"'DRUG/' || regexp_replace(lower(trim({name})), '[\s\pZ]+', ' ', 'g')"


def plain_drug(code: str) -> str:
    """SQL for a drug's code without brackets, salt or form: `DRUG/metoprolol` for `DRUG/metoprolol succinate xl`."""
    unbracketed = rf"regexp_replace({code}, ' \([^()]*\)', '', 'g')"
    return f"regexp_replace({unbracketed}, '^(DRUG/(?:(?:{_MINERALS}) [^ ]+)?.*?)( ({_QUALIFIERS})[.]?)*$', '\\1')"


def drug_parents(kinds: str) -> str:
    """A query for the `code` and `parent` of the named drugs in a table."""
    return (
        f"select distinct code, {plain_drug('code')} as parent from {kinds} where code like 'DRUG/%' and parent <> code"
    )
