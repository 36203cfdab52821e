"""Each architecture's score and rank, and the verdict on each pair."""

import numpy as np

from depool_stats.reporting import cells, charts
from depool_stats.reporting.abridging import ABRIDGED, abridged
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Paragraph, Section, Table
from depool_stats.stats.ranking.result import Ranking
from depool_stats.text import listed

TITLE = "Ranking"


def section(found: Analysis) -> Section | Omission:
    ranking = found.ranking
    if ranking is None:
        return Omission(TITLE, found.reasons["ranking"])
    blocks: list[Block] = [Paragraph(" ".join([ranking.headline, ranking.guarantee]))]
    if ranking.notes:
        blocks.append(Paragraph(" ".join(ranking.notes)))
    if len(ranking.table) > 1:
        blocks += _figures(ranking)
    blocks.append(_ranks(ranking, "ranking"))
    if len(ranking.table) > 1:
        blocks.append(_pairs(ranking, "pairs"))
    if found.backbones is not None:
        blocks += [
            Paragraph(" ".join([found.backbones.headline, found.backbones.guarantee])),
            _ranks(found.backbones, "backbone-ranking"),
            _pairs(found.backbones, "backbone-pairs"),
        ]
    if found.within:
        blocks.append(_within(found))
    return Section("ranking", TITLE, blocks)


def _figures(ranking: Ranking) -> list[Figure]:
    rows = ranking.table.head(charts.MOST_ROWS)
    shown = f" The best {len(rows)} are shown." if len(rows) < len(ranking.table) else ""
    names, scores = rows[ranking.factor], rows[["estimate", "low", "high"]].to_numpy(float)
    if not ranking.measured:
        scores = scores * [1, np.nan, np.nan]
    bars = ", with 95% intervals. Pairs are compared directly, and may differ though bars overlap."
    by_score = Figure(
        "scores",
        f"Mean {ranking.label}{bars if ranking.measured else '. The order is descriptive.'}{shown}",
        lambda: charts.intervals(names, {"": scores}, "Mean score", _direction(ranking)),
    )
    if not ranking.measured:
        return [by_score]
    ranks = np.column_stack([np.arange(len(rows)) + 1, rows["rank_low"], rows["rank_high"]])
    by_rank = Figure(
        "ranks",
        "Each dot is the observed rank, and each bar the ranks that the data allow, at 95% for "
        f"all together. Any bar that reaches 1 could be the best.{shown}",
        lambda: charts.intervals(names, {"": ranks}, "Possible ranks", "Rank", scale="rank"),
    )
    return [by_rank, by_score]


def _direction(ranking: Ranking) -> str:
    better = "higher" if ranking.higher_is_better else "lower"
    return f"{cells.capital(ranking.label)} ({better} is better)"


def _ranks(ranking: Ranking, name: str) -> Table:
    rows = ranking.table.merge(ranking.runs, on=ranking.factor)
    label = cells.capital(ranking.label)
    values = {label: cells.text(rows["estimate"])}
    caption = f"{cells.capital(ranking.factor)}s by mean {ranking.label}, best first"
    if ranking.measured:
        values = {
            label: cells.with_interval(rows, "estimate"),
            "Possible ranks": cells.spans(rows["rank_low"], rows["rank_high"]),
            # Resampling cannot show that a chance is exactly 0 or 1.
            "Chance of best": cells.text(rows["p_best"].clip(1e-9, 1 - 1e-9), cells.percent),
        }
        if len(rows) == 1:
            del values["Possible ranks"], values["Chance of best"]
        caption += f", with 95% intervals over {ranking.covers}."
    else:
        caption += f". {ranking.guarantee}"
    if len(rows) > 1:
        values["Mean rank"] = cells.text(rows["mean_rank"], cells.two_places)
    values["Runs"] = cells.text(rows["runs"], cells.whole)
    for column in ("diverged", "failed", "missing"):
        if rows[column].any():
            values[column.capitalize()] = cells.text(rows[column], cells.whole)
    return cells.table(name, caption, rows, cells.names(rows, [ranking.factor]), values)


def _pairs(ranking: Ranking, name: str) -> Table:
    rows = abridged(ranking.pairs, ranking)
    values = {"A − B": cells.text(rows["difference"])}
    if ranking.measured:
        values = {
            "A − B": cells.with_interval(rows, "difference"),
            "Adjusted p": cells.text(rows["p_adjusted"], cells.p_value),
            "A is": list(rows["verdict"]),
            "Detectable": cells.text(rows["detectable"].where(rows["verdict"] == "undecided")),
        }
    caption = f"Every pair of {ranking.factor}s, by {ranking.label}. {ranking.guarantee}"
    if len(rows) < len(ranking.pairs):
        caption = f"Pairs of {ranking.factor}s, by {ranking.label}. {ABRIDGED} {ranking.guarantee}"
    if ranking.measured:
        caption += (
            f" Equivalent means within {ranking.margin:g}. A detectable difference would be found "
            "4 times in 5."
        )
    return cells.table(name, caption, rows, {"A": rows["a"], "B": rows["b"]}, values, folded=True)


def _within(found: Analysis) -> Table:
    rows = cells.stacked(
        ranking.table.assign(within=by, level=level)
        for (by, level), ranking in found.within.items()
    )
    rankings = found.within.values()
    labels = {
        "Within": [f"{by} {level}" for by, level in found.within],
        "Leader": [listed(cells.leaders(ranking.table), 4) for ranking in rankings],
    }
    if any(ranking.measured for ranking in rankings):
        labels["Could be the best"] = [
            listed(r.could_be_best) if len(r.could_be_best) < len(r.table) else "any"
            for r in rankings
        ]
    caption = "The ranking within each corpus and backbone. Exploratory."
    return cells.table("ranking-within", caption, rows, labels, {})
