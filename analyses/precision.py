"""Does bfloat16 change results more than another seed does?

    python -m analyses.precision SPEECHOCEAN_FOLDER --out DIR

Each set of features is swept in both precisions, extraction included. Seeds s and s + 5 share a
split, so their difference in float32 is what the seed alone does.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import t

import depool_stats as ds
from analyses.plain_features import PlainEncoder
from depool_stats.corpora.audio import read_speech
from depool_stats.corpora.loading import load_corpora
from depool_stats.features.checkpoints import download, find_backbone
from depool_stats.features.extraction import cut_clips

SEEDS = {"speech": 20, "awkward": 10}


def distorted(features: np.ndarray) -> dict[str, np.ndarray]:
    """Whisper's layers vary by about 0.1 to 1 between clips."""
    outliers = features.copy()
    outliers[:, -2:] *= 300
    outliers[:, :, ::97] *= 30
    return {"offset by 100": features + 100, "outliers": outliers}


def awkward_corpus(corpus: Path, folder: Path) -> Path:
    if not (folder / "manifest.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        backbone, rows = find_backbone("whisper-tiny"), []
        encode = PlainEncoder(backbone.folder or download(backbone).folder)
        for at, speaker in enumerate(load_corpora([corpus])[0].speakers):
            for name, values in distorted(
                encode(cut_clips(read_speech(speaker.spans))).numpy()
            ).items():
                np.save(folder / f"{name}-{at}.npy", values)
                rows.append((speaker.id, f"{name}-{at}.npy", speaker.label, name))
        table = pd.DataFrame(rows, columns=["speaker", "path", "label", "backbone"])
        table.to_csv(folder / "manifest.csv", index=False)
    return folder


def compare(exact: pd.DataFrame, rounded: pd.DataFrame, metric: str) -> dict[str, str]:
    first, second = (
        runs.pivot(index="seed", columns="architecture", values=metric).to_numpy(float)
        for runs in (exact, rounded)
    )
    by_seed = (second - first).mean(1)
    half_width = t.ppf(0.975, len(by_seed) - 1) * by_seed.std(ddof=1) / len(by_seed) ** 0.5
    twins = first.reshape(-1, 2, 5, first.shape[1])
    return {
        "float32": f"{first.mean():.3f}",
        "bfloat16": f"{second.mean():.3f}",
        "difference": f"{by_seed.mean():+.3f} ± {half_width:.3f}",
        "a run moves, by precision": f"{abs(second - first).mean():.3f}",
        "by seed": f"{abs(twins[:, 0] - twins[:, 1]).mean():.3f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    studies = {
        "speech": (options.corpus, ["wav2vec2-base", "whisper-tiny"]),
        "awkward": (awkward_corpus(options.corpus, options.out / "features"), None),
    }
    rows = {}
    for name, (corpus, backbones) in studies.items():
        exact, rounded = (
            ds.sweep(
                corpus,
                backbones=backbones,
                seeds=SEEDS[name],
                precision=precision,
                out=options.out / f"{name}-{precision}",
                workers=options.workers,
                report=False,
                halves=False,
            ).runs.groupby("backbone")
            for precision in ("float32", "bfloat16")
        )
        for backbone, runs in exact:
            for metric in ("balanced_accuracy", "auc", "collapsed"):
                rows[backbone, metric] = compare(runs, rounded.get_group(backbone), metric)
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
