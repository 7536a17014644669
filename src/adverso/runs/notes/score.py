"""`score` for a notes run: every document of a hospital, in pieces that outlast a kill."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adverso.cluster import on_cluster
from adverso.cohorts.notes.documents import documents_of, is_blank, require_notes
from adverso.cohorts.notes.eligible import IneligibleDocuments, document_steps
from adverso.errors import AdversoError
from adverso.growing_table import GrowingTable
from adverso.outputs import Draft, PathLike, WriteError, manifest_file, resumable_file, whole_file
from adverso.progress import Progress
from adverso.runs.file_names import beside
from adverso.runs.notes.saved import stamps
from adverso.runs.notes.scorer import MEANINGS, NotesScorer
from adverso.sources import ledger
from adverso.sources.ingest import open_data
from adverso.store.database import connect
from adverso.store.store import Store
from adverso.table_files import write_parts
from adverso.workers import WorkerError, check_workers, on_all_cores

PIECE_CHARACTERS = 2_000_000
BLANK, NO_STAY = "The note is blank", "The note has no visit_id, and the run reads whole stays"

_CHARACTERS_A_DOCUMENT = 500  # what even the shortest costs
_PIECES_WORTH_WORKERS = 6
_SKIPPED = "skipped.parquet"
_SORT_MEMORY, _ROWS_AT_ONCE = "500MB", 50_000
_RANKED = """
select task, model, selected, subject_id, {key}, predicted, probability,
       rank() over (partition by task order by case_score desc) as rank, case_score, score_is,
       array_to_string(key_sentences, ' | ') as key_sentences,
       array_to_string(suspected_drugs, '; ') as suspected_drugs, in_training
from scores order by task, rank, subject_id, {key}
"""

Piece = tuple[Path, pa.Table]  # where its scores go, and its documents


def score_notes(
    run: PathLike, data: PathLike, path: Path, bundles: PathLike | None, workers: int | None, cluster: str | None = None
) -> dict[str, Any]:
    check_workers(workers, cluster)
    scorer, skipped_file = (
        NotesScorer(Path(run).resolve(), bundles and Path(bundles).resolve()),
        beside(path, "skipped"),
    )
    saved = scorer.saved
    with on_cluster(cluster), open_data(data) as store:
        require_notes(store)
        if not bundles:
            saved.require_own_bundles(store)
        job = {"store": [store.id, store.manifest["shards"]], "piece": PIECE_CHARACTERS}
        job |= {"files": stamps(scorer.run, saved.study.bundles, saved.study.dictionary)}
        with resumable_file(path, job=job) as draft:
            search = _Search(scorer, store, draft.work)
            search.finish(workers)
            totals = _write_ranked(search.pieces, scorer, draft, path)
            write_parts(draft.result / skipped_file.name, path.suffix, search.skipped())
        warnings = _import_warnings(store)
    if seen := search.in_training:
        warnings.append(
            f"{seen:,} of the documents are of patients whom the run learned from, so their scores flatter it. "
            "The column in_training marks them."
        )
    tasks = {
        task: {"model": each.selected, "threshold": each.threshold, "alerts": totals[task]}
        for task, each in saved.classifiers.items()
    }
    return {
        "out": str(path),
        "kind": "notes",
        "key": saved.key,
        "score_is": saved.score_is,
        "meaning": MEANINGS[saved.score_is],
        "tasks": tasks,
        "scored": search.documents,
        "resumed": search.resumed,
        "skipped": dict(search.reasons.most_common()),
        "warnings": warnings,
        "skipped_file": str(skipped_file),
    }


class _Search:
    """Goes through a store once. The same store is always cut into the same pieces."""

    def __init__(self, scorer: NotesScorer, store: Store, folder: Path) -> None:
        self._scorer, self._store, self._folder = scorer, store, folder
        self._progress = Progress("Scoring notes", store.manifest["clinical_notes"])
        self._eligibility = scorer.saved.eligibility_in(store)
        self.pieces: list[Path] = []
        self._skipped = GrowingTable(folder / _SKIPPED, _with_reason(store.blank_notes[:0], BLANK).schema)
        self.reasons = Counter[str]()
        self.documents = self.resumed = self.in_training = 0

    def finish(self, workers: int | None) -> None:
        landmark = manifest_file(self._scorer.run)
        done = on_all_cores(_scored, self._unscored(), lambda: self._scorer, workers, _PIECES_WORTH_WORKERS, landmark)
        try:
            with closing(self._skipped), closing(done):
                self._skip(self._store.blank_notes, BLANK)
                for path, rows, notes in done:
                    with whole_file(path) as partial:
                        pq.write_table(rows, partial)
                    self._progress.advance(notes)
        except WorkerError as error:
            raise WriteError(f"{error} The same command then goes on where this one stopped.") from error
        if not self.pieces and self._eligibility.rules:
            raise AdversoError(
                f"{self._store.manifest['source']}: none of its notes is eligible. The commonest reason is "
                f"'{self.reasons.most_common(1)[0][0]}'. Give data that has the records which 'eligibility' asks for."
            )
        if not self.pieces:
            lack = "a visit_id, and the run reads whole stays" if self._scorer.saved.key == "visit_id" else "any text"
            raise AdversoError(f"{self._store.manifest['source']}: none of its notes has {lack}. Add that column.")

    def skipped(self) -> Iterator[pa.Table]:
        """The notes that were left out, under the user's ids."""
        with pq.ParquetFile(self._folder / _SKIPPED) as file:
            for rows in chain([file.schema_arrow.empty_table()], map(file.read_row_group, range(file.num_row_groups))):
                yield self._store.with_own_ids(
                    rows if self._scorer.saved.key == "visit_id" else rows.drop_columns("visit_id")
                )

    def _skip(self, notes: pa.Table, reason: str) -> None:
        self._skipped.add(_with_reason(notes, reason))
        self.reasons += Counter({reason: len(notes)})

    def _unscored(self) -> Iterator[Piece]:
        for shard in self._store.shards():
            ineligible = IneligibleDocuments(self._eligibility, shard, self._scorer.saved.key)
            for documents in documents_of(shard, self._scorer.saved.key):
                documents = self._scorer.with_patients(self._store, self._usable(documents, ineligible))
                self.documents += len(documents)
                self.in_training += pc.sum(documents["in_training"], min_count=0).as_py()
                sizes = pc.binary_length(documents["text"]).to_numpy() + _CHARACTERS_A_DOCUMENT
                numbers = np.cumsum(sizes) // PIECE_CHARACTERS
                for number in np.unique(numbers):
                    self.pieces.append(path := self._folder / f"{len(self.pieces)}.parquet")
                    piece = documents.filter(numbers == number)  # a slice would be sent with all that it was cut from
                    if path.exists():
                        self.resumed += len(piece)
                        self._progress.advance(_note_count(piece))
                    else:
                        yield path, piece

    def _usable(self, documents: pa.Table, ineligible: IneligibleDocuments) -> pa.Table:
        steps = pc.if_else(is_blank(documents), "blank", ineligible.steps_of(documents))
        steps = pc.if_else(documents["id"].is_null(), "no_stay", steps)
        for step, reason in {"no_stay": NO_STAY, "blank": BLANK, **document_steps(self._eligibility)}.items():
            if len(gone := documents.drop_columns("text").filter(pc.equal(steps, step))):
                owners = gone.take(pc.list_parent_indices(gone["note_ids"]))
                notes = [owners["subject_id"], pc.list_flatten(gone["note_ids"]), owners["id"]]
                self._skip(pa.table(notes, ["subject_id", "note_id", "visit_id"]), reason)
        return documents.filter(steps.is_null())


