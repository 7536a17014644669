"""Commands that fit models and use them."""

from pathlib import Path
from typing import Annotated

import typer

import adverso
from adverso.cli import display
from adverso.cli.options import (
    Assume,
    At,
    Bundles,
    Cluster,
    Data,
    Force,
    Json,
    OutFile,
    OutFolder,
    Run,
    Seed,
    Store,
    Study,
    Workers,
    only_set,
    show,
)

commands = typer.Typer()


@commands.command()
def new(
    template: Annotated[str, typer.Argument(metavar="TEMPLATE", help="Leave it out to see the choices.")] = "",
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Tables to draft a mapping from.")] = None,
    encoding: Annotated[str | None, typer.Option(help="That of FILE, such as cp1252 [utf-8].")] = None,
    as_json: Json = False,
) -> None:
    """Print a commented study or mapping file."""
    show({"template": template, "text": adverso.new(template, file, encoding=encoding)}, display.new, as_json)


@commands.command()
def cohort(study: Study, data: Data, out: OutFile, cluster: Cluster = None, as_json: Json = False) -> None:
    """Write a study's rows and attrition, with no model."""
    show(adverso.cohort(study, data, out, cluster=cluster), display.cohort, as_json)


@commands.command()
def pretrain(
    store: Store,
    out: OutFolder,
    start: Annotated[Path | None, typer.Option("--from", metavar="ENCODER", help="An encoder to go on from.")] = None,
    size: Annotated[str | None, typer.Option(help="small or paper; by default, by the amount of data.")] = None,
    objective: Annotated[str | None, typer.Option(help="masked or causal.")] = None,
    epochs: Annotated[int | None, typer.Option(help="The most passes over the data.")] = None,
    minutes: Annotated[float | None, typer.Option(help="A time budget.")] = None,
    seed: Seed = None,
    cluster: Cluster = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Pretrain a trajectory encoder on a store's training patients."""
    given = only_set(from_=start, size=size, objective=objective, epochs=epochs, minutes=minutes, seed=seed)
    show(adverso.pretrain(store, out, force=force, cluster=cluster, **given), display.pretrain, as_json)


@commands.command()
def run(
    study: Study, data: Data, out: OutFolder, cluster: Cluster = None, force: Force = False, as_json: Json = False
) -> None:
    """Fit, test and report a study."""
    show(adverso.run(study, data, out, force=force, cluster=cluster), display.run, as_json)


@commands.command()
def score(
    run: Run,
    data: Data,
    out: OutFile,
    at: At = None,
    assume: Assume = None,
    rows: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Prediction times, in a table like a study's labels.")
    ] = None,
    bundles: Bundles = None,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Give each eligible patient's risk, or rank notes and stays."""
    given = only_set(at=at, assume=assume, rows=rows, bundles=bundles, workers=workers, cluster=cluster)
    show(adverso.score(run, data, out, **given), display.score, as_json)


@commands.command()
def explain(
    run: Run,
    data: Data,
    subject: Annotated[str, typer.Option(metavar="ID", help="The patient's id in the source.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The page to write [explanation.html].")] = None,
    task: Annotated[
        str | None, typer.Option(help="Of several tasks; by default, the one with the highest risk.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="One of the run's models, in place of the selected one.")] = None,
    at: At = None,
    assume: Assume = None,
    bundles: Bundles = None,
    as_json: Json = False,
) -> None:
    """Show what made one patient's risk: their timeline, or their key sentences."""
    given = only_set(out=out, task=task, model=model, at=at, assume=assume, bundles=bundles)
    show(adverso.explain(run, data, subject, **given), display.explain, as_json)


@commands.command()
def validate(
    run: Run,
    data: Data,
    out: OutFolder,
    adapt: Annotated[
        list[str] | None, typer.Option(help="none, recalibrate, finetune or local. Repeat it to compare several.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="This store's labels, for a study with labels.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Leave out earlier predictions.")] = None,
    evaluation: Annotated[str | None, typer.Option(help="holdout or cross_validation, when adapting.")] = None,
    bundles: Bundles = None,
    cluster: Cluster = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Test a run at another site or in later years, as it is or adapted."""
    given = only_set(adapt=adapt or None, labels=labels, since=since, evaluation=evaluation, bundles=bundles)
    show(adverso.validate(run, data, out, force=force, cluster=cluster, **given), display.run, as_json)


@commands.command()
def export(run: Run, out: OutFolder, force: Force = False, as_json: Json = False) -> None:
    """Copy a run's models with no patient ids or rows, to send to another site."""
    show(adverso.export(run, out, force=force), display.export, as_json)
