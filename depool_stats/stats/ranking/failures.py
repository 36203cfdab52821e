"""Counting the runs that diverged, failed or are missing, and saying what was done with them."""

import numpy as np
import pandas as pd

from depool_stats.stats.design.grid import OTHER, Grid
from depool_stats.stats.design.table import RunTable
from depool_stats.stats.uncertainty.contrasts import Contrasts
from depool_stats.stats.uncertainty.intervals import differences
from depool_stats.text import counted, listed


def count_runs(source: RunTable, grid: Grid) -> dict[str, np.ndarray]:
    """A run is missing where another system has more runs with that corpus and backbone."""
    system = source.coded(grid.factor)[0]
    corpus, stratum = (source.coded(key)[0] for key in ("corpus", OTHER[grid.factor]))
    block, blocks = pd.factorize(corpus * (stratum.max() + 1) + stratum)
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
        "missing": (cells.max(1, keepdims=True) - cells).sum(0),
        "skipped_cells": (cells == 0).sum(0),
    }


def failure_notes(grid: Grid, runs: dict[str, np.ndarray], found: Contrasts) -> list[str]:
    def tally(column: str, noun: str) -> str:
        worst = [i for i in np.argsort(-runs[column], kind="stable") if runs[column][i]]
        each = listed([f"{grid.systems[i]} {runs[column][i]}" for i in worst])
        return f"{counted(runs[column].sum(), noun)} ({each})"

    known = np.isfinite(grid.scores.bounds[1]) and not grid.scores.relative
    penalty = "chance at best" if known else "the worst run of the corpus"
    templates = [
        ("diverged", "run", f"Diverged, and scored as {'chance' if known else penalty}"),
        ("failed", "run", f"Failed or without a score, and scored as {penalty}"),
        ("missing", "run", "Missing, against the system with the most runs"),
        ("skipped_cells", "cell", f"Not run at all, and scored as {penalty}"),
    ]
    notes = [f"{text}: {tally(key, noun)}." for key, noun, text in templates if runs[key].any()]
    if grid.penalised.any() and len(grid.systems) > 1:
        changed = int(np.triu(found.depends_on_failures).sum())
        notes.append(
            f"Leaving failed and skipped runs out instead changes the order or the verdict of "
            f"{counted(changed, 'pair')}; a verdict is given only where it holds both ways."
            if changed
            else "Leaving failed and skipped runs out instead changes no order and no verdict."
        )
    if (runs["missing"] > 0).any() and (reversed_ := _reversed_by_missing(grid)) is not None:
        notes.append(
            "Missing runs are left out. Scoring them as failures instead "
            + (f"reverses {counted(reversed_, 'pair')}." if reversed_ else "changes no order.")
        )
    return notes


def _reversed_by_missing(grid: Grid) -> int | None:
    """None where only whole cells are missing, since those are scored as failures already."""
    shares = [corpus.present.sum(2) / corpus.present.sum(2).max(0) for corpus in grid.corpora]
    if all((share == 1).all() for share in shares):
        return None
    means = [
        (share * corpus.cell_means + (1 - share) * corpus.penalty).mean(1)
        for corpus, share in zip(grid.corpora, shares, strict=True)
    ]
    return int((differences(np.mean(means, 0)) * differences(grid.estimates) < 0).sum() // 2)
