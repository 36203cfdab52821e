"""A user's own pooling: an ordinary `nn.Module` from `(clips, mask)` to a vector a speaker."""

import hashlib
import inspect
import linecache
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from depool_stats.errors import InputError
from depool_stats.models.clips import Clips
from depool_stats.models.pooling import Pooled, Pooling
from depool_stats.models.specification import Architecture, Sizes
from depool_stats.models.streams import Initialiser


def _build(architecture: Architecture, channels: int) -> nn.Module:
    """The source travels as text, so workers need no copy of the user's file."""
    assert architecture.source is not None
    source = architecture.source
    name = f"depool_custom_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    if name not in sys.modules:
        filename = f"<file of {architecture.pooling}>"
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        sys.modules[name] = ModuleType(name)
        try:
            exec(compile(source, filename, "exec"), vars(sys.modules[name]))
        except BaseException:
            del sys.modules[name]
            raise
    kind = getattr(sys.modules[name], architecture.pooling, None)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise InputError(f"The file defines no nn.Module called {architecture.pooling}.")
    takes_width = kind.__init__ is not nn.Module.__init__ and inspect.signature(kind).parameters
    return kind(channels) if takes_width else kind()


def _example(channels: int) -> tuple[Tensor, Tensor]:
    clips = torch.randn(3, 7, channels, generator=torch.Generator().manual_seed(0))
    mask = torch.arange(7) < torch.tensor([[7], [4], [1]])
    return clips * mask[..., None], mask


def check_custom(architecture: Architecture, sizes: Sizes) -> None:
    """Refuse a module that fails, has the wrong shape, or looks at padding or other speakers."""
    clips, mask = _example(sizes.projection)
    try:
        with torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(0)
            module = _build(architecture, sizes.projection).eval()
            together = module(clips.clone(), mask)
            if not isinstance(together, Tensor) or together.shape[:-1] != (len(clips),):
                found = tuple(together.shape) if isinstance(together, Tensor) else type(together)
                raise InputError(
                    f"For clips of shape {tuple(clips.shape)} it returns {found}. It must return "
                    f"one vector a speaker: ({len(clips)}, any width)."
                )
            if not together.isfinite().all():
                raise InputError("It returns NaN or infinity. Does it allow for a single clip?")
            for speaker, count in enumerate(mask.sum(1).tolist()):
                own = slice(speaker, speaker + 1)
                padded = module(clips[own].clone(), mask[own])
                bare = module(clips[own, :count].clone(), mask[own, :count])
                if not _agree(padded, together[own]):
                    raise InputError("A speaker's output depends on the batch's other speakers.")
                if not _agree(padded, bare):
                    raise InputError(
                        "Its output depends on padding. Use `mask`, which is True at real clips."
                    )
    except Exception as error:
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"Architecture {architecture.name} cannot be used. {cause}") from error


def _agree(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, rtol=1e-3, atol=1e-4)


class Custom(Pooling):
    """One instance a run, each under a random generator of its own."""

    def __init__(self, architecture: Architecture, sizes: Sizes, initialiser: Initialiser) -> None:
        super().__init__()
        self.streams = [rng.spawn(1)[0] for rng in initialiser.streams]
        self.by_run = nn.ModuleList()
        for run in range(len(self.streams)):
            with self._own_generator(run, torch.device("cpu")), torch.no_grad():
                module = _build(architecture, sizes.projection).eval()
                self.width = module(*_example(sizes.projection)).shape[1]
            self.by_run.append(module)

    @contextmanager
    def _own_generator(self, run: int, device: torch.device) -> Iterator[None]:
        seed, on_gpu = int(self.streams[run].integers(2**63)), device.type == "cuda"
        with torch.random.fork_rng([device] if on_gpu else []):
            torch.default_generator.manual_seed(seed)
            if on_gpu:
                torch.cuda.manual_seed(seed)
            yield

    def forward(self, clips: Clips) -> Pooled:
        layout = clips.layout
        projected = layout.add_to_clips(clips.deviations(), clips.means)
        slots, vectors = max(layout.speakers), []
        for run, (module, rows) in enumerate(zip(self.by_run, projected.unbind(), strict=True)):
            if not (speakers := layout.speakers[run]):
                vectors.append(rows.new_zeros(slots, self.width))
                continue
            counts = layout.counts[run, :speakers].tolist()
            padded = pad_sequence(list(rows[: sum(counts)].split(counts)), batch_first=True)
            mask = torch.arange(max(counts), device=rows.device) < layout.lengths[run, :speakers]
            with self._own_generator(run, rows.device):
                vectors.append(F.pad(module(padded, mask), (0, 0, 0, slots - speakers)))
        return Pooled(torch.stack(vectors))
