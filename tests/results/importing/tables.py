"""A table of runs to save in other shapes, and what any right reading of it holds."""

import numpy as np
import pandas as pd

from depool_stats.results.importing.sheet import TableOptions
from depool_stats.results.sources import read, settle


def grid(**levels):
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


RUNS = grid(dataset=["edaic", "modma"], model=["cnn", "gru", "mlp"], seed=range(4))
RUNS["accuracy"] = np.random.default_rng(0).uniform(0.55, 0.9, len(RUNS)).round(4)
EDAIC = RUNS[RUNS["dataset"] == "edaic"].drop(columns="dataset")
BY_SYSTEM = EDAIC.pivot(index="seed", columns="model", values="accuracy")


def wide(index, columns):
    return RUNS.pivot(index=index, columns=columns, values="accuracy")


def load(folder, *tables, higher_is_better=True, **options):
    """Each table is a DataFrame, a file's text, or (file name, either). Read as a command reads."""
    paths = []
    for number, table in enumerate(tables):
        name, table = table if isinstance(table, tuple) else (f"table{number}.csv", table)
        paths.append(folder / name)
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        text = table if isinstance(table, str) else table.to_csv(index=False)
        paths[-1].write_text(text, encoding="utf-8")
    return settle(read(paths, TableOptions(**options)), options.get("metric"), higher_is_better)


def assert_holds(results, expected=RUNS):
    names = {"dataset": "corpus", "model": "architecture", "accuracy": results.metric}
    expected = expected.rename(columns=names)
    assert set(results.runs) & {"corpus", "backbone", "seed", "split"} <= set(expected)
    rows = (
        table[list(expected)].astype(str).to_numpy().tolist() for table in (results.runs, expected)
    )
    assert sorted(next(rows)) == sorted(next(rows))
