"""Token sequences of any length, stored end to end: what features hand to the trajectory transformer."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from adverso.ragged import offsets_of, spans

SPECIAL_TOKENS = ("[PAD]", "[MASK]", "[UNK]", "[CLS]", "[SEP]", "[FEMALE]", "[MALE]")
PAD, MASK, UNKNOWN, CLS, SEP, FEMALE, MALE = range(len(SPECIAL_TOKENS))
DOMAINS = ("special", "condition", "drug", "measurement", "procedure", "other")
UNKNOWN_AGE = 179  # the last row of the published table of ages
HEADER = 2  # every sequence opens with [CLS] and the sex
COLUMNS = ("tokens", "domains", "ages", "days_before")


@dataclass(frozen=True)
class Sequences:
    """Sequence `i` is `offsets[i]:offsets[i + 1]` of each other array.

    It reads [CLS], the sex, each day's events and a [SEP], and then a last [SEP] that stands at the prediction time.
    A whole hospital's may lie on disk. So take the columns only of a batch, or of each of the `parts`.
    """

    offsets: np.ndarray
    tokens: np.ndarray
    domains: np.ndarray  # indices into DOMAINS; an unknown code keeps its domain
    ages: np.ndarray  # whole years
    days_before: np.ndarray  # calendar days until the prediction

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, indices: np.ndarray | slice) -> "Sequences":
        lengths = self.offsets[1:][indices] - self.offsets[:-1][indices]
        return self._gather(spans(self.offsets[:-1][indices], lengths), lengths)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.offsets, self.tokens, self.domains, self.ages, self.days_before

    @property
    def in_memory(self) -> "Sequences":
        return self

    def parts(self) -> Iterator[tuple[np.ndarray, "Sequences"]]:
        """Every sequence once, in any order: the numbers of some, and those in memory."""
        yield np.arange(len(self)), self

    def has_known_events(self) -> bool:
        return any(np.any(part.tokens >= len(SPECIAL_TOKENS)) for _, part in self.parts())

    def fingerprint(self) -> np.ndarray:
        """A few bytes that differ for other sequences."""
        digest = hashlib.sha256()
        for numbers, part in self.parts():
            for array in (numbers, *part.arrays):
                digest.update(np.ascontiguousarray(array).data)
        return np.frombuffer(digest.digest(), np.uint8)

    def without_day_separators(self) -> "Sequences":
        kept = self.tokens != SEP
        kept[self.offsets[1:] - 1] = True
        return self._gather(kept, np.diff(offsets_of(kept)[self.offsets]))

    def newest(self, limit: int) -> "Sequences":
        """Each sequence cut to `limit` tokens: its header, and the end of the rest."""
        body = np.minimum(self.lengths, limit) - HEADER
        return self._with_headers(np.arange(len(self)), self.offsets[1:] - body, body)

    def piece_counts(self, limit: int) -> np.ndarray:
        return -(-(self.lengths - HEADER - 1) // (limit - HEADER))

    def pieces(self, limit: int) -> "Sequences":
        """Each history in disjoint pieces of at most `limit` tokens, each with the header, and no prediction time."""
        room, body = limit - HEADER, self.lengths - HEADER - 1
        counts = self.piece_counts(limit)
        owners = np.repeat(np.arange(len(self)), counts)
        skipped = spans(np.zeros_like(counts), counts) * room
        return self._with_headers(
            owners, self.offsets[owners] + HEADER + skipped, np.minimum(body[owners] - skipped, room)
        )

    def _with_headers(self, owners: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> "Sequences":
        both_starts = np.column_stack([self.offsets[owners], starts]).ravel()
        both_lengths = np.column_stack([np.full_like(lengths, HEADER), lengths]).ravel()
        cut = self._gather(spans(both_starts, both_lengths), lengths + HEADER)
        # The header is dated like the first token that remains, so that nothing shows of what was cut.
        for array in (cut.ages, cut.days_before):
            for place in range(HEADER):
                array[cut.offsets[:-1] + place] = array[cut.offsets[:-1] + HEADER]
        return cut

    def _gather(self, places: np.ndarray, lengths: np.ndarray) -> "Sequences":
        return Sequences(offsets_of(lengths), *(array[places] for array in self.arrays[1:]))
