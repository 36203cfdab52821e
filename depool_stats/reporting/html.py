"""The report as one HTML page, with no script and nothing to fetch."""

import base64
import itertools
from importlib.resources import files

import jinja2

from depool_stats import __version__
from depool_stats.ledger import GENERATOR
from depool_stats.reporting.document import DISCLAIMER, SYNTHETIC, Document, Section, Table
from depool_stats.reporting.tables import split_interval


def html_page(document: Document, figures: dict[str, dict[str, bytes]]) -> str:
    source = files(__package__).joinpath("page.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(
        source,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    return template.render(
        document=document,
        generator=f"{GENERATOR} {__version__}",
        synthetic=SYNTHETIC,
        disclaimer=DISCLAIMER,
        images={name: base64.b64encode(kinds["svg"]).decode() for name, kinds in figures.items()},
        by_kind=_by_kind,
        is_wide=_is_wide,
        split_interval=split_interval,
    )


def _is_wide(table: Table) -> bool:
    """Whether intervals go under their estimates."""
    columns = table.cells.to_numpy().T[table.grouped :]
    return sum(max(map(len, column)) + 3 for column in columns) > 120


def _by_kind(section: Section) -> list[tuple[str, list[object]]]:
    """Neighbouring blocks of one kind, so that figures can stand side by side."""
    groups = itertools.groupby(section.blocks, lambda block: type(block).__name__)
    return [(kind, list(blocks)) for kind, blocks in groups]
