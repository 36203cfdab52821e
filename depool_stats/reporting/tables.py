"""Building the report's tables: columns of numbers become the text that readers see."""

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
_GROUPING = {"corpus", "backbone", "factor", "metric", "attribute"}
_OPEN_ROWS = 40
Form = Callable[[float], str]
whole: Form = "{:,.0f}".format
two_places: Form = "{:.2f}".format


def one_place(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def significant(value: float) -> str:
    """Two figures, for values of any size."""
    return f"{float(f'{value:.2g}'):g}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def column(values: Iterable[float], form: Form = number) -> list[str]:
    return [EMPTY if pd.isna(value) else form(value) for value in values]


def with_interval(
    rows: pd.DataFrame, estimate: str, form: Form = number, prefix: str = ""
) -> list[str]:
    """Each row as "estimate [low, high]". The limits' columns may carry a `prefix`."""
    values = rows[[estimate, f"{prefix}low", f"{prefix}high"]].to_numpy(float)
    return [
        f"{form(centre)} [{form(low)}, {form(high)}]"
        if np.isfinite([centre, low, high]).all()
        else column([centre], form)[0]
        for centre, low, high in values
    ]


def split_interval(cell: str) -> tuple[str, str]:
    """A cell of `with_interval` as its estimate and its interval, which may be empty."""
    found = _INTERVAL.fullmatch(cell)
    return (found[1], found[2]) if found else (cell, "")


def out_of(counts: Iterable[float], totals: Iterable[float]) -> list[str]:
    return [f"{whole(count)}/{whole(total)}" for count, total in zip(counts, totals, strict=True)]


def stacked(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    filled = [part for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def capital(words: str) -> str:
    """For a heading. A name with capitals of its own, such as mAP, stays as it is."""
    return words if not words.split(" ")[0].islower() else words[:1].upper() + words[1:]


def build(
    name: str,
    caption: str,
    data: pd.DataFrame,
    labels: pd.DataFrame | Mapping[str, Iterable[object]],
    values: Mapping[str, Iterable[object]],
    folded: bool = False,
    marked: tuple[str, ...] = (),
) -> Table:
    """A table whose rows are named by `labels`, by column name, and hold `values`, by heading.

    Empty columns are dropped, a long table is folded, and labels that repeat become headings.
    """
    keys = list(labels.keys())
    shown = [(key.capitalize(), list(map(str, labels[key]))) for key in keys]
    texts = [(head, list(map(str, cells))) for head, cells in values.items()]
    shown += [(head, cells) for head, cells in texts if set(cells) != {EMPTY}]
    heads, columns = zip(*shown, strict=True)
    cells = pd.DataFrame(zip(*columns, strict=True), columns=heads, dtype=object)
    made = Table(name, caption, cells, data, len(keys), folded or len(cells) > _OPEN_ROWS, marked)
    grouped = replace(made, grouped=len(list(takewhile(lambda key: key in _GROUPING, keys[:-1]))))
    return grouped if len(grouped.groups) <= len(cells) / 2 else made
