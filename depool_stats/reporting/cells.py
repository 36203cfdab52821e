"""Columns of numbers as the text of a table."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from depool_stats.reporting.document import Table
from depool_stats.text import number

EMPTY = "–"
_INTERVAL = re.compile(r"(\S+) (\[\S+, \S+\])")
_GROUPING = {"Corpus", "Backbone", "Factor", "Metric", "Attribute"}
_OPEN_ROWS = 40
Form = Callable[[float], str]


def whole(value: float) -> str:
    return f"{value:,.0f}"


def two_places(value: float) -> str:
    return f"{value:.2f}"


def one_place(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def percent(share: float) -> str:
    """Never rounds a small share to 0% or a large one to 100%."""
    text = f"{share:.0%}".replace("-0%", "0%")
    if share in (0, 1) or not 0 < share < 1:
        return text
    return {"0%": "<1%", "100%": ">99%"}.get(text, text)


def significant(value: float) -> str:
    """Two figures, for values of any size."""
    return f"{float(f'{value:.2g}'):g}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def text(values: Iterable[float], form: Form = number) -> list[str]:
    return [EMPTY if pd.isna(value) else form(value) for value in values]


def with_interval(
    rows: pd.DataFrame, estimate: str, form: Form = number, prefix: str = ""
) -> list[str]:
    """The limits are in `low` and `high`, after the prefix. Unknown ones are left out."""
    values = rows[[estimate, f"{prefix}low", f"{prefix}high"]].to_numpy(float)
    return [
        f"{form(centre)} [{form(low)}, {form(high)}]"
        if np.isfinite([centre, low, high]).all()
        else text([centre], form)[0]
        for centre, low, high in values
    ]


def split_interval(cell: str) -> tuple[str, str]:
    """A cell of `with_interval` as its estimate and its interval, which may be empty."""
    found = _INTERVAL.fullmatch(cell)
    return (found[1], found[2]) if found else (cell, "")


def out_of(counts: Iterable[float], totals: Iterable[float]) -> list[str]:
    return [f"{whole(count)}/{whole(total)}" for count, total in zip(counts, totals, strict=True)]


def names(rows: pd.DataFrame, columns: Iterable[str]) -> dict[str, Iterable[object]]:
    return {column.capitalize(): rows[column] for column in columns}


def spans(lows: Iterable[int], highs: Iterable[int]) -> list[str]:
    return [f"{a}–{b}" if a != b else str(a) for a, b in zip(lows, highs, strict=True)]


def either(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def leaders(ranked: pd.DataFrame) -> list[str]:
    """The first row's name, with any that tie with it."""
    return list(ranked.iloc[:, 0][np.isclose(ranked["estimate"], ranked["estimate"].iloc[0])])


def stacked(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def capital(words: str) -> str:
    """For a heading. A name with capitals of its own, such as mAP, stays as it is."""
    return words if not words.split(" ")[0].islower() else words[:1].upper() + words[1:]


def table(
    name: str,
    caption: str,
    data: pd.DataFrame,
    labels: Mapping[str, Iterable[object]],
    values: Mapping[str, Iterable[object]],
    folded: bool = False,
    marked: tuple[str, ...] = (),
) -> Table:
    """A table without its empty columns. A long one is folded; repeated labels become headings."""
    shown = [
        (head, [str(cell) for cell in cells]) for head, cells in (*labels.items(), *values.items())
    ]
    shown = [pair for n, pair in enumerate(shown) if n < len(labels) or set(pair[1]) != {EMPTY}]
    cells = pd.DataFrame(zip(*(column for _, column in shown), strict=True), dtype=object)
    cells = cells.reindex(columns=range(len(shown))).set_axis([head for head, _ in shown], axis=1)
    made = Table(name, caption, cells, data, len(labels), folded or len(cells) > _OPEN_ROWS, marked)
    grouped = replace(made, grouped=len(list(takewhile(_GROUPING.__contains__, list(labels)[:-1]))))
    return grouped if len(grouped.groups) <= len(cells) / 2 else made
