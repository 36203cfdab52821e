"""Means with the ranking's intervals, for tables by corpus, backbone and architecture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.stats.design.arranging import build_grid
from depool_stats.stats.design.grid import OTHER, Factor, Grid
from depool_stats.stats.design.table import Source, normalise
from depool_stats.stats.proportions import wilson
from depool_stats.stats.uncertainty.intervals import NORMAL_95, Uncertainty
from depool_stats.stats.uncertainty.variance import headline, uncertainty

# One score is skewed from sample to sample, where a difference between equals is not.
SKEW_ALLOWANCE = 1.1


def estimates(table: Source, metrics: Sequence[str], by: Sequence[str]) -> pd.DataFrame:
    """Columns `*by, metric, estimate, low, high, runs`, in the metric's own units.

    Each interval is a 95% one for its own row, and NaN where the design gives none. Runs that
    failed count as they do in a ranking; a row with no run at all is left out.
    """
    source = normalise(table)
    if not set(by) <= {"corpus", *OTHER} or not set(by) & set(OTHER):
        raise InputError(f"Group by architecture or backbone, and perhaps corpus; not by {by}.")
    factor: Factor = "architecture" if "architecture" in by else "backbone"
    pieces = []
    for metric in metrics:
        higher_is_better = source.choose(metric, None)[1]
        whole = build_grid(source, metric, higher_is_better, factor)
        if whole.scores.relative:
            whole = build_grid(source, metric, higher_is_better, factor, "raw")
        for grid in _slices(whole, by):
            spread = uncertainty(grid, headline(grid))
            known = np.isfinite(spread.variance.diagonal()) & (source.selection != "test")
            limits = own_limits(grid, spread)
            centre, sign, count = grid.estimates, grid.scores.sign, len(grid.systems)
            pieces.append(
                {
                    "corpus": [grid.corpora[0].name] * count,
                    OTHER[factor]: [grid.strata[grid.block_strata[0]]] * count,
                    factor: grid.systems,
                    "metric": [metric] * count,
                    "estimate": sign * centre,
                    **{end: np.where(known, limit, np.nan) for end, limit in limits.items()},
                    "runs": grid.real_runs.sum(1),
                }
            )
    columns = [*by, "metric", "estimate", "low", "high", "runs"]
    rows = pd.DataFrame({name: np.concatenate([p[name] for p in pieces]) for name in columns})
    return rows[rows["runs"] > 0].reset_index(drop=True)


def own_limits(grid: Grid, spread: Uncertainty) -> dict[str, np.ndarray]:
    """Each system's own 95% interval."""
    spread = spread.of_estimates()
    centre, width = grid.estimates, spread.half_width()
    low, high = centre - width, centre + width
    if grid.scores.bounds[1] == 1 and any(corpus.speakers for corpus in grid.corpora):
        # A lucky share of speakers also looks too certain, so reach as far as Wilson's does.
        sampled = SKEW_ALLOWANCE * replace(spread, floor=0 * spread.floor).half_width()
        with np.errstate(invalid="ignore", divide="ignore"):
            lower, upper = wilson(centre, centre * (1 - centre) * (NORMAL_95 / sampled) ** 2)
        low = np.fmin(np.minimum(low, centre - sampled), lower)
        high = np.fmax(np.maximum(high, centre + sampled), upper)
    low, high = np.clip([low, high], *grid.scores.bounds)
    return in_own_units(low, high, grid.scores.sign)


def in_own_units(low: np.ndarray, high: np.ndarray, sign: int) -> dict[str, np.ndarray]:
    """Limits with higher better, back in the metric's direction."""
    return {"low": low, "high": high} if sign > 0 else {"low": 0.0 - high, "high": 0.0 - low}


def _slices(grid: Grid, by: Sequence[str]) -> Iterator[Grid]:
    parts = (replace(grid, corpora=[one]) for one in grid.corpora) if "corpus" in by else [grid]
    for part in parts:
        if OTHER[grid.factor] in by:
            for stratum in np.unique(part.block_strata):
                yield part.of_blocks(part.block_strata == stratum)
        else:
            yield part
