"""Random features with the shapes of real corpora, and ways to run and watch a command."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

CORES = len(os.sched_getaffinity(0))


class Shape(NamedTuple):
    speakers: int
    mean_clips: int
    layers: int
    width: int

    def lengths(self, seed: int = 0) -> np.ndarray:
        spread = np.random.default_rng(seed).lognormal(-0.1, 0.45, self.speakers)
        return (spread * self.mean_clips).astype(int).clip(8)

    @property
    def labels(self) -> np.ndarray:
        return (np.arange(self.speakers) % 3 == 0).astype(int)


SHAPES = {
    "edaic-base": Shape(122, 300, 13, 768),
    "modma-large": Shape(52, 250, 25, 1024),
    "short": Shape(52, 30, 13, 768),
}


def write_corpus(shape: Shape, folder: Path, seed: int = 0) -> Path:
    if not (folder / "manifest.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rng, lengths = np.random.default_rng(seed), shape.lengths(seed)
        size = (2 * lengths.max() + shape.speakers, shape.layers, shape.width)
        noise = rng.standard_normal(size, np.float32).astype(np.float16)
        rows = ["speaker,path,label"]
        for at, start in enumerate(rng.permutation(len(noise) - lengths.max())[: shape.speakers]):
            np.save(folder / f"{at}.npy", noise[start : start + lengths[at]])
            rows.append(f"{at},{at}.npy,{shape.labels[at]}")
        (folder / "manifest.csv").write_text("\n".join(rows))
    return folder


def start(scratch: Path, *arguments: object) -> subprocess.Popen[bytes]:
    """`depool-stats`, with its cache in `scratch`."""
    with (scratch / "log").open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "depool_stats", *map(str, arguments)],
            env=os.environ | {"DEPOOL_STATS_CACHE": str(scratch / "cache")},
            stdout=log,
            stderr=log,
        )


def seconds(scratch: Path, *arguments: object) -> float:
    began = time.perf_counter()
    if start(scratch, *arguments).wait():
        raise SystemExit((scratch / "log").read_text()[-2000:])
    return time.perf_counter() - began
