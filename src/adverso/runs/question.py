"""A study's concept sets, spelled out as codes."""

from typing import TYPE_CHECKING, Self

from adverso.settings import Settings
from adverso.store.code_sets import CodeSet
from adverso.store.store import Store

if TYPE_CHECKING:
    from adverso.runs.study import Study


class Question(Settings):
    sets: dict[str, CodeSet]  # by the study's key
    hidden: CodeSet

    @classmethod
    def of(cls, study: "Study", store: Store) -> Self:
        hidden = study.features.exclude.resolve(store) if study.features.exclude else CodeSet()
        return cls(sets={key: concepts.resolve(store) for key, concepts in study.concept_sets().items()}, hidden=hidden)

    @property
    def named(self) -> set[str]:
        return {code for each in (*self.sets.values(), self.hidden) for code in (*each.included, *each.excluded)}

    def joined(self, other: "Question") -> "Question":
        """The same question with the codes of another store added."""
        sets = {key: codes.joined(other.sets[key]) for key, codes in self.sets.items()}
        return Question(sets=sets, hidden=self.hidden.joined(other.hidden))

    def without(self, codes: set[str]) -> "Question":
        sets = {key: named.without(codes) for key, named in self.sets.items()}
        return Question(sets=sets, hidden=self.hidden.without(codes))
