"""The number that each run contributes: higher is better, failures scored, corpora comparable."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import SHARE, Metric
from depool_stats.stats.design.codes import joint, known_means
from depool_stats.stats.design.table import RunTable
from depool_stats.stats.uncertainty.allowances import NEARLY_COLLAPSED
from depool_stats.stats.wording.notes import Note, Remark

Scale = Literal["auto", "raw", "relative"]
# Closer than this share of their size, two scores differ only by float32 rounding.
TIE_TOLERANCE = 2e-7
# Degrees of freedom take the fourth power of the scores' spread, which a float must hold.
SIZE_LIMITS = (1e-60, 1e60)
COLLAPSE = Metric("collapsed", bounds=SHARE)  # as a response: 1 for a run that collapsed, else 0


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Arrays have one entry a run. Higher values are better, and NaN leaves a run out.

    `sign * values` is in the metric's units, unless the scale is relative.
    """

    metric: Metric
    relative: bool
    values: np.ndarray
    failed: np.ndarray  # never finished, so its value is a penalty
    diverged: np.ndarray
    collapsed: np.ndarray  # as the table of runs says
    lost: np.ndarray  # diverged, or gave (nearly) all the speakers that it is scored on one answer
    penalty: np.ndarray  # what a failure scores in this run's corpus
    collapse_value: float  # of a collapsed run; NaN where no run is known to have collapsed
    notes: tuple[Note, ...] = ()

    @property
    def sign(self) -> int:
        return 1 if self.relative or self.metric.higher_is_better else -1

    @property
    def bounds(self) -> tuple[float, float]:
        """Of the values."""
        low, high = SHARE if self.relative else self.metric.bounds
        return (low, high) if self.sign > 0 else (-high, -low)

    @property
    def is_collapse(self) -> bool:
        return self.metric is COLLAPSE


def score_runs(table: RunTable, metric: Metric, scale: Scale = "auto") -> Scores:
    """Every run's value of the metric, or of `COLLAPSE`."""
    if scale not in get_args(Scale):
        raise InputError(f"The scale must be auto, raw or relative, not {scale!r}.")
    own = table.scores(metric.name)
    finished, nobody = ~np.isnan(own), np.zeros(len(own), dtype=bool)
    if metric is COLLAPSE:
        return Scores(metric, False, own, nobody, nobody, own == 1, own == 1, own * np.nan, np.nan)
    undefined = _undefined(table, metric, finished)
    if not finished.any():
        raise InputError(f"None of the {len(own)} runs has a finite {metric.name}.")
    if table.predictions is None and scale != "relative":
        _check_size(metric, own[finished])
    metric, sign = metric.holding(own[finished]), 1 if metric.higher_is_better else -1
    diverged, corpus = table.diverged, table.coded("corpus")[0]
    failed = ~finished & ~diverged & ~undefined
    penalty = _penalty(table, sign * own, sign * metric.failure)
    values = np.where(diverged | failed, penalty, sign * own)
    if not np.isnan(metric.coin_toss):
        values[diverged] = sign * metric.coin_toss

    notes = [Note.of(Remark.ONE_CLASS, count=undefined.sum())] if undefined.any() else []
    unlike = scale == "auto" and not metric.is_bounded and _unlike_scales(own, corpus)
    relative = unlike or scale == "relative"
    if relative:
        notes.append(Note.of(Remark.UNLIKE_SCALES if unlike else Remark.RELATIVE, name=metric.name))
        shares = _share_beaten(np.where(diverged | failed, -np.inf, values), corpus)
        values, penalty = np.where(undefined, np.nan, shares), np.zeros(len(values))

    collapsed = table.scores("collapsed") == 1 if "collapsed" in table.runs else nobody
    constant, lost = _constant_runs(table, metric, collapsed)
    seen = (constant | diverged) & ~np.isnan(values)
    guess = 0.0 if relative else sign * metric.failure
    return Scores(
        metric=metric,
        relative=relative,
        values=values,
        failed=failed,
        diverged=diverged,
        collapsed=collapsed,
        lost=lost | diverged,
        penalty=penalty,
        collapse_value=float(np.fmin(guess, values[seen].mean())) if seen.any() else np.nan,
        notes=tuple(notes),
    )


