"""The report and its tables as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from depool_stats.reporting.document import DISCLAIMER, Block, Document, Figure, Points, Table

# An interval in brackets is left alone: brackets make a link only before "(", "[" or ":".
_MARKUP = re.compile(r"[\\`*_<>|$~&#]|\](?=[(\[:])|^[-+=]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def markdown_table(table: Table, document: Document) -> str:
    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    sides = [":--" if n < table.labels else "--:" for n in range(len(table.cells.columns))]
    lines = [row(table.cells.columns), f"|{'|'.join(sides)}|", *map(row, table.cells.to_numpy())]
    return "\n".join([escape(document.caption(table)), "", *lines, ""])


def markdown_report(document: Document) -> str:
    parts = [f"# {escape(document.title)}", escape(document.design)]
    parts += [f"**{warning}**" for warning in document.warnings]
    parts += [f"**{finding.label}.** {escape(finding.text)}" for finding in document.findings]
    for section in document.sections:
        parts += [f"## {section.title}", *(_block(block, document) for block in section.blocks)]
    if document.omissions:
        parts.append("## Left out")
        parts += [f"**{left.title}.** {escape(left.reason)}" for left in document.omissions]
    return "\n\n".join([*parts, DISCLAIMER]) + "\n"


def _block(block: Block, document: Document) -> str:
    match block:
        case str():
            return escape(block)
        case Points():
            return "\n".join(f"- {escape(item)}" for item in block.items)
        case Figure():
            return f"![{block.name}](figures/{block.name}.png)\n\n{escape(block.caption)}"
        case Table():
            return markdown_table(block, document).rstrip()
