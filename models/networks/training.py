"""The training loop of every network."""

import copy
import math
from collections.abc import Callable
from typing import Literal, Protocol

import numpy as np
import torch

from ehrvec.models.errors import FitError
from ehrvec.models.estimator import Labelled, cross_entropy
from ehrvec.models.networks.batches import WindowBatch
from ehrvec.models.networks.network import RiskNetwork
from ehrvec.models.networks.precision import training_dtype
from ehrvec.models.progress import Progress

# With nothing to stop on, a short fit errs towards the base rate, where a long one would memorise.
_EPOCHS_WITHOUT_VALIDATION = 4
_AVERAGED_ROUNDS = 2
# A fit to millions of samples settles within its first epoch, and should be seen to.
_MOST_SAMPLES_A_ROUND, _MOST_VALIDATED = 500_000, 200_000
# A smaller fall in the validation loss is kept, but buys no more rounds.
_WORTHWHILE_GAIN = 1e-4
# SGD multiplies its decay by a far larger rate than AdamW does, and momentum compounds it.
_SGD_DECAY_FACTOR = 0.001
_SGD_GRADIENT_LIMIT = 1.0
# With the usual 1e-8, a weight that only noise pulls on moves as fast as one that the outcome does. Gradients below
# this take steps in proportion to their size, as under SGD.
_ADAM_EPSILON = 5e-4

Optimiser = Literal["adamw", "sgd"]


class TrainingSettings(Protocol):
    """What the loop reads from an estimator. `NeuralRiskModel` describes each."""

    optimiser: Optimiser
    weight_decay: float
    batch_size: int
    max_epochs: int
    patience: int

    @property
    def rate(self) -> float: ...


def train(
    network: RiskNetwork,
    training: Labelled,
    validation: Labelled,
    as_inputs: Callable[[Labelled], Labelled],
    settings: TrainingSettings,
    progress: Progress,
) -> list[dict[str, float]]:
    """Train on the network's device, leave the best weights in the network, and return each round's losses.

    A round is an epoch, or on very many samples an even part of one, and only one round is held `as_inputs` at a time.
    What is validated and kept is a moving average of the weights, which is steadier and better calibrated than those
    of any one step. Shuffling and dropout draw on torch's generator, which the caller seeds.
    """
    count = len(training.samples)
    parts = math.ceil(count / _MOST_SAMPLES_A_ROUND)
    learner = _Learner(network, settings, steps_a_round=math.ceil(count / parts / settings.batch_size))
    validation = as_inputs(validation.thinned(_MOST_VALIDATED))
    can_stop = validation.has_both_classes
    epochs = settings.max_epochs if can_stop else min(settings.max_epochs, _EPOCHS_WITHOUT_VALIDATION)
    rounds = (rows for _ in range(epochs) for rows in np.array_split(torch.randperm(count).numpy(), parts))
    history = []
    best_loss, last_gain, total = math.inf, 0, epochs * parts
    for done, rows in enumerate(rounds, 1):
        record = {"epoch": done / parts, "train_loss": learner.learn(as_inputs(training.take(rows)))}
        if len(validation.samples):
            logits = learner.average.score(validation.samples)
            record["validation_loss"] = _finite(cross_entropy(logits, validation.labels))
        history.append(record)
        if not can_stop or record["validation_loss"] < best_loss:
            loss = record.get("validation_loss", math.inf)
            if not can_stop or loss < best_loss - _WORTHWHILE_GAIN:
                last_gain = done
            best_loss = loss
            network.load_state_dict(learner.average.state_dict())
        if done == total or done - last_gain >= max(settings.patience, 1):
            break
        progress(done, total)
    progress(total, total)
    return history


class _Learner:
    """A working copy of a network, its optimiser, and the moving average of its weights."""

    def __init__(self, network: RiskNetwork, settings: TrainingSettings, steps_a_round: int) -> None:
        self.network = copy.deepcopy(network).train()
        self.average = copy.deepcopy(network)
        self.batch_size = settings.batch_size
        self.averaged_steps = _AVERAGED_ROUNDS * steps_a_round
        self.steps = 0
        self.use_bf16 = network.device.type == "cpu" and training_dtype() == torch.bfloat16
        self.optimiser = _optimiser(self.network, settings)

    def learn(self, training: Labelled) -> float:
        """One pass over the samples in their order. Returns the mean cross-entropy."""
        count, device, total = len(training.labels), self.network.device, 0.0
        # Batches of even size, so that a remainder of a few samples never takes a full step.
        for rows in np.array_split(np.arange(count), math.ceil(count / self.batch_size)):
            samples, labels = training.take(rows)
            outcomes = torch.tensor(labels, dtype=torch.float32, device=device)
            total += len(rows) * self._step(WindowBatch.of(samples, device), outcomes)
        # Buffers, such as those of batch normalisation, are not learned by gradient, and so are not averaged.
        for averaged, current in zip(self.average.buffers(), self.network.buffers(), strict=True):
            averaged.copy_(current)
        return total / count

    def _step(self, batch: WindowBatch, labels: torch.Tensor) -> float:
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=self.use_bf16):
            loss, misfit = self.network.loss(batch, labels)
        _finite(loss.item())
        self.optimiser.zero_grad()
        loss.backward()
        if isinstance(self.optimiser, torch.optim.SGD):
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), _SGD_GRADIENT_LIMIT)
        self.optimiser.step()
        self._update_average()
        return misfit.item()

    @torch.no_grad()
    def _update_average(self) -> None:
        self.steps += 1
        # Early on the memory is short, so that the untrained weights are soon forgotten.
        share = 1 / min(self.averaged_steps, 1 + self.steps / 4)
        for averaged, current in zip(self.average.parameters(), self.network.parameters(), strict=True):
            averaged.lerp_(current, share)


def _optimiser(network: RiskNetwork, settings: TrainingSettings) -> torch.optim.Optimizer:
    sgd = settings.optimiser == "sgd"
    weights, decay = list(network.parameters()), settings.weight_decay * (_SGD_DECAY_FACTOR if sgd else 1)
    groups = [
        {"params": [w for w in weights if w.ndim > 1], "weight_decay": decay},
        # Decay would pull the output bias away from the base rate.
        {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
    ]
    if sgd:
        return torch.optim.SGD(groups, lr=settings.rate, momentum=0.9, fused=True)
    return torch.optim.AdamW(groups, lr=settings.rate, eps=_ADAM_EPSILON, fused=True)


def _finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise FitError(
            "Training stopped because the loss is not finite. "
            "Check that the code vectors are finite and the features scaled, or lower the learning rate."
        )
    return loss
