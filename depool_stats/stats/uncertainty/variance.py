"""The one engine: how far estimates and their differences would move under each kind of variation.

`sums` measures, `allowances` assumes, and this module puts the two together. docs/ranking.md has
the formulas.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from depool_stats.stats.design.grid import CorpusGrid, Grid, mean_where
from depool_stats.stats.design.run_scores import TIE_TOLERANCE
from depool_stats.stats.uncertainty import allowances
from depool_stats.stats.uncertainty.intervals import ALPHA, NORMAL_95, Spread, Training, Uncertainty
from depool_stats.stats.uncertainty.joint_test import centring, effective_dimensions, typical_df
from depool_stats.stats.uncertainty.squares import Part, add_up, gaps_over, squares
from depool_stats.stats.uncertainty.sums import (
    SpeakerSums,
    Sums,
    coarseness,
    collapse_cost,
    corpus_sums,
    resolution,
    seed_deviations,
)

# Each includes other seeds. `speakers` is as much of new speakers as the design can tell, and
# `test speakers` leaves out the halves, and so holds the training speakers fixed.
Variation = Literal["seeds", "test speakers", "speakers", "strata", "corpora"]

# Beyond this, a pair matrix for every corpus would take far more memory than the table.
MOST_CACHED_SYSTEMS = 64
_SUMS: WeakKeyDictionary[CorpusGrid, Sums] = WeakKeyDictionary()
_SHARED_SEEDS: WeakKeyDictionary[Grid, Part] = WeakKeyDictionary()
_POOLED: WeakKeyDictionary[Grid, tuple[float, float]] = WeakKeyDictionary()
_FOUND: WeakKeyDictionary[Grid, dict[Variation, Uncertainty]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Variances:
    """Of a mean over one corpus or several. All but `main` are None without the halves."""

    main: Part
    by_collapse: Part | None = None  # `main` plus each of Hoeffding's bounds
    by_quality: Part | None = None
    halves: Part | None = None
    scatter: Part | None = None  # of the runs inside each half


def uncertainty(grid: Grid, variation: Variation) -> Uncertainty:
    """Pair matrices: each system's estimate on the diagonal, and a minus b off it."""
    if variation == "speakers" and not grid.has_halves:
        variation = "test speakers"
    found = _FOUND.setdefault(grid, {})
    if variation not in found:
        if variation in ("strata", "corpora"):
            found[variation] = _across(grid, variation)
        else:
            each = (variances(sums, variation, grid) for sums in all_sums(grid))
            found[variation] = within_corpora(grid, each, variation)
    return found[variation]


def all_sums(grid: Grid) -> Iterable[Sums]:
    """Each corpus's sums of squares."""
    for corpus in grid.corpora:
        sums = _SUMS.get(corpus) or corpus_sums(corpus, grid.scores.is_collapse)
        if len(grid.systems) <= MOST_CACHED_SYSTEMS or len(grid.corpora) == 1:
            _SUMS[corpus] = sums
        yield sums


def variances(sums: Sums, variation: Variation, grid: Grid) -> Variances:
    """From what one corpus shows to what would happen to its estimates."""
    runs, halves = sums.runs, sums.halves if variation == "speakers" else None
    main = Part(np.maximum(runs.between, runs.least), runs.df)
    if variation != "seeds" and sums.speakers is not None:
        main = _with_speakers(sums, sums.speakers, halves is not None)
    elif (
        variation != "seeds" and sums.design.splits > 1 and not (halves and grid.scores.is_collapse)
    ):
        main = _nadeau_bengio(sums, main, grid.scores.is_collapse)
    if halves is None:
        return Variances(main)

    # Hoeffding: of what training speakers do to one model, at most the share that trains it lasts
    # through all splits. The rest shows as spread between splits, which so bounds what lasts.
    odds, splits = grid.training_share / (1 - grid.training_share), sums.design.splits

    def of_collapse(seed_noise_taken_out: float) -> np.ndarray:
        seeds = seed_noise_taken_out * halves.cost_within
        in_halves = halves.cost_in_halves - sums.design.runs * seeds
        return np.asarray(odds * np.maximum(splits * (halves.cost_between - seeds), in_halves))

    excess = runs.between - runs.within
    if sums.speakers is not None:
        doubt = allowances.EVIDENCE_FOR_UNSTEADY_MODELS * np.sqrt(2 / np.maximum(runs.df, 1))
        tilted = np.interp(sums.speakers.tilt, allowances.TILTED_BETWEEN, (0, 1))
        excess = runs.between - sums.speakers.explained * (1 + doubt) * (1 - tilted)
        excess -= np.maximum(runs.within - sums.speakers.seed_noise, 0)
    of_quality = np.maximum(odds * splits * excess, of_collapse(allowances.COLLAPSE_BY_SPLIT))
    if sums.speakers is not None:
        by_splits, by_halves = pooled_excess(grid)
        of_quality = np.maximum(of_quality, odds * splits * by_splits * sums.speakers.explained)
        # The halves show half the variance of one half, and the whole varies no more than that.
        of_quality = np.maximum(of_quality, 2 * by_halves * main.variance)
    bounds = (
        Part(np.maximum(each, 0), runs.df)
        for each in (of_collapse(allowances.SEED_NOISE_TRUSTED), of_quality)
    )
    by_collapse, by_quality = (add_up([main, bound]) for bound in bounds)
    scatter = Part(halves.scatter, halves.scatter_df)
    return Variances(main, by_collapse, by_quality, Part(halves.apart, halves.draws), scatter)


