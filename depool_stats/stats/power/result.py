"""A plan, and the sentences that say what to run next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from depool_stats.stats.uncertainty.intervals import POWER
from depool_stats.stats.wording.display import Displayed
from depool_stats.text import counted, number

MOST_SEEDS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Displayed):
    """Power is the chance that the ranking names the better of two that are `difference` apart.

    What is needed is for a power of 80%, and is None where no amount would do or the table cannot
    tell. A size multiplies the speakers, or the corpora where there are five or more.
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
        often = "over 99%" if self.power > 0.99 else f"{max(self.power, 0.01):.0%}"
        found = (
            f"would find a difference of {self.difference:g} in {self.label} {often} of the time"
        )
        if self.power >= POWER:
            return f"This study is large enough: it {found}."
        if self.seeds_needed:
            other = f", or use {self._larger}" if self.size_needed else ""
            advice = f"To find it 4 times in 5, run {self.seeds_needed:,} seeds{other}."
        elif self.size_needed:
            advice = (
                "" if np.isnan(self.detectable_limit) else "More seeds alone cannot get there. "
            )
            advice += f"To find it 4 times in 5 takes about {self._larger}."
        else:
            advice = "More seeds cannot help: no study of a practical size finds it 4 times in 5."
        return f"This study {found}. {advice}"

    @property
    def sentences(self) -> list[str]:
        reach = f"With {counted(self.seeds, 'seed')}, it finds {number(self.detectable)} four times"
        limit = f"; with {max(self.seeds, MOST_SEEDS):,}, {number(self.detectable_limit)}"
        limit = "" if np.isnan(self.detectable_limit) else limit
        return [self.headline, f"{reach} in five{limit}.", *self._rare_collapse(), *self.notes]

    def blocks(self) -> list[str | pd.DataFrame]:
        return [self.headline, self.table.dropna(axis=1, how="all"), "\n".join(self.sentences[1:])]

    def _rare_collapse(self) -> list[str]:
        """Why power can fall as the sample grows: lucky estimates no longer clear the floor."""
        falls = self.table.groupby("seeds")["power"].diff() < -0.005
        if not falls.any():
            return []
        return [
            f"With {counted(self.table['seeds'][falls].max(), 'seed')}, a collapse too rare to "
            "have shown could explain such a difference, so a larger sample alone does not help."
        ]

    @property
    def _larger(self) -> str:
        more = f"{self.size_needed:g} times as many"
        if self.corpora_needed:
            more = f"{self.corpora_needed:,} corpora"
        elif self.speakers_needed:
            more = f"{self.speakers_needed:,} tested speakers ({more})"
        else:
            more = f"{more} samples"
        return f"{more} with {counted(self.seeds_with_size or self.seeds, 'seed')}"
