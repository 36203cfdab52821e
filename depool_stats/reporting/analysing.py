"""Asking the statistics for each part of a report that the results can support."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import BENCHMARK_METRICS, METRICS, PRIMARY_METRIC
from depool_stats.reporting.abridging import abridged
from depool_stats.reporting.analysis import FEW, Analysis
from depool_stats.reporting.privacy import corrected_speakers, public_names, shareable
from depool_stats.results.bundle import Results
from depool_stats.results.importing.metric import score_columns
from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.run_scores import score_runs
from depool_stats.stats.design.table import run_table
from depool_stats.stats.design.unscored import unscored_runs
from depool_stats.stats.diagnostics.causes import Diagnosis, diagnose
from depool_stats.stats.diagnostics.constant_answers import constant_scores
from depool_stats.stats.diagnostics.layer_weights import layer_weights
from depool_stats.stats.diagnostics.optimism import optimism
from depool_stats.stats.diagnostics.remedies import remedies
from depool_stats.stats.diagnostics.routing import routing
from depool_stats.stats.diagnostics.shortcuts import shortcuts
from depool_stats.stats.effects.collapse import collapse_model
from depool_stats.stats.effects.scores import score_model
from depool_stats.stats.power.plan import plan
from depool_stats.stats.ranking import Ranking, rank, rank_within
from depool_stats.stats.survival.variations import survival
from depool_stats.stats.uncertainty.estimates import estimates
from depool_stats.stats.uncertainty.intervals import ALPHA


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
