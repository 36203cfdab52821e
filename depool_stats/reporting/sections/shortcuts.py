"""Whether the label can be told without listening, and the scores of each subgroup."""

import pandas as pd

from depool_stats.reporting import tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Omission, Section, Table
from depool_stats.text import listed

TITLE = "Shortcuts"


def section(found: Analysis) -> Section | Omission:
    if found.shortcuts is None:
        return Omission(TITLE, found.reasons["shortcuts"])
    rows, subgroups = found.shortcuts.predictors, found.shortcuts.subgroups
    grouped = found.shortcuts.grouped
    tried = listed(list(rows["attribute"].unique()), last="or")
    text = warning(found) or (
        f"The label is not shown to follow from {tried} alone. Few speakers can hide a weak link."
    )
    values = {
        "Positive when": list(rows["positive_when"]),
        "Groups" if grouped else "Speakers": tables.column(rows["speakers"], tables.whole),
        "AUC alone": tables.with_interval(rows, "auc", tables.two_places),
        "Adjusted p": tables.column(rows["p_adjusted"], tables.p_value),
        "Shortcut": ["yes" if shortcut else "not shown" for shortcut in rows["shortcut"]],
    }
    caption = (
        "How well each attribute alone predicts the label; 0.5 is chance. Each interval is a "
        f"{found.confidence} one for its row, and p allows for everything tried."
    )
    if grouped:
        caption += " One speaker, drawn at random, stands for each group."
    labels = rows[[*found.varying("corpus"), "attribute"]]
    blocks: list[Block] = [
        text,
        tables.build("shortcuts", caption, rows, labels, values, marked=("yes",)),
    ]
    if len(subgroups):
        best = found.levels("architecture")[0]
        own = subgroups["architecture"] == best
        if own.any():
            blocks.append(_subgroups(found, subgroups[own], "subgroups", best))
        if not own.all():
            blocks.append(_subgroups(found, subgroups, "subgroups-all", ""))
    return Section("shortcuts", TITLE, blocks)


def warning(found: Analysis) -> str:
    """Empty where no attribute is shown to predict the label."""
    if found.shortcuts is None:
        return ""
    rows = found.shortcuts.predictors
    rows, each, sentences = rows[rows["shortcut"]], [], []
    for attribute, part in rows[rows["auc"] < 1].groupby("attribute", sort=False):
        where = " in " + part["corpus"] if found.varying("corpus") else ""
        scores = list(part["auc"].map(tables.two_places) + where)
        each.append(f"{attribute} (AUC {listed(scores, 3)})")
    if each:
        sentences.append(
            f"Without listening, the label can partly be told from {listed(each, 4)}: models may "
            "have learnt that instead."
        )
    exact = list(rows["attribute"][rows["auc"] == 1].unique())
    if exact:
        sentences.append(
            f"The label follows exactly from {listed(exact, 4)}, which is harmless only if that "
            "defines it."
        )
    return " ".join(sentences)


def _subgroups(found: Analysis, rows: pd.DataFrame, name: str, architecture: str) -> Table:
    values = {}
    for rate, speakers in {"sensitivity": "positives", "specificity": "negatives"}.items():
        values[speakers.capitalize()] = tables.column(rows[speakers], tables.whole)
        values[rate.capitalize()] = tables.with_interval(rows, rate, tables.two_places, f"{rate}_")
    units = "groups" if found.shortcuts and found.shortcuts.grouped else "speakers"
    caption = (
        f"Sensitivity and specificity of {architecture or 'every architecture'} by subgroup, on "
        f"the test fold. Counts and {found.confidence} intervals are over the {units} tested. "
        "Numbers are cut in two at the median. A figure is withheld if it would tell of fewer than "
        f"five {units}. This is no audit of fairness."
    )
    keys = [*found.varying("corpus"), "attribute", "group"]
    if not architecture:
        keys.append("architecture")
    return tables.build(name, caption, rows, rows[keys], values, not architecture)
