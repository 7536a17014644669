"""Screen a source, and write the run folder."""

from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from adverso import __version__
from adverso.cluster import on_cluster
from adverso.errors import AdversoError
from adverso.outputs import Draft, PathLike, whole_folder, write_json, write_manifest
from adverso.progress import Progress
from adverso.report.screen import write_screen_report
from adverso.report.screen_list import MOST_ROWS, write_list
from adverso.runs.screen import evidence
from adverso.runs.screen.from_codes import code_evidence, has_known_diagnoses, share_not_icd
from adverso.runs.screen.from_notes import note_evidence
from adverso.runs.screen.stays import Ranking
from adverso.sources.reading import Reading
from adverso.store.store import Store
from adverso.table_files import write_parts
from adverso.text.annotator import Annotator, AnnotatorFiles
from adverso.text.notes import Notes, open_notes
from adverso.text.workers import annotate_notes
from adverso.workers import check_workers

FORMAT_VERSION = 1
LIST_FILE, STAYS_FILE, EVIDENCE_FILE, REPORT_FILE = "suspected.xlsx", "stays.parquet", "evidence.parquet", "report.html"
UNLISTED_FILE = "unlisted.parquet"

_ABOUT = "It lists suspected reactions, and has no model to apply, test or export."
_SCORING = {
    "kinds": {name: kind._asdict() for name, kind in evidence.KINDS.items()},
    "possible": evidence.POSSIBLE,
    "historical": evidence.HISTORICAL,
    "each_further": evidence.EACH_FURTHER,
}


def screen(
    source: PathLike,
    out: PathLike,
    *,
    dictionary: PathLike | list[PathLike] | None = None,
    rules: PathLike | None = None,
    mapping: PathLike | None = None,
    encoding: str | None = None,
    dates: str | None = None,
    keep_going: bool = False,
    workers: int | None = None,
    force: bool = False,
    cluster: str | None = None,
) -> dict[str, Any]:
    """Rank stays by their evidence of a drug reaction. Returns the totals of `metrics.json`, and the files' paths."""
    reading = Reading.checked({"encoding": encoding, "dates": dates, "keep_going": keep_going}, "screen")
    check_workers(workers, cluster)
    files, notices = AnnotatorFiles.given(dictionary, rules, reading), list[str]()
    inputs = [Path(each) for each in (source, *files.paths, mapping) if each]
    with on_cluster(cluster), whole_folder(out, job={}, force=force, inputs=inputs) as draft:
        annotator = files.load(notices)
        with open_notes(source, reading, mapping=mapping, may_be_empty=True) as notes:
            store = notes.store
            has_codes = store is not None and has_known_diagnoses(store)
            if store and not (has_codes or store.manifest["clinical_notes"]):
                raise AdversoError(
                    f"{source}: it has no notes, and no ICD diagnoses, so there is nothing to screen. "
                    "Add a table of note_id and text, or give codes like ICD10/T88.7."
                )
            totals = _rank(notes, annotator, workers, draft)
            remarks = _remarks(store, has_codes, totals)
        stays, found = (_first_rows(draft.result / name, MOST_ROWS + 1) for name in (STAYS_FILE, EVIDENCE_FILE))
        if max(len(stays), len(found)) > MOST_ROWS:
            remarks.append(f"A sheet of the Excel list ends at {MOST_ROWS:,} rows. The Parquet files hold all.")
        metrics = {
            "kind": "screen",
            "version": __version__,
            "source": store.manifest["source"] if store else Path(source).resolve().name,
            "synthetic": bool(store and store.manifest["synthetic"]),
            **totals,
            "scoring": _SCORING,
            "dictionary": [each.name for each in files.terms],
            "rules": Path(rules).name if rules else None,
            "ledger": notes.ledger,
            "notes": [*notes.remarks, *notices, *remarks],
        }
        write_list(draft.result / LIST_FILE, stays, found, metrics, draft.work)
        write_screen_report(metrics, draft.result / REPORT_FILE)
        write_json(draft.result / "metrics.json", metrics)
        write_manifest(draft.result, "screen", FORMAT_VERSION, about=_ABOUT, store=store.id if store else None)
    return metrics | {"out": str(out), "list": str(Path(out) / LIST_FILE), "report": str(Path(out) / REPORT_FILE)}


def _rank(notes: Notes, annotator: Annotator, workers: int | None, draft: Draft) -> dict[str, Any]:
    """Write the three tables, and return their totals."""
    progress, count = Progress("Reading notes", notes.expected), 0
    with closing(Ranking(notes.store, draft.work / "spill")) as ranking:
        for part in annotate_notes(notes, note_evidence, annotator, workers):
            ranking.add(part)
            count += len(part.screened)
            progress.advance(len(part.screened))
        for part in code_evidence(notes.store) if notes.store else ():
            ranking.add(part)
        totals = ranking.finish()
        tables = {STAYS_FILE: ranking.stays(), EVIDENCE_FILE: ranking.evidence(), UNLISTED_FILE: ranking.unlisted()}
        for name, parts in tables.items():
            write_parts(draft.result / name, ".parquet", parts)
    return {"clinical_notes": count, **totals}


def _first_rows(path: Path, count: int) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return pa.Table.from_batches(islice(file.iter_batches(count), 1), file.schema_arrow)


def _remarks(store: Store | None, has_codes: bool, totals: dict[str, Any]) -> list[str]:
    remarks = []
    if store and not store.manifest["clinical_notes"]:
        remarks.append("There are no notes, so only diagnosis codes were screened. Many reactions are never coded.")
    if not has_codes:
        remarks.append("There are no ICD diagnoses, so only notes were screened.")
    elif store and (share := share_not_icd(store)) >= 0.01:
        remarks.append(
            f"{share:.0%} of the diagnoses have no ICD code. Those count only where the store's vocabulary puts them "
            "under SNOMED CT's adverse reactions or poisonings."
        )
    if totals["without_visit_id"]:
        remarks.append(
            "Some listed visits have no id, since a store keeps ids that are text only with notes. "
            "Find those by patient and date."
        )
    return remarks
