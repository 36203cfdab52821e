"""Kill a sweep's driver outright at random moments, resume it, and compare with a calm sweep.

python -m analyses.faults --kills 50
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from depool_stats.corpora.demo import RECIPES, generate

PHASES = ("extraction", "training", "writing")
SPEAKERS, UNITS = 14, 4
TABLES = ("runs.csv", "predictions.csv", "splits.csv")


@dataclass(frozen=True)
class Trial:
    found: str  # the phase that the kill really met
    workers: int
    entries: int
    units: int
    problems: list[str]


@dataclass(frozen=True)
class Sweep:
    manifest: Path
    folder: Path
    workers: int
    report: bool

    def start(self) -> subprocess.Popen[bytes]:
        options = {"backbones": "logmel", "seeds": 5 * UNITS, "epochs": 2, "workers": self.workers}
        command = [sys.executable, "-m", "depool_stats", "sweep", str(self.manifest)]
        command += [f"--{name}={value}" for name, value in options.items()]
        command += [f"--out={self.folder / 'out'}", *["--no-report"] * (not self.report)]
        environment = os.environ | {"DEPOOL_STATS_CACHE": str(self.folder / "cache")}
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet)

    def stored(self, pattern: str) -> dict[Path, tuple[int, int]]:
        files = {path: path.stat() for path in self.folder.glob(pattern)}
        return {path: (each.st_ino, each.st_mtime_ns) for path, each in files.items()}

    def entries(self) -> dict[Path, tuple[int, int]]:
        return self.stored("cache/*/*/[!.]*.features")

    def units(self) -> dict[Path, tuple[int, int]]:
        return self.stored("out/units/[!.]*.npz")

    def outputs(self) -> list[bytes]:
        names = [*TABLES, *["report.json"] * self.report]
        return [(self.folder / "out" / name).read_bytes() for name in names]


def run_trials(
    folder: Path, plan: Sequence[tuple[str, int]], seed: int, *, report: bool = True
) -> Iterator[Trial]:
    """One trial for each phase and number of workers in `plan`."""
    manifest = generate(replace(RECIPES[0], speakers=SPEAKERS, positives=7), folder / "corpus")
    calm, rng = Sweep(manifest, folder / "calm", 0, report), random.Random(seed)
    process = calm.start()
    marks = [_await(calm, process, files) for files in (1, SPEAKERS, SPEAKERS + UNITS, None)]
    assert process.returncode == 0
    # A kill follows a random file of its phase, by up to the time that the next would take.
    pauses = {
        "extraction": (range(1, SPEAKERS - 1), (marks[1] - marks[0]) / SPEAKERS),
        "training": (range(SPEAKERS, SPEAKERS + UNITS - 1), (marks[2] - marks[1]) / UNITS),
        "writing": ([SPEAKERS + UNITS], 0.9 * (marks[3] - marks[2])),
    }
    for number, (phase, workers) in enumerate(plan):
        files, pause = pauses[phase]
        sweep = Sweep(manifest, folder / str(number), workers, report)
        yield _trial(sweep, rng.choice(files), rng.uniform(0, pause), calm.outputs())


def _await(sweep: Sweep, process: subprocess.Popen[bytes], files: int | None) -> float:
    while process.poll() is None:
        if files and len(sweep.entries()) + len(sweep.units()) >= files:
            break
        time.sleep(0.003 if files else 0.05)
    return time.monotonic()


def _trial(sweep: Sweep, files: int, pause: float, expected: list[bytes]) -> Trial:
    process = sweep.start()
    _await(sweep, process, files)
    time.sleep(pause)
    started = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    process.kill()
    was_killed = process.wait() < 0
    entries, units = sweep.entries(), sweep.units()
    phase = PHASES[(len(entries) == SPEAKERS) + (len(units) == UNITS)]

    resumed = sweep.start().wait() == 0
    deadline = time.monotonic() + 60
    while (alive := [each for each in started if _lives(each)]) and time.monotonic() < deadline:
        time.sleep(0.5)
    checks = {
        "the resumed sweep failed": resumed,
        "the results differ": resumed and sweep.outputs() == expected,
        "a unit was trained again": units.items() <= sweep.units().items(),
        "a speaker was extracted again": entries.items() <= sweep.entries().items(),
        "a process outlived the driver": not alive,
    }
    problems = [problem for problem, holds in checks.items() if not holds]
    found = phase if was_killed else "already finished"
    return Trial(found, sweep.workers, len(entries), len(units), problems)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    # Each phase in turn, on Ray actors and without Ray.
    plan = [(PHASES[at % 3], 2 * (at % 2)) for at in range(2 * options.kills)]
    trials = []
    with tempfile.TemporaryDirectory() as folder:
        for trial in run_trials(Path(folder), plan, options.seed):
            print(trial, flush=True)
            trials += [trial] * (trial.found in PHASES)
            if len(trials) == options.kills:
                break
    failed = sum(bool(trial.problems) for trial in trials)
    print(f"{len(trials)} kills, {dict(Counter(t.found for t in trials))}: {failed} went wrong")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