def pooled_excess(grid: Grid) -> tuple[float, float]:
    """How far the models' quality varies beyond their test speakers' noise, over all pairs.

    The two figures are the excess between splits and between halves, as multiples of what is
    expected there. Collapse is left out, since each pair has its own bound for that.
    """
    if grid not in _POOLED:
        totals, pairs = np.zeros(7), np.triu_indices(len(grid.systems), int(len(grid.systems) > 1))
        for sums in all_sums(grid):
            if (speakers := sums.speakers) and (halves := sums.halves):
                matrices = [
                    halves.working_between - speakers.explained,
                    halves.working_within - speakers.seed_noise,
                    speakers.explained,
                    halves.working_apart,
                    _with_speakers(sums, speakers, checked_by_halves=True).variance,
                ]
                dfs = np.array([sums.design.splits - 1, halves.draws]) * max(
                    len(grid.systems) - 1, 1
                )
                totals += [*(np.nansum(matrix[pairs]) for matrix in matrices), *dfs]
        between, by_seed, explained, apart, expected, *dfs = totals
        ratios = np.array([between - max(by_seed, 0), apart - expected]) / np.maximum(
            [explained, expected], 1e-300
        )
        by_splits, by_halves = np.maximum(ratios - allowances.POOLED_DOUBT / np.maximum(dfs, 1), 0)
        _POOLED[grid] = (by_splits if explained else 0.0, by_halves if expected else 0.0)
    return _POOLED[grid]


def _with_speakers(sums: Sums, speakers: SpeakerSums, checked_by_halves: bool) -> Part:
    """The bootstrap over test speakers, the allowance for their reuse, and whole runs' excess."""
    reuse = allowances.REUSE_ONE_SPLIT
    if not sums.design.held_out:
        first, most = allowances.REUSE_ONE_PASS, allowances.REUSE_MANY_PASSES
        if checked_by_halves:
            first = allowances.REUSE_ONE_PASS_WITH_HALVES
            most = allowances.REUSE_MANY_PASSES_WITH_HALVES
            if sums.design.strata > 1:
                first = allowances.REUSE_ONE_PASS_OVER_STRATA
        if not sums.design.has_threshold:
            first += allowances.REUSE_WITHOUT_THRESHOLD
        reuse = most - (most - first) / speakers.passes
    # What another seed would redraw does not come back in the other folds.
    tested = np.maximum(speakers.tested, 1e-300)
    factor = 1 + reuse * np.sqrt(np.clip(1 - speakers.seed_noise / tested, 0, 1))
    return add_up(
        [
            Part(np.maximum(speakers.of_positives, 0) * factor, speakers.positives_df),
            Part(np.maximum(speakers.of_negatives, 0) * factor, speakers.negatives_df),
            Part(np.maximum(sums.runs.between - speakers.explained, 0), sums.runs.df),
        ]
    )


def _nadeau_bengio(sums: Sums, splits: Part, is_collapse: bool) -> Part:
    """From the variance between splits, taken as independent, to that for other test samples.

    Nadeau and Bengio add test size over training size times the variance of one split. Folds that
    train each other need 4/3 of that after one pass over the sample, and twice it after many.
    Whether a run collapses is partly the toss of a coin, which more seeds do average out.
    """
    share = sums.design.test_share
    ratio = share / (1 - share) * (2 - 2 / 3 / max(sums.design.splits * share, 1))
    lasting = splits.variance
    if is_collapse:
        lasting = np.maximum(lasting - allowances.SEED_NOISE_TRUSTED * sums.runs.within, 0)
    added = np.fmax(ratio, sums.design.test_to_train) * (sums.runs.df + 1) * lasting
    return Part(splits.variance + added, splits.df)


