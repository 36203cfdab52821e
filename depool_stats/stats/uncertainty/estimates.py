"""Means with their own intervals, by architecture, backbone and corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.metrics.names import metric_named
from depool_stats.stats.design.grid import OTHER, Factor, Grid
from depool_stats.stats.design.table import Source, run_table
from depool_stats.stats.uncertainty.allowances import SKEW_OF_ONE_SCORE
from depool_stats.stats.uncertainty.question import Options, Question, ask
from depool_stats.stats.uncertainty.variance import uncertainty

Columns = dict[str, np.ndarray]  # a table, far quicker to make than a DataFrame


def estimates(
    table: Source, metrics: Sequence[str], by: Sequence[str], **options: Any
) -> pd.DataFrame:
    """Columns `*by, metric, estimate, low, high, runs`, in the metric's own units.

    Each interval is for its own row, and NaN where the design gives none. Runs that failed count
    as they do in a ranking; a row with no run at all is left out. The options are `rank`'s.
    """
    source, pieces = run_table(table), []
    factor: Factor = "backbone" if "backbone" in by and "architecture" not in by else "architecture"
    for name in metrics:
        metric = metric_named(name, source.higher_is_better if name == source.metric else None)
        question = ask(source, metric, Options(**options, factor=factor))
        if question.grid.scores.relative:
            question = ask(source, metric, replace(question.options, scale="raw"))
        pieces.append(pd.DataFrame(means_by(question, by)).assign(metric=name))
    columns = [*by, "metric", "estimate", "low", "high", "runs"]
    return pd.concat(pieces, ignore_index=True)[columns]


def means_by(question: Question, by: Sequence[str]) -> Columns:
    """A row for each combination of the factors in `by`; with none, one row for the whole study.

    Besides `estimate`, `low` and `high` it has `runs`, and `half_width` and `df` before any bound.
    """
    whole, pieces = question.grid, []
    if "corpus" in by and question.variation == "corpora":
        question = question.about(variation="speakers")
    for grid in _slices(whole.comparable if list(by) == [whole.factor] else whole, by):
        part, count = question.about(grid), len(grid.systems)
        width = own_half_widths(part)
        limits = {
            end: np.where(np.isfinite(width), at, np.nan) for end, at in own_limits(part).items()
        }
        pieces.append(
            {
                "corpus": [grid.corpora[0].name] * count,
                OTHER[grid.factor]: [whole.strata[grid.block_strata[0]]] * count,
                grid.factor: grid.systems,
                "estimate": grid.scores.sign * grid.estimates,
                **limits,
                "runs": grid.real_runs.sum(1),
                "half_width": width,
                "df": uncertainty(grid, part.variation).spread.map(np.diagonal).df,
            }
        )
    columns = [*by, "estimate", "low", "high", "runs", "half_width", "df"]
    rows = {name: np.concatenate([piece[name] for piece in pieces]) for name in columns}
    return {name: column[rows["runs"] > 0] for name, column in rows.items()}


def own_half_widths(question: Question, floor: bool = True) -> np.ndarray:
    """Half the width of each system's own interval; infinite where there is none.

    Models trained on half the speakers score less, so here the halves give only their spread. The
    variance at full size is taken to be at most that of one half.
    """
    grid, alpha, variation = question.grid, question.options.alpha, question.variation
    if not question.gives_verdicts:
        return np.full(len(grid.systems), np.inf)
    found = uncertainty(grid, variation).map(np.diagonal)
    spread = found.spread
    if found.training is not None and not grid.scores.is_collapse:
        spread = uncertainty(grid, "test speakers").spread.map(np.diagonal)
    width = (spread if floor else replace(spread, floor=0.0)).half_width(alpha)
    width = np.where(grid.never_finished, np.inf, width)
    if (training := found.training) is None:
        return width
    bounds = (bound.half_width(alpha) for bound in (training.by_collapse, training.by_quality))
    measured = np.sqrt(2) * training.halves_alone.half_width(alpha)
    return np.maximum(width, np.minimum(np.maximum(*bounds), measured))


def own_limits(question: Question) -> dict[str, np.ndarray]:
    """Each system's own interval, in the metric's units and within its bounds."""
    grid = question.grid
    centre, width = grid.estimates, own_half_widths(question)
    low, high = centre - width, centre + width
    if grid.scores.bounds == (0, 1) and any(corpus.speakers for corpus in grid.corpora):
        # A lucky share of speakers also looks too certain, so reach as far as Wilson's interval
        # does for the number of independent cases that would be as precise.
        sampled = SKEW_OF_ONE_SCORE * own_half_widths(question, floor=False)
        with np.errstate(invalid="ignore", divide="ignore"):
            pull = sampled**2 / (centre * (1 - centre))
            middle = (centre + pull / 2) / (1 + pull)
            wilson = np.sqrt(sampled**2 + pull**2 / 4) / (1 + pull)
        low = np.fmin(np.minimum(low, centre - sampled), middle - wilson)
        high = np.fmax(np.maximum(high, centre + sampled), middle + wilson)
    low, high = np.clip([low, high], *grid.scores.bounds)
    return in_own_units(low, high, grid.scores.sign)


def in_own_units(low: np.ndarray, high: np.ndarray, sign: int) -> dict[str, np.ndarray]:
    """Limits with higher better, back in the metric's direction."""
    return {"low": low, "high": high} if sign > 0 else {"low": 0.0 - high, "high": 0.0 - low}


def _slices(grid: Grid, by: Sequence[str]) -> Iterator[Grid]:
    parts = (replace(grid, corpora=[one]) for one in grid.corpora) if "corpus" in by else [grid]
    for part in parts:
        if grid.factor not in by:
            yield part.as_one_system()
        elif OTHER[grid.factor] in by:
            for stratum in np.unique(part.block_strata):
                yield part.of_blocks(part.block_strata == stratum)
        else:
            yield part
