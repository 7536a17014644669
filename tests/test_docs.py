"""The examples in the README and the docs run as they stand."""

import re
import shlex
from pathlib import Path

import pytest
import typer
import yaml

from adverso.cli.main import app
from adverso.runs.study_file import load_study_file

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The page's headings, spelled as GitHub spells them in links."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_python_examples_run_and_studies_load(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)
    for keys in map(yaml.safe_load, blocks(page, "yaml")):
        if "kind" in keys:
            assert load_study_file(keys)


def test_commands_parse(page):
    commands = typer.main.get_command(app).commands
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("adverso "):
            name, *arguments = shlex.split(line.split(" > ")[0], comments=True)[1:]
            commands[name].make_context(name, arguments)


def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_the_page(page):
    assert page.name == "README.md" or f"(docs/{page.name})" in prose(ROOT / "README.md")
