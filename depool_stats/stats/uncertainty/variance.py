"""How far estimates and their differences would move under each kind of variation."""

from typing import Literal

import numpy as np

from depool_stats.stats.design.grid import CorpusGrid, Grid
from depool_stats.stats.design.run_scores import TIE_TOLERANCE
from depool_stats.stats.uncertainty.intervals import ALPHA, NORMAL_95, Uncertainty
from depool_stats.stats.uncertainty.speakers import has_speaker_sums, nadeau_bengio, speaker_sums
from depool_stats.stats.uncertainty.squares import (
    Part,
    add_up,
    between,
    over_runs,
    seed_deviations,
    squares,
)

Variation = Literal["seeds", "speakers", "strata", "corpora"]

MIN_STRATA = 3
MIN_CORPORA = 5
# With this few runs, a system that often collapses may well show no collapse at all.
FEW_RUNS, UNSEEN_COLLAPSE_RATE = 4, 0.4


def headline(grid: Grid) -> Variation:
    return "corpora" if len(grid.corpora) >= MIN_CORPORA else "speakers"


def uncertainty(grid: Grid, variation: Variation) -> Uncertainty:
    """`speakers` is as much of new speakers as each corpus can tell, and includes seeds."""
    if variation not in grid.cache:
        grid.cache[variation] = _uncertainty(grid, variation)
    found: Uncertainty = grid.cache[variation]
    return found


def within_corpus(corpus: CorpusGrid, speakers: bool) -> Part:
    if speakers and has_speaker_sums(corpus):
        return corpus.cached("speakers", lambda: speaker_sums(corpus).total())
    part = corpus.cached("runs", lambda: over_runs(corpus))
    if speakers and corpus.split_count > 1:
        return nadeau_bengio(part, corpus.split_count, corpus)
    return part


def shared_seeds(grid: Grid) -> Part:
    """A seed that favours a system on every split and corpus, as a shared initialisation can."""
    if "shared seeds" not in grid.cache:
        used = np.bincount(np.concatenate([corpus.seeds for corpus in grid.corpora]))
        total = np.zeros((len(used), len(grid.systems)))
        separate = np.zeros((len(grid.systems),) * 2)
        for corpus in grid.corpora if used.max() > 1 else []:
            own = seed_deviations(corpus, corpus.values)[..., 0]
            np.add.at(total, corpus.seeds, own.T)
            separate += squares(own)
        excess = np.maximum(squares(total.T) - separate, 0) / len(grid.corpora) ** 2
        grid.cache["shared seeds"] = Part(excess, (used > 1).sum() - 1)
    found: Part = grid.cache["shared seeds"]
    return found


def unseen_collapse(grid: Grid, times_the_runs: float = 1) -> np.ndarray:
    """A standard error that leaves room for a collapse rate too low to have shown in these runs."""
    runs = np.maximum(grid.real_runs.sum(1), 1)
    if grid.scores.collapse_seen:
        rate = 1 - ALPHA ** (1 / (runs * times_the_runs))
    else:
        rate = np.where(runs * times_the_runs <= FEW_RUNS, UNSEEN_COLLAPSE_RATE, 0)
    fall = grid.estimates - grid.scores.collapse_score
    # One that collapsed every time may also work now and then.
    always = (np.abs(fall) < TIE_TOLERANCE) | (grid.broken_runs == runs)
    fall[always] = np.nanmax(grid.scores.values) - grid.scores.collapse_score
    room = rate * np.fmax(fall, 0) / NORMAL_95
    return np.asarray(np.maximum(room[:, None], room))


def unseen_speakers(grid: Grid) -> float:
    """The rule of three: agreement on every tested speaker is not agreement on all speakers."""
    worth = []
    for corpus in grid.corpora:
        if corpus.speakers is not None:
            positives, negatives = corpus.speakers.positive.sum(), (~corpus.speakers.positive).sum()
            sizes = {"sensitivity": positives, "specificity": negatives}
            worth.append(1 / max(sizes.get(grid.scores.metric, 2 * min(positives, negatives)), 1))
    return 3 * max(worth, default=0) / len(grid.corpora) / NORMAL_95


def _uncertainty(grid: Grid, variation: Variation) -> Uncertainty:
    if variation == "strata":
        total, floor = between(grid.stratum_means), unseen_collapse(grid)
    elif variation == "corpora":
        within = uncertainty(grid, "speakers")
        total = add_up([between(grid.corpus_means), shared_seeds(grid)])
        # A few corpora can agree by luck more closely than their own noise allows.
        floor = np.fmax(within.floor, np.sqrt(within.variance))
    else:
        speakers = variation == "speakers"
        total = add_up(within_corpus(corpus, speakers) for corpus in grid.corpora)
        total = add_up([total.times(len(grid.corpora) ** -2), shared_seeds(grid)])
        floor = np.maximum(unseen_collapse(grid), speakers * unseen_speakers(grid))
    return Uncertainty(total.variance, total.df, floor)
