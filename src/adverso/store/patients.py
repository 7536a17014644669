"""What follows from a patient's id: their part of the split, and how a model remembers having seen them."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

_PART_ENDS = {"train": 0.7, "validation": 0.8, "test": 1.0}
_MOST_GROUPS = 1024
_BEYOND_CHANCE = 4.2  # standard errors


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


def sketch(subjects: pa.Table) -> list[int]:
    """Sums of plus or minus one over groups of ten patients or more. They tell a store again, but no one patient."""
    return _signed_sums(fingerprints(subjects), min(_MOST_GROUPS, len(subjects) // 10)).tolist()


def shares_patients(subjects: pa.Table, known: list[int]) -> bool:
    """Whether many of these patients are in a sketch. The sums of strangers are uncorrelated with it."""
    own, theirs = _signed_sums(fingerprints(subjects), len(known)), np.array(known, float)
    return bool(own @ theirs * np.sqrt(len(known)) > _BEYOND_CHANCE * np.linalg.norm(own) * np.linalg.norm(theirs))


def _signed_sums(numbers: np.ndarray, groups: int) -> np.ndarray:
    signs = np.where(numbers >> 63, 1, -1)
    return np.bincount((numbers % max(groups, 1)).astype(np.int64), signs, groups)[:groups].astype(np.int64)
