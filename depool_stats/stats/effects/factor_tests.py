"""Whether a response depends on each factor, and on which of its levels: the ranking's engine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from depool_stats.metrics.definitions import Metric
from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.grid import Factor, Grid, mean_where
from depool_stats.stats.design.table import RunTable
from depool_stats.stats.effects.factors import stacked
from depool_stats.stats.ranking.ranks import verdict_columns
from depool_stats.stats.uncertainty.contrasts import contrast
from depool_stats.stats.uncertainty.estimates import means_by
from depool_stats.stats.uncertainty.intervals import Spread, Uncertainty
from depool_stats.stats.uncertainty.joint_test import JointTest, centring, covariance, joint_test
from depool_stats.stats.uncertainty.question import Options, Question, ask
from depool_stats.stats.uncertainty.scope import Scope
from depool_stats.stats.uncertainty.squares import of_independent
from depool_stats.stats.uncertainty.variance import Variation, uncertainty
from depool_stats.stats.wording.notes import Note, Remark
from depool_stats.stats.wording.scope import INDEPENDENT_RUNS, covers

PAIRING = "architecture:backbone"
TEST_COLUMNS = [
    "factor",
    "statistic",
    "df",
    "df_error",
    "p",
    "p_these_speakers",
    "method",
    "covers",
]
CONTRAST_COLUMNS = ["factor", "a", "b", "difference", "low", "high", "df", "p", "p_adjusted"]
# A test takes memory for the square of its levels, and the pairing's that time in each corpus.
MOST_CORPORA, MOST_PAIRINGS = 2000, 400
# From values [architecture, backbone, run] to what is tested, [architecture, backbone].
CellEffects = Callable[[np.ndarray], np.ndarray]


class Method(StrEnum):
    """Where a factor's p comes from. Only a plain F test has a statistic that goes with its p."""

    F_TEST = "F test"
    WITH_HALVES = "F test and halves"
    PAIRS = "clearest pair"


@dataclass(frozen=True, eq=False)
class FactorEffect:
    """One factor's test, with the very figures from which its share of the variance is made."""

    p: float
    method: Method
    test: JointTest | None  # of all levels at once
    p_these_speakers: float  # over other seeds and splits only
    effects: np.ndarray  # [level], centred
    dimensions: int
    noise: float  # what their sum of squares would be, on average, if the factor did not matter
    covariance: np.ndarray  # of the effects, as wide as the intervals of their differences


