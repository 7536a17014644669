import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from tiny_encoder import tiny_encoder

import adverso
from adverso.errors import AdversoError
from adverso.features.documents.documents import Documents
from adverso.models.contract import Examples
from adverso.runs.notes.readers.catalog import READERS
from adverso.runs.notes.readers.contract import Setup
from adverso.runs.notes.saved import SavedNotesRun
from adverso.runs.notes.settings import ReadingSettings

FILLER = ["Slept well.", "Walks in the ward.", "Eats with appetite.", "The wound is clean.", "Pulse is regular."]
SIGNS = {"none": "", "shock": "Anaphylaxis followed the infusion.", "skin": "Blisters spread over the trunk."}
QUICK = {"kind": "notes", "learning_curve": False}


def write(path, columns):
    pyarrow.csv.write_csv(pa.table(columns), path)
    return path


def hospital(folder, count=120, first=0):
    """Two notes a patient. Returns the notes' file, and the columns of their labels."""
    random = np.random.default_rng(first)
    classes, smokes = random.choice(list(SIGNS), count, p=[0.5, 0.25, 0.25]), random.random(count) < 0.4
    texts = [
        " ".join([*random.choice(FILLER, 4), SIGNS[name], "Smokes daily." * bool(smoker)])
        for name, smoker in zip(classes, smokes, strict=True)
    ]
    ids = [f"n{number}" for number in range(first, first + count)]
    patients = [f"p{number // 2}" for number in range(first, first + count)]
    notes = write(folder / f"notes{first}.csv", {"note_id": ids, "subject_id": patients, "text": texts})
    return notes, {"note_id": ids, "reaction": classes, "smoker": smokes.astype(int)}


def parts(count=120):
    return np.where(np.arange(count) < 80, "train", "test")


def selected(run):
    return pq.read_table(run / "predictions.parquet").filter(pc.field("selected") & (pc.field("split") == "test"))


@pytest.fixture(scope="module")
def two_tasks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    notes, labels = hospital(folder)
    labels["rare"] = (np.arange(120) < 2).astype(int)
    adverso.run({"kind": "notes", "labels": write(folder / "labels.csv", labels)}, notes, folder / "run")
    return folder / "run", notes


def test_each_task_is_learned_and_a_patient_stays_in_one_fold(two_tasks):
    rows = selected(two_tasks[0])
    assert rows.column_names[:10] == [
        *("task", "model", "selected", "split", "subject_id", "note_id"),
        *("label", "weight", "predicted", "probability"),
    ]
    assert len(rows) == 240
    assert pc.mean(pc.equal(rows["label"], rows["predicted"])).as_py() > 0.97
    folds = rows.group_by(["task", "subject_id"]).aggregate([("fold", "count_distinct")])
    assert set(folds["fold_count_distinct"].to_pylist()) == {1}


def test_a_run_carries_an_encoders_folder_and_not_its_path(tmp_path, monkeypatch):
    monkeypatch.setenv("ADVERSO_CACHE", str(tmp_path / "cache"))
    notes, labels = hospital(tmp_path)
    study = QUICK | {"labels": write(tmp_path / "labels.csv", labels | {"split": parts()}), "tasks": "smoker"}
    study |= {"models": "truncated", "encoder": str(tiny_encoder(tmp_path / "private" / "tiny"))}
    adverso.run(study, notes, tmp_path / "run")
    assert not [file for file in (tmp_path / "run").rglob("*.*") if b"private" in file.read_bytes()]

    def scores(run):
        classifier = SavedNotesRun.load(run, whole=True).classifiers["smoker"]
        return classifier.probabilities(Documents(["rash", "well at home"]))["truncated"]

    before, moved = scores(tmp_path / "run"), shutil.move(tmp_path / "run", tmp_path / "else" / "where")
    shutil.rmtree(tmp_path / "private")
    np.testing.assert_array_equal(scores(moved), before)
    shutil.rmtree(moved / "encoder")
    with pytest.raises(AdversoError, match=r"the run needs this encoder.*no such folder"):
        scores(moved)


