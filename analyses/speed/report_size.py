"""CPU seconds, peak memory and file sizes of `report` on large tables.

OMP_NUM_THREADS=1 python -m analyses.speed.report_size [INPUT ...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from analyses.speed.ranking import holed, runs


def with_skill(table: pd.DataFrame) -> pd.DataFrame:
    """Systems that truly differ, so that some pairs are decided and some are not."""
    rng = np.random.default_rng(0)
    skill = rng.normal(0.65, 0.03, table["architecture"].max() + 1)
    scores = skill[table["architecture"]] + rng.normal(0, 0.02, len(table))
    return table.assign(balanced_accuracy=scores.round(4))


def predictions(systems: int, corpora: int, speakers: int) -> pd.DataFrame:
    tested = pd.DataFrame({"speaker": range(speakers), "label": np.arange(speakers) % 2})
    table = runs(systems, 1, corpora, 2).drop(columns="balanced_accuracy").merge(tested, "cross")
    chances = 0.2 * table["label"] + np.random.default_rng(0).uniform(0, 0.8, len(table))
    return table.assign(probability=chances.round(4))


INPUTS = {
    "corpora": lambda: with_skill(runs(150, 1, 400, 2)),
    "backbones": lambda: with_skill(runs(150, 400, 1, 2)),
    "holed-corpora": lambda: holed(with_skill(runs(150, 1, 400, 2))),
    "holed-backbones": lambda: holed(with_skill(runs(150, 400, 1, 2))),
    "seeds": lambda: with_skill(runs(10, 1, 1, 10_000)),
    "systems": lambda: with_skill(runs(1000, 1, 8, 2)),
    "predictions": lambda: predictions(100, 50, 40),
}


def measure(table: pd.DataFrame) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        source, out = Path(name, "table.csv"), Path(name, "report")
        table.to_csv(source, index=False)
        command = [sys.executable, "-m", "depool_stats", "report", str(source), "--out", str(out)]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise subprocess.CalledProcessError(status, command)
        return {
            "rows": len(table),
            "CPU s": usage.ru_utime + usage.ru_stime,
            "peak MB": usage.ru_maxrss * 1024 / 1e6,
            "JSON MB": (out / "report.json").stat().st_size / 1e6,
            "all files MB": sum(path.stat().st_size for path in out.rglob("*.*")) / 1e6,
        }


def main() -> None:
    for name in sys.argv[1:] or INPUTS:
        figures = measure(INPUTS[name]())
        print(name, *(f"{what} {round(value, 1):,}" for what, value in figures.items()), sep="; ")


if __name__ == "__main__":
    main()
