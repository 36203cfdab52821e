"""Each architecture's score and rank, and the verdict on each pair."""

import numpy as np
import pandas as pd

from depool_stats.reporting import charts, tables
from depool_stats.reporting.abridging import ABRIDGED, abridged
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Section, Table
from depool_stats.reporting.sections import chance
from depool_stats.stats.ranking.result import Ranking, turned
from depool_stats.text import listed, percent

TITLE = "Ranking"


def section(found: Analysis) -> Section | Omission:
    ranking = found.ranking
    if ranking is None:
        return Omission(TITLE, found.reasons["ranking"])
    blocks: list[Block] = [_opening(found, ranking)]
    if notes := [*_folds(found), *ranking.notes]:
        blocks.append(" ".join(notes))
    if len(ranking.table) > 1:
        blocks += _figures(found, ranking)
    blocks += _tables(found, ranking, "")
    if found.backbones is not None:
        blocks += [_opening(found, found.backbones), *_tables(found, found.backbones, "backbone-")]
    if found.within:
        blocks.append(_within(found, ranking))
    return Section("ranking", TITLE, blocks)


def headline(found: Analysis, ranking: Ranking) -> str:
    """Of the architectures or the backbones."""
    return ranking.headline if _compared(found, ranking) else chance.verdict(found, ranking)


def inside_margin(pairs: pd.DataFrame, ranking: Ranking) -> pd.Series:
    """For each pair: whether it is decided, and its gap is known to be under the margin."""
    small = np.maximum(-pairs["low"], pairs["high"]) < (ranking.margin or 0)
    return pairs["verdict"].isin(["better", "worse"]) & small


def _compared(found: Analysis, ranking: Ranking) -> bool:
    """Whether the report sets these systems against each other, and not only against chance."""
    return ranking.chance is None or (found.has_leader(ranking) and not found.only_chance)


def _has_ranks(found: Analysis, ranking: Ranking) -> bool:
    """Possible ranks need a test of every pair."""
    count = len(ranking.table)
    every_pair = count > 1 and len(ranking.pairs) == count * (count - 1) // 2
    return ranking.measured and every_pair and _compared(found, ranking)


def _opening(found: Analysis, ranking: Ranking) -> str:
    after = ranking.guarantee if _compared(found, ranking) else "No order is given."
    return f"{headline(found, ranking)} {after}"


def _folds(found: Analysis) -> list[str]:
    if not found.table.both_folds:
        return []
    runs = "runs.csv" if found.results.study else "the table of runs"
    return [f"Scores are over both held-out folds; {runs} and collapse are of the test fold alone."]


def _figures(found: Analysis, ranking: Ranking) -> list[Figure]:
    rows = found.in_order(ranking.table, ranking).head(charts.MOST_ROWS)
    shown = f" The first {len(rows)} are shown." if len(rows) < len(ranking.table) else ""
    names, scores = rows[ranking.factor], rows[["estimate", "low", "high"]].to_numpy(float)
    bars = f", with {found.confidence} intervals."
    if not ranking.measured:
        scores, bars = scores * [1, np.nan, np.nan], ". The order is descriptive."
    elif _compared(found, ranking):
        bars += " Pairs are compared directly, and may differ though bars overlap."
    by_score = Figure(
        "scores",
        f"Mean {ranking.label}{bars}{shown}",
        lambda: charts.intervals(names, {"": scores}, "Mean score", _direction(ranking)),
    )
    if not _has_ranks(found, ranking):
        return [by_score]
    ranks = np.column_stack([np.arange(len(rows)) + 1, rows["rank_low"], rows["rank_high"]])
    by_rank = Figure(
        "ranks",
        "Each dot is the observed rank, and each bar the ranks that the data allow, at "
        f"{found.confidence} for all together. Any bar that reaches 1 could be the best.{shown}",
        lambda: charts.intervals(names, {"": ranks}, "Possible ranks", "Rank", scale="rank"),
    )
    return [by_rank, by_score]


def _direction(ranking: Ranking) -> str:
    better = "higher" if ranking.higher_is_better else "lower"
    return f"{tables.capital(ranking.label)} ({better} is better)"


def _tables(found: Analysis, ranking: Ranking, prefix: str) -> list[Table]:
    ranks = _ranks(found, ranking, f"{prefix}ranking")
    if len(ranking.table) == 1 or not _compared(found, ranking):
        return [ranks]
    return [ranks, _pairs(ranking, f"{prefix}pairs")]


