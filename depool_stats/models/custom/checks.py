"""Refusing a user's module whose results could not be trusted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from depool_stats.errors import InputError
from depool_stats.models.custom.construction import (
    build,
    construct,
    constructor_arguments,
    example,
    width_argument,
)
from depool_stats.models.custom.generators import generator_states, seeded
from depool_stats.models.custom.source import IMPORT_ADVICE, load_class, refusing_exit
from depool_stats.models.specification import Architecture, Sizes

_CALL_ADVICE = (
    "Its forward gets clips, [speakers, any number of clips, width], and mask, [speakers, clips], "
    "which is True at real clips."
)
_UNUSUAL_SEED = 271_828
_REPEATED_STEPS = 30  # in training, where a module may do something random only now and then


def check_custom(architecture: Architecture, sizes: Sizes, from_format_1: bool = False) -> None:
    """The checks before a sweep starts. The module's own code runs only in eval mode.

    `from_format_1` says that new runs will join runs that were stored in that format.
    """
    width = sizes.projection
    with _checking(architecture):
        try:
            module, output = build(architecture, width, 0)
            _check_output(output, width)
            _check_repeats(architecture, width, training=False)
            _check_seed_is_kept(architecture, width)
            _check_weights(module, width)
            _check_gradient_reaches_clips(module, width)
            _perturb_zero_weights(module)
            _check_independence(module, width)
            stock = [m for m in module.modules() if type(m).__module__.startswith("torch.")]
            _check_padding_in_training(module, stock, width)
            if from_format_1:
                _check_continues_format_1(architecture, module, width)
        except InputError:
            raise
        except Exception as error:
            advice = IMPORT_ADVICE if isinstance(error, ImportError) else _CALL_ADVICE
            raise InputError(f"{type(error).__name__}: {error}. {advice}") from error


@cache
def check_training(architecture: Architecture, sizes: Sizes) -> None:
    """The checks in training mode. A worker makes them, where a crash costs only its unit.

    An error in the module is left to training, which finds the runs that it affects.
    """
    width = sizes.projection
    for check in (_check_repeats, _check_training_mode):
        with _checking(architecture):
            try:
                check(architecture, width)
            except InputError:
                raise
            except Exception:
                continue


@contextmanager
def _checking(architecture: Architecture) -> Iterator[None]:
    """Run checks under a fixed seed, and put the architecture's name before any refusal."""
    try:
        with seeded(0), refusing_exit():
            yield
    except InputError as error:
        raise InputError(f"Architecture {architecture.name} cannot be used. {error}") from error


def _check_training_mode(architecture: Architecture, width: int) -> None:
    module, _ = build(architecture, width, 0)
    _perturb_zero_weights(module)
    _check_padding_in_training(module, list(module.modules()), width)
    module.train()
    _check_weights(module, width)


def _check_output(output: object, width: int) -> None:
    clips, _ = example(width)
    if not isinstance(output, Tensor) or output.shape[:-1] != (len(clips),):
        found = tuple(output.shape) if isinstance(output, Tensor) else type(output)
        raise InputError(
            f"For clips of shape {tuple(clips.shape)} it returns {found}. It must return "
            f"one vector a speaker: ({len(clips)}, any width)."
        )
    if not output.isfinite().all():
        raise InputError("It returns NaN or infinity. Does it allow for a single clip?")


@torch.no_grad()
def _check_repeats(architecture: Architecture, width: int, training: bool = True) -> None:
    """Two instances of one seed must share no weights, and give the same bytes."""
    twins = [build(architecture, width, 0)[0] for _ in range(2)]
    if set(twins[0].parameters()) & set(twins[1].parameters()):
        raise InputError("Its instances share weights. Make its layers in the constructor.")
    outputs = []
    for module in twins:
        module.train(training)
        with seeded(0):
            steps = range(_REPEATED_STEPS if training else 1)
            outputs.append(torch.stack([module(*example(width)) for _ in steps]))
    same_weights = all(map(_identical, twins[0].parameters(), twins[1].parameters()))
    if not (same_weights and _identical(*outputs)):
        raise InputError(
            "It gives different results from the same seed. Draw random numbers from the global "
            "generators of torch, np.random or random, which are seeded for each run, and not "
            "from an unseeded one such as np.random.default_rng()."
        )


def _check_seed_is_kept(architecture: Architecture, width: int) -> None:
    """Refuse a module that seeds PyTorch itself, since its runs would then vary too little."""
    kind, argument = load_class(architecture), width_argument(architecture, width)
    with seeded(_UNUSUAL_SEED):
        construct(kind, argument, width)(*example(width))
        if torch.initial_seed() != _UNUSUAL_SEED:
            raise InputError(
                "It sets PyTorch's seed, so all runs would get the same weights or noise. Remove "
                "that: each run is seeded for you. For fixed numbers, use a torch.Generator."
            )


