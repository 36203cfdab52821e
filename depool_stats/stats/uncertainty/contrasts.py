"""The verdict on every pair of systems under one kind of variation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from depool_stats.errors import InputError
from depool_stats.stats.design.grid import Grid
from depool_stats.stats.uncertainty.finished import finished_only
from depool_stats.stats.uncertainty.intervals import Bootstrap, Uncertainty, differences
from depool_stats.stats.uncertainty.variance import Variation, uncertainty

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


def contrast(grid: Grid, variation: Variation, options: Options) -> Contrasts:
    if (variation, options) not in grid.cache:
        grid.cache[variation, options] = _contrast(grid, variation, options)
    found: Contrasts = grid.cache[variation, options]
    return found


def _contrast(grid: Grid, variation: Variation, options: Options) -> Contrasts:
    spread = uncertainty(grid, variation)
    if not options.verdicts:
        spread = Uncertainty(spread.variance * np.nan, spread.df, spread.floor)
    estimates = grid.stratum_means.mean(1) if variation == "strata" else grid.estimates
    bootstrap = Bootstrap(estimates, spread, options.resamples, options.seed)
    gap, width = differences(estimates), spread.half_width(bootstrap.level)
    low, high, p = gap - width, gap + width, spread.p_values(gap)
    finished, depends = gap, np.zeros(gap.shape, dtype=bool)
    if grid.penalised.any():
        # A penalty is a convention, not a measurement: a verdict must hold without it too.
        finished, other = finished_only(grid, variation)
        other_width, other_p = other.half_width(bootstrap.level), other.p_values(finished)
        other_low, other_high = finished - other_width, finished + other_width
        apply = ~np.isnan(finished) & (grid.penalised[:, None] | grid.penalised)
        np.fill_diagonal(apply, False)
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
