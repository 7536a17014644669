"""Reading the YAML files that users write."""

import re
from pathlib import Path
from typing import Any

import yaml

from adverso.errors import AdversoError

MAX_BYTES = 1_000_000
MAX_ALIASES = 12  # each can multiply the size of what it repeats


class _Loader(yaml.SafeLoader):
    aliases = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            self.aliases += 1
            if self.aliases > MAX_ALIASES:
                problem = f"more than {MAX_ALIASES} aliases are used"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """PyYAML would keep the last of two equal keys, and say nothing."""
        keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in keys:
                    problem = f"the key '{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                keys.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 030 as 24 and 1:30 as 90, and 1e-2 as text. Numbers here are decimal, as in YAML 1.2.
_NUMBERS = {"int": (r"[-+]?\d[\d_]*$", int), "float": (r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$", float)}
_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.rsplit(":")[-1] not in _NUMBERS]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _name, (_pattern, _type) in _NUMBERS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_name}", re.compile(_pattern), list("-+.0123456789"))
    _Loader.add_constructor(f"tag:yaml.org,2002:{_name}", lambda _, node, read=_type: read(node.value))  # type: ignore[misc]


class _TextLoader(_Loader):
    """Every value is the text that was typed, and one left empty is null."""


_TextLoader.yaml_implicit_resolvers = {"": _Loader.yaml_implicit_resolvers[""]}


def read_yaml(path: Path, remedy: str, *, as_text: bool = False) -> dict[str, Any]:
    """The keys and values of a file. `remedy` says how to get a file that works."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise AdversoError(f"{path}: it is larger than {MAX_BYTES:,} bytes. {remedy}")
        content = yaml.load(text, _TextLoader if as_text else _Loader)
    except OSError as error:
        raise AdversoError(f"{path}: it can't be read ({error.strerror}). {remedy}") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise AdversoError(f"{path}{line}: {error.problem}. Correct the YAML there; indent with spaces.") from error
    except yaml.YAMLError as error:
        raise AdversoError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (RecursionError, ValueError, KeyError, AttributeError, TypeError) as error:
        raise AdversoError(f"{path}: it is nested too deeply, or holds an impossible date or tag. {remedy}") from error
    if not isinstance(content, dict):
        raise AdversoError(f"{path}: it holds no lines of the form 'key: value'. {remedy}")
    return content
