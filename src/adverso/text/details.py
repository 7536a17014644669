"""How each drug is given: dose, unit, route and frequency, and whether it was stopped."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from functools import lru_cache
from itertools import zip_longest

from adverso.text.facts import Mention, Segments
from adverso.text.phrasing import compiled, either, extended, own_words, plain, read_data
from adverso.text.rules import Rules

_AFTER, _BEFORE = 120, 48  # how far details may be from their drug, in characters
_NUMBER = r"[1-9]\d{0,2}(?:[, ]000|,\d{3})+(?:\.\d+)?|\d{1,9}(?:[.,]\d+)?|\.\d+"
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?")
_LIST_JOIN = compiled(r"\)? ?(?:,? ?(?:and|&)|[,/+(、及和与]) ?(?:the |his |her )?")
_EDGE = r"(?:(?<![a-z])|(?![a-z]))"  # anywhere but between two Latin letters


class _Names:
    """Spellings by pattern, and the one name of each."""

    def __init__(self, spellings: Mapping[str, list[str]]) -> None:
        self._names = list(spellings)
        self.pattern = either(each for patterns in spellings.values() for each in patterns)
        self._named = compiled("|".join(f"({either(patterns)})" for patterns in spellings.values()))

    def name(self, spelling: str) -> str:
        found = self._named.fullmatch(spelling)
        return self._names[found.lastindex - 1] if found and found.lastindex else ""


class _Words:
    def __init__(self, rules: Rules | None) -> None:
        data = self.data = read_data("details.yaml")
        for key, prefix in (("units", "unit_"), ("routes", "route_"), ("frequencies", "frequency_")):
            data[key] = extended(data[key], own_words(rules, prefix))
        self.units, self.per = _Names(data["units"] | data["counted_units"]), _Names(data["per"])
        self.routes = _Names(data["routes"])
        frequencies = data["frequencies"].items()
        self.frequencies = _Names(
            {name: [each.replace("<a_day>", data["a_day"]) for each in spellings] for name, spellings in frequencies}
        )
        dose = (
            rf"(?<![\d.])(?P<range>(?:{_NUMBER}) ?(?:[-–~/]|to) ?)?(?P<number>{_NUMBER}|{either(data['numbers'])})[ -]?"
            rf"(?P<times>{either(data['multipliers'])})? ?(?P<unit>{self.units.pattern})"
            rf"(?P<per>(?:(?: ?/ ?| per ){self.per.pattern}){{0,2}})"
            r"(?P<concentration> ?/ ?[\d.]* ?[dm]?l)?"
        )
        detail = either(
            [
                dose,
                data["interval"],
                f"(?P<frequency>{self.frequencies.pattern})",
                f"(?P<route>{self.routes.pattern})",
                f"(?P<as_needed>{either(data['as_needed'])})",
            ]
        )
        self.detail = compiled(_EDGE + detail + _EDGE)
        filler = either(data["fillers_after"]) + _EDGE
        self.next_detail = compiled(rf"(?P<lead>(?:[ ,:()\[\]®–-]|{filler}){{0,16}}?){detail}{_EDGE}")
        self.leads_to_drug = compiled(rf"(?: |{either(data['fillers_before'])})*")
        self.stopped_before = compiled(_EDGE + either(data["stopped_before"]) + r"\Z")
        self.stopped_after = compiled(either(data["stopped_after"]))
        self.goes_on, self.singular = compiled(data["goes_on"]), compiled(data["singular"])
        self.not_stopped = compiled(either(data["not_stopped"]) + r"\Z")


_words = lru_cache(4)(_Words)


def add_details(text: str, segments: Segments, mentions: list[Mention], rules: Rules | None = None) -> None:
    """Fill in the drugs' details from the words beside them, within their sentences."""
    drugs = [mention for mention in mentions if mention.kind == "drug"]
    words, starts = _words(rules), segments.sentence_starts
    listed: list[Mention] = []  # the drugs so far of a list such as "A, B and C", which are stopped together
    left_over = None  # what the last drug did not use of the words up to this one
    for drug, following in zip_longest(drugs, drugs[1:]):
        sentence = bisect_right(starts, drug.start)
        end = min(starts[sentence] if sentence < len(starts) else len(text), drug.end + _AFTER)
        reaches_next = following is not None and following.start < end
        if left_over is None or not _LIST_JOIN.fullmatch(left_over):
            listed = []
        if left_over is None:
            left_over = plain(text[max(starts[sentence - 1], drug.start - _BEFORE) : drug.start])
        after = plain(text[drug.end : following.start if following and reaches_next else end])
        used = _read_after(drug, after, reaches_next, words)
        before = _read_before(drug, left_over[-_BEFORE:], words)
        cue = words.stopped_before.search(before)
        drug.stopped = (
            listed[-1].stopped if listed else bool(cue and not words.not_stopped.search(before[: cue.start()]))
        )
        if drug.assertion == "hypothetical" or (listed and words.goes_on.match(after, used)):
            drug.stopped = False
        listed.append(drug)
        cue = words.stopped_after.match(after, used)
        if cue and drug.assertion != "hypothetical" and not words.not_stopped.search(before):
            for each in [drug] if words.singular.search(cue[0]) else listed:
                each.stopped = True
            listed = []
        left_over = after[used:] if reaches_next else None


