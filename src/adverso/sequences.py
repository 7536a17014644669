"""Token sequences of any length, stored end to end: what features hand to the trajectory transformer."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adverso.ragged import offsets_of, spans

SPECIAL_TOKENS = ("[PAD]", "[MASK]", "[UNK]", "[CLS]", "[SEP]", "[FEMALE]", "[MALE]")
PAD, MASK, UNKNOWN, CLS, SEP, FEMALE, MALE = range(len(SPECIAL_TOKENS))
DOMAINS = ("special", "condition", "drug", "measurement", "procedure", "other")
UNKNOWN_AGE = 179  # the last row of the published table of ages
HEADER = 2  # every sequence opens with [CLS] and the sex


@dataclass(frozen=True)
class Sequences:
    """Sequence `i` is `offsets[i]:offsets[i + 1]` of each other array.

    It reads [CLS], the sex, each day's events and a [SEP], and then a last [SEP] that stands at the prediction time.
    """

    offsets: np.ndarray
    tokens: np.ndarray
    domains: np.ndarray  # indices into DOMAINS; an unknown code keeps its domain
    ages: np.ndarray  # whole years
    days_before: np.ndarray  # calendar days until the prediction

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, indices: np.ndarray | slice) -> Self:
        lengths = self.offsets[1:][indices] - self.offsets[:-1][indices]
        return self._gather(spans(self.offsets[:-1][indices], lengths), lengths)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.offsets, self.tokens, self.domains, self.ages, self.days_before

    def without_day_separators(self) -> Self:
        kept = self.tokens != SEP
        kept[self.offsets[1:] - 1] = True
        return self._gather(kept, np.diff(offsets_of(kept)[self.offsets]))

    def newest(self, limit: int) -> Self:
        """Each sequence cut to `limit` tokens: its header, and the end of the rest."""
        body = np.minimum(self.lengths, limit) - HEADER
        return self._with_headers(np.arange(len(self)), self.offsets[1:] - body, body)

    def pieces(self, limit: int) -> Self:
        """Each history in disjoint pieces of at most `limit` tokens, each with the header, and no prediction time."""
        room, body = limit - HEADER, self.lengths - HEADER - 1
        counts = -(-body // room)
        owners = np.repeat(np.arange(len(self)), counts)
        skipped = spans(np.zeros_like(counts), counts) * room
        return self._with_headers(
            owners, self.offsets[owners] + HEADER + skipped, np.minimum(body[owners] - skipped, room)
        )

    def _with_headers(self, owners: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Self:
        both_starts = np.column_stack([self.offsets[owners], starts]).ravel()
        both_lengths = np.column_stack([np.full_like(lengths, HEADER), lengths]).ravel()
        cut = self._gather(spans(both_starts, both_lengths), lengths + HEADER)
        # The header is dated like the first token that remains, so that nothing shows of what was cut.
        for array in (cut.ages, cut.days_before):
            for place in range(HEADER):
                array[cut.offsets[:-1] + place] = array[cut.offsets[:-1] + HEADER]
        return cut

    def _gather(self, places: np.ndarray, lengths: np.ndarray) -> Self:
        return type(self)(offsets_of(lengths), *(array[places] for array in self.arrays[1:]))
