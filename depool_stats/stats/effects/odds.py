"""What the logistic mixed model says about levels and cells.

The model takes splits as independent. Its intervals are widened by as much as the engine's are for
speakers whom the splits share, and never decide a pair otherwise than the engine does.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, stdtr, stdtrit

from depool_stats.stats.effects.factor_tests import FactorTests
from depool_stats.stats.effects.firth import ODDS_COLUMNS
from depool_stats.stats.effects.mixed.fit import Term, fit_mixed
from depool_stats.stats.effects.mixed.model import MixedModel
from depool_stats.stats.uncertainty.contrasts import Contrasts, contrast
from depool_stats.stats.uncertainty.estimates import own_half_widths
from depool_stats.stats.uncertainty.question import Question

ADDITIVE_PRIOR_SD = 10.0  # only there to keep separated levels finite
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(80)


def odds_table(model: MixedModel, references: dict[str, int], tests: FactorTests) -> pd.DataFrame:
    """Log odds against each factor's reference, averaged over the other factors."""
    tables, alpha = [], tests.question.options.alpha
    for (factor,) in model.fixed:
        question, at = tests.questions.get(factor), references[factor]
        effects, covariance = model.level_effects(factor)
        variance = np.maximum(np.diag(covariance) + covariance[at, at] - 2 * covariance[at], 1e-12)
        odds = effects - effects[at]
        error = np.sqrt(variance) * _widening(question or tests.question)
        width = stdtrit(model.df, 1 - alpha / 2) * error
        low, high, p = odds - width, odds + width, 2 * stdtr(model.df, -np.abs(odds) / error)
        if question is not None:
            low, high, p = _as_decided(odds, low, high, contrast(question), at)
        is_reference = np.arange(len(odds)) == at
        low[at], high[at], p[at] = 0.0, 0.0, np.nan
        columns = [factor, model.factors.levels[factor], odds, low, high, p, is_reference]
        tables.append(
            pd.DataFrame(dict(zip(ODDS_COLUMNS, [*columns, np.isfinite(model.df)], strict=True)))
        )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=ODDS_COLUMNS)


def cell_chances(model: MixedModel, question: Question) -> tuple[np.ndarray, ...]:
    """Each cell's chance of collapse on a new seed and split, and its limits."""
    mean, variance = model.cell_effects()
    variance = np.maximum(variance, 0) * _widening(question) ** 2
    critical = stdtrit(model.corpus_df.sum() or np.inf, 1 - question.options.alpha / 2)
    luck = sum(model.variances[component] for component in model.luck)
    low, high = (
        _average_chance(mean + side * critical * np.sqrt(variance), luck) for side in (-1, 1)
    )
    return np.clip(_average_chance(mean, variance + luck), low, high), low, high


def beyond_additive(collapsed: np.ndarray) -> np.ndarray:
    """Each cell's rate, less what adding the log odds of its architecture and backbone predicts.

    From [architecture, backbone, run], with NaN for no run, to [architecture, backbone]. Effects
    that add on that scale do not add as rates, so raw rates would show a false pairing.
    """
    architecture, backbone, _ = at = np.nonzero(~np.isnan(collapsed))
    terms = [Term(codes, ADDITIVE_PRIOR_SD) for codes in (0 * backbone, architecture, backbone)]
    fit = fit_mixed(collapsed[at], terms, logistic=True, blocks=0 * backbone)
    residuals = collapsed.copy()
    residuals[at] -= expit(fit.layout.matrix @ fit.modes)
    return np.asarray(np.nanmean(residuals, axis=2))


def _widening(question: Question) -> float:
    """How much wider a typical rate's interval is than other splits of the same speakers need."""
    if question.variation != "speakers":
        return 1.0
    wide, narrow = own_half_widths(question), own_half_widths(question.about(variation="seeds"))
    known = np.isfinite(wide) & np.isfinite(narrow)
    if not known.any():
        return 1.0
    return max(float(np.sqrt(np.sum(wide[known] ** 2) / np.sum(narrow[known] ** 2))), 1.0)


def _as_decided(
    odds: np.ndarray, low: np.ndarray, high: np.ndarray, pairs: Contrasts, reference: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Limits that leave out 0 just where the difference in rates does, and that difference's p."""
    gap, least, most = (each[:, reference] for each in (pairs.difference, pairs.low, pairs.high))
    with np.errstate(divide="ignore", invalid="ignore"):
        raised = np.where(low > 0, low, odds * least / gap)
        lowered = np.where(high < 0, high, odds * most / gap)
    low = np.where((least > 0) & (odds > 0), raised, np.minimum(low, 0))
    high = np.where((most < 0) & (odds < 0), lowered, np.maximum(high, 0))
    measured = np.isfinite(pairs.uncertainty.spread.variance[:, reference])
    return low, high, np.where(measured, pairs.p_adjusted[:, reference], np.nan)


def _average_chance(log_odds: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    spread = np.sqrt(variance) * _NODES[:, None]
    return np.asarray(_WEIGHTS @ expit(log_odds + spread) / _WEIGHTS.sum())
