"""The sentences of the models of collapse and of scores."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from depool_stats.metrics.names import metric_label
from depool_stats.splits import Design
from depool_stats.stats.design.run_scores import Scores
from depool_stats.stats.effects.factor_tests import PAIRING
from depool_stats.stats.effects.factors import Factors
from depool_stats.stats.effects.rates import exact_interval
from depool_stats.stats.wording.scope import LEAKED, risk
from depool_stats.text import counted, listed, percent

if TYPE_CHECKING:
    from depool_stats.stats.effects.result import CollapseModel, Model, ScoreModel

CHOSEN_ON_TEST = "Epochs were chosen on the test speakers, so this describes and nothing is tested."


def collapse_summary(
    model: "CollapseModel", design: Design, factors: Factors | None, at_worst: dict[str, float]
) -> list[str]:
    """`at_worst` has the architectures' rates, had their runs of unknown outcome collapsed."""
    said = _overall_rate(model, factors) if factors else ["No run has a known outcome."]
    said += _why_untested(design)
    if at_worst:
        rates = listed([f"{percent(rate, 1)} for {name}" for name, rate in at_worst.items()])
        said += [
            f"Counted apart: {model.diverged:,} diverged, and {model.failed:,} with no outcome.",
            f"If those count as collapsed, the rate is {rates}.",
        ]
    said += _dependence("Collapse", model)
    if model.tests["p"].notna().any():
        said += _confined(model.cells)
    return said + luck_sentences(model)


def score_summary(model: "ScoreModel", design: Design, scores: Scores) -> list[str]:
    kept = ~np.isnan(scores.values)
    said = [f"{counted(kept.sum(), 'run')}, by {metric_label(model.metric, scores.relative)}."]
    if unscored := int((scores.diverged | scores.failed)[kept].sum()):
        said.append(f"{unscored} of them diverged or failed, and score as in the ranking.")
    said += _why_untested(design)
    return [*said, *_dependence("The score", model), *luck_sentences(model)]


def luck_sentences(model: "Model") -> list[str]:
    """Luck's share of the variance, unless nothing was tested: then it cannot be told apart."""
    if model.luck is None or model.tests["p"].isna().all():
        return []
    share, low, high = map(percent, model.luck)
    return [f"Split, seed and single runs make {share} of the variance ({low} to {high})."]


def _why_untested(design: Design) -> list[str]:
    return [LEAKED] if design.leaked else [CHOSEN_ON_TEST] if design.chosen_on_test else []


def _dependence(subject: str, model: "Model") -> list[str]:
    tests, said = model.tests.dropna(subset="p"), []
    found = tests["p"] < model.alpha
    if found.any():
        said.append(f"{subject} depends on {_factors(tests[found], 'and')}.")
    if not found.all():
        said.append(f"{subject} is not shown to depend on {_factors(tests[~found], 'or')}.")
    if len(tests):
        each = "Each test has its own" if len(tests) > 1 else "The test has a"
        said.append(
            f"{each} {risk(model.alpha)} risk of a false finding, and covers {model.covers}."
        )
    return said


def _factors(tests: pd.DataFrame, last: str) -> str:
    parts = [
        f"the {'pairing of architecture and backbone' if factor == PAIRING else factor} "
        f"({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'})"
        for factor, p in zip(tests["factor"], tests["p"], strict=True)
    ]
    return listed(parts, last=last)


def _confined(cells: pd.DataFrame) -> list[str]:
    """A caution where all collapses are in one level, since added log odds fit any such pattern."""
    factors, hit = ["architecture", "backbone"], cells[cells["collapsed"] > 0]
    only = [hit[factor].iloc[0] for factor in factors if hit[factor].nunique() == 1]
    if not only or cells[factors].nunique().min() < 2:
        return []
    return [
        f"Every collapse is with {' on '.join(only)}, so neither the tests nor the shares can "
        "tell a pairing from two separate effects."
    ]


def _overall_rate(model: "CollapseModel", factors: Factors) -> list[str]:
    overall, none = model.rates.iloc[0], model.collapsed == 0
    low, rate, high = (percent(overall[name], 1) for name in ("low", "rate", "high"))
    scope = "if runs are independent" if model.scope is None else f"over {overall['covers']}"
    count = f"{model.collapsed:,} of {counted(model.runs, 'run')}"
    if 0 < model.collapsed < model.runs:
        return [f"{count} collapsed: {rate} ({low} to {high}, {scope})."]
    said = [
        f"Nothing collapsed ({count}): the rate is below {high}, {scope}."
        if none
        else f"Everything collapsed ({count}): the rate is above {low}, {scope}."
    ]
    units = factors.units.sum()
    if units < model.runs and model.scope is not None and not factors.many_corpora:
        limits = exact_interval(np.array(overall["rate"]), units, model.alpha)
        said.append(
            f"If runs of one {'split' if factors.resplit.any() else 'seed'} always ended alike, "
            f"that bound would be {percent(float(limits[1] if none else limits[0]), 1)}."
        )
    return said