@torch.enable_grad()
def _check_gradient_reaches_clips(module: nn.Module, width: int) -> None:
    clips, mask = example(width)
    output = module(clips.requires_grad_().clone(), mask)
    if clips not in _leaves(output):
        raise InputError(
            "No gradient passes from its output to the clips, so the layer weights and projection "
            "before it would never train. Do not use detach(), numpy() or no_grad() on the clips."
        )


@torch.enable_grad()
def _check_weights(module: nn.Module, width: int) -> None:
    """Each weight that the output depends on must be one that an optimiser can find."""
    earlier, used = _leaves(module(*example(width))), _leaves(module(*example(width)))
    for weight in used - set(module.parameters()):
        if isinstance(weight, nn.Parameter) or weight in earlier:
            raise InputError(
                f"It uses weights of shape {tuple(weight.shape)} that are not among its "
                "parameters, so they would never train. Make each layer or nn.Parameter in the "
                "constructor, as an attribute or in an nn.ModuleList."
            )


def _leaves(output: Tensor) -> set[Any]:
    """The tensors that would get a gradient from this output."""
    waiting, seen = [output.grad_fn], set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [source for source, _ in node.next_functions]
    return {node.variable for node in seen if hasattr(node, "variable")}


@torch.no_grad()
def _perturb_zero_weights(module: nn.Module) -> None:
    """Move weights off zero, where they would hide from the checks whatever they multiply."""
    for weight in module.parameters():
        if weight.requires_grad and not nn.parameter.is_lazy(weight) and not weight.any():
            weight.uniform_(0, 0.1)


@torch.no_grad()
def _check_independence(module: nn.Module, width: int) -> None:
    clips, mask = example(width)
    together = module(clips.clone(), mask)
    if not _agree(together, module(clips.clone(), mask)):
        raise InputError(
            "Its output changes from call to call in eval mode. Add noise or dropout only when "
            "`self.training` is true."
        )
    for speaker, count in enumerate(mask.sum(1).tolist()):
        own = slice(speaker, speaker + 1)
        padded = module(clips[own].clone(), mask[own])
        if not _agree(padded, together[own]):
            raise InputError("A speaker's output depends on the batch's other speakers.")
        if not _agree(padded, module(clips[own, :count].clone(), mask[own, :count])):
            raise InputError(
                "Its output depends on padding. Use `mask`, which is True at real clips."
            )


class _WithoutDropout(TorchFunctionMode):
    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        arguments: Sequence[Any] = (),
        keywords: Mapping[str, Any] | None = None,
    ) -> Any:
        if "dropout" in getattr(function, "__name__", "") and arguments:
            return arguments[0]
        return function(*arguments, **(keywords or {}))


@torch.no_grad()
def _check_padding_in_training(module: nn.Module, layers: Sequence[nn.Module], width: int) -> None:
    """More padding must change nothing, with these layers in training mode.

    A random layer draws other numbers for another shape, so it stays in eval mode.
    """
    clips, mask = example(width)

    def output(padding: int) -> Any:
        with _WithoutDropout():
            return module(F.pad(clips, (0, 0, 0, padding)), F.pad(mask, (0, padding)))

    def draws() -> bytes:
        with seeded(0):
            output(0)
            return generator_states()

    in_eval_mode = draws()
    for layer in layers:
        layer.training = True
        if draws() != in_eval_mode or not _agree(output(0), output(0)):
            layer.training = False
    first, padded, again = output(0), output(9), output(0)
    if first.isfinite().all() and _agree(first, again) and not _agree(first, padded):
        raise InputError(
            "In training its output depends on padding, as when BatchNorm averages over padded "
            "clips. Use LayerNorm, or normalise only the real clips, `clips[mask]`."
        )


@torch.no_grad()
def _check_continues_format_1(architecture: Architecture, module: nn.Module, width: int) -> None:
    """Refuse to extend runs that format 1 gave a wrong argument, or left partly untrained."""
    faults = [
        f"with {first.name}={width}, not its default"
        for first in constructor_arguments(architecture)[:1]
        if first.kind is not first.VAR_POSITIONAL
        and first.default != width
        and first != width_argument(architecture, width)
    ]
    module.eval()
    before = [weight.data for weight in module.parameters()]
    module(*example(width))
    if [each.data_ptr() for each in before] != [each.data_ptr() for each in module.parameters()]:
        faults.append("without the weights that it moves")
    if faults:
        raise InputError(
            f"Its stored runs were trained {', and '.join(faults)}. New runs must not be mixed "
            f"with them. Add --redo {architecture.name}."
        )


def _agree(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, 1e-3, 1e-4, equal_nan=True)


def _identical(first: Tensor, second: Tensor) -> bool:
    if nn.parameter.is_lazy(first):  # in a layer that has not been used yet
        return True
    return first.shape == second.shape and torch.allclose(first, second, 0, 0, equal_nan=True)
