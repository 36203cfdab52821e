"""What one corpus's runs show about how its estimates vary. Nothing here is assumed.

Every array is a pair matrix, scaled as a variance of a system's mean over the corpus.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from depool_stats.stats.design.grid import CorpusGrid, Speakers, mean_where
from depool_stats.stats.design.run_scores import TIE_TOLERANCE
from depool_stats.stats.uncertainty.allowances import USUAL_FOLDS
from depool_stats.stats.uncertainty.squares import level_gaps, of_independent, squares


@dataclass(frozen=True, eq=False)
class _Matrices:
    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """With `change` applied to every pair matrix."""
        return replace(self, **{name: change(value) for name, value in self.matrices().items()})

    def matrices(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}


@dataclass(frozen=True, eq=False)
class RunSums(_Matrices):
    between: np.ndarray  # from the spread between splits; on one split, between seeds
    df: np.ndarray
    within: np.ndarray  # the part of it that the seeds of one split explain
    least: np.ndarray  # what scores as coarse as these would vary by, however well the runs agree


@dataclass(frozen=True, eq=False)
class SpeakerSums(_Matrices):
    """From each person's influence on the runs that test them."""

    of_positives: np.ndarray  # the variance of a bootstrap over the people of each class
    of_negatives: np.ndarray
    positives_df: float
    negatives_df: float
    seed_noise: np.ndarray  # the part of that which another seed on the same split would redraw
    explained: np.ndarray  # the part of `RunSums.between` that the test speakers explain
    split_by_split: np.ndarray  # the bootstrap's variance, as if no two splits shared a person
    tilt: np.ndarray  # the larger of the two systems' mean `Speakers.tilt`, and so no variance
    passes: float  # how many times the folds went round the corpus

    @property
    def tested(self) -> np.ndarray:
        return np.asarray(self.of_positives + self.of_negatives)


@dataclass(frozen=True, eq=False)
class HalfSums(_Matrices):
    """The halves, and each run's `collapse_cost`."""

    apart: np.ndarray  # the variance of the two halves' mean, from how far apart they lie
    draws: int
    scatter: np.ndarray  # that of one half's mean, from the spread of the runs inside it
    scatter_df: int
    cost_between: np.ndarray  # `RunSums.between` and `within`, of the cost
    cost_within: np.ndarray
    cost_in_halves: np.ndarray  # the variance of the cost over all runs in the halves
    working_between: np.ndarray  # `between`, `within` and `apart`, had no run paid that cost
    working_within: np.ndarray
    working_apart: np.ndarray


@dataclass(frozen=True)
class Resampling:
    """How one corpus was split."""

    splits: float
    runs: float  # replicates of a cell
    strata: int  # that each system is averaged over
    test_share: float  # of the sample, in one split
    test_to_train: float  # NaN if unknown
    held_out: bool  # these two are as in `Speakers`
    has_threshold: bool


@dataclass(frozen=True, eq=False)
class Sums:
    design: Resampling
    runs: RunSums
    speakers: SpeakerSums | None
    halves: HalfSums | None

    @property
    def parts(self) -> list[_Matrices]:
        return [part for part in (self.runs, self.speakers, self.halves) if part is not None]


def corpus_sums(corpus: CorpusGrid, is_collapse: bool) -> Sums:
    """Each pair is summed over the strata that both ran; with none in common, as wholes."""
    sums = _sums(corpus, is_collapse)
    for systems, strata, pairs in _shared_strata(corpus.ran):
        a, b = np.nonzero(pairs)
        shared = _sums(corpus.select(systems, strata), is_collapse)
        for part, better in zip(sums.parts, shared.parts, strict=True):
            for name, matrix in part.matrices().items():
                matrix[systems[a], systems[b]] = getattr(better, name)[a, b]
    return sums


def can_resample(corpus: CorpusGrid) -> bool:
    """A person who is alone in a class of a split has no one to be resampled against."""
    if corpus.speakers is None:
        return False
    sizes = corpus.speakers.tested @ np.eye(2)[corpus.speakers.positive.astype(int)]
    return corpus.split_count == 1 or bool((sizes > 1).all())


def resolution(values: np.ndarray) -> float:
    """The smallest step between two of these scores. If all are equal, two figures are trusted."""
    levels = np.sort(values[~np.isnan(values)])
    steps, size = levels[1:] - levels[:-1], float(np.abs(levels).max(initial=0))
    steps = steps[steps > TIE_TOLERANCE * size]
    return float(steps.min()) if len(steps) else (size or 1.0) / 100


def coarseness(gaps: np.ndarray, step: float, of_samples: bool) -> np.ndarray:
    """The least variance of one observation of each gap, where scores move in steps of `step`.

    Each score is rounded to a step. Over new samples, a gap of n steps also means that at least n
    cases were answered differently, and that count varies as McNemar's does.
    """
    rounding = of_independent(np.full(len(gaps), step**2 / 12))
    counted = np.abs(gaps - np.diag(gaps.diagonal())) * step
    return np.fmax(rounding, counted) if of_samples else rounding


