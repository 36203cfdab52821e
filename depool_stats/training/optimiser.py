"""AdamW for a stack of runs, each with its own step count."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from depool_stats.models.head import Head


class _State(NamedTuple):
    first_moment: Tensor
    second_moment: Tensor
    steps: Tensor

    @classmethod
    def of(cls, weights: Tensor, counting_on: torch.device | str) -> "_State":
        steps = torch.zeros((), dtype=torch.float32, device=counting_on)
        return cls(torch.zeros_like(weights), torch.zeros_like(weights), steps)


_Update = tuple[Tensor, Tensor, Tensor, Tensor, Tensor]  # weights, their gradient, their state


class StackOptimiser:
    def __init__(self, head: Head, weight_decay: float) -> None:
        self.learning_rate, self.weight_decay = head.architecture.learning_rate, weight_decay
        self.stacked, self.modules = head.stacked_parameters(), head.modules_by_run()
        self.stacked_states = [
            [(own, _State.of(own, own.device)) for own in parameter.detach().unbind()]
            for parameter in self.stacked
        ]
        self.module_states: dict[tuple[int, str, torch.Size], _State] = {}

    def gradient_norms(self) -> Tensor:
        squares = self.stacked[0].new_zeros(len(self.stacked[0]))
        for parameter in self.stacked:
            if parameter.grad is not None:
                by_run = parameter.grad.reshape(len(squares), -1)
                squares += torch.linalg.vector_norm(by_run, dim=1).square()
        for run, module in enumerate(self.modules):
            for parameter in module.parameters():
                if parameter.grad is not None:
                    squares[run] += torch.linalg.vector_norm(parameter.grad).square()
        return squares.sqrt()

    def step(self, active: Sequence[bool]) -> None:
        """Update the active runs and clear the gradients. The others are not touched."""
        self._apply(self._stacked_updates(active), fused=True)
        # The fused kernel needs weights, gradients and moments to lie alike in memory.
        self._apply(self._module_updates(active), fused=False)

    def _stacked_updates(self, active: Sequence[bool]) -> list[_Update]:
        updates: list[_Update] = []
        for parameter, states in zip(self.stacked, self.stacked_states, strict=True):
            if parameter.grad is not None:
                for run, gradient in enumerate(parameter.grad.unbind()):
                    weights, state = states[run]
                    if active[run]:
                        updates.append((weights, gradient, *state))
                parameter.grad = None
        return updates

    def _module_updates(self, active: Sequence[bool]) -> list[_Update]:
        """A user's module may move, replace or add weights, so they are found anew each step."""
        updates: list[_Update] = []
        for run, module in enumerate(self.modules):
            for name, parameter in module.named_parameters():
                if parameter.grad is not None and active[run]:
                    weights, key = parameter.detach(), (run, name, parameter.shape)
                    if key not in self.module_states:
                        self.module_states[key] = _State.of(weights, "cpu")
                    updates.append((weights, parameter.grad, *self.module_states[key]))
                parameter.grad = None
        return updates

    def _apply(self, updates: list[_Update], *, fused: bool) -> None:
        if not updates:
            return
        weights, gradients, first, second, steps = map(list, zip(*updates, strict=True))
        adamw(
            weights,
            gradients,
            first,
            second,
            [],
            steps,
            foreach=False,
            fused=fused,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.learning_rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )
