"""One order from the pairs, which can disagree where they were compared on different cells."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from depool_stats.stats.design.grid import mean_where
from depool_stats.stats.design.run_scores import TIE_TOLERANCE, tied_ranks
from depool_stats.stats.uncertainty.contrasts import contrast
from depool_stats.stats.uncertainty.question import Question
from depool_stats.stats.uncertainty.squares import differences


@dataclass(frozen=True, eq=False)
class Order:
    """What the pairs say about all the systems together."""

    best_first: np.ndarray  # the systems' positions
    leads: np.ndarray  # [system]: level with or ahead of every other that has a score
    above: np.ndarray  # [a, b]: a is shown to be better, and no chain of verdicts says otherwise
    in_cycle: np.ndarray  # [system]: a chain of verdicts leads from it back to itself
    follows_means: bool  # no pair is the other way round from its two means in the table
    on_one_scale: bool  # one score for each system gives every pair's difference


def order_of(question: Question) -> Order:
    """Systems are sorted by how many others each one leads, and never against a verdict.

    That is the order of their means if all ran the same cells.
    """
    grid, found = question.grid, contrast(question)
    gaps, better = found.difference.copy(), found.verdict == "better"
    np.fill_diagonal(gaps, 0)
    scored, shown = ~np.isnan(grid.estimates), grid.comparable
    leads = (gaps[:, scored] >= 0).all(1) & ~grid.never_finished
    ranks, net_leads = tied_ranks(shown.block_means), np.sign(np.nan_to_num(gaps)).sum(1)
    mean_rank = mean_where(ranks, ~np.isnan(ranks))
    order = np.lexsort([mean_rank, tied_ranks(shown.estimates), -net_leads, ~leads])
    if grid.common_blocks.all():
        return Order(order, leads, better, np.zeros_like(leads), True, True)

    cycle = connected_components(better, connection="strong")[1]
    above = better & (cycle[:, None] != cycle)
    opposed = np.abs(np.sign(gaps) - np.sign(differences(shown.estimates))) > 0  # never by NaN
    rounding = 4 * TIE_TOLERANCE * np.nanmax(np.abs(grid.block_means))
    return Order(
        best_first=_keeping_verdicts(order, above),
        leads=leads,
        above=above,
        in_cycle=(better & ~above).any(1),
        follows_means=not opposed.any(),
        on_one_scale=np.allclose(gaps, gaps[:, :1] - gaps[:, 0], rtol=0, atol=rounding),
    )


def _keeping_verdicts(order: np.ndarray, above: np.ndarray) -> np.ndarray:
    """The same order, but with each system held back until all that are above it are placed."""
    placed, waiting, still_above = [], list(order), above.sum(0)
    while waiting:
        system = next(each for each in waiting if not still_above[each])
        waiting.remove(system)
        placed.append(system)
        still_above -= above[system]
    return np.array(placed)
