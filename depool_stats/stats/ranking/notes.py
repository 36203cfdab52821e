"""What a reader of a ranking must be told: the runs that it lacks, and the limits of its scope."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from depool_stats.stats.design.grid import OTHER, Grid
from depool_stats.stats.design.table import RunTable
from depool_stats.stats.ranking.order import Order
from depool_stats.stats.uncertainty.allowances import MIN_CORPORA
from depool_stats.stats.uncertainty.contrasts import contrast
from depool_stats.stats.uncertainty.question import Question
from depool_stats.stats.uncertainty.scope import Reach, reaches_speakers
from depool_stats.stats.uncertainty.squares import gaps_over
from depool_stats.stats.uncertainty.variance import Variation, uncertainty
from depool_stats.stats.wording.notes import Note, Remark
from depool_stats.text import counted, listed

RunCounts = dict[str, np.ndarray]  # by kind, [system]


def count_runs(source: RunTable, grid: Grid) -> RunCounts:
    """Each system's runs by how they ended, and those that it lacks.

    A run is missing where another system has more runs with that corpus and backbone.
    """
    system = source.coded(grid.factor)[0]
    corpus, stratum = (source.coded(key)[0] for key in ("corpus", OTHER[grid.factor]))
    block, blocks = pd.factorize(corpus * len(grid.strata) + stratum)
    count = len(grid.systems)
    cells = np.bincount(block * count + system, minlength=len(blocks) * count).reshape(-1, count)
    diverged = np.bincount(system[grid.scores.diverged], minlength=count)
    failed = np.bincount(system[grid.scores.failed], minlength=count)
    return {
        grid.factor: np.array(grid.systems, dtype=object),
        "runs": cells.sum(0),
        "finished": cells.sum(0) - diverged - failed,
        "diverged": diverged,
        "failed": failed,
        "missing": np.where(cells > 0, cells.max(1, keepdims=True) - cells, 0).sum(0),
        "skipped_cells": ((cells == 0) & _expected(grid, cells, blocks)).sum(0),
    }


def _expected(grid: Grid, cells: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """[block, system]. Systems with no backbone in common are not expected on each other's."""
    corpus, stratum = np.divmod(blocks, len(grid.strata))
    ran = grid.strata_run.astype(float)
    of_kindred = (ran @ ran.T @ ran > 0)[:, stratum].T  # run by a system that shares a backbone
    in_corpus = np.zeros((corpus.max() + 1, len(grid.systems)), dtype=int)
    np.add.at(in_corpus, corpus, cells)
    return np.asarray(of_kindred | (in_corpus[corpus] == 0))


def ranking_notes(question: Question, runs: RunCounts, order: Order) -> list[str]:
    grid = question.grid
    own = [*_failures(question, runs), *_cells_not_run(grid, runs)]
    own += [*_cells_to_run(question, order), *scope_notes(question)]
    return [*question.table.notes, *grid.scores.notes, *own]


def scope_notes(question: Question) -> Iterator[Note]:
    """Why the verdicts cover what they do, and no more."""
    grid, scope = question.grid, question.scope
    if shared := [
        corpus.name for corpus, n in zip(grid.corpora, grid.repeats, strict=True) if n > 1
    ]:
        yield Note.of(Remark.SHARED_SPEAKERS, corpora=listed(shared))
    if not np.isfinite(contrast(question).uncertainty.spread.variance).any():
        return
    if scope.reach == Reach.TEST_SPEAKERS and scope.resplit:
        yield Note.of(Remark.NO_HALVES)
    if any(c.speakers and c.split_count == 1 and not c.speakers.held_out for c in grid.corpora):
        yield Note.of(Remark.POOLED_FOLDS)
    if scope.unseen_collapse is not None:
        yield Note.of(Remark.FEW_RUNS, rate=f"{scope.unseen_collapse:.0%}")
    if question.options.over is None and scope.reach == Reach.CORPORA:
        yield Note.of(Remark.OVER_CORPORA, count=scope.corpora)
        narrower: Variation = "speakers" if reaches_speakers(grid) else "seeds"
        repeated = any(corpus.present.sum(2).max() > 1 for corpus in grid.corpora)
        if repeated and np.isfinite(uncertainty(grid, narrower).spread.variance).any():
            yield Note.of(Remark.COULD_BE_NARROWER, over=narrower)
    elif question.options.over is None and grid.distinct_corpora >= MIN_CORPORA:
        yield Note.of(Remark.COULD_BE_OVER_CORPORA, count=scope.corpora)


