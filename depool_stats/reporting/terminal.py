"""The opening summary and the ranking, in one screen of plain text."""

import shutil
import textwrap

from rich.cells import cell_len

from depool_stats.console import printable
from depool_stats.reporting.document import SYNTHETIC, Document, Table

_WIDEST = 120
_MOST_ROWS = 10


def terminal_text(document: Document) -> str:
    width = max(min(shutil.get_terminal_size((100, 24)).columns, _WIDEST), 40)
    lines = _wrapped(f"{document.title} {document.design}", width)
    lines += _wrapped(SYNTHETIC * document.synthetic, width)
    margin = max(len(finding.label) for finding in document.findings) + 2
    lines.append("")
    for finding in document.findings:
        text = _wrapped(finding.text, width - margin)
        labels = [finding.label, *[""] * len(text)]
        lines += [label.ljust(margin) + line for label, line in zip(labels, text, strict=False)]
    for table in document.tables:
        if table.name == "ranking":
            lines += ["", *_table(table, width)]
    return printable("\n".join(lines))


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False)


def _table(table: Table, width: int) -> list[str]:
    """As many of the columns as fit."""
    rows = [list(table.cells.columns), *table.cells.head(_MOST_ROWS).to_numpy().tolist()]
    lines = [""] * len(rows)
    for number, column in enumerate(zip(*rows, strict=True)):
        size = max(map(cell_len, column))
        if number > table.labels and cell_len(lines[0]) + size > width:
            break
        for row, cell in enumerate(column):
            padding = " " * (size - cell_len(cell))
            lines[row] += (cell + padding if number < table.labels else padding + cell) + "  "
    more = len(table.cells) - _MOST_ROWS
    return [*map(str.rstrip, lines), *[f"and {more} more"] * (more > 0)]
