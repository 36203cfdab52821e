"""The one set of result objects behind every sentence, table and figure."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import BENCHMARK_METRICS, METRICS, PRIMARY_METRIC
from depool_stats.metrics.names import metric_label
from depool_stats.reporting.abridging import abridged
from depool_stats.reporting.sharing import corrected_speakers, public_names, shareable
from depool_stats.results.bundle import Results
from depool_stats.results.importing.metric import score_columns
from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.run_scores import score_runs
from depool_stats.stats.design.table import RunTable, run_table
from depool_stats.stats.design.unscored import unscored_runs
from depool_stats.stats.diagnostics.causes import Diagnosis, diagnose
from depool_stats.stats.diagnostics.constant_answers import constant_scores
from depool_stats.stats.diagnostics.layer_weights import LayerWeights, layer_weights
from depool_stats.stats.diagnostics.optimism import Optimism, optimism
from depool_stats.stats.diagnostics.remedies import remedies
from depool_stats.stats.diagnostics.routing import Routing, routing
from depool_stats.stats.diagnostics.shortcuts import Shortcuts, shortcuts
from depool_stats.stats.effects.collapse import collapse_model
from depool_stats.stats.effects.result import CollapseModel, ScoreModel
from depool_stats.stats.effects.scores import score_model
from depool_stats.stats.power.plan import Plan, plan
from depool_stats.stats.ranking import Ranking, rank, rank_within
from depool_stats.stats.survival.variations import Survival, survival
from depool_stats.stats.uncertainty.estimates import estimates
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


def analyse(
    results: Results, metric: str | None, higher_is_better: bool | None, **options: Any
) -> Analysis:
    """The options are those of `rank`."""
    left_out = corrected_speakers(results)
    renamed, alpha = public_names(results), options.get("alpha", ALPHA)
    results = shareable(results, renamed)
    if options.get("against") in renamed:
        options["against"] = renamed[options["against"]]
    table = run_table(results, metric)
    only_collapse = not metric and "collapsed" in table.runs and not score_columns(table.runs)
    chosen = METRICS[PRIMARY_METRIC] if only_collapse else table.choose(metric, higher_is_better)
    metric, higher = chosen.name, chosen.higher_is_better
    if results.primary_metric:  # any metric but the one that the study named is exploratory
        table = replace(table, metric=results.primary_metric)
    found = Analysis(results, table, metric, unscored_runs(table), alpha)
    if metric not in table.runs:
        found.reasons["ranking"] = "The table has no score."
    elif np.isnan(table.scores(metric)).all():
        if table.runs["status"].eq("ok").any():
            raise InputError(f"No run has a finite {metric}. Choose another --metric.")
        found.reasons["ranking"] = "No run has finished with a score."
    else:
        _analyse_scores(found, higher, options)
    if "collapsed" in table.runs:
        found.collapse = collapse_model(table, **options)
        found.diagnosis = found.attempt("diagnosis", lambda: _diagnosis(results))
        if results.epochs is not None:
            found.routing = routing(results.runs, results.epochs, found.bases)
    else:
        found.reasons["collapse"] = (
            "The table does not say which runs collapsed. Add a column 'collapsed', or "
            "sensitivity and specificity."
        )
        found.reasons["diagnosis"] = "It needs each speaker's predicted probability."
    found.layers = found.attempt("layers", lambda: layer_weights(results))
    found.shortcuts = found.attempt("shortcuts", lambda: shortcuts(results, left_out, alpha))
    return found


def _diagnosis(results: Results) -> Diagnosis:
    """Splits that we did not name are numbered: theirs may be named after the speaker left out."""
    diagnosis = diagnose(results)
    ours = results.study and not results.study.settings.custom_splits
    if ours or "split" not in diagnosis.runs:
        return diagnosis
    numbers = pd.Index(results.runs["split"].unique()).get_indexer(diagnosis.runs["split"])
    return replace(diagnosis, runs=diagnosis.runs.assign(split=numbers))


def _analyse_scores(found: Analysis, higher: bool, options: dict[str, Any]) -> None:
    table, metric = found.table, found.metric
    if table.against == CHANCE and rank(table, metric, higher, against="").chance is None:
        # A study with one seed so far still gets its report, which has no verdict either way.
        found.table = table = replace(table, against=None)
    found.ranking = ranking = rank(table, metric, higher, **options)
    if found.varying("backbone"):
        found.backbones = rank(table, metric, higher, factor="backbone", **options)
    if found.only_chance:
        found.reasons["survival"] = found.reasons["plan"] = (
            "No architecture is shown to beat chance, so there may be no difference to find."
            if found.nothing_learnt
            else "The architectures are compared with chance, and not with each other."
        )
    elif found.varying("architecture"):
        found.survival = found.attempt(
            "survival", lambda: survival(table, metric, higher, **options)
        )
        if ranking.measured:
            found.plan = found.attempt("plan", lambda: plan(table, metric, higher, **options))
        else:
            found.reasons["plan"] = ranking.guarantee
        for by in ("corpus", "backbone"):
            if 1 < len(found.levels(by)) <= FEW:
                found.within |= _within(found, by, higher, options)
    if ranking.relative:
        found.relative_scores = score_runs(table, table.choose(metric, higher), "relative").values
    found.scores = score_model(table, metric, higher, **options)
    found.baselines = constant_scores(table, metric)
    found.means = _means(found, higher, options)
    found.optimism = found.attempt("optimism", lambda: optimism(found.results, metric, found.alpha))
    if found.bases and ranking.against is not None:
        # A variant is set against its own base. Where the ranking has that pair, its row is first.
        options = {**options, "against": ""}
        every_pair = rank(table, metric, higher, **options).pairs
        ranking = replace(ranking, pairs=pd.concat([ranking.pairs, every_pair]))
    found.remedies = found.attempt(
        "remedies", lambda: remedies(table, ranking, found.bases, **options)
    )


def _within(
    found: Analysis, by: Literal["corpus", "backbone"], higher: bool, options: dict[str, Any]
) -> dict[tuple[str, str], Ranking]:
    """One level at a time, so that only one whole table of pairs is in memory."""
    codes, levels = found.table.coded(by)
    return {
        (by, level): replace(part, pairs=abridged(part.pairs, part))
        for code in range(len(levels))
        for level, part in rank_within(
            found.table.where(codes == code), by, found.metric, higher, **options
        ).items()
    }


def _means(found: Analysis, higher: bool, options: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """The paper's three tables. With many corpora, only the table of cells has a row for each."""
    table = replace(found.table, metric=found.metric, higher_is_better=higher)
    numbers = table.runs.select_dtypes("number")
    others = [m for m in BENCHMARK_METRICS if m in numbers and np.isfinite(table.scores(m)).any()]
    metrics = list(dict.fromkeys([found.metric, *others]))
    corpus = found.varying("corpus") if found.few_corpora else []
    groupings = {"architecture": [*corpus, "architecture"]}
    if found.varying("backbone"):
        groupings["backbone"] = [*corpus, "backbone"]
    if found.ranking and found.ranking.relative and not found.few_corpora:
        groupings = {}  # a plain mean over unlike scales means nothing
    cell = [*found.varying("corpus", "backbone"), "architecture"]
    if cell not in groupings.values():
        groupings["cell"] = cell
    return {name: estimates(table, metrics, by, **options) for name, by in groupings.items()}
