"""Layers with one set of weights for each run of a stack."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depool_stats.hardware import multiply_into
from depool_stats.models.stacked.streams import Initialiser

_MINUS_ONE = torch.tensor(-1.0)


def product_by_run(left: Tensor, right: Tensor, rows: Sequence[int]) -> Tensor:
    """`left @ right`, where only each run's first `rows` rows matter. No gradients."""
    if not left.is_cpu:
        return left @ right
    out = left.new_empty(*left.shape[:2], right.shape[2])
    for run, used in enumerate(rows):
        if used:
            multiply_into(out[run, :used], left[run, :used], right[run])
        out[run, used:] = 0
    return out


def weight_gradient(
    inputs: Tensor, gradient: Tensor, rows: Sequence[int], dtype: torch.dtype
) -> Tensor:
    """`inputs.mT @ gradient`, where the gradient is zero beyond each run's `rows`."""
    if not inputs.is_cpu:
        return (inputs.mT @ gradient).to(dtype)
    out = inputs.new_empty(len(inputs), inputs.shape[2], gradient.shape[2], dtype=dtype)
    for run, used in enumerate(rows):
        if used:
            multiply_into(out[run], inputs[run, :used].T, gradient[run, :used])
        else:
            out[run] = 0
    return out


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, rows: Sequence[int]) -> Tensor:
        rounded = weight.to(inputs.dtype)
        ctx.save_for_backward(inputs, rounded)
        ctx.rows, ctx.weight_dtype = rows, weight.dtype
        return product_by_run(inputs, rounded, rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, weight = ctx.saved_tensors
        gradient = gradient.contiguous()
        return (
            product_by_run(gradient, weight.mT, ctx.rows),
            weight_gradient(inputs, gradient, ctx.rows, ctx.weight_dtype),
            None,
        )


def product(inputs: Tensor, weight: Tensor, rows: Sequence[int]) -> Tensor:
    """`inputs @ weight` for each run, in the precision of `inputs`, skipping its unused rows."""
    return _Product.apply(inputs, weight, rows)


def tanh_(values: Tensor) -> Tensor:
    """In place, without gradients. On a CPU, PyTorch's sigmoid is many times quicker than tanh."""
    if not values.is_cpu:
        return values.tanh_()
    return torch.add(_MINUS_ONE, values.add_(values).sigmoid_(), alpha=2, out=values)


class Tanh(torch.autograd.Function):
    """A tanh with gradients that overwrites its input."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        ctx.mark_dirty(values)
        ctx.save_for_backward(tanh_(values))
        return values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(gradient, *ctx.saved_tensors)


class Linear(nn.Module):
    """Initialised as `nn.Linear` is; the weight is `[runs, inputs, outputs]`."""

    def __init__(self, inputs: int, outputs: int, initialiser: Initialiser) -> None:
        super().__init__()
        self.weight = initialiser.uniform(inputs**-0.5, inputs, outputs)
        self.bias = initialiser.uniform(inputs**-0.5, 1, outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


class LayerNorm(nn.Module):
    def __init__(self, width: int, initialiser: Initialiser) -> None:
        super().__init__()
        self.weight = initialiser.constant(1, 1, width)
        self.bias = initialiser.constant(0, 1, width)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addcmul(self.bias, F.layer_norm(inputs, inputs.shape[-1:]), self.weight)
