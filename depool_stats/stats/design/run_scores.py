"""The number that each run contributes: higher is better, failures scored, corpora comparable."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import METRICS
from depool_stats.stats.design.table import RunTable

Scale = Literal["auto", "raw", "relative"]

# Closer than this share of their size, two scores differ only by float32 rounding.
TIE_TOLERANCE = 2e-7
CHANCE = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """One entry a run. `sign * values` is in the metric's units, unless the scale is relative."""

    metric: str
    sign: int
    relative: bool
    values: np.ndarray  # NaN for a run that is left out
    raw: np.ndarray  # the same, before any relative scale
    failed: np.ndarray  # never finished, so its value is a penalty
    diverged: np.ndarray
    collapsed: np.ndarray
    penalty: np.ndarray  # what a failure scores in this run's corpus
    bounds: tuple[float, float]
    collapse_score: float  # what a collapsed run would score; NaN where nothing tells
    collapse_seen: bool
    notes: tuple[str, ...]


def score_runs(table: RunTable, metric: str, higher_is_better: bool, scale: Scale) -> Scores:
    if scale not in get_args(Scale):
        raise InputError(f"The scale must be auto, raw or relative, not {scale!r}.")
    sign = 1 if higher_is_better else -1
    values = sign * table.scores(metric)
    finished = ~np.isnan(values)
    undefined = _undefined(table, metric, finished)
    diverged = (table.runs["status"] == "diverged").to_numpy()
    failed = ~finished & ~diverged & ~undefined
    if not finished.any():
        raise InputError(f"None of the {len(values)} runs has a finite {metric}.")

    corpus = table.coded("corpus")[0]
    span = _span(metric, values[finished])
    chance = _chance(metric, values[finished], span)
    penalty = _penalty(table, values, corpus, chance if span else np.nan)
    # Chance accuracy depends on the classes, so only the other metrics have a fixed one.
    fixed = bool(span) and not np.isnan(METRICS[metric].coin_toss)
    raw = np.where(diverged, chance if fixed else penalty, np.where(failed, penalty, values))

    collapsed = np.zeros(len(values), dtype=bool)
    if "collapsed" in table.runs:
        collapsed = table.scores("collapsed") == 1
    seen = bool((collapsed | diverged).any() or (np.abs(values - chance) < TIE_TOLERANCE).any())
    relative = scale == "relative" or (scale == "auto" and not span and _unlike(values, corpus))
    notes = []
    if undefined.any():
        notes.append(f"{undefined.sum()} runs tested one class only, and are left out.")
    if relative:
        why = f"The scale of {metric} differs between corpora. " if scale == "auto" else ""
        notes.append(f"{why}Each run is scored by the share of its corpus's runs that it beats.")
        values = _share_beaten(np.where(diverged | failed, -np.inf, raw), corpus)
        values[np.isnan(raw)] = np.nan
        penalty, bounds, chance = np.zeros(len(values)), (0.0, 1.0), 0.0
    else:
        values, bounds = raw, (0.0, span) if span else (-np.inf, np.inf)
    flagged = (collapsed | diverged) & ~np.isnan(values)
    return Scores(
        metric=metric,
        sign=1 if relative else sign,
        relative=relative,
        values=values,
        raw=raw,
        failed=failed,
        diverged=diverged,
        collapsed=collapsed,
        penalty=penalty,
        bounds=bounds,
        collapse_score=float(np.fmin(chance, values[flagged].mean())) if flagged.any() else chance,
        collapse_seen=seen,
        notes=tuple(notes),
    )


def tied_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks along the first axis, from 1 for the highest. Rounding noise breaks no tie."""
    order = np.argsort(-values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    new = ~np.isclose(ordered[1:], ordered[:-1], rtol=TIE_TOLERANCE, atol=0)
    edge = np.ones_like(values[:1], dtype=bool)
    place = np.arange(1, len(values) + 1).reshape(-1, *[1] * (values.ndim - 1))
    first = np.maximum.accumulate(np.where(np.concatenate([edge, new]), place, 0))
    ends = np.where(np.concatenate([new, edge]), place, len(values))
    last = np.minimum.accumulate(ends[::-1])[::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last) / 2, axis=0)
    return ranks


def _undefined(table: RunTable, metric: str, finished: np.ndarray) -> np.ndarray:
    """Runs that worked, but whose test speakers lack the class that the metric needs."""
    if table.predictions is None or metric not in METRICS:
        return np.zeros(len(finished), dtype=bool)
    predicted = np.bincount(table.predictions.run, minlength=len(finished)) > 0
    undefined = predicted & ~finished & table.ok
    if undefined.sum() > finished.sum():
        raise InputError(
            f"{undefined.sum()} of {len(finished)} runs test one class only, so they have no "
            f"{metric}. For leave-one-out, drop the split column: one pass is then one run."
        )
    return np.asarray(undefined)


def _span(metric: str, finished: np.ndarray) -> float:
    """1 or 100 for one of our metrics as a fraction or a percentage, otherwise 0."""
    if (
        metric not in METRICS
        or not METRICS[metric].is_bounded
        or not METRICS[metric].higher_is_better
    ):
        return 0.0
    if finished.min() < 0 or finished.max() > 100:
        return 0.0
    return 1.0 if finished.max() <= 1 + TIE_TOLERANCE else 100.0


def _chance(metric: str, finished: np.ndarray, span: float) -> float:
    if span:
        return METRICS[metric].failure * span
    if finished.min() >= 0 and finished.max() <= 1:
        return CHANCE
    if "err" in metric.lower() and finished.min() >= -1 and finished.max() <= 0:
        return -CHANCE
    return np.nan


def _penalty(table: RunTable, values: np.ndarray, corpus: np.ndarray, chance: float) -> np.ndarray:
    """Chance, or less where a cell scores less; with no known chance, the corpus's worst run."""
    worst = np.full(corpus.max() + 1, chance)
    if not np.isnan(chance):
        keys = (corpus, table.coded("backbone")[0], table.coded("architecture")[0])
        cell = np.unique(np.ravel_multi_index(keys, np.max(keys, 1) + 1), return_inverse=True)[1]
        with np.errstate(invalid="ignore"):
            means = np.bincount(cell, np.nan_to_num(values)) / np.bincount(cell, ~np.isnan(values))
        values = means[cell]
    np.fmin.at(worst, corpus, values)
    return np.asarray(worst[corpus])


def _unlike(values: np.ndarray, corpus: np.ndarray) -> bool:
    """Whether a plain mean over corpora would be decided by a few of them."""
    by_corpus = pd.Series(values).groupby(corpus)
    level, spread = by_corpus.median().dropna(), by_corpus.std().dropna()
    if len(level) < 2:
        return False
    size = pd.Series(np.abs(values)).groupby(corpus).mean().dropna()
    if np.nanmax(np.abs(values)) <= 1:
        opposed = (by_corpus.min() > 0).any() and (by_corpus.max() < 0).any()
        return bool(opposed or size.max() > 10 * size.min())
    return bool(
        level.min() < 0 < level.max()
        or size.max() > 3 * size.min()
        or spread.max() > 10 * spread.median()
    )


def _share_beaten(values: np.ndarray, corpus: np.ndarray) -> np.ndarray:
    shares = np.full(len(values), np.nan)
    known = np.flatnonzero(~np.isnan(values))
    for rows in pd.Series(known).groupby(corpus[known]).indices.values():
        shares[known[rows]] = 1 - (tied_ranks(values[known[rows]]) - 0.5) / len(rows)
    return shares
