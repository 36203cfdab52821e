"""Compare the fitters with R's, given the same formulas.

    python -m analyses.reference_fits tests/stats/reference

The folder holds grids of runs and `fits.csv`, as tests/stats/reference/fit.R writes it.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from depool_stats.stats.effects.collapse import collapse_model
from depool_stats.stats.effects.mixed.fit import Term, fit_mixed

FIXED = ["architecture", "corpus"]
RANDOM = ["backbone", "architecture:backbone", "corpus:seed"]
Fit = dict[tuple[str, str], float]


def firth(runs: pd.DataFrame) -> Fit:
    rows = collapse_model(runs).firth.query("not reference")
    return {("estimate", row.factor + row.level): row.log_odds for row in rows.itertuples()}


def mixed(runs: pd.DataFrame, logistic: bool) -> Fit:
    """With the `FIXED` factors, and a random intercept for each of `RANDOM`."""
    terms, names = [Term(np.zeros(len(runs), dtype=int), np.inf)], [["(Intercept)"]]
    for factor in FIXED:
        levels = sorted(runs[factor].unique(), key=lambda level: (level != "mean", level))
        terms.append(Term(pd.Index(levels).get_indexer(runs[factor]) - 1, np.inf))
        names.append([factor + level for level in levels[1:]])
    terms += [Term(runs.groupby(source.split(":")).ngroup().to_numpy()) for source in RANDOM]
    fit = fit_mixed(
        runs["collapsed" if logistic else "balanced_accuracy"].to_numpy(float),
        terms,
        logistic=logistic,
        blocks=np.zeros(len(runs), dtype=int),
        restricted=not logistic,
        tolerance=1e-3,
    )
    found = {("loglik", "model"): fit.log_likelihood}
    for index, labels in enumerate(names):
        found |= {("estimate", n): x for n, x in zip(labels, fit.effects(index), strict=True)}
    sds = zip([*RANDOM, "Residual"], fit.sds[len(names) :], strict=False)
    return found | {("sd", name): sd for name, sd in sds}


def compare(folder: Path) -> pd.DataFrame:
    """R's rows for which we have a value, with ours and the gap between them."""
    tables = []
    for (grid, model), rows in pd.read_csv(folder / "fits.csv").groupby(["grid", "model"]):
        runs = pd.read_csv(folder / f"{grid}.csv")
        ours = firth(runs) if model == "firth" else mixed(runs, logistic=model == "glmer")
        theirs = rows.set_index(["quantity", "term"]).loc[list(ours)]
        tables.append(theirs.assign(ours=list(ours.values())).reset_index())
    table = pd.concat(tables)
    return table.assign(gap=(table["ours"] - table["value"]).abs())


if __name__ == "__main__":
    gaps = compare(Path(sys.argv[1])).groupby(["model", "quantity"])["gap"]
    print(gaps.agg(values="count", largest_gap="max").to_string())
