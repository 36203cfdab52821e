"""The uncertainty that the same design would have with more seeds, speakers or corpora."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

import numpy as np

from depool_stats.stats.design.grid import CorpusGrid, Grid
from depool_stats.stats.uncertainty.intervals import Uncertainty
from depool_stats.stats.uncertainty.speakers import (
    USUAL_FOLDS,
    SpeakerSums,
    has_speaker_sums,
    nadeau_bengio,
    speaker_sums,
    tested_share,
)
from depool_stats.stats.uncertainty.squares import Part, add_up
from depool_stats.stats.uncertainty.variance import (
    headline,
    shared_seeds,
    uncertainty,
    unseen_collapse,
    unseen_speakers,
    within_corpus,
)
from depool_stats.stats.wording.scope import reaches_speakers

# What a small study cannot measure, at the values of simulated learners: the share of the test
# speakers' variance that is seed noise, and of the rest the share that redrawn folds would keep.
ASSUMED_SEED_NOISE = 0.5
ASSUMED_LASTING = 0.6


@dataclass(frozen=True, eq=False)
class Projection:
    grid: Grid
    _variances: dict[float, np.ndarray] = field(default_factory=dict, init=False)

    @cached_property
    def seeds(self) -> int:
        """Of a typical cell; a seed that is run on several folds counts once."""
        counts = [
            len(np.unique(corpus.seeds[cell]))
            for corpus in self.grid.corpora
            for cell in corpus.present[:, 0]
        ]
        return int(np.median(counts))

    @property
    def assumes_seed_noise(self) -> bool:
        return any(has_speaker_sums(c) and not _repeats_splits(c) for c in self.grid.corpora)

    @property
    def can_grow(self) -> bool:
        """Whether the table tells what a larger sample would do."""
        return headline(self.grid) == "corpora" or reaches_speakers(self.grid)

    def grown(self, size: float) -> tuple[int | None, int | None]:
        """The tested speakers or the corpora that a size stands for."""
        corpora = self.grid.corpora
        if headline(self.grid) == "corpora":
            return None, ceil(len(corpora) * size)
        tested = [len(corpus.speakers.positive) for corpus in corpora if corpus.speakers]
        return ceil(sum(tested) * size) if len(tested) == len(corpora) else None, None

    def at(self, seeds: float, size: float) -> Uncertainty:
        """`size` multiplies the speakers, or the corpora where the verdict covers other corpora."""
        grid, more = self.grid, seeds / self.seeds
        if headline(grid) != "corpora":
            return self._within(more, size)
        if more not in self._variances:  # within the corpora, which takes a pass over all of them
            self._variances[more] = self._within(more, 1).variance
        now, later = uncertainty(grid, "corpora"), self._variances[more]
        redrawn = np.nan_to_num(uncertainty(grid, "seeds").variance)
        shared = shared_seeds(grid).variance
        across = np.maximum(now.variance - redrawn, 0) + (redrawn - shared) / more
        total = add_up(
            [Part(across / size, size * len(grid.corpora) - 1), self._shared_seeds(more)]
        )
        floor = np.fmax(unseen_collapse(grid, more * size), np.sqrt(later / size))
        return Uncertainty(total.variance, total.df, floor)

    def _within(self, more: float, size: float) -> Uncertainty:
        total = add_up(_projected(corpus, more, size) for corpus in self.grid.corpora)
        total = add_up([total.times(len(self.grid.corpora) ** -2), self._shared_seeds(more)])
        floor = np.maximum(unseen_collapse(self.grid, more), unseen_speakers(self.grid) / size)
        return Uncertainty(total.variance, total.df, floor)

    def _shared_seeds(self, more: float) -> Part:
        return _averaged(shared_seeds(self.grid), more)


def _projected(corpus: CorpusGrid, more: float, size: float) -> Part:
    if not has_speaker_sums(corpus):
        return _runs_alone(corpus, more, size)
    now = corpus.cached("speaker sums", lambda: speaker_sums(corpus))
    return _with_predictions(corpus, now, more, size)


def _averaged(part: Part, more: float) -> Part:
    """Over `more` times as many independent observations."""
    return Part(part.variance / more, (np.asarray(part.df) + 1) * more - 1)


def _repeats_splits(corpus: CorpusGrid) -> bool:
    return bool(corpus.present.sum(2).max() > corpus.split_count)


def _runs_alone(corpus: CorpusGrid, more: float, size: float) -> Part:
    runs = within_corpus(corpus, speakers=False)
    if corpus.split_count == 1:
        return _averaged(runs, more)
    splits = _averaged(runs, more).times(1 / size)
    return nadeau_bengio(splits, corpus.split_count * more, corpus)


def _with_predictions(corpus: CorpusGrid, now: SpeakerSums, more: float, size: float) -> Part:
    if more == size == 1:
        return now.total()
    repeated = _repeats_splits(corpus)
    noise = now.seed_noise if repeated else ASSUMED_SEED_NOISE * now.split_by_split
    noise = np.minimum(noise, now.tested)
    steady, passes, more_splits, more_tested = now.tested - noise, now.passes, 1.0, 1.0
    if corpus.split_count > 1:
        # A sweep trains each split twice before it redraws the folds.
        splits, a_split_a_seed = corpus.split_count, len(set(corpus.seeds)) == len(corpus.seeds)
        folds = USUAL_FOLDS if a_split_a_seed else 1 / tested_share(corpus)
        later = splits * more if repeated else max(min(splits * more, folds), splits * more / 2)
        more_splits = max(later / splits, 1)
        more_tested = max(min(later, folds) / min(splits, folds), 1)
        passes *= more_splits / more_tested
        lasting = ASSUMED_LASTING * steady
        if now.passes >= 2:
            lasting = np.clip((now.tested - now.split_by_split) / (1 - 1 / now.passes), 0, steady)
        steady = lasting / more_tested + (steady - lasting) / more_splits
    tested = (steady + noise / more) / size
    shrunk = np.divide(tested, now.tested, out=np.zeros_like(tested), where=now.tested > 0)
    # Up to its own sampling error, the excess of whole runs is the test speakers' noise again.
    excess = now.whole_runs
    chance = np.minimum(excess.variance, now.split_by_split * np.sqrt(2 / np.maximum(excess.df, 1)))
    runs = (chance / size + excess.variance - chance) / more
    runs_df = (np.asarray(excess.df) + 1) * (more_splits if corpus.split_count > 1 else more) - 1
    return replace(
        now,
        by_class=[Part(p.variance * shrunk, p.df * size * more_tested) for p in now.by_class],
        seed_noise=noise / more / size,
        whole_runs=Part(runs, runs_df),
        collapse=Part(now.collapse.variance / size, now.collapse.df * more),
        passes=passes,
    ).total()
