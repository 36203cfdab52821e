"""Linear and logistic mixed models whose terms are factors, with optional weak priors.

The objective is lme4's: the restricted likelihood for a linear model, Laplace's approximation
for a logistic one. The mixed-model libraries have no priors, so under separation their estimates
run off to infinity, and at a variance of zero they have no interval to give.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from depool_stats.stats.effects.mixed.block_inverse import Inverse, Layout

LOG_SD_RANGE = (-9.0, 4.0)  # around a response of unit scale
MAX_NEWTON_STEPS = 100
MAX_ITERATIONS = 300
# The optimiser's variables are scaled to about one standard error, so this is a distance.
GRADIENT_TOLERANCE = 0.02
_PINNED = 1e30  # the precision that holds a maximised effect still while the rest are integrated


class FitError(ArithmeticError):
    """The optimiser found no optimum; there is nothing to report."""


@dataclass(frozen=True)
class Term:
    """One effect for each level of a factor, drawn from N(0, sd²). `codes` [run] are the levels.

    With `sd` None it is estimated: a random effect. A number makes the term fixed, under that
    prior; infinity is no prior, and then a reference level needs the code -1.
    """

    codes: np.ndarray
    sd: float | None = None


@dataclass(frozen=True)
class MixedFit:
    """A fitted model. The axis [variance] has one entry a term, then the residual's if linear."""

    layout: Layout
    inverse: Inverse  # the effects' covariance, given the sds
    modes: np.ndarray  # [level], each effect's posterior mode
    means: np.ndarray  # [level], its posterior mean, which differs only in a logistic model
    sds: np.ndarray  # [variance]
    slope: np.ndarray  # [variance], of the log-likelihood in the log variances, without the prior
    information: np.ndarray  # [variance, variance], the expected curvature of the same
    effective_levels: np.ndarray  # [variance], the levels left after shrinkage
    log_likelihood: float

    def effects(self, term: int) -> np.ndarray:
        return self.modes[self.layout.columns[term]]

    def combinations(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Estimates [row] and covariance [row, row] of sums of effects, by `weights` [row, level].

        They are modes, which understate a log odds ratio a little. The mean would overstate it by
        half where collapses are few.
        """
        return weights @ self.modes, weights @ self.inverse.times(weights.T)

    def predictions(self, terms: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance [run] of the sum of the effects of these terms."""
        kept = self.means * np.isin(self.layout.owner, terms)
        return self.layout.matrix @ kept, self.layout.pairs_of(terms) @ self.inverse.entries()


def fit_mixed(
    response: np.ndarray,
    terms: Sequence[Term],
    *,
    logistic: bool,
    blocks: np.ndarray,
    sd_prior: float | None = None,
    restricted: bool = True,
    tolerance: float = GRADIENT_TOLERANCE,
) -> MixedFit:
    """Fit `response` [run] as the sum of the terms' effects, or raise FitError.

    `sd_prior` is the scale of a half-normal prior on each estimated sd, whose mode is taken on
    the log scale, so that it is never zero. Fixed terms are integrated out if `restricted`, and
    otherwise maximised, as glmer does. `blocks` [run] only affects speed: see `Layout`.
    """
    problem = _Problem(response, terms, logistic, blocks, sd_prior, restricted)
    point, bounds = problem.start * problem.scale, problem.bounds * problem.scale[:, None]
    options = {"gtol": tolerance, "ftol": 0, "maxiter": MAX_ITERATIONS, "maxcor": 30}
    try:
        if len(point):
            point = minimize(
                problem.objective,
                point,
                jac=True,
                method="L-BFGS-B",
                bounds=bounds,
                options=options,
            ).x
        _, gradient = problem.objective(point)
        downhill = np.clip(point - gradient, *bounds.T) - point
        if not np.abs(downhill).max(initial=0) <= 5 * max(tolerance, GRADIENT_TOLERANCE):
            raise FitError("the optimiser stopped short of an optimum")
        return problem.result()
    except np.linalg.LinAlgError as error:
        raise FitError("the effects cannot be told apart") from error


class _Problem:
    """What the optimiser varies: the estimated log sds, then any maximised effects, by `scale`."""

    def __init__(
        self,
        response: np.ndarray,
        terms: Sequence[Term],
        logistic: bool,
        blocks: np.ndarray,
        sd_prior: float | None,
        restricted: bool,
    ) -> None:
        self.response, self.logistic, self.sd_prior = response, logistic, sd_prior
        self.layout = layout = Layout([term.codes for term in terms], blocks)
        given = [np.nan if term.sd is None else term.sd for term in terms]
        self.sds = np.array(given if logistic else [*given, np.nan])
        self.free = np.flatnonzero(np.isnan(self.sds))
        self.counts = np.array([*map(len, layout.columns), len(response)])[: len(self.sds)]
        fixed = [index for index, term in enumerate(terms) if term.sd is not None]
        self.maximised = np.isin(layout.owner, [] if restricted else fixed)
        self.modes = np.zeros(layout.size)

        extra = int(self.maximised.sum())
        self.start = np.append(np.full(len(self.free), np.log(0.4)), np.zeros(extra))
        self.bounds = np.array([LOG_SD_RANGE] * len(self.free) + [(-50.0, 50.0)] * extra)
        self.bounds = self.bounds.reshape(-1, 2)
        information = 2 + self.counts[self.free] / (16 if logistic else 2)
        self.scale = np.append(np.sqrt(information), np.ones(extra))

    def objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior at `point`, and its gradient. Updates the modes and sds."""
        layout, free, owner = self.layout, self.free, self.layout.owner
        log_sds, self.modes[self.maximised] = np.split(point / self.scale, [len(free)])
        self.sds[free] = np.exp(log_sds)
        self.precisions = np.where(owner < 0, 1.0, self.sds[owner] ** -2.0)
        self._find_modes()

        fitted, score, weights = self._working(self.modes)
        entries = self.inverse.entries()
        leverage = layout.pairs @ entries
        # The weights of a logistic model move with the modes, and the determinant with them.
        skew = leverage * weights * (1 - 2 * fitted) / 2 if self.logistic else 0 * weights
        self.shift = self.inverse.times(layout.matrix_transposed @ skew)
        squares = self.modes * (self.modes - 2 * self.shift) + entries[layout.diagonal]
        # Each term's expected sum of squared effects, in sds: at the optimum, its number of levels.
        sum_of_squares = np.bincount(owner + 1, squares * self.precisions, len(self.sds) + 1)[1:]
        if not self.logistic:
            sum_of_squares[-1] = np.sum(score**2 / weights + leverage * weights)
        self.slope = (sum_of_squares - self.counts) / 2
        gradient = -2 * self.slope[free]

        proper = np.isfinite(self.sds[: len(layout.columns)])
        flat = np.count_nonzero((self.precisions == 0) & ~self.maximised)
        self.log_likelihood = -(
            self._loss(self.modes)
            + (self.inverse.log_determinant - self.maximised.sum() * np.log(_PINNED)) / 2
            + self.counts[: len(proper)][proper] @ np.log(self.sds[: len(proper)][proper])
            - flat * np.log(2 * np.pi) / 2
        )
        value = -self.log_likelihood
        if self.sd_prior is not None:
            relative = (self.sds[free] / self.sd_prior) ** 2
            value += np.sum(relative / 2 - log_sds)
            gradient += relative - 1
        pull = skew - score - weights * (layout.matrix @ self.shift)
        of_effects = (layout.matrix_transposed @ pull)[self.maximised]
        return value, np.append(gradient, of_effects) / self.scale

    def _working(self, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fitted values, and the first two derivatives of the log-likelihood in the predictor."""
        predictor = self.layout.matrix @ effects
        if self.logistic:
            fitted = expit(predictor)
            return fitted, self.response - fitted, fitted * expit(-predictor)
        weights = np.full(len(predictor), self.sds[-1] ** -2.0)
        return predictor, (self.response - predictor) * weights, weights

    def _loss(self, effects: np.ndarray) -> float:
        """The negative log density of the response and these effects [level], given the sds."""
        predictor = self.layout.matrix @ effects
        if self.logistic:
            each = np.logaddexp(0, predictor) - self.response * predictor
        else:
            variance = self.sds[-1] ** 2
            each = ((self.response - predictor) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
        return float(each.sum() + self.precisions @ effects**2 / 2)

    def _find_modes(self) -> None:
        """The likeliest effects at these sds, by Newton's method, in one step if linear."""
        layout = self.layout
        precisions = np.where(self.maximised, _PINNED, self.precisions)
        for _ in range(MAX_NEWTON_STEPS):
            _, score, weights = self._working(self.modes)
            self.inverse = layout.invert(weights, precisions)
            slope = layout.matrix_transposed @ score - self.precisions * self.modes
            step = self.inverse.times(slope)
            if not self.logistic or step @ slope < 1e-10:
                self.modes = self.modes + step
                return
            loss = self._loss(self.modes)
            while self._loss(self.modes + step) > loss + 1e-9:
                step /= 2
            self.modes = self.modes + step
            # Steps with the old inverse cost far less than a new one.
            for _ in range(4):
                score = self._working(self.modes)[1]
                slope = layout.matrix_transposed @ score - self.precisions * self.modes
                closer = self.modes + self.inverse.times(slope)
                if not self._loss(closer) < self._loss(self.modes):
                    break
                self.modes = closer
        raise FitError("the effects did not settle")

    def result(self) -> MixedFit:
        """The fit at the point that `objective` saw last."""
        layout, terms = self.layout, len(self.layout.columns)
        weights = (layout.owner == np.arange(terms)[:, None]) * self.precisions
        shrunk = weights @ self.inverse.entries()[layout.diagonal]
        levels = self.counts[:terms] - shrunk
        information = (np.diag(levels - shrunk) + self.inverse.squares(weights)) / 2
        if not self.logistic:  # scaling every variance alike fixes each row's sum
            levels = np.append(levels, len(self.response) - levels.sum())
            information = np.pad(information, (0, 1))
            information[-1] = information[:, -1] = levels / 2 - information.sum(1)
            information[-1, -1] -= information[-1, :-1].sum()
        effects = self.inverse, self.modes, self.modes - self.shift
        variances = self.sds, self.slope, information, levels
        return MixedFit(layout, *effects, *variances, float(self.log_likelihood))
