"""The order of the report's sections, and the document that they make for every format."""

from dataclasses import replace

from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Document, Omission, Section
from depool_stats.reporting.sections import (
    chance,
    collapse,
    diagnosis,
    effects,
    layers,
    means,
    methods,
    optimism,
    planning,
    ranking,
    remedies,
    runs,
    shortcuts,
    survival,
)
from depool_stats.reporting.summary import findings

_ON_THE_VERDICT = [ranking, chance, survival, runs, collapse, diagnosis, remedies, effects]
_SUPPORTING = [means, optimism, shortcuts, layers, planning, methods]


def compose(found: Analysis) -> Document:
    parts = [module.section(found) for module in _ON_THE_VERDICT + _SUPPORTING]
    sections = [part for part in parts if isinstance(part, Section)]
    keys = {section.key for section in sections}
    return Document(
        title="Is the ranking real?",
        design=f"{found.design}.",
        synthetic=found.results.synthetic,
        findings=[f if f.section in keys else replace(f, section="") for f in findings(found)],
        sections=sections,
        omissions=[part for part in parts if isinstance(part, Omission)],
    )
