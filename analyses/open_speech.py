"""Does the pipeline find a real signal, and nothing once the labels are shuffled?

    python -m analyses.open_speech SPEECHOCEAN_FOLDER --out DIR

The folder holds a manifest.csv. Finished sweeps in DIR are reused.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import depool_stats as ds

BACKBONES = ["wav2vec2-base", "whisper-tiny"]


def shuffled_manifest(corpus: Path, folder: Path, shuffle: int) -> Path:
    rows = pd.read_csv(corpus / "manifest.csv", dtype=str)
    labels = rows.groupby("speaker")["label"].first()
    labels[:] = np.random.default_rng(shuffle).permutation(labels)
    rows["label"] = rows["speaker"].map(labels)
    rows["path"] = [str((corpus / path).resolve()) for path in rows["path"]]
    folder.mkdir(parents=True, exist_ok=True)
    rows.to_csv(path := folder / f"shuffle-{shuffle}.csv", index=False)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--shuffles", type=int, default=10)
    parser.add_argument("--shuffle-seeds", type=int, default=2)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    shared = {"backbones": BACKBONES, "workers": options.workers, "report": False, "halves": False}

    real = ds.sweep(options.corpus, seeds=10, out=options.out / "real", **shared).runs
    print(f"{len(real)} runs")
    print(real.groupby("backbone")[["auc", "balanced_accuracy", "f1", "collapsed"]].mean().round(3))
    manifests = [shuffled_manifest(options.corpus, options.out, n) for n in range(options.shuffles)]
    null = ds.sweep(manifests, seeds=options.shuffle_seeds, out=options.out / "null", **shared).runs
    by_shuffle = null.groupby(["backbone", "corpus"])["balanced_accuracy"].mean()
    print(f"{len(null)} runs on shuffled labels; balanced accuracy over the shuffles")
    print(by_shuffle.groupby("backbone").agg(["mean", "sem", "min", "max"]).round(3))


if __name__ == "__main__":
    main()
