"""Who may give which verdict, who may see it, and what it does to its case.

A case goes new → started → decided, or through disputed. Writers take turns (see `Database.writing`), so a case
can't change between being read and being written here.
"""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, RowMapping, and_, exists, func, or_, select

from adverso.errors import AdversoError
from adverso.service.database.connection import Database, now
from adverso.service.database.tables import cases, queues, users, verdicts
from adverso.service.review import audit
from adverso.service.review.agreement import agree
from adverso.service.review.checks import checked
from adverso.service.review.history import (
    DECIDED,
    Decided,
    SavedVerdict,
    blind_pairs,
    decided,
    histories,
    is_number,
    latest,
    result,
)
from adverso.service.review.people import User
from adverso.service.review.verdict import Verdict

__all__ = [
    "DECIDED",
    "Decided",
    "SavedVerdict",
    "Standing",
    "awaits",
    "blind_pairs",
    "decided",
    "next_case",
    "save_verdict",
    "set_reviewers",
    "standing",
]

PENDING = ("new", "started")
NEEDS_A_THIRD = "You gave one of the two verdicts that disagree, so a third person settles this case."
IS_DECIDED = (
    "This case is decided. Whoever decided it alone can correct it, and so can an administrator who was no party to "
    "a dispute over it."
)
CAME_LATE = (
    "Your verdict is kept, but it doesn't count: others had decided or disputed this case by the time it arrived."
)
CONFER = "No third account can settle this case. Confer: it is decided once you have both saved the same answer."


@dataclass(frozen=True)
class Standing:
    """A case as one person may know it."""

    status: str
    may_save: bool
    stage: str  # of a verdict saved now: blind, settling, conferring or correcting; empty where none may be
    own: SavedVerdict | None  # this person's latest
    visible: list[SavedVerdict]  # oldest first: everybody's once decided or disputed, and until then none
    why_not: str
    notice: str = ""  # to show whether or not they may save
    final: SavedVerdict | None = None  # as `decided` gives it


def standing(connection: Connection, case_id: int, user: User) -> Standing:
    return _standing(connection, *_read(connection, case_id), user)


def save_verdict(
    database: Database, case_id: int, user: User, verdict: Verdict, submission: str, stage: str | None = None
) -> str:
    """Save a verdict durably, and return the case's status.

    A form must send back the `stage` that `standing` gave when it was drawn. If the case has moved on since, the
    verdict is kept as late and changes nothing, and `standing(...).notice` says so. With no `stage`, the caller
    vouches that the person saw the case as it stands.
    """
    if not (0 < len(submission) <= 200 and submission.isprintable()):
        raise AdversoError("The form is incomplete. Load the case again.")
    with database.writing() as connection:
        case, saved = _read(connection, case_id)
        verdict = checked(verdict, case)
        form = f"{case_id}:{user.id}:{submission}:"
        of_form = verdicts.c.case_id == case_id, func.substr(verdicts.c.submission, 1, len(form)) == form
        sent = set(connection.scalars(select(verdicts.c.id).where(*of_form)))
        # A form sent twice is saved once, but one that was edited after the Back button is a new verdict.
        if any(one.id == max(sent, default=None) and one.verdict == verdict for one in saved):
            return case["status"]
        stage = _stage_to_save(_standing(connection, case, saved, user), stage, _is_party(case, saved, user))
        row = {"case_id": case_id, "user_id": user.id, "submission": f"{form}{len(sent)}", "stage": stage, "at": now()}
        added = connection.execute(verdicts.insert().values(row | verdict.model_dump()).returning(verdicts.c.id))
        verdict_id = added.scalar_one()
        audit.record(connection, user, "saved a verdict", [case_id], stage)
        others = [one.verdict for one in latest(saved, stage) if one.user_name != user.name]
        status = _status_after(case, stage, verdict, others)
        if status is None:
            return case["status"]
        final = verdict_id if status in DECIDED else None
        connection.execute(cases.update().where(cases.c.id == case_id).values(status=status, final_verdict_id=final))
        return status


def awaits(user: User) -> ColumnElement[bool]:
    """A condition on `cases`: those that wait for a verdict which this person can give."""
    alone = exists().where(queues.c.id == cases.c.queue_id, queues.c.reviewers == 1).correlate(cases)
    must_confer = and_(~_third_person_exists(), _last_to_confer().is_distinct_from(user.id))  # so they take turns
    return and_(
        cases.c.status.in_((*PENDING, "disputed")),
        or_(
            cases.c.status == "new",
            ~_gave(user.id, "blind"),
            and_(cases.c.status == "disputed", or_(alone, must_confer)),
        ),
    )


def next_case(connection: Connection, queue_id: int, user: User, after_case_id: int | None = None) -> int | None:
    """The next case down the ranking that awaits this person, starting again from the top at the end."""
    waiting = select(cases.c.id).where(is_number(cases.c.queue_id, queue_id), awaits(user))
    waiting = waiting.order_by(cases.c.score.desc(), cases.c.id).limit(1)
    score = connection.scalar(select(cases.c.score).where(is_number(cases.c.id, after_case_id or 0)))
    if score is None:
        return connection.scalar(waiting)
    below = cases.c.score <= score, or_(cases.c.score < score, cases.c.id > after_case_id)
    return connection.scalar(waiting.where(*below)) or connection.scalar(waiting.where(cases.c.id != after_case_id))


