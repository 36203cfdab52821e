"""What a score depends on: the architecture, the backbone, their pairing, the corpus or luck."""

import numpy as np
import pandas as pd

from depool_stats.metrics.names import metric_label
from depool_stats.stats.design.run_scores import TIE_TOLERANCE, Scores, score_runs
from depool_stats.stats.design.table import RunTable, Source, normalise
from depool_stats.stats.effects import reuse
from depool_stats.stats.effects.factor_tests import FactorAnalysis, stack, without_verdicts
from depool_stats.stats.effects.factors import Design, known_means
from depool_stats.stats.effects.mixed.fit import FitError
from depool_stats.stats.effects.mixed.model import MixedModel
from depool_stats.stats.effects.rates import rates_by
from depool_stats.stats.effects.replication import Replication
from depool_stats.stats.effects.result import ScoreModel
from depool_stats.stats.effects.variance_shares import VARIANCE_COLUMNS, variance_table
from depool_stats.stats.wording import effects as words
from depool_stats.text import counted

PART_COLUMNS = [
    *("factor", "level", "runs", "working"),
    *("works", "works_low", "works_high", "score_when_working"),
]
# Fewer runs than this show no collapse over 1% of the time, though one run in three collapses.
FEW_RUNS = 12


def score_model(
    table: Source, metric: str | None = None, higher_is_better: bool | None = None
) -> ScoreModel:
    """Marginal means, contrasts, tests and variance shares of one metric.

    Runs are scored as `rank` scores them, failures included, but predictions are not resampled.
    Each test's 5% is its own, and its `covers` says over what it holds.
    See docs/collapse-and-scores.md.
    """
    source = normalise(table, metric)
    metric, higher_is_better = source.choose(metric, higher_is_better)
    scores = score_runs(source, metric, higher_is_better, "auto")
    analysis, values, lost = score_analysis(source, scores)
    design = analysis.design
    tests, contrasts = analysis.tests(), analysis.contrasts()
    if scores.relative:  # every corpus then has the same mean
        tests = tests[tests["factor"] != "corpus"]
    notes = [*scores.notes, *analysis.notes(tests)]
    variance, luck = stack([], VARIANCE_COLUMNS), None
    if np.ptp(values) <= TIE_TOLERANCE * np.abs(values).max():
        notes.append("Every run has the same score, so there is no variance to share.")
    else:
        try:
            model = MixedModel(design, values, logistic=False)
        except FitError as error:
            notes.append(f"The mixed model is left out: {error}.")
        else:
            variance, luck = variance_table(model, tests)
            notes += model.notes()

    label = metric_label(metric, scores.relative)
    summary = [f"{counted(len(values), 'run')}, by {label}."]
    if unscored := int((scores.diverged | scores.failed)[~np.isnan(scores.values)].sum()):
        summary.append(f"{unscored} of them diverged or failed, and score as in the ranking.")
    if "collapsed" not in source.runs:
        notes.append("There is no collapsed column, so every run with a score counts as working.")
    if source.selection == "test":
        tests, contrasts = without_verdicts(tests), without_verdicts(contrasts)
        summary.append(words.CHOSEN_ON_TEST)
    summary += [*words.factor_sentences("The score", tests), *words.luck_sentences(luck, tests)]
    means = analysis.means()
    if not scores.relative and np.isfinite(scores.bounds).all():
        means[["low", "high"]] = means[["low", "high"]].clip(*scores.bounds)
    return ScoreModel(
        metric=metric,
        higher_is_better=higher_is_better,
        means=means,
        parts=_parts(design, list(analysis.margins), values, lost),
        tests=tests,
        contrasts=contrasts,
        variance=variance,
        luck=luck,
        converged=luck is not None,
        covers=words.covered(tests, means["covers"].iloc[0]),
        selection=source.selection,
        summary=summary,
        notes=notes,
    )


def score_analysis(
    source: RunTable, scores: Scores
) -> tuple[FactorAnalysis, np.ndarray, np.ndarray]:
    """What needs no fitted model; the scores that it uses; and which of those runs did not work."""
    kept = ~np.isnan(scores.values)
    design = Design(source if kept.all() else source.where(kept))
    values = scores.sign * scores.values[kept]
    lost = (scores.collapsed | scores.diverged | scores.failed)[kept]
    replication = Replication(design, values, reuse.SCORE)
    return FactorAnalysis(replication, lost, _cost_of_collapse(scores, values, lost)), values, lost


def _cost_of_collapse(scores: Scores, values: np.ndarray, lost: np.ndarray) -> float:
    """How far a collapse moves the score; 0 where the table gives no reason to expect one."""
    if lost.any() and not lost.all():
        return float(abs(values[~lost].mean() - values[lost].mean()))
    if scores.collapse_seen or len(values) < FEW_RUNS:
        return float(np.nan_to_num(abs(values.mean() - scores.sign * scores.collapse_score)))
    return 0.0


def _parts(
    design: Design, factors: list[str], values: np.ndarray, lost: np.ndarray
) -> pd.DataFrame:
    working, tables = Replication(design, (~lost).astype(float), reuse.COLLAPSE), []
    for factor in factors:
        found = rates_by(working, design.cell_codes[factor])
        when = known_means(np.where(lost, np.nan, values), design.codes[factor])
        works = [found.runs, found.events, found.rate, found.low, found.high]
        tables.append([factor, design.levels[factor], *works, when])
    return stack(tables, PART_COLUMNS)
