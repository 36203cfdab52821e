"""Every run as a dot, and the runs that have no score."""

import functools

import numpy as np
import pandas as pd

from depool_stats.reporting import charts, tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Section, Table
from depool_stats.stats.ranking.result import Ranking

TITLE = "Every run"


def section(found: Analysis) -> Section | Omission:
    blocks: list[Block] = []
    if found.ranking is not None:
        blocks += _dots(found, found.ranking)
    if len(found.unscored):
        blocks.append(_unscored(found))
    return Section("runs", TITLE, blocks) if blocks else Omission(TITLE, found.reasons["ranking"])


def _dots(found: Analysis, ranking: Ranking) -> list[Figure]:
    runs, names = found.table.runs, found.levels("architecture")[: charts.MOST_ROWS]
    apart = found.few_corpora and found.names("corpus")
    relative = ranking.relative and not apart
    values = found.relative_scores if relative else found.table.scores(found.metric)
    rows = pd.Index(names).get_indexer(runs["architecture"])
    drawn = (rows >= 0) & ~np.isnan(found.table.scores(found.metric))
    collapsed = np.zeros(len(runs), bool)
    if found.collapse is not None:
        collapsed = found.table.scores("collapsed") == 1
    label = ranking.label if relative else found.label
    figures = []
    for number, corpus in enumerate(found.levels("corpus") if apart else [""], 1):
        kept = drawn & (runs["corpus"] == corpus).to_numpy() if apart else drawn
        if not kept.any():
            continue
        lines = {} if relative else _baselines(found, corpus)
        where = f" in {corpus}" if corpus else ""
        caption = f"The {label} of each run{where}."
        if found.table.both_folds and collapsed[kept].any():
            caption += " Collapse is judged on the test fold alone, and the score on both folds."
        if lines:
            caption += " Lines mark the score of giving every speaker the same answer."
        if len(names) < len(ranking.table):
            caption += f" The first {len(names)} architectures are shown."
        marks = (rows[kept], values[kept], collapsed[kept])
        span = values[kept if ranking.relative else drawn]  # like scales share an axis
        titles = f"Every run{where}", tables.capital(label)
        ends = span.min(), span.max()
        draw = functools.partial(charts.dots, names, *marks, lines, ends, *titles)
        figures.append(Figure(f"runs-{number}", caption, draw))
    return figures


def _baselines(found: Analysis, corpus: str) -> dict[str, float]:
    assert found.baselines is not None
    rows = found.baselines.loc[[corpus]] if corpus else found.baselines
    if rows.isna().any(axis=None) or not np.allclose(rows, rows.iloc[0]):
        return {}
    positive, negative = rows.iloc[0]
    if np.isclose(positive, negative):
        return {"always positive or negative": positive}
    return {"always positive": positive, "always negative": negative}


def _unscored(found: Analysis) -> Table:
    rows = found.unscored
    counts = [name for name in ("diverged", "failed") if rows[name].any()]
    keys = [key for key in ("corpus", "backbone") if found.names(key)]
    values = {
        name.capitalize(): tables.column(rows[name], tables.whole) for name in ["finished", *counts]
    }
    labels = rows[[*keys, "architecture"]]
    caption = "Cells with runs that have no score, and so no dot. The ranking says how they count."
    return tables.build("unscored", caption, rows, labels, values)
