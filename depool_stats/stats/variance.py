"""How far estimates and their differences would move under each kind of variation.

A matrix here holds each system's variance on its diagonal, and the variance of the difference
between two systems off it. NaN means that the design cannot tell. docs/ranking.md has the formulas.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from depool_stats.stats.grid import CorpusGrid, Grid, Speakers
from depool_stats.stats.intervals import NORMAL_95, Uncertainty

Variation = Literal["seeds", "speakers", "strata", "corpora"]

MIN_STRATA = 3
MIN_CORPORA = 5
FIVE_FOLD_TEST_TO_TRAIN = 1 / 4
# With this few runs, a system that often collapses may well show no collapse at all.
FEW_RUNS, UNSEEN_COLLAPSE_RATE = 4, 0.4


@dataclass(frozen=True, eq=False)
class Part:
    """One independent piece of a variance, and the degrees of freedom behind it."""

    variance: np.ndarray
    df: np.ndarray | float


@dataclass(frozen=True, eq=False)
class SpeakerSums:
    """The sums of squares of one corpus with predictions, each as a variance of the estimate."""

    by_class: list[Part]  # the bootstrap over the speakers of each class
    seed_noise: np.ndarray  # the part of that which another seed on the same split would redraw
    runs: Part  # between splits, or between seeds where there is one split
    runs_from_speakers: np.ndarray  # the part of that which test speakers alone explain
    splits_per_speaker: float


def uncertainty(grid: Grid, variation: Variation) -> Uncertainty:
    """`speakers` is as much of new speakers as each corpus can tell, and includes seeds."""
    floor = _unseen_collapse(grid)
    if variation == "strata":
        return combine([between(grid.stratum_means)], floor)
    count = len(grid.corpora)
    parts = [
        replace(part, variance=part.variance / count**2)
        for corpus in grid.corpora
        for part in ([over_runs(corpus)] if variation == "seeds" else over_speakers(corpus, grid))
    ]
    shared = _shared_seeds(grid)
    if variation != "seeds":
        floor = np.maximum(floor, _unseen_speakers(grid))
    within = combine([*parts, shared], floor)
    if variation != "corpora":
        return within
    # A few corpora can agree by luck more closely than their own noise allows.
    floor = np.fmax(floor, np.sqrt(within.variance))
    return combine([between(grid.corpus_means), shared], floor)


def combine(parts: list[Part], floor: np.ndarray) -> Uncertainty:
    """Add the parts up, with Satterthwaite's degrees of freedom."""
    total = np.sum([part.variance for part in parts], axis=0)
    noise = np.sum([part.variance**2 / np.maximum(part.df, 1) for part in parts], axis=0)
    df = np.divide(total**2, noise, out=np.ones_like(total), where=noise > 0)
    return Uncertainty(total, df, floor)


def squares(deviations: np.ndarray) -> np.ndarray:
    """Sums of squares of each system's deviations, [system, ...], and of each pair's difference."""
    flat = deviations.reshape(len(deviations), -1)
    # Without what all systems share, near-equal ones lose no digits in the subtraction.
    centred = flat - flat.mean(0)
    products = centred @ centred.T
    own = products.diagonal()
    result: np.ndarray = np.maximum(own[:, None] + own - 2 * products, 0)
    result[result < 1e-13 * (own[:, None] + own)] = 0
    np.fill_diagonal(result, np.einsum("ij,ij->i", flat, flat))
    return result


def between(means: np.ndarray) -> Part:
    """The levels along the second axis as a sample from many: a paired t interval."""
    count = means.shape[1]
    spread = squares(means - means.mean(1, keepdims=True))
    return Part(spread / (count * (count - 1)) if count > 1 else spread * np.nan, count - 1)


def over_runs(corpus: CorpusGrid) -> Part:
    """Other seeds. Runs that share a split, or else a seed, count as one observation.

    This gives a paired t interval where systems share their seeds, and Welch's where they do not.
    """
    seen = corpus.present
    deviations = np.where(seen, corpus.values - corpus.cell_means[..., None], 0) * _weights(corpus)
    if corpus.splits.max() > 0:
        members = _members(corpus.splits)
        seen, deviations = seen @ members > 0, deviations @ members
    counts = seen.sum(2)
    repeated = (counts > 1).mean(1, keepdims=True)
    # A cell with one run borrows the spread of the system's other cells.
    scale = np.sqrt(counts / np.maximum(counts - 1, 1)) / np.where(repeated > 0, repeated, 1)
    variance = squares((deviations * scale[..., None]).sum(1))
    unknown = repeated[:, 0] == 0
    variance[unknown] = variance[:, unknown] = np.nan
    df = counts.max(1) - 1
    return Part(variance, np.minimum(df[:, None], df))


def over_speakers(corpus: CorpusGrid, grid: Grid) -> list[Part]:
    if corpus.speakers is not None:
        return speaker_parts(speaker_sums(corpus, corpus.speakers), grid.scores.metric)
    return nadeau_bengio(corpus) if corpus.splits.max() > 0 else [over_runs(corpus)]


