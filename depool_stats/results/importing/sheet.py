"""One table on its way in, and what a user may have to say about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.schema import RUN_KEY

ROWS_A_FILE = 10**9
FILE = "file"  # a column that several files gain, holding each one's name


@dataclass(frozen=True)
class TableOptions:
    metric: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # role: column, A+B, or "" for none
    where: Mapping[str, str] = field(default_factory=dict)  # column: the value of the rows to keep
    ignore: Sequence[str] = ()  # columns to leave out
    wide: str | None = None  # the role that the names of the score columns play
    positive: str | None = None  # which label of a table of predictions is positive
    sheet: str | None = None


@dataclass
class Sheet:
    """`cells` are indexed by row number, which repeats once a wide table is made long.

    A column that plays a role bears the role's name. `notes` name no path and no speaker.
    """

    source: str
    cells: pd.DataFrame
    title: str = ""  # the file's name and the text above the header
    files: list[str] = field(default_factory=list)  # if several are stacked, ROWS_A_FILE apart
    roles: dict[str, str] = field(default_factory=dict)  # role: where it came from, in words
    notes: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)  # column: why it cannot be ranked
    aliases: dict[str, str] = field(default_factory=dict)  # column: the metric copied from it

    @property
    def keys(self) -> list[str]:
        return [role for role in RUN_KEY if role in self.roles]

    @property
    def free(self) -> list[str]:
        return [name for name in self.cells.columns if name not in self.roles]

    def error(self, message: str, row: int | None = None) -> InputError:
        if row is None:
            return InputError(f"{self.source}: {message}")
        file, number = divmod(row, ROWS_A_FILE)
        return InputError(
            f"{self.files[file] if self.files else self.source}, row {number}: {message}"
        )

    def assign(self, role: str, column: str) -> None:
        """Give a column its role, moving aside another column of the role's name."""
        names = {role: f"{role} (unused)", column: role}
        self.cells = self.cells.rename(columns=names)
        self.roles[role] = repr(column)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
