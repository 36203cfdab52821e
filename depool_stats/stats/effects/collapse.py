"""How often training collapses, and whether it is the backbone, the architecture or luck."""

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.stats.design.table import RunTable, Source, normalise
from depool_stats.stats.effects import reuse
from depool_stats.stats.effects.factor_tests import (
    CONTRAST_COLUMNS,
    TEST_COLUMNS,
    FactorAnalysis,
    stack,
    without_verdicts,
)
from depool_stats.stats.effects.factors import Design
from depool_stats.stats.effects.firth import ODDS_COLUMNS, firth_table, reference_levels
from depool_stats.stats.effects.mixed.fit import FitError
from depool_stats.stats.effects.mixed.model import MixedModel
from depool_stats.stats.effects.odds import beyond_additive, cell_chances, odds_table
from depool_stats.stats.effects.rate_tables import (
    CELL_COLUMNS,
    CHANCE_COLUMNS,
    RATE_COLUMNS,
    rate_tables,
)
from depool_stats.stats.effects.rates import exact_interval
from depool_stats.stats.effects.replication import NOTHING, Replication
from depool_stats.stats.effects.result import CollapseModel, Contrast
from depool_stats.stats.effects.variance_shares import VARIANCE_COLUMNS, variance_table
from depool_stats.stats.wording import effects as words
from depool_stats.text import counted, listed, percent


def collapse_model(table: Source) -> CollapseModel:
    """Rates, odds, tests and variance shares of collapse. Needs `architecture` and `collapsed`.

    Runs that diverged or failed have no outcome, and are counted apart. Each test's 5% is its
    own, and its `covers` says over what it holds. See docs/collapse-and-scores.md.
    """
    source = normalise(table)
    known = _with_outcome(source)
    diverged = int((source.runs["status"] == "diverged").sum())
    failed = len(source.runs) - len(known.runs) - diverged

    rates, cells = stack([], RATE_COLUMNS), stack([], CELL_COLUMNS)
    firth, mixed = stack([], ODDS_COLUMNS), stack([], ODDS_COLUMNS)
    tests, contrasts = stack([], TEST_COLUMNS), stack([], CONTRAST_COLUMNS)
    variance, luck = stack([], VARIANCE_COLUMNS), None
    notes: list[str] = []
    summary, covers = ["No run has a known outcome."], NOTHING
    collapsed = outcomes(known)
    if len(collapsed):
        analysis = collapse_analysis(known)
        design = analysis.design
        rates, cells = rate_tables(analysis.replication)
        summary, covers = _rate_sentences(rates.iloc[0], design), rates["covers"].iloc[0]
        contrasts = _rate_contrasts(analysis)
    if 0 < collapsed.sum() < len(collapsed):
        tests = collapse_tests(analysis, collapsed)
        references = reference_levels(design, collapsed)
        firth, notes = firth_table(design, collapsed, references)
        notes += analysis.notes(tests)
        try:
            model = MixedModel(design, collapsed, logistic=True)
        except FitError as error:
            notes.append(f"The mixed model is left out: {error}.")
        else:
            mixed = odds_table(model, references)
            cells[CHANCE_COLUMNS] = np.column_stack(cell_chances(model))
            variance, luck = variance_table(model, tests)
            notes += model.notes()
    elif len(collapsed):
        notes.append("All runs ended alike, so there is nothing to model or test.")

    if source.selection == "test":
        tests, contrasts, firth, mixed = map(without_verdicts, (tests, contrasts, firth, mixed))
        summary.append(words.CHOSEN_ON_TEST)
    if diverged or failed:
        summary += [
            f"Counted apart: {diverged:,} diverged, and {failed:,} with no outcome.",
            _if_unknown_collapsed(source),
        ]
    return CollapseModel(
        collapsed=int(collapsed.sum()),
        runs=len(collapsed),
        diverged=diverged,
        failed=failed,
        rates=rates,
        cells=cells,
        firth=firth,
        mixed=mixed,
        tests=tests,
        contrasts=contrasts,
        variance=variance,
        luck=luck,
        converged=luck is not None,
        covers=words.covered(tests, covers),
        selection=source.selection,
        summary=[
            *summary,
            *words.factor_sentences("Collapse", tests),
            *(_confined_sentences(cells) if tests["p"].notna().any() else []),
            *words.luck_sentences(luck, tests),
        ],
        notes=notes,
    )


