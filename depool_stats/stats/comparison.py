"""One pair, in a few sentences."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.names import metric_label
from depool_stats.stats.design.grid import OTHER, Factor
from depool_stats.stats.design.table import RunTable, Source, normalise
from depool_stats.stats.ranking.ranks import rank
from depool_stats.stats.ranking.result import Ranking, turned
from depool_stats.stats.survival.result import UNTESTED
from depool_stats.stats.survival.variations import survival
from depool_stats.stats.uncertainty.contrasts import Verdict
from depool_stats.stats.wording.display import Displayed
from depool_stats.text import listed, number


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """The numbers are `a` minus `b`, and the verdict is about `a`."""

    a: str
    b: str
    metric: str
    difference: float
    low: float
    high: float
    p_adjusted: float
    verdict: Verdict
    detectable: float
    covers: str
    survival: pd.DataFrame  # a row for each kind of variation
    sentences: list[str]

    def blocks(self) -> list[str | pd.DataFrame]:
        return ["\n".join(self.sentences)]


def compare(
    table: Source,
    a: str,
    b: str,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    **options: Any,
) -> Comparison:
    """Compare two architectures, or two backbones. The options are those of `rank`.

    The verdict is the one in the whole table's ranking, since a pair that was picked after seeing
    the table carries the risk of all pairs. For a pair fixed beforehand, pass only its runs.
    """
    source, a, b = normalise(table, metric), str(a), str(b)
    options = {"factor": factor_of(source, a, b), **options}
    ranking = rank(source, metric, higher_is_better, **options)
    survived = survival(source, metric, higher_is_better, **options)
    pair, variations = ranking.pair(a, b), _about(survived.pairs, a, b)
    scores = ranking.table.set_index(ranking.factor)["estimate"]
    sentences = [
        ranking.sentence(a, b),
        f"Mean {ranking.label}: {a} {number(scores[a])}, {b} {number(scores[b])}.",
        *([ranking.guarantee] if pd.notna(pair["detectable"]) else []),
        *_other_variation(ranking, variations, a, b),
        *_reversals(_about(survived.changed.among([a, b]), a, b)),
        *ranking.notes,
    ]
    numbers = {name: float(pair[name]) for name in ("difference", "low", "high", "p_adjusted")}
    return Comparison(
        a,
        b,
        ranking.metric,
        **numbers,
        verdict=pair["verdict"],
        detectable=float(pair["detectable"]),
        covers=ranking.covers,
        survival=variations,
        sentences=sentences,
    )


def factor_of(source: RunTable, a: str, b: str) -> Factor:
    """Whether two names are architectures or backbones."""
    if a == b:
        raise InputError(f"Both names are {a!r}. Give two different ones.")
    levels = {
        factor: sorted(source.runs[factor].unique()) for factor in OTHER if factor in source.given
    }
    for factor, names in levels.items():
        if a in names and b in names:
            return factor
    known = {name for names in levels.values() for name in names}
    unknown = [repr(name) for name in (a, b) if name not in known]
    problem = f"Not in the results: {listed(unknown)}" if unknown else "The two are not of one kind"
    choices = " ".join(
        f"The {factor}s are {listed(names, 30)}." for factor, names in levels.items()
    )
    raise InputError(f"{problem}. {choices}")


def _about(pairs: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    rows = pairs[pairs["a"].isin([a, b]) & pairs["b"].isin([a, b])].reset_index(drop=True)
    return rows if (rows["a"] == a).all() else turned(rows)


def _other_variation(ranking: Ranking, variations: pd.DataFrame, a: str, b: str) -> list[str]:
    row = variations.set_index("variation").loc[f"{OTHER[ranking.factor]}s"]
    if row["levels"] < 2:
        return []
    leader, count = (a, row["ahead"]) if row["ahead"] >= row["behind"] else (b, row["behind"])
    text = f"{leader} is ahead with {count:.0f} of the {row['levels']:.0f} {row.name}"
    if row["verdict"] in (UNTESTED, "equivalent"):
        return [f"{text}."]
    holds = row["verdict"] == ("better" if leader == a else "worse")
    return [f"{text}, which {'should' if holds else 'is not shown to'} carry over to others."]


def _reversals(changed: pd.DataFrame) -> list[str]:
    ways = [
        f"by {metric_label(row.level)}"
        if row.change == "metric"
        else f"without {row.level or 'collapsed runs'}"
        for row in changed[changed["reversed"].astype(bool)].itertuples()
    ]
    return [f"The means change order {listed(ways, 6)}."] if ways else []
