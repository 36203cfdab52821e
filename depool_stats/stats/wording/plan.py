"""The sentences that say what to run next."""

from typing import TYPE_CHECKING

import numpy as np

from depool_stats.stats.uncertainty.intervals import POWER
from depool_stats.text import counted, number

if TYPE_CHECKING:
    from depool_stats.stats.power.result import Plan


def headline(plan: "Plan") -> str:
    often = "over 99%" if plan.power > 0.99 else f"{max(plan.power, 0.01):.0%}"
    found = f"would find a difference of {plan.difference:g} in {plan.label} {often} of the time"
    if plan.power >= POWER:
        return f"This study is large enough: it {found}."
    if plan.seeds_needed:
        other = f", or use {_larger(plan)}" if plan.size_needed else ""
        advice = f"To find it 4 times in 5, run {plan.seeds_needed:,} seeds{other}."
    elif plan.size_needed:
        advice = "" if np.isnan(plan.detectable_limit) else "More seeds alone cannot get there. "
        advice += f"To find it 4 times in 5 takes about {_larger(plan)}."
    else:
        advice = "More seeds cannot help: no study of a practical size finds it 4 times in 5."
    return f"This study {found}. {advice}"


def details(plan: "Plan", most_seeds: int) -> list[str]:
    reach = (
        f"With {counted(plan.seeds, 'seed')}, it finds {number(plan.detectable)} four times in five"
    )
    if not np.isnan(plan.detectable_limit):
        reach += f"; with {max(plan.seeds, most_seeds):,}, {number(plan.detectable_limit)}"
    return [f"{reach}.", *_rare_collapse(plan), *plan.notes]


def _rare_collapse(plan: "Plan") -> list[str]:
    """Why power can fall as the sample grows: lucky estimates no longer clear the floor."""
    falls = plan.table.groupby("seeds")["power"].diff() < -0.005
    if not falls.any():
        return []
    return [
        f"With {counted(plan.table['seeds'][falls].max(), 'seed')}, a collapse too rare to "
        "have shown could explain such a difference, so a larger sample alone does not help."
    ]


def _larger(plan: "Plan") -> str:
    more = f"{plan.size_needed:g} times as many"
    if plan.corpora_needed:
        more = f"{plan.corpora_needed:,} corpora"
    elif plan.speakers_needed:
        more = f"{plan.speakers_needed:,} tested speakers ({more})"
    else:
        more = f"{more} samples"
    return f"{more} with {counted(plan.seeds_with_size or plan.seeds, 'seed')}"
