import json
import shutil

import numpy as np
import pyarrow.compute as pc
import pytest

import adverso
from adverso.errors import AdversoError
from adverso.runs.encoder import Encoder
from adverso.store.patients import fingerprints
from adverso.store.store import Store


def write_export(folder, patients):
    """An OMOP export in which each patient has concepts 1 to 3."""
    folder.mkdir()
    people = [f"{person},8532,1950" for person in range(patients)]
    (folder / "person.csv").write_text("\n".join(["person_id,gender_concept_id,year_of_birth", *people]))
    rows = [f"{person},{concept},2020-01-0{concept}" for person in range(patients) for concept in (1, 2, 3)]
    header = "person_id,condition_concept_id,condition_start_date"
    (folder / "condition_occurrence.csv").write_text("\n".join([header, *rows]))
    return folder


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrain")
    adverso.simulate(folder / "export", patients=400)
    adverso.ingest(folder / "export", folder / "store")
    return folder


@pytest.fixture(scope="module")
def summary(hospital):
    return adverso.pretrain(hospital / "store", hospital / "encoder", epochs=1)


def test_the_summary_is_json_with_a_falling_loss(summary):
    assert json.loads(json.dumps(summary)) == summary
    assert (summary["size"], summary["objective"], summary["stopped_by"]) == ("small", "causal", "epochs")
    assert summary["curve"][-1]["validation_loss"] < summary["curve"][0]["validation_loss"]


def test_the_encoder_records_its_store_and_exactly_the_training_patients(hospital, summary):
    store, encoder = Store(hospital / "store"), Encoder.load(hospital / "encoder")
    training = pc.equal(store.subjects["split"], "train").to_numpy()
    assert np.array_equal(np.isin(fingerprints(store.subjects), encoder.seen), training)
    assert (list(encoder.stores), summary["patients"]) == ([store.id], training.sum())


def test_a_code_of_validation_and_test_patients_is_never_learned(tmp_path):
    export = write_export(tmp_path / "export", 80)
    adverso.ingest(export, tmp_path / "store")
    others = Store(tmp_path / "store").subjects.filter(pc.field("split") != "train")["source_id"].to_pylist()
    with (export / "condition_occurrence.csv").open("a") as file:
        file.writelines(f"\n{person},4,2020-01-04" for person in others)
    adverso.pretrain(export, tmp_path / "encoder", objective="masked", epochs=1)
    assert Encoder.load(tmp_path / "encoder").tokenizer.vocabulary[7:] == ["OMOP/1", "OMOP/2", "OMOP/3"]


@pytest.mark.parametrize("patients", [1, 12])
def test_too_few_patients_are_refused_and_nothing_is_left(patients, tmp_path):
    with pytest.raises(AdversoError, match="pretraining needs 20"):
        adverso.pretrain(write_export(tmp_path / "export", patients), tmp_path / "encoder")
    assert [path.name for path in tmp_path.iterdir()] == ["export"]


@pytest.mark.parametrize(
    ("option", "value"), [("size", "huge"), ("objective", "next"), ("epochs", 0), ("minutes", -1), ("seed", -1)]
)
def test_a_bad_option_is_named(option, value, hospital, tmp_path):
    with pytest.raises(AdversoError, match=option):
        adverso.pretrain(hospital / "store", tmp_path / "encoder", **{option: value})


def test_an_encoder_is_not_overwritten_without_force(hospital, summary):
    with pytest.raises(AdversoError, match="--force"):
        adverso.pretrain(hospital / "store", hospital / "encoder")


@pytest.mark.parametrize("file", ["tokens.json", "network.json", "network.safetensors", "seen.npy"])
def test_a_damaged_encoder_is_reported(file, hospital, summary, tmp_path):
    copy = shutil.copytree(hospital / "encoder", tmp_path / "copy")
    (copy / file).write_bytes((copy / file).read_bytes()[:50])
    with pytest.raises(AdversoError, match="missing or damaged"):
        Encoder.load(copy)
