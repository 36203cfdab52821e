"""Six architectures on ten seeds through `sweep`, against the plain loop on every core at once.

python -m analyses.speed.training [SHAPE ...]
"""

import argparse
import multiprocessing
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import torch

from analyses.plain import PLAIN_POOLINGS, PlainModel, PlainRun
from analyses.speed.shapes import CORES, SHAPES, Shape, seconds, write_corpus
from depool_stats.models.specification import Recipe

TARGETS = {"edaic-base": 8, "modma-large": 6, "short": 4}
EPOCHS = {"edaic-base": 7, "modma-large": 11, "short": 40}
SEEDS = 10


def plain_epoch_seconds(shape: Shape, device: str = "cpu") -> float:
    """One epoch of each architecture on one seed, after a first epoch to warm up."""
    torch.set_num_threads(1)
    lengths, total = shape.lengths(), 0.0
    noise = torch.randn(shape.layers, lengths.max(), shape.width, device=device)
    speakers = [noise[:, :length].clone() for length in lengths]
    labels = torch.from_numpy(shape.labels).to(device)
    train, held_out = torch.arange(shape.speakers).tensor_split([int(0.6 * shape.speakers)])
    timed = max(2, 20_000 // int(lengths.sum()))
    for pooling in PLAIN_POOLINGS:
        model = PlainModel(pooling, shape.layers, shape.width, Recipe().sizes).to(device)
        run = PlainRun(model, speakers, labels, train, Recipe())
        run.epoch(held_out)
        began = time.perf_counter()
        for _ in range(timed):
            run.epoch(held_out)
        total += (time.perf_counter() - began) / timed
    return total


def sweep_epoch_seconds(corpus: Path, scratch: Path, epochs: int, *options: str) -> float:
    """One epoch of all runs. A one-epoch sweep is taken off as the fixed start-up."""
    seconds(scratch, "extract", corpus, "--workers=0", *options)
    spent = []
    for count in (1, epochs):
        shutil.rmtree(out := scratch / "out", ignore_errors=True)
        grid = [f"--seeds={SEEDS}", f"--epochs={count}", f"--out={out}", "--no-report"]
        spent.append(seconds(scratch, "sweep", corpus, "--no-halves", *grid, *options))
    return (spent[1] - spent[0]) / (epochs - 1)


def rows(names: list[str]) -> Iterator[str]:
    cores = min(CORES, SEEDS // 5)  # a cell of ten seeds is two units
    for name in names:
        with multiprocessing.get_context("spawn").Pool(cores) as pool:
            plain = sum(pool.map(plain_epoch_seconds, [SHAPES[name]] * cores, 1)) / cores
        plain *= SEEDS / cores
        with tempfile.TemporaryDirectory() as folder:
            corpus = write_corpus(SHAPES[name], Path(folder, "corpus"))
            for precision, target in (("bfloat16", TARGETS[name]), ("float32", TARGETS[name] / 2)):
                options = (f"--precision={precision}", "--device=cpu")
                ours = sweep_epoch_seconds(corpus, Path(folder), EPOCHS[name], *options)
                yield (
                    f"| training, {name}, {precision} | {plain:.2f} s an epoch | {ours:.2f} s "
                    f"| {plain / ours:.1f}× | {target:g}× |"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    for row in rows(parser.parse_args().shapes):
        print(row, flush=True)
