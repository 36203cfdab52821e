"""Does each order hold with other seeds, speakers, backbones and corpora, and other choices?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import BENCHMARK_METRICS
from depool_stats.stats.design.arranging import build_grid
from depool_stats.stats.design.grid import OTHER, Factor, Grid, mean_where
from depool_stats.stats.design.run_scores import Scale
from depool_stats.stats.design.table import RunTable, Source, normalise
from depool_stats.stats.ranking.ranks import best_first, ordered_pairs, pair_columns, times_ahead
from depool_stats.stats.survival.result import UNTESTED, Change, ChangedPairs, Survival
from depool_stats.stats.survival.smaller_studies import smaller_studies
from depool_stats.stats.uncertainty.contrasts import (
    DEFAULT_MARGIN,
    DEFAULT_RESAMPLES,
    Options,
    contrast,
)
from depool_stats.stats.uncertainty.finished import paired_gaps
from depool_stats.stats.uncertainty.variance import MIN_CORPORA, MIN_STRATA, Variation, headline
from depool_stats.stats.wording.scope import coverage, reaches_speakers
from depool_stats.text import counted

# With more levels, leaving one out moves little: orders are recomputed, but not verdicts.
MAX_RETESTED_LEVELS = 12
_CHANGE_COLUMNS = ["change", "level", "winner", "same_winner", "pairs_reversed"]
_CHANGE_COLUMNS += ["verdicts_lost", "verdicts_gained"]


def survival(
    table: Source,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    *,
    seed: int = 0,
    margin: float = DEFAULT_MARGIN,
    factor: Factor = "architecture",
    resamples: int = DEFAULT_RESAMPLES,
    scale: Scale = "auto",
) -> Survival:
    """Put every pair of the ranking through each kind of variation. The options are `rank`'s."""
    source = normalise(table, metric)
    grid = build_grid(source, *source.choose(metric, higher_is_better), factor, scale)
    options = Options(margin, resamples, seed, source.selection != "test")
    order = best_first(grid)
    a, b = ordered = ordered_pairs(order)
    variations, pairs = zip(*_variations(grid, a, b, options), strict=True)
    changes = [
        *_leaving_out(grid, ordered, options),
        *_other_metrics(source, grid, ordered, options),
        *_without_collapsed(grid),
    ]
    whole, names = contrast(grid, headline(grid), options), np.array(grid.systems, dtype=object)
    changed = ChangedPairs(changes if len(a) else [], names, ordered, whole.difference[a, b])
    studies, collapse_free = smaller_studies(grid, order)
    return Survival(
        factor,
        grid.scores.metric,
        grid.systems[order[0]],
        pd.DataFrame(variations),
        pd.concat([_settled_by_wider(*pairs[:2]), *pairs[1:]], ignore_index=True),
        _summary(changed, order, whole.verdict[a, b]),
        changed,
        studies,
        collapse_free,
    )


