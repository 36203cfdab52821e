"""What the collapse and score models said about one simulated grid, set against its truth.

Each check returns shares by name. A name's first word is the response, and its second the kind:
`false` should average at most 5%, `covered` at least 95%; `found` is power; `usual` is a
method that takes runs as independent.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from depool_stats.stats.effects.replication import NEW_CORPORA
from scipy.stats import chi2_contingency

from analyses.calibration.collapse_grids import AXES, SCORE_NOISE, Grid, Truth, margin
from depool_stats.stats.design.run_scores import score_runs
from depool_stats.stats.design.table import RunTable, run_table
from depool_stats.stats.effects.collapse import collapse_analysis, collapse_model, collapse_tests
from depool_stats.stats.effects.factor_tests import PAIRING, FactorAnalysis
from depool_stats.stats.effects.rates import exact_interval, rates_by
from depool_stats.stats.effects.result import CollapseModel, ScoreModel
from depool_stats.stats.effects.scores import score_analysis, score_model
from depool_stats.stats.effects.variance_shares import LOGISTIC_VARIANCE, LUCK
from depool_stats.stats.uncertainty.intervals import ALPHA

Shares = dict[str, float]


def check_tests_and_rates(grid: Grid, with_effect: Grid) -> Shares:
    """Everything that needs no mixed model."""
    collapse, scores = _analyses(grid)
    outcome = grid.runs["collapsed"].to_numpy(float)
    found = _rates(grid, collapse) | _usual(grid) | _means(grid, scores)
    found |= _contrasts("collapsed", grid, collapse) | _contrasts("score", grid, scores)
    found |= _tests("score", grid, scores.tests())
    if 0 < outcome.mean() < 1:
        found |= _tests("collapsed", grid, collapse_tests(collapse, outcome))
    for response, analysis in zip(("collapsed", "score"), _analyses(with_effect), strict=True):
        test = analysis.main_effect("architecture")
        found[f"{response} found effect"] = test.p < ALPHA
        if not np.isnan(test.p_these_speakers):
            found[f"{response} found narrower"] = test.p_these_speakers < ALPHA
    return {name: float(value) for name, value in found.items()}


def check_mixed_models(grid: Grid) -> Shares:
    table = run_table(grid.runs)
    collapse, scores = collapse_model(table), score_model(_scores_of(grid, table), "score")
    found = _shares("collapsed", grid, collapse, LOGISTIC_VARIANCE)
    found |= _shares("score", grid, scores, SCORE_NOISE**2)
    if collapse.converged:
        found["collapsed covered odds"] = _odds(grid, collapse.mixed, collapse.covers)
        found["collapsed usual firth"] = _odds(grid, collapse.firth, collapse.covers)
        cells = collapse.cells
        truth = grid.on_these_corpora.collapsed[tuple(cells[axis].astype(int) for axis in AXES)]
        found["collapsed covered chance"] = _within(
            truth, cells["chance_low"], cells["chance_high"]
        )
        found["collapsed error chance"] = np.mean(np.abs(cells["chance"] - truth))
        found["collapsed error rate"] = np.mean(np.abs(cells["rate"] - truth))
    return {name: float(value) for name, value in found.items()}


def _scores_of(grid: Grid, table: RunTable) -> RunTable:
    """Planted scores do not depend on the planted collapses."""
    planted = grid.variances is not None
    return replace(table, runs=table.runs.drop(columns="collapsed")) if planted else table


def _analyses(grid: Grid) -> tuple[FactorAnalysis, FactorAnalysis]:
    table = run_table(grid.runs)
    scored = _scores_of(grid, table)
    scores = score_runs(scored, "score", True, "auto")
    return collapse_analysis(table), score_analysis(scored, scores)[0]


def _truth(grid: Grid, covers: str) -> Truth:
    return grid.on_new_corpora if covers == NEW_CORPORA else grid.on_these_corpora


def _within(truth, low, high) -> float:
    """A statement that was not made is not a wrong one."""
    return float(np.mean(~((np.asarray(truth) < low - 1e-9) | (np.asarray(truth) > high + 1e-9))))


def _tests(response: str, grid: Grid, tests: pd.DataFrame) -> Shares:
    found = {}
    for test in tests.itertuples():
        cells = getattr(_truth(grid, test.covers), response)
        real = grid.paired if test.factor == PAIRING else np.ptp(margin(cells, test.factor)) > 1e-9
        found[f"{response} {'found' if real else 'false'} {test.factor}"] = test.p < ALPHA
        if test.factor == "architecture" and not real and not np.isnan(test.p_these_speakers):
            found[f"{response} unadjusted narrower"] = test.p_these_speakers < ALPHA
    return found


def _contrasts(response: str, grid: Grid, analysis: FactorAnalysis) -> Shares:
    """Whether all of a factor's intervals hold together."""
    found, truth = {}, _truth(grid, NEW_CORPORA if analysis.design.many_corpora else "")
    for factor, pairs in analysis.contrasts().groupby("factor"):
        cells = _compared(getattr(truth, response), analysis, factor)
        real = cells[pairs["a"].astype(int)] - cells[pairs["b"].astype(int)]
        held = _within(real, pairs["low"].to_numpy(), pairs["high"].to_numpy()) == 1
        found[f"{response} covered pairs of {factor}"] = held
    return found


