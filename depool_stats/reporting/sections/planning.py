"""How many seeds and speakers would decide what is open."""

from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Omission, Paragraph, Section

TITLE = "What to run next"


def section(found: Analysis) -> Section | Omission:
    if found.plan is None:
        return Omission(TITLE, found.reasons.get("plan", "It needs a ranking of two or more."))
    return Section("plan", TITLE, [Paragraph(" ".join(found.plan.sentences))])
