"""Which rows and columns are meant at all."""

import pandas as pd

from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions
from depool_stats.results.importing.vocabulary import bare, column_meant
from depool_stats.tabular.columns import fold
from depool_stats.tabular.numbers import parse_numbers
from depool_stats.tabular.options import option
from depool_stats.text import quoted


def keep_chosen(sheet: Sheet, options: TableOptions) -> None:
    for name, value in options.where.items():
        if (column := column_meant(sheet.cells.columns, name)) is None:
            raise sheet.error(f"there is no column {name!r} to choose rows by. {sheet.choices}")
        cells = sheet.cells[column]
        number = parse_numbers(pd.Series([str(value)], dtype=str))[0].iloc[0]
        keep = cells.str.casefold() == str(value).casefold()
        keep = keep if keep.any() else parse_numbers(cells)[0] == number
        if not keep.any():
            raise sheet.error(f"no row has {column} = {value!r}, only {quoted(cells.unique())}.")
        sheet.cells = sheet.cells[keep]
        sheet.notes.append(f"Only the rows chosen by {column!r} are used.")
    for name in options.ignore:
        if (column := column_meant(sheet.cells.columns, name)) is not None:
            sheet.cells = sheet.cells.drop(columns=column)
        elif FILE not in sheet.cells:  # otherwise it may be meant for another of the files
            raise sheet.error(f"there is no column {name!r} to ignore. {sheet.choices}")


def keep_test_rows(sheet: Sheet) -> None:
    """A column that says train, validation or test is no split, whatever it is called."""
    for column in [name for name in sheet.cells if fold(bare(name)) in vocabulary.PART_COLUMNS]:
        cells = sheet.cells[column]
        parts = {cell: fold(cell) for cell in cells.unique() if cell}
        if not parts or not set(parts.values()) <= vocabulary.PARTS:
            continue
        tested = [cell for cell, part in parts.items() if part not in vocabulary.TUNING_PARTS]
        if not tested and len(parts) > 1:
            raise sheet.error(
                f"{column!r} holds {quoted(parts)} and no test rows. "
                f"Add {option('where', column, 'VALUE')}."
            )
        if not tested:
            sheet.notes.append(f"These are {quoted(parts)} scores, which may have guided tuning.")
        else:
            sheet.leave_out(~cells.isin([*tested, ""]), "row", "of training or validation")
        sheet.cells = sheet.cells.drop(columns=column)
