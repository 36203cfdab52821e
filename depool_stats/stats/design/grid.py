"""Runs as arrays that follow the design: system × stratum × replicate, for each corpus.

The systems are what is ranked and the strata are averaged over: architectures and backbones, or
the reverse. A replicate is one seed on one split. A block is one stratum of one corpus, and a cell
is one system in one block.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from depool_stats.stats.design.run_scores import Scores

Factor = Literal["architecture", "backbone"]
OTHER: dict[Factor, Factor] = {"architecture": "backbone", "backbone": "architecture"}


@dataclass(frozen=True, eq=False, repr=False)
class Speakers:
    """Who was tested. A person is a speaker or, where speakers are grouped, a whole group."""

    influence: np.ndarray  # [system, stratum, replicate, person], on the run's score
    # [system, stratum, replicate]: sensitivity less specificity, so how far the score hangs on the
    # threshold. It is 1 for a metric of one class, and 0 for a metric without a threshold.
    tilt: np.ndarray
    tested: np.ndarray  # [replicate, person]
    positive: np.ndarray  # [person]: whether most of their labels are
    worth: float  # how far one more person, on whom two systems differ, could move their difference
    held_out: bool  # there is one named split, so no tested speaker trains a model
    folds: int  # how many folds each run is scored on
    has_threshold: bool  # the metric counts answers, and does not read the probabilities


@dataclass(frozen=True, eq=False, repr=False)
class Halves:
    """The runs in disjoint halves of a corpus, [system, stratum, draw, half, run]."""

    values: np.ndarray
    lost: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class CorpusGrid:
    """One corpus. The four arrays after `strata` are [system, stratum, replicate]."""

    name: str
    strata: np.ndarray  # positions in `Grid.strata`
    values: np.ndarray  # higher is better; NaN where there is no run
    penalised: np.ndarray  # the run failed, and its value is the penalty
    collapsed: np.ndarray  # as the table of runs says
    lost: np.ndarray  # see `Scores.lost`
    penalty: float
    chance: float  # the value of the best answer that ignores the speaker; NaN if unknown
    seeds: np.ndarray  # [replicate], numbered alike in all corpora
    splits: np.ndarray  # [replicate], numbered from 0 and sorted
    test_to_train: float  # NaN where the table does not give the sizes
    test_share: float  # NaN where the table does not give it
    speakers: Speakers | None
    halves: Halves | None
    overlap: dict[str, float] = field(default_factory=dict)  # with other corpora, from 0 to 1

    @cached_property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @cached_property
    def real(self) -> np.ndarray:
        return np.asarray(self.present & ~self.penalised)

    @cached_property
    def ran(self) -> np.ndarray:
        """[system, stratum]: whether the cell has any run."""
        return np.asarray(self.present.any(2))

    @cached_property
    def cell_means(self) -> np.ndarray:
        """[system, stratum]; NaN for a cell that was never run."""
        return mean_where(self.values, self.present)

    @cached_property
    def cell_weights(self) -> np.ndarray:
        """[system, stratum]: equal weights over the cells that each system ran."""
        return np.asarray(self.ran / np.maximum(self.ran.sum(1, keepdims=True), 1))

    @cached_property
    def weights(self) -> np.ndarray:
        """[system, stratum, replicate]: each run's weight in its system's mean over the corpus."""
        runs = np.maximum(self.present.sum(2), 1)
        return np.asarray(self.present * (self.cell_weights / runs)[..., None])

    @cached_property
    def split_count(self) -> int:
        return int(self.splits[-1]) + 1

    def by_split(self, values: np.ndarray, axis: int) -> np.ndarray:
        """Add up the replicates of each split, along that axis."""
        if self.split_count == 1:  # far quicker
            return np.asarray(values.sum(axis, dtype=float, keepdims=True))
        starts = np.searchsorted(self.splits, np.arange(self.split_count))
        return np.add.reduceat(values, starts, axis, dtype=float)

    def without_penalties(self) -> Self:
        if not self.penalised.any():
            return self
        values = np.where(self.penalised, np.nan, self.values)
        return replace(self, values=values, penalised=np.zeros_like(self.penalised))

    def select(self, systems: np.ndarray | slice, strata: np.ndarray | slice) -> Self:
        """Only these systems and strata."""
        return self.rearranged(lambda array: array[systems][:, strata], self.strata[strata])

    def rearranged(self, change: Callable[[np.ndarray], np.ndarray], strata: np.ndarray) -> Self:
        """With `change` applied to every array that starts [system, stratum]."""
        speakers, halves = self.speakers, self.halves
        return replace(
            self,
            strata=strata,
            values=change(self.values),
            penalised=change(self.penalised),
            collapsed=change(self.collapsed),
            lost=change(self.lost),
            speakers=speakers
            and replace(speakers, influence=change(speakers.influence), tilt=change(speakers.tilt)),
            halves=halves and Halves(change(halves.values), change(halves.lost)),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """All corpora. Blocks are in the order of the corpora, then of each one's strata."""

    factor: Factor
    systems: list[str]
    strata: list[str]
    corpora: list[CorpusGrid]
    scores: Scores
    predicted: bool  # the table has each speaker's predictions
    training_share: float  # of a corpus, in one run of a sweep's own folds

    @cached_property
    def block_means(self) -> np.ndarray:
        """[system, block]; NaN for a cell that was never run."""
        return np.concatenate([corpus.cell_means for corpus in self.corpora], axis=1)

    @cached_property
    def block_strata(self) -> np.ndarray:
        return np.concatenate([corpus.strata for corpus in self.corpora])

    @cached_property
    def block_corpora(self) -> np.ndarray:
        sizes = [len(corpus.strata) for corpus in self.corpora]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def strata_run(self) -> np.ndarray:
        """[system, stratum]: whether it ran there, in any corpus."""
        ran = np.zeros((len(self.systems), len(self.strata)), dtype=bool)
        systems, blocks = np.nonzero(~np.isnan(self.block_means))
        ran[systems, self.block_strata[blocks]] = True
        return ran

    @cached_property
    def corpus_means(self) -> np.ndarray:
        """[system, corpus]"""
        return level_means(self.block_means, self.block_corpora)

    @cached_property
    def estimates(self) -> np.ndarray:
        """[system]: the mean over what each one ran, with equal weight for each corpus."""
        return mean_where(self.corpus_means, ~np.isnan(self.corpus_means))

    @cached_property
    def real_runs(self) -> np.ndarray:
        """[system, block]: how many runs have a score of their own, not a penalty."""
        return np.concatenate([corpus.real.sum(2) for corpus in self.corpora], axis=1)

    @property
    def never_finished(self) -> np.ndarray:
        """[system]: whether it has no score of its own."""
        return np.asarray(~self.real_runs.any(1))

    @cached_property
    def penalised(self) -> np.ndarray:
        """[system]: whether any of its values is a penalty."""
        return np.any([corpus.penalised.any((1, 2)) for corpus in self.corpora], axis=0)

    @cached_property
    def repeats(self) -> np.ndarray:
        """[corpus]: in how many of the grid's corpora its speakers are, on average."""
        names = {corpus.name for corpus in self.corpora}
        shared = [
            sum(share for name, share in corpus.overlap.items() if name in names)
            for corpus in self.corpora
        ]
        return 1 + np.array(shared, dtype=float)

    @property
    def distinct_corpora(self) -> float:
        """Corpora with the same speakers count as one."""
        return round(float(np.sum(1 / self.repeats)), 6)

    @property
    def has_halves(self) -> bool:
        return all(corpus.halves is not None for corpus in self.corpora)

    @property
    def common_blocks(self) -> np.ndarray:
        """[block]: whether every system ran there."""
        return np.asarray(~np.isnan(self.block_means).any(0))

    @property
    def comparable(self) -> Self:
        """The blocks over which the systems' means are shown.

        They are those that all systems ran, unless that leaves out most of what any two share.
        """
        shared = (~np.isnan(self.block_means)).sum(0) > 1
        common = self.common_blocks
        return self if common.all() or 2 * common.sum() < max(shared.sum(), 1) else self._common

    @cached_property
    def _common(self) -> Self:
        return self.of_blocks(self.common_blocks)

    @cached_property
    def without_penalties(self) -> Self:
        """As if the runs that failed had never been started."""
        return replace(self, corpora=[corpus.without_penalties() for corpus in self.corpora])

    def as_one_system(self) -> Self:
        """Every cell as a stratum of a single system, for the mean over all of them."""
        corpora = [
            corpus.rearranged(
                lambda array: array.reshape(1, -1, *array.shape[2:]),
                np.tile(corpus.strata, len(self.systems)),
            )
            for corpus in self.corpora
        ]
        return replace(self, systems=["all"], corpora=corpora)

    def of_blocks(self, blocks: np.ndarray) -> Self:
        """Only the blocks that are marked."""
        if blocks.all():
            return self
        ends = np.cumsum([len(corpus.strata) for corpus in self.corpora])
        corpora = [
            corpus if keep.all() else corpus.select(slice(None), keep)
            for corpus, keep in zip(self.corpora, np.split(blocks, ends[:-1]), strict=True)
            if keep.any()
        ]
        return replace(self, corpora=corpora)


def mean_where(values: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """The mean over the last axis of what is kept; NaN where nothing is."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(keep, values, 0).sum(-1) / keep.sum(-1))


def level_means(means: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """From [system, block] to [system, level], for the levels that occur. NaNs are passed over."""
    order = np.argsort(levels, kind="stable")
    starts, means = np.flatnonzero(np.diff(levels[order], prepend=-1)), means[:, order]
    known = ~np.isnan(means)
    sums = np.add.reduceat(np.where(known, means, 0), starts, axis=1)
    with np.errstate(invalid="ignore"):
        return np.asarray(sums / np.add.reduceat(known, starts, axis=1, dtype=int))
