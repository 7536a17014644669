"""A guess at what each column of a table is for, from its name and its first rows. The word lists are model-written."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from adverso.sources.tables import NULL_WORDS, Table

_ID = r"_?(id|no|nr|nbr|num|number|key|code)"
# For each role, patterns for the whole name, the likeliest first.
_NAMES = {
    "subject_id": (rf"(subject|patient|person|participant|member|pat|pt|subj){_ID}|usubjid|mrn|pid|患者(id|编号)",
                   r"subject|patient|person|participant|record_?id", r"id"),
    "visit_id": (rf"(visit|encounter|enc|admission|hadm|stay|icustay|episode|case){_ID}|csn|住院号", r"encounter|stay"),
    "note_id": (rf"(note|document|doc|report){_ID}", r"id"),
    "text": (r"(.*_)?text|note|body|narrative|report|content",),
    "title": (r"title|(note|document)_type",),
    "visit_start": (r"(date_of_)?(admi|adm_|arriv).*|(visit|encounter|stay)_start.*",),
    "visit_end": (r"(date_of_)?disch.*|(visit|encounter|stay)_(end|stop).*",),
    "end_time": (r"(.*_)?(end|stop|until)(_?(date|time|datetime|at|dt))?",),
    "time": (r"time|date|datetime|timestamp|datum|日期|时间",
             r"(.*_)?(start|chart|event|order|visit|result|collect|sample|test|lab|note|service|index).*|.*_(at|on)"),
    "offset": (r"(.*_)?offset|time|(study_|visit_)?(minute|hour|day|week|month)s?(_(since|from|after)_.*)?",),
    "clock": (r"time|clock|hour|time_of_day|uhrzeit",),
    "code": (r"code|(item|test|lab|event|concept|drug|med)_?(code|id)|loinc.*|atc.*|rxnorm|rxcui|snomed.*",
             r"(icd|diag|dx)[a-z]*(_?(9|10))?(_?cm)?(_code)?",
             r"(parameter|item|variable|test|lab|analyte|measure(ment)?|drug|medication|medicine|procedure)(_?name)?",
             r"ndc"),
    "value": (r"value|valuenum|(numeric|result|lab|test)_value|result|val",),
    "unit": (r"(.*_)?units?|dose_unit.*|valueuom|uom",),
    "dose": (r"dose|dosage|dose_(val|amount).*",),
    "route": (r"route",),
    "birth_date": (r"dob|born|birth_?(date|day|datetime)?|date_of_birth|出生日期",),
    "birth_year": (r"yob|birth_?year|year_of_birth",),
    "death_date": (r"dod|died|death_?(date|time|datetime)?|date_of_death|deceased.*",),
    "age": (r"age(_?(years?|yrs?|group|band))?|age_at_(adm|enrol|baseline|index|entry|visit).*|年龄",),
    "sex": (r"sex|gender|性别",),
    "race": (r"race",),
    "ethnicity": (r"ethnicity|ethnic_group",),
}  # fmt: skip
_DATED = ("visit_start", "visit_end", "end_time", "time", "birth_date", "death_date")
_OUTCOME = re.compile(
    r"death|dead|died|deceas|mortal|expire|surviv|alive|outcome|label|target|status|censor|readm|follow|futime|"
    r"length_?of|time_(in|to)_|(days|months|years)_(in|to|until)_|disch|dispos|adverse|complic|relaps|recur|respon|"
    r"^(time|t|days?|months?)$|future|next_|final|toxic|bleed|haemorr|hemorr|死亡|结局|"
    r"(^|[_.])(y|duration|class|case|events?|end_?point|los|ade|adr|ae|sae|aki|os|pfs|dfs|fu|post|after|\d+_?(d|days?))($|[_.])"
)
_IDENTIFYING = re.compile(r"(first|last|full|sur|patient|given|family)_?name|^name$|address|street|phone|mail|ssn|zip|"
                          r"post_?code|passport|^row_?(names?|id)?$|^index$|^unnamed|姓名")  # fmt: skip
_CODED = re.compile(r"^(icd|diag|dx|atc|ndc|loinc|snomed|rxnorm|cpt)|_(icd\w*|diagnosis|dx|atc)$")
_SYSTEM_NAMES = {"icd_?10": "ICD10", "icd_?9": "ICD9", "atc": "ATC", "ndc": "NDC", "loinc": "LOINC"}
_SYSTEM_NAMES |= {"snomed": "SNOMED", "rxnorm|rxcui": "RxNorm", "cpt": "CPT4"}
_SYSTEM_SHAPES = {r"(\d{1,3}|V\d\d|E\d{3})(\.\d\d?)?": "ICD9", r"[A-Z]\d\d(\.?[\dA-Z]{1,4})?": "ICD10"}

NUMBER = r"[<>=≤≥ ]*[-+]?[\d.,]*\d([eE][-+]?\d+)?"
DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}|(19|20)\d\d[01]\d[0-3]\d)([ T].*)?"
CLOCK = r"-?\d+:\d\d(:\d\d)?( ?[AaPp][Mm])?"
_YES_NO = r"(?i)yes|no|y|n|true|false"
_MOST_CATEGORIES = 30


class Columns:
    """A table's columns. Each role takes one, and `left` has those that none has taken."""

    def __init__(self, table: Table) -> None:
        names = [name for name in table.columns if name and not pa.types.is_nested(table.head[name].type)]
        self.left = names
        self._cells = {name: pc.utf8_trim_whitespace(table.head[name].cast(pa.string())) for name in names}

    def filled(self, name: str) -> pa.ChunkedArray:
        cells = self._cells[name].drop_null()
        return cells.filter(pc.invert(pc.is_in(cells, pa.array(["", "?", *NULL_WORDS]))))

    def holds(self, name: str, pattern: str, share: float = 0.8) -> bool:
        matches = pc.match_substring_regex(self.filled(name), f"^(?:{pattern})$")
        return (pc.mean(matches).as_py() or 0) >= share

    def has_word(self, word: str) -> bool:
        return any(pc.any(pc.equal(cells, word)).as_py() for cells in self._cells.values())

    def take(self, role: str, shape: str | None = None, *, sure: bool = False) -> str | None:
        shape = DATE if role in _DATED else shape
        for pattern in _NAMES[role][: 1 if sure else None]:
            for name in self.left:
                fits = not shape or self.holds(name, shape) or (role in _DATED and not len(self.filled(name)))
                if re.fullmatch(pattern, name) and fits:
                    self.left = [each for each in self.left if each != name]
                    return name
        return None

    def has(self, role: str) -> bool:
        return any(re.fullmatch(pattern, name) for pattern in _NAMES[role] for name in self.left)

    def repeats(self, name: str) -> bool:
        return len(self.filled(name).unique()) < len(self.filled(name))

    def is_fixed_for(self, name: str, subject: str) -> bool:
        """Whether patients differ in a column, and none ever changes in it, over enough rows to tell."""
        pairs = pa.table({"subject": self._cells[subject], "cell": self._cells[name]}).drop_null()
        patients, distinct = len(pairs["subject"].unique()), len(pairs.group_by(["subject", "cell"]).aggregate([]))
        return len(pairs) >= patients + 5 and distinct == patients and len(pairs["cell"].unique()) > 1

    def system(self, name: str) -> str | None:
        named = [system for pattern, system in _SYSTEM_NAMES.items() if re.search(pattern, name)]
        shaped = [system for shape, system in _SYSTEM_SHAPES.items() if self.holds(name, shape, 0.98)]
        return None if self.holds(name, r".*/.*") else next(iter(named or shaped * is_diagnosis(name)), None)

    def meaning(self, name: str) -> str | None:
        """What a wide column holds, or None for ids and free text."""
        cells = self.filled(name)
        few = len(cells.unique()) <= _MOST_CATEGORIES and (len(cells) < 20 or len(cells.unique()) <= len(cells) / 2)
        if _IDENTIFYING.search(name):
            return None
        if self.holds(name, DATE):
            return "date"
        if self.holds(name, _YES_NO, 1) and len(cells.unique()) > 1:
            return "yes_no"
        if _CODED.search(name) and not self.holds(name, "[01]", 1):
            return "code"
        if re.search(rf"(^|_){_ID[2:]}$", name):
            return "category" if few and self.repeats(name) else None
        if self.holds(name, NUMBER) or not len(cells):
            return "result"
        return "category" if few and not self.holds(name, ".{60,}", 0.1) else None


def looks_like_outcome(name: str) -> bool:
    return bool(_OUTCOME.search(name))


def is_diagnosis(name: str) -> bool:
    return bool(re.search(r"icd|diag|dx", name))


def is_drug(name: str) -> bool:
    return bool(re.search(r"drug|^med|prescri|atc|ndc|rx", name))
