"""Each variant's paired effect on collapse and on the score."""

import itertools

import pandas as pd

from depool_stats.reporting import charts, tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Section, Table
from depool_stats.stats.ranking.result import Ranking
from depool_stats.text import listed, number, percent

TITLE = "Remedies"
_COLLAPSE = {
    "less": "Less collapse",
    "undecided": "No change in collapse shown",
    "more": "More collapse",
}
_SCORE = {
    "better": "a better score",
    "equivalent": "an equivalent score",
    "undecided": "no change in score shown",
    "worse": "a worse score",
    "unranked": "no score shown to beat chance",
}


def section(found: Analysis) -> Section | Omission:
    rows = found.remedies
    if rows is None or found.ranking is None:
        return Omission(TITLE, found.reasons.get("remedies", "It needs scores."))
    text = (
        f"{verdicts(found, rows, found.ranking)} A variant runs on the same seeds and splits as "
        "the architecture that it varies, so the effects are paired."
    )
    blocks: list[Block] = [text]
    if found.ranking.measured:
        blocks += _figures(found, rows.head(charts.MOST_ROWS), found.ranking)
    return Section("remedies", TITLE, [*blocks, _table(found, rows, found.ranking)])


def verdicts(found: Analysis, rows: pd.DataFrame, ranking: Ranking) -> str:
    if not ranking.measured:
        return "The variants get no verdict, as the ranking has none."
    parts = []
    for base, variants in rows.groupby("base", sort=False):
        first = variants.iloc[0]
        parts.append(f"{base} collapses in {first['base_collapsed']} of {first['base_runs']} runs.")
        names = variants.apply(_with_counts, axis=1)
        scores = variants["score_verdict"]
        if found.nothing_learnt:
            scores = pd.Series("unranked", scores.index)
        effects = names.groupby([variants["collapse_verdict"], scores]).agg(list)
        for collapse, score in itertools.product(_COLLAPSE, _SCORE):
            if (collapse, score) in effects.index:
                each = listed(effects[collapse, score], 5)
                parts.append(f"{_effect(collapse, score)}: {each}.")
    return " ".join(parts)


def _with_counts(row: pd.Series) -> str:
    diverged = f", and {row['diverged']} diverged" if row["diverged"] else ""
    return f"{row['variant']} ({row['collapsed']}/{row['runs']}{diverged})"


def _effect(collapse: str, score: str) -> str:
    if collapse == score:
        return "No effect shown"
    return f"{_COLLAPSE[collapse]}, {_SCORE[score]}"


def _figures(found: Analysis, rows: pd.DataFrame, ranking: Ranking) -> list[Figure]:
    def figure(name: str, title: str, label: str, scope: str) -> Figure:
        values = rows[[f"{name}_difference", f"{name}_low", f"{name}_high"]].to_numpy(float)
        return Figure(
            f"remedies-{name}",
            f"{label}: each variant less the architecture that it varies, with "
            f"{found.confidence} intervals {scope}.",
            lambda: charts.intervals(rows["variant"], {"": values}, title, label, reference=0),
        )

    score = figure(
        "score", "Effect on the score", f"Change in {ranking.label}", "that hold together"
    )
    figures = [] if found.nothing_learnt else [score]
    if rows["collapse_difference"].isna().all():
        return figures
    collapse = figure("collapse", "Effect on collapse", "Change in collapse rate", "for each")
    return [collapse, *figures]


def _table(found: Analysis, rows: pd.DataFrame, ranking: Ranking) -> Table:
    def change(name: str, form: tables.Form) -> list[str]:
        if not ranking.measured:
            return tables.column(rows[f"{name}_difference"], form)
        return tables.with_interval(rows, f"{name}_difference", form, f"{name}_")

    values = {
        "Collapsed": tables.out_of(rows["collapsed"], rows["runs"]),
        "Base collapsed": tables.out_of(rows["base_collapsed"], rows["base_runs"]),
        "Diverged": tables.column(rows["diverged"].where(rows["diverged"] > 0), tables.whole),
        "Change in collapse": change("collapse", percent),
        "Collapses": list(rows["collapse_verdict"]),
        "Change in score": change("score", number),
        "Scores": list(rows["score_verdict"]),
    }
    caption = f"Each variant against its base, by collapse rate and {ranking.label}."
    if found.nothing_learnt:
        caption = "Each variant against its base, by collapse rate."
        del values["Change in score"], values["Scores"]
    if not ranking.measured:
        del values["Collapses"], values["Scores"]
    else:
        caption += (
            f" Collapse verdicts have a {found.risk} risk for all variants together, and each "
            "interval its own."
        )
    if "Scores" in values:
        caption += " Score verdicts and intervals are the ranking's."
        if ranking.against is not None:
            caption += " Those that it lacks come from an exploratory ranking of every pair."
    labels = rows[["variant", "base"]]
    return tables.build("remedies", caption, rows, labels, values, marked=("less", "better"))
