"""How many seeds and speakers would decide what is open."""

from depool_stats.reporting import tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Omission, Section
from depool_stats.text import percent

TITLE = "What to run next"


def section(found: Analysis) -> Section | Omission:
    if found.plan is None:
        return Omission(TITLE, found.reasons.get("plan", "It needs a ranking of two or more."))
    plan, rows = found.plan, found.plan.table
    labels = {"seeds": tables.column(rows["seeds"], tables.whole)}
    sizes = [name for name in ("corpora", "speakers") if rows[name].nunique() > 1]
    if sizes:
        labels[sizes[0]] = tables.column(rows[sizes[0]], tables.whole)
    elif rows["size"].nunique() > 1:
        labels["test data"] = [f"× {size:g}" for size in rows["size"]]
    values = {
        "Power": tables.column(rows["power"].clip(1e-9, 1 - 1e-9), percent),
        "Detectable": tables.column(rows["detectable"]),
    }
    caption = (
        f"Larger studies of this design: the chance of finding a difference of {plan.difference:g} "
        f"in {plan.label}, and the difference found 4 times in 5."
    )
    table = tables.build("plan", caption, rows, labels, values, folded=True)
    return Section("plan", TITLE, [" ".join(plan.sentences), table])
