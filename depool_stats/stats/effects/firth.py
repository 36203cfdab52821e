"""Firth's logistic regression of collapse on architecture, backbone and corpus.

It takes runs as independent, so it describes and never decides.
"""

import warnings

import numpy as np
import pandas as pd

from depool_stats.stats.design.codes import known_means
from depool_stats.stats.effects.factors import Factors
from depool_stats.stats.uncertainty.intervals import ALPHA

ODDS_COLUMNS = ["factor", "level", "log_odds", "low", "high", "p", "reference", "allows_for_design"]
BASELINE = "mean"  # the paper's
MOST_LEVELS_PROFILED = 30  # each limit is a refit
MOST_LEVELS = 300
MAX_ITERATIONS = 500


def reference_levels(factors: Factors, collapsed: np.ndarray) -> dict[str, int]:
    """The code of each factor's reference level, given whether each run collapsed.

    It is `mean`, or else the first level, but not one whose runs all ended alike. A reference
    chosen for its rate would be a lucky one, and the intervals would miss.
    """
    references = {}
    for factor in factors.varying:
        rate = known_means(collapsed, factors.codes[factor])
        usable = (rate > 0) & (rate < 1)
        baseline = usable & (factors.levels[factor] == BASELINE)
        references[factor] = int(np.argmax(baseline if baseline.any() else usable))
    return references


def firth_table(
    factors: Factors, collapsed: np.ndarray, references: dict[str, int], alpha: float = ALPHA
) -> tuple[pd.DataFrame, list[str]]:
    """Log odds against each factor's reference, with profile-likelihood limits; and notes."""
    matrix, columns, notes = _indicators(factors, references)
    if not columns:
        return pd.DataFrame(columns=ODDS_COLUMNS), notes
    from firthmodels import FirthLogisticRegression  # imports scikit-learn

    # Each cell gives two weighted rows: its runs that collapsed, and its others.
    events = np.bincount(factors.cell, collapsed)
    counts = np.concatenate([events, factors.cell_runs - events])
    outcome = np.repeat([1, 0], len(events))
    profiled = [at for at in columns.values() if len(at) < MOST_LEVELS_PROFILED]
    wanted = [int(column) for at in profiled for column in at]
    model = FirthLogisticRegression(backend="numpy", max_iter=MAX_ITERATIONS)
    with warnings.catch_warnings(action="ignore"):  # failures are read from the results instead
        try:
            seen = counts > 0
            model.fit(np.tile(matrix, (2, 1))[seen], outcome[seen], sample_weight=counts[seen])
            if not model.converged_:
                raise np.linalg.LinAlgError
            limits, p = model.conf_int(alpha, method="wald"), model.pvalues_.copy()
            if wanted:
                profile = model.conf_int(
                    alpha, method="pl", features=wanted, max_iter=MAX_ITERATIONS
                )
                limits[wanted], p[wanted] = profile[wanted], model.lrt(wanted).lrt_pvalues_[wanted]
        except np.linalg.LinAlgError:
            notes.append("Firth's regression did not converge.")
            return pd.DataFrame(columns=ODDS_COLUMNS), notes
    if np.isnan(limits[wanted]).any() or np.isnan(p[wanted]).any():
        notes.append("Firth's limits and p-values are empty where their search did not converge.")

    tables = []
    for factor, at in columns.items():
        reference = references[factor]
        if len(at) >= MOST_LEVELS_PROFILED:
            notes.append(f"Firth's limits for the {len(at) + 1} levels of {factor} are Wald's.")
        estimates = [np.insert(x[at], reference, 0.0) for x in (model.coef_, *limits.T)]
        is_reference = np.arange(len(at) + 1) == reference
        p_values = np.insert(p[at], reference, np.nan)
        rows = [factor, factors.levels[factor], *estimates, p_values, is_reference, False]
        tables.append(pd.DataFrame(dict(zip(ODDS_COLUMNS, rows, strict=True))))
    return pd.concat(tables, ignore_index=True), notes


def _indicators(
    factors: Factors, references: dict[str, int]
) -> tuple[np.ndarray, dict[str, np.ndarray], list[str]]:
    """The 0/1 matrix [cell, level], the columns of each factor, and why any is left out."""
    matrix, columns, notes = np.ones((len(factors.cell_runs), 1)), {}, []
    for factor, reference in references.items():
        if factors.count(factor) > MOST_LEVELS:
            notes.append(f"Firth's model leaves out the {factor}: over {MOST_LEVELS} levels.")
            continue
        others = np.delete(np.arange(factors.count(factor)), reference)
        wider = np.column_stack([matrix, factors.cell_codes[factor][:, None] == others])
        if np.linalg.matrix_rank(wider.T @ wider, hermitian=True) < wider.shape[1]:
            notes.append(f"Firth's model cannot tell the {factor} from the other factors.")
            continue
        columns[factor] = np.arange(matrix.shape[1], wider.shape[1]) - 1
        matrix = wider
    return matrix[:, 1:], columns, notes
