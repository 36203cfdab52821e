"""The ranking again: without one level, by another metric, on half the data, and so on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import BENCHMARK_METRICS, METRICS
from depool_stats.stats.design.grid import OTHER, Grid, level_means, mean_where
from depool_stats.stats.ranking.order import Order
from depool_stats.stats.uncertainty.contrasts import UNTESTED, contrast
from depool_stats.stats.uncertainty.question import Question, ask
from depool_stats.stats.uncertainty.squares import differences, gaps_over, level_gaps
from depool_stats.stats.uncertainty.variance import half_means

# With more levels, leaving one out moves little: orders are recomputed, but not verdicts.
MAX_RETESTED_LEVELS = 12
NOBODY = "nobody"  # the winner where no system is ahead of all the others
_PAIR_COLUMNS = ["change", "level", "a", "b", "difference", "reversed", "verdict"]
_SUMMARY_COLUMNS = ["change", "level", "winner", "same_winner", "pairs_reversed"]
_SUMMARY_COLUMNS += ["verdicts_lost", "verdicts_gained"]


class Kind(StrEnum):
    WITHOUT_ARCHITECTURE = "without architecture"
    WITHOUT_BACKBONE = "without backbone"
    WITHOUT_CORPUS = "without corpus"
    METRIC = "metric"
    HALF_THE_DATA = "with half the training data"
    WITHOUT_COLLAPSE = "without collapsed runs"


@dataclass(frozen=True, eq=False)
class Change:
    kind: Kind
    level: str
    # Higher is better. Means [system]; or gaps [a, b], where each pair has cells of its own.
    scores: np.ndarray
    sign: int
    verdicts: pd.Categorical | None = None  # [pair], in the ranking's order

    @property
    def difference(self) -> np.ndarray:
        """[a, b]; NaN where the two share no cell."""
        if self.scores.ndim == 1:
            return differences(self.scores)
        return np.where(np.eye(len(self.scores)), 0.0, self.scores)

    @property
    def leads(self) -> np.ndarray:
        """[system]: it is behind none of the systems that the change leaves a score."""
        scored = ~np.isnan(self.scores if self.scores.ndim == 1 else self.scores.diagonal())
        return np.asarray(scored & (self.difference[:, scored] >= 0).all(1))


@dataclass(frozen=True, eq=False)
class ChangedPairs:
    """Makes a row for each change and pair only on request, as there can be many millions."""

    changes: list[Change]
    names: np.ndarray  # [system]
    pairs: np.ndarray  # [2, pair]: the system that is ahead, and the one behind
    before: np.ndarray  # [pair]: the difference in the whole study

    def __len__(self) -> int:
        return len(self.changes) * len(self.before)

    def among(self, systems: list[str]) -> pd.DataFrame:
        """The rows whose two systems are both named."""
        chosen = np.isin(self.names, systems)[self.pairs].all(0)
        a, b = self.pairs[:, chosen]
        tables = []
        for change in self.changes:
            gap = change.difference[a, b]
            verdict = UNTESTED if change.verdicts is None else np.asarray(change.verdicts[chosen])
            columns = [change.kind.value, change.level, self.names[a], self.names[b]]
            columns += [change.sign * gap + 0.0, self.before[chosen] * gap < 0, verdict]
            tables.append(pd.DataFrame(dict(zip(_PAIR_COLUMNS, columns, strict=True))))
        return (
            pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_PAIR_COLUMNS)
        )


def changed_pairs(question: Question, pairs: np.ndarray) -> ChangedPairs:
    grid, changes = question.grid, []
    if pairs.size:
        changes = [*_leaving_out(question, pairs), *_other_metrics(question, pairs)]
        changes += _described_only(grid)
    names = np.array(grid.systems, dtype=object)
    return ChangedPairs(changes, names, pairs, contrast(question).difference[*pairs])


def summary_of(changed: ChangedPairs, standing: Order, before: np.ndarray) -> pd.DataFrame:
    """A row for each change. `before` holds each pair's verdict in the whole study."""
    rows, order = [], standing.best_first
    first = changed.names[order[0]] if standing.leads.any() else NOBODY
    for change in changed.changes:
        winner = next(iter(changed.names[order][change.leads[order]]), NOBODY)
        reversals = (changed.before * change.difference[*changed.pairs] < 0).sum()
        lost, gained = np.nan, np.nan
        if change.verdicts is not None:
            after = np.asarray(change.verdicts)
            lost = ((after != before) & (before != "undecided")).sum()
            gained = ((after != before) & (after != "undecided")).sum()
        lead = [winner, winner == first]
        rows.append([change.kind.value, change.level, *lead, reversals, lost, gained])
    return pd.DataFrame(rows, columns=_SUMMARY_COLUMNS)


def _leaving_out(question: Question, pairs: np.ndarray) -> Iterator[Change]:
    grid = question.grid
    means, whole = grid.block_means, gaps_over(grid.block_means, grid.block_corpora)
    for kind, codes, names in [
        (Kind(f"without {OTHER[grid.factor]}"), grid.block_strata, grid.strata),
        (Kind.WITHOUT_CORPUS, grid.block_corpora, [corpus.name for corpus in grid.corpora]),
    ]:
        levels = np.unique(codes)
        for level in levels if len(levels) > 1 else []:
            kept, verdicts = codes != level, None
            if len(levels) <= MAX_RETESTED_LEVELS:
                verdicts = _verdicts(question.about(grid.of_blocks(kept)), pairs)
            if kind == Kind.WITHOUT_CORPUS and not grid.common_blocks.all():
                # Taking one corpus out of the sum saves a pass over all the others.
                own = level_gaps(means[:, ~kept])
                others = whole.levels - ~np.isnan(own)
                total = whole.mean * whole.levels - np.nan_to_num(own)
                scores = total / np.where(others > 0, others, np.nan)
            else:
                scores = _scores(means[:, kept], grid.block_corpora[kept])
            yield Change(kind, names[level], scores, grid.scores.sign, verdicts)


def _other_metrics(question: Question, pairs: np.ndarray) -> Iterator[Change]:
    for name in BENCHMARK_METRICS:
        if name != question.grid.scores.metric.name and name in question.table.runs:
            options = replace(question.options, scale="auto")
            try:
                other = question.about(ask(question.table, METRICS[name], options).grid)
            except InputError:  # an empty or unreadable column is no reason to lose the rest
                continue
            scores = _scores(other.grid.block_means, other.grid.block_corpora)
            yield Change(Kind.METRIC, name, scores, 1, _verdicts(other, pairs))


def _described_only(grid: Grid) -> Iterator[Change]:
    """The halves are too few for verdicts, and setting collapse aside conditions on the outcome."""
    if grid.has_halves:
        scores = _scores(half_means(grid), grid.block_corpora)
        yield Change(Kind.HALF_THE_DATA, "", scores, grid.scores.sign)
    if any(corpus.collapsed.any() for corpus in grid.corpora):
        means = np.hstack([mean_where(c.values, c.present & ~c.collapsed) for c in grid.corpora])
        yield Change(
            Kind.WITHOUT_COLLAPSE, "", _scores(means, grid.block_corpora), grid.scores.sign
        )


def _scores(means: np.ndarray, corpora: np.ndarray) -> np.ndarray:
    """`Change.scores`, from means [system, block] and each block's corpus."""
    if np.isnan(means).any():
        return gaps_over(means, corpora).mean
    return np.asarray(level_means(means, corpora).mean(1))


def _verdicts(question: Question, pairs: np.ndarray) -> pd.Categorical | None:
    return pd.Categorical(contrast(question).verdict[*pairs]) if question.gives_verdicts else None
