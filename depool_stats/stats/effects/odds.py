"""What the logistic mixed model says about levels and cells."""

import numpy as np
import pandas as pd
from scipy.special import expit

from depool_stats.stats.effects.factor_tests import stack
from depool_stats.stats.effects.factors import Design
from depool_stats.stats.effects.firth import ODDS_COLUMNS
from depool_stats.stats.effects.mixed.fit import Term, fit_mixed
from depool_stats.stats.effects.mixed.model import MixedModel
from depool_stats.stats.effects.replication import Estimates

ADDITIVE_PRIOR_SD = 10.0  # only there to keep separated levels finite
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(80)


def odds_table(model: MixedModel, references: dict[str, int]) -> pd.DataFrame:
    """Log odds against each factor's reference, averaged over the other factors."""
    tables = []
    for (factor,) in model.fixed:
        effects, covariance = model.level_effects(factor)
        at = references[factor]
        variance = np.diag(covariance) + covariance[at, at] - 2 * covariance[at]
        is_reference = np.arange(len(effects)) == at
        found = _estimates(effects - effects[at], variance, model.df)
        low, high = (np.where(is_reference, 0.0, limit) for limit in found.interval())
        p = np.where(is_reference, np.nan, found.p())
        names, allows = model.design.levels[factor], bool(np.isfinite(model.df))
        tables.append([factor, names, found.value, low, high, p, is_reference, allows])
    return stack(tables, ODDS_COLUMNS)


def cell_chances(model: MixedModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's chance of collapse on a new seed and split, and its limits."""
    mean, variance = model.cell_effects()
    luck = sum(model.variances[source] for source in model.luck)
    low, high = _estimates(mean, variance, model.corpus_df.sum() or np.inf).interval()
    low, high = _average_chance(low, luck), _average_chance(high, luck)
    return np.clip(_average_chance(mean, variance + luck), low, high), low, high


def beyond_additive(design: Design, collapsed: np.ndarray) -> np.ndarray:
    """Each cell's rate, less what adding the log odds of its architecture and backbone predicts.

    Effects that add on that scale do not add as rates, so raw rates would show a false pairing.
    """
    sources = [("corpus",), ("corpus", "architecture"), ("corpus", "backbone")]
    terms = [Term(design.joint(*source), ADDITIVE_PRIOR_SD) for source in sources]
    fit = fit_mixed(collapsed, terms, logistic=True, blocks=design.codes["corpus"])
    return design.cell_means(collapsed - expit(fit.layout.matrix @ fit.modes))


def _estimates(value: np.ndarray, variance: np.ndarray, df: float) -> Estimates:
    return Estimates(value, np.maximum(variance, 0), np.full(len(value), df), np.empty(0))


def _average_chance(log_odds: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    spread = np.sqrt(variance) * _NODES[:, None]
    return np.asarray(_WEIGHTS @ expit(log_odds + spread) / _WEIGHTS.sum())
