"""Is under-trained routing (a pooling's attention or clustering) to blame for collapse?

If so, it stands still in the runs that collapse, and only in those.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from depool_stats.results.schema import RUN_KEY
from depool_stats.stats.diagnostics.causes import FLAT_SPREAD, WORKING_BALANCED_ACCURACY

Answer = Literal["consistent", "moved", "not specific", "no comparison", "too few"]

STILL_ENTROPY = 0.05
FEWEST_RUNS = 3
_COUNTS = ["collapsed", "collapsed_still", "working", "working_still"]


@dataclass(frozen=True)
class Routing:
    """`table` has a row for each architecture that routes and collapsed, with its variants' runs.

    `plain_runs` and `plain_collapsed` count the runs of architectures without routing.
    """

    table: pd.DataFrame
    plain_runs: int
    plain_collapsed: int


def routing(runs: pd.DataFrame, epochs: pd.DataFrame, bases: Mapping[str, str]) -> Routing:
    """Count the collapsed and the working runs whose routing entropy hardly moved in training.

    `bases` names the architecture that each variant varies.
    """
    entropy = epochs.sort_values("epoch").groupby(RUN_KEY)["routing_entropy"]
    paths = entropy.agg(["min", "max", "last"]).astype(float).reset_index()
    key = [*RUN_KEY, "epoch"]
    known = runs.loc[runs["collapsed"].notna(), [*key, "collapsed", "balanced_accuracy"]]
    traced = known.merge(paths, on=RUN_KEY).merge(epochs[[*key, "spread"]], on=key)
    fell, routes = traced["collapsed"].eq(1), traced["last"].notna()
    # A flat output that happens to straddle the threshold has not collapsed, yet does not work.
    works = traced["balanced_accuracy"].ge(WORKING_BALANCED_ACCURACY)
    works &= ~fell & traced["spread"].ge(FLAT_SPREAD)
    still = traced["max"] - traced["min"] < STILL_ENTROPY
    counts = dict(zip(_COUNTS, [fell, fell & still, works, works & still], strict=True))
    entropies = {
        "collapsed_entropy": traced["last"].where(fell),
        "working_entropy": traced["last"].where(works),
    }
    family = traced["architecture"].map(lambda name: bases.get(name, name))
    table = (
        pd.DataFrame({"architecture": family, **counts, **entropies})[routes]
        .groupby("architecture", sort=False)
        .agg(dict.fromkeys(counts, "sum") | dict.fromkeys(entropies, "median"))
        .query("collapsed > 0")
        .reset_index()
    )
    table["answer"] = [_answer(*row) for row in table[_COUNTS].to_numpy(int)]
    return Routing(table, int((~routes).sum()), int((fell & ~routes).sum()))


def _answer(collapsed: int, collapsed_still: int, working: int, working_still: int) -> Answer:
    if collapsed < FEWEST_RUNS:
        return "too few"
    if collapsed_still <= collapsed / 2:
        return "moved"
    if working < FEWEST_RUNS:
        return "no comparison"
    return "consistent" if working_still <= working / 3 else "not specific"