def test_a_task_with_too_few_cases_is_named_and_left_out(two_tasks):
    metrics = json.loads((two_tasks[0] / "metrics.json").read_text(encoding="utf-8"))
    assert list(metrics["tasks"]) == ["reaction", "smoker"]
    assert "rare" in (two_tasks[0] / "report.html").read_text(encoding="utf-8")


def test_a_score_is_the_same_alone_in_a_batch_and_after_loading(tmp_path):
    notes, labels = hospital(tmp_path)
    table = write(tmp_path / "labels.csv", {"note_id": labels["note_id"], "label": labels["smoker"], "split": parts()})
    models = ["linear", "key_sentences", "cnn", "gru", "graph"]
    adverso.run(QUICK | {"labels": table, "models": models}, notes, tmp_path / "run")
    classifier = SavedNotesRun.load(tmp_path / "run", whole=True).classifiers["label"]
    texts = dict(zip(*pyarrow.csv.read_csv(notes).select(["note_id", "text"]).to_pydict().values(), strict=True))
    written = pq.read_table(tmp_path / "run/predictions.parquet")
    for name in [*models, "blend"]:
        rows = written.filter(pc.field("model") == name).slice(0, 3)
        own = [texts[note] for note in rows["note_id"].to_pylist()]
        alone = [classifier.probabilities(Documents([text]))[name][0, 1] for text in own]
        among = classifier.probabilities(Documents([*own, "", "Unseen zebra words. " * 300]))[name][:3, 1]
        assert alone == pytest.approx(rows["probability"].to_pylist(), abs=1e-5)
        assert alone == pytest.approx(among, abs=1e-5)


def test_the_test_labels_shape_nothing(tmp_path):
    notes, labels = hospital(tmp_path)
    found = []
    for name, smoker in {"true": labels["smoker"], "flipped": labels["smoker"] ^ (parts() == "test")}.items():
        table = write(tmp_path / f"{name}.csv", {"note_id": labels["note_id"], "label": smoker, "split": parts()})
        adverso.run(QUICK | {"labels": table}, notes, tmp_path / name)
        found.append(selected(tmp_path / name).select(["model", "note_id", "predicted", "probability"]))
    assert found[0].equals(found[1])


@pytest.mark.parametrize("how", ["prevalence", "weight", "neither"])
def test_a_score_is_a_risk_only_with_weights_or_a_prevalence(tmp_path, how):
    notes, labels = hospital(tmp_path, 400)
    unrelated = np.arange(400) // 2 % 2
    columns = {
        "note_id": labels["note_id"],
        "label": unrelated,
        "split": np.where(np.arange(400) < 300, "train", "test"),
    }
    columns |= {"weight": np.where(unrelated, 1, 9)} if how == "weight" else {}
    study = QUICK | {"labels": write(tmp_path / "labels.csv", columns), "models": "linear"}
    adverso.run(study | ({"prevalence": 0.1} if how == "prevalence" else {}), notes, tmp_path / "run")
    assert SavedNotesRun.load(tmp_path / "run").score_is == ("rank" if how == "neither" else "risk")
    mean = pc.mean(selected(tmp_path / "run")["probability"]).as_py()
    assert mean == pytest.approx(0.5 if how == "neither" else 0.1, abs=0.03)


@pytest.mark.parametrize("adapt", ["none", "recalibrate"])
def test_validation_tests_only_new_patients(two_tasks, tmp_path, adapt):
    notes, labels = hospital(tmp_path, first=80)  # a third of them taught the model
    table = write(tmp_path / "labels.csv", labels)
    adverso.validate(two_tasks[0], notes, tmp_path / "again", labels=table, adapt=adapt)
    rows = selected(tmp_path / "again")
    assert set(rows["note_id"].to_pylist()) == {f"n{number}" for number in range(120, 200)}
    assert pc.mean(pc.equal(rows["label"], rows["predicted"])).as_py() > 0.97


