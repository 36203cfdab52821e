"""Measure the error rates of `collapse_model` and `score_model`.

    python -m analyses.calibration.collapse_study FOLDER

Each finished batch is a file in FOLDER, so a stopped study resumes. The averages go to
FOLDER/collapse_results.csv. The exit status is 1 if any is worse than promised.
"""

import argparse
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from analyses.calibration.collapse_checks import check_mixed_models, check_tests_and_rates
from analyses.calibration.collapse_grids import Planted
from analyses.calibration.collapse_settings import (
    BEYOND_ASSUMPTIONS,
    SETTINGS,
    WITH_MIXED_MODELS,
    WITH_TESTS,
)
from depool_stats.stats.uncertainty.intervals import ALPHA

PARTS = {"tests": (1000, WITH_TESTS), "mixed": (300, WITH_MIXED_MODELS)}
BATCH = 50
FINAL_SEED = 2027  # the method was developed on seeds below 100


def run_study(name: str, part: str, seed: int, number: int) -> dict[str, float]:
    setting = SETTINGS[name]
    rng = np.random.default_rng([seed, zlib.crc32(f"{part} {name}".encode()), number])
    if part == "tests":
        return check_tests_and_rates(*(setting.draw(rng, effect=each) for each in (False, True)))
    # Odds and shares are tried with and without an effect, where its size is known.
    return check_mixed_models(setting.draw(rng, effect=isinstance(setting, Planted) and number % 2))


def run_batch(name: str, part: str, seed: int, numbers: range) -> pd.DataFrame:
    found = pd.DataFrame([run_study(name, part, seed, number) for number in numbers])
    return found.melt(var_name="measure").dropna().assign(setting=name, part=part)


def summarise(found: pd.DataFrame) -> pd.DataFrame:
    """Each measure's mean, and whether it misses its promise by more than simulation error."""
    groups = found.groupby(["part", "setting", "measure"], sort=False)["value"]
    table = groups.agg(studies="count", share="mean").reset_index()
    kind = table["measure"].str.split().str[1]
    errors = table["share"].where(kind == "false", 1 - table["share"])
    # One-sided at 0.1%, because several hundred figures are checked.
    slack = ndtri(0.999) * np.sqrt(ALPHA * (1 - ALPHA) / table["studies"])
    return table.assign(missed=kind.isin(["false", "covered"]) & (errors > ALPHA + slack))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=FINAL_SEED)
    parser.add_argument("--studies", type=int, help="for each setting, instead of 1,000 and 300")
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--settings", nargs="+", choices=list(SETTINGS), default=list(SETTINGS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    batches = []
    for part in options.parts:
        studies, names = options.studies or PARTS[part][0], PARTS[part][1]
        for name in filter(names.__contains__, options.settings):
            for start in range(0, studies, BATCH):
                numbers = range(start, min(start + BATCH, studies))
                path = options.folder / f"{options.seed} {part} {name} {start}-{numbers.stop}.csv"
                if not path.exists():
                    unfinished = path.with_suffix(".part")
                    run_batch(name, part, options.seed, numbers).to_csv(unfinished, index=False)
                    unfinished.replace(path)
                batches.append(pd.read_csv(path))
    table = summarise(pd.concat(batches))
    table.to_csv(options.folder / "collapse_results.csv", index=False, float_format="%.4f")
    missed = table[table["missed"]]
    print(missed.to_string(index=False) if len(missed) else "Every promise was kept.")
    return int(not missed["setting"].isin(BEYOND_ASSUMPTIONS).all())


if __name__ == "__main__":
    sys.exit(main())