def collapse_cost(values: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """What each lost run lacks of its cell's working runs, [system, stratum, run]; else 0.

    A cell with no working run is set against the best one in its stratum.
    """
    working = mean_where(values, ~np.isnan(values) & ~lost)
    working = np.where(np.isnan(working), np.fmax.reduce(working, axis=0), working)
    return np.where(lost, np.fmax(working[..., None] - values, 0), 0 * values)


def seed_deviations(corpus: CorpusGrid, values: np.ndarray) -> np.ndarray:
    """How each run differs from the others on its split.

    From `values` [system, stratum, replicate, ...] to [system, replicate, rest]. They are weighted
    so that their squares sum to the variance that seeds leave in the estimate.
    """
    present = corpus.present[..., None]
    flat = np.where(present, values.reshape(*present.shape[:3], -1), 0)
    counts = corpus.by_split(present, 2)
    flat -= (corpus.by_split(flat, 2) / np.maximum(counts, 1))[:, :, corpus.splits]
    scale = corpus.weights * np.sqrt(counts / np.maximum(counts - 1, 1))[:, :, corpus.splits, 0]
    return np.asarray(np.einsum("abr,abrn->arn", scale, flat))


def _sums(corpus: CorpusGrid, is_collapse: bool) -> Sums:
    between, df = _between(corpus, corpus.values)
    repeated = corpus.split_count < len(corpus.splits)
    within = squares(seed_deviations(corpus, corpus.values)) if repeated else 0 * df
    runs = RunSums(between, df, within, _least(corpus, is_collapse))
    speakers = _speaker_sums(corpus, corpus.speakers) if can_resample(corpus) else None
    share = corpus.test_share
    if not 0 < share < 1:
        share = 1 / max(min(USUAL_FOLDS, corpus.split_count), 2)
    design = Resampling(
        splits=corpus.split_count,
        runs=len(corpus.splits),
        strata=corpus.values.shape[1],
        test_share=share,
        test_to_train=corpus.test_to_train,
        held_out=corpus.speakers is not None and corpus.speakers.held_out,
        has_threshold=corpus.speakers is not None and corpus.speakers.has_threshold,
    )
    return Sums(design, runs, speakers, _half_sums(corpus, is_collapse))


def _between(corpus: CorpusGrid, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance and its degrees of freedom, with each split (else each seed) one observation.

    This gives a paired t interval where systems share their seeds, and Welch's variance where they
    do not.
    """
    seen = corpus.present
    deviations = np.where(seen, values - mean_where(values, seen)[..., None], 0) * corpus.weights
    if corpus.split_count > 1:
        seen, deviations = corpus.by_split(seen, 2) > 0, corpus.by_split(deviations, 2)
    counts = seen.sum(2)
    # A cell with one run borrows the spread of the system's other cells.
    repeated = ((counts > 1) * corpus.cell_weights).sum(1, keepdims=True)
    scale = np.sqrt(counts / np.maximum(counts - 1, 1)) / np.where(repeated > 0, repeated, 1)
    variance = squares((deviations * scale[..., None]).sum(1))
    unknown = repeated[:, 0] == 0
    variance[unknown] = variance[:, unknown] = np.nan
    df = counts.max(1) - 1.0
    return variance, np.minimum(df[:, None], df)


def _least(corpus: CorpusGrid, is_collapse: bool) -> np.ndarray:
    runs = np.maximum(corpus.present.sum((1, 2)), 1)
    if is_collapse:  # binomial, with one collapse and one success added to each system's cells
        counts, added = corpus.present.sum(2), corpus.cell_weights
        rates = (np.nansum(corpus.values, 2) + added) / np.maximum(counts + 2 * added, 1)
        return of_independent((added**2 * rates * (1 - rates) / np.maximum(counts, 1)).sum(1))
    gaps, step = level_gaps(corpus.cell_means), resolution(corpus.values)
    return np.asarray(
        coarseness(gaps, step, corpus.split_count > 1) / np.minimum(runs[:, None], runs)
    )


def _speaker_sums(corpus: CorpusGrid, speakers: Speakers | None) -> SpeakerSums:
    assert speakers is not None
    splits, runs = corpus.split_count, np.bincount(corpus.splits)
    # [system, split, person]
    influence = corpus.by_split(np.einsum("abr,abrn->arn", corpus.weights, speakers.influence), 1)
    tested = corpus.by_split(speakers.tested, 0) > 0
    variances, dfs, split_by_split = [], [], np.zeros(())
    for chosen in (speakers.positive, ~speakers.positive):
        own, members = influence[..., chosen], tested[:, chosen]
        alone = squares(own)
        shared = (squares(own.sum(1)) - alone) * _centring_loss(members, runs)
        variances.append(alone + shared)
        split_by_split = split_by_split + alone
        # Each split spends one degree of freedom on its own mean.
        dfs.append(float(chosen.sum() * (1 - members.any(1).sum() / max(members.sum(), 1))))
    seed_noise = squares(seed_deviations(corpus, speakers.influence))
    explained, passes = seed_noise.copy(), np.inf
    # One unnamed test set may be cross-validation, pooled, on folds that every seed redraws.
    if splits > 1:
        share = corpus.by_split(corpus.weights.sum(1), 1)[..., None]
        explained = squares(influence - share * influence.sum(1, keepdims=True))
        explained *= splits / (splits - 1)
        passes = max(tested.sum() / tested.any(0).sum() / speakers.folds, 1)
    positives, negatives = variances
    tilt = np.abs((corpus.weights * speakers.tilt * ~corpus.lost).sum((1, 2)))
    return SpeakerSums(
        of_positives=positives,
        of_negatives=negatives,
        positives_df=dfs[0],
        negatives_df=dfs[1],
        seed_noise=seed_noise,
        explained=explained,
        split_by_split=split_by_split,
        tilt=np.maximum(tilt[:, None], tilt),
        passes=float(passes),
    )


def _centring_loss(tested: np.ndarray, runs: np.ndarray) -> float:
    """Centring each split on its own mean hides some of what splits share; this factor restores it.

    `tested` is [split, person], and `runs` counts each split's replicates.
    """
    usable = tested.sum(1) > 1
    members, runs = tested[usable].astype(float), runs[usable]
    overlap, sizes = members @ members.T, members.sum(1)
    np.fill_diagonal(overlap, 0)
    kept = overlap * (1 - 1 / sizes - 1 / sizes[:, None] + overlap / np.outer(sizes, sizes))
    weights, scaled = runs / sizes, runs / np.sqrt(sizes * (sizes - 1))
    seen = scaled @ kept @ scaled
    return float(weights @ overlap @ weights / seen) if seen > 0 else 1.0


def _half_sums(corpus: CorpusGrid, is_collapse: bool) -> HalfSums | None:
    if (halves := corpus.halves) is None:
        return None
    systems, strata, draws, _, runs = halves.values.shape
    means = mean_where(halves.values, ~np.isnan(halves.values))
    filled = np.where(np.isnan(halves.values), means[..., None], halves.values)

    def over_strata(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.einsum("ab,ab...->a...", corpus.cell_weights, np.nan_to_num(values)))

    values, flat = over_strata(filled), filled.reshape(systems, strata, -1)
    centres = values.mean(-1)
    cost, half_cost = corpus.values, flat
    if not is_collapse:
        cost = collapse_cost(corpus.values, corpus.lost)
        half_cost = collapse_cost(flat, halves.lost.reshape(flat.shape))
        # The halves' small folds often look collapsed by chance, so they count only for a cell
        # that lost a main run too.
        half_cost = half_cost * corpus.lost.any(2, keepdims=True)
    half_cost = over_strata(half_cost)
    working, working_centres = (
        corpus.values + cost,
        centres + half_cost.reshape(values.shape).mean(-1),
    )

    def apart(centres: np.ndarray) -> np.ndarray:
        return squares((centres[..., 0] - centres[..., 1]) / 2) / draws

    return HalfSums(
        apart=apart(centres),
        draws=draws,
        scatter=squares(values - centres[..., None]) / (2 * draws * runs * max(runs - 1, 1)),
        scatter_df=2 * draws * max(runs - 1, 1),
        cost_between=_between(corpus, cost)[0],
        cost_within=squares(seed_deviations(corpus, cost)),
        cost_in_halves=squares(half_cost - half_cost.mean(1, keepdims=True)) / (flat.shape[2] - 1),
        working_between=_between(corpus, working)[0],
        working_within=squares(seed_deviations(corpus, working)),
        working_apart=apart(working_centres),
    )


def _shared_strata(ran: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each set of strata that is all that some pairs share: the systems, the set, the pairs.

    `ran` is [system, stratum]. Pairs that ran the same strata need no set of their own.
    """
    if ran.shape[1] == 1 or ran.all():
        return
    patterns, counts = np.unique(ran, axis=0), ran.sum(1)
    shared = ran @ ran.T.astype(int)
    unlike = shared < np.maximum(counts[:, None], counts)
    for strata in np.unique((patterns[:, None] & patterns).reshape(-1, ran.shape[1]), axis=0):
        systems = np.flatnonzero(ran[:, strata].all(1))
        among = np.ix_(systems, systems)
        pairs = unlike[among] & (shared[among] == strata.sum())
        if strata.any() and pairs.any():
            yield systems, strata, pairs
