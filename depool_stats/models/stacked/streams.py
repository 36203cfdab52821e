"""Random streams that belong to one run each, so that no run depends on its neighbours."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn


def stream(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


class Initialiser:
    """Makes parameters whose first axis is the run."""

    def __init__(self, seeds: Sequence[int], pooling: str) -> None:
        self.streams = [stream(seed, f"weights of {pooling}") for seed in seeds]

    def uniform(self, bound: float, *shape: int) -> nn.Parameter:
        draws = np.stack([rng.random(shape, dtype=np.float32) for rng in self.streams])
        return nn.Parameter(torch.from_numpy(draws).sub_(0.5).mul_(2 * bound))

    def normal(self, deviation: float, *shape: int) -> nn.Parameter:
        draws = np.stack([rng.standard_normal(shape, dtype=np.float32) for rng in self.streams])
        return nn.Parameter(torch.from_numpy(draws) * deviation)

    def constant(self, value: float, *shape: int) -> nn.Parameter:
        return nn.Parameter(torch.full((len(self.streams), *shape), value, dtype=torch.float32))


class Dropout(nn.Module):
    def __init__(self, rate: float, initialiser: Initialiser) -> None:
        super().__init__()
        self.rate = rate
        self.streams = [rng.spawn(1)[0] for rng in initialiser.streams]

    def forward(self, values: Tensor, used: Sequence[int]) -> Tensor:
        """Drop within each run's first `used` rows; padding must not use up its stream."""
        if not self.training or self.rate == 0:
            return values
        draws = np.zeros(values.shape, dtype=np.float32)
        for rng, run_draws, rows in zip(self.streams, draws, used, strict=True):
            rng.random(dtype=np.float32, out=run_draws[:rows])
        kept = torch.from_numpy(draws).to(values.device, values.dtype).ge_(self.rate)
        return values * kept.div_(1 - self.rate)
