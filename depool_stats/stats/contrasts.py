"""The verdict on every pair of systems under one kind of variation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from depool_stats.errors import InputError
from depool_stats.stats.grid import Grid
from depool_stats.stats.intervals import Bootstrap, Uncertainty, differences
from depool_stats.stats.variance import MIN_CORPORA, Variation, uncertainty

Verdict = Literal["better", "worse", "equivalent", "undecided"]

DEFAULT_MARGIN = 0.05
DEFAULT_RESAMPLES = 10_000
RESAMPLE_LIMITS = (100, 1_000_000)


@dataclass(frozen=True)
class Options:
    margin: float = DEFAULT_MARGIN
    resamples: int = DEFAULT_RESAMPLES
    seed: int = 0
    verdicts: bool = True  # False where the test speakers chose the scores

    def __post_init__(self) -> None:
        if not 0 <= self.margin < np.inf:
            raise InputError(f"The margin must be zero or more, not {self.margin}.")
        least, most = RESAMPLE_LIMITS
        if not least <= self.resamples <= most:
            raise InputError(f"Resamples must be from {least} to {most:,}, not {self.resamples}.")
        if self.seed < 0:
            raise InputError(f"The seed must be zero or more, not {self.seed}.")


@dataclass(frozen=True, eq=False, repr=False)
class Contrasts:
    """Matrices about system a against system b, with higher better."""

    difference: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_adjusted: np.ndarray
    detectable: np.ndarray
    verdict: np.ndarray
    # With failed runs and skipped cells left out instead; NaN where the two share nothing.
    difference_finished: np.ndarray
    depends_on_failures: np.ndarray
    bootstrap: Bootstrap


def headline(grid: Grid) -> Variation:
    return "corpora" if len(grid.corpora) >= MIN_CORPORA else "speakers"


def contrast(grid: Grid, variation: Variation, options: Options) -> Contrasts:
    spread = uncertainty(grid, variation)
    if not options.verdicts:
        spread = Uncertainty(spread.variance * np.nan, spread.df, spread.floor)
    estimates = _centre(grid, variation)
    bootstrap = Bootstrap(estimates, spread, options.resamples, options.seed)
    gap, width = differences(estimates), spread.half_width(bootstrap.level)
    low, high, p = gap - width, gap + width, spread.p_values(gap)
    finished, depends = gap, np.zeros(gap.shape, dtype=bool)
    if grid.penalised.any():
        # A penalty is a convention, not a measurement: a verdict must hold without it too.
        finished, other_width, other_p = _finished_only(grid, variation, bootstrap.level)
        other_low, other_high = finished - other_width, finished + other_width
        apply = ~np.isnan(finished) & (grid.penalised[:, None] | grid.penalised)
        depends = apply & (gap * finished < 0)
        if options.verdicts:
            depends |= apply & (
                verdicts(low, high, options.margin)
                != verdicts(other_low, other_high, options.margin)
            )
        low = np.where(apply, np.minimum(low, other_low), low)
        high = np.where(apply, np.maximum(high, other_high), high)
        p = np.where(apply, np.where(gap * finished > 0, np.maximum(p, other_p), 1), p)
    reach = grid.scores.bounds[1] - grid.scores.bounds[0]
    return Contrasts(
        difference=gap,
        low=np.maximum(low, -reach),
        high=np.minimum(high, reach),
        p_adjusted=bootstrap.adjust(p),
        detectable=spread.detectable(bootstrap.level),
        verdict=verdicts(low, high, options.margin),
        difference_finished=finished,
        depends_on_failures=depends,
        bootstrap=bootstrap,
    )


def verdicts(low: np.ndarray, high: np.ndarray, margin: float) -> np.ndarray:
    inside = (low > -margin) & (high < margin)
    return np.select([low > 0, high < 0, inside], ["better", "worse", "equivalent"], "undecided")


def _centre(grid: Grid, variation: Variation) -> np.ndarray:
    return grid.stratum_means.mean(1) if variation == "strata" else grid.estimates


def _finished_only(grid: Grid, variation: Variation, level: float) -> np.ndarray:
    """Difference, half-width and p-value of each pair, on the blocks that both finished."""
    result = np.full((3, len(grid.systems), len(grid.systems)), np.nan)
    patterns, kind = np.unique(grid.real_runs > 0, axis=0, return_inverse=True)
    for first, second in zip(*np.triu_indices(len(patterns)), strict=True):
        blocks = patterns[first] & patterns[second]
        systems = np.flatnonzero((kind == first) | (kind == second))
        if len(systems) < 2 or not blocks.any():
            continue
        part = grid.of_blocks(blocks, list(systems)).without_penalties()
        # Too few shared corpora cannot stand for others; they still answer for themselves.
        spread = uncertainty(part, headline(part) if variation == "corpora" else variation)
        gap = differences(_centre(part, variation))
        a, b = np.nonzero((kind[systems, None] != kind[systems]) == (first != second))
        found = np.stack([gap, spread.half_width(level), spread.p_values(gap)])
        result[:, systems[a], systems[b]] = found[:, a, b]
    return result
