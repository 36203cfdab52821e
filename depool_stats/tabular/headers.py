"""Finding the header among titles, comments and blank rows."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.tabular.columns import fold
from depool_stats.tabular.formats import SAMPLE_ROWS

PADDING = " \t\r\n\xa0\u2009\u202f\u3000\u200b\ufeff"
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+%?")


def under_header(grid: pd.DataFrame, known: Collection[str], path: Path) -> pd.DataFrame:
    """The rows below the header."""
    widths = grid.attrs.pop("widths", None)
    cells = np.char.strip(grid.head(SAMPLE_ROWS).to_numpy().astype("U80"), PADDING)
    rows = [
        int(row) for row in np.flatnonzero((cells != "").any(axis=1)) if cells[row, 0][:2] != "# "
    ]
    if not rows:
        return pd.DataFrame()
    header = _find_header(cells, rows, known)
    names, table = list(grid.iloc[header]), grid.iloc[header + 1 :]
    recurs = (cells[header + 1 :] == cells[header]) & np.char.isalpha(cells[header])
    if (
        recurs.any()
        and any(map(_FRACTION.fullmatch, cells[header]))
        and not any(fold(c) in known for c in cells[header])
    ):
        raise InputError(f"{path} has no header. Add a first row with the columns' names.")
    _refuse_stacked_header(cells, header, path)
    if widths:
        _refuse_irregular(table, names[: widths[header]], known, path)
    # Under named columns, pandas writes the names of the index in a row of their own.
    below = list(cells[header + 1]) if header + 1 < len(cells) else []
    index = [cell for cell in below if cell]
    if 0 < len(index) < len(names) - 1 and below[: len(index)] == index:
        is_names = all(fold(cell) in known for cell in index)
        if (
            is_names
            and not any(names[: len(index) - 1])
            and fold(names[len(index) - 1]) in {"", *known}
        ):
            names[: len(index)], table = index, table.iloc[1:]
    return table.set_axis(names, axis=1)


def _find_header(cells: np.ndarray, rows: list[int], known: Collection[str]) -> int:
    """Titles are the rows at the top that fill fewer cells than the rows below them do."""
    filled = cells != ""
    counts, corner = filled.sum(axis=1), filled[rows].any(axis=0).argmax()
    usual = np.median(counts[rows][len(rows) // 2 :])
    # An index column has no name, so a header may start with an empty cell.
    full = next(
        row for row in rows if counts[row] + (counts[row] > 1 and not filled[row, corner]) >= usual
    )
    above = [row for row in rows if row < full]
    hits = {row: sum(fold(cell) in known for cell in cells[row]) for row in (*above, full)}
    if hits[best := max(hits, key=lambda row: (hits[row], row))] >= 2:
        return best
    # A row of scores is no header, though the names above it leave a column of remarks out.
    if above and counts[above[-1]] > 1 and any(map(_FRACTION.fullmatch, cells[full])):
        return above[-1]
    return full


def _refuse_stacked_header(cells: np.ndarray, header: int, path: Path) -> None:
    """Scores may be named above the header, as `mean` and `std` are after pandas' `agg`."""
    for column in cells.T[1:]:
        has_scores = any(map(_FRACTION.fullmatch, column[header + 1 :]))
        if has_scores and not column[header] and any(column[:header]):
            raise InputError(
                f"{path} has a header of several rows. Save the table with one row of names, and "
                "one row for each run."
            )


def _refuse_irregular(
    table: pd.DataFrame, names: list[str], known: Collection[str], path: Path
) -> None:
    if len(names) == 1 and sum(fold(word) in known for word in names[0].split()) > 1:
        raise InputError(
            f"{path} has spaces between its columns. Separate them with commas, semicolons or tabs."
        )
    for position in range(len(names), table.shape[1]):
        if (beyond := table.iloc[:, position].str.strip(PADDING) != "").any():
            raise InputError(
                f"{path}, row {table.index[beyond][0]} has more cells than the header's "
                f"{len(names)}. Put quotation marks around cells that hold the separator, such as "
                "a decimal comma, or give every column a name."
            )
