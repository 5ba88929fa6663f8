"""The training loop of every network."""

import copy
import math
from typing import Protocol

import numpy as np
import torch
from torch.nn import functional

from ehrvec.models.errors import FitError
from ehrvec.models.estimator import Labelled, cross_entropy
from ehrvec.models.network import RiskNetwork, WindowBatch
from ehrvec.models.precision import training_dtype
from ehrvec.models.progress import Progress

# With nothing to stop on, a short fit errs towards the base rate, where a long one would memorise.
_EPOCHS_WITHOUT_VALIDATION = 4
_AVERAGED_EPOCHS = 2


class TrainingSettings(Protocol):
    """What the loop reads from an estimator. `NeuralRiskModel` describes each."""

    learning_rate: float
    weight_decay: float
    batch_size: int
    max_epochs: int
    patience: int


def train(
    network: RiskNetwork, training: Labelled, validation: Labelled, settings: TrainingSettings, progress: Progress
) -> list[dict[str, float]]:
    """Train with AdamW, leave the best weights in the network, and return each epoch's losses.

    What is validated and kept is a moving average of the weights, which is steadier and better calibrated than those
    of any one step. Shuffling and dropout draw on torch's generator, which the caller seeds.
    """
    learner = _Learner(network, settings, steps_an_epoch=math.ceil(len(training.samples) / settings.batch_size))
    can_stop = validation.has_both_classes
    epochs = settings.max_epochs if can_stop else min(settings.max_epochs, _EPOCHS_WITHOUT_VALIDATION)
    history = []
    best_loss, best_epoch = math.inf, 0
    for epoch in range(1, epochs + 1):
        record = {"epoch": float(epoch), "train_loss": learner.run_epoch(training)}
        if len(validation.samples):
            logits = learner.average.score(validation.samples)
            record["validation_loss"] = _finite(cross_entropy(logits, validation.labels))
        history.append(record)
        if not can_stop or record["validation_loss"] < best_loss:
            best_loss, best_epoch = record.get("validation_loss", math.inf), epoch
            network.load_state_dict(learner.average.state_dict())
        if epoch == epochs or epoch - best_epoch >= max(settings.patience, 1):
            break
        progress(epoch, epochs)
    progress(epochs, epochs)
    return history


class _Learner:
    """A working copy of a network, its optimiser, and the moving average of its weights."""

    def __init__(self, network: RiskNetwork, settings: TrainingSettings, steps_an_epoch: int) -> None:
        self.network = copy.deepcopy(network).train()
        self.average = copy.deepcopy(network)
        self.batch_size = settings.batch_size
        self.averaged_steps = _AVERAGED_EPOCHS * steps_an_epoch
        self.steps = 0
        self.use_bf16 = training_dtype() == torch.bfloat16
        weights = list(self.network.parameters())
        groups = [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": settings.weight_decay},
            # Decay would pull the output bias away from the base rate.
            {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
        ]
        self.optimiser = torch.optim.AdamW(groups, lr=settings.learning_rate, fused=True)

    def run_epoch(self, training: Labelled) -> float:
        """One pass in a random order. Returns the mean cross-entropy."""
        count = len(training.samples)
        # Batches of even size, so that a remainder of a few samples never takes a full step.
        batches = np.array_split(torch.randperm(count).numpy(), math.ceil(count / self.batch_size))
        total = 0.0
        for rows in batches:
            labels = torch.from_numpy(training.labels[rows]).float()
            total += len(rows) * self._step(WindowBatch.of(training.samples.take(rows)), labels)
        return total / count

    def _step(self, batch: WindowBatch, labels: torch.Tensor) -> float:
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=self.use_bf16):
            output = self.network(batch)
        misfit = functional.binary_cross_entropy_with_logits(output.logits.float(), labels)
        loss = misfit + output.penalty
        _finite(loss.item())
        self.optimiser.zero_grad()
        loss.backward()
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


def _finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise FitError(
            "Training stopped because the loss is not finite. "
            "Check that the code vectors are finite and the features scaled, or lower the learning rate."
        )
    return loss
