"""What follows from a patient's id: their part of the split, and how a model remembers having seen them."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

_PART_ENDS = {"train": 0.7, "validation": 0.8, "test": 1.0}


def digests(texts: Iterable[str]) -> np.ndarray:
    """The first eight bytes of each text's SHA-256, as a big-endian number."""
    joined = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(joined, dtype=">u8").astype(np.uint64)


def splits(source_ids: Iterable[str]) -> np.ndarray:
    """`train`, `validation` or `test` for each of the user's ids."""
    inner_ends = list(_PART_ENDS.values())[:-1]
    return np.array(list(_PART_ENDS))[np.searchsorted(inner_ends, digests(source_ids) / 2.0**64, side="right")]


def fingerprints(subjects: pa.Table) -> np.ndarray:
    """A number that follows a patient into any later export, and differs from that of another hospital's patient 1."""
    columns = (subjects[name].cast(pa.string()).to_pylist() for name in ("source_id", "birth", "sex"))
    return digests(f"{source_id}|{birth}|{sex}" for source_id, birth, sex in zip(*columns, strict=True))
