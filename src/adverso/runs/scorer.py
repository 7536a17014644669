"""A saved run and a store, made ready for each other."""

from datetime import date, datetime, time, timedelta

import pyarrow as pa

from adverso.cohorts.predict.build import PredictCohort
from adverso.errors import AdversoError
from adverso.runs.folder import SavedRun
from adverso.runs.question import Question
from adverso.runs.records import Records
from adverso.store.store import Store


class Scorer:
    def __init__(self, saved: SavedRun, opened: Store) -> None:
        self.saved, self.store = saved, saved.vocabulary.reopen(opened)
        self.question = saved.question.joined(Question.of(saved.study, self.store))

    def candidates(self, at: datetime | None, assume: str | int | None) -> PredictCohort:
        """Who can be scored. An assumed order is by default just after the records end."""
        assumed = None
        if assume is not None:
            assumed = self.saved.vocabulary.product_for(str(assume).strip(), self.store, self.question.exposure.codes)
            at = at or datetime.combine(self.store.extract_date + timedelta(days=1), time())
        return self.question.cohort(self.saved.study, at, assumed)

    def records(self, rows: pa.Table, store: Store | None = None) -> Records:
        """`store` is a part of the scorer's own that holds these rows' patients."""
        study = self.saved.study
        return Records(store or self.store, rows, study.features, self.question.hidden.codes, study.points)


def moment(at: str | date | None) -> datetime | None:
    """A date means the start of that day. A zone is dropped, since a store keeps the time on the wall clock."""
    if at is None:
        return None
    try:
        return datetime.fromisoformat(str(at).strip()).replace(tzinfo=None)
    except ValueError as error:
        raise AdversoError(f"--at: '{at}' is not a time. Write it as 2024-03-01 or '2024-03-01 08:30'.") from error
