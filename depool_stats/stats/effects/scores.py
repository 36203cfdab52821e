"""What a score depends on: the architecture, the backbone, their pairing, the corpus or luck."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.stats.design.codes import known_means
from depool_stats.stats.design.run_scores import COLLAPSE, TIE_TOLERANCE
from depool_stats.stats.design.table import RunTable, Source, run_table
from depool_stats.stats.effects.factor_tests import FactorTests
from depool_stats.stats.effects.factors import Factors, stacked
from depool_stats.stats.effects.mixed.fit import FitError
from depool_stats.stats.effects.mixed.model import MixedModel
from depool_stats.stats.effects.rates import rates_by
from depool_stats.stats.effects.result import ScoreModel
from depool_stats.stats.effects.variance_shares import VARIANCE_COLUMNS, variance_table
from depool_stats.stats.uncertainty.contrasts import against_two_class_chance
from depool_stats.stats.uncertainty.estimates import means_by
from depool_stats.stats.uncertainty.question import Options
from depool_stats.stats.wording import effects as words
from depool_stats.stats.wording.chance import chance_warning
from depool_stats.stats.wording.notes import Note, Remark
from depool_stats.stats.wording.scope import INDEPENDENT_RUNS, covers


def score_model(
    table: Source,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    *,
    mixed: bool = True,
    **options: Any,
) -> ScoreModel:
    """Marginal means, contrasts, tests and variance shares of one metric.

    The means and contrasts are the ranking's own, and the options are those of `rank`. Each test's
    risk is its own, and its `covers` says over what it holds. `mixed=False` leaves out the variance
    shares, which take most of the time.
    """
    source = run_table(table, metric)
    tests = FactorTests(source, source.choose(metric, higher_is_better), Options(**options))
    question, effects = tests.question, tests.effects()
    scores, alpha = question.grid.scores, question.options.alpha
    kept = ~np.isnan(scores.values)
    lost = (scores.collapsed | scores.diverged | scores.failed)[kept]
    values, scored = scores.sign * scores.values[kept], _with_outcome(source.where(kept), lost)
    factors = Factors(scored, many_corpora=question.variation == "corpora")

    notes = [*scores.notes, *tests.notes]
    variance, luck = pd.DataFrame(columns=VARIANCE_COLUMNS), None
    if np.ptp(values) <= TIE_TOLERANCE * np.abs(values).max():
        notes.append(Note.of(Remark.SAME_SCORE))
    elif mixed:
        try:
            model = MixedModel(factors, values, logistic=False)
            variance, luck = variance_table(model, effects, alpha)
            notes += model.notes()
        except FitError as error:
            notes.append(Note.of(Remark.NO_MIXED_MODEL, reason=error))
    if "collapsed" not in source.runs:
        notes.append(Note.of(Remark.COLLAPSE_UNKNOWN))
    found = ScoreModel(
        metric=scores.metric.name,
        higher_is_better=scores.metric.higher_is_better,
        means=_means(tests),
        parts=_parts(factors, tests, values),
        tests=tests.table(effects),
        contrasts=tests.contrasts(),
        variance=variance,
        luck=luck,
        converged=luck is not None,
        scope=tests.scope,
        covers=tests.covers,
        alpha=alpha,
        selection=source.selection,
        summary=[],
        notes=notes,
    )
    summary = words.score_summary(found, source.design, scores)
    warning = chance_warning(against_two_class_chance(question))
    return replace(found, summary=[warning, *summary] if warning else summary)


def _shown(tests: FactorTests) -> list[str]:
    return list(dict.fromkeys(["architecture", *tests.varying]))


def _means(tests: FactorTests) -> pd.DataFrame:
    by_factor = {}
    for factor in _shown(tests):
        rows = means_by(tests.question_about(factor), [factor])
        measured = ~np.isnan(rows["low"])
        by_factor[factor] = rows | {
            "level": rows[factor],
            "df": np.where(measured, rows["df"], np.nan),
            "covers": np.where(measured, covers(tests.scope_about(factor)), INDEPENDENT_RUNS),
        }
    return stacked(by_factor, ["level", "estimate", "low", "high", "df", "covers"])


def _with_outcome(table: RunTable, lost: np.ndarray) -> RunTable:
    """The same runs, with those marked in `lost` as the ones that collapsed."""
    return replace(table, runs=table.runs.assign(collapsed=lost.astype(float), status="ok"))


def _parts(factors: Factors, tests: FactorTests, values: np.ndarray) -> pd.DataFrame:
    """How often training works, and the score when it does."""
    options, by_factor = tests.question.options, {}
    over = "corpora" if tests.question.variation == "corpora" else options.over or "speakers"
    losses = FactorTests(
        factors.table, COLLAPSE, Options(alpha=options.alpha, over=over, against="")
    )
    working = np.where(factors.table.scores("collapsed") == 1, np.nan, values)
    for factor in _shown(tests):
        rates = rates_by(factors, losses, [factor])
        by_factor[factor] = {
            "level": rates[factor],
            "runs": rates["runs"],
            "working": rates["runs"] - rates["collapsed"],
            "works": 1 - rates["rate"],
            "works_low": 1 - rates["high"],
            "works_high": 1 - rates["low"],
            "score_when_working": known_means(working, factors.codes[factor]),
        }
    return stacked(by_factor, list(by_factor["architecture"]))
