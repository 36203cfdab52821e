"""Figures as SVG, PDF and PNG: one column wide, the same bytes every time, text never parsed."""

import contextlib
import functools
import io
import itertools
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes

from depool_stats.reporting.document import Document

# Ships with matplotlib, matches a paper's Times, and embeds five times as fast as DejaVu.
_FONT = "STIXGeneral"
_STYLE: dict[Any, Any] = {
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.useoffset": False,
    "figure.titlesize": 9.5,
    "font.size": 8,
    "legend.columnspacing": 1.0,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "savefig.dpi": 300,
    "svg.hashsalt": "depool-stats",
    "text.parse_math": False,
}
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


def render_figures(
    document: Document, formats: Iterable[str] = tuple(_UNDATED)
) -> dict[str, dict[str, bytes]]:
    """Each figure's bytes, by name and format."""
    words = [figure.caption for figure in document.figures]
    words += [cell for table in document.tables for cell in table.cells.to_numpy().ravel()]
    others = sorted({_font_with(letter) or _FONT for letter in set("".join(words))} - {_FONT})
    # Publishers refuse Type 3 fonts, but only those can hold the outlines of most CJK fonts.
    fonts: dict[Any, Any] = {"font.family": [_FONT, *others], "pdf.fonttype": 3 if others else 42}
    rendered: dict[str, dict[str, bytes]] = {}
    with mpl.rc_context():
        mpl.rcdefaults()  # a user's own style must not change the report
        mpl.rcParams.update(_STYLE | fonts)
        for block in document.figures:
            figure = block.draw()
            if document.synthetic:
                figure.suptitle(f"{figure.get_suptitle()}\n(synthetic data)")
                figure.set_figheight(figure.get_figheight() + 0.15)
            if engine := figure.get_layout_engine():  # once, not once a format
                engine.execute(figure)
                figure.set_layout_engine(None)
            for axes in figure.axes:
                _keep_inside(axes)
            rendered[block.name] = {}
            for kind in formats:
                buffer = io.BytesIO()
                figure.savefig(buffer, format=kind, metadata=_UNDATED[kind])
                rendered[block.name][kind] = buffer.getvalue()
    return rendered


def drawable(text: str) -> str:
    """Spell out the letters that no installed font has, so that names stay distinct."""
    parts = []
    for has_font, letters in itertools.groupby(text, lambda letter: bool(_font_with(letter))):
        run = "".join(letters)
        parts.append(run if has_font else f"[U+{' '.join(f'{ord(c):04X}' for c in run)}]")
    return "".join(parts)


def _keep_inside(axes: Axes) -> None:
    """Move an axis's label left: it is centred on the axes, which long names push to the right."""
    label = axes.xaxis.label
    beyond = label.get_window_extent().x1 - axes.figure.bbox.x1 * 0.99
    if beyond > 0:
        label.set_x(0.5 - beyond / axes.bbox.width)


@functools.cache
def _font_with(letter: str) -> str | None:
    if letter.isascii():
        return _FONT
    return next((name for name in _families() if ord(letter) in _letters(name)), None)


@functools.cache
def _families() -> list[str]:
    # Matplotlib lists the fonts once and keeps the list, so it misses any installed since.
    listed = {font.fname for font in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - listed):
        with contextlib.suppress(Exception):  # as it does itself, for a font that it cannot read
            font_manager.fontManager.addfont(path)
    regular = {
        font.name
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort")
    }
    return sorted(regular, key=lambda n: (n != _FONT, "Sans" not in n, "CJK SC" not in n, n))


@functools.cache
def _letters(family: str) -> frozenset[int]:
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return frozenset(font_manager.get_font(path).get_charmap())
