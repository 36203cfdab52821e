"""Which architecture is best, and how sure is that?"""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.stats.design.arranging import build_grid
from depool_stats.stats.design.grid import OTHER, Factor, Grid
from depool_stats.stats.design.run_scores import TIE_TOLERANCE, Scale, tied_ranks
from depool_stats.stats.design.table import RunTable, Source, normalise
from depool_stats.stats.ranking.failures import count_runs, failure_notes
from depool_stats.stats.ranking.result import Ranking
from depool_stats.stats.uncertainty.contrasts import (
    DEFAULT_MARGIN,
    DEFAULT_RESAMPLES,
    Contrasts,
    Options,
    contrast,
)
from depool_stats.stats.uncertainty.estimates import in_own_units, own_limits
from depool_stats.stats.uncertainty.variance import Variation, headline
from depool_stats.stats.wording.scope import coverage


def rank(
    table: Source,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    *,
    seed: int = 0,
    margin: float = DEFAULT_MARGIN,
    factor: Factor = "architecture",
    resamples: int = DEFAULT_RESAMPLES,
    scale: Scale = "auto",
) -> Ranking:
    """Rank architectures, or backbones, with a 5% risk of any wrong verdict in the whole table.

    `table` holds runs or predictions. The metric and its direction default to those of the source,
    and otherwise to balanced accuracy. Differences known to be under `margin` are `equivalent`.
    `scale="relative"` scores each run by the share of its corpus's runs that it beats; `auto` does
    that where the corpora's scales are unlike.
    """
    source = normalise(table, metric)
    grid = build_grid(source, *source.choose(metric, higher_is_better), factor, scale)
    return rank_grid(source, grid, Options(margin, resamples, seed, source.selection != "test"))


def rank_within(
    table: Source,
    by: Literal["corpus", "backbone", "architecture"],
    metric: str | None = None,
    higher_is_better: bool | None = None,
    **options: Any,
) -> dict[str, Ranking]:
    """An exploratory ranking for each corpus or backbone; the options are those of `rank`."""
    source = normalise(table, metric)
    factor = options.get("factor", "architecture")
    if by not in ("corpus", OTHER.get(factor)):
        raise InputError(f"{factor}s can be ranked within corpus or {OTHER[factor]}, not {by!r}.")
    metric, higher_is_better = source.choose(metric, higher_is_better)
    scored = ~np.isnan(source.scores(metric))
    level, levels = source.coded(by)
    return {
        name: replace(
            rank(source.where(level == code), metric, higher_is_better, **options), exploratory=True
        )
        for code, name in enumerate(levels)
        if scored[level == code].any()
    }


def rank_grid(source: RunTable, grid: Grid, options: Options) -> Ranking:
    found = contrast(grid, headline(grid), options)
    order = best_first(grid)
    names, sign = np.array(grid.systems, dtype=object), grid.scores.sign
    spread = found.bootstrap.uncertainty
    table = {
        grid.factor: names,
        "estimate": sign * grid.estimates,
        **own_limits(grid, spread),
        "mean_rank": tied_ranks(grid.block_means).mean(1),
        "rank_low": 1 + (found.verdict == "worse").sum(1),
        "rank_high": len(names) - (found.verdict == "better").sum(1),
        "p_best": found.bootstrap.chance_of_best() + (0 if options.verdicts else np.nan),
    }
    runs = count_runs(source, grid)
    return Ranking(
        factor=grid.factor,
        metric=grid.scores.metric,
        higher_is_better=sign > 0,
        relative=grid.scores.relative,
        margin=options.margin,
        selection=source.selection,
        exploratory=source.metric not in (None, grid.scores.metric),
        covers=coverage(grid, headline(grid)),
        table=pd.DataFrame({name: column[order] for name, column in table.items()}),
        pairs=_pairs(grid, found, order, options),
        corpora=pd.DataFrame(
            {
                "corpus": np.repeat([corpus.name for corpus in grid.corpora], len(names)),
                grid.factor: np.tile(names[order], len(grid.corpora)),
                "estimate": sign * grid.corpus_means[order].T.ravel(),
            }
        ),
        runs=pd.DataFrame({name: column[order] for name, column in runs.items()}),
        measured=bool(np.isfinite(spread.variance).any()),
        notes=[*grid.scores.notes, *failure_notes(grid, runs, found), *_design_notes(grid)],
    )


def _design_notes(grid: Grid) -> list[str]:
    if any(c.speakers and c.split_count == 1 and not c.speakers.held_out for c in grid.corpora):
        return [
            "Every run tests the same speakers and no split is named, so the intervals allow for "
            "pooled cross-validation. If they are a held-out test set, a split column narrows them."
        ]
    return []


def best_first(grid: Grid) -> np.ndarray:
    return np.lexsort([tied_ranks(grid.block_means).mean(1), tied_ranks(grid.estimates)])


def ordered_pairs(order: np.ndarray) -> np.ndarray:
    """[2, pair]: the system that is ahead, and the one behind."""
    return order[np.array(np.triu_indices(len(order), 1))]


def pair_columns(grid: Grid, found: Contrasts, a: np.ndarray, b: np.ndarray) -> dict[str, Any]:
    names, sign = np.array(grid.systems, dtype=object), grid.scores.sign
    return {
        "a": names[a],
        "b": names[b],
        "difference": sign * found.difference[a, b] + 0.0,
        **in_own_units(found.low[a, b], found.high[a, b], sign),
        "p_adjusted": found.p_adjusted[a, b],
        "verdict": found.verdict[a, b],
    }


def times_ahead(means: np.ndarray) -> np.ndarray:
    """[a, b]: in how many columns of [system, level] a is ahead of b."""
    return np.stack([(row - means > TIE_TOLERANCE * np.abs(row)).sum(1) for row in means])


def _pairs(grid: Grid, found: Contrasts, order: np.ndarray, options: Options) -> pd.DataFrame:
    a, b = ordered_pairs(order)
    ahead = times_ahead(grid.corpus_means)
    return pd.DataFrame(
        {
            **pair_columns(grid, found, a, b),
            "detectable": found.detectable[a, b],
            **_narrower(grid, found.verdict[a, b], a, b, options),
            "corpora_ahead": ahead[a, b],
            "corpora_behind": ahead[b, a],
            "sign_differs": (ahead[a, b] > 0) & (ahead[b, a] > 0),
            "difference_finished": grid.scores.sign * found.difference_finished[a, b] + 0.0,
            "depends_on_failures": found.depends_on_failures[a, b],
        }
    )


def _narrower(
    grid: Grid, verdict: np.ndarray, a: np.ndarray, b: np.ndarray, options: Options
) -> dict[str, np.ndarray]:
    """For each undecided pair, the widest scope in which something does hold."""
    narrower = np.full(len(verdict), "undecided", dtype=object)
    covers = np.full(len(verdict), "", dtype=object)
    seen = {coverage(grid, headline(grid))}
    scopes: tuple[Variation, ...] = ("speakers", "seeds")
    for variation in scopes:
        words, open_pairs = coverage(grid, variation), (verdict == "undecided") & (covers == "")
        if words not in seen and open_pairs.any() and options.verdicts:
            found = contrast(grid, variation, options).verdict[a, b]
            settled = open_pairs & (found != "undecided")
            narrower[settled], covers[settled] = found[settled], words
        seen.add(words)
    return {"narrower_verdict": narrower, "narrower_covers": covers}
