"""Tables for a paper, which need only booktabs, and the whole report as a LaTeX document."""

import re
from collections.abc import Iterable
from string import ascii_uppercase

from depool_stats.reporting.document import DISCLAIMER, Block, Document, Figure, Points, Table
from depool_stats.reporting.tables import split_interval

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "×": r"$\times$",
        "−": "$-$",
        "±": r"$\pm$",
        "∞": r"$\infty$",
        "–": "--",
        "…": r"\dots{}",
        "’": "'",
        "“": "``",
        "”": "''",
    }
)
_UNBROKEN_ROWS = 16
_FLOAT_ROWS = 45  # a longer table would run off the page
_COLUMN_LETTERS, _PAGE_LETTERS = 54, 112  # about what fits across, in \footnotesize

_LETTER_WIDTHS = dict.fromkeys(" .,[]()ijl", 0.6) | dict.fromkeys(f"{ascii_uppercase}mw%&<>+=", 1.5)
# With graphicx loaded, a table that is too wide for the paper's style shrinks to fit.
_SHRINK = (
    r"\providecommand{\resizebox}[3]{#3}"
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
)

_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{booktabs,graphicx,iftex,longtable}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
  \newcommand{\otherletter}[1]{}
\else
  \usepackage{fontspec}
  \let\otherfont\relax
  \newcommand{\tryfont}[1]{\ifx\otherfont\relax
    \IfFontExistsTF{#1}{\newfontfamily\otherfont{#1}}{}\fi}
  % A letter that the main font lacks is set in a Chinese one.
  \newcommand{\otherletter}[1]{\tryfont{Noto Serif CJK SC}\tryfont{Songti SC}\tryfont{SimSun}%
    \begingroup\lccode`\~="#1\lowercase{\endgroup\protected\def~}%
    {{\iffontchar\font"#1\else\otherfont\fi\char"#1}\allowbreak}%
    \catcode"#1=\active}
\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\LTcapwidth}{\linewidth}
\sloppy
"""


def escape(text: str) -> str:
    # Empty groups stop "--" becoming a dash, and "[" or "*" being read as part of a "\\" before.
    text = re.sub(r"-(?=-)", "-\0", text).translate(_ESCAPES).replace("\0", "{}")
    return "{}" + text if text.startswith(("[", "*")) else text


def latex_table(table: Table, document: Document, place: str = "tb") -> str:
    """One column wide if it fits, else across the page, with intervals under their estimates.

    `place` is the float's placement. With none, the table runs on in the text, over pages.
    """
    labels, groups = table.labels - table.grouped, table.groups
    top = [line for line in zip(*map(_halves, table.heads), strict=True) if any(line)]
    rows = [row for _, members in groups for row in members]
    stacked = sum(_widths([*top, *rows])) > _PAGE_LETTERS

    def lines_of(row: list[str]) -> list[list[str]]:
        return _two_lines(row, labels) if stacked else [row]

    widths = _widths([*top, *(line for row in rows for line in lines_of(row))])
    columns = _columns(widths, labels)
    head = [r"\toprule", *map(_row, top), r"\midrule"]
    body: list[str] = []
    # In a long table, "\\*" keeps a line on the page of the next.
    for heading, members in groups:
        if table.grouped:
            span = rf"\multicolumn{{{len(widths)}}}{{@{{}}l}}{{\emph{{{escape(heading)}}}}} \\*"
            body.append(rf"\addlinespace {span}" if body else span)
        keep = "*" if len(rows) <= _UNBROKEN_ROWS else ""
        body += ["*\n".join(map(_row, lines_of(row))) + keep for row in members]
    height = sum(part.count("\n") + 1 for part in body)
    body.append(r"\bottomrule")
    caption = rf"\caption{{{escape(document.caption(table))}}}\label{{tab:{table.name}}}"
    size = r"\scriptsize" if sum(widths) > _PAGE_LETTERS else r"\footnotesize"
    style = size + r"\setlength{\tabcolsep}{4pt}"
    spellings = _spellings("".join([caption, *head, *body])) if place else []
    if height > _FLOAT_ROWS or not place:
        start = [rf"\begin{{longtable}}{{{columns}}}", rf"{caption}\\", *head, r"\endfirsthead"]
        lines = ["{" + style, *start, *head, r"\endhead", *body, r"\end{longtable}}"]
        return "\n".join([r"% Needs \usepackage{booktabs,longtable}", *spellings, *lines, ""])
    kind = "table" if sum(widths) <= _COLUMN_LETTERS else "table*"
    start = [rf"\begin{{{kind}}}[{place}]", r"\centering", caption, style, _SHRINK]
    end = [r"\end{tabular}}", rf"\end{{{kind}}}"]
    lines = [rf"\begin{{tabular}}{{{columns}}}", *head, *body, *end]
    return "\n".join([r"% Needs \usepackage{booktabs}", *spellings, *start, *lines, ""])


def latex_report(document: Document) -> str:
    parts = [rf"\section*{{{escape(document.title)}}}", escape(document.design)]
    parts += [rf"\textbf{{{warning}}}" for warning in document.warnings]
    parts += [rf"\textbf{{{found.label}.}} {escape(found.text)}" for found in document.findings]
    for section in document.sections:
        parts.append(rf"\subsection*{{{section.title}}}")
        parts += [_block(block, document) for block in section.blocks]
    if document.omissions:
        parts.append(r"\subsection*{Left out}")
        parts += [rf"\textbf{{{left.title}.}} {escape(left.reason)}" for left in document.omissions]
    body = "\n\n".join([*parts, DISCLAIMER])
    others = [*_spellings(body), *(rf"\otherletter{{{ord(c):04X}}}" for c in _other_letters(body))]
    return "\n".join([_PREAMBLE, *others, r"\begin{document}", body, r"\end{document}", ""])


def _other_letters(text: str) -> list[str]:
    return [letter for letter in sorted(set(text)) if ord(letter) > 0xFF]


def _spellings(text: str) -> list[str]:
    """pdflatex stops at a letter for which it has no font, unless told to print its code point."""
    return [
        rf"\ifcsname u8:\detokenize{{{c}}}\endcsname\else\expandafter\gdef"
        rf"\csname u8:\detokenize{{{c}}}\endcsname{{[U+{ord(c):04X}]\allowbreak}}\fi"
        for c in _other_letters(text)
    ]


def _block(block: Block, document: Document) -> str:
    match block:
        case str():
            return escape(block)
        case Points():
            items = [rf"\item {escape(item)}" for item in block.items]
            start = r"\begin{itemize}\setlength{\parskip}{0pt}"
            return "\n".join([start, *items, r"\end{itemize}"])
        case Figure():
            return (
                rf"\begin{{minipage}}{{\linewidth}}\raisebox{{-0.5\height}}{{"
                rf"\includegraphics[width=3.3in,height=0.9\textheight,keepaspectratio]"
                rf"{{figures/{block.name}.pdf}}}}\hfill"
                rf"\parbox{{0.45\linewidth}}{{\small {escape(block.caption)}}}\end{{minipage}}"
            )
        case Table():
            return latex_table(block, document, place="")


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(escape, cells)) + r" \\"


def _halves(head: str) -> tuple[str, str]:
    """A long heading on two lines, broken at the space nearest its middle."""
    spaces = [found.start() for found in re.finditer(" ", head)]
    if len(head) <= 10 or not spaces:
        return "", head
    middle = min(spaces, key=lambda space: abs(space - len(head) / 2))
    return head[:middle], head[middle + 1 :]


def _two_lines(row: list[str], labels: int) -> list[list[str]]:
    halves = [split_interval(cell) if n >= labels else (cell, "") for n, cell in enumerate(row)]
    return [list(line) for line in zip(*halves, strict=True) if any(line)]


def _widths(rows: list[Iterable[str]]) -> list[float]:
    """Each column's width in digits, with its padding."""

    def width(cell: str) -> float:
        return sum(_LETTER_WIDTHS.get(c, 1 if ord(c) < 0x370 else 8.5) for c in cell)

    return [2 + max(map(width, column)) for column in zip(*rows, strict=True)]


def _columns(widths: list[float], labels: int) -> str:
    """Names wrap where they would push the numbers off the page."""
    room = max((_PAGE_LETTERS * 1.1 - sum(widths[labels:])) / labels, 14)
    if sum(widths) <= _PAGE_LETTERS * 1.1:
        room = sum(widths)
    names = ["l" if width <= room else f"p{{{(room - 2) / 2:.1f}em}}" for width in widths[:labels]]
    return "@{}" + "".join(names) + "r" * (len(widths) - labels) + "@{}"
