"""Where runs collapse."""

import functools

import pandas as pd

from depool_stats.reporting import charts, tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Points, Section, Table
from depool_stats.text import percent

TITLE = "Collapse"
_DEFINITION = "A run has collapsed when it gives every test speaker the same answer."
_CUT = " Only the rows and columns with most collapses are shown."
_MOST_ROWS, _MOST_COLUMNS = 16, 9


def section(found: Analysis) -> Section | Omission:
    model = found.collapse
    if model is None:
        return Omission(TITLE, found.reasons["collapse"])
    if not model.runs:
        return Omission(TITLE, "No run has a known outcome.")
    definition = [] if found.table.predictions is None else [_DEFINITION]
    blocks: list[Block] = [Points([*definition, *model.summary])]
    if model.collapsed:
        blocks += _maps(found, model.cells)
    blocks.append(_rates(found, model.rates))
    if found.varying("corpus", "backbone"):
        blocks.append(_cells(found, model.cells))
    return Section("collapse", TITLE, blocks)


def _maps(found: Analysis, rows: pd.DataFrame) -> list[Figure]:
    """Backbone by architecture for each corpus; without backbones, corpus by architecture."""
    caption = "Collapsed runs out of finished ones"
    across = "backbone" if found.varying("backbone") or not found.varying("corpus") else "corpus"
    parts = {"": rows}
    if across == "backbone" and found.few_corpora:
        parts = {corpus: rows[rows["corpus"] == corpus] for corpus in found.levels("corpus")}
    figures = []
    for number, (corpus, part) in enumerate(parts.items(), 1):
        if part.empty:
            continue
        sums = part.groupby(["architecture", across])[["collapsed", "runs"]].sum()
        grid = sums.unstack(fill_value=0).reindex(found.levels("architecture")).dropna()
        collapsed, runs = grid["collapsed"], grid["runs"]
        if not found.names(across):
            collapsed, runs = (side.set_axis([""], axis=1) for side in (collapsed, runs))
        if len(runs.columns) > max(_MOST_COLUMNS, len(runs)):
            collapsed, runs = collapsed.T, runs.T
        whole = runs.shape
        collapsed = _most_collapsed(_most_collapsed(collapsed, _MOST_ROWS).T, _MOST_COLUMNS).T
        runs = runs.loc[collapsed.index, collapsed.columns]
        where = f" in {corpus}" if corpus and found.names("corpus") else ""
        cut = _CUT if runs.shape != whole else ""
        draw = functools.partial(charts.rate_map, collapsed, runs, f"Collapsed runs{where}")
        figures.append(Figure(f"collapse-map-{number}", f"{caption}{where}.{cut}", draw))
    return figures


def _most_collapsed(collapsed: pd.DataFrame, count: int) -> pd.DataFrame:
    return collapsed[collapsed.index.isin(collapsed.sum(axis=1).nlargest(count).index)]


def _rate_columns(found: Analysis, rows: pd.DataFrame) -> dict[str, list[str]]:
    columns = {
        "Collapsed": tables.out_of(rows["collapsed"], rows["runs"]),
        "Rate": tables.with_interval(rows, "rate", percent),
        "Test speakers": tables.column(rows["test_speakers"], tables.one_place),
    }
    if not found.table.design.chosen_on_test:
        columns["With validation speakers"] = tables.column(rows["rate_held_out"], percent)
    return columns


def _rates(found: Analysis, rates: pd.DataFrame) -> Table:
    factors = ["architecture", "backbone", *(["corpus"] if found.few_corpora else [])]
    rows = rates[rates["factor"].isin(["overall", *found.varying(*factors)])]
    covers, values = rates["covers"].iloc[0], _rate_columns(found, rows)
    repeated = found.collapse is not None and found.collapse.scope is not None
    scope = f"over {covers}" if repeated else "that take runs as independent"
    caption = f"Collapse rates, with {found.confidence} intervals {scope}."
    if rows["rate_held_out"].notna().any() and not found.table.design.chosen_on_test:
        caption += (
            " Small test sets collapse more easily, so the last column counts a run only if its "
            "validation speakers got that same answer too."
        )
    return tables.build("collapse-rates", caption, rates, rows[["factor", "level"]], values)


def _cells(found: Analysis, rows: pd.DataFrame) -> Table:
    chance = tables.with_interval(rows, "chance", percent, "chance_")
    values = _rate_columns(found, rows) | {"Chance on a new seed": chance}
    caption = (
        f"Collapse in each cell, with {found.confidence} intervals. The chance on a new seed "
        "borrows from like cells, through the mixed model."
    )
    labels = rows[[*found.varying("corpus", "backbone"), "architecture"]]
    return tables.build("collapse-cells", caption, rows, labels, values, folded=True)