def test_the_cohort_has_a_row_for_each_document_and_task(tmp_path):
    notes, labels = hospital(tmp_path)
    adverso.cohort(QUICK | {"labels": write(tmp_path / "labels.csv", labels)}, notes, tmp_path / "rows.parquet")
    rows = pq.read_table(tmp_path / "rows.parquet")
    assert rows.column_names == ["task", "subject_id", "note_id", "label", "weight", "split"]
    assert len(rows) == 240


def test_a_run_of_notes_is_not_exported(two_tasks, tmp_path):
    with pytest.raises(AdversoError, match="can't leave this site"):
        adverso.export(two_tasks[0], tmp_path / "sent")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": ["logistic"]}, "there is no model 'logistic'"),
        ({"models": ["cnn"], "encoder": "default"}, "'encoder' serves"),
        ({"bundles": "bundles.ndjson"}, "'bundles' give concept tokens"),
        ({"keyword": "mined"}, "keywords"),
        ({"variations": {"seed": [1, 2]}}, "no 'variations'"),
    ],
)
def test_a_mistaken_study_is_refused_before_any_work(tmp_path, keys, message):
    with pytest.raises(AdversoError, match=message):
        adverso.run(QUICK | {"labels": "labels.csv"} | keys, tmp_path / "missing", tmp_path / "run")


def test_the_test_part_is_weighted_to_the_prevalence_whatever_its_share_of_cases(tmp_path):
    notes, labels = hospital(tmp_path)
    tested = np.where(labels["smoker"], np.arange(120) >= 50, np.arange(120) >= 100)
    columns = {"note_id": labels["note_id"], "label": labels["smoker"], "split": np.where(tested, "test", "train")}
    notes = write(notes, pyarrow.csv.read_csv(notes).set_column(1, "subject_id", pa.array(labels["note_id"])))
    study = QUICK | {"labels": write(tmp_path / "labels.csv", columns), "models": "linear", "prevalence": 0.1}
    adverso.run(study, notes, tmp_path / "run")
    rows = selected(tmp_path / "run")
    assert np.average(rows["label"].to_numpy(), weights=rows["weight"].to_numpy()) == pytest.approx(0.1)


