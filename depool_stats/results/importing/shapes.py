"""Tables of every shape become one row for each run, or for each prediction."""

from dataclasses import replace

import numpy as np
import pandas as pd

from depool_stats.metrics.names import known_direction
from depool_stats.results.importing.names import (
    RUN_NAMES,
    names_replicates,
    take_replicates_from_names,
)
from depool_stats.results.importing.replicates import refuse_curve_columns
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions, group_numbers
from depool_stats.results.importing.vocabulary import column_meant, is_metric
from depool_stats.results.importing.wide import labels_rows, lengthen, numeric_columns
from depool_stats.tabular.columns import fold
from depool_stats.tabular.numbers import is_missing
from depool_stats.tabular.options import option
from depool_stats.tabular.reading import UNNAMED
from depool_stats.text import counted, quoted

_VALUES = ("value", "metricvalue", "score", "result")
NAMELESS = "value"  # a wide table does not name its metric, and so not its direction either


def reshape(sheet: Sheet, options: TableOptions) -> None:
    _drop_row_numbers(sheet)
    if "speaker" in sheet.roles:
        if not {"probability", "prediction"} & set(sheet.roles):
            lengthen(sheet, replace(options, metric=None), "probability")
            if "probability" not in sheet.cells:
                raise sheet.error(
                    "there are speakers and labels but no predictions. Add "
                    f"{option('columns', 'probability', 'NAME')}, or for predicted classes "
                    f"{option('columns', 'prediction', 'NAME')}. {sheet.choices}"
                )
            sheet.roles["probability"] = "the cells under them"
            untested = is_missing(sheet.cells["probability"])
            sheet.cells = sheet.cells[~untested]
    elif not _spread_metrics(sheet, options):
        lengthen(sheet, options, options.metric or NAMELESS)
    if "architecture" not in sheet.roles:
        _find_architecture(sheet)
    take_replicates_from_names(sheet, options)


def require_keys(sheet: Sheet) -> None:
    """Rows with neither a system nor a score, such as MLflow's parent runs, are no runs."""
    scores = [column for column in sheet.free if is_metric(column)]
    if scores:
        idle = (sheet.cells[["architecture", *scores]] == "").all(axis=1)
        sheet.leave_out(idle, "row", "with no system and no score")
    for role in sheet.cells.columns.intersection([*sheet.identity, "group"]):
        blank = sheet.cells[role] == ""
        sheet.refuse(
            blank,
            f"the {role} ({sheet.roles[role]}) is empty, in {counted(blank.sum(), 'row')} in all. "
            "Fill it in on every row, also under merged cells, or delete such rows.",
        )
    for role in ("seed", "split"):
        if role in sheet.roles and not sheet.ours:
            _refuse_odd_label(sheet, role)


def _refuse_odd_label(sheet: Sheet, role: str) -> None:
    """Under `Run 1` and `Run 2`, a label of another form is a summary in words that we lack."""
    labels = pd.Series(sheet.cells[role].unique(), dtype=str)
    forms = labels.str.lower().str.replace(r"[ _-]*\d+([.,]\d+)?(e\+?\d+)?", "#", regex=True)
    usual = forms.mode().iloc[0]
    odd = forms != usual
    if "#" in usual and odd.any() and (~odd).sum() >= max(2, len(forms) / 3):
        raise sheet.error(
            f"{labels[odd].iloc[0]!r} is no {role}: the others are numbered. If the row sums up "
            "others, delete it; otherwise give it a number.",
            sheet.cells.index[sheet.cells[role] == labels[odd].iloc[0]][0],
        )


def _drop_row_numbers(sheet: Sheet) -> None:
    """The index that pandas and R write. If it starts again for each system, it may count folds."""
    for column in [name for name in sheet.free if name.startswith(UNNAMED)]:
        cells = sheet.cells[column]
        if cells[cells != ""].str.isdigit().all():
            sheet.cells = sheet.cells.drop(columns=column)
            if not cells.is_unique and "architecture" in sheet.roles:
                sheet.cells["index"] = cells


