"""Averages and notes that people put under or beside their data.

`mean` and `max` are also ways of pooling, so such a name alone never condemns a system.
"""

import numpy as np
import pandas as pd

from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.scores import parse_scores
from depool_stats.results.importing.sheet import Sheet, group_numbers
from depool_stats.results.importing.vocabulary import POOLINGS, STATISTICS, is_summary, may_sum_up
from depool_stats.tabular.columns import fold, words
from depool_stats.text import counted, quoted

_SPREADS = {"std", "sem", "var"}
_ABBREVIATIONS = {"se", "sd", "sem", "ci"}  # also countries and languages
_SYSTEMS = ("architecture", "backbone")


def drop_summary_rows(sheet: Sheet) -> None:
    """Rows that are labelled as a summary where a seed, fold or corpus belongs, and footnotes."""
    cells, roles = sheet.cells, sheet.identity
    blank = (cells[roles] == "").to_numpy(bool)
    summary = np.zeros(len(cells), bool)
    for column in dict.fromkeys([*roles, cells.columns[0]]):
        levels = [level for level in cells[column].unique() if level]
        marked = list(filter(vocabulary.is_summary_row, levels))
        named = cells[column].isin(marked).to_numpy()
        summary |= named & blank.any(axis=1)
        if column == "speaker":  # Max and SD are people, if they have a label as others do
            summary |= named & ~cells["label"].isin(cells["label"][~named].unique()).to_numpy()
        elif column not in _SYSTEMS and marked and len(levels) > 1:
            numbered = all(level[-1].isdigit() for level in levels if level not in marked)
            if numbered or (column in roles and not set(map(fold, marked)) <= _ABBREVIATIONS):
                summary |= named
    summary |= _foot(sheet, summary, blank)
    _drop(sheet, summary, counted(summary.sum(), "row"))


def drop_summary_systems(sheet: Sheet) -> None:
    """Supposed systems, from rows or from a wide table's columns, that only sum up the others."""
    for role in [role for role in _SYSTEMS if role in sheet.roles]:
        names = filter(may_sum_up, sheet.cells[role].unique())
        if sheet.origins.get(role) == "architecture" and "seed" in sheet.roles:  # as in runs.csv
            names = filter(lambda name: name not in POOLINGS, names)
        found = [name for name in names if _sums_up(sheet, role, name)]
        _drop(sheet, sheet.cells[role].isin(found).to_numpy(), quoted(found))
    if sheet.keys == ["architecture"] and not sheet.cells.index.is_unique:
        _drop(sheet, _unlabelled_means(sheet), "the last rows")


def _drop(sheet: Sheet, summary: np.ndarray, what: str) -> None:
    if summary.all():
        raise sheet.error("every row is a summary. Give the runs that it sums up.")
    if summary.any():
        sheet.cells = sheet.cells[~summary]
        sheet.notes.append(f"Left out as summaries or notes: {what}.")


def _first_score(sheet: Sheet) -> tuple[pd.Series, pd.Series]:
    """The values of one column of scores, and the size of each one's last digit."""
    names = [
        *filter(vocabulary.is_metric, sheet.free),
        *sheet.cells.filter(["probability"]),
        *sheet.free,
    ]
    name = next((n for n in names if parse_scores(sheet.cells[n])[0].any()), "architecture")
    cells = sheet.cells[name]
    digits = cells.str.extract(r"[.,](\d{1,6})", expand=False).str.len().fillna(0)
    return parse_scores(cells)[0], 10.0 ** -digits.mask(cells.str.endswith("%"), digits + 2)


def _sums_up(sheet: Sheet, role: str, name: str) -> bool:
    """Whether a system only sums up others, as `Mean` may all, or `cnn_std` may `cnn`."""
    *stem, last = words(name)
    if is_summary(name) and ("±" in name or not {*stem, last} <= set(STATISTICS)):
        return True
    (scores, digit), systems = _first_score(sheet), sheet.cells[role]
    if stem:
        summed = (stem, [*stem, "mean"], [*stem, "avg"])
        others = [n for n in systems.unique() if words(n) in summed]
    else:
        others = [n for n in systems.unique() if n and not may_sum_up(n)]
    own, rest = (systems == name).to_numpy(), (systems.isin(others) & (systems != name)).to_numpy()
    if not rest.any():
        return False
    if STATISTICS[last] in _SPREADS and 3 * scores[own].abs().mean() < scores[rest].abs().mean():
        return True
    # A column of a wide table sums up its row. A row sums up those of its corpus, or of its seed.
    is_column = not stem and not sheet.cells.index.is_unique
    by = [key for key in sheet.keys if key != role and not (stem and key in ("seed", "split"))]
    group = sheet.cells.index.to_numpy() if is_column else group_numbers(sheet.cells, by)
    expected = scores[rest].groupby(group[rest]).agg(STATISTICS[last]).reindex(group[own])
    rounding = 0.51 * (digit[own].min() + digit[rest].min())
    matches = (np.abs(scores[own].to_numpy() - expected.to_numpy()) <= rounding).all()
    has_fewer_rows = 2 * own.sum() <= systems[rest].value_counts().min()
    # Coarse or collapsed scores match by chance.
    is_evidence = scores[rest].std() > 2 * rounding and own.sum() > 1
    if matches and (has_fewer_rows or (len(others) > 1 and (is_evidence or name not in POOLINGS))):
        return True
    if has_fewer_rows and name not in POOLINGS and not {"seed", "split"} & set(sheet.roles):
        raise sheet.error(
            f"{name!r} has fewer rows than other systems. If it is a summary, delete it; if it is "
            f"a system, call it {name + ' pooling'!r}.",
            sheet.cells.index[own][0],
        )
    if matches and len(others) > 1:
        sheet.notes.append(f"{name!r} is ranked as a system, though it may be a summary.")
    return False


def _unlabelled_means(sheet: Sheet) -> np.ndarray:
    """A row of averages, and perhaps one of deviations, under a wide table with no row labels."""
    (scores, digit), rows = _first_score(sheet), sheet.cells.index
    table = scores.groupby([rows, sheet.cells["architecture"].array]).first().unstack()
    for row in table.index[3:][-2:]:
        above, rounding = table[table.index < row], 1.02 * digit[rows == row].min()
        by_chance = (rounding / above.std()).clip(upper=1).prod()
        if ((table.loc[row] - above.mean()).abs() <= rounding).all() and by_chance < 1e-3:
            return np.asarray(rows >= row)
    return np.zeros(len(rows), bool)


def _foot(sheet: Sheet, summary: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """The last rows, while they are summaries, lack every key, or hold one remark."""
    written = sheet.written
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
