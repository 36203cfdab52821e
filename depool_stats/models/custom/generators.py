"""The global random generators that a user's module may draw from."""

import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_CPU = torch.device("cpu")


@contextmanager
def seeded(seed: int, device: torch.device = _CPU) -> Iterator[None]:
    """Seed the generators of PyTorch, NumPy and Python, and put them back afterwards."""
    on_gpu = device.type == "cuda"
    numpy_state, python_state = np.random.get_state(), random.getstate()
    with torch.random.fork_rng([device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        np.random.seed(seed >> 32 or seed)  # it takes 32 bits, and PyTorch uses the lower ones
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
            random.setstate(python_state)


def generator_states() -> bytes:
    """Changes whenever one of the three is drawn from on the CPU."""
    return pickle.dumps((torch.get_rng_state().numpy(), np.random.get_state(), random.getstate()))
