"""Which systems do better than an answer that ignores the speaker."""

from depool_stats.metrics.names import metric_label, metric_named
from depool_stats.reporting import tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Omission, Section, Table
from depool_stats.stats.ranking.result import Ranking
from depool_stats.text import listed

TITLE = "Against chance"
_UNTESTED = (
    "It takes two classes, several runs that allow a verdict and, for most metrics, each "
    "speaker's prediction."
)


def section(found: Analysis) -> Section | Omission:
    ranking = found.ranking
    if ranking is None:
        return Omission(TITLE, found.reasons.get("ranking", _UNTESTED))
    if ranking.chance is None:
        return Omission(TITLE, ranking.chance_warning or _UNTESTED)
    blocks: list[Block] = [verdict(found, ranking), _table(found, ranking, "chance")]
    if (backbones := found.backbones) is not None and backbones.chance is not None:
        blocks += [
            verdict(found, backbones),
            _table(found, backbones, "backbone-chance"),
        ]
    return Section("chance", TITLE, blocks)


def verdict(found: Analysis, ranking: Ranking) -> str:
    """Who beats chance, among the architectures or the backbones; empty if that is untested."""
    if ranking.chance is None:
        return ""
    winners, scope = ranking.beats_chance or [], ranking.scope
    if not winners:
        others = [each for each in (found.ranking, found.backbones) if each is not None]
        if ranking is found.ranking and not any(each.beats_chance for each in others):
            return ranking.headline
        averaged = f", averaged over the {scope.stratum}s," if scope.strata > 1 else ""
        return f"No {ranking.factor}{averaged} is shown to beat chance."
    rest = [name for name in ranking.table[ranking.factor] if name not in winners]
    who = listed(winners, 5)
    if len(winners) > 1 and not rest:
        who = f"{'Both' if len(winners) == 2 else f'All {len(winners)}'} {ranking.factor}s"
    text = f"{who} {'beat' if len(winners) > 1 else 'beats'} chance"
    if (tested := ranking.chance["metric"].iloc[0]) != ranking.metric:
        text += f" in {metric_label(tested)}"
    if not scope.predicted and metric_named(tested).coin_toss_is_binary:
        text += ", if there are two classes"
    if rest:
        text += f"; {listed(rest, 5)} {'are' if len(rest) > 1 else 'is'} not shown to"
    return f"{text}."


def _table(found: Analysis, ranking: Ranking, name: str) -> Table:
    assert ranking.chance is not None
    rows = found.in_order(ranking.chance, ranking)
    tested = rows["metric"].iloc[0]
    values = {
        "Chance": tables.column(rows["chance"]),
        "Score − chance": tables.with_interval(rows, "difference"),
        "Adjusted p": tables.column(rows["p_adjusted"], tables.p_value),
        "Against chance": list(rows["verdict"]),
    }
    caption = (
        f"Each {ranking.factor}'s {metric_label(tested)} against the best answer that ignores the "
        f"speaker. The {found.confidence} intervals hold together, with a "
        f"{found.risk} risk of their own, over {ranking.covers}."
    )
    if tested != ranking.metric:
        caption += f" One answer for all is perfect in {ranking.label}, so that cannot be tested."
    return tables.build(name, caption, rows, rows[[ranking.factor]], values, marked=("better",))
