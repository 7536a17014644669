from copy import deepcopy

import numpy as np
import pytest
import torch
from order_data import DOMAIN_SIZES, ordered_examples
from sklearn.metrics import roc_auc_score

from adverso.models.trajectory.batches import Batch
from adverso.models.trajectory.model import TrajectoryModel
from adverso.models.trajectory.packed_attention import attend
from adverso.models.trajectory.pretraining import new_network, pretrain_network
from adverso.models.trajectory.settings import TrajectorySettings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("head_width", [16, 32])
def test_variable_length_attention_and_its_gradients_match_the_cpu(causal, head_width):
    sequences = ordered_examples(20, noise=80).inputs
    torch.manual_seed(0)
    inputs = torch.randn(4, len(sequences.tokens), 4, head_width).bfloat16()
    results = []
    for device, dtype in ((torch.device("cpu"), torch.float32), (torch.device("cuda"), torch.bfloat16)):
        own = inputs.to(device, dtype).requires_grad_()
        attended = attend(own[0], own[1], own[2], Batch.of(sequences, device), causal)
        attended.backward(own[3].detach())
        results.append((attended.float().cpu(), own.grad.float().cpu()))
    torch.testing.assert_close(*results, atol=0.03, rtol=0.03)


@pytest.mark.parametrize(("objective", "size"), [("causal", "small"), ("masked", "paper")])
def test_a_model_trained_on_a_gpu_scores_the_same_on_a_cpu(objective, size, tmp_path):
    settings = TrajectorySettings(objective=objective, size=size, pretraining_epochs=2, fine_tuning_epochs=6)
    train, validation = ordered_examples(1500), ordered_examples(300, seed=1)
    network = new_network(DOMAIN_SIZES, 0, settings, 0)
    pretrain_network(network, train.inputs, validation.inputs, settings, seed=0, work=tmp_path / "pretraining")
    TrajectoryModel(network, settings, 0, tmp_path / "work").fit(train, validation).save(tmp_path)
    model = TrajectoryModel.load(tmp_path)
    assert model.classifier_.network.device.type == "cuda"
    on_cpu = deepcopy(model)
    on_cpu.classifier_.cpu()

    risks = model.predict(validation.inputs)
    assert roc_auc_score(validation.labels, risks) > 0.8
    np.testing.assert_allclose(risks, on_cpu.predict(validation.inputs), atol=1e-4)
    np.testing.assert_allclose(risks[:1], model.predict(validation.inputs[:1]), atol=1e-5)
