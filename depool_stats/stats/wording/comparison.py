"""The sentences about one pair."""

from math import isclose
from typing import TYPE_CHECKING

import pandas as pd

from depool_stats.stats.design.grid import OTHER
from depool_stats.stats.wording.survival import change_phrase
from depool_stats.text import listed, number

if TYPE_CHECKING:
    from depool_stats.stats.ranking.result import Ranking


def sentences(
    ranking: "Ranking", a: str, b: str, variations: pd.DataFrame, changes: pd.DataFrame
) -> list[str]:
    """`variations` and `changes` are the pair's rows of `survival`, about `a`."""
    pair, means = ranking.pair(a, b), ranking.table.set_index(ranking.factor)["estimate"]
    said = [ranking.sentence(a, b)]
    if a in means and b in means:
        # A pair that shares other cells than the whole table does has other means too.
        same = isclose(means[a] - means[b], pair["difference"], abs_tol=1e-6 * abs(means[a]))
        if same and not {a, b} & set(ranking.never_finished):
            said.append(f"Mean {ranking.label}: {a} {number(means[a])}, {b} {number(means[b])}.")
        if ranking.chance_warning:
            said.insert(0, ranking.chance_warning)
        if pd.notna(pair["detectable"]):
            said.append(ranking.guarantee)
        said += _other_strata(ranking, variations, a, b)
    else:
        said.append(
            f"Chance is {number(pair['chance'])}: the best score of an answer that ignores the "
            f"speaker. The verdict allows for testing every {ranking.factor} against it, and "
            f"covers {ranking.covers}."
        )
    reversals = changes[changes["reversed"].astype(bool)]
    if ways := list(map(change_phrase, reversals["change"], reversals["level"])):
        said.append(f"The means change order {listed(ways, 6)}.")
    return [*said, *ranking.notes]


def _other_strata(ranking: "Ranking", variations: pd.DataFrame, a: str, b: str) -> list[str]:
    row = variations.set_index("variation").loc[f"{OTHER[ranking.factor]}s"]
    if not row["levels"] >= 2:
        return []
    leader, count = (a, row["ahead"]) if row["ahead"] >= row["behind"] else (b, row["behind"])
    text = f"{leader} is ahead with {count:.0f} of the {row['levels']:.0f} {row.name}"
    verdict = ranking.pair(a, b)["verdict"]
    if row["verdict"] == "untested" or verdict not in ("better", "worse"):
        return [f"{text}."]
    holds = "should" if row["verdict"] == verdict else "is not shown to"
    return [f"{text}; the verdict {holds} carry over to others."]
