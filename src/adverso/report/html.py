"""Templates to pages that need nothing else. All that comes from users stays text."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from adverso.outputs import whole_file
from adverso.report import wording


def write_page(template: str, path: Path, facts: Mapping[str, Any], **more: Any) -> None:
    templates = Environment(
        loader=PackageLoader("adverso.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["prefixed"] = str.startswith
    page = templates.get_template(template).render(facts, words=wording, **more)
    with whole_file(path) as partial:
        partial.write_text(page, encoding="utf-8")