def over_corpora(grid: Grid, each: Iterable[Variances], shared: Iterable[np.ndarray]) -> Variances:
    """The variances of the mean over the corpora; `shared` marks the entries that each counts in.

    Speakers who are in several corpora make those corpora's errors one and the same.
    """
    totals: dict[str, Part] = {}
    count = weight = squared_weight = np.zeros(())
    for found, counts, repeats in zip(each, shared, grid.repeats, strict=True):
        for name, part in vars(found).items():
            if part is not None:
                part = Part(np.where(counts, part.variance, 0) * repeats, part.df / repeats)
                totals[name] = add_up([totals[name], part]) if name in totals else part
        count = count + counts
        if found.halves is not None and found.by_collapse is not None:
            # The halves' own variances are too rough to tell which corpora dominate their sum.
            size = np.where(counts, found.by_collapse.variance, 0) * repeats
            weight = weight + size
            squared_weight = squared_weight + size**2 * repeats / found.halves.df
    if "halves" in totals:
        df = np.divide(
            weight**2, squared_weight, out=np.ones_like(weight), where=squared_weight > 0
        )
        totals["halves"] = Part(totals["halves"].variance, df)
    scale = 1 / np.where(count > 0, count, np.nan) ** 2
    return Variances(
        **{
            name: Part(part.variance * scale, np.maximum(part.df, 1))
            for name, part in totals.items()
        }
    )


def within_corpora(
    grid: Grid, each: Iterable[Variances], variation: Variation, more: float = 1, size: float = 1
) -> Uncertainty:
    """With these corpora held fixed. In plans, `more` and `size` multiply seeds and speakers."""
    ran = ~np.isnan(grid.corpus_means.T)
    found = over_corpora(grid, each, (np.outer(own, own) for own in ran))
    floor = unseen_collapse(grid, more)
    if variation != "seeds":
        floor = np.maximum(floor, unseen_speakers(grid) / size)
    seeds = averaged(shared_seeds(grid), more)

    def spread(part: Part) -> Spread:
        total = add_up([part, seeds])
        return Spread(total.variance, np.maximum(total.df, 1), floor)

    gap = gaps_over(grid.block_means, grid.block_corpora).mean
    if not (found.halves and found.by_collapse and found.by_quality and found.scatter):
        return Uncertainty(gap, spread(found.main))
    collapse_gap = gap if grid.scores.is_collapse else _explained_by_collapse(grid, gap)
    main, halves = spread(found.main), Spread(found.halves.variance, found.halves.df)
    # Splits and the runs inside the halves both show which systems vary most.
    dfs = typical_df(main.df), typical_df(found.scatter.df)
    shape = Part(main.variance * dfs[0] + found.scatter.variance * dfs[1], sum(dfs))
    training = Training(
        half_gap=_gaps(grid, half_means(grid)),
        halves=_pooled(halves, shape),
        halves_alone=_not_by_luck(halves, found.scatter),
        shape=Spread(shape.variance, shape.df),
        by_collapse=spread(found.by_collapse),
        by_quality=spread(found.by_quality),
        collapse_gap=collapse_gap,
    )
    return Uncertainty(gap, main, training)


def _not_by_luck(halves: Spread, scatter: Part) -> Spread:
    """Halves can agree more closely than their own runs allow, as when each holds one speaker who
    makes a system collapse. The mean of two halves has half the variance of one.
    """
    least = allowances.LEAST_SCATTER_OF_HALVES * scatter.variance / 2
    pairs = np.triu_indices(len(least), 1)
    if np.nansum(least[pairs]) > np.nansum(halves.variance[pairs]):
        return Spread(least, halves.df)
    return halves


def _pooled(halves: Spread, shape: Part) -> Spread:
    """Many systems give the halves the degrees of freedom that one pair lacks.

    The halves' variance over all pairs is shared out in proportion to `shape`. A pair whose own
    halves lie further apart keeps its own.
    """
    count = len(halves.variance)
    if count < 3 or np.isnan(shape.variance).any():
        return halves
    pairs = ~np.eye(count, dtype=bool)
    share = shape.variance * halves.variance[pairs].sum() / max(shape.variance[pairs].sum(), 1e-300)
    dimensions = effective_dimensions(shape.variance, float(shape.df), centring(count))
    variance = np.where(pairs, np.maximum(share, halves.variance), halves.variance)
    return Spread(variance, np.where(pairs, dimensions, 1) * halves.df)


def half_means(grid: Grid) -> np.ndarray:
    """[system, block]: the mean of the runs in the halves, for the cells that have main runs."""
    values = [c.halves.values.reshape(*c.cell_means.shape, -1) for c in grid.corpora if c.halves]
    means = np.concatenate([mean_where(own, ~np.isnan(own)) for own in values], axis=1)
    return np.where(np.isnan(grid.block_means), np.nan, means)


def averaged(part: Part, more: float) -> Part:
    """Over `more` times as many independent observations."""
    return Part(part.variance / more, (np.asarray(part.df) + 1) * more - 1)


