"""Wide tables, and tables with a row for each metric, become one row for each run."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.names import (
    RUN_NAMES,
    names_replicates,
    systems_and_metrics,
    take_replicates_from_names,
)
from depool_stats.results.importing.roles import column_meant
from depool_stats.results.importing.scores import parse_scores
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions
from depool_stats.results.importing.vocabulary import bare, is_metric
from depool_stats.tabular.columns import fold, quoted
from depool_stats.tabular.reading import UNNAMED

_REPLICATE = re.compile(
    r"(?P<before>.*?)[ _./-]*(?P<kind>seed|run|trial|rep|repeat|fold|split)[ _#=-]*(?P<number>\d+)"
    r"[ _./-]*(?P<after>.*)|(?P<short>[sr]?)(?P<bare>\d+)",
    re.IGNORECASE,
)
_UNNAMED = re.compile(rf"{UNNAMED}\d+|Unnamed: \d+")
DEFAULT_METRIC = "score"


def reshape(sheet: Sheet, options: TableOptions) -> None:
    _drop_row_numbers(sheet)
    if "speaker" in sheet.roles:
        if not {"probability", "prediction"} & set(sheet.roles):
            _lengthen(sheet, replace(options, metric=None), "probability")
            if "probability" not in sheet.cells:
                raise sheet.error(
                    "there are speakers and labels but no predictions. Add --column "
                    f"probability=NAME or prediction=NAME. Other columns: {quoted(sheet.free, 40)}."
                )
            sheet.roles["probability"] = "the cells under them"
            sheet.cells = sheet.cells[sheet.cells["probability"] != ""]  # not tested by that run
    elif not _spread_metrics(sheet, options):
        _lengthen(sheet, options, options.metric or _implied_metric(sheet))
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


def _numeric(sheet: Sheet) -> list[str]:
    """Free columns that are mostly numbers, so that one mistyped cell hides no system."""
    found = []
    for column in sheet.free:
        values, bad, _ = parse_scores(sheet.cells[column].head(500))
        summed_up = sheet.cells[column].head(500).str.contains("±").any()
        if column != FILE and (values.notna().sum() >= bad.sum() or summed_up):
            found.append(column)
    return [column for column in found if fold(bare(column)) not in vocabulary.BOOKKEEPING]


def _spread_metrics(sheet: Sheet, options: TableOptions) -> bool:
    """A `metric` column names what the `value` column holds."""
    by_name = {fold(column): column for column in sheet.free}
    names = by_name.get("metric") or by_name.get("metricname") or by_name.get("measure")
    if names is None and "variable" in by_name:  # as pandas.melt leaves it
        variables = sheet.cells[by_name["variable"]].unique()
        names = by_name["variable"] if all(map(is_metric, variables)) else None
    if names is None or names in _numeric(sheet):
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
        _lengthen(sheet, options, asked or kinds[0])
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


def _lengthen(sheet: Sheet, options: TableOptions, metric: str) -> None:
    numeric = _numeric(sheet)
    if options.wide is None and options.metric and column_meant(sheet.free, options.metric):
        return
    replicates = {c: found for c in numeric if (found := _REPLICATE.fullmatch(c))}
    stems = {fold((m["before"] or "") + (m["after"] or "")) for m in replicates.values()}
    if len(replicates) > 1 and (len(stems) == 1 or all(map(is_metric, replicates))):
        _lengthen_replicates(sheet, options, metric, replicates)
        return
    role = options.wide or "architecture"
    if role in sheet.roles:
        if options.wide:
            raise sheet.error(f"the {role} cannot come from both --wide and --column. Keep one.")
        return
    labels = [c for c in sheet.free if c not in numeric and _labels_rows(sheet, c)]
    plain = [column for column in numeric if not vocabulary.is_summary(column)]
    groups = {} if "speaker" in sheet.roles else systems_and_metrics(plain)
    if options.wide is None:
        if len(numeric) < 2 or (any(map(is_metric, plain)) and (labels or not groups)):
            return
        _refuse_descriptions(sheet, plain)
    elif not numeric:
        raise sheet.error("--wide needs columns of scores, and there are none.")
    _refuse_history(sheet)
    if labels and role == "architecture" and not sheet.keys and "speaker" not in sheet.roles:
        name = labels[0]
        raise sheet.error(
            f"what are the rows under {name!r} ({quoted(sheet.cells[name].unique(), 3)})? "
            f'If each score column is a system, add --column "corpus={name}" (or seed, split, '
            f'backbone). If each row is one, add --column "architecture={name}", with '
            "--metric NAME or --wide corpus (or seed, split, backbone)."
        )
    if not groups or (len(groups) == 1 and options.metric):
        groups = {metric: next(iter(groups.values()), {column: column for column in numeric})}
    _melt(sheet, role, groups, numeric)
    if sheet.keys == [role] and metric in sheet.cells and "speaker" not in sheet.roles:
        # Columns side by side with no row labels are lists of runs, which may differ in length.
        filled = (sheet.cells[metric] != "")[::-1]
        sheet.cells = sheet.cells[
            filled.groupby(sheet.cells[role].array[::-1]).cummax().array[::-1]
        ]


def _refuse_descriptions(sheet: Sheet, numeric: list[str]) -> None:
    """A column of counts, such as each corpus's size, must not be ranked as a system."""
    values = {column: parse_scores(sheet.cells[column])[0].dropna() for column in numeric}
    whole = [column for column, each in values.items() if (each % 1 == 0).all()]
    # A system that always scores nothing, or everything, has whole scores too.
    counts = [
        column
        for column in whole
        if values[column].max() > 1 or ("speaker" in sheet.roles and values[column].nunique() > 1)
    ]
    if counts and len(whole) < len(numeric):
        raise sheet.error(
            f"only whole numbers stand under {quoted(counts)}. If that describes the rows, add "
            f'--ignore "{counts[0]}". If each column is a system, add --wide architecture.'
        )


