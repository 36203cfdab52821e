"""A ranking, and the sentences that say what it shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.names import metric_label
from depool_stats.splits import Selection
from depool_stats.stats.design.grid import Factor
from depool_stats.stats.wording.display import Displayed
from depool_stats.stats.wording.scope import TEST_SELECTED, UNMEASURED
from depool_stats.text import counted, listed, number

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
    margin: float
    selection: Selection
    exploratory: bool
    covers: str  # follows "holds for"
    table: pd.DataFrame
    pairs: pd.DataFrame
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
    def depends_on_failures(self) -> bool:
        return bool(self.pairs["depends_on_failures"].any())

    @property
    def guarantee(self) -> str:
        """What this table's 5% covers."""
        if not self.measured:
            return TEST_SELECTED if self.selection == "test" else UNMEASURED
        pairs = "this pair" if len(self.pairs) == 1 else f"all {len(self.pairs)} pairs together"
        text = f"The 5% risk of a wrong verdict is for {pairs}, and covers {self.covers}."
        if self.pairs.empty:
            text = f"The interval covers {self.covers}."
        return (
            f"{text} Exploratory: it does not allow for other tables." if self.exploratory else text
        )

    @property
    def headline(self) -> str:
        first, rivals = self.table.iloc[0], self.could_be_best
        name, score = first[self.factor], f"{self.label} ({number(first['estimate'])})"
        if len(self.table) == 1:
            return f"{name} is the only {self.factor}, so its {score} has nothing to rank against."
        tied = self.pairs["b"][(self.pairs["a"] == name) & (self.pairs["difference"] == 0)]
        lead = f"{listed([name, *tied])} {'share the lead' if len(tied) else 'leads'} in {score}"
        if not self.higher_is_better:
            lead = f"{lead[:-1]}; lower is better)"
        if not self.measured:
            return f"{lead}."
        if rivals == [name]:
            if first["rank_high"] == 1:
                return f"{lead}, and is better than every other {self.factor}."
            return f"{lead}, and every other {self.factor} is worse than some rival."
        if len(rivals) == len(self.table):
            everyone = "either" if len(rivals) == 2 else f"any of the {len(rivals)}"
            return f"{lead}, but {everyone} could be the best."
        return f"{lead}; the best is one of {listed(rivals)}."

    def pair(self, a: str, b: str) -> "pd.Series[Any]":
        """The row of `pairs` for these two, turned so that it is about `a`."""
        first, second = self.pairs["a"], self.pairs["b"]
        found = self.pairs[((first == a) & (second == b)) | ((first == b) & (second == a))]
        if found.empty:
            names = listed(list(self.table[self.factor]), 30)
            raise InputError(f"{a!r} and {b!r} are not two of the {self.factor}s: {names}.")
        return found.iloc[0] if found["a"].iloc[0] == a else turned(found).iloc[0]

    def sentence(self, a: str, b: str) -> str:
        """The verdict on one pair, with its size, its interval and its limits."""
        pair = self.pair(a, b)
        size = f"{a} minus {b} is {number(pair['difference'])} in {self.label}"
        if np.isnan(pair["detectable"]):
            return f"{size}. {TEST_SELECTED if self.selection == 'test' else UNMEASURED}"
        claim = self._claim(a, b, pair["verdict"])
        parts = [f"{claim}: {size} (95% interval {number(pair['low'])} to {number(pair['high'])})."]
        if pair["verdict"] == "undecided":
            parts.append(
                f"A true difference of {number(pair['detectable'])} would be found 4 times in 5."
            )
            if pair["narrower_verdict"] != "undecided":
                narrow = self._claim(a, b, pair["narrower_verdict"])
                parts.append(f"For {pair['narrower_covers']}, and no further, {narrow}.")
        elif pair["verdict"] != "equivalent" and max(-pair["low"], pair["high"]) < self.margin:
            parts.append(f"The difference is smaller than the margin of {self.margin:g}.")
        if pair["sign_differs"]:
            corpora = counted(self.corpora["corpus"].nunique(), "corpus", "corpora")
            parts.append(
                f"{a} is ahead in {pair['corpora_ahead']} of the {corpora}, "
                f"and {b} in {pair['corpora_behind']}."
            )
        if pair["depends_on_failures"]:
            parts.append(
                "This depends on failed or missing runs: without them the difference is "
                f"{number(pair['difference_finished'])}."
            )
        return " ".join(parts)

    def blocks(self) -> list[str | pd.DataFrame]:
        return [self.headline, self.table, self.pairs[PAIR_COLUMNS], self.guarantee, *self.notes]

    def _claim(self, a: str, b: str, verdict: str) -> str:
        if verdict == "equivalent":
            return f"{a} and {b} are equivalent within {self.margin:g}"
        if verdict == "undecided":
            return f"{a} and {b} cannot be told apart"
        return f"{a} is {verdict} than {b}"


def turned(pairs: pd.DataFrame) -> pd.DataFrame:
    """The same rows, about `b`."""
    swaps = {"a": "b", "low": "high", "corpora_ahead": "corpora_behind", "ahead": "behind"}
    other = pairs.rename(columns=swaps | {new: old for old, new in swaps.items()})[pairs.columns]
    signed = {name: 0.0 - other[name] for name in [*_SIGNED, "low", "high"] if name in other}
    mirrored = {name: other[name].replace(_MIRRORED) for name in other if name.endswith("verdict")}
    return other.assign(**signed, **mirrored)
