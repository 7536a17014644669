"""Resources of every type as rows of one table.

A layout gives SQL for the columns of `COLUMNS`. In it, `{a.b[1].c}` is an element's text, and `{a:concept}` is an
element with one of the shapes in `datatypes`. Only the elements named here are parsed.
"""

import json
import re
from functools import cache
from typing import Any

from adverso.sources.fhir.datatypes import SHAPES, TEXT, sql_type
from adverso.sources.fhir.layouts import LAYOUTS

COLUMNS = {
    **dict.fromkeys(("id", "version", "updated", "domain", "problem"), TEXT),
    **dict.fromkeys(("start", "finish", "recorded"), TEXT),  # when it began, ended and was written down
    **dict.fromkeys(("subject", "encounter", "item"), SHAPES["reference"]),  # an item is a medication or a device
    **dict.fromkeys(("code", "route"), SHAPES["concept"]),
    **dict.fromkeys(("billed", "prescribed", "admitted", "synthetic", "from_note"), "BOOLEAN"),
    **dict.fromkeys(("class", "title", "conclusion", "sex", "race", "ethnicity"), TEXT),
    "days": "DOUBLE",
    "dose": SHAPES["quantity"],
    "result": SHAPES["result"],  # a code with its value, in place of `code`
    "results": SHAPES["results"],  # the same, for a resource that holds several
    "identifiers": SHAPES["identifiers"],
    "links": SHAPES["references"],  # a patient's survivor, a stay's diagnoses, a report's results, a replaced note
    "ingredients": SHAPES["ingredients"],
    "attachments": SHAPES["attachments"],
}

_ELEMENT = re.compile(r"\{([\w.\[\]]*)(?::(\w+))?\}")
_EVERY = {"id": "given({id})", "version": "{meta.versionId}", "updated": "{meta.lastUpdated}"}


@cache
def flat_query(type: str) -> str:
    """From rows of `batch` with the `json` of resources of one type to their `COLUMNS`."""
    shape: dict[str, Any] = {}

    def element(match: re.Match[str]) -> str:
        own = SHAPES[match[2]] if match[2] else TEXT
        steps = re.findall(r"\w+|\[1\]", match[1])
        wrapped = own
        for step in reversed(steps):
            wrapped = [wrapped] if step == "[1]" else {step: wrapped}
        shape.update(_merged(shape, wrapped))
        return "r" + "".join(step if step == "[1]" else f'."{step}"' for step in steps)

    columns = [
        f'({_ELEMENT.sub(element, sql)})::{sql_type(COLUMNS[name])} as "{name}"'
        for name, sql in (_EVERY | LAYOUTS[type]).items()
    ]
    return f"""select * exclude (r), {", ".join(columns)}
               from (select * exclude (json), json_transform(json, '{json.dumps(shape)}') as r from batch)"""


def _merged(first: Any, second: Any) -> Any:
    if isinstance(first, list):
        return [_merged(first[0], second[0])]
    if isinstance(first, dict):
        return first | {name: _merged(first[name], each) if name in first else each for name, each in second.items()}
    return second
