"""How the variance between runs divides among its sources, with intervals.

A tested factor's share is made of the figures of its test, so the two cannot contradict each other.
A linear mixed model divides the rest. Collapse is treated alike, as a response of 0 or 1.
"""

from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from depool_stats.stats.effects.factor_tests import PAIRING, FactorEffect
from depool_stats.stats.effects.mixed.fit import MixedFit
from depool_stats.stats.effects.mixed.model import Component, MixedModel
from depool_stats.stats.uncertainty.joint_test import centring

VARIANCE_COLUMNS = ["source", "variance", "share", "low", "high"]
LUCK = ["split", "split interactions", "seed", "seed interactions", "residual"]
ORDER = ["architecture", "backbone", PAIRING, "corpus", "corpus interactions", *LUCK]
DRAWS = 4000
LEAST_INFORMATION = 0.01  # keeps finite a variance that the runs say nothing about


class Share(NamedTuple):
    share: float
    low: float
    high: float


def variance_table(
    model: MixedModel, effects: dict[str, FactorEffect | None], alpha: float
) -> tuple[pd.DataFrame, Share]:
    """Each source's share, and luck's. A factor's interval reaches 0 unless its test finds it."""
    variances = _variances(model, effects, np.random.default_rng(0))
    names = [name for name in ORDER if name in variances]
    is_luck = np.isin(names, LUCK)
    found = np.array(
        [(effect := effects.get(name)) is not None and effect.p < alpha for name in names]
    )
    variance = np.maximum([variances[name][0] for name in names], 0)
    # Noise in other levels may hide what the test found in some.
    for at in np.flatnonzero(found).tolist():
        effect = effects[names[at]]
        assert effect is not None
        variance[at] = max(
            variance[at], np.mean(effect.effects**2) / model.scale**2 / (effect.dimensions + 1)
        )
    estimate = np.append(variance, variance[is_luck].sum()) / variance.sum()

    # Draws stay negative until here, or every absent source would take from the others.
    draws = np.stack([variances[name][1:] for name in names])
    shares = draws / np.maximum(draws.sum(0), variances["residual"][1:])
    shares = np.clip(np.vstack([shares, 1 - shares[~is_luck].sum(0)]), 0, 1)
    low, high = np.quantile(shares, [alpha / 2, 1 - alpha / 2], axis=1)
    low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    for at, name in enumerate(names):
        if found[at]:  # the test rules out 0 alone, which the draws may fail to
            low[at] = max(low[at], estimate[at] / DRAWS)
        elif name in effects or not (is_luck[at] or any(effects.values())):
            low[at] = 0.0
    if not low[:-1][~is_luck].any():
        high[-1] = 1.0
    columns = [names, variance * model.scale**2, estimate[:-1], low[:-1], high[:-1]]
    table = pd.DataFrame(dict(zip(VARIANCE_COLUMNS, columns, strict=True)))
    return table, Share(float(estimate[-1]), float(low[-1]), float(high[-1]))


def _variances(
    model: MixedModel, effects: dict[str, FactorEffect | None], random: np.random.Generator
) -> dict[str, np.ndarray]:
    """For each source, [1 + draw]: its estimate, then draws of what it might be."""
    components = [each for each in model.components[1:] if each not in model.fixed]
    terms = [*map(model.components.index, components), -1]
    sampled = np.array([*map(model.is_sampled, components), True])
    drawn = _components(model.pooled, terms, sampled, random)
    variances = {"residual": np.maximum(drawn[-1], 1e-12)}
    for component, variance in zip(components, drawn, strict=False):
        for name, part in _parts(model, component).items():
            variances[name] = variances.get(name, 0.0) + part * variance
    for (factor,) in model.fixed:
        levels, covariance = model.level_effects(factor)
        projection = centring(len(levels))
        covariance = projection @ covariance @ projection
        spread = (projection @ levels, len(levels) - 1, np.trace(covariance), covariance)
        variances[factor] = _spread_of_levels(*spread, random)
    for name, effect in effects.items():
        is_sampled = name == "corpus" and model.factors.many_corpora
        if effect is not None and effect.noise and not is_sampled:
            spread = (effect.effects, effect.dimensions, effect.noise, effect.covariance)
            variances[name] = _spread_of_levels(*spread, random) / model.scale**2
    return variances


