"""How many seeds and speakers would decide what is open."""

from depool_stats.reporting import cells
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Omission, Paragraph, Section

TITLE = "What to run next"


def section(found: Analysis) -> Section | Omission:
    if found.plan is None:
        return Omission(TITLE, found.reasons.get("plan", "It needs a ranking of two or more."))
    plan, rows = found.plan, found.plan.table
    labels = {"Seeds": cells.text(rows["seeds"], cells.whole)}
    sizes = [name for name in ("corpora", "speakers") if rows[name].nunique() > 1]
    if sizes:
        labels[sizes[0].capitalize()] = cells.text(rows[sizes[0]], cells.whole)
    elif rows["size"].nunique() > 1:
        labels["Test data"] = [f"× {size:g}" for size in rows["size"]]
    values = {
        "Power": cells.text(rows["power"].clip(1e-9, 1 - 1e-9), cells.percent),
        "Detectable": cells.text(rows["detectable"]),
    }
    caption = (
        f"Larger studies of this design: the chance of finding a difference of {plan.difference:g} "
        f"in {plan.label}, and the difference found 4 times in 5."
    )
    table = cells.table("plan", caption, rows, labels, values, folded=True)
    return Section("plan", TITLE, [Paragraph(" ".join(plan.sentences)), table])
