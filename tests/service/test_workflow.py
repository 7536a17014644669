# ruff: noqa: F811
from datetime import date, datetime, timedelta
from itertools import product
from uuid import uuid4

import pytest
from databases import address, either_database, postgres  # noqa: F401
from serving import add_case, add_queue, add_user
from sqlalchemy import select

from adverso.errors import AdversoError
from adverso.service.database.tables import cases, users
from adverso.service.review import workflow
from adverso.service.review.agreement import combined
from adverso.service.review.causality import NARANJO, naranjo_category, naranjo_score
from adverso.service.review.verdict import Verdict

YES, NO, UNSURE = (
    Verdict(decision="confirmed", reaction="rash"),
    Verdict(decision="rejected"),
    Verdict(decision="unsure"),
)


class Team:
    """Ann, Bo, Cy and the administrator Di, with one case."""

    def __init__(self, database, names=("ann", "bo", "cy", "di"), **queue):
        self.database, self.queue = database, add_queue(database, **queue)
        self.case = add_case(database, self.queue)
        self.users = {name: add_user(database, name, "administrator" if name == "di" else "reviewer") for name in names}

    def save(self, name, verdict, stage=None, form=None):
        return workflow.save_verdict(self.database, self.case, self.users[name], verdict, form or uuid4().hex, stage)

    def ask(self, function, *arguments):
        with self.database.reading() as connection:
            return function(connection, *arguments)

    def standing(self, name):
        return self.ask(workflow.standing, self.case, self.users[name])

    def awaited(self):
        query = select(cases.c.id).where(cases.c.id == self.case)
        with self.database.reading() as link:
            return [name for name, user in self.users.items() if link.scalar(query.where(workflow.awaits(user)))]

    def result(self):
        return self.ask(workflow.decided, None, self.case)[0]


@pytest.fixture
def team(either_database):
    return Team(either_database)


def test_a_pending_verdict_looks_the_same_whatever_it_says(team):
    seen = []
    for verdict in (YES, NO, UNSURE):
        assert team.save("ann", verdict) == "started"
        assert team.standing("ann").own.verdict == verdict
        seen += [team.standing("bo"), team.standing("di")]
    assert all(one == workflow.Standing("started", True, "blind", None, [], "") for one in seen)
    assert team.ask(workflow.decided) == team.ask(workflow.blind_pairs, team.queue) == []
    assert team.awaited() == ["bo", "cy", "di"]
    assert team.save("bo", UNSURE) == "unsure"
    assert [one.verdict for one in team.standing("cy").visible] == [YES, NO, UNSURE, UNSURE]
    assert [one.user_name for one in team.result().basis] == ["ann", "bo"]
    assert team.awaited() == []


def test_only_a_third_person_settles(team):
    team.save("di", YES)
    assert team.save("bo", NO) == "disputed"
    assert team.awaited() == ["ann", "cy"]
    for name, stage in product(("di", "bo"), (None, "settling", "correcting", "nonsense")):
        with pytest.raises(AdversoError, match="third person"):
            team.save(name, NO, stage)
    assert [one.verdict for one in team.standing("cy").visible] == [YES, NO]
    assert team.save("cy", NO, "settling") == "rejected"
    assert team.save("ann", YES, "settling") == "rejected"
    assert team.standing("ann").own.stage == "late"
    with pytest.raises(AdversoError, match="is decided"):
        team.save("di", YES)  # an administrator, but a party
    assert team.save("cy", UNSURE, "correcting") == "unsure"
    assert len(team.ask(workflow.blind_pairs, team.queue)) == 1


def test_a_team_of_two_confers(either_database):
    team = Team(either_database, ("ann", "di", "cy"))
    team.save("ann", YES), team.save("di", NO)
    assert team.awaited() == ["cy"]
    with either_database.writing() as connection:
        connection.execute(users.update().where(users.c.name == "cy").values(active=False))
    del team.users["cy"]
    assert team.awaited() == ["ann", "di"]
    assert team.save("di", YES, "conferring") == "disputed"
    assert team.awaited() == ["ann"]
    assert team.save("ann", UNSURE) == "disputed"
    assert team.awaited() == ["di"]  # they still disagree, so it goes back to the other
    assert team.save("di", YES) == "disputed"
    assert team.awaited() == ["ann"]
    assert team.save("ann", YES) == "confirmed"
    assert team.awaited() == []
    assert team.save("di", NO) == "confirmed"  # a correction takes both, too
    assert team.result().verdict.verdict == YES
    assert team.save("ann", NO) == "rejected"


@pytest.mark.parametrize(("second", "status"), [(YES, "confirmed"), (NO, "disputed")])
def test_a_late_verdict_is_kept_and_changes_nothing(team, second, status):
    team.save("ann", YES), team.save("bo", second)
    for name in ("ann", "cy", "di"):
        assert team.save(name, NO, "blind") == status
        standing = team.standing(name)
        assert (standing.own.stage, standing.own.verdict) == ("late", NO)
        assert "doesn't count" in standing.notice
    assert team.save("di", UNSURE) == "unsure"
    assert team.result().verdict.stage == ("settling" if status == "disputed" else "correcting")
    assert [one.user_name for one in team.ask(workflow.blind_pairs, team.queue)[0]] == ["ann", "bo"]


