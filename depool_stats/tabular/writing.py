"""CSV that a spreadsheet opens without running anything."""

import re
from pathlib import Path

import pandas as pd

from depool_stats.files import write_atomically

# Text that already starts with apostrophes before a trigger gains one too, so this is reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def defuse(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def restore(cell: str) -> str:
    """Undo `defuse`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(table: pd.DataFrame) -> str:
    safe = table.rename(columns=defuse)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].astype(object).map(defuse)
    return str(safe.to_csv(index=False, lineterminator="\n"))


def write_csv(table: pd.DataFrame, path: Path, *, private: bool = False) -> None:
    write_atomically(path, csv_text(table), private=private)
