"""The terms that annotation looks for: the built-in ones, or the user's."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from daachorse import CharwiseDoubleArrayAhoCorasick

from adverso.errors import AdversoError
from adverso.text.dictionary import cache, packages
from adverso.text.dictionary.index import Index, Sense, build_index, senses_in
from adverso.text.dictionary.words import Term
from adverso.text.garbage import without_collection

if TYPE_CHECKING:
    from adverso.sources.reading import Reading

BUILT_IN = "built-in"


class Dictionary:
    """`notices` says what was left out of the user's files. A dictionary can be handed to another process."""

    def __init__(self, index: Index) -> None:
        self._index, self.notices = index, index.notices
        self._senses: dict[int, list[Sense]] = {}

    @classmethod
    def built_in(cls) -> "Dictionary":
        return cls.read([BUILT_IN])

    @classmethod
    @without_collection()
    def read(cls, paths: Path | str | Sequence[Path | str], reading: "Reading | None" = None) -> "Dictionary":
        """Tables, OMOP vocabulary folders, MRCONSO.RRF or the word `built-in`. Of equal terms the first counts."""
        given = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)] or [Path(BUILT_IN)]
        sources = [None if str(path).lower() == BUILT_IN else path.expanduser() for path in given]
        files = [file for source in sources for file in _files(source)]
        place = cache.place(files, reading.model_dump_json() if reading else "")
        if not (index := cache.load(place)):
            notices: list[str] = []
            index = build_index([term for source in sources for term in _terms(source, reading, notices)], notices)
            if not index.entries:
                raise AdversoError(f"{given[0]}: it has no terms to look for. {' '.join(index.notices) or 'Add some.'}")
            cache.save(place, index)
        return cls(index)

    @cached_property
    def automaton(self) -> CharwiseDoubleArrayAhoCorasick:
        """Finds folded terms, and gives the number of each one's key."""
        return CharwiseDoubleArrayAhoCorasick.deserialize(self._index.automaton)

    def senses(self, key: int) -> list[Sense]:
        if key not in self._senses:
            self._senses[key] = senses_in(self._index.entries[key])
        return self._senses[key]

    def __len__(self) -> int:
        """How many spellings it tells apart."""
        return len(self._index.entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._index,)


# The readers of tables are imported late, so that the built-in dictionary starts without them.
def _files(source: Path | None) -> list[Path]:
    if source is None:
        return packages.files()
    from adverso.text.dictionary.readers import files_of

    return files_of(source)


def _terms(source: Path | None, reading: "Reading | None", notices: list[str]) -> list[Term]:
    if source is None:
        return packages.built_in_terms()
    from adverso.text.dictionary.readers import Reading, read_terms

    return read_terms(source, reading or Reading(), notices)
