"""How many seeds, speakers or corpora would it take to find a given difference?"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import chdtri

from depool_stats.errors import InputError
from depool_stats.metrics.names import metric_label
from depool_stats.stats.design.arranging import build_grid
from depool_stats.stats.design.grid import Factor, Grid
from depool_stats.stats.design.run_scores import Scale
from depool_stats.stats.design.table import Source, normalise
from depool_stats.stats.power.projection import Projection
from depool_stats.stats.power.result import MOST_SEEDS, Plan
from depool_stats.stats.uncertainty.contrasts import DEFAULT_MARGIN, Options, contrast
from depool_stats.stats.uncertainty.intervals import ALPHA, POWER
from depool_stats.stats.uncertainty.variance import headline
from depool_stats.stats.wording.scope import TEST_SELECTED, UNMEASURED, coverage
from depool_stats.text import listed

__all__ = ["Plan", "plan"]

# In tens, since a sweep tests its speakers evenly only then.
_SEEDS = [*range(10, 100, 10), *range(100, MOST_SEEDS + 1, 50)]
_SIZES = [step * tens for tens in (1, 10, 100) for step in (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8)]
_SHOWN_SEEDS, _SHOWN_SIZES = (10, 20, 50, 100), (1, 2, 4, 8)

_Outlook = Callable[[int, float], tuple[float, float]]  # seeds and size to power and detectable


def plan(
    table: Source,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    *,
    difference: float = DEFAULT_MARGIN,
    pair: Sequence[str] | None = None,
    factor: Factor = "architecture",
    scale: Scale = "auto",
    seed: int = 0,
) -> Plan:
    """Project the measured variances to larger studies of the same design.

    The figures are for the median pair of the table, or for `pair`. The other options are `rank`'s.
    """
    if not 0 < difference < np.inf:
        raise InputError(f"The difference must be above zero, not {difference}.")
    source = normalise(table, metric)
    grid = build_grid(source, *source.choose(metric, higher_is_better), factor, scale)
    if source.selection == "test":
        raise InputError(f"{TEST_SELECTED} Plan from a sweep with --protocol crossval.")
    if difference > (reach := grid.scores.bounds[1] - grid.scores.bounds[0]):
        raise InputError(f"Scores differ by {reach:g} at most, not {difference:g}. 5% is 0.05.")
    bootstrap = contrast(grid, headline(grid), Options(seed=seed)).bootstrap
    pairs = _pairs(grid, pair) & np.isfinite(bootstrap.uncertainty.variance)
    if not pairs.any():
        raise InputError(UNMEASURED)
    projection = Projection(grid)

    @cache
    def outlook(seeds: int, size: float) -> tuple[float, float]:
        spread = projection.at(seeds, size)
        found = spread.power(difference, bootstrap.level), spread.detectable(bootstrap.level)
        return float(np.median(found[0][pairs])), float(np.median(found[1][pairs]))

    df = np.median(np.broadcast_to(bootstrap.uncertainty.df, pairs.shape)[pairs])
    return _search(projection, outlook, difference, list(_notes(projection, pair, df)))


def _pairs(grid: Grid, pair: Sequence[str] | None) -> np.ndarray:
    if len(grid.systems) < 2:
        raise InputError(f"A plan needs two {grid.factor}s, to see how their difference varies.")
    names = set(grid.systems if pair is None else map(str, pair))
    if pair is not None and (len(names) != 2 or not names <= set(grid.systems)):
        raise InputError(f"The pair must be two of these: {listed(grid.systems, 30)}.")
    chosen = np.isin(grid.systems, list(names))
    return np.triu(chosen[:, None] & chosen, 1)


def _search(projection: Projection, outlook: _Outlook, difference: float, notes: list[str]) -> Plan:
    grid, seeds = projection.grid, projection.seeds
    # With one run a cell, nothing tells what seeds contribute.
    repeated = any(corpus.present.sum(2).max() > 1 for corpus in grid.corpora)
    counts = [seeds, *(count for count in _SEEDS if count > seeds and repeated)]
    at = bisect_left(counts, POWER, key=lambda count: outlook(count, 1)[0])
    seeds_needed = counts[at] if at < len(counts) else None

    shown = [count for count in counts if count in (seeds, *_SHOWN_SEEDS)]
    sizes = {}
    for count in ([seeds] if seeds_needed else shown) if projection.can_grow else []:
        at = bisect_left(_SIZES, POWER, key=partial(lambda n, size: outlook(n, size)[0], count))
        sizes.update({count: _SIZES[at]} if at < len(_SIZES) else {})
    # Speakers cost more than seeds: add seeds for as long as they save many speakers.
    near_least = (item for item in sizes.items() if item[1] <= 1.25 * min(sizes.values()))
    seeds_with_size, size_needed = next(near_least, (None, None))

    rows = [
        (count, size, *projection.grown(size), *outlook(count, size))
        for size in (_SHOWN_SIZES if projection.can_grow else [1])
        for count in sorted({*shown, seeds_needed or seeds})
    ]
    speakers_needed, corpora_needed = projection.grown(size_needed) if size_needed else (None, None)
    return Plan(
        metric=grid.scores.metric,
        label=metric_label(grid.scores.metric, grid.scores.relative),
        difference=difference,
        covers=coverage(grid, headline(grid)),
        seeds=seeds,
        speakers=projection.grown(1)[0],
        power=outlook(seeds, 1)[0],
        detectable=outlook(seeds, 1)[1],
        detectable_limit=outlook(max(seeds, MOST_SEEDS), 1)[1] if repeated else np.nan,
        seeds_needed=seeds_needed,
        size_needed=size_needed,
        seeds_with_size=seeds_with_size,
        speakers_needed=speakers_needed,
        corpora_needed=corpora_needed,
        table=pd.DataFrame(
            rows, columns=["seeds", "size", "speakers", "corpora", "power", "detectable"]
        ),
        notes=notes,
    )


def _notes(projection: Projection, pair: Sequence[str] | None, df: float) -> Iterator[str]:
    grid = projection.grid
    which = "a typical pair" if pair is None else listed(list(map(str, pair)))
    among = f"{which} among {len(grid.systems)} {grid.factor}s"
    yield (
        f"The figures are for {among if len(grid.systems) > 2 else 'this pair'}, and a verdict "
        f"that covers {coverage(grid, headline(grid))}."
    )
    if (doubt := df / chdtri(df, 1 - ALPHA)) >= 2:
        yield (
            f"This study is small: the true variance could be {doubt:.0f} times the measured one, "
            "and the needs with it. Plan again when there are more runs."
        )
    if not projection.can_grow:
        yield "To plan for speakers, give per-speaker predictions or several splits."
    elif headline(grid) != "corpora":
        yield "More speakers also train better models, which can change the difference."
        if any(corpus.speakers and corpus.split_count == 1 for corpus in grid.corpora):
            yield "Rotating folds would test every speaker without recruiting any."
    if projection.assumes_seed_noise:
        yield "No split was trained twice, so half the noise is assumed to be the seed's."
