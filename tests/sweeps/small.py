"""Sweeps small enough for tests."""

import subprocess
import sys
import time

import numpy as np
import soundfile

import depool_stats as ds
from depool_stats.results.units import read_units

COMMAND = [sys.executable, "-m", "depool_stats"]
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
QUICK = {"seeds": 2, "epochs": 2, "architectures": "mean,stats", "halves": False}
QUICK |= {"workers": 0, "report": False}
QUICK_OPTIONS = ["--seeds=2", "--epochs=2", "--architectures=mean,stats"]
QUICK_OPTIONS += ["--no-halves", "--no-report"]


def _corpus(folder, speakers, suffix, write):
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["speaker,path,label,sex"]
    for at in range(speakers):
        write(folder / f"s{at:02}{suffix}", np.random.default_rng([at, speakers]), at % 2)
        rows.append(f"s{at:02},s{at:02}{suffix},{at % 2},{'fm'[at % 3 == 0]}")
    (folder / "manifest.csv").write_text("\n".join(rows) + "\n")
    return folder


def ready_corpus(folder, speakers=20):
    def write(path, rng, label):
        features = rng.normal(0.3 * label, 1, (rng.integers(1, 9), 3, 10)) + rng.normal(size=10)
        np.save(path, features.astype(np.float32))

    return _corpus(folder, speakers, ".npy", write)


def audio_corpus(folder, speakers=12):
    def write(path, rng, label):
        steps = np.arange(int(16_000 * rng.uniform(1, 6)))
        tone = np.sin(steps * rng.uniform(0.05, 0.1 + 0.1 * label))
        soundfile.write(path, 0.3 * tone + rng.normal(0, 0.03, len(steps)), 16_000)

    return _corpus(folder, speakers, ".wav", write)


def sweep(corpus, out, **settings):
    return ds.sweep(corpus, out=out, **QUICK | settings)


def module(path, in_training="pass"):
    """A user's architecture that runs one more statement in each training step."""
    path.write_text(
        "import os, pathlib, time, torch\n"
        "class Own(torch.nn.Module):\n"
        "    def forward(self, clips, mask):\n"
        f"        if self.training:\n            {in_training}\n"
        "        return clips.sum(1) / mask.sum(1, keepdim=True)\n"
    )
    return f"{path}:Own"


def units(out):
    """Each stored unit's inode and time, which any rewriting changes."""
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path, _ in read_units(out)}


def run(*arguments, before=(), **options):
    command = [*before, *COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
