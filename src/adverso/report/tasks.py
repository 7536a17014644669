"""The report of a run with several tasks."""

from pathlib import Path

from adverso.report.conclusion import Finding
from adverso.report.export import export
from adverso.report.html import write_page
from adverso.report.model_tables import flattened
from adverso.report.ranking import comparison_findings, comparison_section
from adverso.report.section import Section
from adverso.report.small_counts import NOTE
from adverso.report.tables import Cell, Row, Table, estimate_cell
from adverso.report.wording import DASH, SYNTHETIC, Results, capital, count, counted, decimal, fine, listed, model_label

_NAMED = 5


def task_conclusion(results: Results) -> list[str]:
    sentences = [sentence for finding in _findings(results) for sentence in finding.sentences]
    return [SYNTHETIC, *sentences] if results["data"]["synthetic"] else sentences


def write_task_report(results: Results, path: Path) -> None:
    sections = [
        Section("conclusion", "Conclusion"),
        Section("tasks", "The tasks", [_tasks(results), _evidence(results), _skipped(results)]),
        *([comparison_section(results)] if len(results["comparison"]["methods"]) > 1 else []),
        Section("task_method", "How it was done", [_settings(results)]),
    ]
    export(sections, path.parent)
    frame = {"heading": "Miscoded adverse drug events", "title": results["study"]["title"] or "Suspected missed cases"}
    write_page(
        "page.html", path, results, frame=frame, sections=sections, findings=_findings(results), cohort={"warnings": ()}
    )


def _findings(results: Results) -> list[Finding]:
    tasks, skipped = results["tasks"], results["skipped"]
    useful = {task: line for task, line in tasks.items() if line["better_than_chance"]}
    ran = [f"Tasks that were run: {len(tasks)}."]
    ran += [f"Skipped, for too few cases or controls: {len(skipped)}."] * bool(skipped)
    models = ["No task's model did better than chance, so nobody is listed as a suspected miss."]
    if useful:
        aurocs = sorted(decimal(line["test"]["auroc"]["value"]) for line in useful.values())
        span = aurocs[0] if aurocs[0] == aurocs[-1] else f"{aurocs[0]} to {aurocs[-1]}"
        models = [
            f"In {len(useful)} of {len(tasks)}, the model tells drug-caused cases from their controls better than "
            f"chance (AUROC {span}; 0.5 is chance and 1 is perfect)."
        ]
    coded_as = "a related diagnosis" if results["study"]["design"] == "published" else "the plain disease"
    suspected = [
        f"In those tasks, {counted(results['suspected_patients'], 'patient')} who were coded with "
        f"{coded_as} look like the drug-caused cases. suspected.csv ranks them, with the reasons.",
        "A score is the chance of being coded as drug-caused, and not that of a drug being the cause. Only a review "
        "of the record can confirm a case.",
    ]
    leaking = [f"{task} ({'; '.join(line['give_aways'])})" for task, line in tasks.items() if line["give_aways"]]
    warning = f"A single feature nearly gives the label away in {listed(leaking[:_NAMED] or [''])}. Check it."
    findings = [
        Finding("Tasks", ran),
        Finding("Failed checks", [warning] * bool(leaking), warns=True),
        Finding("Models", models),
        Finding("Suspected", suspected * bool(useful)),
        Finding("Comparison", comparison_findings(results)),
    ]
    return [finding for finding in findings if finding.sentences]


def _named(task: str, name: str) -> Cell:
    return Cell(capital(name), task if task != name else "")


def _tasks(results: Results) -> Table:
    validated = any(line["as_it_came"] for line in results["tasks"].values())
    rows: list[Row] = [
        [
            _named(task, line["name"]),
            model_label(line["selected"]),
            *map(count, (line["cases"], line["controls"])),
            *([estimate_cell(line["as_it_came"], fine)] if validated else []),
            *(estimate_cell(line["test"][measure], fine) for measure in ("auroc", "auprc")),
            count(line["suspected"]) if line["better_than_chance"] else Cell(DASH, "no better than chance", wraps=True),
        ]
        for task, line in results["tasks"].items()
    ]
    columns: Row = [
        "Task",
        "Selected model",
        "Cases",
        "Controls",
        *([Cell("AUROC", "as it came")] if validated else []),
    ]
    note = "Where folds chose their models, the figures are those of their own choices, free of selection bias."
    return Table("tasks", "Each task's result", [*columns, "AUROC", "AUPRC", "Suspected"], rows, note, text_columns=2)


def _evidence(results: Results) -> Table:
    rows: list[Row] = [
        [
            Cell(task, f"{line['folder']}/report.html", wraps=True),
            "; ".join(line["relies_on"]) or DASH,
            "; ".join(line["failed_checks"]) or DASH,
        ]
        for task, line in results["tasks"].items()
    ]
    columns = ["Task, and its full report", "The model relies most on", "Checks not passed"]
    return Table("task_evidence", "What stands behind each result", columns, rows, text_columns=3)


def _skipped(results: Results) -> Table:
    rows: list[Row] = [
        [_named(each["task"], each["name"]), count(each["cases"]), count(each["controls"])]
        for each in results["skipped"]
        if each["cases"] or each["controls"]
    ]
    note = f"A task needs {results['study']['min_cases']} cases, and as many controls. {NOTE}"
    if absent := [each["task"] for each in results["skipped"] if not each["cases"] and not each["controls"]]:
        rows.append([", ".join(absent), "0", "0"])
    return Table("skipped", "Skipped tasks", ["Task", "Cases", "Controls"], rows, note)


def _settings(results: Results) -> Table:
    shown = {key: value for key, value in results["study"].items() if key not in ("events", "variations", "trajectory")}
    return Table("settings", "Study settings", ["Setting", "Value"], list(flattened(shown)), text_columns=2)
