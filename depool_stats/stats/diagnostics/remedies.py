"""The paired effect of each variant of an architecture on collapse and on the score."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.stats.design.table import RunTable
from depool_stats.stats.effects.collapse import collapse_contrast
from depool_stats.stats.ranking.result import Ranking


def remedies(
    table: RunTable, ranking: Ranking, bases: Mapping[str, str], **options: Any
) -> pd.DataFrame:
    """A row for each variant in `bases`, which names the architecture that it varies.

    The score's columns are the ranking's own. `collapse_verdict` is `less`, `more` or `undecided`,
    with one risk for all variants together. The options are those of `collapse_model`.
    """
    from statsmodels.stats.multitest import multipletests

    if not bases:
        raise InputError("No architecture is named as a variant of another.")
    runs = table.runs.assign(collapsed=table.scores("collapsed"), diverged=table.diverged)
    counts = runs.groupby("architecture").agg(
        collapsed=("collapsed", "sum"), runs=("collapsed", "count"), diverged=("diverged", "sum")
    )
    rows = []
    for variant, base in bases.items():
        if {variant, base} <= set(counts.index):
            score = ranking.pair(variant, base)[["difference", "low", "high", "verdict"]]
            rows.append(
                {"variant": variant, "base": base}
                | counts.loc[variant].astype(int).to_dict()
                | counts.loc[base].astype(int).add_prefix("base_").to_dict()
                | _collapse_effect(table, runs, variant, base, options)
                | score.add_prefix("score_").to_dict()
            )
    if not rows:
        raise InputError("The study has no variant beside the architecture that it varies.")
    found = pd.DataFrame(rows)
    tested = found.pop("collapse_p").dropna()
    adjusted = multipletests(tested, method="holm")[1] if len(tested) else np.nan
    found["collapse_p_adjusted"] = pd.Series(adjusted, tested.index)
    direction = np.where(found["collapse_difference"] < 0, "less", "more")
    decided = found["collapse_p_adjusted"] < ranking.alpha
    return found.assign(collapse_verdict=np.where(decided, direction, "undecided"))


def _collapse_effect(
    table: RunTable, runs: pd.DataFrame, variant: str, base: str, options: dict[str, Any]
) -> dict[str, float]:
    effect = collapse_contrast(table, variant, base, **options)
    diverged = runs["diverged"] & runs["architecture"].isin([variant, base])
    if diverged.any():  # to diverge instead of collapsing is no cure: it must hold both ways
        broken = runs.assign(
            collapsed=runs["collapsed"].mask(diverged, 1),
            status=runs["status"].mask(diverged, "ok"),
        )
        other = collapse_contrast(replace(table, runs=broken), variant, base, **options)
        p = other.p if other.difference * effect.difference > 0 else 1.0
        effect = effect._replace(p=float(np.maximum(effect.p, p)))
    return {f"collapse_{name}": value for name, value in effect._asdict().items()}
