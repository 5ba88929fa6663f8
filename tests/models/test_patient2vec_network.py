import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from transcription import PaddedPatient2Vec

from ehrvec.models.networks.batches import WindowBatch
from ehrvec.models.networks.patient2vec import CodeAttention, Patient2VecNetwork, redundancy
from ehrvec.models.samples import Samples

CODES, DIMENSIONS, HIDDEN, HOPS, WINDOWS, STATIC, PENALTY = 12, 5, 6, 3, 4, 3, 0.3


def padded(samples, vectors):
    rows = [vectors[np.flatnonzero(row)] for row in samples.windows.toarray()]
    return nn.utils.rnn.pad_sequence(rows, batch_first=True).unflatten(0, (len(samples), samples.window_count))


def in_our_terms(theirs, input_weight_factor):
    """The transcription's weights, or their gradients, under the network's names."""
    ours = {
        "inputs.filter.weight": theirs["convolution.weight"][:, :, 0],
        "inputs.filter.bias": theirs["convolution.bias"],
        "window_attention.scores.weight": theirs["w_beta"],
    }
    for gru, suffix in (("directions.0", "l0"), ("directions.1", "l0_reverse")):
        ours[f"{gru}.from_input.weight"] = theirs[f"gru.weight_ih_{suffix}"] * input_weight_factor
        ours[f"{gru}.from_input.bias"] = theirs[f"gru.bias_ih_{suffix}"]
        ours[f"{gru}.from_state.weight"] = theirs[f"gru.weight_hh_{suffix}"]
        ours[f"{gru}.from_state.bias"] = theirs[f"gru.bias_hh_{suffix}"]
    return ours


def test_outputs_and_gradients_match_the_padded_equations():
    rng = np.random.default_rng(0)
    days = rng.random((120, WINDOWS, CODES)) < 0.3
    # Histories begin in every window, or never, so that each step has more rows than the last.
    days[np.arange(WINDOWS) < rng.integers(WINDOWS + 1, size=(120, 1))] = 0
    days[0], days[1, :3], days[2, 3], days[3, 1] = 0, 0, 0, 1
    samples = Samples(csr_array(days.reshape(-1, CODES)), rng.normal(size=(120, STATIC)), WINDOWS)
    assert len({*WindowBatch.of(samples).heights, len(samples)}) == WINDOWS + 1
    labels = torch.tensor(rng.random(120) < 0.3).float()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        vectors = torch.randn(CODES, DIMENSIONS)
        reference = PaddedPatient2Vec(DIMENSIONS, HIDDEN, HOPS, STATIC)
        network = Patient2VecNetwork(CodeAttention(vectors, dropout=0), STATIC, "gru", HIDDEN, HOPS, PENALTY)
    scale, gains, theirs = torch.tensor(0.25), network.outcome.gains, reference.state_dict()
    # A softmax over two classes is the sigmoid of the difference between their scores.
    weight, bias = theirs["linear.weight"].diff(dim=0), theirs["linear.bias"].diff()
    outcome = {"outcome.weight": weight / gains, "outcome.bias": bias, "outcome.gains": gains}
    network.load_state_dict(in_our_terms(theirs, 1 / scale) | outcome | {"inputs.scale": scale})

    risks, patients, expected_loss = reference(padded(samples, vectors), torch.tensor(samples.static), labels, PENALTY)
    output = network(WindowBatch.of(samples))
    loss = binary_cross_entropy_with_logits(output.logits, labels) + output.penalty
    torch.testing.assert_close((output.logits.sigmoid(), output.representation, loss), (risks, patients, expected_loss))

    expected_loss.backward()
    loss.backward()
    gradients = {name: weight.grad for name, weight in reference.named_parameters()}
    outcome = {"outcome.weight": gradients["linear.weight"][1:] * gains, "outcome.bias": gradients["linear.bias"][1:]}
    found = {name: weight.grad for name, weight in network.named_parameters()}
    torch.testing.assert_close(found, in_our_terms(gradients, scale) | outcome, rtol=1e-4, atol=1e-6)
    assert all(gradient.abs().max() > 1e-4 for gradient in found.values())


@pytest.mark.parametrize(
    ("weights", "expected"),
    [(torch.full((3, 4), 0.25), 2.0625), (torch.eye(4)[[3, 3, 3]], 6), (torch.eye(4)[:3], 0)],
    ids=["uniform", "all on one window", "each on its own"],
)
def test_the_penalty(weights, expected):
    assert redundancy(torch.stack([weights, weights])).item() == pytest.approx(expected)


def test_the_penalty_alone_drives_the_hops_apart():
    scores = 0.1 * torch.randn(1, 3, 4, generator=torch.Generator().manual_seed(0))
    for _ in range(200):
        scores -= torch.func.grad(lambda scores: redundancy(scores.softmax(dim=-1)))(scores)
    assert redundancy(scores.softmax(dim=-1)) < 0.01
