from dataclasses import replace

import numpy as np
import pytest
import torch
from order_data import DOMAIN_SIZES, FIRST, ordered_examples
from sklearn.metrics import roc_auc_score

from adverso.models.contract import Examples
from adverso.models.trajectory import budget
from adverso.models.trajectory.batches import Batch, shuffled_batches
from adverso.models.trajectory.model import TrajectoryModel
from adverso.models.trajectory.network import MAX_TOKENS, SIZES
from adverso.models.trajectory.pretraining import TokenPredictor, masked, new_network, pretrain_network
from adverso.models.trajectory.settings import TrajectorySettings
from adverso.sequences import MASK, SEP

CPU = torch.device("cpu")
FEW = ordered_examples(64)
OBJECTIVES = ["causal", "masked"]


def network(**settings):
    return new_network(DOMAIN_SIZES, 0, TrajectorySettings(**settings), seed=0).eval()


def fitted(objective="causal", examples=FEW, epochs=1, seed=0):
    settings = TrajectorySettings(fine_tuning_epochs=epochs)
    return TrajectoryModel(network(objective=objective), settings, seed).fit(examples, examples)


def test_the_network_learns_which_diagnosis_came_last():
    train, validation, test = ordered_examples(1000), ordered_examples(100, seed=1), ordered_examples(300, seed=2)
    settings, start = TrajectorySettings(pretraining_epochs=1, fine_tuning_epochs=5), network()
    curve = pretrain_network(start, train.inputs, validation.inputs, settings, seed=0).curve
    assert curve[-1]["validation_loss"] < curve[0]["validation_loss"]
    model = TrajectoryModel(start, settings).fit(train, validation)
    assert roc_auc_score(test.labels, model.predict(test.inputs)) > 0.95


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_risk_is_the_same_alone_in_any_batch_and_after_saving(objective, tmp_path):
    model, inputs = fitted(objective), ordered_examples(6, noise=40).inputs
    model.save(tmp_path)
    risks = model.predict(inputs)
    assert risks.dtype == np.float32
    assert len(set(risks)) == 6
    np.testing.assert_allclose([model.predict(inputs[[row]])[0] for row in range(6)], risks, atol=1e-6)
    np.testing.assert_array_equal(TrajectoryModel.load(tmp_path).predict(inputs), risks)
    assert model.predict(inputs[:0]).shape == (0,)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_only_the_newest_tokens_of_a_long_history_count(objective):
    model, long = fitted(objective), ordered_examples(1, noise=MAX_TOKENS + 300).inputs
    old, new = long.tokens.copy(), long.tokens.copy()
    old[2:100:2], new[-101:-1:2] = FIRST, FIRST
    assert model.predict(replace(long, tokens=old)) == model.predict(long) != model.predict(replace(long, tokens=new))


