"""A concept set from a file that ATLAS exported, as the plain keys of a study."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from adverso.errors import suggestion

MOST_BYTES = 20_000_000
MOST_CONCEPTS = 5_000  # so that the study file that a run saves can be read again

_EXPORT = "In ATLAS, copy the JSON from the Export tab of a concept set or of a cohort definition."
_FLAGS = {"descendants": "includedescendants", "mapped": "includemapped", "excluded": "isexcluded"}

Json = dict[str, Any]


def atlas_keys(path: Path, wanted: str | int | None) -> Json:
    """`name`, `concepts` and `not_applied`. `wanted` is a set's name or id. Raises a ValueError that names the file."""
    try:
        with path.open("rb") as file:
            text = file.read(MOST_BYTES + 1)
        if len(text) > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES:,} bytes. {_EXPORT}")
        return _keys(_parsed(text), wanted, path.stem)
    except OSError as error:
        raise ValueError(f"{path} can't be read ({error.strerror}). Give its path from the study file.") from error
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: this is not valid JSON. {_EXPORT}") from error
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path}: this is no ATLAS concept set or cohort definition. {_EXPORT}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _parsed(text: str | bytes) -> Any:
    """ATLAS writes CONCEPT_ID, and parts of its WebAPI write conceptId."""
    return json.loads(text, object_pairs_hook=lambda pairs: {k.replace("_", "").lower(): v for k, v in pairs})


def _keys(content: Any, wanted: str | int | None, file_name: str) -> Json:
    if isinstance(content, list):
        sets, definition = content, {}
    else:
        inner = content.get("expression", content)
        inner = _parsed(inner) if isinstance(inner, str) else inner  # the WebAPI gives a definition as text
        only = [{"name": content.get("name"), "expression": inner}]
        sets, definition = inner.get("conceptsets", only), inner
    names = [_words(each.get("name") or file_name) for each in sets]
    place = _place_of(wanted, sets, names)
    items = sets[place]["expression"]["items"]
    if len(items) > MOST_CONCEPTS:
        raise ValueError(f"'{names[place]}' lists over {MOST_CONCEPTS:,} concepts. List their ancestors instead.")
    concepts = [_concept(item, number) for number, item in enumerate(items, 1)]
    if all(concept["excluded"] for concept in concepts):
        raise ValueError(f"'{names[place]}' includes no concept. Add one in ATLAS, and export it again.")
    logic = _logic(definition, sets[place].get("id")) if "primarycriteria" in definition else ()
    return {"name": names[place], "concepts": concepts, "not_applied": list(logic)}


def _words(name: object) -> str:
    return " ".join(str(name).split())


def _place_of(wanted: str | int | None, sets: list[Json], names: list[str]) -> int:
    if not sets:
        raise ValueError(f"it holds no concept set. {_EXPORT}")
    listed = "; ".join(f"{each.get('id')}: '{name}'" for each, name in zip(sets, names, strict=True))
    if wanted is None:
        if len(sets) > 1:
            raise ValueError(f"it holds {len(sets)} concept sets. Add 'set', with the name or id of one: {listed}.")
        return 0
    found = [place for place, name in enumerate(names) if name.casefold() == _words(wanted).casefold()]
    found = found or [place for place, each in enumerate(sets) if str(each.get("id")) == str(wanted)]
    if not found:
        raise ValueError(f"it has no concept set '{wanted}'. {suggestion(str(wanted), names)}")
    if len(found) > 1:
        raise ValueError(f"several of its concept sets are named '{wanted}'. Give 'set' the id of one: {listed}.")
    return found[0]


def _concept(item: Json, number: int) -> Json:
    concept = item["concept"]
    flags = {ours: False if item.get(theirs) is None else item[theirs] for ours, theirs in _FLAGS.items()}
    if not str(concept.get("conceptid")).isdecimal() or not all(isinstance(flag, bool) for flag in flags.values()):
        raise ValueError(f"item {number} needs a whole CONCEPT_ID, and flags that are true or false. {_EXPORT}")
    system, code = concept.get("vocabularyid"), concept.get("conceptcode")
    return {"id": int(concept["conceptid"]), "code": f"{system}/{code}" if system and code else None, **flags}


def _logic(definition: Json, set_id: object) -> Iterator[str]:
    """All that a cohort definition asks besides having an event of one of its concept sets."""
    primary = definition["primarycriteria"]
    entries = [rules for entry in primary.get("criterialist") or () for rules in entry.values()]
    own = [rules for rules in entries if rules.get("codesetid") == set_id]
    if len(own) < len(entries):
        yield "its other entry events" if own else "its entry events, which use other concept sets"
    if asked := sorted(
        {_condition(key) for rules in own for key, value in rules.items() if value and key != "codesetid"}
    ):
        yield f"the entry event's conditions on {', '.join(asked)}"
    if own:
        yield "the table that the entry event must be in"
    if any((primary.get("observationwindow") or {}).values()):
        yield "the observation needed before or after entry"
    if any((definition.get("additionalcriteria") or {}).values()):
        yield "its restriction of entry events"
    for rule in definition.get("inclusionrules") or ():
        yield f"the inclusion rule '{_words(rule.get('name') or 'unnamed')}'"
    limits = (primary.get("primarycriterialimit"), definition.get("qualifiedlimit"), definition.get("expressionlimit"))
    for limit in sorted({str((limit or {}).get("type")).lower() for limit in limits} & {"first", "last"}):
        yield f"the limit to each person's {limit} event"
    if definition.get("endstrategy"):
        yield "its exit rule"
    if definition.get("censoringcriteria") or any((definition.get("censorwindow") or {}).values()):
        yield "its censoring"
    if (definition.get("collapsesettings") or {}).get("erapad"):
        yield "the joining of episodes"


def _condition(key: str) -> str:
    topics = {"value": "its value", "range": "its value", "abnormal": "its value", "correlated": "other events"}
    topics |= {"first": "being the first", "date": "its dates", "source": "its source concept", "type": "its type"}
    return next((topic for word, topic in topics.items() if word in key), key)