def _scored(piece: Piece, scorer: NotesScorer) -> tuple[Path, pa.Table, int]:
    path, documents = piece
    return path, scorer.rows(documents), _note_count(documents)


def _note_count(documents: pa.Table) -> int:
    return len(pc.list_flatten(documents["note_ids"]))


def _with_reason(notes: pa.Table, reason: str) -> pa.Table:
    return notes.append_column("reason", pa.repeat(reason, len(notes)))


def _write_ranked(pieces: list[Path], scorer: NotesScorer, draft: Draft, path: Path) -> dict[str, int | None]:
    """Sorts on disk where it must. Returns how many documents each task predicts to be cases."""
    classifiers, predicted = scorer.saved.classifiers, Counter[tuple[str, str]]()
    batches = (batch for piece in pieces for batch in pq.read_table(piece, partitioning=None).to_batches())
    with closing(connect(draft.work / "spill")) as database:
        database.execute(f"set memory_limit = '{_SORT_MEMORY}'; set threads = 2")
        database.register("scores", pa.RecordBatchReader.from_batches(pq.read_schema(pieces[0]), batches))
        ranked = database.sql(_RANKED.format(key=scorer.saved.key))

        def parts() -> Iterator[pa.Table]:
            for batch in ranked.to_arrow_reader(_ROWS_AT_ONCE):
                classes = batch["predicted"].cast(pa.string())
                predicted.update(zip(batch["task"].to_pylist(), classes.to_pylist(), strict=True))
                yield pa.table(batch)

        write_parts(draft.result / path.name, path.suffix, parts())
    return {
        task: None
        if each.negative is None
        else sum(predicted[task, name] for name in each.classes if name != each.classes[each.negative])
        for task, each in classifiers.items()
    }


def _import_warnings(store: Store) -> list[str]:
    harmless = (ledger.EMPTY, ledger.REPEAT, ledger.HEADER, "no text")
    return [
        f"The import set aside {count:,} rows of {line['table']} ({reason}), which are not scored."
        for line in store.ledger
        if "note" in line["table"].lower()
        for reason, count in line["set_aside"].items()
        if reason not in harmless
    ]