def _read_after(drug: Mention, after: str, reaches_next: bool, words: _Words) -> int:
    """Take the details that follow a drug without a break. Returns where they end."""
    details, place = [], 0
    while found := words.next_detail.match(after, place):
        details.append(found)
        place = found.end()
    if reaches_next and words.leads_to_drug.fullmatch(after, place):
        # In "aspirin 81 mg, IV heparin", what follows the last comma is the next drug's.
        details = details[: max((at for at, each in enumerate(details) if "," in each["lead"]), default=len(details))]
    for found in details:
        _take(drug, found, words)
    return details[-1].end() if details else 0


def _read_before(drug: Mention, before: str, words: _Words) -> str:
    """Take the details that lead up to a drug. Returns the words before them."""
    end = len(before)
    for found in reversed(list(words.detail.finditer(before))):
        if not words.leads_to_drug.fullmatch(before, found.end(), end):
            break
        _take(drug, found, words)
        end = found.start()
    return before[:end]


def _take(drug: Mention, found: re.Match[str], words: _Words) -> None:
    """The first of each kind of detail stands."""
    if found["unit"]:
        _take_dose(drug, found, words)
    elif found["route"]:
        drug.route = drug.route or words.routes.name(found["route"])
    elif found["as_needed"]:
        drug.frequency = f"{drug.frequency.removesuffix('as needed').strip()} as needed".strip()
    elif drug.frequency in ("", "as needed"):
        drug.frequency = f"{_frequency(found, words)} {drug.frequency}".strip()


def _take_dose(drug: Mention, found: re.Match[str], words: _Words) -> None:
    unit, counted = words.units.name(found["unit"]), words.data["counted_units"]
    # A range, a combination's two strengths and a concentration are no one dose.
    if found["range"] or found["concentration"] or (drug.unit and (drug.unit not in counted or unit in counted)):
        return
    number = found["number"]
    digits = re.sub("[, ]", "", number) if _THOUSANDS.fullmatch(number) else number.replace(",", ".")
    amount = float(words.data["numbers"].get(number, digits))
    drug.dose = round(amount * words.data["multipliers"].get(found["times"], 1), 9)
    drug.unit = "/".join([unit, *(words.per.name(each.strip()) for each in re.split("/| per ", found["per"])[1:])])


def _frequency(found: re.Match[str], words: _Words) -> str:
    if found["frequency"]:
        return words.frequencies.name(found["frequency"])
    every = words.data["interval_words"].get(found["every"]) or re.sub(" ?(?:-|to) ?", " to ", found["every"])
    period = words.data["periods"][found["period"][0]]
    return f"every {period[:-1]}" if every == "1" else f"every {every} {period}"
