"""Averages and notes that people put under or beside their data.

`mean` and `max` are also ways of pooling, so such a name alone never condemns a system.
"""

import numpy as np
import pandas as pd

from depool_stats.results.importing.scores import parse_scores
from depool_stats.results.importing.sheet import FILE, Sheet, counted
from depool_stats.results.importing.vocabulary import (
    POOLINGS,
    STATISTICS,
    is_metric,
    is_summary,
    is_summary_row,
)
from depool_stats.tabular.columns import fold, quoted, words

_SPREADS = {"std", "sem", "var"}
_ABBREVIATIONS = {"se", "sd", "sem", "ci"}  # also countries and languages
_SYSTEMS = ("architecture", "backbone")


def drop_summary_rows(sheet: Sheet) -> None:
    """Rows that are labelled as a summary where a seed, fold or corpus belongs, and footnotes."""
    cells = sheet.cells
    roles = [role for role in (*sheet.keys, "speaker") if role in sheet.roles]
    blank = (cells[roles] == "").to_numpy(bool)
    summary = np.zeros(len(cells), bool)
    for column in dict.fromkeys([*roles, cells.columns[0]]):
        levels = [level for level in cells[column].unique() if level]
        marked = list(filter(is_summary_row, levels))
        named = cells[column].isin(marked).to_numpy()
        summary |= named & blank.any(axis=1)
        if column == "speaker":  # Max and SD are people, if they have a label as others do
            summary |= named & ~cells["label"].isin(cells["label"][~named].unique()).to_numpy()
        elif column not in _SYSTEMS and 0 < len(marked) < len(levels):
            numbered = all(level[-1].isdigit() for level in levels if level not in marked)
            if numbered or (column in roles and not set(map(fold, marked)) <= _ABBREVIATIONS):
                summary |= named
    summary |= _foot(sheet, summary, blank)
    _drop(sheet, summary, counted(summary.sum(), "row"))


def drop_summary_systems(sheet: Sheet) -> None:
    """Supposed systems, from rows or from a wide table's columns, that only sum up the others."""
    for role in (role for role in _SYSTEMS if role in sheet.roles):
        levels = [level for level in sheet.cells[role].unique() if level]
        marked = list(filter(is_summary, levels))
        if sheet.origins.get(role) == "architecture" and "seed" in sheet.roles:  # as in runs.csv
            marked = [name for name in marked if name not in POOLINGS]
        found = [name for name in marked if _sums_up(sheet, role, name, levels, marked)]
        found += _of_one_system(sheet, role, levels)
        _drop(sheet, sheet.cells[role].isin(found).to_numpy(), quoted(found))
    _drop(sheet, _unlabelled_means(sheet), "the last rows")


def _drop(sheet: Sheet, summary: np.ndarray, what: str) -> None:
    if summary.all():
        raise sheet.error("every row is a summary. Give the runs that it sums up.")
    if summary.any():
        sheet.cells = sheet.cells[~summary]
        sheet.notes.append(f"Left out as summaries or notes: {what}.")


def _measures(sheet: Sheet, rows: pd.DataFrame) -> list[str]:
    names = [column for column in sheet.free if is_metric(column)] or sheet.free
    return [name for name in names if name != FILE and parse_scores(rows[name])[0].notna().any()]


def _last_digit(cells: pd.Series) -> float:
    digits = cells.str.extract(r"[.,](\d+)", expand=False).str.len().max()
    return 10.0 ** -(2 * cells.str.endswith("%").any() + (0 if pd.isna(digits) else min(digits, 6)))


def _is_statistic(
    sheet: Sheet, own: pd.DataFrame, others: pd.DataFrame, by: list[str], statistic: str
) -> bool:
    """Whether `own` holds that statistic of `others` for each group, to the digits written."""
    measures = _measures(sheet, own)
    if own.index.isin(others.index).all():  # a column of a wide table
        group = np.concatenate([own.index, others.index])
    else:
        both = pd.concat([own[by], others[by]])
        group = both.groupby(by).ngroup().to_numpy() if by else np.zeros(len(both))
    for column in measures:
        written = parse_scores(own[column])[0].to_numpy()
        groups = parse_scores(others[column])[0].groupby(group[len(own) :])
        readings = [groups.agg(statistic), *([groups.std(ddof=0)] if statistic == "std" else [])]
        tolerance = 0.51 * (_last_digit(own[column]) + _last_digit(others[column]))
        gaps = [np.abs(written - each.reindex(group[: len(own)]).to_numpy()) for each in readings]
        if not any((gap <= tolerance)[~np.isnan(written)].all() for gap in gaps):
            return False
    return bool(measures)