def set_reviewers(database: Database, queue_id: int, count: int, user: User | None) -> None:
    """Going down to one decides the cases that have their one verdict. Decided and disputed cases stay as they are."""
    if user and not user.is_administrator:
        raise AdversoError("Only an administrator can change the number of reviewers.")
    if count not in (1, 2):
        raise AdversoError("A queue has 1 or 2 reviewers.")
    with database.writing() as connection:
        before = connection.scalar(select(queues.c.reviewers).where(is_number(queues.c.id, queue_id)))
        if before is None:
            raise AdversoError(f"There is no queue {queue_id}. Choose one from the list of queues.")
        if before == count:
            return
        connection.execute(queues.update().where(queues.c.id == queue_id).values(reviewers=count))
        audit.record(connection, user, "changed the number of reviewers", detail=f"queue {queue_id}: {count}")
        started = histories(connection, and_(cases.c.queue_id == queue_id, cases.c.status == "started"))
        if count == 1 and started:
            for case_id, saved in started.items():
                decision = {"status": saved[-1].verdict.decision, "final_verdict_id": saved[-1].id}
                connection.execute(cases.update().where(cases.c.id == case_id).values(decision))
            audit.record(connection, user, "let one verdict decide", started)


def _read(connection: Connection, case_id: int) -> tuple[RowMapping, list[SavedVerdict]]:
    query = select(cases, queues.c.reviewers, queues.c.classes, queues.c.negative).join(queues)
    case = connection.execute(query.where(is_number(cases.c.id, case_id))).mappings().first()
    if case is None:
        raise AdversoError(f"There is no case {case_id}. Choose one from the queue.")
    return case, histories(connection, cases.c.id == case_id)[case_id]


def _standing(connection: Connection, case: RowMapping, saved: list[SavedVerdict], user: User) -> Standing:
    status = case["status"]
    own = next((one for one in reversed(saved) if one.user_name == user.name), None)
    if status in PENDING:
        return Standing(status, True, "blind", own, [], "")
    party = _is_party(case, saved, user)
    final = None
    if status == "disputed":
        stage = "settling" if not party or case["reviewers"] == 1 else ""
        may_confer = True
    else:
        outcome = result(case, saved)
        final = outcome.verdict
        decided_alone = [one.user_name for one in outcome.basis] == [user.name]
        stage = "correcting" if decided_alone or (user.is_administrator and not party) else ""
        may_confer = party and final.stage == "conferring"
    if not stage and may_confer:
        third = connection.scalar(select(cases.c.id).where(cases.c.id == case["id"], _third_person_exists()))
        stage = "" if third else "conferring"
    why_not = "" if stage else IS_DECIDED if final else NEEDS_A_THIRD
    notice = CAME_LATE if own and own.stage == "late" else CONFER if stage == "conferring" and not final else ""
    return Standing(status, bool(stage), stage, own, saved, why_not, notice, final)


def _is_party(case: RowMapping, saved: list[SavedVerdict], user: User) -> bool:
    """Whether this person gave one of two blind verdicts that led to a dispute, open or closed."""
    disputed = case["status"] == "disputed" or any(one.stage in ("settling", "conferring") for one in saved)
    return disputed and any(one.user_name == user.name for one in latest(saved, "blind"))


def _stage_to_save(current: Standing, drawn_at: str | None, party: bool) -> str:
    if current.may_save and drawn_at in (None, current.stage):
        return current.stage
    overtaken = {
        "blind": True,
        "settling": current.status in DECIDED and not party,
        "conferring": party,
    }
    if overtaken.get(drawn_at or ""):
        return "late"
    raise AdversoError(current.why_not or "The form doesn't fit the case as it stands. Load the case again.")


def _status_after(case: RowMapping, stage: str, verdict: Verdict, others: list[Verdict]) -> str | None:
    """None where the verdict leaves the case as it is."""
    if stage == "late":
        return None
    agreed = any(agree(other, verdict, case["classes"]) for other in others)
    if stage == "conferring":
        return verdict.decision if agreed else None
    if stage != "blind" or agreed or case["reviewers"] == 1:
        return verdict.decision
    return "disputed" if others else "started"


def _gave(user_id: int | ColumnElement[int], stage: str) -> ColumnElement[bool]:
    given = verdicts.c.case_id == cases.c.id, verdicts.c.user_id + 0 == user_id, verdicts.c.stage == stage
    return exists().where(*given).correlate_except(verdicts)  # "+ 0" keeps SQLite on the index by case


def _last_to_confer() -> ColumnElement[int]:
    conferred = select(verdicts.c.user_id).where(verdicts.c.case_id == cases.c.id, verdicts.c.stage == "conferring")
    return conferred.order_by(verdicts.c.id.desc()).limit(1).correlate_except(verdicts).scalar_subquery()


def _third_person_exists() -> ColumnElement[bool]:
    return exists().where(users.c.active, ~_gave(users.c.id, "blind")).correlate_except(users)