class FactorTests:
    """Tests of what a metric, or `COLLAPSE`, depends on. Each has a risk of its own."""

    def __init__(self, table: RunTable, response: Metric, options: Options) -> None:
        if options.against == CHANCE and CHANCE not in table.coded("architecture")[1]:
            options = replace(options, against="")  # a factor's levels are set against each other
        factors: list[Factor] = ["architecture", "backbone"]
        self.varying = [f for f in (*factors, "corpus") if len(table.coded(f)[1]) > 1]
        self.questions: dict[str, Question] = {
            factor: ask(table, response, replace(options, factor=factor))
            for factor in factors
            if factor == "architecture" or factor in self.varying
        }
        self.question = self.questions["architecture"]
        self.notes: list[str] = []

    def contrasts(self) -> pd.DataFrame:
        """Every tested pair of architectures and of backbones: the rows of their rankings."""
        by_factor: dict[str, dict[str, Any]] = {}
        for factor, question in self.questions.items():
            found, names = contrast(question), np.array(question.grid.systems, dtype=object)
            at = np.nonzero(np.triu(question.family))
            spread = found.uncertainty.spread.map(itemgetter(at))
            rows = {"a": names[at[0]], "b": names[at[1]], "df": spread.df, "p": found.p[at]}
            rows |= verdict_columns(found, at, question.grid.scores.sign)
            for name in ("low", "high", "df", "p", "p_adjusted"):
                rows[name] = np.where(np.isnan(spread.variance), np.nan, rows[name])
            by_factor[factor] = rows
        return stacked(by_factor, [*CONTRAST_COLUMNS[1:], "verdict"])

    def effects(self, of_pairing: CellEffects | None = None) -> dict[str, FactorEffect | None]:
        """Each factor's test, or None. `of_pairing` gives what to test in place of cell means."""
        found: dict[str, FactorEffect | None] = {
            factor: _main_effect(self.questions[factor])
            for factor in self.questions
            if factor in self.varying
        }
        if len(found) == 2:
            found[PAIRING] = self._pairing(of_pairing)
        if "corpus" in self.varying and not self.question.grid.scores.relative:
            found["corpus"] = self._corpus()
        if found and not any(found.values()) and self.question.gives_verdicts:
            self.notes.append(Note.of(Remark.NOT_REPEATED))
        elif self.question.gives_verdicts and not self.notes:
            untested = (name for name, effect in found.items() if effect is None)
            self.notes += [Note.of(Remark.NOT_TESTED, factor=_spoken(name)) for name in untested]
        return found

    def table(self, effects: dict[str, FactorEffect | None]) -> pd.DataFrame:
        rows = []
        for factor, effect in effects.items():
            row: dict[str, object] = {"factor": factor, "covers": covers(self.scope_about(factor))}
            if effect is not None:
                row |= {name: vars(effect)[name] for name in ("p", "p_these_speakers", "method")}
                if effect.method == Method.F_TEST:
                    row |= vars(effect.test)
            rows.append(row)
        return pd.DataFrame(rows, columns=TEST_COLUMNS)

    @property
    def scope(self) -> Scope | None:
        """None where nothing is repeated, or the epochs were chosen on the test speakers."""
        measured = np.isfinite(contrast(self.question).uncertainty.spread.variance).any()
        return self.question.scope if measured else None

    @property
    def covers(self) -> str:
        return covers(replace(self.scope, strata=1)) if self.scope else INDEPENDENT_RUNS

    def question_about(self, factor: str) -> Question:
        """A statement about particular corpora is about their speakers, not about other corpora."""
        if factor == "corpus" and self.question.variation == "corpora":
            return self.question.about(variation="speakers")
        return self.questions.get(factor, self.question)

    def scope_about(self, factor: str) -> Scope:
        """What a factor's test covers. The levels that it compares are not averaged over."""
        scope = self.question_about(factor).scope
        if factor == "corpus":
            return replace(scope, corpora=1)
        return replace(scope, strata=1) if factor == PAIRING else scope

    def _pairing(self, cell_effects: CellEffects | None) -> FactorEffect | None:
        """The cells become the systems, in the corpora where every pairing ran."""
        grid = self.question.grid
        shape = len(grid.systems), len(grid.strata)
        whole = [c for c in grid.corpora if c.ran.sum() == np.prod(shape)]
        if np.prod(shape) > MOST_PAIRINGS:
            self.notes.append(Note.of(Remark.TOO_MANY_LEVELS, factor="pairing", most=MOST_PAIRINGS))
        if not whole or np.prod(shape) > MOST_PAIRINGS:
            return None
        corpora = [
            corpus.rearranged(
                lambda array: array.reshape(-1, 1, *array.shape[2:]), np.zeros(1, int)
            )
            for corpus in whole
        ]
        cells = replace(grid, systems=[""] * int(np.prod(shape)), corpora=corpora)

        def tested(variation: Variation) -> Uncertainty:
            found = _for_joint_test(cells, variation)
            if cell_effects is None:
                return found
            main = np.mean([cell_effects(corpus.values) for corpus in whole], axis=0)
            found = replace(found, gap=np.diag(main.ravel()))
            if found.training is None:
                return found
            halves = [c.halves.values.reshape(*shape, -1) for c in whole if c.halves]
            half_gap = np.diag(np.mean([cell_effects(each) for each in halves], axis=0).ravel())
            return replace(found, training=replace(found.training, half_gap=half_gap))

        return _effect(self.question, tested, np.kron(*map(centring, shape)))

    def _corpus(self) -> FactorEffect | None:
        """Corpora are independent, and are compared on the cells that all of them ran."""
        question, grid = self.question_about("corpus"), self.question.grid
        strata = np.flatnonzero(np.bincount(grid.block_strata) == len(grid.corpora))
        if len(grid.corpora) > MOST_CORPORA:
            self.notes.append(Note.of(Remark.TOO_MANY_LEVELS, factor="corpus", most=MOST_CORPORA))
        if not len(strata) or len(grid.corpora) > MOST_CORPORA:
            return None
        grid = grid.of_blocks(np.isin(grid.block_strata, strata))
        systems = np.flatnonzero(~np.isnan(grid.block_means).any(1))
        if not len(systems):
            return None
        corpora = [corpus.select(systems, slice(None)) for corpus in grid.corpora]
        grid = replace(grid, systems=[grid.systems[at] for at in systems], corpora=corpora)

        def tested(variation: Variation) -> Uncertainty:
            rows = means_by(question.about(grid, variation), ["corpus"])
            errors = rows["half_width"] / stdtrit(rows["df"], 1 - question.options.alpha / 2)
            variances = of_independent(np.where(np.isfinite(errors), errors**2, np.nan))
            return Uncertainty(np.diag(rows["estimate"]), Spread(variances, np.median(rows["df"])))

        return _effect(question, tested, centring(len(corpora)))


