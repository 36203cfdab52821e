"""AdamW for a stack of runs, each with its own step count."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from depool_stats.models.head import Head


class StackOptimiser:
    def __init__(self, head: Head, weight_decay: float) -> None:
        self.learning_rate, self.weight_decay = head.architecture.learning_rate, weight_decay
        self.runs = len(head.layer_logits)
        self.parameters = head.owned_parameters()
        # For each parameter and run: its weights, two moments and a step count.
        self.states = [
            {
                run: (own, torch.zeros_like(own), torch.zeros_like(own), _step_count(own))
                for run, own in _by_run(parameter.detach(), owner).items()
            }
            for parameter, owner in self.parameters
        ]

    def gradient_norms(self) -> Tensor:
        squares = self.parameters[0][0].new_zeros(self.runs)
        for parameter, owner in self.parameters:
            if parameter.grad is not None:
                runs = slice(None) if owner is None else slice(owner, owner + 1)
                by_run = parameter.grad.reshape(len(squares[runs]), -1)
                squares[runs] += torch.linalg.vector_norm(by_run, dim=1).square()
        return squares.sqrt()

    def step(self, active: Sequence[bool]) -> None:
        """Update the active runs and clear the gradients. The others are not touched."""
        updates = []
        for (parameter, owner), states in zip(self.parameters, self.states, strict=True):
            if parameter.grad is not None:
                gradients = _by_run(parameter.grad, owner).items()
                updates += [(own, *states[run]) for run, own in gradients if active[run]]
                parameter.grad = None
        gradients_, weights, first, second, steps = map(list, zip(*updates, strict=True))
        adamw(
            weights,
            gradients_,
            first,
            second,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.learning_rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )


def _by_run(values: Tensor, owner: int | None) -> dict[int, Tensor]:
    return dict(enumerate(values.unbind())) if owner is None else {owner: values}


def _step_count(like: Tensor) -> Tensor:
    return like.new_zeros((), dtype=torch.float32)
