"""What `plan` returns."""

from dataclasses import dataclass

import pandas as pd

from depool_stats.stats.wording import plan as words
from depool_stats.stats.wording.display import Displayed

MOST_SEEDS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Displayed):
    """Power is the chance that the ranking names the better of two that are `difference` apart.

    What is needed is for a power of 80%, and is None where no amount would do or the table cannot
    tell. A size multiplies the speakers, or the corpora where the verdict is about other corpora.
    """

    metric: str
    label: str
    difference: float
    covers: str
    seeds: int
    speakers: int | None  # tested, in all corpora together
    power: float
    detectable: float
    detectable_limit: float  # with MOST_SEEDS seeds
    seeds_needed: int | None  # with these speakers and corpora
    size_needed: float | None
    seeds_with_size: int | None  # the seeds that go with `size_needed`
    speakers_needed: int | None
    corpora_needed: int | None
    table: pd.DataFrame
    notes: list[str]

    @property
    def headline(self) -> str:
        return words.headline(self)

    @property
    def sentences(self) -> list[str]:
        return [self.headline, *words.details(self, MOST_SEEDS)]

    def blocks(self) -> list[str | pd.DataFrame]:
        return [self.headline, self.table.dropna(axis=1, how="all"), "\n".join(self.sentences[1:])]
