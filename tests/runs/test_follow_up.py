"""Where nobody of some kind is followed to the end, its early cases must not pass for the whole kind."""

import random

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from records import ASTHMA, BLEED, GEL, STUDY, TABLET, Export

import adverso


@pytest.mark.parametrize("kind", ["too_recent", "rarely_followed"])
def test_rows_that_nobody_can_stand_for_give_no_false_signal(tmp_path, kind):
    draw, export = random.Random(0), Export()
    for number in range(1500):
        odd, onset = number % 3 == 0, draw.randint(1, 90)
        start = 1000 - draw.randint(30, 85) if odd and kind == "too_recent" else draw.randint(0, 500)
        last = start + draw.randint(30, 85) if odd and kind == "rarely_followed" else 1000
        export.patient(observed=[(-100, last)]).drug(GEL if odd else TABLET, start)
        if draw.random() < 0.5:
            export.condition(ASTHMA, -50)
        if draw.random() < 0.2 and start + onset <= last:
            export.condition(BLEED, start + onset)
    study = STUDY | {"risk_days": [1, 90], "models": ["logistic"]}
    metrics = adverso.run(study, export.write(tmp_path / "omop"), tmp_path / "run")
    assert metrics["cohort"][kind] == 500
    assert metrics["cohort"]["risk"] == pytest.approx(0.2, abs=0.025)
    risks = pc.min_max(pq.read_table(tmp_path / "run/predictions.parquet")["probability"]).as_py()
    assert 0.05 < risks["min"] <= risks["max"] < 0.5
