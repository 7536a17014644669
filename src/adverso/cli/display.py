"""Each command's result in words and tables."""

from collections.abc import Sequence

import typer

from adverso.cli import display_documents
from adverso.cli.printing import Result, print_notes, print_table, printable, with_interval


def simulate(result: Result) -> None:
    typer.echo(f"Wrote a synthetic hospital of {result['patients']:,} patients to {result['out']}")
    studies = [{"study": name, **facts} for name, facts in result["studies"].items()]
    print_table(studies, ["study", "exposed", "outcomes", "lost", "mean_risk", "best_auroc"])
    print_table(result.get("tasks", []), ["task", "patients", "drug_caused", "miscoded"])
    print_table(result.get("classes", []), ["class", "stays", "labelled", "reported"])
    print_table(result.get("forecasts", []), ["visits", "forecasts", "uncontrolled", "switching", "best_auroc"])


def ingest(result: Result) -> None:
    typer.echo(f"Stored {result['events']:,} events of {result['patients']:,} patients in {result['store']}")
    changes = [{"": name.replace("_", " "), **counts} for name, counts in result.get("refresh", {}).items()]
    print_table([{"updated": None, "known": None} | line for line in changes], ["", "added", "updated", "known"])
    _ledger(result)


def describe(result: Result) -> None:
    dated = f"observed up to {result['extract_date']}" if result["extract_date"] else "with no dates"
    typer.echo(
        f"{result['source']}{' (synthetic)' if result['synthetic'] else ''}: {result['patients']:,} patients, "
        f"{result['events']:,} events, {result['codes']:,} codes, {dated}"
    )
    typer.echo("Split: " + ", ".join(f"{count:,} {part}" for part, count in result["splits"].items()))
    print_table(result["domains"], ["domain", "events", "patients", "unmapped", "first_day", "last_day"])
    _ledger(result)
    typer.echo(f"\nProfile: {result['profile'] or 'not written, since no folder here can be written to. Give --out.'}")


def concepts(found: Sequence[Result]) -> None:
    if found:
        print_table(found, ["concept_id", "code", "name", "domain", "patients"])
    else:
        typer.echo("No concept has all of those words. Try fewer, or a part of one.")


def new(result: Result) -> None:
    typer.echo(result["text"], nl=False)


def cohort(result: Result) -> None:
    if result.get("kind") == "notes":
        display_documents.cohort(result)
        return
    if "tasks" in result:
        print_table(
            [{"controls": each["rows"] - each["cases"], **each} for each in result["tasks"]],
            ["task", "cases", "controls"],
        )
        typer.echo(f"\nRows: {result['out']}\nAttrition: {result['attrition_file']}")
        return
    typer.echo(printable(result["task"]))
    print_table(result["attrition"], ["description", "patients", "rows", "cases", "patients_removed", "cases_removed"])
    for role, matched in result.get("matched", {}).items():
        print_table([{role: line["name"], **line} for line in matched], [role, "code", "patients"])
    print_notes(result["warnings"])
    typer.echo(f"\n{result['rows']:,} rows, {result['cases']:,} cases, {result['lost']:,} lost to follow-up")
    typer.echo(f"Rows: {result['out']}\nAttrition: {result['attrition_file']}")


def pretrain(result: Result) -> None:
    typer.echo(
        f"Pretrained a {result['size']} {result['objective']} encoder on {result['tokens']:,} tokens of "
        f"{result['patients']:,} patients"
    )
    if result["new_tokens"] is not None:
        typer.echo(f"Its vocabulary grew by {result['new_tokens']:,} tokens")
    typer.echo(f"Encoder: {result['encoder']}")


def run(result: Result) -> None:
    if result.get("kind") == "notes":
        display_documents.run(result)
        return
    typer.echo("\n".join(map(printable, result["conclusion"])))
    if "tasks" in result:
        lines = [
            {**line, "task": task, "auroc": with_interval(line["test"]["auroc"])}
            for task, line in result["tasks"].items()
        ]
        print_table(lines, ["task", "cases", "controls", "selected", "auroc", "suspected"])
        print_table([{"skipped": each["task"], **each} for each in result["skipped"]], ["skipped", "cases", "controls"])
        typer.echo(f"\nReport: {result['report']}")
        return
    models = [
        {
            "model": f"{name} (selected)" if name == result["selected"] else name,
            **{measure: with_interval(model["test"][measure]) for measure in ("auroc", "auprc", "brier")},
        }
        for name, model in result["models"].items()
    ]
    print_table(models, ["model", "auroc", "auprc", "brier"])
    for key, name in (("variations", "name"), ("validation", "adapt")):
        arms = result[key]["arms"] if key in result else []
        shown = ["auroc", "auprc", "observed_expected"]
        print_table(
            [{name: arm[name], **{each: with_interval(arm["test"][each]) for each in shown}} for arm in arms],
            [name, *shown],
        )
    print_notes(result["cohort"]["warnings"])
    typer.echo(f"\nReport: {result['report']}")


