"""A GRU and an LSTM for short sequences."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from ehrvec.models.networks.batches import extended

Cell = Literal["gru", "lstm"]


class _Bias(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(size))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + self.bias


class Recurrent(nn.Module, ABC):
    """One direction of torch's layer, with its weights and equations, on inputs packed as `WindowBatch` describes.

    All steps' inputs go through one product, and the zero state of the first step through none. Going forward, the
    histories that are empty so far share one state. With no `input_size`, the caller has already applied the input
    weights, as it must when the inputs are sparse.
    """

    gates: ClassVar[int]

    def __init__(self, input_size: int | None, hidden_size: int, reverse: bool = False) -> None:
        super().__init__()
        self.reverse = reverse
        width = self.gates * hidden_size
        self.from_input = _Bias(width) if input_size is None else nn.Linear(input_size, width)
        self.from_state = nn.Linear(hidden_size, width)
        nn.init.zeros_(self.from_state.bias)
        # In both cells the second gate keeps the old state, and the third proposes a new one.
        _, keep_bias, new_bias, *_ = self.from_input.bias.detach().zero_().chunk(self.gates)
        # A state that drifts slowly away from zero tells the steps apart from the start. Without it, attention sits
        # on a plateau before it learns that order matters, and early stopping can end the fit there.
        keep_bias.fill_(1)
        new_bias.uniform_(-0.5, 0.5)

    def forward(self, inputs: Tensor, heights: list[int]) -> Tensor:
        """The state at each step, as (windows, histories, features)."""
        states = self._states(inputs, heights)[:: -1 if self.reverse else 1]
        return torch.stack([extended(state, heights[-1]) for state in states])

    def final_state(self, inputs: Tensor, heights: list[int]) -> Tensor:
        """The state after every step has been read."""
        return self._states(inputs, heights)[-1]

    def _states(self, inputs: Tensor, heights: list[int]) -> list[Tensor]:
        first, *others = self.from_input(inputs).split(heights)[:: -1 if self.reverse else 1]
        state, memory = self._step(first, self.from_state.bias.to(first.dtype), None)
        states = [state]
        for step in others:
            height = max(len(step), len(state))
            state, memory = self._step(*(extended(rows, height) for rows in (step, self.from_state(state), memory)))
            states.append(state)
        return states

    @abstractmethod
    def _step(self, step: Tensor, recurrent: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        """The new state and memory, from the weighted input, the weighted state and the memory so far."""


class GRU(Recurrent):
    gates = 3

    def _step(self, step: Tensor, recurrent: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        input_reset, input_keep, input_new = step.chunk(3, dim=-1)
        state_reset, state_keep, state_new = recurrent.chunk(3, dim=-1)
        reset = torch.sigmoid(input_reset + state_reset)
        keep = torch.sigmoid(input_keep + state_keep)
        new = torch.tanh(torch.addcmul(input_new, reset, state_new))
        state = new - keep * new if memory is None else torch.lerp(new, memory, keep)
        return state, state


class LSTM(Recurrent):
    gates = 4

    def _step(self, step: Tensor, recurrent: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor]:
        admit, keep, new, show = (step + recurrent).chunk(4, dim=-1)
        admitted = admit.sigmoid() * new.tanh()
        memory = admitted if memory is None else torch.addcmul(admitted, keep.sigmoid(), memory)
        return show.sigmoid() * memory.tanh(), memory


CELLS: dict[Cell, type[Recurrent]] = {"gru": GRU, "lstm": LSTM}
