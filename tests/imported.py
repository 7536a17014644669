"""Small tables written in a test, imported, and read back."""

from datetime import datetime
from inspect import cleandoc

import pyarrow.parquet as pq

import adverso
from adverso.store.store import Store


def end_of(*day):
    return datetime(*day, 23, 59, 59, 999999)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(cleandoc(text) + "\n", encoding="utf-8")
    return folder


def ingest(folder, source, mapping=None, **options):
    """`source` is a path or the texts of files, and `mapping` a path or a text."""
    source = write(folder / "source", source) if isinstance(source, dict) else source
    mapping = write(folder, {"mapping.yaml": mapping}) / "mapping.yaml" if isinstance(mapping, str) else mapping
    return Imported(folder / "store", adverso.ingest(source, folder / "store", mapping=mapping, **options))


class Imported:
    def __init__(self, path, result):
        store = Store(path)
        self.path, self.id, self.told = path, store.id, " ".join(result["notes"])
        self.ledger = {entry["table"]: (entry["read"], entry["set_aside"]) for entry in result["ledger"]}
        self._subjects = store.subjects.to_pylist()
        self._ids = {row["subject_id"]: row["source_id"] for row in self._subjects}
        self.codes = set(store.codes["code"].to_pylist())

    def _rows(self, folder, filters=None):
        rows = pq.read_table(self.path / folder, filters=filters).to_pylist()
        return [row | {"patient": self._ids[row["subject_id"]]} for row in rows]

    def of(self, code, *columns):
        return [tuple(map(row.__getitem__, columns)) for row in self._rows("data", [("code", "=", code)])]

    def people(self, *columns):
        return {row["source_id"]: tuple(map(row.__getitem__, columns)) for row in self._subjects}

    def notes(self, *columns):
        return {row["note_id"]: tuple(map(row.__getitem__, columns)) for row in self._rows("notes")}
