"""CPU seconds and peak memory of `collapse_model` and `score_model`, from small to large.

OMP_NUM_THREADS=1 python -m analyses.speed.models
"""

import resource
import time
from dataclasses import replace

import numpy as np

from analyses.calibration.planted import Planted, table_of_runs
from depool_stats.stats.effects.collapse import collapse_model
from depool_stats.stats.effects.scores import score_model

SWEEP = Planted(odds_ratio=4, backbone_sd=1, split_sd=0.7, architecture_split_sd=0.5)
ARCHIVE = Planted(
    architectures=9,
    backbones=1,
    corpora=85,
    rotating=False,
    odds_ratio=4,
    corpus_sd=1,
    architecture_corpus_sd=1,
)
INPUTS = {
    "half a sweep, with imports": replace(SWEEP, backbones=3),
    "half a sweep": replace(SWEEP, backbones=3),
    "a sweep": SWEEP,
    "9 systems × 85 corpora": ARCHIVE,
    "a sweep, ten times the seeds": replace(SWEEP, seeds=100),
    "a sweep, ten times the architectures": replace(SWEEP, architectures=60),
    "ten times the corpora": replace(ARCHIVE, corpora=850),
    "ten times the systems": replace(ARCHIVE, architectures=90),
}


def main() -> None:
    for name, setting in INPUTS.items():
        runs = table_of_runs(setting, np.random.default_rng(0))
        start = time.process_time()
        collapse = collapse_model(runs)
        middle = time.process_time()
        scores = score_model(runs, "score")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{name}: {len(runs):,} runs, collapse {middle - start:.2f} s, "
            f"scores {time.process_time() - middle:.2f} s, peak so far {peak:.0f} MiB, "
            f"fitted: {collapse.converged and scores.converged}",
            flush=True,
        )


if __name__ == "__main__":
    main()
