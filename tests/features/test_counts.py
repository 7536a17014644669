import random

import numpy as np
import pyarrow as pa
import pytest
from records import (
    ASTHMA,
    BIOPSY,
    BLEED,
    CREATININE,
    DRUG,
    OTHER_DRUG,
    TABLET,
    ULCER_BLEED,
    Export,
    code,
    day,
    learnable,
)

from adverso.features.blocks import Key, Measure
from adverso.features.counts import CountFeatures
from adverso.features.settings import FeatureSettings
from adverso.features.tallies import Tallies
from adverso.features.timelines import Timelines
from adverso.features.tokens import Tokenizer
from adverso.store.history import ROWS

ABOVE, AT_MOST = 4172704, 4171754


def rows_at(store, time, ordered=()):
    ids = sorted(store.subjects["subject_id"].to_pylist())
    return pa.table([range(len(ids)), ids, [day(time)] * len(ids), [list(map(code, ordered))] * len(ids)], schema=ROWS)


def values(block, measure, row=0):
    cells = block.matrix(measure)[[row]].tocoo()
    return {block.keys[column]: float(value) for column, value in zip(cells.col, cells.data, strict=True)}


def test_only_what_was_known_is_counted(tmp_path):
    export = Export().patient().stay(1, 0, 8).condition(BLEED, 0, billed=True, visit=1).procedure(BIOPSY, 1)
    export.drug(TABLET, 1 + 8 / 24).drug(OTHER_DRUG, 1.25).condition(ASTHMA, 0)
    store = export.store(tmp_path)
    tallies = Tallies.of(store, rows_at(store, 1 + 8 / 24, [TABLET]), FeatureSettings(look_back_days=[30]))
    assert {key.code for key in values(tallies.codes, Measure("count"))} == {"Visit/IP", code(ASTHMA), code(OTHER_DRUG)}
    assert values(tallies.codes, Measure("ordered")) == {Key(code(TABLET)): 1}


def test_labs_are_summarised_by_window_and_never_pooled_across_units(tmp_path):
    export = Export().patient().lab(CREATININE, -31, 4).lab(CREATININE, -30, 0).lab(CREATININE, -2, 1)
    export.lab(CREATININE, -1, 90, unit="umol/L").lab(CREATININE, 0, 99)
    export.patient().lab(CREATININE, -1, 6, operator=ABOVE).patient().lab(CREATININE, -1, 6, operator=AT_MOST)
    store = export.store(tmp_path)
    labs = Tallies.of(store, rows_at(store, 0), FeatureSettings(look_back_days=[30])).labs
    usual, other = sorted(labs.keys)
    assert values(labs, Measure("last")) == {usual: 1, other: 90}
    assert values(labs, Measure("change")) == {usual: -3}
    assert [values(labs, Measure(name, 30))[usual] for name in ("min", "mean", "max")] == [0, 0.5, 1]
    assert values(labs, Measure("max"))[usual] == 4
    assert [values(labs, Measure("limit"), row)[usual] for row in range(3)] == [0, 1, -1]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    export = learnable(random.Random(0), 120)
    for number in range(8):
        export.patient().drug(OTHER_DRUG, -3).procedure(BIOPSY, -3).lab(CREATININE, -3, 1)
        export.condition(BLEED if number < 4 else ULCER_BLEED, -900)
    return export.store(tmp_path_factory.mktemp("counts"))


def test_codes_roll_up_and_a_drug_without_ancestors_keeps_its_feature(store):
    tallies = Tallies.of(store, rows_at(store, 300), FeatureSettings(look_back_days=[30, 365]))
    features = CountFeatures().fit(tallies)
    seen = [f.key.code if f.measure == Measure("seen") else None for f in features.features]
    totals = dict(zip(seen, features.transform(tallies).sum(axis=0), strict=True))
    assert totals[code(DRUG)] == 120
    assert totals[code(OTHER_DRUG)] == 8
    assert totals[code(BLEED)] == totals[code(ULCER_BLEED)] + 4


def test_an_excluded_lab_gives_no_count_value_or_token(store):
    rows, hidden = rows_at(store, 300), {code(CREATININE), code(ULCER_BLEED)}
    features = CountFeatures().fit(Tallies.of(store, rows, FeatureSettings(look_back_days=[30]), hidden))
    assert {feature.key.code for feature in features.features}.isdisjoint({*hidden, code(BLEED)})
    assert not [token for token in Tokenizer().fit(Timelines.of(store, rows, hidden)).vocabulary if "LOINC" in token]


def test_a_row_is_the_same_alone_and_after_saving(store, tmp_path):
    rows = rows_at(store, 100, [TABLET])
    tallies = Tallies.of(store, rows, FeatureSettings(look_back_days=[30, 365]))
    features = CountFeatures().fit(tallies)
    features.save(tmp_path)
    alone = CountFeatures.load(tmp_path).transform(
        Tallies.of(store, rows.slice(7, 1), FeatureSettings(look_back_days=[30, 365]))
    )
    assert np.array_equal(alone.toarray()[0], features.transform(tallies).toarray()[7])


def test_events_after_the_prediction_time_change_no_feature(tmp_path):
    def inputs(future):
        draw, export = random.Random(1), Export()
        for number in range(1, 41):
            export.patient(died=50 if future else None).lab(CREATININE, -draw.randint(1, 400), draw.random())
            export.condition(draw.choice([ASTHMA, BLEED]), -draw.randint(1, 400)).stay(number, -3, 9 if future else 1)
            if future:
                export.condition(BLEED, -3, billed=True, visit=number).procedure(BIOPSY, 0).lab(CREATININE, 0.51, 50)
                export.drug(TABLET, 0.5, 90).drug(OTHER_DRUG, 2).condition(ULCER_BLEED, 20)
        store = export.store(tmp_path / str(future))
        rows = rows_at(store, 0.5, [TABLET])
        tallies, timelines = (
            Tallies.of(store, rows, FeatureSettings(look_back_days=[30, 365])),
            Timelines.of(store, rows),
        )
        features = CountFeatures().fit(tallies)
        tokens = Tokenizer().fit(timelines).transform(timelines)
        return features.features, features.transform(tallies).toarray().tolist(), [a.tolist() for a in tokens.arrays]

    assert inputs(future=True) == inputs(future=False)
