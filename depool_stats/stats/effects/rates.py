"""Rates of collapse by factor and by cell, with intervals that allow for shared speakers.

They are Korn and Graubard's: the exact binomial interval at the number of independent runs that
would be as precise.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from depool_stats.stats.design.codes import distinct, joint, known_means
from depool_stats.stats.effects.factor_tests import FactorTests
from depool_stats.stats.effects.factors import FACTORS, Factors, stacked
from depool_stats.stats.uncertainty.allowances import (
    LEAST_SPLIT_EFFECT,
    LEAST_SPLIT_EFFECT_LASTING,
    MIN_CORPORA,
)
from depool_stats.stats.uncertainty.estimates import Columns, means_by
from depool_stats.stats.uncertainty.intervals import ALPHA
from depool_stats.stats.wording.scope import INDEPENDENT_RUNS, THIS_SEED, covers

_FIGURES = ["collapsed", "runs", "rate", "low", "high", "test_speakers", "rate_held_out"]
_CELL_KEY = ["corpus", "backbone", "architecture"]
RATE_COLUMNS = ["factor", "level", *_FIGURES, "covers"]
CHANCE_COLUMNS = ["chance", "chance_low", "chance_high"]
CELL_COLUMNS = [*_CELL_KEY, *_FIGURES, *CHANCE_COLUMNS]


def exact_interval(
    rate: np.ndarray, runs: np.ndarray, alpha: float = ALPHA
) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's interval; `runs` need not be whole."""
    events, others = rate * runs, (1 - rate) * runs
    low = np.where(events > 0, betaincinv(events, others + 1, alpha / 2), 0.0)
    return low, np.where(others > 0, betaincinv(events + 1, others, 1 - alpha / 2), 1.0)


def rate_tables(factors: Factors, tests: FactorTests) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rates, overall first; and the cells, whose chances are left empty."""
    given = [factor for factor in FACTORS if factor in factors.table.given]
    by_factor = {"overall": rates_by(factors, tests, []) | {"level": np.array(["all"])}}
    for factor in given:
        by_factor[factor] = rates_by(factors, tests, [factor]) | {"level": factors.levels[factor]}
    if "seed" in factors.table.given:
        by_factor["seed"] = _rates_by_seed(factors, tests.question.options.alpha)
    cells = rates_by(factors, tests, _CELL_KEY)
    names = zip(*(cells[key] for key in _CELL_KEY if key in given), strict=True)
    by_factor["cell"] = cells | {"level": np.array(list(map(" / ".join, names)), dtype=object)}
    empty = dict.fromkeys(CHANCE_COLUMNS, np.nan)
    return (
        stacked(by_factor, RATE_COLUMNS[1:]),
        pd.DataFrame({name: (cells | empty)[name] for name in CELL_COLUMNS}),
    )


def rates_by(factors: Factors, tests: FactorTests, by: Sequence[str]) -> Columns:
    """A row for each combination of the factors in `by`, in the order of `Factors.joint`."""
    question = tests.question_about(by[0] if by else "architecture")
    alpha, group = question.options.alpha, factors.joint(*by)
    first = np.unique(group, return_index=True)[1]
    rows = _counts(factors, group) | {f: factors.levels[f][factors.codes[f][first]] for f in by}
    means = means_by(question, by)
    width, runs, rate = means["half_width"], rows["runs"], rows["rate"]
    if by:
        widths = dict(zip(zip(*(means[f] for f in by), strict=True), width, strict=True))
        width = np.array([widths[key] for key in zip(*(rows[f] for f in by), strict=True)])

    # The design effect, by which the variance exceeds the binomial one.
    across = question.variation == "corpora"
    least, most = _design_effect_range(factors, group, across)
    binomial = stdtrit(np.maximum(runs - 1, 1), 1 - alpha / 2) ** 2 * rate * (1 - rate) / runs
    effect = np.clip(width**2 / np.maximum(binomial, 1e-30), least, np.maximum(most, least))
    effect = np.where(binomial > 0, effect, least)
    measured = np.isfinite(width)
    rows["low"], rows["high"] = exact_interval(rate, runs / np.where(measured, effect, 1), alpha)
    scope = replace(question.scope, strata=1, corpora=question.scope.corpora if across else 1)
    return rows | {"covers": np.where(measured, covers(scope), INDEPENDENT_RUNS)}


def _rates_by_seed(factors: Factors, alpha: float) -> Columns:
    names = factors.levels["seed"]
    rows = _counts(factors, factors.codes["seed"]) | {"level": names}
    rows["low"], rows["high"] = exact_interval(rows["rate"], rows["runs"], alpha)
    rows["covers"] = np.full(len(names), THIS_SEED)
    order = np.argsort([len(name) for name in names], kind="stable")  # 9 comes before 10
    return {name: column[order] for name, column in rows.items()}


def _counts(factors: Factors, group: np.ndarray) -> Columns:
    """`group` [run] numbers the rows. Beside each rate is the size of its test sets."""
    collapsed, runs = np.bincount(group, factors.table.scores("collapsed")), np.bincount(group)
    return {
        "collapsed": collapsed.astype(int),
        "runs": runs,
        "rate": collapsed / runs,
        "test_speakers": known_means(factors.optional("test_speakers"), group),
        "rate_held_out": known_means(factors.optional("collapsed_held_out"), group),
    }


def _design_effect_range(
    factors: Factors, group: np.ndarray, across_corpora: bool
) -> tuple[np.ndarray, np.ndarray]:
    """[group]: the least assumed, since rare outcomes show no spread; and the most possible.

    A part is a group's runs on one corpus. At worst, each part counts as one run.
    """
    corpus, runs = factors.codes["corpus"], np.bincount(group)
    part = joint([group, corpus])
    first = np.unique(part, return_index=True)[1]
    owner, size, units = group[first], np.bincount(part), distinct(factors.codes["unit"], part)
    most = np.bincount(owner, size**2) / runs
    # The effect is 1 + the correlation of two runs × the number of runs that each is tied to.
    lasting = LEAST_SPLIT_EFFECT_LASTING * factors.resplit[corpus[first]]
    tied = np.bincount(owner, size * (size / units - 1 + size * lasting)) / runs
    unseen = 1 - (ALPHA / 2) ** (1 / runs)
    spread = LEAST_SPLIT_EFFECT**2 * unseen * (1 - unseen)
    least = 1 + spread / (1 + spread) * tied
    if across_corpora:  # a few corpora with the rarer outcome cannot show how corpora vary
        events = np.bincount(part, factors.table.scores("collapsed"))
        with_both = np.minimum(np.bincount(owner, events > 0), np.bincount(owner, events < size))
        least = np.where(with_both < MIN_CORPORA, most, least)
    return least, most
