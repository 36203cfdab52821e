"""The mixed model that a design supports, and what it says about levels and cells."""

from collections.abc import Sequence
from itertools import combinations
from math import prod

import numpy as np

from depool_stats.stats.design.codes import distinct
from depool_stats.stats.effects.factors import FACTORS, Factors
from depool_stats.stats.effects.mixed.fit import FitError, MixedFit, Term, fit_mixed

Component = tuple[str, ...]  # of the variance: the factors that interact in it; () is the intercept

# In log odds, or in standard deviations of the score.
INTERCEPT_PRIOR_SD = 10.0
LOGISTIC_PRIOR_SD = 3.0
LINEAR_PRIOR_SD = 100.0
SD_PRIOR_SCALE = 1.0
MOST_WORK = 3e9  # multiplications for one factorisation: a fit then takes some ten seconds

_PAIRING = ("architecture", "backbone")
_GRID_COMPONENTS = [component for size in (1, 2, 3) for component in combinations(FACTORS, size)]
_LUCK_COMPONENTS = [
    ("unit",),
    ("seed",),
    ("architecture", "unit"),
    ("backbone", "unit"),
    (*_PAIRING, "unit"),
]


class MixedModel:
    """Architecture, backbone and corpus, all their interactions, and the luck of split and seed.

    `response` [run] is a score, or 0/1 if `logistic`. Main effects are fixed, under a weak prior;
    all else is random, as are sampled corpora. `components` lists those that are kept.
    Raises FitError.
    """

    def __init__(self, factors: Factors, response: np.ndarray, *, logistic: bool) -> None:
        self.factors, self.logistic = factors, logistic
        self.scale = 1.0 if logistic else float(response.std())
        if not logistic:
            response = (response - response.mean()) / self.scale
        codes = _distinguishable(factors)
        self.components = list(codes)
        main = [(factor,) for factor in FACTORS if (factor,) in codes]
        self.fixed = [each for each in main if not (each == ("corpus",) and factors.many_corpora)]
        if len(response) <= 2 + sum(factors.count(factor) - 1 for (factor,) in self.fixed):
            raise FitError("there are too few runs to tell the factors from luck")
        self._codes = list(codes.values())
        blocks = _cheapest_blocks(factors, self._codes)

        def fit(main_sd: float | None, others: Sequence[float | None]) -> MixedFit:
            terms = [Term(self._codes[0], INTERCEPT_PRIOR_SD)]
            for component, sd in zip(self.components[1:], others[1:], strict=True):
                terms.append(Term(codes[component], main_sd if component in self.fixed else sd))
            return fit_mixed(
                response, terms, logistic=logistic, blocks=blocks, sd_prior=SD_PRIOR_SCALE
            )

        # Log odds have no scale of their own: a wide prior on small main effects would stretch
        # every variance to match it. So the variances come from a fit that pools the main effects.
        self.fit = self.pooled = fit(None if logistic else LINEAR_PRIOR_SD, [None] * len(codes))
        if logistic:
            self.fit = fit(LOGISTIC_PRIOR_SD, list(self.pooled.sds))
        self.variances = dict(zip(self.components, self.fit.sds**2, strict=False))
        self.luck = [component for component in self.components if component in _LUCK_COMPONENTS]

    @property
    def df(self) -> float:
        """Degrees of freedom for a statement about a level; infinite where nothing repeats."""
        factors = self.factors
        if factors.many_corpora:
            return factors.count("corpus") - 1.0
        return self.corpus_df.sum() or np.inf

    @property
    def corpus_df(self) -> np.ndarray:
        """[corpus]: one less than the most splits (or seeds, on one split) that a cell has."""
        most = np.zeros(self.factors.count("corpus"))
        np.maximum.at(most, self.factors.cell_codes["corpus"], self.factors.cell_units - 1)
        return most

    def is_sampled(self, component: Component) -> bool:
        """Whether the component's levels stand for others, or are all that a statement is about."""
        return component in self.luck or ("corpus" in component and self.factors.many_corpora)

    def notes(self) -> list[str]:
        """What the design does not separate."""
        varying, notes = self.factors.varying, []
        for factor in varying:
            if (factor,) not in self.components:
                notes.append(f"The mixed model cannot tell the {factor} from another factor.")
        if set(_PAIRING) <= set(varying) and _PAIRING not in self.components:
            notes.append("The mixed model cannot tell the pairing from its other sources.")
        if self.factors.resplit.any() and not self.factors.repeats_splits:
            notes.append("No split was trained twice, so split and seed are one source.")
        return notes

    def level_effects(self, factor: str) -> tuple[np.ndarray, np.ndarray]:
        """The effects [level], averaged over the other factors, and their covariance.

        Only differences between levels have a meaning.
        """
        factors, layout = self.factors, self.fit.layout
        weights = np.zeros((factors.count(factor), layout.size))
        for index, component in enumerate(self.components):
            spans = {"corpus" if name == "unit" else name for name in component}
            if factor not in spans or ("corpus" in spans and factors.many_corpora):
                continue
            weight = 1 / prod(factors.count(other) for other in spans - {factor})
            if component not in self.luck:
                columns = layout.columns[index][self._codes[index]]
                weights[factors.codes[factor], columns] = weight
        return self.fit.combinations(weights)

    def cell_effects(self) -> tuple[np.ndarray, np.ndarray]:
        """The linear predictor [cell] without the luck of split and seed, and its variance."""
        factors = self.factors
        kept = [at for at, component in enumerate(self.components) if component not in self.luck]
        mean, variance = (values[factors.first_run] for values in self.pooled.predictions(kept))
        return mean, variance


def _distinguishable(factors: Factors) -> dict[Component, np.ndarray]:
    """Level codes [run] of each component that differs from earlier ones and from single runs."""
    runs = len(factors.cell)
    kept: dict[Component, np.ndarray] = {(): np.zeros(runs, dtype=int)}
    for component in [*_GRID_COMPONENTS, *_LUCK_COMPONENTS]:
        codes = (
            factors.joint("unit", "seed") if component == ("seed",) else factors.joint(*component)
        )
        levels = codes.max() + 1
        same = any(
            other.max() + 1 == levels == distinct(other, codes).sum() for other in kept.values()
        )
        if not same and (levels < runs or (len(component) == 1 and component in _GRID_COMPONENTS)):
            kept[component] = codes
    return kept


def _cheapest_blocks(factors: Factors, terms: list[np.ndarray]) -> np.ndarray:
    """Each run's block, by the factor that makes inversion take the fewest multiplications."""

    def work(blocks: np.ndarray) -> float:
        shared = width = 0.0
        for codes in terms:
            within = distinct(codes, blocks)
            if within.sum() == codes.max() + 1:
                width += within.max()
            else:
                shared += codes.max() + 1
        return float(shared**3 + (blocks.max() + 1) * width * (shared + width) ** 2)

    works = {name: work(factors.codes[name]) for name in ("unit", *FACTORS)}
    cheapest = min(works, key=works.__getitem__)
    if works[cheapest] > MOST_WORK:
        raise FitError("the design has too many levels")
    return factors.codes[cheapest]
