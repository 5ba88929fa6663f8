"""Contributions to a network's log odds, by integrated gradients (Sundararajan et al., ICML 2017)."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ehrvec.models.networks.batches import WindowBatch
from ehrvec.models.networks.network import RiskNetwork
from ehrvec.models.samples import Samples

_TOLERANCE = 5e-4
_NODE_COUNTS = (4, 8, 16, 32, 64, 128, 256)


def integrated_gradients(network: RiskNetwork, samples: Samples) -> NDArray[np.float32]:
    """For each entry, its share of the change in the log odds as all amounts grow together from zero.

    A sample is integrated again, on twice as many points, until its shares sum to that change.
    """
    owners = samples.entry_rows // samples.window_count
    change = network.score(samples) - network.score(samples.with_values(np.zeros(len(owners))))
    shares = np.zeros(len(owners), dtype=np.float32)
    unsettled = samples.has_codes
    for nodes in _NODE_COUNTS:
        if not unsettled.any():
            break
        slopes = partial(_mean_slopes, network, nodes)
        shares[unsettled[owners]] = linear_contributions(network, samples.take(unsettled), slopes)
        unsettled &= np.abs(np.bincount(owners, shares, len(samples)) - change) > _TOLERANCE
    return shares


def linear_contributions(
    network: RiskNetwork, samples: Samples, slopes: Callable[[Tensor, WindowBatch], Tensor]
) -> NDArray[np.float32]:
    """Each entry's term in the sum of the input layer's output times these slopes."""
    if not samples.windows.nnz:
        return np.zeros(0, dtype=np.float32)
    network.eval()
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        batch = WindowBatch.of(samples)
        windows = network.inputs(batch._replace(amounts=batch.amounts.requires_grad_()))
        (by_amount,) = torch.autograd.grad(windows, batch.amounts, slopes(windows.detach(), batch).detach())
    return (by_amount * batch.amounts).detach().numpy()


def _mean_slopes(network: RiskNetwork, nodes: int, windows: Tensor, batch: WindowBatch) -> Tensor:
    """Gauss-Legendre quadrature along the line from zero. The input layer is linear, so it need not be run again."""
    mean = torch.zeros_like(windows)
    for node, weight in zip(*np.polynomial.legendre.leggauss(nodes), strict=True):
        point = (windows * ((node + 1) / 2)).requires_grad_()
        mean += torch.autograd.grad(network.read(point, batch).logits.sum(), point)[0] * (weight / 2)
    return mean
