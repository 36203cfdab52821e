"""From a table of runs to the arrays of a `Grid`."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import Metric
from depool_stats.metrics.scoring import Predictions
from depool_stats.splits import FOLDS
from depool_stats.stats.design.chance import chance_by_corpus
from depool_stats.stats.design.grid import (
    OTHER,
    CorpusGrid,
    Factor,
    Grid,
    Halves,
    Speakers,
    mean_where,
)
from depool_stats.stats.design.overlap import overlaps
from depool_stats.stats.design.run_scores import Scale, Scores, score_halves, score_runs
from depool_stats.stats.design.table import RunTable

MAX_SYSTEMS = 1000
MAX_GRID_ENTRIES = 250_000_000

# A report asks many questions of one table, and most of them need the same grid.
_BUILT: WeakKeyDictionary[RunTable, dict[tuple[Metric, Factor, Scale], Grid]] = WeakKeyDictionary()


def build_grid(
    table: RunTable, metric: Metric, factor: Factor = "architecture", scale: Scale = "auto"
) -> Grid:
    """The table's values of a metric, or of `COLLAPSE`, with the levels of `factor` as systems."""
    if factor not in OTHER:
        raise InputError(f"The factor must be architecture or backbone, not {factor!r}.")
    grids = _BUILT.setdefault(table, {})
    if (metric, factor, scale) not in grids:
        grids[metric, factor, scale] = _build(table, score_runs(table, metric, scale), factor)
    return grids[metric, factor, scale]


def _build(table: RunTable, scores: Scores, factor: Factor) -> Grid:
    (system, systems), (stratum, strata) = table.coded(factor), table.coded(OTHER[factor])
    (corpus, corpora), seed, split = table.coded("corpus"), table.coded("seed")[0], table.split
    if len(systems) > MAX_SYSTEMS:
        raise InputError(
            f"The {factor} column has {len(systems)} levels, and at most {MAX_SYSTEMS} can be "
            "ranked. Does it hold run names? Group the runs of one system under one name."
        )
    # What no system finished, as in a sweep that was stopped, says nothing about any of them.
    used = ~np.isnan(scores.values)
    if scores.failed.any():
        attempt = [corpus, stratum, table.coded("split")[0]]
        attempt += [seed] if "seed" in table.given else []
        used &= pd.Series(used & ~scores.failed).groupby(attempt).transform("any").to_numpy()
    corpus = np.where(used, corpus, -1)
    replicate, sizes = split * (seed.max() + 1) + seed, _test_sizes(table, scores)
    chance = chance_by_corpus(table, scores)

    grids: dict[int, CorpusGrid] = {}
    position = np.zeros((3, len(used)), dtype=int)  # of each run in its corpus's arrays
    for code, runs in _positions_by(corpus).items():
        own_strata, at_stratum = np.unique(stratum[runs], return_inverse=True)
        _, first, at_replicate = np.unique(replicate[runs], return_index=True, return_inverse=True)
        shape = (len(systems), len(own_strata), len(first))
        position[:, runs] = where = (system[runs], at_stratum, at_replicate)
        test_to_train, test_share = mean_where(sizes[:, runs], ~np.isnan(sizes[:, runs]))
        grids[code] = CorpusGrid(
            name=corpora[code],
            strata=own_strata,
            values=_scatter(shape, where, scores.values[runs], np.nan),
            penalised=_scatter(shape, where, scores.failed[runs], False),
            collapsed=_scatter(shape, where, scores.collapsed[runs], False),
            lost=_scatter(shape, where, scores.lost[runs], False),
            penalty=float(scores.penalty[runs[0]]),
            chance=float(chance[code]),
            seeds=seed[runs][first],
            splits=np.unique(split[runs][first], return_inverse=True)[1],
            test_to_train=test_to_train,
            test_share=test_share,
            speakers=None,
            halves=None,
        )
    speakers = _speakers(table, scores, grids, corpus, position)
    halves, shared = _halves(table, scores, grids, factor), overlaps(table, grids)
    filled = [
        replace(grid, speakers=speakers.get(code), halves=halves.get(code), overlap=shared[code])
        for code, grid in grids.items()
    ]
    folds, predicted = table.design.folds or FOLDS, table.predictions is not None
    return Grid(factor, list(systems), list(strata), filled, scores, predicted, 1 - 2 / folds)


