"""The kinds of chart. Colours are Okabe and Ito's, and shapes or dashes repeat what they say."""

import itertools
import textwrap
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter
from rich.cells import cell_len

from depool_stats.reporting.figures import drawable
from depool_stats.text import percent

COLUMN_INCHES = 3.3
MOST_ROWS, MOST_CURVES, MOST_PANELS = 30, 7, 8
_BLUE, _VERMILION = "#0072B2", "#D55E00"
_COLOURS = [_BLUE, _VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_MARKERS = "os^Dv"
_DASHES = ["-", "--", ":", "-."]
_LINE_INCHES = 0.13
_LETTER_INCHES = 0.056
_LABEL_LETTERS = 28


def _wrapped(text: object, letters: int = _LABEL_LETTERS) -> str:
    """Lines about as wide as so many ordinary letters: capitals and Chinese take more room."""
    text = drawable(str(text))
    for count in range(letters, 1, -1):
        wrapped = textwrap.fill(text, count, max_lines=4, placeholder="…")
        if max(map(_inches, wrapped.split("\n"))) <= 1.1 * letters * _LETTER_INCHES:
            break
    return wrapped


def _inches(line: str) -> float:
    points = text_to_path.get_text_width_height_descent(line, FontProperties(), ismath=False)[0]
    return points / 72


def _frame(inches: float, title: str, x_label: str) -> tuple[Figure, Axes]:
    heading, x_label = _wrapped(title, 44), _wrapped(x_label, 38)
    lines = len(heading.splitlines()) + len(x_label.splitlines())
    figure = Figure((COLUMN_INCHES, inches + 0.5 + lines * _LINE_INCHES), layout="constrained")
    axes = figure.add_subplot()
    if heading:
        figure.suptitle(heading, linespacing=1.1)
    axes.set_xlabel(x_label)
    return figure, axes


def _rows(
    labels: Iterable[object], title: str, x_label: str, spare: float = 0.0, pitch: float = 0.19
) -> tuple[Figure, Axes]:
    """A frame with one named row for each label, from the top down."""
    names = [_wrapped(label) for label in labels]
    pitch = max(pitch, 0.05 + _LINE_INCHES * max(name.count("\n") + 1 for name in names))
    figure, axes = _frame(pitch * len(names) + spare + 0.05, title, x_label)
    axes.set_yticks(range(len(names)), names, linespacing=1)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure, axes


def _power_of_ten(value: float, _: int) -> str:
    return f"{value:g}" if 1e-3 <= value <= 1e3 else f"{value:.0e}".replace("e+0", "e")


def intervals(
    labels: Iterable[object],
    series: Mapping[str, np.ndarray],
    title: str,
    x_label: str,
    reference: float | None = None,
    scale: str = "linear",
) -> Figure:
    """Each series has a row of estimate, low and high for each label.

    The scale is `linear`, `log`, `percent` or `rank`.
    """
    several = len(series) > 1
    spare, pitch, reach = (0.2, 0.26, 0.17) if several else (0.0, 0.19, 0.0)
    figure, axes = _rows(labels, title, x_label, spare, pitch)
    axes.grid(axis="x", color="0.9", linewidth=0.5)
    offsets = np.linspace(-reach, reach, len(series))
    for (name, values), offset, colour, marker in zip(
        series.items(), offsets, _COLOURS, _MARKERS, strict=False
    ):
        estimate, low, high = np.asarray(values, float).T
        rows = np.arange(len(estimate)) + offset
        axes.hlines(rows, low, high, color=colour, linewidth=1.2)
        axes.plot(estimate, rows, marker, color=colour, markersize=3.5, label=name)
    if reference is not None:
        axes.axvline(reference, color="0.35", linewidth=0.7, linestyle="--")
    if scale == "log":
        axes.set_xscale("log")
        decades = np.ptp(np.log10(axes.get_xlim()))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if decades < 2.5 else (1,), numticks=5))
        axes.xaxis.set_major_formatter(FuncFormatter(_power_of_ten))
        axes.xaxis.set_minor_locator(NullLocator())
    elif scale == "percent":
        axes.set_xlim(-0.03, 1.03)
        axes.set_xticks([0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    elif scale == "rank":
        count = len(axes.get_yticks())
        axes.set_xlim(0.6, count + 0.4)
        axes.set_xticks(range(1, count + 1, 1 + (count - 1) // 10))
    if several:
        figure.legend(loc="outside lower center", ncols=len(series))
    return figure


def rate_map(collapsed: pd.DataFrame, runs: pd.DataFrame, title: str) -> Figure:
    """Counts of collapsed runs in a grid, shaded by their share; or the shares, if counts crowd."""
    count = len(runs.columns)
    beside = min(max(map(cell_len, runs.index)), _LABEL_LETTERS) * _LETTER_INCHES
    letters = (COLUMN_INCHES - 0.2 - beside) / count / _LETTER_INCHES  # that fit across a cell
    crowded = 2 * len(f"{runs.max(axis=None):.0f}") + 1 > letters
    columns = [_wrapped(name, 60 if letters < 7 else _LABEL_LETTERS) for name in runs.columns]
    longest = max(cell_len(line) for name in columns for line in name.split("\n"))
    upright = longest <= letters
    spare = (
        _LINE_INCHES * max(c.count("\n") for c in columns) if upright else longest * _LETTER_INCHES
    )
    figure, axes = _rows(runs.index, f"{title} (%)" if crowded else title, "", spare, pitch=0.22)
    share = (collapsed / runs.where(runs > 0)).to_numpy(float)
    edges = [np.arange(size + 1) - 0.5 for size in (count, len(runs))]
    axes.pcolormesh(*edges, share, cmap="Oranges", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    points = 8 if count <= 4 else 7
    for (row, column), value in np.ndenumerate(share):
        text = f"{collapsed.iat[row, column]:.0f}/{runs.iat[row, column]:.0f}"
        if crowded:
            text = percent(value).removesuffix("%")
        if np.isnan(value):
            text = "–"
        colour = "white" if value > 0.65 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=points)
    axes.set_xticks(range(count), columns, rotation=0 if upright else 90, linespacing=1)
    axes.tick_params(axis="x", length=0)
    axes.spines[:].set_visible(False)
    return figure


def dots(
    labels: list[str],
    rows: np.ndarray,
    values: np.ndarray,
    collapsed: np.ndarray,
    baselines: Mapping[str, float],
    span: tuple[float, float],
    title: str,
    x_label: str,
) -> Figure:
    """One mark for each run, in the row that `rows` numbers. The axis reaches over `span`."""
    keys = collapsed.any() + len(baselines)
    key_lines = 1 + keys // 2 if keys else 0
    figure, axes = _rows(labels, title, x_label, 0.16 * key_lines, pitch=0.27)
    for row in range(1, len(labels)):
        axes.axhline(row - 0.5, color="0.88", linewidth=0.5)
    axes.update_datalim([(end, 0) for end in span])
    heights = rows + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    crowded = len(rows) > 2000  # as vectors, they would make a file of megabytes
    common = {"linestyle": "none", "markersize": 1.2 if crowded else 2.6, "rasterized": crowded}
    others = "other runs" if collapsed.any() else "runs"
    for name, chosen, look in [
        (others, ~collapsed, {"marker": "o", "color": _BLUE, "alpha": 0.55, "mew": 0}),
        ("collapsed runs", collapsed, {"marker": "x", "color": _VERMILION, "mew": 0.7}),
    ]:
        if chosen.any():
            axes.plot(values[chosen], heights[chosen], label=name, **common, **look)  # type: ignore[arg-type]
    for (name, value), dashes in zip(baselines.items(), _DASHES[1:], strict=False):
        axes.axvline(value, color="0.25", linewidth=0.7, linestyle=dashes, label=name, zorder=1)
    if keys:
        figure.legend(loc="outside lower center", ncols=2, markerscale=1.5)
    return figure


def curves(
    series: Mapping[str, np.ndarray],
    title: str,
    x_label: str,
    y_label: str,
    reference: float | None = None,
    shares: bool = False,
    including: tuple[float, ...] = (),
) -> Figure:
    """Each series has rows of x, y and, for a band around it, a half-width.

    The vertical axis reaches the values in `including`.
    """
    names = [_wrapped(name, 44) for name in series]
    across = min(max(50 // (max(map(len, names)) + 5), 1), 3)
    name_lines = sum(name.count("\n") + 1 for name in names)
    key_lines = np.ceil(name_lines / across) if len(names) > 1 else 0
    figure, axes = _frame(1.45 + 0.16 * key_lines, title, x_label)
    lines = []
    looks = zip(itertools.cycle(_COLOURS), itertools.cycle(_DASHES))
    for values, (colour, dashes) in zip(series.values(), looks, strict=False):
        x, y, *band = np.asarray(values, float).T
        lone = "o" if len(x) == 1 else ""
        lines += axes.plot(x, y, color=colour, linestyle=dashes, linewidth=1.1, marker=lone)
        if band:
            axes.fill_between(x, y - band[0], y + band[0], color=colour, alpha=0.18, linewidth=0)
    if reference is not None:
        axes.axhline(reference, color="0.35", linewidth=0.7, linestyle="--")
    axes.update_datalim([(0, value) for value in including], updatex=False)
    if shares:
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    axes.set_ylabel(y_label)
    if len(names) > 1:
        figure.legend(lines, names, loc="outside lower center", ncols=across)
    return figure
