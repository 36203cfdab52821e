"""`rank` against rliable's stratified bootstrap of the means, in CPU seconds on one thread.

rliable needs pandas 2, so give it an environment of its own:

    python -m venv rliable-env && rliable-env/bin/pip install rliable "pandas<3" "arch<8"
    OMP_NUM_THREADS=1 rliable-env/bin/python -m analyses.speed.ranking_rliable
"""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from rliable import library, metrics

from depool_stats.stats.ranking.ranks import rank

ARCHITECTURES, CORPORA, SEEDS, RESAMPLES = 9, 85, 10, 10_000


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    rng = np.random.default_rng(0)
    cells = rng.uniform(0.5, 0.9, CORPORA) + rng.normal(0, 0.02, (ARCHITECTURES, 1, CORPORA))
    scores = rng.normal(cells, 0.01, (ARCHITECTURES, SEEDS, CORPORA)).clip(0, 1)
    keys = dict(zip(["architecture", "seed", "corpus"], np.indices(scores.shape), strict=True))
    table = pd.DataFrame({**{k: at.ravel() for k, at in keys.items()}, "accuracy": scores.ravel()})

    ours = [cpu_seconds(lambda: rank(table, "accuracy", resamples=RESAMPLES)) for _ in range(5)]
    theirs = cpu_seconds(
        lambda: library.get_interval_estimates(
            dict(enumerate(scores)), lambda x: np.array([metrics.aggregate_mean(x)]), reps=RESAMPLES
        )
    )
    print(f"rank: {ours[0]:.3f} s at first, median {np.median(ours):.3f} s")
    print(f"rliable: {theirs:.1f} s, {theirs / ours[0]:.0f} times the first call")


if __name__ == "__main__":
    main()
