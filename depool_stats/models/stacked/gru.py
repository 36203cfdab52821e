"""A GRU's time loop for all runs and both directions at once, and its backward pass.

    reset, update = sigmoid(input + state @ W + b)
    new = tanh(input + reset * (state @ W + b))
    state = new + update * (state - new)

Only the product with the previous state is inside the loop. It may be in reduced precision; gates
and states never are, since a rounded gate saturates early and its gradient vanishes.
"""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import torch
from torch import Tensor, nn

from depool_stats.models.stacked.layers import product, tanh_, weight_gradient
from depool_stats.models.stacked.layout import Layout
from depool_stats.models.stacked.streams import Initialiser

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_tanh_backward = torch.ops.aten.tanh_backward.grad_input


def _table(like: Tensor, rows: int, channels: int) -> Tensor:
    """A time-major table, with its closing row of zeros."""
    table = like.new_empty(rows + 1, channels)
    table[-1] = 0
    return table


def _forward_stretch(
    inputs: Tensor,
    outputs: Tensor,
    offsets: Tensor,
    weight: Tensor,
    new_bias: Tensor,
    state: Tensor,
    keep: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """Fill `outputs`. Returns the gates, the state's term in `new`, and the states."""
    steps, lanes, slots, hidden = outputs.shape
    stored = steps if keep else 1  # otherwise one step's memory is reused and stays in the cache
    gates = state.new_empty(stored, lanes, slots, 3 * hidden)
    new_terms = state.new_empty(stored, lanes, slots, hidden)
    states = outputs if outputs.dtype == state.dtype else torch.empty_like(new_terms)

    def by_step(table: Tensor) -> Iterable[Tensor]:
        return table.unbind() if len(table) == steps else repeat(table[0], steps)

    product = inputs.new_empty(lanes, slots, 3 * hidden)
    exact = product.to(state.dtype)
    sigmoid_terms, new_product = exact.split(2 * hidden, -1)
    rounded = state.to(inputs.dtype).contiguous()
    gate_views = gates, gates[..., : 2 * hidden], *gates.chunk(3, -1)
    tables = inputs, *gate_views, new_terms, states, outputs
    for given, gate, sigmoids, reset, update, new, new_term, next_state, output in zip(
        *map(by_step, tables), strict=True
    ):
        exact.copy_(torch.bmm(rounded, weight, out=product))
        gate.copy_(given).add_(offsets)
        sigmoids.add_(sigmoid_terms).sigmoid_()
        tanh_(new.addcmul_(reset, torch.add(new_product, new_bias, out=new_term)))
        state = torch.lerp(new, state, update, out=next_state)
        rounded = output.copy_(state)
    return gates, new_terms, states


def _backward_stretch(
    saved: tuple[Tensor, Tensor, Tensor],
    of_outputs: Tensor,
    of_inputs: Tensor,
    of_products: Tensor,
    weight: Tensor,
    carried: Tensor,
) -> Tensor:
    """Fill `of_inputs` and `of_products`. Takes and returns the gradient of the state."""
    gates, new_terms, states = saved
    of_gates = torch.empty_like(gates[0])
    of_reset, of_update, of_new = of_gates.chunk(3, -1)
    of_state, scratch = torch.empty_like(states[:1].expand(2, -1, -1, -1)).contiguous()
    product = torch.empty_like(of_outputs[0])
    tables = (*gates.chunk(3, -1), new_terms, states, of_outputs, of_inputs, of_products)
    for reset, update, new, new_term, state, of_output, of_input, of_product in zip(
        *(reversed(table.unbind()) for table in tables), strict=True
    ):
        of_state.copy_(of_output).add_(carried)
        of_state.sub_(torch.mul(of_state, update, out=carried))  # now times (1 - update)
        _tanh_backward(of_state, new, grad_input=of_new)
        # state - new is update * (previous state - new), which completes the sigmoid's slope.
        torch.mul(of_state, torch.sub(state, new, out=scratch), out=of_update)
        _sigmoid_backward(torch.mul(of_new, new_term, out=scratch), reset, grad_input=of_reset)
        of_input.copy_(of_gates)
        of_new.mul_(reset)
        carried.add_(scratch.copy_(torch.bmm(of_product.copy_(of_gates), weight, out=product)))
    return carried


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        offsets: Tensor,
        weight: Tensor,
        new_bias: Tensor,
        layout: Layout,
        keep: bool,
    ) -> Tensor:
        times, (runs, _, hidden, gates) = layout.timetable, weight.shape
        with torch.inference_mode():  # spares every small operation its bookkeeping
            given = inputs.view(-1, gates).index_select(0, times.clip_rows)
            offsets = offsets.reshape(-1, gates)[times.lane_slots].view(2 * runs, -1, gates)
            # Stored transposed, which is the quicker order for both passes.
            weight = weight.to(inputs.dtype).index_select(0, times.runs).flatten(0, 1)
            weight = weight.mT.contiguous().mT
            new_bias = new_bias[times.runs].flatten(0, 1)
            outputs = _table(given, len(given), hidden)
            state = offsets.new_zeros(*offsets.shape[:2], hidden)
            ctx.saved = []
            for stretch in times.stretches:
                block, lanes = stretch.block, slice(stretch.lanes)
                saved = _forward_stretch(
                    stretch.of(given),
                    stretch.of(outputs),
                    offsets[block].contiguous(),
                    weight[lanes],
                    new_bias[lanes],
                    state[block],
                    keep,
                )
                state = saved[2][-1]
                ctx.saved.append(saved)
        ctx.layout, ctx.weight, ctx.outputs = layout, weight, outputs
        return outputs.index_select(0, times.time_rows).view(runs, -1, 2 * hidden)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layout, outputs = ctx.layout, ctx.outputs
        times, (lanes, hidden, gates) = layout.timetable, ctx.weight.shape
        dtype = layout.membership.dtype
        with torch.inference_mode():
            of_outputs = gradient.reshape(-1, hidden).index_select(0, times.clip_rows)
            of_outputs.index_fill_(0, times.idle_rows, 0)
            of_inputs, of_products = (_table(outputs, len(of_outputs), gates) for _ in range(2))
            weight = ctx.weight.mT
            carried = gradient.new_zeros(lanes, max(layout.speakers), hidden, dtype=dtype)
            for stretch in reversed(times.stretches):
                carried[stretch.block] = _backward_stretch(
                    ctx.saved.pop(),
                    stretch.of(of_outputs),
                    stretch.of(of_inputs),
                    stretch.of(of_products),
                    weight[: stretch.lanes],
                    carried[stretch.block].clone(memory_format=torch.contiguous_format),
                )
        of_inputs = of_inputs.index_select(0, times.time_rows).view(lanes // 2, -1, 2 * gates)
        of_offsets = (layout.membership.to(of_inputs.dtype) @ of_inputs).to(dtype)
        of_products = of_products.index_select(0, times.time_rows_by_lane).view(lanes, -1, gates)
        previous = outputs.index_select(0, times.previous_rows_by_lane).view(lanes, -1, hidden)
        lane_rows = [rows for rows in layout.rows for _ in range(2)]
        of_weight = weight_gradient(previous, of_products, lane_rows, dtype).unflatten(0, (-1, 2))
        of_new_bias = of_products[..., 2 * hidden :].sum(1).to(dtype).view(-1, 2, 1, hidden)
        return of_inputs, of_offsets, of_weight, of_new_bias, None, None


class GruLayer(nn.Module):
    """Both directions, with `nn.GRU`'s parameters. Gates go reset, update, new."""

    def __init__(self, inputs: int, hidden: int, initialiser: Initialiser) -> None:
        super().__init__()
        bound = hidden**-0.5
        self.input_weight = initialiser.uniform(bound, inputs, 2 * 3 * hidden)
        self.input_bias = initialiser.uniform(bound, 1, 2 * 3 * hidden)
        self.state_weight = initialiser.uniform(bound, 2, hidden, 3 * hidden)
        self.state_bias = initialiser.uniform(bound, 2, 1, 3 * hidden)

    def forward(self, clips: Tensor, means: Tensor | None, layout: Layout) -> Tensor:
        """States `[runs, rows, 2 * hidden]` for `clips` plus their speaker's `means`, if any."""
        if means is None:
            offsets = self.input_bias.expand(-1, max(layout.speakers), -1)
        else:
            offsets = torch.baddbmm(self.input_bias, means, self.input_weight)
        inputs = product(clips, self.input_weight, layout.rows)
        # The state's bias joins the offsets, except in the new gate, where `reset` scales it.
        sigmoid_bias, new_bias = self.state_bias.split(2 * self.state_weight.shape[2], -1)
        shared = torch.cat([sigmoid_bias, torch.zeros_like(new_bias)], -1).flatten(1)[:, None]
        keep = torch.is_grad_enabled()
        return _Recurrence.apply(
            inputs, offsets + shared, self.state_weight, new_bias, layout, keep
        )