def _of_cells(values: np.ndarray, analysis: FactorAnalysis) -> np.ndarray:
    design = analysis.design
    return values[tuple(design.levels[f].astype(int)[design.cell_codes[f]] for f in AXES)]


def _compared(values: np.ndarray, analysis: FactorAnalysis, factor: str) -> np.ndarray:
    """Each level's truth over the cells that it is compared in, by the level's number."""
    margins = analysis.margins[factor]
    return (margins.weights @ _of_cells(values, analysis))[np.argsort(margins.names.astype(int))]


def _means(grid: Grid, analysis: FactorAnalysis) -> Shares:
    found = {}
    for factor, rows in analysis.means().groupby("factor"):
        truth = _compared(_truth(grid, rows["covers"].iloc[0]).score, analysis, factor)
        limits = rows["low"].to_numpy(), rows["high"].to_numpy()
        found[f"score covered {factor}"] = _within(truth[rows["level"].astype(int)], *limits)
    return found


def _rates(grid: Grid, analysis: FactorAnalysis) -> Shares:
    design, found = analysis.design, {}
    groups = {"overall": np.zeros_like(design.cell_runs), "cell": np.arange(len(design.cell_runs))}
    for name, group in (groups | {f: design.cell_codes[f] for f in design.varying}).items():
        rates = rates_by(analysis.replication, group)
        cells = _of_cells(_truth(grid, rates.covers[0]).collapsed, analysis)
        truth = np.bincount(group, cells * design.cell_runs) / rates.runs
        found[f"collapsed covered {name}"] = _within(truth, rates.low, rates.high)
        if name == "architecture":
            found["collapsed usual binomial"] = _within(
                truth, *exact_interval(rates.rate, rates.runs)
            )
            found["collapsed width architecture"] = np.mean(rates.high - rates.low)
    return found


def _usual(grid: Grid) -> Shares:
    architecture, collapsed = (grid.runs[name].to_numpy() for name in ("architecture", "collapsed"))
    counts = np.stack([np.bincount(architecture, collapsed == outcome) for outcome in (0, 1)])
    found = counts.sum(1).all() and chi2_contingency(counts).pvalue < ALPHA
    return {"collapsed usual chi-squared": found}


def _odds(grid: Grid, odds: pd.DataFrame, covers: str) -> float:
    rows = odds[odds["factor"] == "architecture"]
    effects = margin(_truth(grid, covers).effects, "architecture")[rows["level"].astype(int)]
    others = ~rows["reference"].to_numpy(bool)
    truth = (effects - effects[~others])[others]
    return _within(truth, rows["low"].to_numpy()[others], rows["high"].to_numpy()[others])


def _shares(
    response: str, grid: Grid, model: CollapseModel | ScoreModel, residual: float
) -> Shares:
    found: Shares = {f"{response} fitted mixed": model.converged}
    if not model.converged:
        return found
    # Learners have no architecture, backbone or pairing effect; their other shares are not known.
    truth = dict.fromkeys(["architecture", "backbone", PAIRING], 0.0)
    if grid.variances is not None:
        total = sum(grid.variances.values()) + residual
        truth = {source: variance / total for source, variance in grid.variances.items()}
        luck = truth.pop("luck") + residual / total
        found[f"{response} covered share of luck"] = _within(luck, model.luck.low, model.luck.high)
    for row in model.variance.itertuples():
        if row.source in truth and row.source not in LUCK:
            held = _within(truth[row.source], row.low, row.high)
            found[f"{response} covered share of {row.source}"] = held
    return found
