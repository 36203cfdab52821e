"""What a verdict covers, as a value. `wording.scope` puts it in words."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from depool_stats.stats.design.grid import OTHER, Factor, Grid
from depool_stats.stats.uncertainty.allowances import FEW_RUNS
from depool_stats.stats.uncertainty.variance import Variation, unseen_rate


class Reach(StrEnum):
    """What a verdict holds for others of. All but `STRATA` include other seeds."""

    SEEDS = "seeds"  # the speakers stay the same
    TEST_SPEAKERS = "test speakers"  # the models stay trained on these speakers
    SPEAKERS = "speakers"  # both those who train and those who are tested
    STRATA = "strata"  # backbones, or architectures where backbones are ranked
    CORPORA = "corpora"


@dataclass(frozen=True)
class Scope:
    reach: Reach
    stratum: Factor  # what is averaged over, and how many of them
    strata: int
    corpora: int
    resplit: bool  # some corpus has several splits
    predicted: bool  # every corpus has predictions, so its samples are known to be speakers
    # Where runs are few and none collapsed: the rate of collapse that they cannot rule out.
    unseen_collapse: float | None


def scope_of(grid: Grid, variation: Variation) -> Scope:
    reach = Reach(variation)
    if reach == Reach.SPEAKERS and not grid.has_halves:
        reach = Reach.TEST_SPEAKERS
    if reach == Reach.TEST_SPEAKERS and not reaches_speakers(grid):
        reach = Reach.SEEDS
    runs, scores = grid.real_runs.sum(1).min(), grid.scores
    few = 0 < runs < FEW_RUNS and np.isnan(scores.collapse_value) and not scores.is_collapse
    return Scope(
        reach=reach,
        stratum=OTHER[grid.factor],
        strata=int(grid.strata_run.sum(1).max()),
        corpora=len(grid.corpora),
        resplit=any(corpus.split_count > 1 for corpus in grid.corpora),
        predicted=grid.predicted,
        unseen_collapse=float(unseen_rate(runs)) if few else None,
    )


def reaches_speakers(grid: Grid) -> bool:
    """Whether every corpus can tell anything about other speakers."""
    return all(corpus.speakers is not None or corpus.split_count > 1 for corpus in grid.corpora)