def _variations(
    grid: Grid, a: np.ndarray, b: np.ndarray, options: Options
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    kinds: list[tuple[Variation, str, np.ndarray | None]] = [
        ("seeds", "seeds", None),
        ("speakers", "speakers", None),
        ("strata", f"{OTHER[grid.factor]}s", grid.stratum_means),
        ("corpora", "corpora", grid.corpus_means),
    ]
    for variation, name, means in kinds:
        found = contrast(grid, variation, options)
        obstacle = _obstacle(grid, variation, options)
        if not obstacle and np.isnan(found.bootstrap.uncertainty.variance).all():
            obstacle = "It takes several runs a cell."
        rows = pd.DataFrame(pair_columns(grid, found, a, b))
        rows.insert(2, "variation", name)
        untested = np.isnan(found.detectable[a, b]) | bool(obstacle)
        rows.loc[untested, ["low", "high", "p_adjusted", "verdict"]] = [*[np.nan] * 3, UNTESTED]
        counts: dict[str, Any] = dict.fromkeys(["ahead", "behind", "levels"], np.nan)
        if means is not None:
            ahead = times_ahead(means)
            counts = {"ahead": ahead[a, b], "behind": ahead[b, a], "levels": means.shape[1]}
        detail = obstacle or coverage(grid, variation)
        yield {"variation": name, "tested": not obstacle, "detail": detail}, rows.assign(**counts)


def _settled_by_wider(seeds: pd.DataFrame, speakers: pd.DataFrame) -> pd.DataFrame:
    """The test over speakers covers seeds too, and can be sharper than one over a few splits."""
    settled = (seeds["verdict"] == "undecided") & ~speakers["verdict"].isin(["undecided", UNTESTED])
    return seeds.mask(settled, speakers.assign(variation="seeds"), axis=0)


def _obstacle(grid: Grid, variation: Variation, options: Options) -> str:
    strata = grid.stratum_means.shape[1]
    if not options.verdicts:
        return "The epochs were chosen on the test speakers."
    if variation == "speakers" and not reaches_speakers(grid):
        return "It takes per-speaker predictions, or runs on several splits."
    if variation == "strata" and strata < MIN_STRATA:
        return (
            f"It takes {MIN_STRATA} or more; the study has {counted(strata, OTHER[grid.factor])}."
        )
    if variation == "corpora" and len(grid.corpora) < MIN_CORPORA:
        corpora = counted(len(grid.corpora), "corpus", "corpora")
        return f"It takes {MIN_CORPORA} or more; the study has {corpora}."
    return ""


def _leaving_out(grid: Grid, pairs: np.ndarray, options: Options) -> Iterator[Change]:
    for kind, codes, names in [
        (OTHER[grid.factor], grid.block_strata, grid.strata),
        ("corpus", grid.block_corpora, [corpus.name for corpus in grid.corpora]),
    ]:
        levels = np.unique(codes)
        for level in levels if len(levels) > 1 else []:
            kept, verdict = codes != level, None
            if len(levels) <= MAX_RETESTED_LEVELS and options.verdicts:
                rest = grid.of_blocks(kept)
                # Four corpora still stand for others here, or the verdicts would not compare.
                verdict = _verdicts(rest, headline(grid), options, pairs)
            means = grid.block_means @ grid.block_weights(kept)
            yield Change(f"without {kind}", names[level], means, verdict, grid.scores.sign)


def _other_metrics(
    source: RunTable, grid: Grid, pairs: np.ndarray, options: Options
) -> Iterator[Change]:
    for metric in BENCHMARK_METRICS:
        if metric == grid.scores.metric or metric not in source.runs:
            continue
        try:
            other = build_grid(source, metric, True, grid.factor)
        except InputError:  # an empty or unreadable column is no reason to lose the rest
            continue
        verdict = _verdicts(other, headline(other), options, pairs) if options.verdicts else None
        yield Change("metric", metric, other.estimates, verdict, 1)


def _without_collapsed(grid: Grid) -> Iterator[Change]:
    """Descriptive only, as it conditions on the outcome. A pair is compared where both worked."""
    if not any(corpus.collapsed.any() for corpus in grid.corpora):
        return
    means = np.concatenate(
        [mean_where(corpus.values, corpus.present & ~corpus.collapsed) for corpus in grid.corpora],
        axis=1,
    )
    gaps = paired_gaps(means, grid.block_corpora)[0]
    yield Change("without collapsed runs", "", gaps, None, grid.scores.sign)


def _verdicts(
    grid: Grid, variation: Variation, options: Options, pairs: np.ndarray
) -> pd.Categorical:
    return pd.Categorical(contrast(grid, variation, options).verdict[*pairs])


def _summary(changed: ChangedPairs, order: np.ndarray, before: np.ndarray) -> pd.DataFrame:
    """A row for each change. `before` holds each pair's verdict in the whole study."""
    rows = []
    for change in changed.changes:
        difference = change.difference
        # The winner loses to no one; with gaps in the table, it is whoever loses by least.
        rivals = np.where(np.isnan(difference), np.inf, difference).min(1)
        worst = np.where(np.isfinite(rivals), rivals, -np.inf)
        winner = order[np.argmax(worst[order])]
        reversals = (changed.before * difference[*changed.pairs] < 0).sum()
        lost, gained = np.nan, np.nan
        if change.verdicts is not None:
            after = np.asarray(change.verdicts)
            lost = ((after != before) & (before != "undecided")).sum()
            gained = ((after != before) & (after != "undecided")).sum()
        lead = [changed.names[winner], winner == order[0]]
        rows.append([change.change, change.level, *lead, reversals, lost, gained])
    return pd.DataFrame(rows, columns=_CHANGE_COLUMNS)
