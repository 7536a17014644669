"""What commands share: their options, and the printing of a result."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

_DATA_HELP = "A store, or a source to import for this command alone."

Study = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file; `adverso new` prints one.")]
Store = Annotated[str, typer.Argument(metavar="STORE", help=_DATA_HELP)]
Run = Annotated[Path, typer.Argument(metavar="RUN", help="A folder written by `run`, `validate` or `export`.")]
Data = Annotated[str, typer.Option(metavar="STORE", help=_DATA_HELP)]
OutFolder = Annotated[Path, typer.Option(metavar="FOLDER", help="The folder to write.")]
OutFile = Annotated[Path, typer.Option(metavar="FILE", help="The table to write: .csv or .parquet.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output folder if it exists.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
At = Annotated[str | None, typer.Option(metavar="TIME", help="Keep those whose risk window is open then.")]
Assume = Annotated[str | None, typer.Option(metavar="CODE", help="Score the candidates for this drug.")]
Patients = Annotated[int | None, typer.Option(help="How many patients the hospital has.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Of text that is not UTF-8: cp1252.")]
Dates = Annotated[str | None, typer.Option(metavar="ORDER", help="day-first or month-first.")]
KeepGoing = Annotated[bool, typer.Option("--keep-going", help="Go on if over 5% of rows are unreadable.")]
Mapping = Annotated[Path | None, typer.Option(metavar="FILE", help="Describes a layout of your own.")]
Terms = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Terms to replace the built-in ones. Repeatable.")
]
Rules = Annotated[Path | None, typer.Option(metavar="FILE", help="More headings and cues.")]
Workers = Annotated[int | None, typer.Option(help="How many processes read notes; by default, one a core.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers share the work.")]
Bundles = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The notes' FHIR bundles, if the run learned from such.")
]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]


def only_set(**options: Any) -> dict[str, Any]:
    """The options that the user set. Defaults are written once, in the Python functions."""
    return {name: value for name, value in options.items() if value is not None}


def show(result: Any, in_words: Callable[[Any], None], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(result, indent=1, default=str))
    else:
        in_words(result)
