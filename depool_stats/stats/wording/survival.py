"""The sentences that say what survives each kind of variation and change."""

from typing import TYPE_CHECKING

from depool_stats.metrics.names import metric_label
from depool_stats.text import counted, listed

if TYPE_CHECKING:
    from depool_stats.stats.survival.result import Survival

CHOSEN_ON_TEST = "The epochs were chosen on the test speakers."
NEEDS_RUNS = "It takes several runs a cell."
NEEDS_SPEAKERS = "It takes per-speaker predictions, or runs on several splits."


def too_few(least: int, count: int, *noun: str) -> str:
    return f"It takes {least} or more; the study has {counted(count, *noun)}."


def change_phrase(kind: str, level: str) -> str:
    """One row of `Survival.changes`, such as "by F1" or "without wavlm"."""
    if kind == "metric":
        return f"by {metric_label(level)}"
    return f"without {level}" if level else kind


def sentences(found: "Survival") -> list[str]:
    if found.pairs.empty:
        return _hidden_collapse(found)
    if found.nothing_learnt:
        return [
            "Nothing is shown to beat chance, so there is no lead to test.",
            *_hidden_collapse(found),
        ]
    return [_orders(found), *_changes(found), *_smaller(found), *_hidden_collapse(found)]


def _orders(found: "Survival") -> str:
    """How many of the ranking's verdicts hold. What holds only more narrowly is not said."""
    tested = found.variations.loc[found.variations["tested"]].set_index("variation")["drawn"]
    if tested.empty:
        return "The design cannot test any order against any kind of variation."
    if found.decided.empty:
        return "The ranking shows no order."
    rows = found.pairs.merge(found.decided)
    holds = (rows["verdict"] == "better").groupby(rows["variation"]).sum()
    counts = listed(
        [f"{holds[name] or 'none'} with other {drawn}" for name, drawn in tested.items()]
    )
    orders = counted(len(found.decided), "order")
    return f"Of the {orders} that the ranking shows, these hold: {counts}."


def _changes(found: "Survival") -> list[str]:
    if found.winner is None:
        return [f"No {found.factor} leads, so there is no lead to test."]
    said = []
    for kind, rows in found.changes.groupby("change", sort=False):
        upsets = rows[~rows["same_winner"]]
        cases = [f"{row.winner} {change_phrase(kind, row.level)}" for row in upsets.itertuples()]
        if cases:
            said.append(f"The lead passes from {found.winner} to {listed(cases, 4)}.")
        elif kind == "metric":
            said.append(f"{found.winner} still leads by every other metric.")
        else:
            every = kind.replace(" ", " any one ") if rows["level"].any() else kind
            said.append(f"{found.winner} still leads {every}.")
    return said


def _smaller(found: "Survival") -> list[str]:
    shares = [
        f"{row.other_winner:.0%} of the {row.studies} studies with {row.design}"
        for row in found.smaller_studies.itertuples()
    ]
    text = f"Of the smaller studies inside this one, another {found.factor} leads in "
    return [f"{text}{listed(shares)}."] if shares else []


def _hidden_collapse(found: "Survival") -> list[str]:
    hidden = found.collapse_free[found.collapse_free["looks_free"] > 0]
    if hidden.empty:
        return []
    hidden = hidden[hidden["design"] == hidden["design"].iloc[0]]
    worst = hidden.iloc[hidden["looks_free"].argmax()]
    return [
        f"{worst[found.factor]} collapsed in {worst['collapsed']} of {worst['runs']} runs, yet "
        f"looks collapse-free in {worst['looks_free']:.0%} of the studies with {worst['design']}."
    ]