def score(result: Result) -> None:
    if result.get("kind") == "notes":
        display_documents.score(result)
        return
    assuming = f", assuming an order of {result['assumed']}" if result["assumed"] else ""
    at = f" at {result['at']}" if result["at"] else ""
    if "tasks" in result:
        typer.echo(f"Scored {result['scored']:,} rows of {len(result['tasks'])} tasks")
    else:
        typer.echo(f"Scored {result['scored']:,} rows with {result['model']}{at}{assuming}")
        typer.echo(f"{result['alerts']:,} are at or above the threshold of {result['threshold']:.3g}")
    print_table(
        [{"skipped": count, "reason": reason} for reason, count in result["skipped"].items()], ["skipped", "reason"]
    )
    print_notes(result["warnings"])
    typer.echo(f"\nScores: {result['out']}\nSkipped: {result['skipped_file']}")
    if "suspected_file" in result:
        typer.echo(f"Suspected missed cases: {result['suspected_file']}")


def explain(result: Result) -> None:
    if result.get("kind") == "notes":
        display_documents.explain(result)
        return
    if score := result.get("forecast"):
        typer.echo(
            f"Will the next {score['name']} be {score['side']} {score['limit']:g}? It was {score['last_score']:g}."
        )
    verdict = "at or above" if result["alert"] else "below"
    noun = "Risk" if result["score_is"] == "risk" else "Score (a rank, not a risk)"
    typer.echo(
        f"{noun} {result['risk']:.3g} at {result['prediction_time']} by {result['model']}, "
        f"{verdict} the threshold of {result['threshold']:.3g}"
    )
    print_table(
        [{"log_odds": each["effect"], **each} for each in result["contributions"][:10]], ["log_odds", "name", "code"]
    )
    typer.echo(f"\nTimeline: {result['out']}")


def export(result: Result) -> None:
    typer.echo(f"Exported the models to {result['out']}")
    for each in result["tasks"].values() if "tasks" in result else [result]:
        if each["equation"]:
            typer.echo(f"The equation of the logistic model: {each['equation']}")


def annotate(result: Result) -> None:
    typer.echo(f"Found {result['mentions']:,} mentions and {result['pairs']:,} pairs in {result['annotated']:,} notes")
    print_table(result["kinds"], ["kind", "present", "absent", "possible", "hypothetical", "someone_else"])
    _ledger(result)
    if "store" in result:
        events, drugs = result["store"]["events"], result["store"]["drugs_already_recorded"]
        typer.echo(f"\nThe store now has {events:,} events from notes. It had {drugs:,} more drugs on record already")
    typer.echo(f"\nFacts: {result['out']}" + (f"\nView: {result['view']}" if result["view"] else ""))


def screen(result: Result) -> None:
    typer.echo(f"Listed {result['listed']:,} of {result['stays']:,} stays, from {result['clinical_notes']:,} notes")
    kinds = result["scoring"]["kinds"]
    lines = [{"strongest_evidence": kinds[kind]["meaning"], **line} for kind, line in result["by_strongest"].items()]
    print_table([line for line in lines if line["stays"]], ["stays", "strongest_evidence"])
    _ledger({**result, "ledger": [line for line in result["ledger"] if line["set_aside"]]})
    typer.echo(f"\nList: {result['list']}\nReport: {result['report']}")


def _ledger(result: Result) -> None:
    lines = [
        {**line, "set_aside": "; ".join(f"{count:,} {reason}" for reason, count in line["set_aside"].items())}
        for line in result["ledger"]
    ]
    print_table(lines, [*["export"] * any("export" in line for line in lines), "table", "read", "stored", "set_aside"])
    print_notes(result["notes"])
