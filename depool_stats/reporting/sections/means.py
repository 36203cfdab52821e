"""Every metric by architecture, by backbone and by cell."""

import pandas as pd

from depool_stats.metrics.names import metric_label
from depool_stats.reporting import tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Omission, Section, Table

TITLE = "All metrics"


def section(found: Analysis) -> Section | Omission:
    if not found.means:
        return Omission(TITLE, found.reasons["ranking"])
    return Section("means", TITLE, [_means(found, by, rows) for by, rows in found.means.items()])


def _means(found: Analysis, by: str, rows: pd.DataFrame) -> Table:
    keys = [key for key in ("corpus", "backbone", "architecture") if key in rows]
    order = {key: {level: n for n, level in enumerate(found.levels(key))} for key in keys}
    lines = rows[keys].drop_duplicates()
    lines = lines.sort_values(keys, key=lambda column: column.map(order[column.name]))
    values = {
        tables.capital(metric_label(str(metric))): tables.with_interval(
            lines.merge(part, how="left"), "estimate"
        )
        for metric, part in rows.groupby("metric", sort=False)
    }
    caption = f"Means by {by}"
    if rows["low"].notna().any():
        caption += f", each with its own {found.confidence} interval."
        if not found.only_chance:
            caption += " Compare systems by the ranking's pairs."
    elif found.table.design.chosen_on_test:
        caption += ". The epochs were chosen on the test speakers, so the scores are optimistic."
    elif found.table.design.leaked:
        caption += ". Groups were on two sides of a split, so the scores are too high."
    else:
        caption += ". There are too few runs for intervals."
    folded = by == "cell" and len(found.means) > 1
    return tables.build(f"means-by-{by}", caption, rows, lines[keys], values, folded)
