"""The command `annotate`: notes in; FHIR bundles, tables of facts and a page out."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from datetime import date
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from adverso.cluster import on_cluster
from adverso.errors import AdversoError
from adverso.growing_table import GrowingTable
from adverso.outputs import PathLike, has_manifest, whole_folder
from adverso.progress import Progress
from adverso.report.notes import MOST_NOTES, write_notes
from adverso.sources.tables import Reading
from adverso.store.database import MEMORY_LIMIT, connect
from adverso.text import tables
from adverso.text.annotator import AnnotatorFiles
from adverso.text.concepts import make_note_concepts
from adverso.text.encoded import Encoded, encode
from adverso.text.fhir.resources import Style
from adverso.text.note_nlp import write_note_nlp
from adverso.text.notes import open_notes
from adverso.text.workers import Batch, annotate_notes
from adverso.workers import check_workers

_BUNDLES, _MENTIONS, _PAIRS = "bundles.ndjson", "mentions.parquet", "pairs.parquet"
_NOTE_NLP, _VIEW = "note_nlp.csv", "notes.html"
_KINDS = """
select kind, count(*) as mentions, count(*) filter (experiencer <> 'patient') as someone_else, {}
from mentions group by kind order by kind
""".format(
    ", ".join(
        f"count(*) filter (experiencer = 'patient' and assertion = '{each}') as {each}"
        for each in ("present", "absent", "possible", "hypothetical")
    )
)


def annotate(
    notes: PathLike,
    out: PathLike,
    *,
    dictionary: PathLike | Sequence[PathLike] | None = None,
    rules: PathLike | None = None,
    no_text: bool = False,
    add_to_store: bool = False,
    encoding: str | None = None,
    dates: str | None = None,
    keep_going: bool = False,
    workers: int | None = None,
    force: bool = False,
    cluster: str | None = None,
) -> dict[str, Any]:
    """Find conditions, drugs and procedures in a table of notes, a folder of text files, a store or a source.

    Returns the counts, the ledger of a table and the path of the `view`. With `add_to_store`, `notes` is a store,
    which gains the patients' facts as events.
    """
    reading = Reading.checked({"encoding": encoding, "dates": dates, "keep_going": keep_going}, "annotate")
    check_workers(workers, cluster)
    if add_to_store and not has_manifest(notes):
        raise AdversoError(
            "--add-to-store needs a store. Import the notes with `adverso ingest`, and give that folder."
        )
    if add_to_store and Path(out).resolve().is_relative_to(Path(notes).resolve()):
        raise AdversoError(f"{out}: it is inside the store, which is written anew. Choose another folder.")
    files = AnnotatorFiles.given(dictionary, rules, reading)
    inputs, today = [notes, *files.paths], date.today()
    with on_cluster(cluster), ExitStack() as stack:
        if add_to_store:  # locked before it is read, so that no refresh comes between
            anew = stack.enter_context(whole_folder(notes, job={"notes": out}, force=True, inputs=inputs[1:]))
        draft = stack.enter_context(whole_folder(out, job={}, force=force, inputs=inputs))
        source = stack.enter_context(open_notes(notes, reading))
        annotator = partial(files.load, source.remarks)
        first = list(islice(source, 0 if no_text else MOST_NOTES))
        style = Style(not no_text, today, "ICD10" if files.terms else "ICD10CM")
        work = partial(encode, style=style, shown={note.note_id for note in first})
        with closing(annotate_notes(chain(first, source), work, annotator, workers)) as batches:
            counts, shown = _write(batches, draft.result, source.expected)
        database = stack.enter_context(closing(connect(draft.work / "spill")))
        database.execute(f"set memory_limit = '{MEMORY_LIMIT}'")
        make_note_concepts(database, draft.result / _MENTIONS, source.store)
        write_note_nlp(database, draft.result / _MENTIONS, draft.result / _NOTE_NLP, today)
        kinds = database.sql(_KINDS).to_arrow_table().to_pylist()
        result = {"out": str(out), "view": None, **counts, "kinds": kinds}
        result |= {"ledger": source.ledger, "notes": source.remarks}
        if not no_text:
            synthetic = bool(source.store and source.store.manifest["synthetic"])
            about = {"source": Path(notes).resolve().name, "synthetic": synthetic}
            write_notes(shown, counts | about, draft.result / _VIEW)
            result["view"] = str(Path(out) / _VIEW)
        if add_to_store and source.store:
            from adverso.text import store_events

            result["store"] = added = store_events.add_to_store(database, source.store, anew)
            if added["undated_notes"]:
                source.remarks.append(f"{added['undated_notes']:,} notes have no time, so their facts were not added.")
    return result


def _write(batches: Iterable[Encoded], folder: Path, expected: int) -> tuple[dict[str, int], Batch]:
    """Write the bundles, mentions and pairs. Returns their counts, and the notes to show."""
    progress, notes, shown = Progress("Annotating notes, of an estimated total", expected), 0, Batch()
    with (
        (folder / _BUNDLES).open("wb") as bundles,
        closing(GrowingTable(folder / _MENTIONS, tables.MENTIONS)) as mentions,
        closing(GrowingTable(folder / _PAIRS, tables.PAIRS)) as pairs,
    ):
        for batch in batches:
            bundles.write(batch.bundles)
            mentions.add(batch.mentions)
            pairs.add(batch.pairs)
            shown += batch.shown[: MOST_NOTES - len(shown)]
            notes += batch.notes
            progress.advance(batch.notes)
    return {"annotated": notes, "mentions": mentions.count, "pairs": pairs.count}, shown
