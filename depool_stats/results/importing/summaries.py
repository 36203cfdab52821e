"""Averages and notes that people put under or beside their data.

`mean` and `max` are also ways of pooling, so a name alone never condemns an architecture.
"""

import numpy as np
import pandas as pd

from depool_stats.results.importing.scores import parse_scores
from depool_stats.results.importing.sheet import FILE, Sheet, counted
from depool_stats.results.importing.vocabulary import SUMMARIES, is_metric, words
from depool_stats.tabular.columns import fold

_STATISTICS = {
    **dict.fromkeys(["mean", "average", "avg"], "mean"),
    **dict.fromkeys(["std", "stdev", "stddev", "sd"], "std"),
    **{name: name for name in ("median", "min", "max", "sum")},
}
_POOLINGS = {"mean", "average", "avg", "median", "std", "min", "max", "sum", "all", "se", "rank"}
_BENCHMARK = {"stats", "attention", "transformer", "bigru", "netvlad"}


def _is_summary_word(text: str) -> bool:
    parts = set(words(text)) - {"of", "over", "across", "seeds", "folds", "runs", "datasets"}
    return fold(text) in SUMMARIES or (bool(parts) and parts <= SUMMARIES)


def _agree(cells: pd.Series, expected: np.ndarray) -> bool:
    """Equal, to the digits that were written."""
    values = parse_scores(cells)[0].to_numpy()
    digits = cells.str.extract(r"[.,](\d+)", expand=False).str.len().max()
    shift = 2 * cells.str.endswith("%").any()
    step = 10.0 ** -(shift + (0 if pd.isna(digits) else min(digits, 6)))
    return bool(np.all(np.abs(values - expected) <= 0.75 * step))


def is_summary_column(sheet: Sheet, column: str, numeric: list[str]) -> bool:
    if not _is_summary_word(column):
        return False
    if fold(column) not in _POOLINGS or "architecture" in sheet.roles:
        return True
    plain = [name for name in numeric if not _is_summary_word(name)]
    earlier = [name for name in numeric[: numeric.index(column)] if fold(name) in _POOLINGS]
    rows = sheet.cells[(sheet.cells[[column, *plain]] != "").all(axis=1)]
    if fold(column) not in _STATISTICS or len(plain) < 2 or rows.empty:
        return False
    for systems in (plain, [*plain, *earlier[:1]]):
        scores = pd.DataFrame({name: parse_scores(rows[name])[0] for name in systems})
        expected = [scores.agg(_STATISTICS[fold(column)], axis=1)]
        if _STATISTICS[fold(column)] == "std":
            expected.append(scores.std(axis=1, ddof=0))
        # A system that wins every row equals the maximum, but not that of the others alone.
        if any(_agree(rows[column], values.to_numpy()) for values in expected):
            return True
    return False


def drop_summary_rows(sheet: Sheet) -> None:
    cells = sheet.cells
    names = [role for role in (*sheet.keys, "speaker") if role in sheet.roles]
    if not names:
        return
    blank = (cells[names] == "").to_numpy()
    summary = np.zeros(len(cells), bool)
    for role in names:
        levels = [level for level in cells[role].unique() if level]
        marked = [level for level in levels if _is_summary_word(level)]
        if role == "architecture":
            lacks_key = blank.any(axis=1)
            summary |= cells[role].isin(marked).to_numpy() & lacks_key
            summary |= (
                cells[role].isin([m for m in marked if _sums_up(sheet, m, marked)]).to_numpy()
            )
        elif len(marked) < len(levels):
            summary |= cells[role].isin(marked).to_numpy()
    # The name of a summary may also stand in a column that plays no role.
    for row in np.flatnonzero(blank.any(axis=1) & ~summary)[-1000:]:
        summary[row] = _is_summary_word(cells.iat[row, 0]) or (
            blank[row].all() and _is_tail(summary, blank, row)
        )
    written = cells.drop(columns=FILE, errors="ignore")
    for row in range(len(cells) - 1, max(len(cells) - 50, 0), -1):
        filled = written.columns[(written.iloc[row] != "").to_numpy()]
        is_footnote = (
            list(filled) == [written.columns[0]]
            and (written.iloc[:, 0] == written.iat[row, 0]).sum() == 1
            and (blank[row].any() or len(words(written.iat[row, 0])) > 2)
        )
        if not summary[row] and not is_footnote:
            break
        summary[row] = True
    if summary.all():
        raise sheet.error("every row is a summary. Give the runs that it sums up.")
    if summary.any():
        sheet.cells = cells[~summary]
        sheet.notes.append(f"Left out as summaries or notes: {counted(summary.sum(), 'row')}.")


def _is_tail(summary: np.ndarray, blank: np.ndarray, row: int) -> bool:
    return bool((summary[row:] | blank[row:].any(axis=1)).all())


def _sums_up(sheet: Sheet, name: str, marked: list[str]) -> bool:
    """Whether the rows of this `architecture` are a statistic of the others."""
    if fold(name) not in _POOLINGS:
        return True
    systems = sheet.cells["architecture"]
    own, others = sheet.cells[systems == name], sheet.cells[~systems.isin([*marked, ""])]
    if fold(name) not in _STATISTICS or others["architecture"].nunique() < 2:
        return False
    # With a row or two, a real `mean` could match by chance; in this company it is real.
    if len(own) < 3 and name == "mean" and _BENCHMARK.intersection(others["architecture"]):
        return False
    if own.index.min() < others.index.min():
        return False
    by = [role for role in sheet.keys if role != "architecture"]
    if not by and len(own) > 1:
        return False
    measures = [column for column in sheet.free if is_metric(column)] or sheet.free
    agreements = []
    for column in (column for column in measures if column != FILE and (own[column] != "").all()):
        groups = [others[role] for role in by] or [np.zeros(len(others))]
        expected = parse_scores(others[column])[0].groupby(groups).agg(_STATISTICS[fold(name)])
        if by:
            expected = own[by].merge(expected.rename(column).reset_index(), how="left")[column]
        agreements.append(_agree(own[column], expected.to_numpy()))
    return bool(agreements) and all(agreements)
