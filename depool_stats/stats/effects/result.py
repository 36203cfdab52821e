"""What `collapse_model` and `score_model` return."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from depool_stats.splits import Selection
from depool_stats.stats.effects.variance_shares import Share
from depool_stats.stats.uncertainty.scope import Scope
from depool_stats.stats.wording.display import Displayed


class Contrast(NamedTuple):
    """The first level less the second, with an unadjusted 95% interval and p-value."""

    difference: float
    low: float
    high: float
    p: float


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayed):
    """A table that the design cannot support is empty, a test has no p, and `notes` says why.

    `tests`, `contrasts`: one test a factor; paired differences, with simultaneous intervals.
    `variance`: `low` and `high` bound the share. `luck` is split, seed and residual together.
    `converged`: whether the mixed model was fitted; only then has it any table.
    """

    tests: pd.DataFrame
    contrasts: pd.DataFrame
    variance: pd.DataFrame
    luck: Share | None
    converged: bool
    scope: Scope | None  # of the tests; None where nothing was repeated
    covers: str
    alpha: float
    selection: Selection
    summary: list[str]
    notes: list[str]

    def blocks(self) -> list[str | pd.DataFrame]:
        tests = self.tests.drop(columns="covers").dropna(axis=1, how="all")
        tables = [self._headline(), tests, self.variance.drop(columns="variance")]
        return ["\n".join(self.summary), *tables, "\n".join(self.notes)]

    def _headline(self) -> pd.DataFrame:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class CollapseModel(Model):
    """How often runs collapse, and what it depends on.

    `runs` counts those with a known outcome; `diverged` and `failed` ones are apart.
    `cells` adds `chance`, each cell's partially pooled chance of collapse on a new seed.
    `firth` and `mixed` give log odds against a reference; only `mixed` allows for the design.
    """

    collapsed: int
    runs: int
    diverged: int
    failed: int
    rates: pd.DataFrame
    cells: pd.DataFrame
    firth: pd.DataFrame
    mixed: pd.DataFrame

    def _headline(self) -> pd.DataFrame:
        rates = self.rates[~self.rates["factor"].isin(["seed", "cell"])]
        return rates.drop(columns="covers").dropna(axis=1, how="all")


@dataclass(frozen=True, eq=False, repr=False)
class ScoreModel(Model):
    """What a score depends on.

    `parts` splits each score into how often training works and how good it is when it does.
    That conditions on the outcome, so it only describes.
    """

    metric: str
    higher_is_better: bool
    means: pd.DataFrame
    parts: pd.DataFrame

    def _headline(self) -> pd.DataFrame:
        return self.means.drop(columns="covers")
