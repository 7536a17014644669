import numpy as np
import pyarrow as pa
import pytest

from adverso.errors import AdversoError
from adverso.runs.folds import Planner
from adverso.store.patients import splits


def cohort(patients, rows_each=5):
    ids = np.repeat(np.arange(patients), rows_each)
    labels = (ids % 3 == 0) & (np.arange(len(ids)) % rows_each == 0)
    return ids, pa.table({"subject_id": ids, "label": labels.astype(np.int8), "split": splits(map(str, ids))})


def test_no_patient_is_in_two_parts_or_folds_and_each_is_tested_once():
    ids, rows = cohort(300)
    planner = Planner(rows, np.ones(len(rows), bool), np.zeros(len(ids), bool), 0, "study")
    folds = planner.cross_validation()
    for plan in (planner.holdout(), *folds):
        assert not set(ids[plan.learned]) & set(ids[plan.test])
        for train, validation in plan.splits:
            assert not set(ids[train]) & set(ids[validation])
            assert not set(ids[plan.test]) & {*ids[train], *ids[validation]}
    assert sorted(np.concatenate([plan.test for plan in folds])) == list(range(len(ids)))
    assert [rows["label"].to_numpy()[plan.test].sum() for plan in folds] == [20] * 5 + [0]


def test_patients_that_an_encoder_saw_only_train():
    ids, rows = cohort(900)
    seen = ids % 2 == 0
    planner = Planner(rows, np.ones(len(rows), bool), seen, 0, "study")
    for plan in (planner.holdout(), *planner.cross_validation()):
        assert not seen[plan.test].any()
        assert not any(seen[validation].any() for _, validation in plan.splits)


def test_too_few_cases_is_a_refusal():
    ids, rows = cohort(57)
    with pytest.raises(AdversoError, match=r"too few cases to learn from\. In the cohort, 19 patients"):
        Planner(rows, np.ones(len(rows), bool), np.zeros(len(ids), bool), 0, "study")
