"""Numbers as people and spreadsheets write them."""

import numpy as np
import pandas as pd
import pyarrow as pa

from depool_stats.errors import InputError

MISSING = {
    *("", "-", "--", "–", "\u2014", "?", "na", "n/a", "n.a.", "nan", "<na>", "null", "none"),
    *("#n/a", "#div/0!", "#num!", "#value!"),
}
_PLAIN = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"
_GROUPED = r"[+-]?[1-9][0-9]{{0,2}}(?:{0}[0-9]{{3}})+(?:{1}[0-9]*)?"
_COMMA_GROUPS, _POINT_GROUPS = _GROUPED.format(",", r"\."), _GROUPED.format(r"\.", ",")
_DECIMAL_COMMA = r"[+-]?[0-9]*,[0-9]+(?:e[+-]?[0-9]+)?"


def _cast(cells: pd.Series) -> pd.Series:
    # Arrow reads back exactly the float that was written, and pandas.to_numeric does not.
    text = pa.array(cells.mask(cells == ""), type=pa.string(), from_pandas=True)
    return pd.Series(text.cast(pa.float64()).to_numpy(zero_copy_only=False), index=cells.index)


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(MISSING)


def parse_numbers(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The values, and which cells are neither a number nor missing. `85%` is 0.85.

    A column has one decimal mark. `1,234` with nothing beside it to say which is not a number.
    """
    try:
        return _cast(cells), pd.Series(False, index=cells.index)
    except pa.ArrowInvalid:
        codes, distinct = pd.factorize(cells)
        values, bad = _parse_spellings(pd.Series(distinct))
        return values.take(codes).set_axis(cells.index), bad.take(codes).set_axis(cells.index)


def _parse_spellings(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    if not cells.str.match("[^A-Za-z]*(?:[0-9\uff10-\uff19]|[Ii][Nn][Ff])").any():
        return pd.Series(np.nan, index=cells.index), ~is_missing(cells)
    text = cells.str.normalize("NFKC").str.lower().str.replace("^[−–]", "-", regex=True)
    percent = text.str.endswith("%")
    text = text.str.removesuffix("%").str.strip()
    spaced = text.str.fullmatch(_GROUPED.format("[ '’]", "[.,]"))
    text = text.mask(spaced, text.str.replace("[ '’]", "", regex=True))

    plain, comma = text.str.fullmatch(_PLAIN), text.str.fullmatch(_DECIMAL_COMMA)
    comma_groups, point_groups = map(text.str.fullmatch, (_COMMA_GROUPS, _POINT_GROUPS))
    says_comma = ((comma & ~comma_groups) | (point_groups & ~plain)).any()
    says_point = (
        (plain & ~point_groups & text.str.contains(".", regex=False)) | (comma_groups & ~comma)
    ).any()
    if says_comma and not says_point:
        text = text.mask(point_groups & ~plain, text.str.replace(".", "", regex=False))
        text = text.mask(point_groups & plain, "ambiguous").str.replace(",", ".")
    elif says_comma:  # typed by several hands: take each cell that can be read only one way
        text = text.mask(comma & ~comma_groups, text.str.replace(",", "."))
    elif says_point:
        text = text.mask(comma_groups, text.str.replace(",", ""))
    number = text.str.fullmatch(_PLAIN)
    values = _cast(text.where(number, ""))
    return values.mask(percent, np.round(values / 100, 15)), ~number & ~is_missing(cells)


def to_numbers(cells: pd.Series, source: object) -> pd.Series:
    """The values of a column of text, NaN where missing; anything else is an error."""
    values, bad = parse_numbers(cells)
    if bad.any():
        row, cell = cells.index[bad][0], cells[bad].iloc[0]
        others = f" ({bad.sum() - 1:,} more cells are not numbers)" if bad.sum() > 1 else ""
        raise InputError(f"{source}, row {row}: {describe_bad(cells.name, cell)}{others}.")
    return values


def describe_bad(column: object, cell: str) -> str:
    one = pd.Series([cell.removesuffix("%").strip()], dtype=str)
    if one.str.fullmatch(f"{_COMMA_GROUPS}|{_POINT_GROUPS}").all():
        why = "could hold a decimal mark or a thousands mark; write numbers as 1234 or 1.234"
    elif "±" in cell or "+/-" in cell or "+-" in cell:
        why = "sums up several runs; give each run's own score"
    else:
        why = "is not a number; write a plain number, or leave the cell empty"
    return f"{cell[:60]!r} under {column!r} {why}"
