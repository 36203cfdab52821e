"""The one reader of tables: any format in, trimmed text under a header out."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.tabular import formats
from depool_stats.tabular.columns import fold
from depool_stats.tabular.headers import PADDING, under_header
from depool_stats.tabular.options import option
from depool_stats.tabular.writing import restore
from depool_stats.text import quoted

UNNAMED = "unnamed column "


def read_table(
    path: Path | str, *, known: Collection[str] = (), sheet: str | int | None = None
) -> pd.DataFrame:
    """Read CSV, TSV, a workbook, Parquet or JSON Lines.

    Every cell is text, so `007` and `NA` stay as they are; an empty cell is `""`. The index holds
    the row numbers that a spreadsheet shows. `known` are folded column names, which help to find
    the header and the sheet.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if not path.is_file():
        state = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {state}. Give the path of a table.")
    if suffix in formats.ARCHIVE_SUFFIXES:
        raise InputError(f"{path} is an archive that is still packed. Unpack it first.")
    formats.refuse_beyond(formats.MAX_BYTES, path.stat().st_size, "bytes", path)
    try:
        if suffix in formats.PARQUET_SUFFIXES:
            table = formats.read_parquet(path)
        elif suffix in formats.JSON_SUFFIXES:
            table = formats.read_records(path)
        elif suffix in formats.WORKBOOK_SUFFIXES:
            table = _choose_sheet(formats.read_sheets(path), known, sheet, path)
        else:
            table = under_header(formats.read_delimited(path), known, path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    return tidy(table, str(path))


def tidy(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Trim a table of text, and drop what holds no data."""
    columns: dict[str, pd.Series] = {}
    for position, written in enumerate(table.columns):
        name, cells = restore(written.strip(PADDING)), table.iloc[:, position].str.strip(PADDING)
        if re.fullmatch(r"Unnamed: \d+", name):  # what pandas.read_csv calls a column with no name
            name = ""
        if (defused := cells.str.startswith("'")).any():
            cells = cells.mask(defused, cells[defused].map(restore))
        if name in columns and not cells.equals(columns[name]):
            raise InputError(
                f"{source} has two different columns named {name!r}. Rename one; if the header has "
                "two rows, save the table with one row for each run."
            )
        if name or (cells != "").any():
            columns[name or f"{UNNAMED}{position + 1}"] = cells
    table = pd.DataFrame(columns)
    if len(table):
        table = table[~_holds_no_data(table)]
    if table.empty:
        raise InputError(f"{source} has no rows under a header. Check that it is the right file.")
    return table


def _holds_no_data(table: pd.DataFrame) -> np.ndarray:
    """Blank rows, rules of dashes, comments, and the header again where files were joined."""
    first = table.iloc[:, 0]
    blank, header = np.ones(len(table), bool), np.ones(len(table), bool)
    rest_blank = blank.copy()
    for position, name in enumerate(table.columns):
        cells = table[name]
        if blank.any():
            blank &= (cells.str.strip("-:= ") == "").to_numpy()
        if header.any():
            header &= (cells == ("" if name.startswith(UNNAMED) else name)).to_numpy()
        if position and rest_blank.any():
            rest_blank &= (cells == "").to_numpy()
    return blank | header | (first.str.startswith("#").to_numpy() & rest_blank)


def _choose_sheet(
    grids: dict[str, pd.DataFrame], known: Collection[str], sheet: str | int | None, path: Path
) -> pd.DataFrame:
    if isinstance(sheet, int):
        return under_header(list(grids.values())[sheet], known, path)
    if sheet is not None:
        if sheet not in grids:
            raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are {quoted(grids)}.")
        return under_header(grids[sheet], known, path)
    tables = {name: under_header(grid, known, path) for name, grid in grids.items()}
    tables = {name: table for name, table in tables.items() if len(table) and table.shape[1] > 1}
    familiar = {
        name: table
        for name, table in tables.items()
        if any(fold(column) in known for column in table.columns)
    }
    tables = familiar or tables
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on several sheets: {quoted(tables)}. Add {option('sheet', 'NAME')}."
        )
    return next(iter(tables.values()), pd.DataFrame())
