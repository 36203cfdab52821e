"""What a study with one seed, or one backbone, would have concluded."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from depool_stats.stats.design.grid import OTHER, Grid, level_means
from depool_stats.stats.design.run_scores import TIE_TOLERANCE

_Study = tuple[np.ndarray, np.ndarray]  # each system's estimate, and its collapsed runs


def smaller_studies(grid: Grid, order: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """How often a part of the study has another winner, and hides a system's collapses."""
    collapsed = np.sum([corpus.collapsed.sum((1, 2)) for corpus in grid.corpora], axis=0)
    winners = _winners(grid.estimates[None])[0]
    summary, hidden = [], []
    for design, studies in _designs(grid):
        if len(studies) < 2:
            continue
        estimates, collapses = map(np.array, zip(*studies, strict=True))
        crowned = _winners(estimates)
        if len(order) > 1:
            summary.append((design, len(studies), (crowned @ ~winners / crowned.sum(1)).mean()))
        looks_free, runs = (collapses == 0).mean(0), grid.real_runs.sum(1)
        hidden += [
            (design, grid.systems[i], collapsed[i], runs[i], looks_free[i])
            for i in order
            if collapsed[i]
        ]
    return (
        pd.DataFrame(summary, columns=["design", "studies", "other_winner"]),
        pd.DataFrame(hidden, columns=["design", grid.factor, "collapsed", "runs", "looks_free"]),
    )


def _winners(estimates: np.ndarray) -> np.ndarray:
    best = np.nanmax(estimates, 1, keepdims=True)
    return np.asarray((estimates >= best - TIE_TOLERANCE * np.abs(best)), dtype=bool)


def _designs(grid: Grid) -> Iterator[tuple[str, list[_Study]]]:
    other = OTHER[grid.factor]
    strata = [grid.block_strata == stratum for stratum in np.unique(grid.block_strata)]
    seeds = _single_seeds(grid)

    def studies(tables: list[_Study], subsets: list[np.ndarray]) -> list[_Study]:
        return [
            (
                level_means(means[:, blocks], grid.block_corpora[blocks]).mean(1),
                collapses[:, blocks].sum(1),
            )
            for blocks in subsets
            for means, collapses in tables
            if not np.isnan(means[:, blocks]).any()
        ]

    yield "one seed", studies(seeds, [np.ones(len(grid.block_strata), dtype=bool)])
    collapses = np.concatenate([corpus.collapsed.sum(2) for corpus in grid.corpora], axis=1)
    yield f"one {other}", studies([(grid.block_means, collapses)], strata)
    if len(strata) > 1 and len(seeds) > 1:
        yield f"one seed and one {other}", studies(seeds, strata)


def _single_seeds(grid: Grid) -> list[_Study]:
    """[system, block] tables for each seed that every system has in every corpus."""
    complete = [set(corpus.seeds[corpus.present.any(1).all(0)]) for corpus in grid.corpora]
    seeds = np.array(sorted(set.intersection(*complete)), dtype=int)
    means, collapses = [], []
    for corpus in grid.corpora:
        tables = np.stack([np.nan_to_num(corpus.values), corpus.present, corpus.collapsed])
        totals, runs, collapsed = _sums_by_seed(tables, corpus.seeds, seeds)
        with np.errstate(invalid="ignore"):
            means.append(totals / runs)
        collapses.append(collapsed)
    by_seed = (np.moveaxis(np.concatenate(arrays, axis=1), 2, 0) for arrays in (means, collapses))
    return list(zip(*by_seed, strict=True))


def _sums_by_seed(values: np.ndarray, seed_of: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """From [..., replicate] to [..., seed], for the sorted `seeds`."""
    sums, used = np.zeros((len(seeds), *values.shape[:-1])), np.isin(seed_of, seeds)
    np.add.at(sums, np.searchsorted(seeds, seed_of[used]), np.moveaxis(values, -1, 0)[used])
    return np.moveaxis(sums, 0, -1)