def collapse_contrast(table: Source, a: str, b: str) -> Contrast:
    """The collapse rate of architecture `a` less that of `b`, paired by split and seed.

    It is NaN where they share no repeated cell; `p` is NaN if epochs were chosen on the test.
    """
    source = normalise(table)
    names = set(source.runs["architecture"])
    if a == b or not {a, b} <= names:
        raise InputError(f"Name two of {', '.join(sorted(names))}, not {a!r} and {b!r}.")
    pair = _with_outcome(source.where(source.runs["architecture"].isin([a, b])))
    if pair.runs["architecture"].nunique() == 2:
        rows = _rate_contrasts(collapse_analysis(pair))
        for row in rows[rows["factor"] == "architecture"].itertuples():
            p = np.nan if source.selection == "test" else row.p
            if row.a == a:
                return Contrast(row.difference, row.low, row.high, p)
            return Contrast(-row.difference, -row.high, -row.low, p)
    return Contrast(np.nan, np.nan, np.nan, np.nan)


def collapse_analysis(known: RunTable) -> FactorAnalysis:
    """What needs no fitted model, for runs that all have an outcome."""
    collapsed = outcomes(known)
    return FactorAnalysis(Replication(Design(known), collapsed, reuse.COLLAPSE), collapsed)


def collapse_tests(analysis: FactorAnalysis, collapsed: np.ndarray) -> pd.DataFrame:
    paired = {"architecture", "backbone"} <= set(analysis.design.varying)
    return analysis.tests(beyond_additive(analysis.design, collapsed) if paired else None)


def outcomes(table: RunTable) -> np.ndarray:
    """1 for a collapsed run, 0 for one that did not, NaN where that is unknown."""
    if "collapsed" not in table.runs:
        raise InputError(
            "The table has no 'collapsed' column. Add one of 0 and 1, name it with "
            "--column collapsed=NAME, or give sensitivity and specificity, or predictions."
        )
    values = table.scores("collapsed")
    if len(wrong := values[~np.isin(values, (0, 1)) & ~np.isnan(values)]):
        raise InputError(f"The column 'collapsed' must hold 0 or 1, not {wrong[0]:g}.")
    return values


def _rate_contrasts(analysis: FactorAnalysis) -> pd.DataFrame:
    pairs = analysis.contrasts()
    return pairs.assign(low=np.maximum(pairs["low"], -1), high=np.minimum(pairs["high"], 1))


def _with_outcome(table: RunTable) -> RunTable:
    known = ~np.isnan(outcomes(table))
    return table if known.all() else table.where(known)


def _if_unknown_collapsed(table: RunTable) -> str:
    """To diverge instead of collapsing must not look like stability."""
    groups = pd.Series(outcomes(table)).groupby(table.runs["architecture"].to_numpy())
    runs, unknown = groups.size(), groups.size() - groups.count()
    rates = ((groups.sum() + unknown) / runs)[unknown > 0].sort_values(
        ascending=False, kind="stable"
    )
    parts = [f"{percent(rate, 1)} for {name}" for name, rate in rates.items()]
    return f"If those count as collapsed, the rate is {listed(parts)}."


def _confined_sentences(cells: pd.DataFrame) -> list[str]:
    """Log odds that add can fit any pattern within one architecture or one backbone."""
    factors, hit = ["architecture", "backbone"], cells[cells["collapsed"] > 0]
    only = [hit[factor].iloc[0] for factor in factors if hit[factor].nunique() == 1]
    if not only or cells[factors].nunique().min() < 2:
        return []
    return [
        f"Every collapse is with {' on '.join(only)}, so neither the tests nor the shares can "
        "tell a pairing from two separate effects."
    ]


def _rate_sentences(overall: pd.Series, design: Design) -> list[str]:
    low, rate, high = (percent(overall[name], 1) for name in ("low", "rate", "high"))
    runs = overall["runs"]
    scope = (
        "if runs are independent" if overall["covers"] == NOTHING else f"over {overall['covers']}"
    )
    count = f"{overall['collapsed']:,} of {counted(runs, 'run')}"
    if 0 < overall["collapsed"] < runs:
        return [f"{count} collapsed: {rate} ({low} to {high}, {scope})."]
    none = overall["collapsed"] == 0
    sentences = [
        f"Nothing collapsed ({count}): the rate is below {high}, {scope}."
        if none
        else f"Everything collapsed ({count}): the rate is above {low}, {scope}."
    ]
    if (
        (units := design.units.sum()) < runs
        and overall["covers"] != NOTHING
        and not design.many_corpora
    ):
        limits = exact_interval(np.array(overall["rate"]), units)
        sentences.append(
            f"If runs of one {'split' if design.resplit.any() else 'seed'} always ended alike, "
            f"that bound would be {percent(float(limits[1] if none else limits[0]), 1)}."
        )
    return sentences
