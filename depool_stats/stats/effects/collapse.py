"""How often training collapses, and whether it is the backbone, the architecture or luck."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.stats.design.run_scores import COLLAPSE
from depool_stats.stats.design.table import RunTable, Source, run_table
from depool_stats.stats.effects.factor_tests import CONTRAST_COLUMNS, TEST_COLUMNS, FactorTests
from depool_stats.stats.effects.factors import Factors
from depool_stats.stats.effects.firth import ODDS_COLUMNS, firth_table, reference_levels
from depool_stats.stats.effects.mixed.fit import FitError
from depool_stats.stats.effects.mixed.model import MixedModel
from depool_stats.stats.effects.odds import beyond_additive, cell_chances, odds_table
from depool_stats.stats.effects.rates import CELL_COLUMNS, CHANCE_COLUMNS, RATE_COLUMNS, rate_tables
from depool_stats.stats.effects.result import CollapseModel, Contrast
from depool_stats.stats.effects.variance_shares import VARIANCE_COLUMNS, variance_table
from depool_stats.stats.ranking.notes import scope_notes
from depool_stats.stats.uncertainty.contrasts import contrast
from depool_stats.stats.uncertainty.question import Options, ask
from depool_stats.stats.wording import effects as words
from depool_stats.stats.wording.notes import Note, Remark
from depool_stats.stats.wording.scope import INDEPENDENT_RUNS

_TABLES = {
    "rates": RATE_COLUMNS,
    "cells": CELL_COLUMNS,
    "tests": TEST_COLUMNS,
    "contrasts": CONTRAST_COLUMNS,
    "firth": ODDS_COLUMNS,
    "mixed": ODDS_COLUMNS,
    "variance": VARIANCE_COLUMNS,
}


def collapse_model(table: Source, *, mixed: bool = True, **options: Any) -> CollapseModel:
    """Rates, odds, tests and variance shares of collapse. Needs `architecture` and `collapsed`.

    Runs that diverged or failed have no outcome, and are counted apart. Each test's risk is its
    own, and its `covers` says over what it holds. `mixed=False` leaves out the fitted models, which
    take most of the time. The options are `alpha`, `over` and `seed`, as in `rank`.
    """
    source, asked = run_table(table), replace(Options(**options), against="")
    known = _with_outcome(source)
    collapsed, diverged = outcomes(known), int(source.diverged.sum())
    tables: dict[str, pd.DataFrame] = {}
    tests = factors = luck = None
    notes: list[str] = []
    if len(collapsed):
        tests = FactorTests(known, COLLAPSE, asked)
        factors = Factors(known, many_corpora=tests.question.variation == "corpora")
        tables["rates"], tables["cells"] = rate_tables(factors, tests)
        tables["contrasts"] = tests.contrasts().drop(columns="verdict")
        if collapsed.min() == collapsed.max():
            notes.append(Note.of(Remark.ALL_ALIKE))
    if tests and factors and collapsed.min() < collapsed.max():
        effects = tests.effects(beyond_additive)
        tables["tests"] = tests.table(effects)
        notes += [*tests.notes, *scope_notes(tests.question)]
        references = reference_levels(factors, collapsed)
        try:
            if mixed:
                tables["firth"], said = firth_table(factors, collapsed, references, asked.alpha)
                notes += said
                model = MixedModel(factors, collapsed, logistic=True)
                tables["mixed"] = odds_table(model, references, tests)
                chances = cell_chances(model, tests.question)
                tables["cells"][CHANCE_COLUMNS] = np.column_stack(chances)
                linear = MixedModel(factors, collapsed, logistic=False)
                tables["variance"], luck = variance_table(linear, effects, asked.alpha)
                notes += model.notes()
        except FitError as error:
            notes.append(Note.of(Remark.NO_MIXED_MODEL, reason=error))
    for name in _TABLES.keys() - tables.keys():
        tables[name] = pd.DataFrame(
            np.empty((0, len(_TABLES[name])), object), columns=_TABLES[name]
        )
    if not source.design.gives_verdicts:
        tables |= {name: tables[name].assign(p=np.nan) for name in ("firth", "mixed")}
    found = CollapseModel(
        **tables,
        collapsed=int(collapsed.sum()),
        runs=len(collapsed),
        diverged=diverged,
        failed=len(source.runs) - len(known.runs) - diverged,
        luck=luck,
        converged=len(tables["mixed"]) > 0 or luck is not None,
        scope=tests.scope if tests else None,
        covers=tests.covers if tests else INDEPENDENT_RUNS,
        alpha=asked.alpha,
        selection=source.selection,
        summary=[],
        notes=notes,
    )
    summary = words.collapse_summary(found, source.design, factors, _at_worst(source))
    return replace(found, summary=summary)


def collapse_contrast(table: Source, a: str, b: str, **options: Any) -> Contrast:
    """The collapse rate of architecture `a` less that of `b`, as one test on its own.

    It is NaN where they share no repeated cell, or the epochs were chosen on the test speakers.
    """
    source = run_table(table)
    names = source.coded("architecture")[1]
    if a == b or not {a, b} <= set(names):
        raise InputError(f"Name two of {', '.join(names)}, not {a!r} and {b!r}.")
    pair = _with_outcome(source.where(source.runs["architecture"].isin([a, b])))
    if pair.runs["architecture"].nunique() < 2:
        return Contrast(np.nan, np.nan, np.nan, np.nan)
    found = contrast(ask(pair, COLLAPSE, replace(Options(**options), against="")))
    at = (0, 1) if a < b else (1, 0)
    if np.isnan(found.uncertainty.spread.variance[at]):
        return Contrast(found.difference[at], np.nan, np.nan, np.nan)
    return Contrast(found.difference[at], found.low[at], found.high[at], found.p[at])


def outcomes(table: RunTable) -> np.ndarray:
    """[run]: 1 if it collapsed, 0 if it did not, NaN where that is unknown."""
    if "collapsed" not in table.runs:
        raise InputError(
            "The table has no 'collapsed' column. Add one of 0 and 1, name it with "
            "--column collapsed=NAME, or give sensitivity and specificity, or predictions."
        )
    values = table.scores("collapsed")
    if len(wrong := values[~np.isin(values, (0, 1)) & ~np.isnan(values)]):
        raise InputError(f"The column 'collapsed' must hold 0 or 1, not {wrong[0]:g}.")
    return values


def _with_outcome(table: RunTable) -> RunTable:
    known = ~np.isnan(outcomes(table))
    return table if known.all() else table.where(known)


def _at_worst(table: RunTable) -> dict[str, float]:
    """Each architecture's rate if its runs with no outcome count as collapsed, highest first.

    To diverge instead of collapsing must not look like stability.
    """
    groups = pd.Series(outcomes(table)).groupby(table.runs["architecture"].to_numpy())
    runs, unknown = groups.size(), groups.size() - groups.count()
    rates = ((groups.sum() + unknown) / runs)[unknown > 0]
    return dict(rates.sort_values(ascending=False, kind="stable"))
