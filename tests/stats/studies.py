"""Seeded studies with every kind of irregularity, and the options to ask about them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator

from depool_stats import Results, evaluate
from tests.stats.ranking_tables import BA, runs

CELL = ["corpus", "backbone", "architecture"]
_TABLES = ["runs", "predictions", "second_predictions", "half_predictions"]


class Midpoint(BaseEstimator):
    """Cuts one feature at its mean. It collapses or diverges by seed, with the given chances."""

    def __init__(self, column=0, collapse=0.0, diverge=0.0, random_state=None):
        self.column, self.collapse, self.diverge = column, collapse, diverge
        self.random_state = random_state

    def fit(self, X, y):
        luck = np.random.default_rng([self.random_state, self.column]).random(3)
        self.classes_, self.cut_ = np.array([0, 1]), X[:, self.column].mean() + 0.2 * luck[0]
        self.cut_ += 20 if luck[1] < self.collapse else np.nan if luck[2] < self.diverge else 0
        return self

    def predict_proba(self, X):
        return expit(np.outer(X[:, self.column] - self.cut_, [-1, 1]))

    def predict(self, X):
        return (X[:, self.column] > self.cut_).astype(int)


def evaluated(
    signals, seed=0, speakers=60, backbones=1, corpora=1, collapse=0, diverge=0, **options
):
    """Systems a, b and so on, each with a feature whose classes lie `signal` apart."""
    rng, labels = np.random.default_rng(seed), np.arange(speakers * corpora) % 2
    chances = np.broadcast_arrays(signals, collapse, diverge)[1:]
    systems = {
        "abcdef"[at]: Midpoint(at, *own) for at, own in enumerate(zip(*chances, strict=True))
    }
    features = {f"b{at}": rng.normal(np.outer(labels, signals)) for at in range(backbones)}
    names = np.repeat([f"c{at}" for at in range(corpora)], speakers)
    return evaluate(systems, features, labels, corpora=names, **options)


def with_tables(results, change):
    """With `change` applied to the runs and to each table of predictions."""
    tables = {name: getattr(results, name) for name in _TABLES}
    changed = {name: change(table) for name, table in tables.items() if table is not None}
    return replace(results, validation_predictions=None, **changed)


@dataclass(frozen=True)
class Study:
    results: Results
    options: dict  # for all verdicts
    scoring: dict  # for those about a score

    @property
    def asked(self):
        return self.options | self.scoring


def irregular(seed):
    """Scores alone for two seeds in three, and else predictions with or without halves."""
    rng = np.random.default_rng(seed)
    results, scoring = _predictions(rng, seed) if seed % 3 == 2 else _scores(rng, seed)
    results = _with_holes(results, rng)
    options = {"alpha": rng.choice([0.05, 0.05, 0.01, 0.2])}
    if rng.random() < 0.3:
        several = results.runs["corpus"].nunique() > 1
        options["over"] = "corpora" if several and rng.random() < 0.6 else "seeds"
    if rng.random() < 0.25:
        scoring["against"] = rng.choice(results.runs["architecture"].unique())
    if rng.random() < 0.15:
        scoring["scale"] = "relative"
    return Study(results, options, scoring)


def _scores(rng, seed):
    shape = {"corpora": rng.choice([1, 2, 6]), "backbones": rng.integers(1, 4)}
    level, apart = (0.5, 0) if rng.random() < 0.15 else (0.75, 0.08)
    means = {name: rng.normal(level, apart) for name in "abcd"[: rng.choice([1, 2, 2, 3, 4])]}
    table = runs(means, rng.choice([1, 2, 3, 10, 12]), **shape, noise=0.04, seed=seed)
    table[BA] = table[BA].clip(0, 1).round(rng.choice([1, 2, 6]))
    fragile = rng.choice([0, 0.1, 0.6], 4) * (rng.random() < 0.6)
    table["collapsed"] = rng.random(len(table)) < fragile[pd.factorize(table["architecture"])[0]]
    table.loc[table["collapsed"], BA] = 0.5
    lost = rng.choice([0, 0, 0.08])
    status = rng.choice(["ok", "failed", "diverged"], len(table), p=[1 - 2 * lost, lost, lost])
    table["status"] = ["ok", *status[1:]]
    table[[BA, "collapsed"]] = table[[BA, "collapsed"]].astype(float).where(table["status"] == "ok")
    if rng.random() < 0.5:  # in some studies, all corpora but the first are split
        table["split"] = table["seed"] % 5 * ((table["corpus"] != "c0") | (rng.random() < 0.8))
    metric = rng.choice([BA, BA, "error", "drift"])
    if metric != BA:
        table[metric] = 1 - table.pop(BA)
    return Results(table), {"metric": str(metric), "higher_is_better": metric == BA}


def _predictions(rng, seed):
    count, corpora = rng.choice([1, 2, 3]), rng.choice([1, 1, 2])
    results = evaluated(
        rng.choice([0, 1, 3, 12], count) * (rng.random() > 0.15),
        seed,
        backbones=rng.integers(1, 3),
        corpora=corpora,
        collapse=rng.choice([0, 0, 0.3, 1], count),
        diverge=rng.choice([0, 0, 0.1]) * (np.arange(count) > 0),
        groups=np.arange(60 * corpora) // 3 if rng.random() < 0.3 else None,
        seeds=int(rng.choice([1, 3, 10, 10])),
        halves=rng.random() < 0.7,
    )
    metrics = [BA, BA, "auc", "f1", "brier", "log_loss", "sensitivity", "accuracy"]
    return results, {"metric": str(rng.choice(metrics))}


def _with_holes(results, rng):
    """Without some runs, cells, and corpora of a system. The first run always stays."""
    table = results.runs
    for key in (["corpus", "architecture"], CELL, [*CELL, "seed"]):
        units = table[key].drop_duplicates()[1:]
        gone = pd.MultiIndex.from_frame(units[rng.random(len(units)) < rng.choice([0, 0, 0.2])])

        def without(rows, key=key, gone=gone):
            return rows[~pd.MultiIndex.from_frame(rows[key]).isin(gone)]

        results = with_tables(results, without)
    return results
