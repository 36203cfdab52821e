"""What Weights & Biases exports besides a plain table: a chart, or a Python dict in each cell."""

import ast

import pandas as pd

from depool_stats.results.importing.sheet import Sheet
from depool_stats.tabular.formats import as_text


def unpack_tracker(sheet: Sheet) -> None:
    if any(column.endswith(("__MIN", "__MAX", " - _step")) for column in sheet.cells):
        raise sheet.error(
            "this is a chart from Weights & Biases, and points of a training curve are not runs. "
            "Export the table of runs instead."
        )
    for column in ("config", "summary"):
        if column in sheet.cells and sheet.cells[column].str.startswith("{").all():
            records = [
                _parse(sheet, column, row, cell) for row, cell in sheet.cells[column].items()
            ]
            unpacked = as_text(pd.json_normalize(records)).add_prefix(f"{column}.")
            kept = sheet.cells.drop(columns=column)
            sheet.cells = kept.assign(**unpacked.set_axis(kept.index))


class _NamesAreValues(ast.NodeTransformer):
    """`nan` and `inf` from Python, and `true` and `null` from JSON, become text."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(node.id)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.Constant(ast.unparse(node))


def _parse(sheet: Sheet, column: str, row: int, cell: str) -> dict[str, object]:
    try:
        return dict(ast.literal_eval(_NamesAreValues().visit(ast.parse(cell, mode="eval"))))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise sheet.error(
            f"{column!r} is not a plain dictionary. Export a column for each value.", row
        ) from error
