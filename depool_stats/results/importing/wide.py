"""A column for each system, seed, fold or corpus becomes a row for each run."""

import re

import pandas as pd

from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.names import systems_and_metrics
from depool_stats.results.importing.replicates import (
    NUMBERED_COLUMNS,
    items_cure,
    refuse_curve_columns,
)
from depool_stats.results.importing.roles import offer_labels
from depool_stats.results.importing.scores import parse_scores
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions
from depool_stats.results.importing.vocabulary import bare, column_meant, is_metric
from depool_stats.tabular.columns import fold, words
from depool_stats.tabular.options import option
from depool_stats.text import quoted

_REPLICATE = re.compile(
    r"(?P<before>.*?)[ _./-]*(?P<kind>seed|run|trial|rep|repeat|fold|split)[ _#=-]*(?P<number>\d+)"
    r"[ _./-]*(?P<after>.*)|(?P<short>[sr]?)(?P<bare>\d+)",
    re.IGNORECASE,
)


def numeric_columns(sheet: Sheet) -> list[str]:
    """Free columns that are mostly numbers, so that one mistyped cell hides no system."""
    found = []
    for column in sheet.free:
        values, bad, _ = parse_scores(sheet.cells[column].head(500))
        summed_up = sheet.cells[column].head(500).str.contains("±").any()
        if column != FILE and (values.notna().sum() >= bad.sum() or summed_up):
            found.append(column)
    return [column for column in found if fold(bare(column)) not in vocabulary.BOOKKEEPING]


def labels_rows(sheet: Sheet, column: str) -> bool:
    plain = column != FILE and fold(column) not in vocabulary.BOOKKEEPING - {"id", "index"}
    return plain and sheet.cells[column].nunique() > 1


def lengthen(sheet: Sheet, options: TableOptions, metric: str) -> None:
    """If the table is wide, stack its columns of scores into one that is called `metric`."""
    numeric = numeric_columns(sheet)
    if options.wide is None and options.metric and column_meant(sheet.free, options.metric):
        return
    if {"count", "mean", "std"} <= set(numeric):  # as pandas' describe() gives them
        raise sheet.error("every column is a summary. Give the runs that it sums up.")
    replicates = {c: found for c in numeric if (found := _REPLICATE.fullmatch(c))}
    stems = {fold((m["before"] or "") + (m["after"] or "")) for m in replicates.values()}
    if len(replicates) > 1 and (len(stems) == 1 or all(map(is_metric, replicates))):
        _lengthen_replicates(sheet, options, metric, replicates)
        return
    role = options.wide or "architecture"
    if role in sheet.roles:
        if options.wide:
            raise sheet.error(
                f"the {role} cannot come from both a column and the columns' names. Keep one."
            )
        return
    labels = [c for c in sheet.free if c not in numeric and labels_rows(sheet, c)]
    plain = [column for column in numeric if not vocabulary.is_summary(column)]
    groups = {} if "speaker" in sheet.roles else systems_and_metrics(plain)
    named_scores = any(map(is_metric, plain)) and (labels or not groups)
    if options.wide is None and (len(numeric) < 2 or named_scores):
        return
    if not numeric:
        raise sheet.error("a wide table needs columns of scores, and there are none.")
    refuse_curve_columns(sheet)
    if "speaker" not in sheet.roles:
        _refuse_items(sheet, plain)
    if options.wide is None:
        _refuse_descriptions(sheet, plain)
    if labels and role == "architecture" and not sheet.keys and "speaker" not in sheet.roles:
        name = labels[0]
        raise sheet.error(
            f"what are the rows under {name!r} ({quoted(sheet.cells[name].unique(), 3)})? If each "
            f"score column is a system, add {option('columns', 'ROLE', name)} (corpus, backbone, "
            f"seed, split). If each row is one, add {option('columns', 'architecture', name)}."
        )
    if not groups or (len(groups) == 1 and options.metric):
        groups = {metric: next(iter(groups.values()), {column: column for column in numeric})}
    _melt(sheet, role, groups, numeric)
    if sheet.keys == [role] and metric in sheet.cells and "speaker" not in sheet.roles:
        # Columns side by side with no row labels are lists of runs, which may differ in length.
        scores = sheet.cells[metric].replace("", None).groupby(sheet.cells[role].array)
        sheet.cells = sheet.cells[scores.bfill().notna()]


def _refuse_items(sheet: Sheet, numeric: list[str]) -> None:
    """With a row for each speaker, the true labels must not be ranked as a system."""
    items = [column for column in sheet.free if vocabulary.is_item(column)]
    binary = [column for column in numeric if set(sheet.cells[column].unique()) == {"0", "1"}]
    labels = filter(vocabulary.sounds_like_label, sheet.free)
    named = [column for column in labels if sheet.cells[column].nunique() == 2]
    others = [column for column in numeric if column not in (*items, *binary)]
    if named or (binary and others and len(sheet.cells) > 10):
        cure = offer_labels(sheet, named or binary)
        raise sheet.error(f"these look like predictions beside their true labels. {cure}")
    if items or (binary and len(sheet.cells) > 10):
        raise sheet.error(items_cure(items[0] if items else None))


def _refuse_descriptions(sheet: Sheet, numeric: list[str]) -> None:
    """A column of counts, such as each corpus's size, must not be ranked as a system."""
    values = {column: parse_scores(sheet.cells[column])[0].dropna() for column in numeric}
    scores = [each.max() for each in values.values() if (each % 1 != 0).any()]
    for column, each in values.items():
        # A system that always scores nothing, or everything, has whole scores too.
        describes = each.max() > 1 or ("speaker" in sheet.roles and each.nunique() > 1)
        if scores and describes and (each % 1 == 0).all():
            cure = f"If that describes the rows, add {option('ignore', column)}."
            if max(scores) > 1 and each.max() <= 2 * max(scores):
                cure += f" If each column is a system, add {option('wide', 'architecture')}."
            raise sheet.error(f"only whole numbers stand under {column!r}. {cure}")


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
            f"Say what the names are with {option('wide', 'ROLE')}."
        )
    groups: dict[str, dict[str, str]] = {}
    for column, found in replicates.items():
        stem = "_".join(filter(None, (found["before"], found["after"])))
        stem = "" if "speaker" in sheet.roles else stem
        groups.setdefault(stem or metric, {})[column] = found["number"] or found["bare"]
    # What else is numeric describes a row of several runs, such as their mean.
    dropped = [
        column
        for column in numeric_columns(sheet)
        if is_metric(column) or vocabulary.SUMMARIES.intersection(words(column))
    ]
    if summaries := [column for column in dropped if column not in replicates]:
        sheet.notes.append(f"Left out as summaries: the columns {quoted(summaries)}.")
    if role == "seed" and all(map(str.isdigit, replicates)):
        sheet.origins[role] = NUMBERED_COLUMNS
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