def test_a_stopped_run_forgets_its_models_when_the_weights_change(tmp_path, monkeypatch):
    notes, labels = hospital(tmp_path)
    columns = {"note_id": labels["note_id"], "label": np.arange(120) // 2 % 2, "split": parts()}
    study = QUICK | {"labels": write(tmp_path / "labels.csv", columns | {"weight": np.ones(120)}), "models": "linear"}

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("adverso.runs.notes.run.write_report", stop)
        adverso.run(study, notes, tmp_path / "resumed")
    write(study["labels"], columns | {"weight": np.where(labels["smoker"] == columns["label"], 20.0, 1.0)})
    for name in ("resumed", "fresh"):
        adverso.run(study, notes, tmp_path / name)
    assert selected(tmp_path / "resumed").equals(selected(tmp_path / "fresh"))


def test_the_bundles_of_one_store_are_never_read_for_another(tmp_path):
    def site(folder, has_asthma):
        folder.mkdir()
        ids, texts = [f"n{n}" for n in range(120)], np.where(has_asthma, "Has asthma.", "No asthma.")
        columns = {"note_id": ids, "subject_id": [f"{folder.name}{id}" for id in ids], "text": texts}
        adverso.annotate(write(folder / "notes.csv", columns), folder / "facts")
        labels = write(folder / "labels.csv", {"note_id": ids, "label": has_asthma.astype(int), "split": parts()})
        return folder / "notes.csv", labels, folder / "facts/bundles.ndjson"

    notes, labels, bundles = site(tmp_path / "here", np.arange(120) % 2 == 0)
    study = QUICK | {"labels": labels, "bundles": bundles, "tokens": ["words", "concepts"], "models": "linear"}
    adverso.run(study, notes, tmp_path / "run")
    notes, labels, bundles = site(tmp_path / "there", np.arange(120) % 2 == 1)
    with pytest.raises(AdversoError, match="bundles of other notes"):
        adverso.validate(tmp_path / "run", notes, tmp_path / "again", labels=labels)
    adverso.validate(tmp_path / "run", notes, tmp_path / "again", labels=labels, bundles=bundles)
    rows = pq.read_table(tmp_path / "again/predictions.parquet").filter(pc.field("model") == "linear_concepts")
    assert len(rows) == 120
    assert rows["label"].equals(rows["predicted"])


def test_a_run_scores_the_same_after_it_has_moved_and_its_dictionary_has_gone(tmp_path):
    notes, labels = hospital(tmp_path)
    table = write(tmp_path / "labels.csv", {"note_id": labels["note_id"], "label": labels["smoker"], "split": parts()})
    terms = write(tmp_path / "terms.csv", {"term": ["smokes"], "system": ["X"], "code": ["1"], "kind": ["condition"]})
    adverso.run(QUICK | {"labels": table, "dictionary": terms, "tokens": "concepts"}, notes, tmp_path / "run")
    adverso.score(tmp_path / "run", notes, tmp_path / "before.csv")
    (tmp_path / "elsewhere").mkdir()
    moved = (tmp_path / "run").rename(tmp_path / "elsewhere/run")
    terms.unlink()
    table.unlink()
    adverso.score(moved, notes, tmp_path / "after.csv")
    assert (tmp_path / "after.csv").read_bytes() == (tmp_path / "before.csv").read_bytes()


def test_negatives_alone_validate_a_run_and_are_not_called_weighted(tmp_path):
    notes, labels = hospital(tmp_path)
    table = write(tmp_path / "all.csv", {"note_id": labels["note_id"], "label": labels["reaction"], "split": parts()})
    adverso.run(QUICK | {"labels": table, "models": "linear", "prevalence": 0.1}, notes, tmp_path / "run")
    ids = np.array(labels["note_id"])[(labels["reaction"] == "none") & (parts() == "test")]
    table = write(tmp_path / "negatives.csv", {"note_id": ids, "label": ["none"] * len(ids)})
    result = adverso.validate(tmp_path / "run", notes, tmp_path / "again", labels=table)
    assert not result["cohort"]["weighted"]
    assert selected(tmp_path / "again")["predicted"].to_pylist() == ["none"] * len(ids)


def test_a_search_tunes_the_named_reader_and_ships_the_winner(tmp_path):
    notes, labels = hospital(tmp_path)
    labels["smoker"][::7] ^= 1
    table = write(tmp_path / "labels.csv", {"note_id": labels["note_id"], "label": labels["smoker"], "split": parts()})
    study = QUICK | {"labels": table, "search": {"trials": 6, "models": "linear"}}
    models = adverso.run(study, notes, tmp_path / "run")["models"]
    found = models["linear"]["details"]["search"]
    assert "search" not in models["key_sentences"]["details"]
    assert (found["trials"], found["chosen"]) == (6, {"C": models["linear"]["details"]["C"]})
    assert models["linear"]["validation_log_loss"] < found["loss_of_defaults"]
    assert "search.trials: 6" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["linear", "key_sentences", "cnn", "graph"])
def test_every_searched_setting_changes_its_reader(name):
    labels, reader = np.arange(24) % 2, READERS[name].reader_class()
    texts = [f"{FILLER[number % 5]} {SIGNS['shock'] * label}" for number, label in enumerate(labels)]
    examples, space = Examples(Documents(texts), labels, np.ones(24)), reader.space(ReadingSettings())

    def scores(**chosen):
        return (
            reader(Setup(ReadingSettings(), 2, 0, "en", chosen=chosen)).fit(examples, examples).scores(examples.inputs)
        )

    usual = scores()
    assert (
        {key for key, values in space.items() if not np.array_equal(scores(**{key: values.low}), usual)}
        == set(space)
        != set()
    )