def _spread_metrics(sheet: Sheet, options: TableOptions) -> bool:
    """Give each metric a column, if a `metric` column says what `value` holds. True if so."""
    by_name = {fold(column): column for column in sheet.free}
    names = by_name.get("metric") or by_name.get("metricname") or by_name.get("measure")
    for name in by_name.keys() & {"variable", "key", "tag"}:  # from pandas, MLflow, TensorBoard
        if names is None and any(map(is_metric, sheet.cells[by_name[name]].unique())):
            names = by_name[name]
    if names is None or names in numeric_columns(sheet):
        return False
    value = next((by_name[name] for name in _VALUES if name in by_name), None)
    named, asked = sheet.cells[names], options.metric or ""
    kinds = [kind for kind in named.unique() if kind]
    if not kinds:
        return False
    if value is None:  # a wide table
        if len(kinds) > 1:
            raise sheet.error(
                f"{names!r} holds {quoted(kinds)}. Add {option('where', names, 'VALUE')}."
            )
        sheet.cells = sheet.cells.drop(columns=names)
        lengthen(sheet, options, asked or kinds[0])
        return True
    one_each = "corpus" in sheet.roles and named.groupby(sheet.cells["corpus"]).nunique().max() == 1
    if one_each and len(kinds) > 1:
        _read_unlike_metrics(sheet, names, value, kinds)
        return True
    if column_meant([value], asked) and not column_meant(kinds, asked):
        raise sheet.error(f"{value!r} holds {quoted(kinds)}. Add {option('metric', 'NAME')}.")
    times = [column for column in sheet.cells if fold(column) in ("timestamp", "walltime")]
    others = sheet.cells.drop(columns=[names, value, *times, *set(kinds).intersection(sheet.free)])
    if others.columns.empty:
        return False
    # Rows that nothing tells apart are matched in order.
    turn = named.groupby([group_numbers(others, others.columns), named.array]).cumcount()
    run = group_numbers(others.assign(turn=turn.array), [*others.columns, "turn"])
    spread = sheet.cells.assign(run=run).pivot(index="run", columns=names, values=value)
    firsts = others.iloc[np.unique(run, return_index=True)[1]]
    sheet.cells = firsts.assign(**spread[kinds].fillna("").set_axis(firsts.index))
    return True


def _read_unlike_metrics(sheet: Sheet, names: str, value: str, kinds: list[str]) -> None:
    """Each corpus has a metric of its own."""
    directions = set(map(known_direction, kinds))
    if len(directions) > 1:
        raise sheet.error(
            f"{value!r} holds {quoted(kinds)}, which may not all be better the same way. Add "
            f"{option('where', names, 'VALUE')}, or negate the losses and delete {names!r}."
        )
    sheet.notes.append(f"{value!r} is a different metric on different corpora: {quoted(kinds)}.")
    sheet.cells = sheet.cells.drop(columns=names)
    if directions != {True} and known_direction(value):
        sheet.cells = sheet.cells.rename(columns={value: NAMELESS})


def _find_architecture(sheet: Sheet) -> None:
    numeric = numeric_columns(sheet)
    texts = [c for c in sheet.free if c not in numeric and labels_rows(sheet, c)]
    wide_by_replicate = any("names of the columns" in origin for origin in sheet.roles.values())
    runs = [c for c in texts if fold(c) in RUN_NAMES and names_replicates(sheet, c)]
    if runs or (len(texts) == 1 and texts[0].startswith(UNNAMED) and wide_by_replicate):
        sheet.assign("architecture", (runs or texts)[0])
    elif FILE in sheet.cells and (not texts or names_replicates(sheet, FILE)):
        sheet.assign("architecture", FILE)
        sheet.roles["architecture"] = "the file's name"
    else:
        if not texts:
            refuse_curve_columns(sheet)
        cure = f"Add {option('columns', 'architecture', 'NAME')}. {sheet.choices}"
        if len(numeric) > 1 and not all(map(is_metric, numeric)) and not texts:
            cure += f" If each column of numbers is a system, add {option('wide', 'architecture')}."
        raise sheet.error(f"no column names the systems. {cure}")