@pytest.mark.skipif(torch.cuda.is_available(), reason="only a CPU repeats a result exactly")
def test_the_seed_decides_the_result():
    first, again, other = (fitted(seed=seed).predict(FEW.inputs).tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU takes a batch whole")
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_batch_in_several_passes_trains_as_it_does_whole(objective, monkeypatch):
    def losses():
        start = network(objective=objective)
        pretrained = pretrain_network(start, FEW.inputs, FEW.inputs, TrajectorySettings(pretraining_epochs=2), seed=0)
        curve = pretrained.curve + fitted(objective, epochs=2).outcome_.curve
        return [check[name] for check in curve for name in ("training_loss", "validation_loss")]

    monkeypatch.setitem(SIZES, "small", replace(SIZES["small"], dropout=0))
    whole = losses()
    monkeypatch.setattr(budget, "_CPU_NUMBERS_AT_ONCE", 500_000)
    assert budget.passes(network(), FEW.inputs.without_day_separators().lengths[:32]) > 1
    assert losses() == pytest.approx(whole, rel=1e-4)


def test_bfloat16_gives_the_gradients_of_float32():
    pieces = ordered_examples(3, noise=150).inputs
    inputs, places, targets = masked(pieces, sum(DOMAIN_SIZES), np.random.default_rng(0))
    for objective in OBJECTIVES:
        predictor, gradients = TokenPredictor(network(objective=objective)), []
        for enabled in (True, False):
            with torch.autocast("cpu", torch.bfloat16, enabled):
                loss = predictor(inputs, places, targets)
            gradients.append(torch.autograd.grad(loss, [one for one in predictor.parameters() if one.ndim > 1]))
        assert max((rough - exact).norm() / exact.norm() for rough, exact in zip(*gradients, strict=True)) < 0.1


def test_fitting_leaves_the_pretrained_network_alone():
    model = fitted()
    torch.testing.assert_close(model.pretrained.state_dict(), network().state_dict(), rtol=0, atol=0)


def test_weights_set_the_risk_of_identical_histories():
    labels = np.arange(256) % 2
    examples = Examples(FEW.inputs[np.zeros(256, int)], labels, np.where(labels, 1.0, 4.0))
    assert fitted(examples=examples, epochs=4).predict(FEW.inputs[:1])[0] == pytest.approx(0.2, abs=0.03)


def test_a_causal_state_knows_nothing_of_later_tokens_or_dates():
    one = FEW.inputs[:1].without_day_separators().newest(MAX_TOKENS)
    later = np.arange(len(one.tokens)) > 4
    other = replace(one, tokens=np.where(later, FIRST, one.tokens), days_before=one.days_before + 900 * ~later)
    states = [network()(Batch.of(sequences, CPU)) for sequences in (one, other)]
    torch.testing.assert_close(states[0][:5], states[1][:5])
    assert not torch.allclose(states[0][5], states[1][5])


@pytest.mark.parametrize(("objective", "knows"), [("causal", True), ("masked", False)])
def test_only_the_causal_model_knows_the_time_until_the_prediction(objective, knows):
    model, one = fitted(objective), FEW.inputs[:1]
    earlier = replace(one, days_before=np.where(one.days_before > 0, one.days_before + 3000, 0))
    assert (model.predict(one) != model.predict(earlier)) == knows


def test_days_are_ranked_and_a_separator_closes_its_day():
    ranks = Batch.of(FEW.inputs[:2].newest(7), CPU).day_ranks
    assert ranks.tolist() == [0, 0, 1, 1, 2, 2, 3] * 2


@pytest.mark.parametrize("domain_embedding", [True, False])
def test_the_output_layer_matches_a_softmax_over_the_whole_vocabulary(domain_embedding):
    predictor = TokenPredictor(network(objective="masked", domain_embedding=domain_embedding))
    inputs, places, targets = masked(FEW.inputs, sum(DOMAIN_SIZES), np.random.default_rng(0))
    states = predictor.transform(predictor.network(Batch.of(inputs, CPU)))[places]
    logits = states @ predictor.network.tables["tokens"].T + predictor.bias
    if domain_embedding:
        domains = np.repeat(np.arange(len(DOMAIN_SIZES)), DOMAIN_SIZES)
        logits[torch.from_numpy(domains != domains[targets][:, None])] = -torch.inf
    expected = torch.nn.functional.cross_entropy(logits, torch.from_numpy(targets), reduction="sum")
    loss, weights = predictor(inputs, places, targets), list(predictor.parameters())
    torch.testing.assert_close(loss, expected)
    gradients = [torch.autograd.grad(value / len(targets), weights) for value in (loss, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_masking_has_the_published_shares():
    sequences = FEW.inputs[np.arange(6400) % 64]
    inputs, places, targets = masked(sequences, 10_000, np.random.default_rng(0))
    assert SEP not in targets
    assert len(places) / np.sum(sequences.tokens >= FIRST) == pytest.approx(0.3, abs=0.01)
    assert np.mean(inputs.tokens[places] == MASK) == pytest.approx(0.8, abs=0.01)
    assert np.mean(inputs.tokens[places] == targets) == pytest.approx(0.1, abs=0.01)
    assert np.array_equal(np.delete(inputs.tokens, places), np.delete(sequences.tokens, places))


@pytest.mark.parametrize("rows", [1, 31, 33, 500])
def test_an_epoch_has_every_row_once(rows):
    batches = shuffled_batches(np.arange(rows) % 7, 32, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(rows))
    assert len(batches) == -(-rows // 32)
