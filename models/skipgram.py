"""Skip-gram over sets, trained on pair counts, so that its cost does not grow with the number of contexts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from ehrvec.models.embedding.pairs import compact, negative_weights
from ehrvec.models.embedding.skipgram_gradient import SkipGramGradient
from ehrvec.models.errors import FitError
from ehrvec.models.networks.precision import training_dtype
from ehrvec.models.parameters import Parameters
from ehrvec.models.progress import Progress

# Adam sizes a step by the gradients of this many past steps, and the first are far the largest. A long memory thus
# keeps later steps short, which suits few pairs, where the detail is noise. Many pairs bear a closer fit.
_LONGEST_MEMORY, _SHORTEST_MEMORY, _FEW_PAIRS = 100, 10, 3_000_000


@dataclass(eq=False)
class SkipGram(Parameters):
    """Code vectors that minimise the negative-sampling loss stated in `ehrvec.models.embedding.pairs`.

    Args:
        dimensions: Length of a vector.
        negatives: Noise codes a pair.
        steps: Steps of Adam, each over all pairs.
        learning_rate: Adam's largest rate, which falls to zero by the last step.
        l2: Half of this, times the sum of squared weights, is added to the summed loss. It holds back rare codes
            and leaves common ones alone.
        random_state: Seed of the starting vectors and the sampled negatives.

    Attributes:
        vectors_: One row a code, not centred. A code that is in no pair has a zero vector.
        context_vectors_: The output side of the model, needed only for the loss.
    """

    dimensions: int = 100
    negatives: int = 5
    steps: int = 150
    learning_rate: float = 0.1
    l2: float = 15.0
    random_state: int = 0

    def fit(self, pairs: csr_array, frequencies: ArrayLike, progress: Progress | None = None) -> Self:
        """Fit to V x V counts of ordered pairs, and for each code the number of contexts that hold it."""
        pairs = csr_array(pairs)
        draws, _ = negative_weights(pairs, frequencies, self.negatives)
        order = np.argsort(-draws, kind="stable")
        generator = torch.Generator().manual_seed(self.random_state)
        gradient = SkipGramGradient(
            compact(pairs, np.float32)[order][:, order],
            np.asarray(frequencies)[order],
            self.negatives,
            dtype=training_dtype(),
            generator=generator,
        )
        weights = torch.randn(2, len(order), self.dimensions, generator=generator) / self.dimensions
        weights[0, draws[order] == 0] = 0
        memory = max(_SHORTEST_MEMORY, _LONGEST_MEMORY / max(1, float(draws.sum()) / self.negatives / _FEW_PAIRS))
        self._descend(weights, gradient, memory, progress)
        fitted = weights.numpy()[:, np.argsort(order)]
        self.vectors_: NDArray[np.float32] = fitted[0].copy()
        self.context_vectors_: NDArray[np.float32] = fitted[1].copy()
        return self

    def _descend(
        self, weights: torch.Tensor, gradient: SkipGramGradient, memory: float, progress: Progress | None
    ) -> None:
        optimiser = torch.optim.Adam([weights], betas=(0.9, 1 - 1 / memory), weight_decay=self.l2, fused=True)
        for step in range(self.steps):
            optimiser.param_groups[0]["lr"] = self.learning_rate * (1 - step / self.steps)
            weights.grad = torch.stack(gradient(weights[0], weights[1]))
            optimiser.step()
            if not weights.sum().isfinite():
                raise FitError("The skip-gram vectors are not finite. Check the counts, or lower the learning rate.")
            if progress:
                progress(step + 1, self.steps)
