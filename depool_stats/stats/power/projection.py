"""The uncertainty that the same design would have with more seeds, speakers or corpora.

`more` multiplies the seeds, and `size` the speakers or corpora. Each corpus's sums of squares are
scaled to the larger study, and then go through the ranking's own engine.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

import numpy as np

from depool_stats.splits import MOST_HALVINGS, SEEDS_PER_HALVING
from depool_stats.stats.design.grid import CorpusGrid
from depool_stats.stats.uncertainty.allowances import PLANNED_LASTING, PLANNED_SEED_NOISE
from depool_stats.stats.uncertainty.intervals import Spread, Uncertainty
from depool_stats.stats.uncertainty.question import Question
from depool_stats.stats.uncertainty.scope import Reach
from depool_stats.stats.uncertainty.squares import Part, add_up
from depool_stats.stats.uncertainty.sums import RunSums, SpeakerSums, Sums, can_resample
from depool_stats.stats.uncertainty.variance import (
    Variances,
    Variation,
    all_sums,
    averaged,
    shared_seeds,
    uncertainty,
    unseen_collapse,
    variances,
    within_corpora,
)


@dataclass(frozen=True, eq=False)
class Projection:
    question: Question
    _within_by_seeds: dict[float, np.ndarray] = field(default_factory=dict, init=False)

    @cached_property
    def seeds(self) -> int:
        """Of a typical cell; a seed that is run on several folds counts once."""
        corpora = self.question.grid.corpora
        counts = [len(np.unique(c.seeds[cell])) for c in corpora for cell in c.present[:, 0]]
        return int(np.median([count for count in counts if count]))

    @property
    def assumes_seed_noise(self) -> bool:
        return any(can_resample(c) and not _repeats_splits(c) for c in self.question.grid.corpora)

    @cached_property
    def reach(self) -> Reach:
        return self.question.scope.reach

    @property
    def can_grow(self) -> bool:
        """Whether the verdict is about a sample that could be larger."""
        return self.reach != Reach.SEEDS

    def grown(self, size: float) -> tuple[int | None, int | None]:
        """The tested speakers or the corpora that a size stands for."""
        grid = self.question.grid
        if self.reach == Reach.CORPORA:
            return None, ceil(len(grid.corpora) * size)
        tested = [len(corpus.speakers.positive) for corpus in grid.corpora if corpus.speakers]
        if len(tested) < len(grid.corpora):
            return None, None
        return ceil(round(np.sum(tested / grid.repeats) * size, 6)), None

    def at(self, seeds: float, size: float) -> Uncertainty:
        grid, more = self.question.grid, seeds / self.seeds
        if self.reach != Reach.CORPORA:
            return self._within(self.question.variation, more, size)
        if more == size == 1:
            return uncertainty(grid, "corpora")
        if more not in self._within_by_seeds:  # which takes a pass over all the corpora
            self._within_by_seeds[more] = self._within("test speakers", more, 1).spread.variance
        now, shared = uncertainty(grid, "corpora"), shared_seeds(grid)
        redrawn = np.nan_to_num(uncertainty(grid, "seeds").spread.variance)
        across = np.maximum(now.spread.variance - redrawn, 0) + (redrawn - shared.variance) / more
        ran = (~np.isnan(grid.corpus_means)).astype(float)
        both_ran = ran @ ran.T * grid.distinct_corpora / len(grid.corpora)
        corpora = Part(across / size, size * both_ran - 1)
        total, within = add_up([corpora, averaged(shared, more)]), self._within_by_seeds[more]
        floor = np.fmax(unseen_collapse(grid, more * size), np.sqrt(within / size))
        return Uncertainty(now.gap, Spread(total.variance, total.df, floor))

    def _within(self, variation: Variation, more: float, size: float) -> Uncertainty:
        grid = self.question.grid
        if variation == "speakers" and not grid.has_halves:
            variation = "test speakers"
        each = (
            self._corpus(corpus, sums, variation, more, size)
            for corpus, sums in zip(grid.corpora, all_sums(grid), strict=True)
        )
        return within_corpora(grid, each, variation, more, size)

    def _corpus(
        self, corpus: CorpusGrid, sums: Sums, variation: Variation, more: float, size: float
    ) -> Variances:
        now = variances(sums, variation, self.question.grid)
        if more == size == 1:
            return now
        if sums.speakers is not None and variation != "seeds":
            sums = _with_predictions(corpus, sums, sums.speakers, more, size)
        else:
            sums = _runs_alone(sums, more, size)
        later = variances(sums, variation, self.question.grid)
        if not (now.halves and now.by_collapse and now.by_quality):
            return later
        # What training speakers do falls only with more of them; more seeds measure it better.
        by_collapse, by_quality = (
            add_up([later.main, Part((bound.variance - now.main.variance) / size, sums.runs.df)])
            for bound in (now.by_collapse, now.by_quality)
        )
        draws = max(now.halves.df, min(self.seeds * more // SEEDS_PER_HALVING, MOST_HALVINGS))
        halves = Part(later.main.variance, draws)
        return replace(later, by_collapse=by_collapse, by_quality=by_quality, halves=halves)


def _repeats_splits(corpus: CorpusGrid) -> bool:
    return bool(corpus.present.sum(2).max() > corpus.split_count)


def _runs_alone(sums: Sums, more: float, size: float) -> Sums:
    """Each further seed brings a split of its own, unless all share one."""
    splits = sums.design.splits * more if sums.design.splits > 1 else 1
    runs = sums.runs.map(lambda matrix: matrix / (more * size))
    runs = replace(runs, df=(sums.runs.df + 1) * more - 1)
    return replace(sums, design=replace(sums.design, splits=splits), runs=runs)


def _with_predictions(
    corpus: CorpusGrid, sums: Sums, now: SpeakerSums, more: float, size: float
) -> Sums:
    """Seed noise falls with the seeds, a split's own with the splits, and all with `size`."""
    repeated, tested = _repeats_splits(corpus), np.maximum(now.tested, 0)
    noise = now.seed_noise if repeated else PLANNED_SEED_NOISE * now.split_by_split
    noise = np.minimum(noise, tested)
    steady, passes, more_splits, more_tested = tested - noise, now.passes, more, 1.0
    if (splits := corpus.split_count) > 1:
        # A sweep trains each split twice before it redraws the folds.
        folds = (corpus.speakers.folds if corpus.speakers else 1) / sums.design.test_share
        later = splits * more if repeated else max(min(splits * more, folds), splits * more / 2)
        more_splits = max(later / splits, 1)
        per_run = sums.design.test_share
        more_tested = max(min(later * per_run, 1) / min(splits * per_run, 1), 1)
        passes *= max(later / folds, 1) / max(splits / folds, 1)
        # What splits share shows where a speaker is tested by several of them.
        tests = splits * per_run
        lasting = PLANNED_LASTING * steady
        if now.passes >= 2:
            lasting = np.clip((tested - now.split_by_split) / (1 - 1 / tests), 0, steady)
        steady = lasting / more_tested + (steady - lasting) / more_splits
    shrunk = (steady + noise / more) / size / np.maximum(tested, 1e-300)
    speakers = replace(
        now,
        of_positives=now.of_positives * shrunk,
        of_negatives=now.of_negatives * shrunk,
        positives_df=now.positives_df * size * more_tested,
        negatives_df=now.negatives_df * size * more_tested,
        seed_noise=noise / more / size,
        explained=0 * now.explained,
        passes=passes,
    )
    # Up to its own sampling error, the excess of whole runs is the test speakers' noise again.
    excess = np.maximum(sums.runs.between - now.explained, 0)
    by_luck = np.minimum(excess, now.explained * np.sqrt(2 / np.maximum(sums.runs.df, 1)))
    between = (by_luck / size + excess - by_luck) / more
    df = (sums.runs.df + 1) * more_splits - 1
    return replace(sums, runs=RunSums(between, df, 0 * between, 0 * between), speakers=speakers)
