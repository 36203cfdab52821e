"""How the variance between runs divides among its sources, with intervals."""

from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from depool_stats.stats.intervals import ALPHA
from depool_stats.stats.modelling.factor_tests import PAIRING, stack
from depool_stats.stats.modelling.mixed_model import MixedModel, Source

VARIANCE_COLUMNS = ["source", "variance", "share", "low", "high"]
LUCK = ["split", "split interactions", "seed", "seed interactions", "residual"]
ORDER = ["architecture", "backbone", PAIRING, "corpus", "corpus interactions", *LUCK]
LOGISTIC_VARIANCE = np.pi**2 / 3
DRAWS = 4000


class Share(NamedTuple):
    share: float
    low: float
    high: float


def variance_table(model: MixedModel, tests: pd.DataFrame) -> tuple[pd.DataFrame, Share]:
    """The sources' shares, and that of luck. A factor that its test did not find may have none."""
    variances = _variances(model, np.random.default_rng(0))
    names = [name for name in ORDER if name in variances]
    draws = np.stack([variances[name] for name in names])
    shares = draws / draws.sum(0)
    shares = np.vstack([shares, shares[np.isin(names, LUCK)].sum(0)])
    estimate = shares[:, 0]
    low, high = np.quantile(shares[:, 1:], [ALPHA / 2, 1 - ALPHA / 2], axis=1)
    low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    low[:-1][np.isin(names, tests["factor"][tests["p"] >= ALPHA])] = 0.0
    columns = [names, draws[:, 0] * model.scale**2, estimate[:-1], low[:-1], high[:-1]]
    luck = Share(float(estimate[-1]), float(low[-1]), float(high[-1]))
    return stack([columns], VARIANCE_COLUMNS), luck


def _variances(model: MixedModel, random: np.random.Generator) -> dict[str, np.ndarray]:
    """For each source its estimate, then draws of what it might be."""
    fit = model.fit
    free = np.flatnonzero(np.diag(fit.log_sd_covariance))
    root = np.linalg.cholesky(fit.log_sd_covariance[np.ix_(free, free)])
    errors = np.zeros((len(fit.sds), 1 + DRAWS))
    errors[free, 1:] = root @ random.standard_normal((len(free), DRAWS))
    # Upwards on the log scale, downwards on the plain one: a weakly known sd may then be zero.
    drawn = (
        fit.sds[:, None] * np.where(errors > 0, np.exp(errors), np.maximum(1 + errors, 0))
    ) ** 2

    variances = {"residual": np.full(1 + DRAWS, LOGISTIC_VARIANCE) if model.logistic else drawn[-1]}
    for source, variance in zip(model.sources[1:], drawn[1:], strict=False):
        if source in model.fixed:
            variances[source[0]] = _spread_of_levels(*model.level_effects(source[0]), random)
            continue
        for name, part in _parts(model, source).items():
            variances[name] = variances.get(name, 0.0) + part * variance
    return variances


def _parts(model: MixedModel, source: Source) -> dict[str, float]:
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
    drawn = np.sqrt(np.maximum(length - across, 0)) + np.sqrt(along) * random.normal(size=DRAWS)
    return np.append(max(length - noise, 0.0), np.maximum(drawn, 0) ** 2) / count
