"""Tables of every shape become one row for each run, or for each prediction."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.names import (
    RUN_NAMES,
    names_replicates,
    take_replicates_from_names,
)
from depool_stats.results.importing.roles import column_meant
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions
from depool_stats.results.importing.vocabulary import is_metric
from depool_stats.results.importing.wide import labels_rows, lengthen, numeric_columns
from depool_stats.tabular.columns import fold, quoted
from depool_stats.tabular.reading import UNNAMED

_UNNAMED = re.compile(rf"{UNNAMED}\d+|Unnamed: \d+")
DEFAULT_METRIC = "score"


def reshape(sheet: Sheet, options: TableOptions) -> None:
    _drop_row_numbers(sheet)
    if "speaker" in sheet.roles:
        if not {"probability", "prediction"} & set(sheet.roles):
            lengthen(sheet, replace(options, metric=None), "probability")
            if "probability" not in sheet.cells:
                raise sheet.error(
                    "there are speakers and labels but no predictions. Add --column "
                    f"probability=NAME or prediction=NAME. Other columns: {quoted(sheet.free, 40)}."
                )
            sheet.roles["probability"] = "the cells under them"
            sheet.cells = sheet.cells[sheet.cells["probability"] != ""]  # not tested by that run
    elif not _spread_metrics(sheet, options):
        lengthen(sheet, options, options.metric or _implied_metric(sheet))
    if "architecture" not in sheet.roles:
        _find_architecture(sheet)
    take_replicates_from_names(sheet, options)


def _implied_metric(sheet: Sheet) -> str:
    """A wide table does not name its metric, but its title or its file may call it a loss."""
    losses = [word for word in vocabulary.words(sheet.title) if vocabulary.sounds_like_loss(word)]
    return next((word for word in losses if is_metric(word)), DEFAULT_METRIC)


def _drop_row_numbers(sheet: Sheet) -> None:
    """The index that pandas and R write by default."""
    for column in filter(_UNNAMED.fullmatch, sheet.free):
        cells = sheet.cells[column]
        if cells[cells != ""].str.isdigit().all():
            sheet.cells = sheet.cells.drop(columns=column)


def _spread_metrics(sheet: Sheet, options: TableOptions) -> bool:
    """A `metric` column names what the `value` column holds."""
    by_name = {fold(column): column for column in sheet.free}
    names = by_name.get("metric") or by_name.get("metricname") or by_name.get("measure")
    if names is None and "variable" in by_name:  # as pandas.melt leaves it
        variables = sheet.cells[by_name["variable"]].unique()
        names = by_name["variable"] if all(map(is_metric, variables)) else None
    if names is None or names in numeric_columns(sheet):
        return False
    value = next(
        (by_name[n] for n in ("value", "metricvalue", "score", "result") if n in by_name), None
    )
    named, asked = sheet.cells[names], options.metric or ""
    kinds = [kind for kind in named.unique() if kind]
    if not kinds:
        return False
    if value is None:  # a wide table
        if len(kinds) > 1:
            raise sheet.error(f"{names!r} holds {quoted(kinds)}. Add --where {names}=VALUE.")
        sheet.cells = sheet.cells.drop(columns=names)
        lengthen(sheet, options, asked or kinds[0])
        return True
    if (
        len(kinds) > 1
        and "corpus" in sheet.roles
        and (named.groupby(sheet.cells["corpus"]).nunique().max() == 1)
    ):
        if len(set(map(vocabulary.sounds_like_loss, kinds))) > 1:
            sheet.faults[value] = (
                f"{value!r} holds {quoted(kinds)}: higher is better for some and worse for others. "
                f"Negate the losses, or add --where {names}=VALUE."
            )
        sheet.notes.append(
            f"{value!r} is a different metric on different corpora: {quoted(kinds)}."
        )
        sheet.cells = sheet.cells.drop(columns=names)
        if all(map(vocabulary.sounds_like_loss, kinds)):
            sheet.cells = sheet.cells.assign(loss=sheet.cells[value])
        return True
    if column_meant([value], asked) and not column_meant(kinds, asked):
        raise sheet.error(f"{value!r} holds {quoted(kinds)}. Give such a name to --metric.")
    others = sheet.cells.drop(columns=[names, value, *filter(kinds.__contains__, sheet.free)])
    others = others.drop(columns=[c for c in others if fold(c) == "timestamp"])
    if others.columns.empty:
        return False
    # Rows that nothing tells apart are matched in order.
    identity = [others[column].to_numpy() for column in others]
    turn = named.groupby([*identity, named.to_numpy()]).cumcount().to_numpy()
    run = named.groupby([*identity, turn], sort=False).ngroup().to_numpy()
    spread = others.iloc[np.unique(run, return_index=True)[1]].copy()
    for kind in kinds:
        cells = np.full(len(spread), "", dtype=object)
        cells[run[named == kind]] = sheet.cells[value][named == kind]
        spread[kind] = pd.array(cells, dtype=str)
    sheet.cells = spread
    return True


def _find_architecture(sheet: Sheet) -> None:
    numeric = numeric_columns(sheet)
    texts = [c for c in sheet.free if c not in numeric and labels_rows(sheet, c)]
    wide_by_replicate = any("names of the columns" in origin for origin in sheet.roles.values())
    runs = [c for c in texts if fold(c) in RUN_NAMES and names_replicates(sheet, c)]
    if runs or (len(texts) == 1 and _UNNAMED.fullmatch(texts[0]) and wide_by_replicate):
        sheet.assign("architecture", (runs or texts)[0])
    elif FILE in sheet.cells and (not texts or names_replicates(sheet, FILE)):
        sheet.assign("architecture", FILE)
        sheet.roles["architecture"] = "the file's name"
    else:
        by_file = ", or architecture=file for the files' names" * (FILE in sheet.cells)
        raise sheet.error(
            f"no column names the systems. Add --column architecture=NAME{by_file}; the columns "
            f"are {quoted([*texts, *(c for c in sheet.free if c not in texts)], 40)}. "
            "If each score column is a system, add --wide architecture."
        )
