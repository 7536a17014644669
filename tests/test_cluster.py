"""`--cluster`, with two real worker processes on loopback."""

import os
import socket
import sys
import threading
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import yaml
from records import ASTHMA, BLEED, CREATININE, DRUG, STUDY, TABLET, Export
from typer.testing import CliRunner

import adverso
from adverso import AdversoError
from adverso.cli.main import app
from adverso.cluster import Cluster, current_cluster, on_cluster
from adverso.features.points import PointsScore
from adverso.features.timelines import Timelines
from adverso.features.windows.readings import Windows
from adverso.runs.screen.from_codes import code_evidence, share_not_icd
from adverso.store import writer
from adverso.store.history import whole_histories
from adverso.store.store import Store
from adverso.text.concepts import _codes_in_use
from adverso.workers import on_all_cores

distributed = pytest.importorskip("distributed")


def local_cluster(workers):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=0, **loopback)


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def address(client, monkeypatch):
    monkeypatch.setattr(Store, "__getstate__", refuse_to_travel, raising=False)
    return client.scheduler.address


def refuse_to_travel(store):
    assert sys._getframe(1).f_globals["__name__"] == "copy", "a function of one shard drags the whole store along"
    return vars(store)


@pytest.fixture
def steps(monkeypatch):
    """For each call of `Store.stream`, its step and whether it had a cluster."""
    seen, original = [], Store.stream

    def recorded(store, step, work):
        seen.append((step, current_cluster() is not None))
        return original(store, step, work)

    monkeypatch.setattr(Store, "stream", recorded)
    return seen


def clinic(folder):
    export = Export()
    for number in range(30):
        export.patient(number + 1).drug(TABLET, 10 + number).lab(CREATININE, 0, 1 + number / 10)
        export.lab(CREATININE, 50, 1 + number % 3).condition(BLEED if number % 3 else ASTHMA, 45)
    return export.store(folder)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "EVENTS_A_SHARD", 100)
        store = clinic(tmp_path_factory.mktemp("clinic"))
    assert store.manifest["shards"] > 1
    return store


def kill_a_worker_after(client, module, function, marker):
    """The first worker to finish a call of the function dies before it can report."""

    def arm():
        from importlib import import_module

        original = getattr(import_module(module), function)

        def fatal(*arguments):
            result = original(*arguments)
            try:
                marker.touch(exist_ok=False)
            except FileExistsError:
                return result
            os._exit(1)

        setattr(import_module(module), function, fatal)

    client.wait_for_workers(2, timeout=60)
    client.run(arm)


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", ["predict", "forecast", "labelled"])
def test_cohorts_are_the_local_ones(kind, address, store, steps, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("subject_id,prediction_time,label\n1,2020-04-01,1\n2,2020-04-01,0\n", encoding="utf-8")
    study = {
        "predict": STUDY | {"eligibility": [{"ids": [CREATININE]}]},
        "forecast": {"kind": "forecast", "score": {"ids": [CREATININE]}, "above": 2},
        "labelled": {"kind": "labelled", "labels": labels},
    }[kind]
    adverso.cohort(study, store.path, tmp_path / "far.parquet", cluster=address)
    assert steps and all(on_cluster for _, on_cluster in steps)
    adverso.cohort(study, store.path, tmp_path / "local.parquet")
    far = pq.read_table(tmp_path / "far.parquet")
    assert len(far) and far == pq.read_table(tmp_path / "local.parquet")


def test_other_functions_of_a_shard_give_the_same_on_workers(address, store, tmp_path):
    rows = whole_histories(store.subjects)
    points = PointsScore.checked({"items": [{"concepts": {"ids": [BLEED]}}]}, "points")

    def everything(store):
        windows = Windows.of(store, rows)
        return [
            {own: [each.tolist() for each in vars(windows.pooled([own])).values()] for own in windows.sources},
            windows.moments.place.tolist(),
            Timelines.of(store, rows).events["term"].tolist(),
            points.totals(store, rows).values.tolist(),
            [sorted(map(str, table.to_pylist())) for found in code_evidence(store) for table in found],
            share_not_icd(store),
            sorted(_codes_in_use(store).to_pylist()),
            adverso.concepts(store.path, str(DRUG)),
            adverso.describe(store.path, tmp_path / "profile.html")["domains"],
        ]

    with on_cluster(address):
        far = everything(store)
    assert far == everything(store)


def test_windows_from_several_shards_are_those_from_one(store, tmp_path):
    def seen_by_each_row(store):
        windows = Windows.of(store, whole_histories(store.subjects))
        return [
            {
                source: each.value[(each.chain == chain) & (each.first <= place)].tolist()
                for source in windows.sources
                for each in [windows.pooled([source])]
            }
            for chain, place in zip(windows.moments.chain, windows.moments.place, strict=True)
        ]

    whole = clinic(tmp_path)
    assert whole.manifest["shards"] == 1 and seen_by_each_row(store) == seen_by_each_row(whole)


def test_the_threads_of_several_tasks_use_the_cluster(address, steps, tmp_path):
    lines = [f"P-{patient},ICD10/L27.{'0189'[patient % 4]},2020-06-01" for patient in range(80)]
    lines += [f"P-{patient},pill,2020-05-01" for patient in range(80) if patient % 4 < 2]
    (tmp_path / "source").mkdir()
    (tmp_path / "source/events.csv").write_text("\n".join(["subject_id,code,time", *lines]), encoding="utf-8")
    study = {"kind": "detect", "events": ["L27.0", "L27.1"], "models": ["naive_bayes"], "importance": False}
    result = adverso.run(study, tmp_path / "source", tmp_path / "run", cluster=address)  # in a temporary store
    assert len(result["tasks"]) == 2
    assert steps.count(("Building the cohort", True)) >= 2 and all(on_cluster for _, on_cluster in steps)


@pytest.fixture
def sent(monkeypatch):
    """How many items each call sent to the cluster."""
    counts, original = [], Cluster.map

    def counted(cluster, work, items, landmark):
        counts.append(len(items := list(items)))
        return original(cluster, work, items, landmark)

    monkeypatch.setattr(Cluster, "map", counted)
    return counts


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def ward_notes(path):
    texts = ["Zonkitis due to amoxicillin.", "Nix rash. Slept well.", "Walks in the ward."]
    lines = [f"n{number},p{number},{texts[number % 3]} Day {number}." for number in range(90)]
    path.write_text("\n".join(["note_id,subject_id,text", *lines]), encoding="utf-8")
    return path


def test_an_encoder_is_the_local_one(address, store, sent, tmp_path):
    command("pretrain", store.path, "--out", tmp_path / "far", "--epochs", 1, "--cluster", address)
    adverso.pretrain(store.path, tmp_path / "local", epochs=1)
    far, local = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir() if path.name != "adverso.json"}
        for name in ("far", "local")
    )
    assert sent == [store.manifest["shards"]] and len(far) > 2 and far == local


