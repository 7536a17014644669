"""Find the document of each label in a store."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adverso.cohorts.cohort import Cohort
from adverso.cohorts.eligibility import Eligibility
from adverso.cohorts.labelled.table import row_error
from adverso.cohorts.notes.classes import task_of
from adverso.cohorts.notes.documents import DOCUMENTS, documents_of, is_blank, require_notes
from adverso.cohorts.notes.eligible import IneligibleDocuments, document_steps
from adverso.cohorts.notes.labelled import LabelledDocuments, Task
from adverso.cohorts.notes.labels import read_document_labels
from adverso.errors import AdversoError
from adverso.sources.tables import Reading
from adverso.store.store import Shard, Store

_STEPS = {"unlabelled": "No label", "no_document": "The labelled document is missing or blank"}
_ANYONE = Eligibility()


def labelled_documents(
    store: Store,
    labels: Path,
    reading: Reading,
    *,
    tasks: Sequence[str] = (),
    negative: str | None = None,
    positive: str | None = None,
    eligibility: Eligibility = _ANYONE,
) -> LabelledDocuments:
    """In order of patient and id, whatever the order of the labels and the number of shards."""
    given = read_document_labels(labels, reading, tasks, negative, positive)
    require_notes(store)
    key, ids = given.key, given.rows["id"].combine_chunks()
    if store.manifest["format"] == "texts":
        ids = pc.replace_substring_regex(ids, r"(?i)\.txt$", "")
    found = _documents(store, key, ids, eligibility)
    if not len(found):
        raise AdversoError(f"{labels}: no row's {key} is that of a note in the data. Write ids as the notes do.")
    places = pc.index_in(found["id"], ids).to_numpy()
    rows = given.rows.take(places)
    _refuse_differences(labels, rows, found["id"], found["subject_id"], f"its {key} belongs to two patients")
    patients, warnings = _patients(found["subject_id"], rows["patient"], labels)
    has_own_split = rows["split"].null_count == 0
    splits = rows["split"] if has_own_split else store.about(patients)["split"]
    cause = "another row puts the same patient in another split, which would flatter the models"
    _refuse_differences(labels, rows, patients, splits, cause)

    def tasks_of(places: np.ndarray) -> dict[str, Task]:
        return {
            task: task_of([words[place] for place in places], given.spellings[task], negative, positive)
            for task, words in given.words.items()
        }

    lost = np.delete(given.rows["position"].to_numpy(), places)
    steps, stays = _STEPS | document_steps(eligibility), found["step"].is_null().to_numpy()
    everyone = _everyone(store, patients, found["step"], tasks_of(places), len(lost), steps)
    if not stays.any():
        raise AdversoError(f"{labels}: no document remains after the step '{everyone.emptied_by()}'. Loosen that rule.")
    columns = {"subject_id": patients, "id": found["id"], "split": splits, "weight": rows["weight"].fill_null(1.0)}
    columns |= {"text": found["text"], "note_ids": found["note_ids"], "stored_subject_id": found["subject_id"]}
    return LabelledDocuments(
        key,
        pa.table(columns).filter(stays),
        tasks_of(places[stays]),
        has_own_split,
        pc.count_distinct(rows["weight"].filter(stays)).as_py() > 1,  # equal weights undo no sampling
        everyone.attrition(),
        (*given.warnings, *warnings, *_unused(labels, key, lost)),
    )


def _unused(path: Path, key: str, positions: np.ndarray) -> list[str]:
    if not len(positions):
        return []
    return [
        f"{len(positions):,} rows of {path.name} are not used, since no note with text has their {key}. The first is "
        f"at about row {positions.min() + 1:,} under the header."
    ]


def _documents(store: Store, key: str, ids: pa.Array, eligibility: Eligibility) -> pa.Table:
    def find(shard: Shard) -> pa.Table:
        found = pa.concat_tables([DOCUMENTS.empty_table(), *documents_of(shard, key, ids)])
        return found.append_column("step", IneligibleDocuments(eligibility, shard, key).steps_of(found))

    found = pa.concat_tables(store.map("Finding the labelled documents", find))
    return found.filter(pc.invert(is_blank(found))).sort_by([("subject_id", "ascending"), ("id", "ascending")])


def _refuse_differences(
    path: Path, rows: pa.Table, same: pa.ChunkedArray, differing: pa.ChunkedArray, cause: str
) -> None:
    groups = pa.table({"same": same, "differing": differing, "position": rows["position"]}).group_by("same")
    groups = groups.aggregate([("differing", "count_distinct"), ("position", "max")])
    if len(clashing := groups.filter(pc.field("differing_count_distinct") > 1)):
        raise row_error(path, pc.min(clashing["position_max"]).as_py(), cause)


def _patients(stored: pa.ChunkedArray, named: pa.ChunkedArray, path: Path) -> tuple[pa.ChunkedArray, list[str]]:
    """The labels may know that documents are one patient's where the notes don't say, as with a folder of files."""
    if named.null_count == len(named):
        return stored, []
    from scipy.sparse import coo_array, csgraph

    subjects, numbers = np.unique(stored.to_numpy(), return_inverse=True)
    has_name = named.is_valid().to_numpy()
    firsts = pc.index_in(named.drop_null(), named).to_numpy()
    links = coo_array((np.ones(len(firsts)), (numbers[has_name], numbers[firsts])), shape=(len(subjects),) * 2)
    count, groups = csgraph.connected_components(links, directed=False)
    warning = (
        f"The subject_id in {path.name} joins documents that the data gives to different patients. They are kept in "
        "one part of the split, under the id of the first."
    )
    leaders = subjects[np.unique(groups, return_index=True)[1]]
    return pa.chunked_array([leaders[groups[numbers]]]), [warning] if count < len(subjects) else []


def _everyone(
    store: Store,
    patients: pa.ChunkedArray,
    unmet: pa.ChunkedArray,
    tasks: dict[str, Task],
    lost: int,
    described: dict[str, str],
) -> Cohort:
    """A case is a document with any class but the negative, in a task that has one."""
    is_case = np.zeros(len(patients), bool)
    for task in tasks.values():
        if task.negative is not None:
            is_case |= (task.labels >= 0) & (task.labels != task.negative)
    others = store.subjects["subject_id"].filter(pc.invert(pc.is_in(store.subjects["subject_id"], patients)))
    steps = np.repeat(np.array([None, "no_document", "unlabelled"]), [len(patients), lost, len(others)])
    candidates = {
        "subject_id": pa.chunked_array([*patients.chunks, pa.nulls(lost, pa.int64()), *others.chunks]),
        "prediction_time": pa.array(np.zeros(len(steps)), mask=steps == "unlabelled"),  # only counted
        "has_outcome": np.pad(is_case, (0, lost + len(others))),
        "step": pa.chunked_array([*unmet.chunks, pa.array(steps[len(patients) :], pa.string())]),
    }
    return Cohort(pa.table(candidates), described)
