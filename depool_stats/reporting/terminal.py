"""The opening summary and the ranking, in one screen of plain text."""

import io
import shutil

import numpy as np

from depool_stats.console import printable
from depool_stats.reporting.document import Document

_NARROWEST, _WIDEST = 40, 120
_MOST_ROWS = 10


def terminal_text(document: Document) -> str:
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Column, Table

    width = max(min(shutil.get_terminal_size((100, 24)).columns, _WIDEST), _NARROWEST)
    page = io.StringIO()
    # Without markup and emoji codes, a name such as "[bold]" or ":smile:" stays as it was typed.
    console = Console(
        file=page, width=width, markup=False, emoji=False, color_system=None, force_jupyter=False
    )
    console.print(f"{document.title} {document.design}", *document.warnings, "", sep="\n")
    summary = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for finding in document.findings:
        summary.add_row(finding.label, printable(finding.text))
    console.print(summary)
    table = next((table for table in document.tables if table.name == "ranking"), None)
    if table is not None:
        rows = [list(table.cells.columns), *table.cells.head(_MOST_ROWS).to_numpy().tolist()]
        # Squeezing a column would break its numbers, so those that do not fit are left out.
        ends = np.cumsum([max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True)])
        shown = max(2, int(np.sum(ends - 2 <= width)))
        scores = [Column(justify="right", no_wrap=True) for _ in range(shown - 1)]
        ranking = Table.grid(Column(overflow="fold"), *scores, padding=(0, 2))
        for row in rows:
            ranking.add_row(*map(printable, row[:shown]))
        console.print("", ranking)
        if len(table.cells) > _MOST_ROWS:
            console.print(f"and {len(table.cells) - _MOST_ROWS} more")
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
