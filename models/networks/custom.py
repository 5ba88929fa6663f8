"""A torch module of the user's, trained like ehrvec's own networks."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn

from ehrvec.models.networks.batches import WindowBatch
from ehrvec.models.networks.input_layers import VectorSum
from ehrvec.models.networks.network import InputLayer, NetworkOutput, OutcomeLayer, RiskNetwork
from ehrvec.models.networks.neural import VectorModel


class _Adapter(RiskNetwork):
    def __init__(self, inputs: InputLayer, module: nn.Module) -> None:
        super().__init__()
        self.inputs, self.module = inputs, module
        # It adds the log odds of the outcome rate, so that the module starts from a sensible risk.
        self.outcome = OutcomeLayer(1, 0)

    def read(self, windows: Tensor, batch: WindowBatch) -> NetworkOutput:
        by_sample = batch.by_sample(batch.unpacked(windows).transpose(0, 1))
        logits = self.module(by_sample, batch.static).float()
        if logits.shape not in [(len(by_sample),), (len(by_sample), 1)]:
            raise ValueError(
                f"forward must return one log odds a sample, not the shape {list(logits.shape[1:])} for each."
            )
        return NetworkOutput(logits.flatten() + self.outcome.bias, logits.reshape(-1, 1))


@dataclass(eq=False, repr=False)
class CustomNetwork(VectorModel[_Adapter]):
    """Training settings are those of `NeuralRiskModel`.

    Args:
        vectors: One standardised vector a code.
        network: A module, or its class, which is called with the sizes of a window and of the static features. Its
            `forward` takes the windows, as (samples, windows, size) with the oldest first, and the static features.
            It returns log odds. A window is the scaled sum of its codes' vectors.
        options: Further keywords for the class.
        registered_as: The name under which a saved model finds the class again.
    """

    network: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    registered_as: str | None = None

    def _build(self) -> _Adapter:
        inputs = VectorSum(self._vectors(), self.dropout)
        if isinstance(self.network, nn.Module):
            return _Adapter(inputs, copy.deepcopy(self.network))
        return _Adapter(inputs, self.network(inputs.size, self.layout_["static"], **self.options))

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"network": None}