def _speakers(
    table: RunTable,
    scores: Scores,
    grids: dict[int, CorpusGrid],
    corpus: np.ndarray,
    position: np.ndarray,
) -> dict[int, Speakers]:
    """Each person's influence on the scores, for the corpora with predictions of every run."""
    predictions, metric = table.predictions, scores.metric
    if predictions is None or predictions.person is None or not metric.formula or scores.relative:
        return {}
    influence = scores.sign * predictions.influence(metric)
    influence[(scores.failed | scores.diverged)[predictions.run]] = 0
    unpredicted = ~predictions.class_sizes.any(1) & ~scores.failed & ~scores.diverged
    has_threshold, found = metric.outcome(predictions).dtype == bool, {}
    tilt = _tilt(predictions, metric) if has_threshold else np.zeros(len(corpus))
    stakes = _stakes(predictions, metric) if metric.needs_probabilities else None
    for code, rows in _positions_by(corpus[predictions.run]).items():
        if unpredicted[corpus == code].any():
            continue
        grid, person = grids[code], np.unique(predictions.person[rows], return_inverse=True)[1]
        shape = (*grid.values.shape, person.max() + 1)
        entries = (*position[:, predictions.run[rows]], person)
        summed = _scatter(shape, entries, 0.0, 0.0)
        np.add.at(summed, entries, influence[rows])
        positive_share = np.bincount(person, predictions.positive[rows]) / np.bincount(person)
        found[code] = Speakers(
            influence=summed,
            tilt=_scatter(shape[:3], entries[:3], tilt[predictions.run[rows]], 0.0),
            tested=_scatter(shape[2:], entries[2:], True, False),
            positive=positive_share >= 0.5,
            worth=_worth(metric, positive_share)
            if stakes is None
            else _mean_of_boldest(stakes[rows], entries[0]) / len(positive_share),
            held_out="split" in table.given and grid.split_count == 1,
            folds=2 if table.both_folds else 1,
            has_threshold=has_threshold,
        )
    return found


def _tilt(predictions: Predictions, metric: Metric) -> np.ndarray:
    """[run]: see `Speakers.tilt`."""
    if metric.one_class:
        return np.ones(predictions.runs)
    rates = predictions.scores(["sensitivity", "specificity"])
    return np.nan_to_num(rates["sensitivity"] - rates["specificity"])


def _stakes(predictions: Predictions, metric: Metric) -> np.ndarray:
    """[entry]: how much the speaker's loss would change if they had the other label."""
    flipped = replace(predictions, positive=~predictions.positive)
    return np.nan_to_num(np.abs(metric.outcome(flipped) - metric.outcome(predictions)))


def _mean_of_boldest(stakes: np.ndarray, system: np.ndarray) -> float:
    return float((np.bincount(system, stakes) / np.maximum(np.bincount(system), 1)).max())


def _worth(metric: Metric, positive_share: np.ndarray) -> float:
    """How far one person of the smaller class can move a score that counts right answers."""
    smaller = int(min(np.sum(positive_share > 0), np.sum(positive_share < 1)))
    return 1 / max(smaller if metric.one_class else 2 * smaller, 1)


def _halves(
    table: RunTable, scores: Scores, grids: dict[int, CorpusGrid], factor: Factor
) -> dict[int, Halves]:
    """For each corpus, the draws of halves in which every cell of the main runs has a score."""
    halves = table.halves
    if halves is None or not (scores.is_collapse or scores.metric.formula):
        return {}
    if np.isnan(halves.scores(scores.metric.name)).all():
        return {}
    own, found = score_halves(halves, scores), {}
    corpus, system, stratum = (
        pd.Index(table.coded(key)[1]).get_indexer(halves.coded(key)[1])[halves.coded(key)[0]]
        for key in ("corpus", factor, OTHER[factor])
    )
    draw, half = (halves.runs[key].to_numpy(int) for key in ("draw", "half"))
    # The runs of a half are numbered in the order of their seeds.
    both, seed = 2 * draw + half, halves.coded("seed")[0]
    in_order = np.unique(both * (seed.max() + 1) + seed, return_inverse=True)[1]
    first = np.full(both.max() + 1, len(both))
    np.minimum.at(first, both, in_order)
    run = in_order - first[both]
    for code, grid in grids.items():
        rows = np.flatnonzero((corpus == code) & (system >= 0) & np.isin(stratum, grid.strata))
        shape = (*grid.values.shape[:2], draw.max() + 1, 2, run.max() + 1)
        at_stratum = np.searchsorted(grid.strata, stratum[rows])
        where = (system[rows], at_stratum, draw[rows], half[rows], run[rows])
        values = _scatter(shape, where, own.values[rows], np.nan)
        whole = (~np.isnan(values[grid.ran])).any(-1).all((0, 2))
        if whole.any():
            lost = _scatter(shape, where, own.lost[rows], False)
            found[code] = Halves(values[:, :, whole], lost[:, :, whole])
    return found


def _test_sizes(table: RunTable, scores: Scores) -> np.ndarray:
    """[2, run]: the test set over the training set, and over the whole sample."""
    sizes = np.full((2, len(table.runs)), np.nan)
    if {"train_speakers", "test_speakers"} <= set(table.runs):
        sizes[0] = table.scores("test_speakers") / np.maximum(table.scores("train_speakers"), 1)
    if "test_share" in table.runs:
        sizes[1] = table.scores("test_share")
    elif table.design.folds:
        sizes[1] = 1 / table.design.folds
    return 2 * sizes if table.both_folds and not scores.is_collapse else sizes


def _positions_by(codes: np.ndarray) -> dict[int, np.ndarray]:
    """For each code that is not negative, the positions at which it stands."""
    order = np.argsort(codes, kind="stable")
    levels, starts = np.unique(codes[order], return_index=True)
    groups = zip(levels, np.split(order, starts[1:]), strict=True)
    return {int(level): members for level, members in groups if level >= 0}


def _scatter(
    shape: tuple[int, ...], where: tuple[np.ndarray, ...], values: np.ndarray | float, rest: float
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
