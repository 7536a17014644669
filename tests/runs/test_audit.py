import random
import re

import pytest
from records import ASTHMA, BIOPSY, BLEED, CREATININE, OTHER_DRUG, STUDY, TABLET, ULCER_BLEED, Export, code, learnable

import adverso

LOGISTIC = STUDY | {"models": ["logistic"], "importance": False}


def run(export, folder, **keys):
    result = adverso.run(LOGISTIC | keys, export.write(folder / "omop"), folder / "run")
    return result, " ".join(result["conclusion"])


def test_a_give_away_code_is_named_and_an_honest_risk_factor_is_not(tmp_path):
    export, chance = learnable(random.Random(0), 600), random.Random(1)
    for row in list(export.tables["condition_occurrence"]):
        if row["condition_concept_id"] == ULCER_BLEED and chance.random() < 0.8:
            export.subject = row["person_id"]
            export.drug(OTHER_DRUG, -1)
    result, said = run(export, tmp_path)
    assert [each["code"] for each in result["audit"]["give_aways"]] == [code(OTHER_DRUG)]
    assert f"Sleepwell ({code(OTHER_DRUG)}) nearly gives the outcome away" in said
    assert result["audit"]["shared"] == {"same_id": 0, "same_record": 0}


def test_one_patient_under_two_ids_is_found(tmp_path):
    export = Export()
    for number in [*range(200), *range(100)]:
        export.patient().condition(ASTHMA, -9).procedure(BIOPSY, -8).drug(OTHER_DRUG, -7)
        export.lab(CREATININE, -5, 1 + number / 100).drug(TABLET, 0)
        if number % 3 == 0:
            export.condition(BLEED, 5)
    assert "under another id with an identical record" in run(export, tmp_path)[1]


def test_a_group_that_the_model_fails_is_named(tmp_path):
    export, chance = Export(), random.Random(0)
    for number in range(1500):
        female, asthma = number % 3 > 0, chance.random() < 0.4
        export.patient(female=female).drug(TABLET, 0)
        if asthma:
            export.condition(ASTHMA, -9)
        if chance.random() < (0.05 + 0.6 * asthma if female else 0.29):
            export.condition(BLEED, 5)
    result, said = run(export, tmp_path)
    assert "it separates worse for sex “male”" in said
    assert {group["factor"] for group in result["audit"]["subgroups"]} == {"Sex", "Age", "Race", "Year"}


@pytest.mark.parametrize("few", [1, 4])
def test_no_table_shows_a_small_count_or_lets_it_be_worked_out(few, tmp_path):
    export = learnable(random.Random(0), 300)
    for _ in range(few):
        export.patient().condition(BLEED, -5).drug(TABLET, 0)
    for _ in range(20):
        export.patient()
    assert "too few for steady figures" in run(export, tmp_path)[1]
    attrition = (tmp_path / "run/tables/attrition.csv").read_text(encoding="utf-8")
    assert '"<5"' in attrition
    assert f'"{300 + few}"' not in attrition
    for name in ("attrition", "matched_exposure", "matched_outcome", "parts", "characteristics", "subgroups"):
        assert not re.search(r'"[1-4]"', (tmp_path / f"run/tables/{name}.csv").read_text(encoding="utf-8"))
