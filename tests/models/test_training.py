import multiprocessing
import time

import numpy as np
import pytest
import torch

from adverso.errors import AdversoError
from adverso.models.training import Plan, seeded, train_network

PLAN = Plan(steps=40, learning_rate=0.05, steps_per_check=7, patience=100, averaged_steps=10)


class Line:
    """Fit y = 3x through dropout. `losses` replaces the validation losses; `at_step` is called before each step."""

    name, steps_per_epoch = "Fitting", 4

    def __init__(self, slope=3.0, losses=None, at_step=lambda step: None):
        with seeded(0):
            self.network = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Dropout(0.2), torch.nn.Linear(8, 1))
        self.x = torch.linspace(-1, 1, 32)[:, None]
        self.y, self.losses, self.at_step, self.steps = slope * self.x, losses, at_step, 0
        self.data, self.checked = [self.y.numpy()], []

    def batches(self, random):
        return np.split(random.permutation(32), 4)

    def loss(self, batch, random):
        self.at_step(self.steps)
        self.steps += 1
        return (self.network(self.x[batch]) - self.y[batch] + random.normal(0, 0.01)).square().mean()

    def validation_loss(self):
        self.checked.append(self.weights())
        return self.losses.pop(0) if self.losses else (self.network(self.x) - self.y).square().mean().item()

    def weights(self):
        return torch.cat([weight.detach().ravel() for weight in self.network.parameters()]).tolist()

    def train(self, plan=PLAN, seed=0, work=None):
        return train_network(self.network, self, plan, seed=seed, work=work)


def hang_at_step_17(work, reached):
    Line(at_step=lambda step: step == 17 and (reached.set(), time.sleep(600))).train(work=work)


def test_a_killed_training_resumes_and_ends_as_if_never_stopped(tmp_path, request, monkeypatch):
    monkeypatch.syspath_prepend(request.config.rootpath)  # the child imports this module by name
    context = multiprocessing.get_context("spawn")
    reached = context.Event()
    child = context.Process(target=hang_at_step_17, args=(tmp_path, reached), daemon=True)
    child.start()
    assert reached.wait(120)
    child.kill()
    child.join()

    whole, resumed, finished = Line(), Line(), Line()
    assert whole.train().curve == resumed.train(work=tmp_path).curve == finished.train(work=tmp_path).curve
    assert (whole.steps, resumed.steps, finished.steps) == (40, 26, 0)
    assert whole.weights() == resumed.weights() == finished.weights()


def test_a_checkpoint_from_other_data_is_not_resumed(tmp_path):
    Line().train(work=tmp_path)
    other = Line(slope=-2.0)
    assert other.train(work=tmp_path).curve[-1]["validation_loss"] < 0.1
    assert other.steps == 40


@pytest.mark.parametrize(("least_steps", "last", "best"), [(0, 4, 2), (5, 7, 5)])
def test_it_stops_without_gain_but_not_before_the_least_steps(least_steps, last, best):
    task = Line(losses=[5, 4, 4.5, 4.2, 3, 3.5, 3.5, 1])
    outcome = task.train(Plan(steps=99, learning_rate=0.05, steps_per_check=1, patience=2, least_steps=least_steps))
    assert (outcome.stopped_by, outcome.step, outcome.best_step) == ("no gain", last, best)
    assert task.weights() == task.checked[best - 1]


def test_a_time_budget_ends_it_with_usable_weights():
    outcome = Line().train(Plan(steps=10**9, learning_rate=0.05, steps_per_check=10**9, patience=1, minutes=0.001))
    assert (outcome.stopped_by, len(outcome.curve), outcome.best_step) == ("time", 1, outcome.step)


def test_the_seed_decides_and_the_callers_random_state_is_kept():
    before = torch.get_rng_state()
    assert Line().train(seed=1).curve == Line().train(seed=1).curve != Line().train(seed=2).curve
    assert torch.equal(before, torch.get_rng_state())


def test_a_loss_that_is_no_number_is_refused():
    with pytest.raises(AdversoError, match="lower learning rate"):
        Line(losses=[float("nan")]).train()
