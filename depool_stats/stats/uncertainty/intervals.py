"""From variances to intervals, p-values and power. Arrays may have any one shape."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from depool_stats.stats.uncertainty.allowances import (
    AGREEMENT_OF_HALVES,
    CLEAR_WITHOUT_HALVES,
)

ALPHA = 0.05
POWER = 0.8
NORMAL_95 = float(ndtri(1 - ALPHA / 2))
Change = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Spread:
    """A t distribution about an estimate. The variance is NaN where it is unknown.

    `floor` is a least standard error, known without sampling error.
    """

    variance: np.ndarray
    df: np.ndarray | float
    floor: np.ndarray | float = 0.0

    def map(self, change: Change) -> "Spread":
        return Spread(*map(change, np.broadcast_arrays(self.variance, self.df, self.floor)))

    def half_width(self, level: float = ALPHA) -> np.ndarray:
        sampled = -stdtrit(self.df, level / 2) * np.sqrt(self.variance)
        widths = np.maximum(sampled, -ndtri(level / 2) * self.floor)
        return np.where(np.isnan(widths), np.inf, widths)

    def p_values(self, gaps: np.ndarray) -> np.ndarray:
        """Two-sided, of no difference. `gaps` are sizes: one below 0 counts as none."""
        gaps = np.maximum(gaps, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            sampled = stdtr(self.df, -gaps / np.sqrt(self.variance))
            p = 2 * np.maximum(sampled, ndtr(-gaps / self.floor))
        return np.where(np.isnan(p), 1.0, p)

    def hurdles(self, level: float, noise: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """What an estimate must clear, and the deviation of its lead over that: the t test's, then
        the floor's. `noise` is the estimate's own variance.
        """
        df = np.maximum(self.df, 1)
        bar = -stdtrit(df, level / 2) * np.sqrt(self.variance)
        # The normal approximation to the noncentral t, which is far quicker than the exact one.
        return [
            (bar * (1 - 1 / (4 * df)), np.sqrt(noise + bar**2 / (2 * df))),
            (-ndtri(level / 2) * np.asarray(self.floor), np.sqrt(noise)),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """What other training speakers could do to an estimate.

    The halves share no speaker, so they measure it without assumptions, but with few degrees of
    freedom. Hoeffding's inequality bounds it, from how much whole runs differ between splits.
    """

    half_gap: np.ndarray  # the estimate in the halves
    halves: Spread  # about that, pooled over the systems
    halves_alone: Spread  # the same, from each entry's own halves
    shape: Spread  # its variances are in proportion to how much each entry varies
    by_collapse: Spread  # about the main estimate, with the bound for what collapse costs
    by_quality: Spread  # the same, with the bound for models that differ in any way
    collapse_gap: np.ndarray  # the part of the main estimate that collapse explains


@dataclass(frozen=True, eq=False, repr=False)
class Uncertainty:
    """Estimates, and all that their intervals are made of.

    Without `training`, an interval is the t interval of `spread`. With it, the interval also
    reaches as far as the halves' own, but no further than Hoeffding's bound allows. It always
    reaches somewhat beyond the halves' estimate, up to a multiple of its width.
    """

    gap: np.ndarray
    spread: Spread
    training: Training | None = None

    def map(self, change: Change) -> "Uncertainty":
        """With `change` applied to every array, such as to pick some entries."""
        training = self.training
        if training is not None:
            changed: dict[str, Any] = {
                name: value.map(change) if isinstance(value, Spread) else change(value)
                for name, value in vars(training).items()
            }
            training = Training(**changed)
        return Uncertainty(change(self.gap), self.spread.map(change), training)

    def less(self, constant: np.ndarray) -> "Uncertainty":
        """About the estimates minus a known number."""
        training = self.training and replace(
            self.training, half_gap=self.training.half_gap - constant
        )
        return Uncertainty(self.gap - constant, self.spread, training)

    def limits(self, level: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
        """The interval, which leaves out 0 just where `p_values` is under `level`."""
        width, training = self.spread.half_width(level), self.training
        if training is None:
            return self.gap - width, self.gap + width
        halves = training.halves.half_width(level / 2)  # a second way to pass gets half the risk
        by_collapse = training.by_collapse.half_width(level)
        by_quality = training.by_quality.half_width(level)
        limits = []
        for side in (-1, 1):
            # A lead that stands without the part that collapse explains does not rest on collapse.
            discounted = np.minimum(by_collapse, width + self._collapse_lead(training))
            bound = np.maximum(np.where(side * self.gap < 0, discounted, by_collapse), by_quality)
            shift = side * (training.half_gap - self.gap)
            agreed = np.fmin(shift + AGREEMENT_OF_HALVES * width, CLEAR_WITHOUT_HALVES * width)
            reach = np.maximum(np.fmin(shift + halves, bound), agreed)
            limits.append(self.gap + side * np.maximum(width, reach))
        return limits[0], limits[1]

    def p_values(self) -> np.ndarray:
        size, spread, training = np.abs(self.gap), self.spread, self.training
        if training is None:
            return spread.p_values(size)
        in_halves = np.sign(self.gap) * training.half_gap
        by_collapse = np.minimum(
            training.by_collapse.p_values(size),
            spread.p_values(size - self._collapse_lead(training)),
        )
        bounded = np.maximum(by_collapse, training.by_quality.p_values(size))
        agreed = np.maximum(in_halves / AGREEMENT_OF_HALVES, size / CLEAR_WITHOUT_HALVES)
        return np.maximum(
            spread.p_values(np.minimum(size, agreed)),
            np.minimum(bounded, 2 * training.halves.p_values(in_halves)),
        )

    def power(self, difference: np.ndarray | float, level: float) -> np.ndarray:
        """The chance that a true difference of this size would be found."""
        return self._power_curve(level)(difference)

    def detectable(self, level: float) -> np.ndarray:
        """The true difference that would be found four times in five."""
        hurdles = self.spread.hurdles(level, self.spread.variance)
        low = np.maximum(*(bar + ndtri(POWER) * noise for bar, noise in hurdles))
        if self.training is None:
            return np.asarray(low)
        power, high = self._power_curve(level), 32 * low
        for _ in range(12):  # bisection, on a log scale
            middle = np.sqrt(low * high)
            enough = power(middle) >= POWER
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.asarray(high)

    def _collapse_lead(self, training: Training) -> np.ndarray:
        return np.asarray(np.maximum(np.sign(self.gap) * training.collapse_gap, 0))

    def _power_curve(self, level: float) -> Callable[[np.ndarray | float], np.ndarray]:
        """A difference is found if it clears the bounds, or else if the halves confirm it.

        The halves are taken to show the same difference, and collapse to explain what it does now.
        """
        noise, training = self.spread.variance, self.training

        def clearing(
            spread: Spread, times: float = 1, level: float = level
        ) -> Callable[[np.ndarray | float], np.ndarray]:
            hurdles = spread.hurdles(level, noise)
            return lambda size: np.minimum(*(ndtr((size - times * b) / n) for b, n in hurdles))

        plain = clearing(self.spread)
        if training is None:
            return np.errstate(divide="ignore", invalid="ignore")(plain)
        clear, lead = clearing(self.spread, CLEAR_WITHOUT_HALVES), self._collapse_lead(training)
        by_collapse, by_quality = clearing(training.by_collapse), clearing(training.by_quality)
        agreeing = clearing(self.spread, AGREEMENT_OF_HALVES)
        confirming = clearing(Spread(noise, training.halves.df), level=level / 2)

        @np.errstate(divide="ignore", invalid="ignore")
        def power(size: np.ndarray | float) -> np.ndarray:
            found, beyond_collapse = (
                plain(size),
                np.maximum(by_collapse(size), plain(size - lead)),
            )
            bounded = np.minimum(beyond_collapse, by_quality(size))
            disagreed = (found - clear(size)) * (1 - agreeing(size))
            unconfirmed = (found - bounded) * (1 - confirming(size))
            return np.asarray(found - np.maximum(disagreed, unconfirmed))

        return power
