import json
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from order_data import DOMAIN_SIZES, ordered_examples

import adverso
from adverso.errors import AdversoError
from adverso.models.contract import Examples
from adverso.models.parallel import balanced, leading, processes
from adverso.models.trajectory import budget
from adverso.models.trajectory.model import Classifier, FineTuning, TrajectoryModel
from adverso.models.trajectory.network import SIZES
from adverso.models.trajectory.pretraining import Pretraining, TokenPredictor, new_network
from adverso.models.trajectory.serving import network_of
from adverso.models.trajectory.settings import TrajectorySettings

on_cpu = pytest.mark.skipif(torch.cuda.is_available() or os.name == "nt", reason="needs a CPU and a named loopback")
COMMAND = [sys.executable, "-m", "adverso"]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
OF_TWO = {"TORCHELASTIC_RUN_ID": "test", "WORLD_SIZE": "2"}
WITHOUT_DROPOUT = """
from dataclasses import replace
from adverso.cli.main import main
from adverso.models.trajectory.network import SIZES
SIZES["small"] = replace(SIZES["small"], dropout=0)
main()
"""


def losses(summary):
    return [check["validation_loss"] for check in summary["curve"]]


def test_shares_hold_every_row_once_and_about_equally_many_tokens():
    lengths = np.array([10, 10, 60, 10, 10, 10, 10])
    assert [part.tolist() for part in balanced(lengths, 2)] == [[2], [0, 1, 3, 4, 5, 6]]


@on_cpu
@pytest.mark.parametrize("objective", ["causal", "masked"])
@pytest.mark.parametrize("stage", ["pretraining", "fine-tuning"])
@pytest.mark.parametrize("count", [2, 9])
def test_the_shares_sum_to_the_loss_and_gradients_of_the_batch(objective, stage, count):
    examples, batch = ordered_examples(20), np.arange(3, 10)
    examples = Examples(examples.inputs, examples.labels, np.linspace(0.5, 3, 20))
    network = new_network(DOMAIN_SIZES, 0, TrajectorySettings(objective=objective), seed=0)
    if stage == "pretraining":
        task = Pretraining(whole := TokenPredictor(network), examples.inputs, examples.inputs)
    else:
        task = FineTuning(whole := Classifier(network), examples, examples)
        if objective == "causal":
            torch.nn.init.constant_(whole.direct, 1e-3)  # so that the penalty counts
    rebuilt = network_of(json.loads(json.dumps(task.recipe))).eval()
    rebuilt.load_state_dict(whole.eval().state_dict())
    expected = task.loss(batch, np.random.default_rng(0))
    summed = sum(rebuilt.share_loss(share) for share in task.shares(batch, np.random.default_rng(0), count) if share)
    torch.testing.assert_close(summed, expected)
    torch.testing.assert_close(
        torch.autograd.grad(summed, list(rebuilt.parameters())), torch.autograd.grad(expected, list(whole.parameters()))
    )


@pytest.fixture
def second_rank(monkeypatch, request):
    """A real rank 1, to which the test is rank 0. No launcher is there to end either for the other."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    for name, value in (LOOPBACK | OF_TWO | address | threads | {"RANK": "0"}).items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "-c", request.param] if hasattr(request, "param") else COMMAND
    with subprocess.Popen([*command, "run"], env=os.environ | {"RANK": "1"}, stdout=subprocess.PIPE) as process:
        yield process
        process.kill()


@on_cpu
@pytest.mark.parametrize("second_rank", [WITHOUT_DROPOUT], ids=["no dropout"], indirect=True)
def test_two_processes_fine_tune_like_one_and_the_second_leaves_when_the_first_fails(second_rank, monkeypatch):
    def fine_tuned():
        settings = TrajectorySettings(fine_tuning_epochs=2)
        model = TrajectoryModel(new_network(DOMAIN_SIZES, 0, settings, seed=0), settings)
        return losses(vars(model.fit(ordered_examples(321), ordered_examples(200, seed=1)).outcome_))

    monkeypatch.setitem(SIZES, "small", replace(SIZES["small"], dropout=0))  # each rank would draw its own
    monkeypatch.setattr(budget, "_CPU_NUMBERS_AT_ONCE", 250_000)  # so that each rank has several shares
    with pytest.raises(AdversoError, match="no such"), leading():
        two, count = fine_tuned(), processes()
        adverso.describe("nowhere")
    assert count == 2
    assert two == pytest.approx(fine_tuned(), rel=1e-3)
    assert (second_rank.communicate(timeout=30)[0], second_rank.returncode) == (b"", 0)


@on_cpu
def test_pretraining_matches_one_process_and_torchrun_resumes_after_a_rank_is_killed(second_rank, tmp_path):
    def pretrain(out):
        return losses(adverso.pretrain(tmp_path / "store", tmp_path / out, epochs=2))

    def kill_at_the_first_checkpoint():
        deadline = time.monotonic() + 60
        while not any(tmp_path.glob("killed.partial/**/checkpoint.safetensors")) and time.monotonic() < deadline:
            time.sleep(0.01)
        second_rank.kill()

    adverso.simulate(tmp_path / "export", patients=150)
    adverso.ingest(tmp_path / "export", tmp_path / "store")
    one = pretrain("one")
    with ThreadPoolExecutor() as pool, pytest.raises(AdversoError, match="again to resume"), leading():
        two = pretrain("two")
        pool.submit(kill_at_the_first_checkpoint)
        pretrain("killed")
    assert two == pytest.approx(one, rel=0.02)

    shutil.copytree(tmp_path / "killed.partial", tmp_path / "alone.partial")
    assert pretrain("alone")[0] == two[0] != one[0]  # one process goes on from the checkpoint of two

    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    line = "--nproc-per-node 2 -m adverso pretrain store --out killed --epochs 2 --json"
    done = subprocess.run([*torchrun, *line.split()], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("2 processes share each step") == 1
    assert losses(json.loads(done.stdout)) == pytest.approx(two, rel=1e-6)


@pytest.mark.parametrize(("rank", "code"), [("0", 2), ("1", 0)])
def test_other_commands_are_refused_once(rank, code, tmp_path):
    command, environment = [*COMMAND, "simulate", "out"], os.environ | OF_TWO | {"RANK": rank}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, "only `pretrain` and `run`" in done.stderr) == (code, rank == "0")
    assert not any(tmp_path.iterdir())
