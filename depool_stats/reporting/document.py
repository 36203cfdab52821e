"""The report as plain text, tables and figures. Every format is rendered from this."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    import matplotlib.figure

SYNTHETIC = "Synthetic data: these results say nothing about real speakers."
DISCLAIMER = "This is a research tool. It is not a clinical tool and supports no diagnosis."


@dataclass(frozen=True)
class Finding:
    """A part of the opening summary, and the key of the section that backs it, if any."""

    label: str
    text: str
    section: str


@dataclass(frozen=True)
class Points:
    """Sentences that are easier to scan as a list."""

    items: list[str]


@dataclass(frozen=True)
class Table:
    """`cells` is the text that readers see; `data` holds the same rows' numbers, for the CSV.

    The first `labels` columns name a row. In the HTML page a folded table starts closed, and a
    value that starts with a `marked` word stands out.
    """

    name: str
    caption: str
    cells: pd.DataFrame
    data: pd.DataFrame
    labels: int = 1
    folded: bool = False
    marked: tuple[str, ...] = ()
    grouped: int = 0

    @property
    def heads(self) -> list[str]:
        return list(self.cells.columns[self.grouped :])

    @property
    def groups(self) -> list[tuple[str, list[list[str]]]]:
        """Rows under a heading made of their first `grouped` labels, which saves width."""
        rows = self.cells.to_numpy().tolist()
        return [
            (" / ".join(heading), [row[self.grouped :] for row in members])
            for heading, members in itertools.groupby(rows, lambda row: row[: self.grouped])
        ]


@dataclass(frozen=True)
class Figure:
    """Drawn only when the report is written, so that the summary alone never waits for it."""

    name: str
    caption: str
    draw: Callable[[], "matplotlib.figure.Figure"]


Block = str | Points | Table | Figure  # plain text is a paragraph


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Omission:
    """A part that the data cannot support, and why."""

    title: str
    reason: str


@dataclass(frozen=True)
class Document:
    title: str
    design: str
    synthetic: bool
    findings: list[Finding]
    sections: list[Section]
    omissions: list[Omission]

    @property
    def tables(self) -> list[Table]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Table)]

    @property
    def figures(self) -> list[Figure]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Figure)]

    @property
    def warnings(self) -> list[str]:
        """What every format says before any result."""
        return [SYNTHETIC] if self.synthetic else []

    def caption(self, block: Table | Figure) -> str:
        """The caption for a file that may travel without the report."""
        return " ".join([block.caption, *self.warnings])
