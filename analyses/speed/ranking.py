"""CPU seconds and peak memory of `rank`, `survival`, `compare` and `plan`, from small to large.

OMP_NUM_THREADS=1 python -m analyses.speed.ranking
"""

import time
import tracemalloc

import numpy as np
import pandas as pd

from depool_stats.splits import FOLDS, Design
from depool_stats.stats.comparison import compare
from depool_stats.stats.power.plan import plan
from depool_stats.stats.ranking.ranks import rank
from depool_stats.stats.survival.variations import survival


def runs(architectures: int, backbones: int, corpora: int, seeds: int) -> pd.DataFrame:
    counts = {
        "architecture": architectures,
        "backbone": backbones,
        "corpus": corpora,
        "seed": seeds,
    }
    table = pd.MultiIndex.from_product(map(range, counts.values()), names=counts).to_frame(False)
    return table.assign(balanced_accuracy=np.random.default_rng(0).uniform(0.5, 0.9, len(table)))


def predictions(seeds: int, speakers: int) -> pd.DataFrame:
    labels = (np.arange(speakers) < speakers // 3).astype(int)
    tested = [
        {"seed": seed, "split": split.name, "speaker": speaker, "label": labels[speaker]}
        for seed, split in Design("validation", FOLDS).splits(labels, seeds).items()
        for speaker in split.test
    ]
    table = runs(6, 6, 2, seeds).drop(columns="balanced_accuracy").merge(pd.DataFrame(tested))
    return table.assign(probability=np.random.default_rng(0).random(len(table)))


def holed(table: pd.DataFrame) -> pd.DataFrame:
    """Without a tenth of the cells."""
    cells = table[["architecture", "backbone", "corpus"]]
    return table[pd.util.hash_pandas_object(cells, index=False) % 10 > 0]


INPUTS = {
    "720 runs, 122 speakers": lambda: predictions(10, 122),
    "ten times the seeds": lambda: predictions(100, 122),
    "ten times the speakers": lambda: predictions(10, 1220),
    "9 × 85 corpora × 10 seeds": lambda: runs(9, 1, 85, 10),
    "ten times the corpora": lambda: runs(9, 1, 850, 10),
    "ten times the systems": lambda: runs(90, 1, 85, 10),
    "the same, a tenth of cells skipped": lambda: holed(runs(90, 1, 85, 10)),
    "9 × 10,000 runs, no seed column": lambda: runs(9, 1, 1, 10_000).drop(columns="seed"),
}
FUNCTIONS = {
    "rank": rank,
    "survival": survival,
    "compare": lambda table: compare(table, "0", "1"),
    "plan": plan,
}


def main() -> None:
    rows = []
    for name, make in INPUTS.items():
        table, row = make(), {"input": name}
        for function, work in FUNCTIONS.items():
            start = time.process_time()
            work(table)
            row[function] = time.process_time() - start
        tracemalloc.start()
        survival(table)
        rows.append(
            {**row, "rows": len(table), "survival MB": tracemalloc.get_traced_memory()[1] >> 20}
        )
        tracemalloc.stop()
    print(pd.DataFrame(rows).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
