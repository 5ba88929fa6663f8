"""A GRU for short sequences."""

import torch
from torch import Tensor, nn


class GRU(nn.Module):
    """One direction of `torch.nn.GRU`, with its weights and equations, on inputs of shape (steps, batch, features).

    All steps' inputs go through one product, and the zero state of the first step through none. With four steps that
    saves a quarter of the recurrent work.
    """

    def __init__(self, input_size: int, hidden_size: int, reverse: bool = False) -> None:
        super().__init__()
        self.reverse = reverse
        self.from_input = nn.Linear(input_size, 3 * hidden_size)
        self.from_state = nn.Linear(hidden_size, 3 * hidden_size)
        reset_bias, keep_bias, new_bias = self.from_input.bias.detach().chunk(3)
        reset_bias.zero_()
        # A state that drifts slowly away from zero tells the steps apart from the start. Without it, attention sits
        # on a plateau before it learns that order matters, and early stopping can end the fit there.
        keep_bias.fill_(1)
        new_bias.uniform_(-0.5, 0.5)
        nn.init.zeros_(self.from_state.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        """The state at each step, in the order of the inputs."""
        steps = self.from_input(inputs).unbind()
        order = -1 if self.reverse else 1
        states: list[Tensor] = []
        for step in steps[::order]:
            recurrent = self.from_state(states[-1]) if states else self.from_state.bias.to(step.dtype)
            input_reset, input_keep, input_new = step.chunk(3, dim=-1)
            state_reset, state_keep, state_new = recurrent.chunk(3, dim=-1)
            reset = torch.sigmoid(input_reset + state_reset)
            keep = torch.sigmoid(input_keep + state_keep)
            new = torch.tanh(torch.addcmul(input_new, reset, state_new))
            states.append(torch.lerp(new, states[-1], keep) if states else new - keep * new)
        return torch.stack(states[::order])
