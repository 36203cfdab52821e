"""Runs as arrays that follow the design: system × stratum × replicate, for each corpus.

The systems are what is ranked and the strata are averaged over: architectures and backbones, or
the reverse. A replicate is one seed on one split.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.schema import METRICS
from depool_stats.stats.inputs import RunTable
from depool_stats.stats.scoring import Scale, Scores, score_runs

Factor = Literal["architecture", "backbone"]
OTHER: dict[Factor, Factor] = {"architecture": "backbone", "backbone": "architecture"}
MAX_SYSTEMS = 1000
MAX_GRID_ENTRIES = 250_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Speakers:
    influence: np.ndarray  # [system, stratum, replicate, speaker]
    tested: np.ndarray  # [replicate, speaker]
    positive: np.ndarray  # [speaker]


@dataclass(frozen=True, eq=False, repr=False)
class CorpusGrid:
    name: str
    strata: np.ndarray  # positions in `Grid.strata`
    values: np.ndarray  # [system, stratum, replicate]; NaN where there is no run
    penalised: np.ndarray  # the value stands in for a run that failed or a cell that was skipped
    collapsed: np.ndarray
    seeds: np.ndarray  # [replicate], numbered alike in all corpora
    splits: np.ndarray  # [replicate], numbered from 0
    test_to_train: float  # NaN where the table does not give the sizes
    speakers: Speakers | None

    @cached_property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @cached_property
    def cell_means(self) -> np.ndarray:
        return mean_where(self.values, self.present)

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
        counts = [(corpus.present & ~corpus.penalised).sum(2) for corpus in self.corpora]
        return np.concatenate(counts, axis=1)

    @cached_property
    def penalised(self) -> np.ndarray:
        """[system]: whether any of its values is a penalty."""
        return np.any([corpus.penalised.any((1, 2)) for corpus in self.corpora], axis=0)

    def block_weights(self, blocks: np.ndarray) -> np.ndarray:
        """Weights that average the chosen blocks: corpora equally, and strata equally in each."""
        sizes = np.bincount(self.block_corpora, blocks)
        return np.asarray(blocks / (np.maximum(sizes, 1)[self.block_corpora] * (sizes > 0).sum()))

    def of_blocks(self, blocks: np.ndarray, systems: Sequence[int] | None = None) -> Self:
        chosen: np.ndarray | slice = slice(None) if systems is None else np.asarray(systems)
        ends = np.cumsum([len(corpus.strata) for corpus in self.corpora])
        corpora = [
            corpus if systems is None and keep.all() else corpus.select(chosen, keep)
            for corpus, keep in zip(self.corpora, np.split(blocks, ends[:-1]), strict=True)
            if keep.any()
        ]
        names = self.systems if systems is None else [self.systems[i] for i in systems]
        return replace(self, systems=names, corpora=corpora)

    def without_penalties(self) -> Self:
        """Only for blocks in which every system has a real run."""
        corpora = [
            replace(
                corpus,
                values=np.where(corpus.penalised, np.nan, corpus.values),
                penalised=np.zeros_like(corpus.penalised),
            )
            for corpus in self.corpora
        ]
        return replace(self, corpora=corpora)


def mean_where(values: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """The mean over the last axis of what is kept; NaN where nothing is."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(keep, values, 0).sum(-1) / keep.sum(-1))


def build_grid(
    table: RunTable,
    metric: str,
    higher_is_better: bool,
    factor: Factor = "architecture",
    scale: Scale = "auto",
) -> Grid:
    if factor not in OTHER:
        raise InputError(f"The factor must be architecture or backbone, not {factor!r}.")
    key = (metric, higher_is_better, scale)
    if key not in table.cache:
        table.cache[key] = score_runs(table, metric, higher_is_better, scale)
    if (*key, factor) not in table.cache:
        table.cache[*key, factor] = _build(table, table.cache[key], factor)
    grid: Grid = table.cache[*key, factor]
    return grid


