"""The first layer of a network, which reads ragged windows of codes or of groups."""

import numpy as np
import torch
from torch import Tensor, nn

from ehrvec.models.inputs.groups import column_sums, column_variances
from ehrvec.models.networks.batches import WindowBatch
from ehrvec.models.networks.network import InputLayer
from ehrvec.models.samples import Samples

_SAMPLES_FOR_SCALE = 4096
_STARTING_WINDOW_SIZE = 0.5
"""The root mean square of a non-empty window's values, as the next layer first sees them."""
# Scaled to unit variance, rare groups would be learned as fast as common ones, and memorised.
_VARIANCE_FLOOR = 1.0
_GROUP_WINDOW_LENGTH = 2.0
"""The root mean square length of a non-empty window's scaled counts."""
_STARTING_GROUP_WEIGHT = 0.03


class VectorSum(InputLayer):
    """A window is the sum of its codes' frozen vectors, and so zero if it is empty."""

    vectors: Tensor
    scale: Tensor

    def __init__(self, vectors: Tensor, dropout: float) -> None:
        super().__init__()
        self.size = vectors.shape[1]
        self.register_buffer("vectors", vectors, persistent=False)
        # A constant factor of the next layer's weights. Kept apart, it lets one learning rate suit windows of two
        # codes and of two hundred.
        self.register_buffer("scale", torch.ones(()))
        self.dropout = nn.Dropout(dropout)

    def weights(self, batch: WindowBatch) -> Tensor:
        return batch.amounts

    def forward(self, batch: WindowBatch) -> Tensor:
        windows: Tensor = self.dropout(batch.sums(self.vectors, self.weights(batch)) * self.scale)
        return windows

    def adapt(self, samples: Samples) -> None:
        with_codes = np.flatnonzero(samples.has_codes)
        batch = WindowBatch.of(samples.take(with_codes[:: len(with_codes) // _SAMPLES_FOR_SCALE + 1]))
        power = batch.sums(self.vectors, self.weights(batch)).square().mean(dim=-1)
        if power.any():
            self.scale.copy_(_STARTING_WINDOW_SIZE * power[power > 0].mean().rsqrt())


class GroupProjection(InputLayer):
    """A linear layer with no bias on scaled group counts, which reads only the groups that are present."""

    scales: Tensor

    def __init__(self, group_count: int, size: int, dropout: float) -> None:
        super().__init__()
        self.size = size
        self.weight = nn.Parameter(_STARTING_GROUP_WEIGHT * torch.randn(group_count, size))
        self.register_buffer("scales", torch.ones(group_count))
        self.dropout = nn.Dropout(dropout)

    def forward(self, batch: WindowBatch) -> Tensor:
        return batch.sums(self.weight, self.dropout(batch.amounts * self.scales.index_select(0, batch.codes)))

    def adapt(self, samples: Samples) -> None:
        counts = samples.windows
        if counts.nnz:
            scales = (column_variances(counts) + _VARIANCE_FLOOR) ** -0.5
            power = column_sums(counts, power=2) @ np.square(scales) / np.count_nonzero(np.diff(counts.indptr))
            self.scales.copy_(torch.from_numpy(scales * _GROUP_WINDOW_LENGTH / np.sqrt(power)))