def _sums_up(sheet: Sheet, role: str, name: str, levels: list[str], marked: list[str]) -> bool:
    """Whether the rows of this supposed system are a statistic of the others."""
    parts = words(name)
    if "±" in name or not set(parts) <= set(STATISTICS):
        return True
    systems = sheet.cells[role]
    own, earlier = sheet.cells[systems == name], levels[: levels.index(name)]
    plain = [level for level in levels if level not in marked]
    if len(parts) > 1 or (len(own) < 3 and not earlier):
        return False
    by = [key for key in sheet.keys if key != role]
    for company in (plain, earlier):
        others = sheet.cells[systems.isin(company)]
        if len(company) > 1 and _is_statistic(sheet, own, others, by, STATISTICS[parts[0]]):
            # Coarse or collapsed scores match by chance, and a pooling has a row for each run.
            is_like_a_run = name in POOLINGS and len(own) * len(company) >= len(others)
            if is_like_a_run and _may_be_chance(sheet, own, others):
                sheet.notes.append(f"{name!r} is ranked as a system, though it may be a summary.")
                return False
            return True
    if len(plain) > 1 and set(plain) <= set(earlier) and name != "mean":
        rows = systems.value_counts()
        if not {"seed", "split"} & set(sheet.roles) and 2 * len(own) <= rows[plain].min():
            raise sheet.error(
                f"{name!r} has fewer rows than the systems above it. If it is a summary, delete "
                f"it; if it is a system, call it {name + ' pooling'!r}.",
                own.index[0],
            )
        sheet.notes.append(f"{name!r} is no summary of the others, so it is ranked among them.")
    return False


def _may_be_chance(sheet: Sheet, own: pd.DataFrame, others: pd.DataFrame) -> bool:
    column = _measures(sheet, own)[0]
    spread, step = parse_scores(others[column])[0].std(), _last_digit(own[column])
    return not (spread > step and (step / spread) ** len(own) < 3e-3)


def _of_one_system(sheet: Sheet, role: str, levels: list[str]) -> list[str]:
    """Such as `cnn (mean)` under the runs of `cnn`, or `cnn_std` beside `cnn_mean`."""
    by_words, found = {tuple(words(level)): level for level in levels}, []
    for parts, name in by_words.items():
        if len(parts) < 2 or (statistic := STATISTICS.get(parts[-1])) is None:
            continue
        stem = parts[:-1]
        sibling = (
            by_words.get(stem) or by_words.get((*stem, "mean")) or by_words.get((*stem, "avg"))
        )
        if sibling in (None, name):
            continue
        own, others = (sheet.cells[sheet.cells[role] == each] for each in (name, sibling))
        if statistic in _SPREADS:
            sizes = [
                [parse_scores(rows[column])[0].abs().mean() for rows in (own, others)]
                for column in _measures(sheet, own)
            ]
            if any(3 * spread < level for spread, level in sizes):
                found.append(name)
        elif len(own) < len(others):
            by = [key for key in sheet.keys if key not in (role, "architecture", "seed", "split")]
            if _is_statistic(sheet, own, others, by, statistic):
                found.append(name)
    return found


def _unlabelled_means(sheet: Sheet) -> np.ndarray:
    """A row of averages, and perhaps one of deviations, under a wide table with no row labels."""
    cells, rows = sheet.cells, sheet.cells.index.unique()
    if sheet.keys == ["architecture"] and 4 <= len(rows) < len(cells) and "speaker" not in cells:
        for row in rows[-2:]:
            own, above = cells[cells.index == row], cells[cells.index < row]
            if _is_statistic(sheet, own, above, sheet.keys, "mean"):
                column = _measures(sheet, own)[0]
                spread = parse_scores(above[column])[0].groupby(above["architecture"].array).std()
                if (_last_digit(own[column]) / spread).clip(upper=1).prod() < 1e-3:  # by chance
                    return np.asarray(cells.index >= row)
    return np.zeros(len(cells), bool)


def _foot(sheet: Sheet, summary: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """The last rows, while they are summaries, lack every key, or hold one remark."""
    written = sheet.cells.drop(columns=FILE, errors="ignore")
    foot = np.zeros(len(written), bool)
    for row in range(len(written) - 1, max(len(written) - 200, 0), -1):
        first, *rest = written.iloc[row]
        is_remark = (
            not any(rest)
            and (blank[row].any() or len(words(first)) > 2)
            and (written.iloc[:, 0] == first).sum() == 1
        )
        if not (summary[row] or is_remark or (blank.shape[1] and blank[row].all())):
            break
        foot[row] = True
    return foot
