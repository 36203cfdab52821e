"""How the models treat each subgroup of speakers, as far as a report may show it."""

import pandas as pd

from depool_stats.metrics.scoring import DEFAULT_THRESHOLD
from depool_stats.results.bundle import Results
from depool_stats.stats.diagnostics.disclosure import safe_groups


def subgroup_rates(
    results: Results, members: pd.DataFrame, who: pd.DataFrame, alpha: float
) -> pd.DataFrame:
    """Sensitivity and specificity of each architecture in each group of `members`.

    A speaker counts once, by the share of runs that got them right, however many tested them.
    `who` names each speaker's `person`, who counts once too, by the mean of those shares.
    """
    from statsmodels.stats.proportion import proportion_confint

    if results.predictions is None:
        return pd.DataFrame()
    tested = results.predictions.dropna(subset="probability")
    called = tested["probability"] > tested.get("threshold", DEFAULT_THRESHOLD)
    speaker = ["corpus", "architecture", "speaker", "label"]
    right = (called == (tested["label"] == 1)).rename("right")
    right = right.groupby([tested[name] for name in speaker], sort=False).mean()
    group = ["corpus", "architecture", "attribute", "group"]
    everyone = right.reset_index().merge(who)
    joined = members.merge(everyone, on=["corpus", "speaker"])
    if joined.empty:
        return pd.DataFrame()
    joined["sensitivity"] = joined["right"].where(joined["label"] == 1)
    joined["specificity"] = joined["right"].where(joined["label"] != 1)
    people = joined.groupby([*group, "person"], sort=False)
    groups = people[["sensitivity", "specificity"]].mean().groupby(group, sort=False)
    table = pd.DataFrame()
    for label, rate, speakers in [(1, "sensitivity", "positives"), (0, "specificity", "negatives")]:
        counts = groups[rate].count()
        shown = counts.index.isin(_shown(everyone, joined, label)) | (counts == 0)
        table[speakers], table[rate] = counts.where(shown), groups[rate].mean().where(shown)
        limits = proportion_confint(table[rate] * counts, counts.clip(1), alpha, method="wilson")
        table[f"{rate}_low"], table[f"{rate}_high"] = limits
    return table[table[["sensitivity", "specificity"]].notna().any(axis=1)].reset_index()


def _shown(tested: pd.DataFrame, joined: pd.DataFrame, label: int) -> list[tuple[str, ...]]:
    """Each (corpus, architecture, attribute, group) whose speakers of one class may be shown."""
    cell, shown = ["corpus", "architecture"], []
    everyone = tested[tested["label"] == label].groupby(cell)
    for key, rows in joined[joined["label"] == label].groupby(cell):
        attributes: dict[str, dict[str, set[str]]] = {}
        for attribute, group, speaker in rows[["attribute", "group", "speaker"]].to_numpy():
            attributes.setdefault(attribute, {}).setdefault(group, set()).add(speaker)
        people = dict(everyone.get_group(key)[["speaker", "person"]].to_numpy())
        shown += [(*key, *safe) for safe in safe_groups(set(people), attributes, people)]
    return shown