def test_a_form_sent_twice_is_saved_once_unless_edited(team):
    for verdict in (YES, YES, NO, YES, YES):
        team.save("ann", verdict, "blind", "same")
    for _ in range(2):
        assert team.save("bo", YES, "blind", "same") == "confirmed"
    assert [one.verdict for one in team.standing("bo").visible] == [YES, NO, YES, YES]


def test_changing_the_number_of_reviewers(team):
    disputed = team.case
    team.save("ann", YES), team.save("bo", NO)
    team.case = add_case(team.database, team.queue)
    team.save("ann", YES), team.save("ann", NO)
    for count, name in ((1, "ann"), (3, "di")):
        with pytest.raises(AdversoError):
            workflow.set_reviewers(team.database, team.queue, count, team.users[name])
    for count in (1, 2, 1):
        workflow.set_reviewers(team.database, team.queue, count, team.users["di"])
        assert (team.result().case["status"], team.result().verdict.verdict) == ("rejected", NO)
    team.case = disputed
    assert "ann" in team.awaited()
    assert team.save("ann", YES, "settling") == "confirmed"
    team.case = add_case(team.database, team.queue)
    assert team.save("bo", YES) == "confirmed"
    assert [team.standing(name).may_save for name in team.users] == [False, True, False, True]


def test_next_case_goes_down_the_ranking_and_round(team):
    top, tied, low = (add_case(team.database, team.queue, score=score) for score in (0.9, 0.5, 0.1))

    def following(*cases):
        return [team.ask(workflow.next_case, team.queue, team.users["ann"], after) for after in cases]

    assert following(None, top, team.case, tied, low, 10**30) == [top, team.case, tied, low, top, top]
    team.save("ann", NO)
    assert following(top) == [tied]


def test_classes_must_match(database):
    team = Team(database, classes=["Rash", "Fever"], negative="none")
    with pytest.raises(AdversoError, match="Rash, Fever"):
        team.save("ann", Verdict(decision="confirmed", reaction="none"))
    team.save("ann", YES)
    assert team.standing("ann").own.verdict.reaction == "Rash"
    assert team.save("bo", Verdict(decision="confirmed", reaction="Fever")) == "disputed"


def test_agreeing_verdicts_are_combined_and_both_kept(team):
    first = Verdict(
        **{"decision": "confirmed", "reaction": "rash", "onset": date(2020, 3, 4), "seriousness": ["not_serious"]},
        **{"outcome": "recovered", "drugs": ["Aspirin"], "who_umc": "certain", "comment": "One."},
        naranjo={"followed_drug": "yes", "withdrawal": "yes"},
    )
    second = Verdict(
        **{"decision": "confirmed", "reaction": "hives", "onset": date(2020, 3, 3), "seriousness": ["disability"]},
        **{"outcome": "sequelae", "drugs": ["aspirin", "heparin"], "who_umc": "possible", "comment": "Two."},
        naranjo={"withdrawal": "no", "placebo": "no"},
    )
    team.save("ann", first), team.save("bo", second)
    changes = {"reaction": "rash", "drugs": ("Aspirin", "heparin"), "comment": "One.\n\nTwo."}
    expected = second.model_copy(update=changes | {"naranjo": {"followed_drug": "yes", "placebo": "no"}})
    assert (team.result().verdict.verdict, team.result().verdict.user_name) == (expected, "ann and bo")
    assert [one.verdict for one in team.result().basis] == [first, second]
    assert combined(first, YES) == combined(YES, first) == first


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"reaction": " "}, "needs a reaction"),
        ({"naranjo": {"placebos": "yes"}}, "Did you mean 'placebo'"),
        ({"seriousness": ["death", "not_serious"]}, "both serious and not"),
        ({"seriousness": ["not_serious"], "outcome": "fatal"}, "is serious"),
        ({"seriousness": ["death"], "outcome": "recovered"}, "says recovery"),
        ({"onset": date.today() + timedelta(days=3)}, "future"),
    ],
)
def test_unfit_verdicts_are_refused(database, fields, cause):
    team = Team(database, ["ann"])
    with pytest.raises(AdversoError, match=cause):
        team.save("ann", Verdict(**YES.model_dump() | fields))
    assert team.standing("ann").status == "new"


def test_records_shifted_into_the_future_can_have_an_onset(database):
    team = Team(database, ["ann"])
    team.case = add_case(database, team.queue, time=datetime(2150, 1, 1), end_time=None)
    assert team.save("ann", Verdict(decision="unsure", onset=date(2150, 1, 5))) == "started"


def test_naranjo():
    assert naranjo_score(dict.fromkeys(NARANJO, "yes")) == 8
    assert naranjo_score({key: "no" if key in ("other_causes", "placebo") else "yes" for key in NARANJO}) == 13
    assert naranjo_score({key: "yes" if key in ("other_causes", "placebo") else "no" for key in NARANJO}) == -4
    categories = [naranjo_category(score) for score in (0, 1, 4, 5, 8, 9)]
    assert categories == ["doubtful", "possible", "possible", "probable", "probable", "definite"]
