"""Tables of pairs grow with the square of the systems, so a report cuts the very long ones."""

import pandas as pd

from depool_stats.stats.ranking.result import Ranking

MOST_PAIR_ROWS = 20_000
MOST_CONTRAST_ROWS = 5_000  # the models' contrasts, which only the JSON holds
ABRIDGED = (
    "There are too many pairs to list: these are the leader against each rival, and each against "
    "the next in rank."
)


def abridged(
    pairs: pd.DataFrame, *rankings: Ranking | None, most: int = MOST_PAIR_ROWS
) -> pd.DataFrame:
    """All rows, or if too many, those whose `a` or `b` leads or whose two are next in rank."""
    if len(pairs) <= most:
        return pairs
    kept = pd.Series(False, pairs.index)
    for ranking in filter(None, rankings):
        places = {name: place for place, name in enumerate(ranking.table[ranking.factor])}
        a, b = pairs["a"].map(places), pairs["b"].map(places)
        kept |= a.eq(0) | b.eq(0) | (a - b).abs().eq(1)
    return pairs[kept]