def _components(
    fit: MixedFit, terms: list[int], sampled: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """[term, 1 + draw]. The prior keeps the fitted variances off zero, so one scoring step undoes
    it: in a balanced design, that gives the unbiased estimates of an analysis of variance.

    Each is then drawn as a mean square is, by an inverse chi-squared. Where the levels are not
    `sampled` from more, no unseen one can be larger, and the upper tail is that of a square.
    """
    information = fit.information[np.ix_(terms, terms)]
    covariance = np.linalg.inv(information + LEAST_INFORMATION * np.eye(len(terms)))
    errors = np.sqrt(np.diag(covariance))[:, None]
    normal = np.linalg.cholesky(covariance) @ random.standard_normal((len(terms), DRAWS)) / errors
    levels = fit.effective_levels[terms] ** 2 / np.maximum(2 * np.diag(information), 1e-300)
    df = np.maximum(levels, 1)[:, None]
    # Wilson and Hilferty's chi-squared, over its degrees of freedom.
    chi = np.maximum(1 - 2 / (9 * df) - normal * np.sqrt(2 / (9 * df)), 0.01) ** 3
    steps = np.sqrt(df / 2) * (1 / chi - 1)
    steps = np.where(sampled[:, None] | (normal < 0), steps, normal + normal**2 / np.sqrt(2 * df))
    steps = np.pad(errors * steps, ((0, 0), (1, 0)))
    return fit.sds[terms, None] ** 2 * (1 + (covariance @ fit.slope[terms])[:, None] + steps)


def _parts(model: MixedModel, source: Component) -> dict[str, float]:
    """Where a random term's variance goes. What averages into a main effect is counted there."""
    factors = model.factors
    if source in model.luck:
        unit = "split" if "unit" in source and factors.resplit.any() else "seed"
        return {unit if len(source) == 1 else f"{unit} interactions": 1.0}
    if source == ("corpus",):
        return {"corpus": 1.0}
    pairing = prod(1 - 1 / factors.count(factor) for factor in source if factor != "corpus")
    if "corpus" not in source:
        return {PAIRING: pairing}
    of_corpus = 0.0 if factors.many_corpora else 1 / factors.count("corpus")
    of_others = 1 / prod(factors.count(factor) for factor in source if factor != "corpus")
    parts = {"corpus interactions": (1 - of_corpus) * (1 - of_others)}
    if factors.many_corpora:
        parts["corpus"] = of_others
    elif len(source) == 3:
        parts[PAIRING] = pairing * of_corpus
    return parts


def _spread_of_levels(
    effects: np.ndarray,
    dimensions: int,
    noise: float,
    covariance: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """The variance of the true effects of some levels, [1 + draw]. Noise makes it look larger.

    The arguments are as in `FactorEffect`. Error along the estimate lengthens or shortens it; error
    across it only lengthens it.
    """
    length, error = effects @ effects, max(np.trace(covariance), 0)
    along = (
        effects @ covariance @ effects / length if length > 1e-12 * error else error / dimensions
    )
    along = np.clip(along, 0, error)
    across = (error - along) * random.gamma((dimensions - 1) / 2, 2 / max(dimensions - 1, 1), DRAWS)
    # Levels that lie closer than noise alone would put them must not give a narrower bound.
    rest = max(length, error) - across
    drawn = np.sign(rest) * np.sqrt(np.abs(rest)) + np.sqrt(along) * random.normal(size=DRAWS)
    return np.append(length - noise, drawn * np.abs(drawn)) / len(effects)
