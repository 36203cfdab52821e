"""What `rank` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.names import metric_label
from depool_stats.splits import Selection
from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.grid import Factor
from depool_stats.stats.uncertainty.scope import Scope
from depool_stats.stats.wording import ranking as words
from depool_stats.stats.wording.display import Displayed
from depool_stats.text import listed

PAIR_COLUMNS = ["a", "b", "difference", "low", "high", "p_adjusted", "verdict"]
_SIGNED = ["difference", "difference_finished"]
_MIRRORED = {"better": "worse", "worse": "better"}


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Displayed):
    """Tables are best first, and `a` is always ahead of `b`. docs/ranking.md lists their columns.

    `higher_is_better` is about `estimate` and `difference`, which on the relative scale are shares
    of runs beaten. Where no interval can be had, `low` and `high` are the limits of the metric.
    """

    factor: Factor
    metric: str
    higher_is_better: bool
    relative: bool
    margin: float | None  # None on an unknown scale, where nothing is called equivalent
    alpha: float
    against: str | None  # if named, `pairs` holds only the comparisons with it
    selection: Selection
    leaked: bool  # a group of speakers was on two sides of a split, so there is no verdict
    exploratory: bool
    scope: Scope
    covers: str  # the scope in words, to follow "holds for"
    table: pd.DataFrame
    pairs: pd.DataFrame
    # Pairs that were compared on different cells can disagree with each other and with the means.
    leaders: list[str]  # compared with every other system, and behind none; there may be none
    cycle: list[str]  # the systems whose verdicts go round in a circle
    follows_means: bool  # no pair is the other way round from its two means in `table`
    chance: pd.DataFrame | None  # each system against chance; None where that cannot be tested
    chance_warning: str  # the first sentence if none is shown to beat chance; else empty
    corpora: pd.DataFrame  # each system's estimate in each corpus
    runs: pd.DataFrame  # each system's finished, diverged, failed and missing runs
    measured: bool  # whether any interval could be had
    notes: list[str]

    @property
    def label(self) -> str:
        return metric_label(self.metric, self.relative)

    @property
    def could_be_best(self) -> list[str]:
        return list(self.table.loc[self.table["rank_low"] == 1, self.factor])

    @property
    def never_finished(self) -> list[str]:
        """The systems whose every score is the penalty for a failed run."""
        return list(self.runs.loc[self.runs["failed"] == self.runs["runs"], self.factor])

    @property
    def beats_chance(self) -> list[str] | None:
        """The systems that are shown to; None where it was not tested."""
        if self.chance is None:
            return None
        return list(self.chance.loc[self.chance["verdict"] == "better", self.factor])

    @property
    def depends_on_failures(self) -> bool:
        return bool(self.pairs["depends_on_failures"].any())

    @property
    def guarantee(self) -> str:
        return words.guarantee(self)

    @property
    def headline(self) -> str:
        return words.headline(self)

    def pair(self, a: str, b: str) -> "pd.Series[Any]":
        """The row of `pairs` for these two, turned so that it is about `a`. One may be `chance`."""
        rows, names = self.pairs, list(self.table[self.factor])
        if CHANCE in (a, b) and CHANCE not in names:
            if self.chance is None and self.chance_warning:
                raise InputError(f"{self.chance_warning} The table does not say how many.")
            if self.chance is None:
                raise InputError(
                    f"These results cannot be tested against chance in {self.label}. That takes "
                    "several runs, epochs chosen on validation and, for most metrics, predictions."
                )
            rows = self.chance.rename(columns={self.factor: "a"}).assign(b=CHANCE)
        found = rows[rows["a"].isin([a, b]) & rows["b"].isin([a, b])]
        if found.empty and a != b and {a, b} <= set(names):
            raise InputError(f"This ranking compares each {self.factor} with {self.against} alone.")
        if found.empty:
            raise InputError(
                f"{a!r} and {b!r} are not two of the {self.factor}s: {listed(names, 30)}."
            )
        return found.iloc[0] if found["a"].iloc[0] == a else turned(found).iloc[0]

    def sentence(self, a: str, b: str) -> str:
        """The verdict on one pair, with its size, its interval and its limits."""
        return words.pair_sentence(self, self.pair(a, b))

    def blocks(self) -> list[str | pd.DataFrame]:
        return [self.headline, self.table, self.pairs[PAIR_COLUMNS], self.guarantee, *self.notes]


def turned(pairs: pd.DataFrame) -> pd.DataFrame:
    """The same rows, about `b`."""
    swaps = {"a": "b", "low": "high", "corpora_ahead": "corpora_behind", "ahead": "behind"}
    other = pairs.rename(columns=swaps | {new: old for old, new in swaps.items()})[pairs.columns]
    signed = {name: 0.0 - other[name] for name in [*_SIGNED, "low", "high"] if name in other}
    mirrored = {name: other[name].replace(_MIRRORED) for name in other if name.endswith("verdict")}
    return other.assign(**signed, **mirrored)