def _build(table: RunTable, scores: Scores, factor: Factor) -> Grid:
    runs = table.runs
    system, systems = pd.factorize(runs[factor], sort=True)
    stratum, strata = pd.factorize(runs[OTHER[factor]], sort=True)
    corpus, corpora = pd.factorize(runs["corpus"], sort=True)
    seed, split = (pd.factorize(runs[column], sort=True)[0] for column in ("seed", "split"))
    if len(systems) > MAX_SYSTEMS:
        raise InputError(
            f"The {factor} column has {len(systems)} levels, and at most {MAX_SYSTEMS} can be "
            "ranked. Does it hold run names? Group the runs of one system under one name."
        )
    replicate = split * (seed.max() + 1) + seed

    # What no system finished, as in a sweep that was stopped, says nothing about any of them.
    used = ~np.isnan(scores.values)
    if scores.failed.any():
        attempt = [corpus, stratum, replicate if "seed" in table.given else split]
        used &= pd.Series(used & ~scores.failed).groupby(attempt).transform("any").to_numpy()
    ratio = np.full(len(runs), np.nan)
    if {"train_speakers", "test_speakers"} <= set(runs):
        ratio = table.scores("test_speakers") / np.maximum(table.scores("train_speakers"), 1)

    predictions = table.predictions if scores.metric in METRICS and not scores.relative else None
    if predictions is not None:
        influence = scores.sign * predictions.influence(scores.metric, len(runs))
        influence[(scores.failed | scores.diverged)[predictions.run]] = 0
        unpredicted = np.bincount(predictions.run, minlength=len(runs)) == 0
        unpredicted &= ~(scores.failed | scores.diverged)
        rows_of = _positions_by(np.where(used, corpus, -1)[predictions.run])

    grids, position = [], np.zeros((3, len(runs)), dtype=int)
    for code, members in _positions_by(np.where(used, corpus, -1)).items():
        own_strata, at_stratum = np.unique(stratum[members], return_inverse=True)
        _, first, at = np.unique(replicate[members], return_index=True, return_inverse=True)
        shape = (len(systems), len(own_strata), len(first))
        position[:, members] = where = (system[members], at_stratum, at)
        values = _scatter(shape, where, scores.values[members], np.nan)
        # A skipped cell scores the penalty on every replicate that its block has.
        absent = np.isnan(values)
        skipped = absent.all(2, keepdims=True) & ~absent.all(0)
        values[skipped] = scores.penalty[members[0]]
        speakers, splits = None, split[members][first]
        if predictions is not None and code in rows_of and not unpredicted[members].any():
            rows = rows_of[code]
            _, one, speaker = np.unique(predictions.speaker[rows], True, True)
            entries = (*position[:, predictions.run[rows]], speaker)
            speakers = Speakers(
                _scatter((*shape, len(one)), entries, influence[rows], 0.0),
                _scatter((len(first), len(one)), entries[2:], True, False),
                predictions.positive[rows][one],
            )
            # Fold 0 of one seed need not be fold 0 of the next: the test speakers tell.
            test_sets = pd.factorize(pd.Series([row.tobytes() for row in speakers.tested]))[0]
            splits = splits * len(first) + test_sets
        grids.append(
            CorpusGrid(
                name=corpora[code],
                strata=own_strata,
                values=values,
                penalised=_scatter(shape, where, scores.failed[members], False) | skipped,
                collapsed=_scatter(shape, where, scores.collapsed[members], False),
                seeds=seed[members][first],
                splits=np.unique(splits, return_inverse=True)[1],
                test_to_train=float(mean_where(ratio[members], ~np.isnan(ratio[members]))),
                speakers=speakers,
            )
        )
    return Grid(factor, list(systems), list(strata), grids, scores)


def _positions_by(codes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(codes, kind="stable")
    levels, starts = np.unique(codes[order], return_index=True)
    groups = zip(levels, np.split(order, starts[1:]), strict=True)
    return {int(level): members for level, members in groups if level >= 0}


def _scatter(
    shape: tuple[int, ...], where: tuple[np.ndarray, ...], values: np.ndarray | bool, rest: float
) -> np.ndarray:
    if np.prod(shape, dtype=float) > MAX_GRID_ENTRIES:
        raise InputError(
            f"One corpus needs {' × '.join(map(str, shape))} entries (systems, backbones, seeds "
            f"and speakers), and the limit is {MAX_GRID_ENTRIES:,}. Rank fewer systems at once, "
            "or give the runs without their predictions."
        )
    array = np.full(shape, rest)
    array[where] = values
    return array
