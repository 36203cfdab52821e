"""Memory, workers, scheduling overhead, traces, and ten times the usual input.

python -m analyses.speed.scaling [memory] [workers] [overhead] [traces] [growth]
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import psutil
import torch

from analyses.speed.shapes import CORES, SHAPES, Shape, seconds, start, write_corpus
from analyses.speed.training import sweep_epoch_seconds
from depool_stats.features.tensors import SpeakerFeatures
from depool_stats.hardware import has_bfloat16, repeatable_arithmetic
from depool_stats.models.poolings.base import Pooling
from depool_stats.models.specification import POOLINGS, Architecture, Recipe
from depool_stats.splits import split_for_seed
from depool_stats.training.loop import Stack
from depool_stats.training.optimiser import StackOptimiser

XLS_R = Shape(122, 303, 49, 1280)
SMALL = Shape(50, 17, 5, 384)


@dataclass
class Watched:
    seconds: float = 0
    peak_bytes: int = 0  # summed PSS
    driver_bytes: list[int] = field(default_factory=list)  # while there are actors
    other_seconds: dict[int, float] = field(default_factory=dict)  # CPU of all but the actors


def watch(scratch: Path, *arguments: object) -> Watched:
    seen, began, process = Watched(), time.perf_counter(), start(scratch, *arguments)
    driver = psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [driver, *driver.children(recursive=True)]
            seen.peak_bytes = max(seen.peak_bytes, sum(p.memory_full_info().pss for p in family))
            actors = [each for each in family if each.name().startswith("ray::Actor")]
            seen.other_seconds |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            seen.other_seconds |= {each.pid: 0 for each in actors}
            seen.driver_bytes += [driver.memory_info().rss] * bool(actors)
        with suppress(Exception):
            process.wait(2)
    assert process.returncode == 0, (scratch / "log").read_text()[-2000:]
    seen.seconds = time.perf_counter() - began
    return seen


def memory(scratch: Path) -> Iterator[str]:
    corpus = write_corpus(XLS_R, scratch / "corpus")
    seen = watch(scratch, "sweep", corpus, "--epochs=2", f"--out={scratch / 'out'}", "--no-report")
    features = sum(path.stat().st_size for path in scratch.glob("cache/*/*/*.features"))
    yield (
        f"| memory, {XLS_R.lengths().sum():,} × 49 × 1,280, two workers | | "
        f"{seen.peak_bytes / 1e9:.1f} GB | | {features / 1e9:.1f} GB of features + 4 GB |"
    )


def workers(scratch: Path) -> Iterator[str]:
    corpus = write_corpus(SHAPES["short"], scratch / "corpus")
    for _ in range(3):
        one, two = (sweep_epoch_seconds(corpus, scratch, 40, f"--workers={n}") for n in (1, 2))
        yield f"One worker takes {one:.3f} s an epoch and two take {two:.3f} s: {one / two:.2f}×."


def overhead(scratch: Path, epochs: int = 8) -> Iterator[str]:
    """The driver's and Ray's CPU time and idle cores, but not what this watcher takes."""
    corpus = write_corpus(SMALL, scratch / "corpus")
    seconds(scratch, "extract", corpus, "--workers=0")
    grid = ["--seeds=1200", f"--epochs={epochs}", f"--out={scratch / 'out'}", "--no-report"]
    before = psutil.cpu_times()
    seen = watch(scratch, "sweep", corpus, "--no-halves", *grid)
    after = psutil.cpu_times()
    idle = after.idle - before.idle + after.iowait - before.iowait
    lost, driver = (idle + sum(seen.other_seconds.values())) / CORES, seen.driver_bytes
    yield (
        f"7,200 runs of {epochs} epochs took {seen.seconds:.0f} s, of which {lost:.1f} s "
        f"({lost / seen.seconds:.1%}) went to the driver, Ray or idling. The driver held "
        f"{driver[len(driver) // 10] / 1e6:.0f} MB a tenth of the way in, and "
        f"{driver[-2] / 1e6:.0f} MB at the end of training."
    )


def traces(_scratch: Path) -> Iterator[str]:
    """Times the code that exists only for traces; the rest of `evaluate` is counted too."""
    shape, spent = SHAPES["short"], {}
    dtype = torch.bfloat16 if has_bfloat16("cpu") else torch.float32
    clips = [torch.randn(length, shape.layers, shape.width) for length in shape.lengths()]
    stack = Stack(
        [SpeakerFeatures.from_clips(each, dtype) for each in clips],
        shape.labels,
        {seed: split_for_seed(shape.labels, seed) for seed in range(5)},
        [Architecture(name=name, pooling=name) for name in POOLINGS],
        Recipe(),
    )

    def timed(owner, name):
        original = getattr(owner, name)

        def call(self, *arguments):
            began, result = time.thread_time(), original(self, *arguments)
            key = "evaluation's outputs" if name == "outputs" and arguments[1:] else name
            spent[key] = spent.get(key, 0) + time.thread_time() - began
            return result

        return patch.object(owner, name, call)

    with repeatable_arithmetic():
        stack.epoch()
        with (
            timed(Stack, "epoch"),
            timed(Stack, "evaluate"),
            timed(Stack, "outputs"),
            timed(Pooling, "entropy"),
            timed(StackOptimiser, "gradient_norms"),
        ):
            for _ in range(10):
                stack.epoch()
    own = spent["entropy"] + spent["gradient_norms"]
    own += spent["evaluate"] - spent["evaluation's outputs"]
    yield f"Traces take {own / spent['epoch']:.1%} of training on the short shape."


def growth(scratch: Path) -> Iterator[str]:
    usual = Shape(60, 24, 7, 512)
    cases = {
        "usual": (usual, 10),
        "ten times the speakers": (usual._replace(speakers=600), 10),
        "ten times the clips": (usual._replace(mean_clips=240), 10),
        "ten times the seeds": (usual, 100),
    }
    for at, (name, (shape, seeds)) in enumerate(cases.items()):
        corpus, out = write_corpus(shape, scratch / str(at), seed=at + 1), scratch / "out"
        shutil.rmtree(out, ignore_errors=True)
        spent = {
            "check": seconds(scratch, "check", corpus),
            "extract": seconds(scratch, "extract", corpus),
        }
        grid = ["sweep", corpus, f"--seeds={seeds}", "--epochs=4", f"--out={out}", "--no-report"]
        grid.append("--no-halves")
        seen = watch(scratch, *grid)
        spent |= {"sweep": seen.seconds, "sweep again": seconds(scratch, *grid)}
        for command, *more in (["report"], ["compare", "mean", "bigru"], ["plan"]):
            spent[command] = seconds(scratch, command, out, *more)
        times = ", ".join(f"{command} {each:.1f} s" for command, each in spent.items())
        yield f"{name}: {times}; the sweep's peak {seen.peak_bytes / 1e9:.1f} GB"


MEASURES = {each.__name__: each for each in (memory, workers, overhead, traces, growth)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=list(MEASURES))
    for measure in parser.parse_args().measures:
        with tempfile.TemporaryDirectory() as folder:
            for line in MEASURES[measure](Path(folder)):
                print(line, flush=True)
