"""The verdict on every pair of systems, and on each system against chance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from depool_stats.metrics.definitions import METRICS, PRIMARY_METRIC
from depool_stats.stats.design.arranging import build_grid
from depool_stats.stats.design.grid import Grid, mean_where
from depool_stats.stats.uncertainty.intervals import Spread, Uncertainty
from depool_stats.stats.uncertainty.question import Options, Question
from depool_stats.stats.uncertainty.simultaneous import Bootstrap, sidak_adjusted, sidak_level
from depool_stats.stats.uncertainty.variance import Variation, uncertainty

Verdict = Literal["better", "worse", "equivalent", "undecided", "untested"]
UNTESTED: Verdict = "untested"


@dataclass(frozen=True, eq=False, repr=False)
class Tests:
    """Differences with higher better, and intervals that hold for all of them together."""

    uncertainty: Uncertainty
    level: float  # of each single interval
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray
    p_adjusted: np.ndarray
    verdict: np.ndarray

    @property
    def difference(self) -> np.ndarray:
        return self.uncertainty.gap

    @cached_property
    def detectable(self) -> np.ndarray:
        return self.uncertainty.detectable(self.level)


@dataclass(frozen=True, eq=False, repr=False)
class Contrasts(Tests):
    """Arrays are [a, b], about a minus b. Their diagonals mean nothing."""

    difference_finished: np.ndarray  # without the failed runs; NaN where the two share nothing
    depends_on_failures: np.ndarray
    bootstrap: Bootstrap


@dataclass(frozen=True, eq=False, repr=False)
class AgainstChance(Tests):
    """Arrays are [system]. `grid` holds the scores that were tested."""

    grid: Grid
    chance: np.ndarray

    @property
    def assumes_two_classes(self) -> bool:
        return self.grid.scores.metric.coin_toss_is_binary and not self.grid.predicted

    @property
    def suggests_more_classes(self) -> bool:
        """Whether every system is clearly under a chance that only two classes have."""
        return self.assumes_two_classes and bool((self.high < 0)[~self.grid.never_finished].all())


_FOUND: WeakKeyDictionary[Grid, dict[tuple[Variation, Options], Contrasts]] = WeakKeyDictionary()


def contrast(question: Question) -> Contrasts:
    """The test of every pair. It is kept, since a report asks each question many times."""
    found, key = _FOUND.setdefault(question.grid, {}), (question.variation, question.options)
    if key not in found:
        found[key] = _contrast(question)
    return found[key]


def against_chance(question: Question) -> AgainstChance | None:
    """Each system's test against chance. These share a risk of their own, apart from the pairs'.

    None where chance, or the spread of the runs, is unknown.
    """
    found = against_two_class_chance(question)
    return None if found is None or found.suggests_more_classes else found


def against_two_class_chance(question: Question) -> AgainstChance | None:
    """As `against_chance`, but also where the scores suggest that there are more classes."""
    grid, table, options = question.grid, question.table, question.options
    margin = options.margin
    if grid.scores.relative and grid.scores.metric.formula:
        grid = build_grid(table, grid.scores.metric, grid.factor, "raw")
        margin = grid.scores.metric.margin
    if grid.scores.metric.one_class and table.predictions is not None:
        # Always giving one answer is perfect by such a metric, so the other class is counted too.
        grid = build_grid(table, METRICS[PRIMARY_METRIC], grid.factor)
    levels = np.broadcast_to([corpus.chance for corpus in grid.corpora], grid.corpus_means.shape)
    if np.isnan(levels).any() or not question.gives_verdicts:
        return None
    chance = mean_where(levels, ~np.isnan(grid.corpus_means))
    found = uncertainty(grid, question.variation).map(np.diagonal).less(chance)
    found = _unmeasured(found, grid.never_finished)
    if np.isnan(found.spread.variance).all():
        return None
    level, p = sidak_level(options.alpha, len(chance)), found.p_values()
    low, high = found.limits(level)
    verdict, adjusted = verdicts(low, high, margin), sidak_adjusted(p, len(chance))
    low, high = np.clip([low, high], *np.subtract.outer(grid.scores.bounds, chance))
    return AgainstChance(found, level, low, high, p, adjusted, verdict, grid, chance)


def verdicts(low: np.ndarray, high: np.ndarray, margin: float | None) -> np.ndarray:
    """The verdict that each interval gives."""
    inside = np.maximum(-low, high) < (margin or 0)
    return np.select([low > 0, high < 0, inside], ["better", "worse", "equivalent"], "undecided")


def _contrast(question: Question) -> Contrasts:
    grid, options, family = question.grid, question.options, question.family
    found = _uncertainty(question, grid)
    other = _uncertainty(question, grid.without_penalties) if grid.penalised.any() else None
    if other is not None:
        found = _unmeasured(found, np.isnan(other.gap))  # only penalties are there to compare
    gap, widths = found.gap, found.spread.half_width()
    bootstrap = Bootstrap(gap, widths, family, options.resamples, options.seed)
    level = bootstrap.level(options.alpha)
    (low, high), p = found.limits(level), found.p_values()
    finished, depends = gap, np.zeros(gap.shape, dtype=bool)
    if other is not None:
        # A penalty is a convention, not a measurement: a verdict must hold without it too.
        finished, (other_low, other_high) = other.gap, other.limits(level)
        both = family & ~np.isnan(gap) & (grid.penalised[:, None] | grid.penalised)
        differs = verdicts(low, high, options.margin) != verdicts(
            other_low, other_high, options.margin
        )
        depends = both & ((gap * finished < 0) | np.isnan(finished) | differs)
        low = np.where(both, np.fmin(low, other_low), low)
        high = np.where(both, np.fmax(high, other_high), high)
        p = np.where(both, np.where(gap * finished > 0, np.maximum(p, other.p_values()), 1), p)
    reach = grid.scores.bounds[1] - grid.scores.bounds[0]
    return Contrasts(
        uncertainty=found,
        level=level,
        low=np.fmax(low, -reach),
        high=np.fmin(high, reach),
        p=p,
        p_adjusted=bootstrap.adjust(p),
        verdict=np.where(family, verdicts(low, high, options.margin), UNTESTED),
        difference_finished=finished,
        depends_on_failures=depends,
        bootstrap=bootstrap,
    )


def _unmeasured(found: Uncertainty, entries: np.ndarray) -> Uncertainty:
    """With no interval, and so no verdict, for the entries that are marked."""
    variance = np.where(entries, np.nan, found.spread.variance)
    return replace(found, spread=replace(found.spread, variance=variance))


def _uncertainty(question: Question, grid: Grid) -> Uncertainty:
    found = uncertainty(grid, question.variation)
    if question.gives_verdicts:
        return found
    return Uncertainty(found.gap, Spread(found.gap * np.nan, 1.0))
