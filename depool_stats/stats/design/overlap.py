"""Which corpora share speakers, so that those speakers count once."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from depool_stats.stats.design.grid import CorpusGrid
from depool_stats.stats.design.table import RunTable

# Different corpora often number their speakers alike. The names stand for the same people only
# where their labels agree by this many standard errors more than those of strangers would.
_AGREEMENT = 3.0
_FEWEST_DISTINCT_SCORES = 4  # fewer can be the same in two corpora by accident


def overlaps(table: RunTable, grids: dict[int, CorpusGrid]) -> dict[int, dict[str, float]]:
    """For each corpus's code, the other corpora that it shares people with.

    Each figure is the number shared over the geometric mean of the two corpora's sizes, which is
    the correlation of two means over them. A corpus whose every score equals another's is a copy.
    """
    found: dict[int, dict[str, float]] = {code: {} for code in grids}
    if len(grids) > 1:
        for (a, b), share in (_shared_people(table) | _copies(grids)).items():
            if a in grids and b in grids:
                found[a][grids[b].name] = found[b][grids[a].name] = share
    return found


def _shared_people(table: RunTable) -> dict[tuple[int, int], float]:
    predictions = table.predictions
    if predictions is None or predictions.person is None:
        return {}
    corpus, corpora = table.coded("corpus")
    people, at = np.unique(
        predictions.person * len(corpora) + corpus[predictions.run], return_inverse=True
    )
    person, corpus = np.divmod(people, len(corpora))
    positive = np.bincount(at, predictions.positive) >= np.bincount(at) / 2
    # [person, corpus], for the people who are in several.
    several = np.bincount(person)[person] > 1
    row = np.unique(person[several], return_inverse=True)[1]
    member, marked = np.zeros((2, row.max(initial=0) + 1, len(corpora)))
    member[row, corpus[several]], marked[row, corpus[several]] = 1, positive[several]
    shared, positives, both = member.T @ member, marked.T @ member, marked.T @ marked
    spread = positives * (shared - positives)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = (shared * both - positives * positives.T) / np.sqrt(spread * spread.T)
    same = np.triu(correlation * np.sqrt(shared) >= _AGREEMENT, 1)
    sizes = np.bincount(corpus, minlength=len(corpora))
    return {(a, b): shared[a, b] / np.sqrt(sizes[a] * sizes[b]) for a, b in np.argwhere(same)}


def _copies(grids: dict[int, CorpusGrid]) -> dict[tuple[int, int], float]:
    alike = defaultdict(list)
    for code, grid in grids.items():
        if len(np.unique(grid.values[grid.present])) >= _FEWEST_DISTINCT_SCORES:
            alike[grid.values.tobytes()].append(code)
    return {pair: 1.0 for codes in alike.values() for pair in combinations(codes, 2)}
