"""Commands that read notes, and need no study."""

from typing import Annotated

import typer

import adverso
from adverso.cli import display
from adverso.cli.options import (
    Cluster,
    Dates,
    Encoding,
    Force,
    Json,
    KeepGoing,
    Mapping,
    OutFolder,
    Rules,
    Terms,
    Workers,
    only_set,
    show,
)

commands = typer.Typer()


@commands.command()
def annotate(
    notes: Annotated[
        str, typer.Argument(metavar="NOTES", help="A table of notes, a folder of .txt files, a store or a source.")
    ],
    out: OutFolder,
    dictionary: Terms = None,
    rules: Rules = None,
    no_text: Annotated[bool, typer.Option("--no-text", help="Leave the notes' words out of every file.")] = False,
    add_to_store: Annotated[
        bool, typer.Option("--add-to-store", help="Add the patients' facts to the store NOTES, as events.")
    ] = False,
    encoding: Encoding = None,
    dates: Dates = None,
    keep_going: KeepGoing = False,
    workers: Workers = None,
    cluster: Cluster = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn notes into coded facts and FHIR."""
    given = only_set(dictionary=dictionary or None, rules=rules, encoding=encoding, dates=dates, workers=workers)
    given |= {"no_text": no_text, "add_to_store": add_to_store, "keep_going": keep_going, "force": force}
    show(adverso.annotate(notes, out, cluster=cluster, **given), display.annotate, as_json)


@commands.command()
def screen(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A notes table, text files, a source or a store.")],
    out: OutFolder,
    dictionary: Terms = None,
    rules: Rules = None,
    mapping: Mapping = None,
    encoding: Encoding = None,
    dates: Dates = None,
    keep_going: KeepGoing = False,
    workers: Workers = None,
    cluster: Cluster = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """List stays with suspected drug reactions, from notes and codes. It needs no study or labels."""
    given = only_set(
        dictionary=dictionary, rules=rules, mapping=mapping, encoding=encoding, dates=dates, workers=workers
    )
    show(
        adverso.screen(source, out, keep_going=keep_going, force=force, cluster=cluster, **given),
        display.screen,
        as_json,
    )