def shared_seeds(grid: Grid) -> Part:
    """A seed that favours a system on every split and corpus, as a shared initialisation can."""
    if grid not in _SHARED_SEEDS:
        _SHARED_SEEDS[grid] = _shared_seeds(grid)
    return _SHARED_SEEDS[grid]


def _shared_seeds(grid: Grid) -> Part:
    used = np.bincount(np.concatenate([corpus.seeds for corpus in grid.corpora]))
    total, separate = np.zeros((len(used), len(grid.systems))), np.zeros((len(grid.systems),) * 2)
    for corpus, repeats in zip(grid.corpora, grid.repeats, strict=True):
        if used.max() > 1 and corpus.split_count < len(corpus.splits):
            own = seed_deviations(corpus, corpus.values)[..., 0]
            np.add.at(total, corpus.seeds, own.T)
            separate += squares(own) * repeats
    excess = np.maximum(squares(total.T) - separate, 0) / len(grid.corpora) ** 2
    return Part(excess, max((used > 1).sum() - 1, 1))


def unseen_rate(runs: np.ndarray | float) -> np.ndarray:
    """The highest rate of collapse that so many runs could miss, one time in twenty."""
    return np.asarray(1 - ALPHA ** (1 / np.maximum(runs, 1)))


def unseen_collapse(grid: Grid, times_the_runs: float = 1) -> np.ndarray:
    """Once any run has collapsed: a standard error with room for each system's unseen rate."""
    runs, scores = grid.real_runs.sum(1), grid.scores
    fall = grid.estimates - scores.collapse_value
    # One that collapsed every time may also work now and then.
    lost = sum((corpus.present & corpus.lost).sum((1, 2)) for corpus in grid.corpora)
    always = (np.abs(fall) <= TIE_TOLERANCE * np.abs(grid.estimates)) | (lost == runs)
    fall[always] = np.nanmax(scores.values) - scores.collapse_value
    room = unseen_rate(runs * times_the_runs) * np.fmax(fall, 0) / NORMAL_95
    return np.asarray(np.maximum(room[:, None], room))


def unseen_speakers(grid: Grid) -> float:
    """The rule of three: agreement on every tested speaker is not agreement on all speakers."""
    worth = [corpus.speakers.worth for corpus in grid.corpora if corpus.speakers]
    return 3 * max(worth, default=0) / grid.distinct_corpora / NORMAL_95


def _across(grid: Grid, variation: Variation) -> Uncertainty:
    """With the strata or the corpora as a sample from many: a paired t interval over them."""
    of_corpora = variation == "corpora"
    gaps = gaps_over(grid.block_means, grid.block_corpora if of_corpora else grid.block_strata)
    levels = np.where(gaps.levels > 0, gaps.levels, np.nan)
    step = resolution(grid.scores.values)
    if grid.scores.is_collapse:  # a rate moves in steps of one of its runs
        step /= np.median(grid.real_runs.sum(1) / np.maximum(gaps.levels.diagonal(), 1))
    least = coarseness(gaps.mean, step, of_corpora) / levels
    if not of_corpora:
        spread = Spread(np.maximum(gaps.variance, least), levels - 1, unseen_collapse(grid))
        return Uncertainty(gaps.mean, spread)
    distinct = levels * grid.distinct_corpora / len(grid.corpora)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.maximum(gaps.variance, least) * (levels - 1) / (distinct - 1)
    between = Part(np.where(distinct >= 2, variance, np.nan), distinct - 1)
    total, within = add_up([between, shared_seeds(grid)]), uncertainty(grid, "test speakers").spread
    # A few corpora can agree by luck more closely than their own noise allows.
    floor = np.fmax(within.floor, np.sqrt(within.variance))
    return Uncertainty(gaps.mean, Spread(total.variance, total.df, floor))


def _gaps(grid: Grid, means: np.ndarray) -> np.ndarray:
    return gaps_over(means, grid.block_corpora).mean


def _explained_by_collapse(grid: Grid, gap: np.ndarray) -> np.ndarray:
    """The part of each gap that would go if both systems collapsed at their mean rate.

    A better system loses more by each collapse, so equal costs can hide unequal rates.
    """

    def mean_gaps(values: Iterable[np.ndarray]) -> np.ndarray:
        means = [mean_where(own, c.present) for own, c in zip(values, grid.corpora, strict=True)]
        return _gaps(grid, np.concatenate(means, axis=1))

    cost = mean_gaps(collapse_cost(corpus.values, corpus.lost) for corpus in grid.corpora)
    rates = mean_gaps(corpus.lost.astype(float) for corpus in grid.corpora).diagonal()
    mean_rate = (rates[:, None] + rates) / 2 - np.diag(rates)
    return np.asarray(mean_rate * (gap + cost) - cost)