def _main_effect(question: Question) -> FactorEffect | None:
    """A factor matters if any pair of its levels differs, so this never contradicts the pairs.

    Collapse is too coarse for single pairs to show much, so there the joint test counts as well.
    """
    grid = question.grid.comparable
    effect = None
    if grid.common_blocks.all():
        projection = centring(len(grid.systems))
        effect = _effect(question, lambda variation: _for_joint_test(grid, variation), projection)
    measured = question.family & np.isfinite(contrast(question).uncertainty.spread.variance)
    if not measured.any():
        return None
    if effect is None:  # the levels ran on different cells, so only their pairs can be compared
        centred = np.nan_to_num(mean_where(contrast(question).difference, measured)) / 2
        figures = centred, len(centred) - 1, 0, np.diag(0 * centred)
        effect = FactorEffect(np.nan, Method.PAIRS, None, np.nan, *figures)

    jointly = grid.scores.is_collapse and len(grid.systems) > 2

    def smallest_p(question: Question, joint: float) -> float:
        of_pairs = contrast(question).p_adjusted[measured].min()
        return float(np.fmin(of_pairs, joint) if jointly else of_pairs)

    p, narrower = smallest_p(question, effect.p), effect.p_these_speakers
    if not np.isnan(narrower):
        narrower = smallest_p(question.about(variation="seeds"), narrower)
    method = effect.method if jointly and p == effect.p else Method.PAIRS
    return replace(effect, p=p, method=method, p_these_speakers=narrower)


def _for_joint_test(grid: Grid, variation: Variation) -> Uncertainty:
    """A joint test does not ask the halves to agree, so it keeps the whole allowance for reuse."""
    found = uncertainty(grid, variation)
    if found.training is None or grid.scores.is_collapse:
        return found
    whole, training = uncertainty(grid, "test speakers").spread, found.training
    bound = replace(
        training.by_quality, variance=np.maximum(training.by_quality.variance, whole.variance)
    )
    return replace(found, spread=whole, training=replace(training, by_quality=bound))


def _effect(
    question: Question, tested: Callable[[Variation], Uncertainty], projection: np.ndarray
) -> FactorEffect | None:
    if not question.gives_verdicts:
        return None
    found = tested(question.variation)
    if np.isnan(found.spread.variance).any():
        return None
    narrower = np.nan
    if question.variation == "speakers" and question.scope.resplit:
        narrower = joint_test(tested("seeds"), projection).p
    low, high = found.limits()
    widths = (high - low) / 2 / stdtrit(np.inf, 0.975)
    test = joint_test(found, projection)
    return FactorEffect(
        p=test.p,
        method=Method.F_TEST if found.training is None else Method.WITH_HALVES,
        test=test,
        p_these_speakers=narrower,
        effects=projection @ found.gap.diagonal(),
        dimensions=round(np.trace(projection)),
        noise=float(np.trace(covariance(found.spread.variance, projection))),
        covariance=covariance(widths**2, projection),
    )


def _spoken(factor: str) -> str:
    return "pairing" if factor == PAIRING else factor