@pytest.mark.parametrize(("name", "file"), [("annotate", "mentions.parquet"), ("screen", "evidence.parquet")])
def test_notes_are_read_by_workers_that_lack_the_users_files(name, file, address, sent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # which is not the workers' folder
    monkeypatch.setattr("adverso.text.workers.BATCH_CHARACTERS", 2000)
    Path("terms.csv").write_text("term,system,code,kind\nzonkitis,X,1,condition\n", encoding="utf-8")
    Path("rules.yaml").write_text("words:\n  mine: [nix]\n", encoding="utf-8")
    given = [ward_notes(Path("notes.csv")), "--dictionary", "terms.csv", "--dictionary", "built-in"]
    command(name, *given, "--rules", "rules.yaml", "--out", "far", "--cluster", address)
    command(name, *given, "--rules", "rules.yaml", "--out", "local", "--workers", 1)
    far = pq.read_table(f"far/{file}")
    assert sent == [10] and "zonkitis" in far["name"].to_pylist() and far == pq.read_table(f"local/{file}")
    with pytest.raises(AdversoError, match="--workers: with --cluster"):
        getattr(adverso, name)("notes.csv", "both", workers=2, cluster=address)


def test_scores_of_notes_are_the_local_ones(address, sent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("adverso.runs.notes.score.PIECE_CHARACTERS", 6000)
    adverso.ingest(ward_notes(Path("notes.csv")), "store")
    labels = "".join(f"n{number},{int(number % 3 == 0)}\n" for number in range(90))
    Path("labels.csv").write_text(f"note_id,label\n{labels}", encoding="utf-8")
    study = {"kind": "notes", "labels": "labels.csv", "models": ["linear"], "learning_curve": False}
    adverso.run(study, "store", "run")
    command("score", "run", "--data", "store", "--out", "far.parquet", "--cluster", address)
    adverso.score("run", "store", "local.parquet", workers=1)
    far = pq.read_table("far.parquet")
    assert len(sent) == 1 and sent[0] > 5 and len(far) == 90 and far == pq.read_table("local.parquet")


def test_work_is_opened_once_a_worker_and_starts_no_workers_of_its_own(address):
    def work(_, seen):
        seen.append(None)
        inner = on_all_cores(lambda *_: os.getpid(), iter(range(2)), list, 2, 1)
        return len(seen), set(inner) == {os.getpid()}

    with on_cluster(address):
        counts, alone = zip(*on_all_cores(work, iter(range(12)), list, None, 1), strict=True)
    assert counts.count(1) <= 2 and all(alone)


def test_an_error_that_no_pickle_holds_still_comes_back(client, address):
    def fail(_):
        raise ValueError("the cause", threading.Lock())

    with pytest.raises(RuntimeError, match="the cause"):
        list(Cluster(address, client).map(fail, [1], None))


def test_whole_stores_go_to_workers_and_one_patient_stays_here(address, store):
    with on_cluster(address):
        assert os.getpid() not in store.map("", lambda _: os.getpid())
        assert store.of_patient("1").map("", lambda _: os.getpid()) == [os.getpid()]
    assert set(store.map("", lambda _: os.getpid())) == {os.getpid()}


def test_results_keep_their_order_and_few_are_in_flight(client, address, store):
    taken = []

    def slow_first(number):
        time.sleep(0.2 * (number == 0))
        return number

    items = (taken.append(number) or number for number in range(20))
    results = Cluster(address, client).map(slow_first, items, store.path / "adverso.json")
    assert next(results) == 0 and len(taken) <= 5
    assert list(results) == list(range(1, 20))


def test_a_damaged_shard_is_named(address, tmp_path):
    store = clinic(tmp_path)
    next(store.shards()).events.write_bytes(b"cut")
    with pytest.raises(AdversoError, match="missing or damaged"):
        adverso.describe(store.path, cluster=address)


def test_workers_must_see_the_same_folder(client, address, tmp_path):
    landmark = tmp_path / "landmark"
    landmark.write_text("here", encoding="utf-8")
    items = (landmark.unlink() for _ in range(1))  # gone by the time that a worker looks
    with pytest.raises(AdversoError, match=r"worker .* can't see"):
        list(Cluster(address, client).map(str, items, landmark))


def test_workers_must_have_our_version(address, store, monkeypatch):
    monkeypatch.setattr(adverso, "__version__", "99")
    with pytest.raises(AdversoError, match=r"worker .* has adverso .* this command has 99"):
        adverso.describe(store.path, cluster=address)


def test_a_cluster_without_workers_is_refused_and_not_awaited_for_ever(store, monkeypatch):
    monkeypatch.setattr("adverso.cluster.SECONDS_WITHOUT_WORKERS", 0)
    with local_cluster(0) as empty, distributed.Client(empty, set_as_default=False) as client:
        with pytest.raises(AdversoError, match="has no workers"):
            adverso.describe(store.path, cluster=empty.scheduler_address)
        with pytest.raises(AdversoError, match="lost all its workers"):
            list(Cluster(empty.scheduler_address, client).map(str, [1], store.path / "adverso.json"))


def test_an_address_that_does_not_answer_and_a_missing_dask(store, monkeypatch):
    monkeypatch.setattr("adverso.cluster.SECONDS_TO_ANSWER", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(AdversoError, match="no Dask scheduler answers"):
            adverso.describe(store.path, cluster=address)
        with pytest.raises(AdversoError, match="give the address"):
            adverso.describe(store.path, cluster="")
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(AdversoError, match=r"adverso\[cluster\]"):
            adverso.describe(store.path, cluster=address)


def test_the_store_and_the_predictions_are_the_local_ones_though_workers_die(client, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # which is not the workers' folder
    monkeypatch.setattr(writer, "EVENTS_A_SHARD", 120_000)
    adverso.simulate("omop", patients=1500)
    adverso.ingest("omop", "local")
    kill_a_worker_after(client, "adverso.store.writer", "write_shard", tmp_path / "died-writing")
    assert CliRunner().invoke(app, ["ingest", "omop", "far", "--cluster", address]).exit_code == 0
    assert Store("far").manifest["shards"] > 1 and files("far") == files("local")

    study = yaml.safe_load(adverso.new("nsaid-ulcer")) | {"models": ["logistic"], "evaluation": "holdout"}
    study |= {"importance": False}
    adverso.run(study, "local", "local-run")
    kill_a_worker_after(client, "adverso.store.store", "read_parquet", tmp_path / "died-reading")
    adverso.run(study, "far", "far-run", cluster=address)
    assert len(pq.read_table("far-run/predictions.parquet")) > 0
    assert Path("died-writing").exists() and Path("died-reading").exists()
    assert pq.read_table("far-run/predictions.parquet") == pq.read_table("local-run/predictions.parquet")
    adverso.score("local-run", "local", "local.parquet")
    adverso.score("far-run", "far", "far.parquet", cluster=address)
    assert len(pq.read_table("far.parquet")) and pq.read_table("far.parquet") == pq.read_table("local.parquet")
