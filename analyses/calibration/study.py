"""Running the settings in batches that are kept, and holding their figures to the promise."""

import argparse
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom

from analyses.calibration.settings import SETTINGS
from depool_stats.stats.uncertainty.intervals import ALPHA

BATCH = 50
PLAN_TOLERANCE = 0.1


def repeat(folder, seed, name, part, study, count):
    """`count` results of `study(rng)`, each entry stacked along a first axis."""
    batches = []
    for start in range(0, count, BATCH):
        numbers = range(start, min(start + BATCH, count))
        path = folder / f"{seed} {name} {part} {start}-{numbers.stop}.npz"
        if not path.exists():
            key = zlib.crc32(f"{name} {part}".encode())
            records = [study(np.random.default_rng([seed, key, number])) for number in numbers]
            unfinished = path.with_suffix(".part.npz")
            np.savez(unfinished, **{at: [each[at] for each in records] for at in records[0]})
            unfinished.replace(path)
        with np.load(path) as stored:
            batches.append(dict(stored))
    return {at: np.concatenate([each[at] for each in batches]) for at in batches[0]}


def measure(folder, seed, studies, with_effect, name):
    """One setting's rows. `seconds` is the CPU time of the batches that were not yet stored."""
    start = time.process_time()
    rows = SETTINGS[name].measure(partial(repeat, folder, seed, name), studies, with_effect)
    seconds = (time.process_time() - start) / len(rows)
    return [{"setting": name, **row, "seconds": seconds} for row in rows]


def missed(row, with_effect):
    """The names of the figures that are worse than promised by more than simulation error."""

    def allowed(studies):
        return binom.ppf(0.999, studies, ALPHA) / studies  # several hundred figures are checked

    names, fewer = [], min(row["studies"], with_effect)
    for name, value in row.items():
        if name.startswith("false_"):
            wrong = value > allowed(with_effect if name == "false_equivalence" else row["studies"])
        elif name.startswith("covered_"):
            wrong = 1 - value > allowed(fewer if "gap" in row else row["studies"]) + 1e-9
        else:
            wrong = name == "predicted" and abs(value - row["power"]) > PLAN_TOLERANCE
        if wrong:
            names.append(name)
    return names


def main(description=None, arguments=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--settings", nargs="+", metavar="NAME", help="names, or their first words")
    parser.add_argument("--studies", type=int, default=1000, help="of equal systems, a setting")
    parser.add_argument("--with-effect", type=int, default=200, help="studies with an effect")
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args(arguments)
    wanted = set(options.settings or SETTINGS)
    if unknown := wanted - {*SETTINGS, *(name.split()[0] for name in SETTINGS)}:
        parser.error(f"no setting {sorted(unknown)}. They are: {'; '.join(SETTINGS)}")
    names = [name for name in SETTINGS if wanted & {name, name.split()[0]}]
    options.folder.mkdir(parents=True, exist_ok=True)

    one, rows = (
        partial(measure, options.folder, options.seed, options.studies, options.with_effect),
        [],
    )
    with ProcessPoolExecutor(options.jobs) as pool:
        for found in (pool.map if options.jobs > 1 else map)(one, names):
            for row in found:
                rows.append(row | {"missed": " ".join(missed(row, options.with_effect))})
                shown = (
                    f"{k}={v:.3f}" if isinstance(v, float) else f"{k}={v}"
                    for k, v in rows[-1].items()
                )
                print(*shown, sep="  ", flush=True)
            pd.DataFrame(rows).to_csv(
                options.folder / "results.csv", index=False, float_format="%.4f"
            )
    broken = [f"{row['setting']} ({row['missed']})" for row in rows if row["missed"]]
    print(f"Missed: {'; '.join(broken)}" if broken else "Every promise was kept.")
    return int(bool(broken))
