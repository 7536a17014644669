import json
import random
import subprocess
import sys

import pytest
import yaml
from records import STUDY, learnable

COMMAND = [sys.executable, "-m", "adverso"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    learnable(random.Random(0)).store(folder)
    (folder / "study.yaml").write_text(yaml.safe_dump(STUDY | {"models": ["logistic"]}))
    return folder


def adverso(folder, line, python=(), **options):
    command = [sys.executable, *python, *COMMAND[1:], *line.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--help", "simulate"),
        ("new nsaid-ulcer", "washout_days: 365"),
        ("ingest omop again", "400 patients"),
        ("describe store", "drug_exposure"),
        ("concepts store ulcer bleed", "SNOMED/c202"),
        ("cohort study.yaml --data omop --out cohort.csv", "400 rows"),
        ("simulate simulated --patients 50", "nsaid-ulcer"),
    ],
)
def test_light_commands_work_without_loading_pytorch(folder, line, words):
    done = adverso(folder, line, python=["-X", "importtime"])
    assert (done.returncode, words in done.stdout) == (0, True)
    assert " torch\n" not in done.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("annotate store --out x", "it has no notes"),
        ("describe nowhere", "nowhere: there is no such folder"),
        ("ingest omop store", "replace it with --force"),
        ("run study.yaml --data store --out . --force", "holds this command's input"),
        ("run missing.yaml --data store --out x", "missing.yaml: it can't be read"),
        ("cohort study.yaml --data store --out x.xlsx", ".csv or .parquet"),
        ("cohort study.yaml --data store --out study.yaml/x.csv", "can't be written"),
        ("score store --data store --out x.csv", "this is an Adverso store, but no run"),
        ("score run --data store --out x.csv --at 01/02/2024", "Write it as 2024-03-01"),
    ],
)
def test_bad_input_exits_2_with_one_message(folder, line, words):
    done = adverso(folder, line)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr


def test_a_killed_run_leaves_no_result_and_resumes_to_the_same_one(folder):
    line = "run study.yaml --data store --json --out"
    with subprocess.Popen(
        [*COMMAND, *line.split(), "killed"], cwd=folder, stderr=subprocess.PIPE, text=True
    ) as process:
        next(said for said in process.stderr if said.startswith("Fold 3"))
        process.kill()
    assert not (folder / "killed").exists()
    resumed, whole = adverso(folder, f"{line} killed"), adverso(folder, f"{line} whole")
    assert "Fold 2" not in resumed.stderr
    assert json.loads(resumed.stdout)["models"] == json.loads(whole.stdout)["models"]
    assert not (folder / "killed.partial").exists()
    assert "Scored 400 rows" in adverso(folder, "score killed --data store --out scores.csv").stdout


@pytest.mark.parametrize(
    "line", ["run study.yaml --data store --out full", "cohort study.yaml --data store --out full.csv"]
)
def test_a_full_disk_is_named_and_leaves_no_result(folder, line):
    resource = pytest.importorskip("resource")
    done = adverso(folder, line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)))
    assert (done.returncode, "the disk is full" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert not (folder / line.split()[-1]).exists()
