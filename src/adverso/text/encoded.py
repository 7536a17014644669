"""What a worker hands back for `annotate`: a batch of notes in the forms that are written."""

from collections.abc import Container
from typing import NamedTuple

import orjson
import pyarrow as pa

from adverso.text.fhir import bundle
from adverso.text.fhir.resources import Style
from adverso.text.tables import mention_table, pair_table
from adverso.text.workers import Batch


class Encoded(NamedTuple):
    notes: int
    bundles: bytes
    mentions: pa.Table
    pairs: pa.Table
    shown: Batch


def encode(batch: Batch, style: Style, shown: Container[str]) -> Encoded:
    """The notes whose ids are among `shown` also come back whole."""
    bundles = (bundle(note, found, style) for note, found in batch)
    lines = b"".join(orjson.dumps(each, option=orjson.OPT_APPEND_NEWLINE) for each in bundles)
    whole = [(note, found) for note, found in batch if note.note_id in shown]
    return Encoded(
        len(batch), lines, mention_table(batch, quote=style.quote), pair_table(batch, quote=style.quote), whole
    )