def _tally(grid: Grid, counts: np.ndarray, noun: str) -> str:
    worst = [at for at in np.argsort(-counts, kind="stable") if counts[at]]
    each = listed([f"{grid.systems[at]} {counts[at]}" for at in worst])
    return f"{counted(counts.sum(), noun)} ({each})"


def _failures(question: Question, runs: RunCounts) -> Iterator[Note]:
    grid, metric = question.grid, question.grid.scores.metric
    known = not np.isnan(metric.failure) and not grid.scores.relative
    penalty = "chance at best" if known else "the worst run of the corpus"
    for column, kind in {"diverged": Remark.DIVERGED, "failed": Remark.FAILED}.items():
        if runs[column].any():
            yield Note.of(kind, penalty=penalty, tally=_tally(grid, runs[column], "run"))
    if grid.never_finished.any():
        names = np.array(grid.systems)[grid.never_finished]
        yield Note.of(Remark.NEVER_FINISHED, systems=listed(list(names)))
    if grid.penalised.any() and len(grid.systems) > 1:
        changed = int(np.triu(contrast(question).depends_on_failures).sum())
        kind = Remark.FAILURES_MATTER if changed else Remark.FAILURES_HARMLESS
        yield Note.of(kind, pairs=counted(changed, "pair"))
    if runs["missing"].any():
        yield Note.of(Remark.MISSING, tally=_tally(grid, runs["missing"], "run"))
        changed = _reversed_by_missing(grid)
        kind = Remark.MISSING_MATTER if changed else Remark.MISSING_HARMLESS
        yield Note.of(kind, pairs=counted(changed, "pair"))


def _reversed_by_missing(grid: Grid) -> int:
    """How many pairs would change order if the runs missing from a cell had failed."""
    means = []
    for corpus in grid.corpora:
        share = corpus.present.sum(2) / corpus.present.sum(2).max(0)
        means.append(share * corpus.cell_means + (1 - share) * corpus.penalty)
    now, then = (
        gaps_over(each, grid.block_corpora).mean for each in (grid.block_means, np.hstack(means))
    )
    return int(np.triu(now * then < 0, 1).sum())


def _cells_to_run(question: Question, order: Order) -> Iterator[Note]:
    """The cells that would put the pairs on the same footing, where they give no one order."""
    grid, gaps = question.grid, contrast(question).difference
    if order.leads.any() and not order.in_cycle.any():
        return
    first = order.best_first[0]
    involved = order.in_cycle if order.in_cycle.any() else np.ones_like(order.in_cycle)
    ran = ~np.isnan(grid.block_means)
    lacking = involved[:, None] & ~ran & ran[involved].any(0)
    if not order.in_cycle.any() and np.isnan(gaps[first]).any():
        lacking = np.isnan(gaps[first])[:, None] & ran[first]
    cells = []
    for system, block in np.argwhere(lacking):
        stratum = f" with {grid.strata[grid.block_strata[block]]}" if len(grid.strata) > 1 else ""
        corpus = grid.corpora[grid.block_corpora[block]].name
        place = f" on {corpus}" if len(grid.corpora) > 1 else ""
        cells.append(f"{grid.systems[system]}{stratum}{place}")
    yield Note.of(Remark.CELLS_TO_RUN, cells=listed(cells, 5))


def _cells_not_run(grid: Grid, runs: RunCounts) -> Iterator[Note]:
    if runs["skipped_cells"].any():
        yield Note.of(Remark.NOT_RUN, tally=_tally(grid, runs["skipped_cells"], "cell"))
    if grid.common_blocks.all():
        return
    for corpus in grid.corpora if len(grid.strata) > 1 else []:
        ran = corpus.ran[corpus.ran.any(1)].astype(int)
        if not (ran @ ran.T).all():
            yield Note.of(Remark.WHOLES, stratum=OTHER[grid.factor])
            break
    if grid.comparable is grid:
        if runs["skipped_cells"].any():
            yield Note.of(Remark.OWN_MEANS)
        return
    kept = grid.comparable
    corpora = {c.name for c in grid.corpora} - {c.name for c in kept.corpora}
    left_out = sorted(corpora) + [
        grid.strata[stratum] if len(grid.corpora) == 1 else f"{grid.strata[stratum]} on {name}"
        for stratum, corpus in np.column_stack([grid.block_strata, grid.block_corpora])[
            ~grid.common_blocks
        ]
        if (name := grid.corpora[corpus].name) not in corpora
    ]
    yield Note.of(Remark.COMMON_MEANS, left_out=listed(left_out))
