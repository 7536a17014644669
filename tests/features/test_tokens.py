from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from adverso.features.timelines import Timelines
from adverso.features.tokens import Tokenizer
from adverso.sequences import DOMAINS, UNKNOWN_AGE
from adverso.store import schema
from adverso.store.history import ROWS
from adverso.store.store import Shard

NOW = datetime(2020, 6, 1, 12)
FIVE = range(1, 6)


def event(subject, days_before, code, domain="condition", **more):
    time = NOW - timedelta(days=days_before)
    return {"subject_id": subject, "time": time, "known_at": time, "code": code, "domain": domain} | more


def lab(subject, days_before, value, unit="mg", **more):
    return event(subject, days_before, "lab", "measurement", value=value, unit=unit, **more)


def course(subject, days_before, days, prescribed=True):
    start = NOW - timedelta(days=days_before)
    end = start + timedelta(days=days - 1)
    return event(subject, days_before, "pill", "drug", end_time=end, end_known_at=start if prescribed else end)


def timelines(events, subjects=FIVE, ordered=(), hidden=(), birth=date(1960, 5, 31), sex="female"):
    people = [{"subject_id": subject, "birth": birth, "sex": sex} for subject in set(subjects)]
    shard = Shard(
        pa.Table.from_pylist(events, schema.EVENTS),
        pa.Table.from_pylist(people, schema.SUBJECTS),
        schema.PERIODS.empty_table(),
    )
    rows = [
        {"row": -place, "subject_id": subject, "prediction_time": NOW, "ordered_codes": list(ordered)}
        for place, subject in enumerate(subjects)
    ]
    return Timelines.extract(shard, pa.Table.from_pylist(rows, ROWS), hidden)


def words(tokenizer, lines):
    sequences = tokenizer.transform(lines)
    return [" ".join(tokenizer.vocabulary[token] for token in sequences[[row]].tokens) for row in range(len(lines))]


def only_token(tokenizer, *events):
    return words(tokenizer, timelines(list(events), [1]))[0].removeprefix("[CLS] [FEMALE] ").split(" [SEP]")[0]


def test_a_history_reads_as_published_and_the_order_comes_last():
    events = [
        item
        for subject in FIVE
        for item in (event(subject, 0, "x-ray", "procedure"), event(subject, 2, "b"), event(subject, 2, "a"))
    ]
    lines = timelines(events, ordered=["aspirin"])
    tokenizer = Tokenizer().fit(lines)
    assert words(tokenizer, lines)[0] == "[CLS] [FEMALE] a b [SEP] x-ray aspirin_short [SEP] [SEP]"
    body = tokenizer.transform(lines)[:1]
    assert body.ages[2:].tolist() == [59, 59, 59, 60, 60, 60, 60]
    assert body.days_before[2:].tolist() == [2, 2, 2, 0, 0, 0, 0]
    assert [DOMAINS[domain] for domain in body.domains[3:7]] == ["condition", "special", "procedure", "drug"]
    assert tokenizer.domain_sizes == (7, 2, 2, 0, 1, 0)


@pytest.mark.parametrize(
    ("drug", "token"),
    [
        (course(1, 50, 28), "pill_short"),
        (course(1, 50, 29), "pill_long"),
        (course(1, 10, 90), "pill_long"),
        (course(1, 10, 90, prescribed=False), "pill_short"),
        (event(1, 50, "pill", "drug"), "pill_short"),
    ],
)
def test_a_course_is_long_only_when_known_to_pass_28_days(drug, token):
    tokenizer = Tokenizer().fit(timelines([course(subject, 9, 1) for subject in FIVE]))
    assert only_token(tokenizer, drug) == token


@pytest.mark.parametrize(("value", "decile"), [(-5, 0), (1, 0), (1.5, 1), (5, 4), (9, 8), (9.5, 9), (1e9, 9)])
def test_a_decile_counts_the_cuts_strictly_below(value, decile):
    tokenizer = Tokenizer().fit(timelines([lab(subject, 1, subject) for subject in range(11)], range(11)))
    assert only_token(tokenizer, lab(1, 1, value)) == f"lab[mg]_{decile}"


def test_units_and_operators_are_never_pooled():
    kinds = [("mg", None, 1), ("g", None, 1000), ("mg", ">", 0), ("mg", "<=", 0)]
    events = [
        lab(subject, 1, 6 + scale * subject, unit, operator=sign) for subject in FIVE for unit, sign, scale in kinds
    ]
    tokenizer = Tokenizer().fit(timelines(events + [lab(subject, 2, None) for subject in FIVE]))
    assert only_token(tokenizer, lab(1, 1, 500)) == "lab[mg]_9"
    assert only_token(tokenizer, lab(1, 1, 500, "g")) == "lab[g]_0"
    assert only_token(tokenizer, lab(1, 1, 6, operator=">")) == "lab[mg]>_0"
    assert only_token(tokenizer, lab(1, 1, 6, operator="<=")) == "lab[mg]<=_0"
    assert only_token(tokenizer, lab(1, 1, 6, "mmol")) == only_token(tokenizer, lab(1, 1, float("nan"))) == "lab"


def test_a_day_keeps_its_first_value():
    tokenizer = Tokenizer().fit(timelines([lab(subject, 1, subject) for subject in FIVE]))
    assert only_token(tokenizer, lab(1, 1, 0), lab(1, 1.1, 99)) == "lab[mg]_9"


def test_a_code_needs_five_patients_however_many_rows_they_have():
    events = [event(subject, day, "rare") for subject in range(1, 5) for day in (1, 2)]
    lines = timelines(events + [event(subject, 3, "common") for subject in FIVE], [*FIVE, *FIVE])
    tokenizer = Tokenizer().fit(lines)
    assert words(tokenizer, lines)[0] == "[CLS] [FEMALE] common [SEP] [UNK] [SEP] [UNK] [SEP] [SEP]"


def test_later_and_hidden_events_leave_no_trace():
    events = [event(subject, 3, "a") for subject in FIVE]
    unseen = [item for subject in FIVE for item in (event(subject, -1, "b"), lab(subject, 1, 4))]
    plain, more = timelines(events), timelines(events + unseen, hidden=["lab"])
    assert words(Tokenizer().fit(more), more) == words(Tokenizer().fit(plain), plain)


def test_rows_without_history_birth_or_sex():
    lines = timelines([], [1, 2], birth=None, sex=None)
    tokenizer = Tokenizer().fit(lines)
    assert words(tokenizer, lines) == ["[CLS] [UNK] [SEP]"] * 2
    assert set(tokenizer.transform(lines).ages) == {UNKNOWN_AGE}
    assert len(tokenizer.transform(timelines([], []))) == 0


def test_file_order_shards_and_saving_change_nothing(tmp_path):
    random = np.random.default_rng(0)
    events = [
        make(int(random.integers(12)), int(random.integers(4)), detail)
        for _ in range(60)
        for make, detail in (
            (event, f"c{random.integers(9)}"),
            (lab, random.random()),
            (course, random.choice([3.0, 40])),
        )
    ]
    whole = timelines(events, range(14))
    shards = (range(13, 4, -1), [], range(4, -1, -1))
    joined = Timelines.of_parts(14, [(np.array(own, int), timelines(events[::-1], own)) for own in shards])
    Tokenizer().fit(joined).save(tmp_path)
    assert words(Tokenizer.load(tmp_path), joined) == words(Tokenizer().fit(whole), whole)
