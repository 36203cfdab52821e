"""Small tables for the tests of rankings."""

import numpy as np
import pandas as pd

from analyses.calibration.worlds import World

BA = "balanced_accuracy"


def listed(metric=BA, **scores):
    """One run a score, with seeds counted from 0."""
    rows = [(name, seed, value) for name, own in scores.items() for seed, value in enumerate(own)]
    return pd.DataFrame(rows, columns=["architecture", "seed", metric])


def runs(means, seeds=10, backbones=1, corpora=1, noise=0.02, seed=0):
    """Each architecture's mean may be an array over [corpus, backbone]."""
    levels = {
        "architecture": list(means),
        "corpus": [f"c{at}" for at in range(corpora)],
        "backbone": [f"b{at}" for at in range(backbones)],
        "seed": range(seeds),
    }
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    centres = np.stack([np.broadcast_to(mean, (corpora, backbones)) for mean in means.values()])
    table[BA] = np.random.default_rng(seed).normal(centres.repeat(seeds), noise)
    return table


def predictions(signals=(3.0, 1.0, 1.0), seed=0, **world):
    """Of learners named a, b, c and so on, refitted on every split."""
    rng = np.random.default_rng(seed)
    results = World(signals, halves=False, **world).draw(rng).evaluate(rng)
    table = results.predictions.drop(columns=["threshold", "selection"])
    table["split"] = pd.factorize(table["split"])[0]
    table = table.astype(dict.fromkeys(["corpus", "backbone", "architecture", "speaker"], int))
    return table.assign(architecture=np.array(list("abcdef"))[table["architecture"]])


def by_name(ranking):
    return ranking.table.set_index(ranking.factor)
