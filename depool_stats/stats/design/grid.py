"""Runs as arrays that follow the design: system × stratum × replicate, for each corpus.

The systems are what is ranked and the strata are averaged over: architectures and backbones, or
the reverse. A replicate is one seed on one split.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import numpy as np

from depool_stats.stats.design.run_scores import Scores

Factor = Literal["architecture", "backbone"]
OTHER: dict[Factor, Factor] = {"architecture": "backbone", "backbone": "architecture"}
# With more, a matrix of all pairs for every corpus would take far more memory than the table.
MOST_CACHED_SYSTEMS = 64
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False, repr=False)
class Speakers:
    influence: np.ndarray  # [system, stratum, replicate, speaker]
    tested: np.ndarray  # [replicate, speaker]
    positive: np.ndarray  # [speaker]
    metric: str
    held_out: bool  # there is one named split, so no tested speaker trains a model


@dataclass(frozen=True, eq=False, repr=False)
class CorpusGrid:
    name: str
    strata: np.ndarray  # positions in `Grid.strata`
    values: np.ndarray  # [system, stratum, replicate]; NaN where there is no run
    penalised: np.ndarray  # the value stands in for a run that failed or a cell that was skipped
    collapsed: np.ndarray
    diverged: np.ndarray
    penalty: float
    seeds: np.ndarray  # [replicate], numbered alike in all corpora
    splits: np.ndarray  # [replicate], numbered from 0 and sorted
    test_to_train: float  # NaN where the table does not give the sizes
    test_share: float  # NaN where the table does not give it
    speakers: Speakers | None
    cache: dict[Any, Any] = field(default_factory=dict, init=False)

    @cached_property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @cached_property
    def real(self) -> np.ndarray:
        return np.asarray(self.present & ~self.penalised)

    @property
    def broken(self) -> np.ndarray:
        return np.asarray(self.present & (self.collapsed | self.diverged))

    @cached_property
    def cell_means(self) -> np.ndarray:
        return mean_where(self.values, self.present)

    @cached_property
    def weights(self) -> np.ndarray:
        """Of each run, in its system's mean over the corpus."""
        return np.asarray(self.present / (self.present.sum(2, keepdims=True) * len(self.strata)))

    @cached_property
    def split_count(self) -> int:
        return int(self.splits[-1]) + 1

    def cached(self, key: object, compute: Callable[[], Result]) -> Result:
        """For results about every pair, which are kept only while the systems are few."""
        found: Result = self.cache[key] if key in self.cache else compute()
        if len(self.values) <= MOST_CACHED_SYSTEMS:
            self.cache[key] = found
        return found

    def by_split(self, values: np.ndarray, axis: int) -> np.ndarray:
        """Add up the replicates of each split."""
        starts = np.searchsorted(self.splits, np.arange(self.split_count))
        return np.add.reduceat(values, starts, axis, dtype=float)

    def without_penalties(self) -> Self:
        """Only where every cell has a real run."""
        values = np.where(self.penalised, np.nan, self.values)
        return replace(self, values=values, penalised=np.zeros_like(self.penalised))

    def select(self, systems: np.ndarray | slice, strata: np.ndarray | slice) -> Self:
        speakers = self.speakers
        if speakers is not None:
            speakers = replace(speakers, influence=speakers.influence[systems][:, strata])
        return replace(
            self,
            strata=self.strata[strata],
            values=self.values[systems][:, strata],
            penalised=self.penalised[systems][:, strata],
            collapsed=self.collapsed[systems][:, strata],
            diverged=self.diverged[systems][:, strata],
            speakers=speakers,
        )


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """Every system has a value in every block (one stratum of one corpus)."""

    factor: Factor
    systems: list[str]
    strata: list[str]
    corpora: list[CorpusGrid]
    scores: Scores
    cache: dict[Any, Any] = field(default_factory=dict, init=False)

    @cached_property
    def block_means(self) -> np.ndarray:
        """[system, block]"""
        return np.concatenate([corpus.cell_means for corpus in self.corpora], axis=1)

    @cached_property
    def block_strata(self) -> np.ndarray:
        return np.concatenate([corpus.strata for corpus in self.corpora])

    @cached_property
    def block_corpora(self) -> np.ndarray:
        sizes = [len(corpus.strata) for corpus in self.corpora]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def corpus_means(self) -> np.ndarray:
        """[system, corpus]"""
        return np.stack([corpus.cell_means.mean(1) for corpus in self.corpora], axis=1)

    @cached_property
    def stratum_means(self) -> np.ndarray:
        """[system, stratum], for the strata that some corpus has."""
        members = self.block_strata[:, None] == np.unique(self.block_strata)
        return np.asarray(self.block_means @ members / members.sum(0))

    @cached_property
    def estimates(self) -> np.ndarray:
        return np.asarray(self.corpus_means.mean(1))

    @cached_property
    def real_runs(self) -> np.ndarray:
        """[system, block]: runs that stand for themselves."""
        return np.concatenate([corpus.real.sum(2) for corpus in self.corpora], axis=1)

    @cached_property
    def broken_runs(self) -> np.ndarray:
        """[system]: runs that collapsed or diverged."""
        return np.asarray(sum(corpus.broken.sum((1, 2)) for corpus in self.corpora))

    @cached_property
    def penalised(self) -> np.ndarray:
        """[system]: whether any of its values is a penalty."""
        return np.any([corpus.penalised.any((1, 2)) for corpus in self.corpora], axis=0)

    def block_weights(self, blocks: np.ndarray) -> np.ndarray:
        """Weights that average the chosen blocks: corpora equally, and strata equally in each."""
        sizes = np.bincount(self.block_corpora, blocks)
        return np.asarray(blocks / (np.maximum(sizes, 1)[self.block_corpora] * (sizes > 0).sum()))

    def of_blocks(self, blocks: np.ndarray) -> Self:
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