def score_halves(halves: RunTable, scores: Scores) -> Scores:
    """The runs in the halves, on the scale of the main runs' `scores`."""
    if scores.is_collapse:
        return score_runs(halves, COLLAPSE)
    found = score_runs(halves, scores.metric, "relative" if scores.relative else "raw")
    return replace(found, lost=found.lost | found.failed)


def tied_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks along the first axis, from 1 for the highest; NaN stays NaN.

    Unlike SciPy's `rankdata`, it lets no rounding noise break a tie.
    """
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
    return np.where(np.isnan(values), np.nan, ranks)


def _check_size(metric: Metric, scores: np.ndarray) -> None:
    (least, most), size = SIZE_LIMITS, np.abs(scores).max()
    if size > most or 0 < size < least:
        raise InputError(
            f"The largest {metric.name} has a size of {size:.3g}, and variances can be computed "
            f"only from {least:g} to {most:g}. Rescale the scores: units change no verdict."
        )


def _constant_runs(
    table: RunTable, metric: Metric, collapsed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Two marks [run]: it gave all its speakers one answer; it gave nearly all of them one."""
    if (predictions := table.predictions) is not None:
        minority = np.where(predictions.complete, predictions.minority_share, np.nan)
        return minority == 0, minority <= NEARLY_COLLAPSED
    if "collapsed" not in table.runs:  # scoring exactly what a guess does is the only sign left
        collapsed = np.isclose(table.scores(metric.name), metric.failure, TIE_TOLERANCE, 0)
    return collapsed, collapsed


def _undefined(table: RunTable, metric: Metric, finished: np.ndarray) -> np.ndarray:
    """Runs that worked, but whose test speakers lack the class that the metric needs."""
    if table.predictions is None or metric.formula is None:
        return np.zeros(len(finished), dtype=bool)
    undefined = (table.predictions.class_sizes == 0).any(1) & table.predictions.complete
    undefined &= ~finished & table.ok
    if undefined.sum() > finished.sum():
        raise InputError(
            f"{undefined.sum()} of {len(finished)} runs test one class only, so they have no "
            f"{metric.name}. For leave-one-out, drop the split column: one pass is then one run."
        )
    return np.asarray(undefined)


def _penalty(table: RunTable, values: np.ndarray, most: float) -> np.ndarray:
    """[run]: what a failure scores. That is `most`, or the corpus's worst cell if it is lower.

    Where `most` is NaN, it is the corpus's worst run.
    """
    corpus = table.coded("corpus")[0]
    if not np.isnan(most):
        cell = joint([corpus, table.coded("backbone")[0], table.coded("architecture")[0]])
        values = known_means(values, cell)[cell]
    worst = np.full(corpus.max() + 1, most)
    np.fmin.at(worst, corpus, values)
    return np.asarray(worst[corpus])


def _unlike_scales(values: np.ndarray, corpus: np.ndarray) -> bool:
    """Whether a plain mean over corpora would be decided by a few of them, in any units."""
    if not corpus.any():
        return False
    by_corpus = pd.Series(values).groupby(corpus)
    level, spread = by_corpus.median().dropna(), by_corpus.std().dropna()
    size = pd.Series(np.abs(values)).groupby(corpus).mean().dropna()
    return bool(
        level.min() < 0 < level.max()
        or size.max() > 10 * size.min()
        or (size.max() > 3 * size.min() and spread.max() > 3 * spread.median())
        or spread.max() > 10 * spread.median()
    )


def _share_beaten(values: np.ndarray, corpus: np.ndarray) -> np.ndarray:
    shares = np.full(len(values), np.nan)
    known = np.flatnonzero(~np.isnan(values))
    for rows in pd.Series(known).groupby(corpus[known]).indices.values():
        shares[known[rows]] = 1 - (tied_ranks(values[known[rows]]) - 0.5) / len(rows)
    return shares
