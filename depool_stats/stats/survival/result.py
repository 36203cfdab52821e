"""What `survival` returns."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from depool_stats.stats.design.grid import Factor
from depool_stats.stats.survival.changes import ChangedPairs
from depool_stats.stats.wording import survival as words
from depool_stats.stats.wording.display import Displayed


@dataclass(frozen=True, eq=False, repr=False)
class Survival(Displayed):
    """Pairs are in the ranking's order. Each variation and change has a risk of its own."""

    factor: Factor
    metric: str
    winner: str | None  # None where the pairs, compared on different cells, leave no leader
    nothing_learnt: bool  # no system is shown to beat chance
    decided: pd.DataFrame  # `a` and `b` of the pairs in which the ranking calls `a` better
    variations: pd.DataFrame  # what each kind of variation covers, or why it cannot be tested
    pairs: pd.DataFrame  # a row for each pair and kind of variation
    changes: pd.DataFrame  # a row for each level left out, other metric, and so on
    changed: ChangedPairs
    smaller_studies: pd.DataFrame
    collapse_free: pd.DataFrame

    @cached_property
    def changed_pairs(self) -> pd.DataFrame:
        """A row for each change and pair."""
        return self.changed.among(list(self.changed.names))

    @property
    def sentences(self) -> list[str]:
        return words.sentences(self)

    def blocks(self) -> list[str | pd.DataFrame]:
        verdicts = self.pairs[["a", "b"]].drop_duplicates()
        for name, rows in self.pairs.groupby("variation", sort=False):
            verdicts[name] = rows["verdict"].to_numpy()
        untested = self.variations[~self.variations["tested"]]
        reasons = [f"Other {row.variation}: {row.detail}" for row in untested.itertuples()]
        return [" ".join(self.sentences), verdicts, "\n".join(reasons), self.changes]
