"""One test for whether any of several means differ, from the same variances as their pairs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtr

from depool_stats.stats.uncertainty.intervals import Spread, Uncertainty


@dataclass(frozen=True, eq=False)
class JointTest:
    """The statistic and its degrees of freedom are the main runs'. `p` may ask for more."""

    statistic: float
    df: float
    df_error: float
    p: float


def joint_test(found: Uncertainty, projection: np.ndarray) -> JointTest:
    """An F test that `projection` times the estimates is zero. Its rows must sum to zero.

    Pooling the systems gives the halves the degrees of freedom that one pair lacks. The effect must
    clear Hoeffding's bound; or else the halves must show it, and the main runs lean their way.
    """
    spread, training = found.spread, found.training
    effects = projection @ found.gap.diagonal()
    shape = training.shape if training else spread
    dimensions = effective_dimensions(shape.variance, typical_df(shape.df), projection)

    def p_value(effects: np.ndarray, spread: Spread) -> float:
        return float(fdtrc(dimensions, dimensions * typical_df(spread.df), ratio(effects, spread)))

    def ratio(effects: np.ndarray, spread: Spread) -> float:
        variances = np.maximum(spread.variance, np.square(spread.floor))
        noise = np.trace(covariance(variances, projection))
        return float(effects @ effects / max(noise, 1e-300))

    p = p_value(effects, spread)
    if training is not None:
        bounded = max(
            p_value(effects, each) for each in (training.by_collapse, training.by_quality)
        )
        direction = projection @ training.half_gap.diagonal()
        noise = direction @ covariance(spread.variance, projection) @ direction
        leaning = stdtr(typical_df(spread.df), -direction @ effects / np.sqrt(max(noise, 1e-300)))
        p = min(bounded, max(p_value(direction, training.halves_alone), leaning))
    return JointTest(ratio(effects, spread), dimensions, dimensions * typical_df(spread.df), p)


def centring(count: int) -> np.ndarray:
    """The projection that takes away the mean of so many levels."""
    return np.eye(count) - 1 / count


def covariance(variances: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Of the projected estimates, from the pair matrix of the variances of their differences."""
    of_pairs = variances - np.diag(variances.diagonal())
    return np.asarray(-projection @ of_pairs @ projection / 2)


def typical_df(df: np.ndarray | float) -> float:
    """The median over the pairs, or a single system's own."""
    df = np.asarray(df)
    return float(np.median(df[np.triu_indices(len(df), 1)] if df.size > 1 else df))


def effective_dimensions(variances: np.ndarray, df: float, projection: np.ndarray) -> float:
    """Fewer where systems vary unequally: Greenhouse and Geisser's, as Huynh and Feldt mend it."""
    projected = covariance(variances, projection)
    if not projected.any():
        return 1.0
    estimate = np.trace(projected) ** 2 / np.sum(projected**2)
    if df > estimate + 1e-6:
        estimate = ((df + 1) * estimate - 2) / (df - estimate)
    return float(np.clip(estimate, 1, max(np.trace(projection), 1)))
