"""A table while it is being read, and the user's options for reading it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.schema import RUN_KEY
from depool_stats.text import counted, quoted

ROWS_A_FILE = 10**9
FILE = "file"  # a column that several files gain, holding each one's name
ROW = "row"  # named as a column, it is a row's place among those of its system


@dataclass(frozen=True)
class TableOptions:
    metric: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # role: column, A+B, or "" for none
    where: Mapping[str, str] = field(default_factory=dict)  # column: the value of the rows to keep
    ignore: Sequence[str] = ()  # columns to leave out
    wide: str | None = None  # the role that the names of the score columns play
    positive: str | None = None  # which label of a table of predictions is positive
    sheet: str | None = None

    @property
    def rearrange(self) -> bool:
        return bool(self.columns or self.where or self.ignore or self.wide)


@dataclass
class Sheet:
    """One table, which each step of reading changes in place.

    `cells` are indexed by row number, which repeats once a wide table is made long.
    A column that plays a role bears the role's name. `notes` name no path and no speaker.
    """

    source: str
    cells: pd.DataFrame
    files: list[str] = field(default_factory=list)  # if several are stacked, ROWS_A_FILE apart
    ours: bool = False  # written by a sweep or by `read_results`, so each name means what it says
    roles: dict[str, str] = field(default_factory=dict)  # role: where it came from, in words
    origins: dict[str, str] = field(default_factory=dict)  # role: the user's column, if any
    notes: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)  # column: why it cannot be ranked

    @property
    def keys(self) -> list[str]:
        return [role for role in RUN_KEY if role in self.roles]

    @property
    def identity(self) -> list[str]:
        """The columns that tell one row from another."""
        return [role for role in (*RUN_KEY, "speaker") if role in self.roles]

    @property
    def written(self) -> pd.DataFrame:
        """The cells without the columns that reading adds."""
        return self.cells.drop(columns=[FILE, "index"], errors="ignore")

    @property
    def free(self) -> list[str]:
        return [name for name in self.cells.columns if name not in self.roles]

    @property
    def choices(self) -> str:
        return f"The columns are {quoted(self.free, 40)}." if self.free else "No column is left."

    def error(self, message: str, row: int | None = None) -> InputError:
        if row is None:
            return InputError(f"{self.source}: {message}")
        file, number = divmod(row, ROWS_A_FILE)
        return InputError(
            f"{self.files[file] if self.files else self.source}, row {number}: {message}"
        )

    def refuse(self, rows: pd.Series | np.ndarray, message: str) -> None:
        """Stop at the first of the marked rows, if there is one."""
        if rows.any():
            raise self.error(message, self.cells.index[rows][0])

    def leave_out(self, rows: pd.Series | np.ndarray, noun: str, why: str) -> None:
        if rows.any():
            self.cells = self.cells[~rows]
            self.notes.append(f"Left out: {counted(rows.sum(), noun)} {why}.")

    def assign(self, role: str, column: str) -> None:
        """Give a column its role, moving aside another column of the role's name."""
        self.cells = self.cells.rename(columns={role: f"{role} (unused)", column: role})
        self.roles[role], self.origins[role] = repr(column), column


def corpora(table: pd.DataFrame) -> pd.Series:
    """Each row's corpus. A table that names none has one."""
    return table["corpus"] if "corpus" in table else pd.Series("", table.index)


def group_numbers(table: pd.DataFrame, columns: Iterable[str]) -> np.ndarray:
    """For each row, a number that rows alike in those columns share, in order of appearance."""
    # Several times as quick as `groupby(...).ngroup()` on the small tables of a simulation.
    group = np.zeros(len(table), int)
    for column in columns:
        codes, levels = table[column].array.factorize()
        group = group * (len(levels) + 1) + codes + 1
        if group.max(initial=0) > 2**32:  # before it can overflow
            group = pd.factorize(group)[0]
    return np.asarray(pd.factorize(group)[0])


def in_words(row: pd.Series, keys: list[str]) -> str:
    """Such as `architecture gru, seed 3`."""
    return ", ".join(f"{key} {row[key]}" for key in keys)
