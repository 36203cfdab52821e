"""Each architecture's score and rank, and the verdict on each pair."""

import numpy as np

from depool_stats.reporting import charts, tables
from depool_stats.reporting.abridging import ABRIDGED, abridged
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Paragraph, Section, Table
from depool_stats.stats.ranking.result import Ranking
from depool_stats.text import listed, percent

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
    return f"{tables.capital(ranking.label)} ({better} is better)"


def _ranks(ranking: Ranking, name: str) -> Table:
    rows = ranking.table.merge(ranking.runs, on=ranking.factor)
    label = tables.capital(ranking.label)
    values = {label: tables.column(rows["estimate"])}
    caption = f"{tables.capital(ranking.factor)}s by mean {ranking.label}, best first"
    if ranking.measured:
        values = {
            label: tables.with_interval(rows, "estimate"),
            "Possible ranks": list(map(_span, rows["rank_low"], rows["rank_high"])),
            # Resampling cannot show that a chance is exactly 0 or 1.
            "Chance of best": tables.column(rows["p_best"].clip(1e-9, 1 - 1e-9), percent),
        }
        if len(rows) == 1:
            del values["Possible ranks"], values["Chance of best"]
        caption += f", with 95% intervals over {ranking.covers}."
    else:
        caption += f". {ranking.guarantee}"
    if len(rows) > 1:
        values["Mean rank"] = tables.column(rows["mean_rank"], tables.two_places)
    values["Runs"] = tables.column(rows["runs"], tables.whole)
    for column in ("diverged", "failed", "missing"):
        if rows[column].any():
            values[column.capitalize()] = tables.column(rows[column], tables.whole)
    return tables.build(name, caption, rows, rows[[ranking.factor]], values)


def _span(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}–{high}"


def _pairs(ranking: Ranking, name: str) -> Table:
    rows = abridged(ranking.pairs, ranking)
    values = {"A − B": tables.column(rows["difference"])}
    if ranking.measured:
        values = {
            "A − B": tables.with_interval(rows, "difference"),
            "Adjusted p": tables.column(rows["p_adjusted"], tables.p_value),
            "A is": list(rows["verdict"]),
            "Detectable": tables.column(rows["detectable"].where(rows["verdict"] == "undecided")),
        }
    caption = f"Every pair of {ranking.factor}s, by {ranking.label}. {ranking.guarantee}"
    if len(rows) < len(ranking.pairs):
        caption = f"Pairs of {ranking.factor}s, by {ranking.label}. {ABRIDGED} {ranking.guarantee}"
    if ranking.measured and ranking.margin is not None:
        caption += f" Equivalent means within {ranking.margin:g}."
    if ranking.measured:
        caption += " A detectable difference would be found 4 times in 5."
    return tables.build(name, caption, rows, rows[["a", "b"]], values, folded=True)


def _leaders(ranking: Ranking) -> list[str]:
    """The best, with any that tie with it."""
    scores = ranking.table["estimate"]
    return list(ranking.table[ranking.factor][np.isclose(scores, scores.iloc[0])])


def _within(found: Analysis) -> Table:
    rows = tables.stacked(
        ranking.table.assign(within=by, level=level)
        for (by, level), ranking in found.within.items()
    )
    rankings = found.within.values()
    labels = {
        "within": [f"{by} {level}" for by, level in found.within],
        "leader": [listed(_leaders(ranking), 4) for ranking in rankings],
    }
    if any(ranking.measured for ranking in rankings):
        labels["could be the best"] = [
            listed(r.could_be_best) if len(r.could_be_best) < len(r.table) else "any"
            for r in rankings
        ]
    caption = "The ranking within each corpus and backbone. Exploratory."
    return tables.build("ranking-within", caption, rows, labels, {})
