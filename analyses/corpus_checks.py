"""The figures of docs/corpora.md: copies, the growth of `check`, and memory on long recordings.

python -m analyses.corpus_checks copies MANIFEST...   # needs the ffmpeg program
python -m analyses.corpus_checks growth MANIFEST      # mixes its files into more speakers
python -m analyses.corpus_checks memory               # writes 1.3 GB of temporary files
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from depool_stats.corpora.loading import inspect_corpora

RATE = 16_000
# Each copy also loses a random 2 to 20% at its start and up to 10% at its end, and changes gain.
ALTERATIONS = {
    "trimmed, other gain": ("wav", ""),
    "8 kHz": ("wav", "-ar 8000"),
    "44.1 kHz MP3, 64 kbit/s": ("mp3", "-ar 44100 -b:a 64k"),
    "MP3, 24 kbit/s": ("mp3", "-b:a 24k"),
    "AAC, 32 kbit/s": ("m4a", "-b:a 32k"),
    "Vorbis, quality 2": ("ogg", "-q:a 2"),
    "Opus, 24 kbit/s": ("opus", "-b:a 24k"),
    "Opus, 12 kbit/s": ("opus", "-b:a 12k"),
    "telephone band, mu-law": ("wav", "-af highpass=300,lowpass=3400 -ar 8000 -c:a pcm_mulaw"),
}
COPIES = 25
_ACCUSATION = re.compile(r"speaker (\S+): .* same audio .* of speaker (\S+),")


def write_manifest(folder: Path, rows: pd.DataFrame) -> Path:
    labels = pd.factorize(rows["speaker"])[0] % 2
    rows.assign(label=labels).to_csv(folder / "manifest.csv", index=False)
    return folder


def files_of(manifest: Path) -> pd.DataFrame:
    rows = pd.read_csv(manifest, dtype=str)[["speaker", "path"]]
    return rows.assign(path=[manifest.resolve().parent / path for path in rows["path"]])


def accused(folder: Path, rows: pd.DataFrame) -> set[frozenset[str]]:
    (found,) = inspect_corpora([write_manifest(folder, rows)])
    matches = [_ACCUSATION.match(problem) for problem in found.problems]
    assert all(matches), found.problems
    return {frozenset(match.groups()) for match in matches if match}


def copies(manifest: Path, folder: Path, seed: int) -> None:
    rows, random = files_of(manifest), np.random.default_rng(seed)
    print(f"{manifest.parent.name}: {len(accused(folder, rows))} pairs accused as it is")
    for name, (suffix, options) in ALTERATIONS.items():
        originals, made = rows.sample(COPIES, random_state=random), []
        for at, path in enumerate(originals["path"]):
            sound, rate = soundfile.read(path)
            first, last = (len(sound) * random.uniform([0.02, 0.9], [0.2, 1])).astype(int)
            gain = random.uniform(0.1, 0.95) / np.abs(sound).max()
            soundfile.write(folder / "cut.wav", gain * sound[first:last], rate)
            made.append((f"copy{at}", folder / f"copy{at}.{suffix}"))
            command = ["ffmpeg", "-v", "error", "-y", "-i", folder / "cut.wav", *options.split()]
            subprocess.run([*command, made[-1][1]], check=True)
        extra = pd.DataFrame(made, columns=rows.columns)
        true = set(map(frozenset, zip(originals["speaker"], extra["speaker"], strict=True)))
        found = accused(folder, pd.concat([rows, extra]))
        print(
            f"  {name}: {len(found & true)} of {COPIES} found, {len(found - true)} others accused"
        )

    # One speaker's recording becomes the prompt before everyone else's answer.
    prompt = np.resize(soundfile.read(rows["path"].iloc[0])[0], 8 * RATE)
    others = rows[rows["speaker"] != rows["speaker"].iloc[0]].drop_duplicates("speaker")
    paths = [folder / f"prompted{at}.wav" for at in range(len(others))]
    for source, path in zip(others["path"], paths, strict=True):
        soundfile.write(path, np.r_[prompt, soundfile.read(source)[0][: 3 * RATE]], RATE)
    pairs = len(accused(folder, others.assign(path=paths)))
    print(f"  a shared 8 s prompt, then up to 3 s of their own: {pairs} pairs accused")


def growth(manifest: Path, folder: Path) -> None:
    """Further speakers are the same files at another speed. All start with one 2 s jingle."""
    sources = list(files_of(manifest)["path"])
    jingle = 0.2 * np.sin(np.cumsum(np.repeat(np.linspace(0.1, 0.5, 8), RATE // 4)))
    rows = pd.DataFrame({"speaker": range(1000), "path": [f"{at}.wav" for at in range(1000)]})
    for at, name in enumerate(rows["path"]):
        speed = 1 + 0.04 * (at // len(sources))
        sound = soxr.resample(soundfile.read(sources[at % len(sources)])[0], speed * RATE, RATE)
        soundfile.write(folder / name, np.r_[jingle, sound[: 20 * RATE]], RATE)
    for count in (125, 250, 500, 1000):
        before = time.process_time()
        pairs = len(accused(folder, rows[:count]))
        print(f"{count} speakers: {time.process_time() - before:.1f} s of CPU, {pairs} accused")


def write_noise(path: Path, seconds: int, random: np.random.Generator) -> None:
    with soundfile.SoundFile(path, "w", 48_000, 2, "PCM_16") as file:
        for _ in range(seconds):
            file.write(random.integers(-9000, 9000, (48_000, 2), np.int16))


def memory(folder: Path) -> None:
    random = np.random.default_rng(0)
    lengths = {f"s{at}": 4 for at in range(10)} | {"long": 5400, "a": 600, "b": 600}
    for name, seconds in lengths.items():
        write_noise(folder / f"{name}.wav", seconds, random)
    others = [(f"s{at}", f"s{at}.wav", 0, 4) for at in range(10)]
    cases = {
        "10 s of 90 minutes": [("x", "long.wav", 5000, 5010)],
        "200 alternating spans": [
            ("x", f"{'ab'[at % 2]}.wav", 3 * at, 3 * at + 2) for at in range(200)
        ],
    }
    for name, spans in cases.items():
        rows = pd.DataFrame([*spans, *others], columns=["speaker", "path", "start", "end"])
        program = [sys.executable, "-m", "depool_stats"]
        options = [str(write_manifest(folder, rows)), "--backbones", "logmel", "--workers", "0"]
        environment = os.environ | {"DEPOOL_STATS_CACHE": str(folder / name)}
        dry = [*program, "extract", *options, "--dry-run"]
        shown = subprocess.run(dry, env=environment, capture_output=True, text=True, check=True)
        forecast = re.findall(r"about (.*?) a worker", shown.stdout + shown.stderr)[0]
        child = subprocess.Popen(dry[:-1], env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        print(
            f"{name}: forecast {forecast}, peak {usage.ru_maxrss * 1024 / 1e6:.0f} MB, "
            f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["copies", "growth", "memory"])
    parser.add_argument("manifests", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.measure == "memory":
            memory(Path(scratch))
        for manifest in arguments.manifests:
            if arguments.measure == "copies":
                copies(manifest, Path(scratch), arguments.seed)
            else:
                growth(manifest, Path(scratch))


if __name__ == "__main__":
    main()
