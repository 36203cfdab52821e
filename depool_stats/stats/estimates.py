"""Means with the ranking's intervals, for tables by corpus, backbone and architecture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.stats.contrasts import headline
from depool_stats.stats.grid import OTHER, Factor, Grid, build_grid
from depool_stats.stats.inputs import Source, normalise
from depool_stats.stats.ranking import interval
from depool_stats.stats.variance import uncertainty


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
        higher_is_better = source.higher_is_better if metric == source.metric else True
        whole = build_grid(source, metric, higher_is_better, factor)
        if whole.scores.relative:
            whole = build_grid(source, metric, higher_is_better, factor, "raw")
        for grid in _slices(whole, by):
            width = uncertainty(grid, headline(grid)).half_width().diagonal()
            width = np.where(np.isfinite(width) & (source.selection != "test"), width, np.nan)
            centre, sign, count = grid.estimates, grid.scores.sign, len(grid.systems)
            pieces.append(
                {
                    "corpus": [grid.corpora[0].name] * count,
                    OTHER[factor]: [grid.strata[grid.block_strata[0]]] * count,
                    factor: grid.systems,
                    "metric": [metric] * count,
                    "estimate": sign * centre,
                    **interval(centre - width, centre + width, sign, grid.scores.bounds),
                    "runs": grid.real_runs.sum(1),
                }
            )
    columns = [*by, "metric", "estimate", "low", "high", "runs"]
    rows = pd.DataFrame({name: np.concatenate([p[name] for p in pieces]) for name in columns})
    return rows[rows["runs"] > 0].reset_index(drop=True)


def _slices(grid: Grid, by: Sequence[str]) -> Iterator[Grid]:
    parts = [replace(grid, corpora=[one]) for one in grid.corpora] if "corpus" in by else [grid]
    for part in parts:
        if OTHER[grid.factor] in by:
            for stratum in np.unique(part.block_strata):
                yield part.of_blocks(part.block_strata == stratum)
        else:
            yield part
