"""One pair, in a few sentences."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.grid import OTHER, Factor
from depool_stats.stats.design.table import RunTable, Source, run_table
from depool_stats.stats.ranking import rank
from depool_stats.stats.ranking.result import turned
from depool_stats.stats.survival import survival
from depool_stats.stats.uncertainty.contrasts import Verdict
from depool_stats.stats.uncertainty.scope import Scope
from depool_stats.stats.wording.comparison import sentences
from depool_stats.stats.wording.display import Displayed
from depool_stats.text import listed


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
    detectable: float
    verdict: Verdict
    scope: Scope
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
    """Compare two architectures or two backbones, or one with `chance`. The options are `rank`'s.

    The verdict is the one in the whole table's ranking, since a pair that was picked after seeing
    the table carries the risk of all pairs. For a reference fixed beforehand, give `against`.
    """
    source, a, b = run_table(table, metric), str(a), str(b)
    options = pair_options(source, a, b, options)
    ranking = rank(source, metric, higher_is_better, **options)
    survived = survival(source, metric, higher_is_better, **options)
    pair, variations = ranking.pair(a, b), _about(survived.pairs, a, b)
    changes = _about(survived.changed.among([a, b]), a, b)
    figures = ("difference", "low", "high", "p_adjusted", "detectable")
    return Comparison(
        a,
        b,
        pair.get("metric", ranking.metric),
        **{name: float(pair[name]) for name in figures},
        verdict=pair["verdict"],
        scope=ranking.scope,
        covers=ranking.covers,
        survival=variations,
        sentences=sentences(ranking, a, b, variations, changes),
    )


def pair_options(source: RunTable, a: str, b: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options, with the factor to which the two names belong.

    A pair that leaves out the study's reference is judged as one of all pairs.
    """
    options = {"factor": _factor_of(source, a, b)} | options
    if options.get("against") is None and source.against and not {source.against, CHANCE} & {a, b}:
        options["against"] = ""
    return options


def _factor_of(source: RunTable, a: str, b: str) -> Factor:
    if a == b:
        raise InputError(f"Both names are {a!r}. Give two different ones.")
    levels = {factor: source.coded(factor)[1] for factor in OTHER if factor in source.given}
    for factor, names in levels.items():
        if {a, b} <= {*names, CHANCE}:
            return factor
    known = {CHANCE}.union(*levels.values())
    unknown = [repr(name) for name in (a, b) if name not in known]
    problem = f"Not in the results: {listed(unknown)}" if unknown else "The two are not of one kind"
    choices = " ".join(
        f"The {factor}s are {listed(names, 30)}." for factor, names in levels.items()
    )
    raise InputError(f"{problem}. {choices}")


def _about(pairs: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    rows = pairs[pairs["a"].isin([a, b]) & pairs["b"].isin([a, b])].reset_index(drop=True)
    return rows if (rows["a"] == a).all() else turned(rows)
