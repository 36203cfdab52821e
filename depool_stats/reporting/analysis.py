"""The one set of result objects behind every sentence, table and figure."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.names import metric_label
from depool_stats.results.bundle import Results
from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.table import RunTable
from depool_stats.stats.diagnostics.causes import Diagnosis
from depool_stats.stats.diagnostics.layer_weights import LayerWeights
from depool_stats.stats.diagnostics.optimism import Optimism
from depool_stats.stats.diagnostics.routing import Routing
from depool_stats.stats.diagnostics.shortcuts import Shortcuts
from depool_stats.stats.effects.result import CollapseModel, ScoreModel
from depool_stats.stats.power.result import Plan
from depool_stats.stats.ranking import Ranking
from depool_stats.stats.survival.result import Survival
from depool_stats.stats.uncertainty.intervals import ALPHA
from depool_stats.stats.wording.scope import confidence, risk
from depool_stats.text import counted

Part = TypeVar("Part")
FEW = 8  # up to so many corpora or backbones are shown one by one


@dataclass(eq=False, repr=False)
class Analysis:
    """A part that the data cannot support is None, and `reasons` says why under its name."""

    results: Results
    table: RunTable
    metric: str
    unscored: pd.DataFrame
    alpha: float = ALPHA
    ranking: Ranking | None = None
    backbones: Ranking | None = None
    within: dict[tuple[str, str], Ranking] = field(default_factory=dict)
    survival: Survival | None = None
    plan: Plan | None = None
    collapse: CollapseModel | None = None
    scores: ScoreModel | None = None
    means: dict[str, pd.DataFrame] = field(default_factory=dict)
    baselines: pd.DataFrame | None = None
    relative_scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    diagnosis: Diagnosis | None = None
    routing: Routing | None = None
    remedies: pd.DataFrame | None = None
    optimism: Optimism | None = None
    layers: LayerWeights | None = None
    shortcuts: Shortcuts | None = None
    reasons: dict[str, str] = field(default_factory=dict)

    def levels(self, factor: str) -> list[str]:
        """Architectures best first, if any beats chance; else in the order of the table."""
        if factor == "architecture" and self.ranking is not None and not self.nothing_learnt:
            return list(self.ranking.table[factor])
        return list(self.table.runs[factor].unique())

    def in_order(self, rows: pd.DataFrame, ranking: Ranking) -> pd.DataFrame:
        """A row for each system of the ranking: best first, unless nothing may lead."""
        if self.has_leader(ranking):
            return rows
        return pd.DataFrame({ranking.factor: self.levels(ranking.factor)}).merge(rows)

    def has_leader(self, ranking: Ranking) -> bool:
        return not self.nothing_learnt and ranking.beats_chance != []

    @property
    def nothing_learnt(self) -> bool:
        """Whether the architectures were tested against chance, and none is shown to beat it."""
        return self.ranking is not None and self.ranking.beats_chance == []

    @property
    def only_chance(self) -> bool:
        """Whether the report compares the architectures with chance, and not with each other."""
        if self.ranking is None or self.ranking.chance is None:
            return False
        asked = self.ranking.against == CHANCE and CHANCE not in self.levels("architecture")
        return asked or self.nothing_learnt

    @property
    def other_metric(self) -> bool:
        """Whether the study named another metric beforehand."""
        return self.table.metric not in (None, self.metric)

    @property
    def fitted_once(self) -> bool:
        """Whether these are estimators that `evaluate` ran, which have no epochs."""
        results = self.results
        epochs = results.epochs is not None or (results.runs.filter(["epoch"]) > 1).any(axis=None)
        return results.splits is not None and results.study is None and not epochs

    def names(self, factor: str) -> bool:
        """Whether the source names the factor. `evaluate` makes up a lone corpus or backbone."""
        made_up = self.fitted_once and factor in ("corpus", "backbone") and not self.varying(factor)
        return factor in self.table.given and not made_up

    def varying(self, *factors: str) -> list[str]:
        return [factor for factor in factors if self.table.runs[factor].nunique() > 1]

    @property
    def few_corpora(self) -> bool:
        """Whether each corpus is shown by itself."""
        return len(self.levels("corpus")) <= FEW

    @property
    def bases(self) -> dict[str, str]:
        """The architecture that each variant varies."""
        architectures = self.results.study.settings.architectures if self.results.study else []
        return {each.name: each.variant_of for each in architectures if each.variant_of}

    @property
    def label(self) -> str:
        return metric_label(self.metric)

    @property
    def confidence(self) -> str:
        return confidence(self.alpha)

    @property
    def risk(self) -> str:
        return risk(self.alpha)

    @property
    def design(self) -> str:
        factors = filter(self.names, ["architecture", "backbone", "corpus", "seed", "split"])
        counts = [counted(self.table.runs[factor].nunique(), factor) for factor in factors]
        return f"{counted(len(self.table.runs), 'run')}: {', '.join(counts)}"

    def attempt(self, part: str, compute: Callable[[], Part]) -> Part | None:
        try:
            return compute()
        except InputError as error:
            self.reasons[part] = str(error)
            return None
