"""Each baseline against its equations, written densely with torch's own recurrent layers."""

import numpy as np
import pytest
import torch
from models.planted import CODES, GROUPS, NETWORKS, VECTORS, WINDOWS, labelled, make
from torch import nn

from ehrvec.models.attribution import retain_contributions
from ehrvec.models.networks.batches import WindowBatch

either_cell = pytest.mark.parametrize("cell", ["gru", "lstm"])
SAMPLES, LABELS = labelled(120, 0)
_DAYS = np.random.default_rng(0).integers(1, 5, SAMPLES.windows.nnz)
# Histories begin in every window, or never.
SAMPLES = SAMPLES.with_values(_DAYS * (SAMPLES.entry_rows % WINDOWS >= SAMPLES.entry_rows // WINDOWS % (WINDOWS + 1)))
DAYS = torch.tensor(SAMPLES.windows.toarray()).view(-1, WINDOWS, CODES)
GROUP_DAYS = DAYS @ nn.functional.one_hot(torch.tensor(GROUPS)).float()
STATIC = torch.tensor(SAMPLES.static)


def scrambled(name, **settings):
    """A fitted model with random weights, so that no term is too small to matter."""
    model = make(name, max_epochs=1, **settings).fit(SAMPLES, LABELS)
    generator = torch.Generator().manual_seed(0)
    for weight in model.network_.requires_grad_(False).parameters():
        weight.normal_(0, 0.3, generator=generator)
    return model, model.network_


def torch_layer(cell, directions, input_weights):
    layer = {"gru": nn.GRU, "lstm": nn.LSTM}[cell](
        input_weights[0].shape[1], 16, batch_first=True, bidirectional=len(directions) == 2
    )
    state = {}
    for ours, weight, suffix in zip(directions, input_weights, ("l0", "l0_reverse"), strict=False):
        state |= {f"weight_ih_{suffix}": weight, f"bias_ih_{suffix}": ours.from_input.bias}
        state |= {f"weight_hh_{suffix}": ours.from_state.weight, f"bias_hh_{suffix}": ours.from_state.bias}
    layer.load_state_dict(state)
    return layer.requires_grad_(False)


def assert_logits_come_from(context, model):
    outcome = model.network_.outcome
    expected = torch.cat([context, STATIC], dim=1) @ outcome.coefficients[0] + outcome.bias
    np.testing.assert_allclose(model.decision_function(SAMPLES), expected, atol=1e-5)


def test_the_mlp():
    model, network = scrambled("mlp")
    x = torch.cat([GROUP_DAYS.sum(dim=1).log1p() * network.inputs.scales, STATIC], dim=1)
    hidden = nn.functional.gelu(x @ torch.cat([network.inputs.weight, network.from_static.T]) + network.bias)
    assert_logits_come_from(hidden, model)


@either_cell
@pytest.mark.parametrize("name", ["frnn_mge", "birnn_mge", "frnn_mve", "birnn_mve"])
def test_the_recurrent_baselines(name, cell):
    model, network = scrambled(name, cell=cell)
    if name.endswith("mge"):
        x, weights = GROUP_DAYS.log1p() * network.inputs.scales, network.inputs.weight.T.chunk(len(network.directions))
    else:
        x = (DAYS > 0).float() @ torch.tensor(VECTORS) * network.inputs.scale
        weights = [direction.from_input.weight for direction in network.directions]
    _, final = torch_layer(cell, network.directions, weights)(x)
    states = final[0] if cell == "lstm" else final
    assert len(states) == 1 + name.startswith("bi")
    assert_logits_come_from(torch.cat(list(states), dim=1), model)


@either_cell
def test_retain_and_its_own_contributions(cell):
    model, network = scrambled("retain", cell=cell)
    x = GROUP_DAYS.log1p() * network.inputs.scales
    v = x @ network.inputs.weight
    g, h = (
        torch_layer(cell, [rnn], [rnn.from_input.weight])(v.flip(1))[0].flip(1)
        for rnn in (network.alpha_rnn, network.beta_rnn)
    )
    alpha, beta = network.alpha(g).softmax(dim=1), network.beta(h).tanh()
    assert_logits_come_from((alpha * beta * v).sum(dim=1), model)

    by_group = alpha * ((beta * network.outcome.coefficients[0, :16]) @ network.inputs.weight.T) * x
    by_code = (by_group / GROUP_DAYS.clamp(min=1))[:, :, GROUPS] * DAYS
    np.testing.assert_allclose(retain_contributions(model, SAMPLES).toarray(), by_code.flatten(0, 1), atol=1e-6)


class OneDevice(torch.overrides.TorchFunctionMode):
    """Fails on any call that mixes devices, as CUDA would. The meta device lets some of those pass."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        values = [*args, *(kwargs or {}).values()]
        values += [item for value in values if isinstance(value, list | tuple) for item in value]
        assert {value.device.type for value in values if isinstance(value, torch.Tensor)} <= {"meta"}, function
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_moves_wholly_to_another_device(name):
    model, network = scrambled(name)
    network.to("meta").train()
    batch = WindowBatch.of(model._inputs(SAMPLES), network.device)
    with OneDevice():
        output = network(batch)
        assert (output.logits + output.penalty).device.type == "meta"
