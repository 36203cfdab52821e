"""What choosing the epoch on the test speakers adds."""

from depool_stats.metrics.names import metric_label, metric_named
from depool_stats.reporting import tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Omission, Section
from depool_stats.stats.diagnostics.optimism import Optimism
from depool_stats.text import listed, number

TITLE = "Optimism"


def section(found: Analysis) -> Section | Omission:
    optimism = found.optimism
    if optimism is None:
        return Omission(TITLE, found.reasons.get("optimism", "It needs scores."))
    rows, last = optimism.table, optimism.fair_epoch == "last"
    opening = (
        "This sweep kept each run's best epoch on the test speakers. Against the last epoch:"
        if last
        else "Keeping each run's best epoch on the test speakers, as the DEPOOL paper does, would "
        "flatter the scores."
    )
    sentences = [sentence(found, optimism, metric) for metric in rows["metric"].unique()]
    if found.table.both_folds:
        opening += " These are of the test fold alone, so their order may not be the ranking's."
    values = {
        "Last epoch" if last else "Chosen on validation": tables.column(rows["fair"]),
        "Chosen on test": tables.column(rows["peeked"]),
        "Gain": tables.with_interval(rows, "gain"),
    }
    if rows["architecture"].nunique() > 1 and not found.nothing_learnt:
        values["Rank"] = tables.column(rows["fair_rank"], tables.one_place)
        values["Rank on test"] = tables.column(rows["peeked_rank"], tables.one_place)
    caption = "Mean scores on the test fold, by whose speakers chose the epoch."
    if rows["low"].notna().any():
        caption += f" Each gain has its own {found.confidence} interval."
    labels = {"metric": rows["metric"].map(metric_label), "architecture": rows["architecture"]}
    table = tables.build("optimism", caption, rows, labels, values)
    return Section("optimism", TITLE, [" ".join([opening, *sentences]), table])


def sentence(found: Analysis, optimism: Optimism, metric: str) -> str:
    gains = optimism.table.loc[optimism.table["metric"] == metric, "gain"]
    size = " to ".join(dict.fromkeys([number(gains.min()), number(gains.max())]))
    moves = "gains" if metric_named(metric).higher_is_better else "falls by"
    text = f"{tables.capital(metric_label(metric))} {moves} {size}"
    if len(gains) == 1 or found.nothing_learnt:
        return f"{text}."
    fair, peeked = (optimism.leaders(metric, score) for score in ("fair", "peeked"))
    if set(fair) == set(peeked):
        return f"{text}, and the lead stays with {listed(fair, 4)}."
    if set(fair) < set(peeked):
        return f"{text}, and the lead of {listed(fair, 4)} becomes a tie."
    return f"{text}, and the lead passes from {listed(fair, 4)} to {listed(peeked, 4)}."
