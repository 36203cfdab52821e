"""How the variance between runs divides among its sources, with intervals."""

from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from depool_stats.stats.effects.factor_tests import PAIRING, stack
from depool_stats.stats.effects.mixed.fit import MixedFit
from depool_stats.stats.effects.mixed.model import Component, MixedModel
from depool_stats.stats.uncertainty.intervals import ALPHA

VARIANCE_COLUMNS = ["source", "variance", "share", "low", "high"]
LUCK = ["split", "split interactions", "seed", "seed interactions", "residual"]
ORDER = ["architecture", "backbone", PAIRING, "corpus", "corpus interactions", *LUCK]
LOGISTIC_VARIANCE = np.pi**2 / 3
DRAWS = 4000
LEAST_INFORMATION = 0.01  # keeps finite a variance that the runs say nothing about


class Share(NamedTuple):
    share: float
    low: float
    high: float


def variance_table(model: MixedModel, tests: pd.DataFrame) -> tuple[pd.DataFrame, Share]:
    """The sources' shares, and that of luck. A factor that its test did not find may have none."""
    variances = _variances(model, np.random.default_rng(0))
    names = [name for name in ORDER if name in variances]
    is_luck = np.isin(names, LUCK)
    variance = np.maximum([variances[name][0] for name in names], 0)
    estimate = np.append(variance, variance[is_luck].sum()) / variance.sum()

    versions = [variances, _with_lasting_luck(variances, model.design.reuse.mean())]
    if model.logistic:
        versions.append(_variances(model, np.random.default_rng(0), at_mean=True))
    low = high = estimate
    for version in versions:
        # Draws stay negative until here, or every absent source would take from the others.
        draws = np.stack([version[name][1:] for name in names])
        shares = draws / np.maximum(draws.sum(0), version["residual"][1:])
        shares = np.clip(np.vstack([shares, 1 - shares[~is_luck].sum(0)]), 0, 1)
        limits = np.quantile(shares, [ALPHA / 2, 1 - ALPHA / 2], axis=1)
        low, high = np.minimum(low, limits[0]), np.maximum(high, limits[1])
    found = tests["p"] < ALPHA
    low[:-1][np.isin(names, tests["factor"][~found]) | (~is_luck & tests["p"].isna().all())] = 0.0
    if not low[:-1][~is_luck].any():
        high[-1] = 1.0
    columns = [names, variance * model.scale**2, estimate[:-1], low[:-1], high[:-1]]
    luck = Share(float(estimate[-1]), float(low[-1]), float(high[-1]))
    return stack([columns], VARIANCE_COLUMNS), luck


def _with_lasting_luck(variances: dict[str, np.ndarray], reuse: float) -> dict[str, np.ndarray]:
    """What speakers do to every split looks like the corpus's doing, though it is luck."""
    moved = dict(variances)
    for source in ("split", "split interactions"):
        if source in moved:
            lasting = reuse * np.maximum(moved[source], 0)
            moved[source] = moved[source] + lasting
            if source == "split interactions" and "corpus interactions" in moved:
                moved["corpus interactions"] = moved["corpus interactions"] - lasting
    return moved


def _variances(
    model: MixedModel, random: np.random.Generator, at_mean: bool = False
) -> dict[str, np.ndarray]:
    """For each source its estimate, then draws of what it might be."""
    random_sources = [source for source in model.components[1:] if source not in model.fixed]
    terms = [model.components.index(source) for source in random_sources]
    sampled = [model.is_sampled(source) for source in random_sources]
    if not model.logistic:
        terms, sampled = [*terms, -1], [*sampled, True]
    drawn = _components(model.pooled, terms, np.array(sampled, dtype=bool), random)
    residual = np.full(1 + DRAWS, LOGISTIC_VARIANCE) if model.logistic else drawn[-1]
    variances = {"residual": np.maximum(residual, 1e-12)}
    for (factor,) in model.fixed:
        variances[factor] = _spread_of_levels(*model.level_effects(factor, at_mean), random)
    for source, variance in zip(random_sources, drawn, strict=False):
        for name, part in _parts(model, source).items():
            variances[name] = variances.get(name, 0.0) + part * variance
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
    design = model.design
    if source in model.luck:
        unit = "split" if "unit" in source and design.resplit.any() else "seed"
        return {unit if len(source) == 1 else f"{unit} interactions": 1.0}
    if source == ("corpus",):
        return {"corpus": 1.0}
    pairing = prod(1 - 1 / design.count(factor) for factor in source if factor != "corpus")
    if "corpus" not in source:
        return {PAIRING: pairing}
    of_corpus = 0.0 if design.many_corpora else 1 / design.count("corpus")
    of_others = 1 / prod(design.count(factor) for factor in source if factor != "corpus")
    parts = {"corpus interactions": (1 - of_corpus) * (1 - of_others)}
    if design.many_corpora:
        parts["corpus"] = of_others
    elif len(source) == 3:
        parts[PAIRING] = pairing * of_corpus
    return parts


def _spread_of_levels(
    effects: np.ndarray, covariance: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The variance of the true effects of these levels, which noise makes look larger.

    Noise along the estimate lengthens or shortens it; noise across it only lengthens it.
    """
    count = len(effects)
    centred = effects - effects.mean()
    length = centred @ centred
    noise = np.trace(covariance) - covariance.sum() / count
    along = centred @ covariance @ centred / length if length > 1e-12 else noise / (count - 1)
    across = (noise - along) * random.gamma((count - 2) / 2, 2 / max(count - 2, 1), DRAWS)
    # Levels that lie closer than noise alone would put them must not give a narrower bound.
    rest = max(length, noise) - across
    drawn = np.sign(rest) * np.sqrt(np.abs(rest)) + np.sqrt(along) * random.normal(size=DRAWS)
    return np.append(length - noise, drawn * np.abs(drawn)) / count