def _labels_rows(sheet: Sheet, column: str) -> bool:
    plain = column != FILE and fold(column) not in vocabulary.BOOKKEEPING - {"id", "index"}
    return plain and sheet.cells[column].nunique() > 1


def _refuse_history(sheet: Sheet) -> None:
    for column in sheet.free:
        if fold(column) in vocabulary.PROGRESS and sheet.cells[column].nunique() > 1:
            raise sheet.error(
                f"rows by {column!r} are a training curve, not runs. Export the table of runs, "
                f"or add --where {column}=VALUE."
            )


def _lengthen_replicates(
    sheet: Sheet, options: TableOptions, metric: str, replicates: dict[str, re.Match[str]]
) -> None:
    kinds = {(found["kind"] or "").lower() in ("fold", "split") for found in replicates.values()}
    if len(kinds) > 1:
        raise sheet.error(f"the columns mix seeds and folds: {quoted(replicates)}. Keep one kind.")
    role = "split" if kinds.pop() else options.wide or "seed"
    if role in sheet.roles:
        raise sheet.error(
            f"the {role} is both in {sheet.roles[role]} and in the names {quoted(replicates, 3)}. "
            "Say what the names are with --wide ROLE."
        )
    groups: dict[str, dict[str, str]] = {}
    for column, found in replicates.items():
        stem = "_".join(filter(None, (found["before"], found["after"])))
        stem = "" if "speaker" in sheet.roles else stem
        groups.setdefault(stem or metric, {})[column] = found["number"] or found["bare"]
    # What else is numeric describes a row of several runs, such as their mean.
    dropped = [
        column
        for column in _numeric(sheet)
        if is_metric(column) or vocabulary.SUMMARIES.intersection(vocabulary.words(column))
    ]
    if summaries := [column for column in dropped if column not in replicates]:
        sheet.notes.append(f"Left out as summaries: the columns {quoted(summaries)}.")
    _melt(sheet, role, groups, [*replicates, *summaries])


def _melt(sheet: Sheet, role: str, groups: dict[str, dict[str, str]], dropped: list[str]) -> None:
    """`groups` maps each metric to its columns, and each column to its level of the role."""
    fixed = sheet.cells.drop(columns=dropped)
    by_level: dict[str, dict[str, pd.Series]] = {}
    for metric, levels in groups.items():
        for column, level in levels.items():
            by_level.setdefault(level, {})[metric] = sheet.cells[column]
    pieces = [fixed.assign(**{role: level}, **scores) for level, scores in by_level.items()]
    sheet.cells = pd.concat(pieces).sort_index(kind="stable").fillna("")
    sheet.roles[role] = f"the names of the columns ({quoted(by_level, 4)})"


def _find_architecture(sheet: Sheet) -> None:
    numeric = _numeric(sheet)
    texts = [c for c in sheet.free if c not in numeric and _labels_rows(sheet, c)]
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
