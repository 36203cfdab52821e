"""Making an instance of a user's module, and giving its constructor only what it asked for."""

import inspect
from functools import cache
from inspect import Parameter

import torch
from torch import Tensor, nn

from depool_stats.errors import InputError
from depool_stats.models.custom.generators import seeded
from depool_stats.models.custom.source import load_class
from depool_stats.models.specification import Architecture

# Names that can mean nothing else in an argument that has no default.
_WIDTH_NAMES = {
    *("d", "dim", "d_model", "d_in", "embed_dim", "feature_dim"),
    *("in_dim", "in_features", "in_channels", "input_dim", "input_size"),
}


def example(width: int) -> tuple[Tensor, Tensor]:
    """Clips and mask for three speakers, with seven clips, four and one."""
    clips = torch.randn(3, 7, width, generator=torch.Generator().manual_seed(0))
    mask = torch.arange(7) < torch.tensor([[7], [4], [1]])
    return clips * mask[..., None], mask


def build(architecture: Architecture, width: int, seed: int) -> tuple[nn.Module, object]:
    """A module in eval mode, and its output for the example, which also makes any lazy layers."""
    argument = width_argument(architecture, width)
    with seeded(seed ^ 1):  # apart, so that a seed set at import does not make all runs alike
        kind = load_class(architecture)
    with seeded(seed), torch.no_grad():
        module = construct(kind, argument, width)
        return module, module(*example(width))


def constructor_arguments(architecture: Architecture) -> list[Parameter]:
    with seeded(0):
        kind = load_class(architecture)
    arguments = inspect.signature(kind).parameters.values()
    return [each for each in arguments if each.kind is not each.VAR_KEYWORD]


@cache
def width_argument(architecture: Architecture, width: int) -> Parameter | None:
    """The one argument that gets the clips' width, if any does. The others keep their defaults."""
    arguments = constructor_arguments(architecture)
    required = [a for a in arguments if a.default is a.empty and a.kind is not a.VAR_POSITIONAL]
    named = [each for each in arguments if each.name == "width"]
    named += [each for each in required if each.name in _WIDTH_NAMES]
    if named:
        found: Parameter | None = named[0]
    elif not required and _works(architecture, None, 0, width):
        found = None
    else:
        candidates = required or arguments
        found = next((a for a in candidates if _must_be_width(architecture, a, width)), None)
    if unknown := [each.name for each in required if each is not found]:
        raise InputError(
            f"What should its constructor get for {', '.join(unknown)}? A sweep gives only the "
            f"width of the clips, {width}. Call that argument `width`, and give each of the "
            "others a default."
        )
    return found


def _must_be_width(architecture: Architecture, argument: Parameter, width: int) -> bool:
    """Whether the module works when this equals the clips' width, and only then."""
    return all(
        _works(architecture, argument, given, clips) == (given == clips)
        for given in (width, 2 * width)
        for clips in (width, 2 * width)
    )


def _works(architecture: Architecture, argument: Parameter | None, given: int, width: int) -> bool:
    with seeded(0), torch.no_grad():
        try:
            construct(load_class(architecture), argument, given)(*example(width))
        except InputError:
            raise
        except Exception:  # a user's code can fail in any way
            return False
    return True


def construct(kind: type[nn.Module], argument: Parameter | None, width: int) -> nn.Module:
    if argument is None:
        module = kind()
    elif argument.kind in (argument.POSITIONAL_ONLY, argument.VAR_POSITIONAL):
        module = kind(width)
    else:
        module = kind(**{argument.name: width})
    module.eval()
    return module