def nadeau_bengio(corpus: CorpusGrid) -> list[Part]:
    """The variance between splits, plus test size over training size times that of one run."""
    splits = over_runs(corpus)
    count = corpus.splits.max() + 1
    ratio = corpus.test_to_train
    if np.isnan(ratio):
        ratio = max(FIVE_FOLD_TEST_TO_TRAIN, 1 / (count - 1))
    repeats = corpus.present.any((0, 1)).sum() / count
    within = squares(seed_deviations(corpus, corpus.values)) * count * (repeats - 1)
    return [
        Part(splits.variance * (1 + ratio * (np.asarray(splits.df) + 1)), splits.df),
        Part(ratio * within, count * (repeats - 1)),
    ]


def speaker_sums(corpus: CorpusGrid, speakers: Speakers) -> SpeakerSums:
    members = _members(corpus.splits)
    by_run = np.einsum("abr,abrn->arn", _weights(corpus), speakers.influence)
    by_split = members.T @ by_run
    by_speaker = by_split.sum(1)
    tested = members.T @ speakers.tested > 0
    by_class = []
    for chosen in (speakers.positive, ~speakers.positive):
        sizes = tested[:, chosen].sum(1)
        # Each fold spends one degree of freedom on its own mean.
        df = chosen.sum() * (1 - (sizes > 0).sum() / max(sizes.sum(), 1))
        by_class.append(Part(squares(by_speaker[:, chosen]), df))
    seed_noise = squares(seed_deviations(corpus, speakers.influence))
    return SpeakerSums(
        by_class=by_class,
        seed_noise=seed_noise,
        runs=over_runs(corpus),
        runs_from_speakers=squares(by_split) if members.shape[1] > 1 else seed_noise,
        splits_per_speaker=float(tested.sum(0).mean()),
    )


def training_share(metric: str, splits_per_speaker: float) -> float:
    """What speakers add by training the other folds' models, over what they add by being tested."""
    return 1.0


def speaker_parts(sums: SpeakerSums, metric: str) -> list[Part]:
    tested = sums.by_class[0].variance + sums.by_class[1].variance
    noise = np.divide(sums.seed_noise, tested, out=np.zeros_like(tested), where=tested > 0)
    factor = 1 + training_share(metric, sums.splits_per_speaker) * np.maximum(1 - noise, 0)
    whole_runs = np.maximum(sums.runs.variance - sums.runs_from_speakers, 0)
    return [
        *(Part(factor * part.variance, part.df) for part in sums.by_class),
        Part(whole_runs, sums.runs.df),
    ]


def seed_deviations(corpus: CorpusGrid, values: np.ndarray) -> np.ndarray:
    """How runs differ from others on their split, [system, replicate, ...], weighted so that the
    squares sum to the variance that training seeds leave in the estimate."""
    members = _members(corpus.splits)
    present = corpus.present[..., None]
    flat = np.where(present, values.reshape(*present.shape[:3], -1), 0)
    counts = (members.T @ present)[:, :, corpus.splits]
    flat -= (members.T @ flat)[:, :, corpus.splits] / np.maximum(counts, 1)
    scale = _weights(corpus) * np.sqrt(counts / np.maximum(counts - 1, 1))[..., 0]
    return np.asarray(np.einsum("abr,abrn->arn", scale, flat))


def _members(clusters: np.ndarray) -> np.ndarray:
    return np.asarray(clusters[:, None] == np.arange(clusters.max() + 1), dtype=float)


def _weights(corpus: CorpusGrid) -> np.ndarray:
    return np.asarray(corpus.present / (corpus.present.sum(2, keepdims=True) * len(corpus.strata)))


def _shared_seeds(grid: Grid) -> Part:
    """A seed that favours a system on every split and corpus, as a shared initialisation can."""
    used = np.bincount(np.concatenate([corpus.seeds for corpus in grid.corpora]))
    total, separate = np.zeros((len(used), len(grid.systems))), np.zeros((len(grid.systems),) * 2)
    if used.max() < 2:
        return Part(separate, 1)
    for corpus in grid.corpora:
        own = seed_deviations(corpus, corpus.values)[..., 0]
        np.add.at(total, corpus.seeds, own.T)
        separate += squares(own)
    excess = np.maximum(squares(total.T) - separate, 0) / len(grid.corpora) ** 2
    return Part(excess, (used > 1).sum() - 1)


def _unseen_collapse(grid: Grid) -> np.ndarray:
    """A standard error that leaves room for a collapse rate too low to have shown in these runs."""
    runs = np.maximum(grid.real_runs.sum(1), 1)
    if grid.scores.collapse_seen:
        rate = 1 - 0.05 ** (1 / runs)
    else:
        rate = np.where(runs <= FEW_RUNS, UNSEEN_COLLAPSE_RATE, 0)
    room = rate * np.fmax(grid.estimates - grid.scores.collapse_score, 0) / NORMAL_95
    return np.asarray(np.maximum(room[:, None], room))


def _unseen_speakers(grid: Grid) -> float:
    """The rule of three: agreement on every tested speaker is not agreement on all speakers."""
    worth = []
    for corpus in grid.corpora:
        if corpus.speakers is not None:
            positives, negatives = corpus.speakers.positive.sum(), (~corpus.speakers.positive).sum()
            sizes = {"sensitivity": positives, "specificity": negatives}
            worth.append(1 / max(sizes.get(grid.scores.metric, 2 * min(positives, negatives)), 1))
    return 3 * max(worth, default=0) / len(grid.corpora) / NORMAL_95