def _ranks(found: Analysis, ranking: Ranking, name: str) -> Table:
    rows = found.in_order(ranking.table.merge(ranking.runs, on=ranking.factor), ranking)
    label, factor = tables.capital(ranking.label), ranking.factor
    values = {label: tables.column(rows["estimate"])}
    caption = f"{tables.capital(factor)}s by mean {ranking.label}, best first"
    if ranking.cycle or not (ranking.leaders and ranking.follows_means):
        caption = f"Mean {ranking.label} of each {factor}, which does not give their order"
    if not found.has_leader(ranking):
        caption = f"Mean {ranking.label} of each {factor}, in the study's own order"
        rows = rows.drop(columns=["mean_rank", "rank_low", "rank_high", "p_best"])
    if ranking.measured:
        values[label] = tables.with_interval(rows, "estimate")
        caption += f", with {found.confidence} intervals over {ranking.covers}."
    else:
        caption += f". {ranking.guarantee}"
    if _has_ranks(found, ranking):
        values["Possible ranks"] = list(map(_span, rows["rank_low"], rows["rank_high"]))
        if rows["p_best"].notna().any():
            # Resampling cannot show that a chance is exactly 0 or 1.
            values["Chance of best"] = tables.column(rows["p_best"].clip(1e-9, 1 - 1e-9), percent)
    elif ranking.measured and ranking.against is not None and found.has_leader(ranking):
        verdicts = _facing_reference(ranking).set_index("a")["verdict"]
        values[f"Against {ranking.against}"] = list(rows[factor].map(verdicts).fillna("reference"))
    if len(rows) > 1 and "mean_rank" in rows:
        values["Mean rank"] = tables.column(rows["mean_rank"], tables.two_places)
    values["Runs"] = tables.column(rows["runs"], tables.whole)
    for column in ("diverged", "failed", "missing"):
        if rows[column].any():
            values[column.capitalize()] = tables.column(rows[column], tables.whole)
    return tables.build(name, caption, rows, rows[[ranking.factor]], values)


def _span(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}–{high}"


def _facing_reference(ranking: Ranking) -> pd.DataFrame:
    """The pairs, each with the reference as `b`."""
    pairs = ranking.pairs
    first = pairs["a"] == ranking.against
    return pd.concat([pairs[~first], turned(pairs[first])], ignore_index=True)


def _pairs(ranking: Ranking, name: str) -> Table:
    if ranking.against is None:
        rows, what = abridged(ranking.pairs, ranking), f"Every pair of {ranking.factor}s"
    else:
        rows, what = _facing_reference(ranking), f"Each {ranking.factor} against {ranking.against}"
    values = {"A − B": tables.column(rows["difference"])}
    narrower = rows["narrower_verdict"] != "undecided"
    if ranking.measured:
        verdicts = rows["verdict"]
        values = {
            "A − B": tables.with_interval(rows, "difference"),
            "Adjusted p": tables.column(rows["p_adjusted"], tables.p_value),
            "A is": list(verdicts.mask(inside_margin(rows, ranking), verdicts + ", inside margin")),
            "Detectable": tables.column(rows["detectable"].where(verdicts == "undecided")),
        }
    caption = f"{what}, by {ranking.label}. {ranking.guarantee}"
    if len(rows) < len(ranking.pairs):
        caption = f"Pairs of {ranking.factor}s, by {ranking.label}. {ABRIDGED} {ranking.guarantee}"
    if ranking.measured and ranking.margin is not None:
        caption += f" The margin is {ranking.margin:g}: equivalent means within it."
    if ranking.measured and rows["verdict"].eq("undecided").any():
        caption += " A detectable difference would be found 4 times in 5."
    if narrower.any():
        scopes = rows["narrower_covers"][narrower].unique()
        keys = {covers: f"({key})" for key, covers in enumerate(scopes, 1)}
        cells = rows["narrower_verdict"] + " " + rows["narrower_covers"].map(keys)
        values["Narrower scope"] = list(cells.where(narrower, tables.EMPTY))
        each = "; ".join(f"{key} {covers}" for covers, key in keys.items())
        caption += f" The last column is no verdict of this study, and covers only {each}."
    return tables.build(name, caption, rows, rows[["a", "b"]], values, folded=True)


def _leaders(ranking: Ranking) -> list[str]:
    """The best, with any that tie with it."""
    if ranking.beats_chance == []:
        return ["none shown to beat chance"]
    return ranking.leaders or ["none"]


def _contenders(ranking: Ranking) -> str:
    if ranking.beats_chance == []:
        return tables.EMPTY
    names = ranking.could_be_best
    return listed(names) if len(names) < len(ranking.table) else "any"


def _within(found: Analysis, whole: Ranking) -> Table:
    rows = tables.stacked(
        ranking.table.assign(within=by, level=level)
        for (by, level), ranking in found.within.items()
    )
    rankings = found.within.values()
    labels = {
        "within": [f"{by} {level}" for by, level in found.within],
        "leader": [listed(_leaders(ranking), 4) for ranking in rankings],
    }
    if any(ranking.measured for ranking in rankings) and whole.against is None:
        labels["could be the best"] = list(map(_contenders, rankings))
    caption = "The ranking within each corpus and backbone. Exploratory."
    return tables.build("ranking-within", caption, rows, labels, {})
