"""Each pair's order against each kind of variation."""

from dataclasses import replace

import pandas as pd

from depool_stats.reporting import tables
from depool_stats.reporting.abridging import ABRIDGED, abridged
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Omission, Points, Section, Table
from depool_stats.stats.ranking.result import Ranking
from depool_stats.stats.survival.changes import Kind
from depool_stats.stats.survival.result import Survival
from depool_stats.stats.wording.scope import risk
from depool_stats.stats.wording.survival import change_phrase
from depool_stats.text import listed

TITLE = "What survives"
_WORDS = {"better": "holds", "worse": "reverses", "equivalent": "equivalent"}


def section(found: Analysis) -> Section | Omission:
    survival = found.survival
    if survival is None or found.ranking is None:
        return Omission(TITLE, found.reasons.get("survival", "It needs a ranking of two or more."))
    blocks: list[Block] = [Points(survival.sentences)]
    if survival.variations["tested"].any() or survival.pairs["levels"].gt(1).any():
        blocks.append(_pairs(survival, found.ranking))
    blocks.append(Points(_scopes(found, survival.variations)))
    if len(survival.changes):
        blocks.append(_changes(survival.changes))
    return Section("survival", TITLE, blocks)


def with_half_the_data(survival: Survival) -> pd.DataFrame | None:
    """Each pair's `difference` in the halves, and whether it is `reversed`; None without halves."""
    changed = survival.changed
    halves = [change for change in changed.changes if change.kind == Kind.HALF_THE_DATA]
    return replace(changed, changes=halves).among(list(changed.names)) if halves else None


def _pairs(survival: Survival, ranking: Ranking) -> Table:
    pairs = abridged(survival.pairs, ranking)
    first = pairs[["a", "b"]].drop_duplicates().merge(ranking.pairs)
    values = {"A − B": tables.column(first["difference"])}
    drawn = survival.variations.set_index("variation")["drawn"]
    for variation, rows in pairs.groupby("variation", sort=False):
        values[f"Other {drawn[variation]}"] = [_outcome(row) for row in rows.to_dict("records")]
    caption = (
        "Does A stay ahead of B with other seeds, speakers, backbones and corpora? Each column "
        f"has its own scope, and its own {risk(ranking.alpha)} risk of a wrong verdict. The "
        f"ranking's verdicts cover {ranking.covers}."
        if ranking.measured
        else "No order can be tested."
    )
    if survival.pairs["levels"].gt(1).any():
        caption += " Fractions count the backbones or corpora in which A is ahead."
    if (halves := with_half_the_data(survival)) is not None:
        values["Half the data"] = tables.column(first[["a", "b"]].merge(halves)["difference"])
        caption += " The last column is A − B with half the training data, and only describes."
    if len(pairs) < len(survival.pairs):
        caption += f" {ABRIDGED}"
    return tables.build("survival", caption, pairs, first[["a", "b"]], values, marked=("holds",))


def _outcome(row: dict) -> str:
    word = "not shown" if row["verdict"] == "undecided" else _WORDS.get(row["verdict"], "")
    count = f"{row['ahead']:.0f}/{row['levels']:.0f}" if row["levels"] > 1 else ""
    return f"{word} ({count})" if word and count else word or count or tables.EMPTY


def _scopes(found: Analysis, variations: pd.DataFrame) -> list[str]:
    if found.fitted_once and not found.names("backbone"):
        variations = variations[variations["variation"] != "backbones"]
    untested, tested = variations[~variations["tested"]], variations[variations["tested"]]
    parts = [f"“Other {row.drawn}” covers {row.detail}." for row in tested.itertuples()]
    brought = untested["variation"].isin(["seeds", "speakers"])
    if brought.any() and "corpora" in set(tested["variation"]):
        names, untested = listed(list(untested["variation"][brought])), untested[~brought]
        parts.append(f"Other {names} have no column of their own: other corpora bring them.")
    for detail, same in untested.groupby("detail", sort=False)["variation"]:
        parts.append(f"Not tested with other {listed(list(same), last='or')}. {detail}")
    return parts


def _changes(rows: pd.DataFrame) -> Table:
    labels = {
        "change": list(map(change_phrase, rows["change"], rows["level"])),
        "leader": rows["winner"],
    }
    values = {
        column.replace("_", " ").capitalize(): tables.column(rows[column], tables.whole)
        for column in ("pairs_reversed", "verdicts_lost", "verdicts_gained")
    }
    caption = "What changes when a part of the study is left out, or the metric is another."
    return tables.build("changes", caption, rows, labels, values, folded=True)
