"""What survived each kind of variation, and the sentences that say so."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from depool_stats.metrics.names import metric_label
from depool_stats.stats.design.grid import Factor
from depool_stats.stats.uncertainty.intervals import differences
from depool_stats.stats.wording.display import Displayed
from depool_stats.text import counted, listed

UNTESTED = "untested"
_CHANGED_PAIR_COLUMNS = ["change", "level", "a", "b", "difference", "reversed", "verdict"]


@dataclass(frozen=True, eq=False)
class Change:
    """The study without one level, by another metric, or with collapsed runs set aside."""

    change: str
    level: str
    # Higher is better. Means [system]; or gaps [a, b], where each pair has cells of its own.
    scores: np.ndarray
    verdicts: pd.Categorical | None  # [pair], in the ranking's order
    sign: int

    @property
    def difference(self) -> np.ndarray:
        """[a, b]; NaN where the two share no cell."""
        return differences(self.scores) if self.scores.ndim == 1 else self.scores


@dataclass(frozen=True, eq=False)
class ChangedPairs:
    """Makes a row for each change and pair only on request, as there can be many millions."""

    changes: list[Change]
    names: np.ndarray  # [system]
    pairs: np.ndarray  # [2, pair]: the system that is ahead, and the one behind
    before: np.ndarray  # [pair]: the difference in the whole study

    def __len__(self) -> int:
        return len(self.changes) * len(self.before)

    def among(self, systems: list[str]) -> pd.DataFrame:
        """The rows whose two systems are both named."""
        chosen = np.isin(self.names, systems)[self.pairs].all(0)
        a, b = self.pairs[:, chosen]
        tables = []
        for change in self.changes:
            gap = change.difference[a, b]
            verdict = UNTESTED if change.verdicts is None else np.asarray(change.verdicts[chosen])
            columns = [change.change, change.level, self.names[a], self.names[b]]
            columns += [change.sign * gap + 0.0, self.before[chosen] * gap < 0, verdict]
            tables.append(pd.DataFrame(dict(zip(_CHANGED_PAIR_COLUMNS, columns, strict=True))))
        if not tables:
            return pd.DataFrame(columns=_CHANGED_PAIR_COLUMNS)
        return pd.concat(tables, ignore_index=True)


@dataclass(frozen=True, eq=False, repr=False)
class Survival(Displayed):
    """Pairs are in the ranking's order. Each variation and change has a 5% risk of its own."""

    factor: Factor
    metric: str
    winner: str
    variations: pd.DataFrame  # what each kind of variation covers, or why it cannot be tested
    pairs: pd.DataFrame  # a row for each pair and kind of variation
    changes: pd.DataFrame  # a row for each level left out, other metric, and collapse set aside
    changed: ChangedPairs
    smaller_studies: pd.DataFrame
    collapse_free: pd.DataFrame

    @cached_property
    def changed_pairs(self) -> pd.DataFrame:
        """A row for each change and pair."""
        return self.changed.among(list(self.changed.names))

    @property
    def sentences(self) -> list[str]:
        if self.pairs.empty:
            return self._hidden_collapse()
        return [self._orders(), *self._changes(), *self._smaller(), *self._hidden_collapse()]

    def blocks(self) -> list[str | pd.DataFrame]:
        verdicts = self.pairs[["a", "b"]].drop_duplicates()
        for name, rows in self.pairs.groupby("variation", sort=False):
            verdicts[name] = rows["verdict"].to_numpy()
        untested = self.variations[~self.variations["tested"]]
        reasons = [f"Other {row.variation}: {row.detail}" for row in untested.itertuples()]
        return [" ".join(self.sentences), verdicts, "\n".join(reasons), self.changes]

    def _orders(self) -> str:
        tested = self.variations.loc[self.variations["tested"], "variation"]
        if tested.empty:
            return "The design cannot test any order against any kind of variation."
        holds = (self.pairs["verdict"] == "better").groupby(self.pairs["variation"]).sum()
        counts = listed([f"with other {name} for {holds[name] or 'none'}" for name in tested])
        pairs = counted(len(self.pairs) // len(self.variations), "pair")
        return f"Of {pairs}, the order is shown to hold {counts}."

    def _changes(self) -> list[str]:
        sentences = []
        for change, rows in self.changes.groupby("change", sort=False):
            upsets = rows[~rows["same_winner"]]
            if change == "metric":
                steady, each = "by every other metric", "by {}"
            elif change == "without collapsed runs":
                steady = each = "when collapsed runs are set aside"
            else:
                steady, each = str(change).replace(" ", " any one "), "without {}"
            if upsets.empty:
                sentences.append(f"{self.winner} still leads {steady}.")
                continue
            label = metric_label if change == "metric" else str
            cases = [f"{row.winner} {each.format(label(row.level))}" for row in upsets.itertuples()]
            sentences.append(f"The lead passes from {self.winner} to {listed(cases, 4)}.")
        return sentences

    def _smaller(self) -> list[str]:
        shares = [
            f"{row.other_winner:.0%} of the {row.studies} with {row.design}"
            for row in self.smaller_studies.itertuples()
        ]
        text = f"Of the smaller studies inside this one, another {self.factor} leads in "
        return [f"{text}{listed(shares)}."] if shares else []

    def _hidden_collapse(self) -> list[str]:
        hidden = self.collapse_free[self.collapse_free["looks_free"] > 0]
        if hidden.empty:
            return []
        hidden = hidden[hidden["design"] == hidden["design"].iloc[0]]
        worst = hidden.iloc[hidden["looks_free"].argmax()]
        return [
            f"{worst[self.factor]} collapsed in {worst['collapsed']} of {worst['runs']} runs, yet "
            f"looks collapse-free in {worst['looks_free']:.0%} of the studies with "
            f"{worst['design']}."
        ]
