"""From a table of runs to the arrays of a `Grid`."""

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import METRICS
from depool_stats.stats.design.grid import OTHER, CorpusGrid, Factor, Grid, Speakers, mean_where
from depool_stats.stats.design.run_scores import Scale, Scores, score_runs
from depool_stats.stats.design.table import RunTable

MAX_SYSTEMS = 1000
MAX_GRID_ENTRIES = 250_000_000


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
    (system, systems), (stratum, strata) = table.coded(factor), table.coded(OTHER[factor])
    corpus, corpora = table.coded("corpus")
    seed, split = table.coded("seed")[0], _split_of_runs(table)
    if len(systems) > MAX_SYSTEMS:
        raise InputError(
            f"The {factor} column has {len(systems)} levels, and at most {MAX_SYSTEMS} can be "
            "ranked. Does it hold run names? Group the runs of one system under one name."
        )
    replicate = split * (seed.max() + 1) + seed

    # What no system finished, as in a sweep that was stopped, says nothing about any of them.
    used = ~np.isnan(scores.values)
    if scores.failed.any():
        attempt = [corpus, stratum, table.coded("split")[0], seed * ("seed" in table.given)]
        used &= pd.Series(used & ~scores.failed).groupby(attempt).transform("any").to_numpy()
    sizes = _test_sizes(table)

    predictions = table.predictions if scores.metric in METRICS and not scores.relative else None
    if predictions is not None:
        influence = scores.sign * predictions.influence(METRICS[scores.metric])
        influence[(scores.failed | scores.diverged)[predictions.run]] = 0
        unpredicted = np.bincount(predictions.run, minlength=len(used)) == 0
        unpredicted &= ~(scores.failed | scores.diverged)
        rows_of = _positions_by(np.where(used, corpus, -1)[predictions.run])

    grids, position = [], np.zeros((3, len(used)), dtype=int)
    for code, members in _positions_by(np.where(used, corpus, -1)).items():
        own_strata, at_stratum = np.unique(stratum[members], return_inverse=True)
        _, first, at = np.unique(replicate[members], return_index=True, return_inverse=True)
        shape = (len(systems), len(own_strata), len(first))
        position[:, members] = where = (system[members], at_stratum, at)
        values = _scatter(shape, where, scores.values[members], np.nan)
        # A skipped cell scores the penalty on every replicate that its block has.
        absent, penalty = np.isnan(values), float(scores.penalty[members[0]])
        skipped = absent.all(2, keepdims=True) & ~absent.all(0)
        values[skipped] = penalty
        speakers, splits = None, np.unique(split[members][first], return_inverse=True)[1]
        if predictions is not None and code in rows_of and not unpredicted[members].any():
            rows = rows_of[code]
            _, one, speaker = np.unique(np.asarray(predictions.person)[rows], True, True)
            entries = (*position[:, predictions.run[rows]], speaker)
            speakers = Speakers(
                _scatter((*shape, len(one)), entries, influence[rows], 0.0),
                _scatter((len(first), len(one)), entries[2:], True, False),
                predictions.positive[rows][one],
                scores.metric,
                held_out="split" in table.given and not splits.any(),
            )
        test_to_train, test_share = mean_where(sizes[:, members], ~np.isnan(sizes[:, members]))
        grids.append(
            CorpusGrid(
                name=corpora[code],
                strata=own_strata,
                values=values,
                penalised=_scatter(shape, where, scores.failed[members], False) | skipped,
                collapsed=_scatter(shape, where, scores.collapsed[members], False),
                diverged=_scatter(shape, where, scores.diverged[members], False),
                penalty=penalty,
                seeds=seed[members][first],
                splits=splits,
                test_to_train=test_to_train,
                test_share=test_share,
                speakers=speakers,
            )
        )
    return Grid(factor, list(systems), list(strata), grids, scores)


def _split_of_runs(table: RunTable) -> np.ndarray:
    """Fold 0 of one seed need not be fold 0 of the next: where known, the test speakers tell."""
    split, predictions = table.coded("split")[0], table.predictions
    if predictions is None:
        return split
    if "splits" not in table.cache:
        keys = (table.coded("corpus")[0], table.coded("seed")[0], split)
        replicate = np.unique(np.ravel_multi_index(keys, np.max(keys, 1) + 1), True, True)[2]
        person = np.asarray(predictions.person)
        count = person.max() + 1
        of, speaker = np.divmod(pd.unique(replicate[predictions.run] * count + person), count)
        test_sets = np.zeros(replicate.max() + 1, dtype=np.uint64)
        np.add.at(test_sets, of, pd.util.hash_array(speaker + 1))
        table.cache["splits"] = split * len(test_sets) + pd.factorize(test_sets)[0][replicate]
    return np.asarray(table.cache["splits"])


def _test_sizes(table: RunTable) -> np.ndarray:
    """[2, run]: the test set over the training set, and over the whole sample."""
    sizes = np.full((2, len(table.runs)), np.nan)
    if {"train_speakers", "test_speakers"} <= set(table.runs):
        sizes[0] = table.scores("test_speakers") / np.maximum(table.scores("train_speakers"), 1)
    if "test_share" in table.runs:
        sizes[1] = table.scores("test_share")
    return sizes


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
