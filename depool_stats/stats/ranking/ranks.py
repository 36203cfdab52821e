"""Which system is best, and how sure is that?"""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.grid import OTHER, Factor, mean_where
from depool_stats.stats.design.run_scores import Scale, tied_ranks
from depool_stats.stats.design.table import Source, run_table
from depool_stats.stats.ranking.notes import count_runs, ranking_notes
from depool_stats.stats.ranking.order import order_of
from depool_stats.stats.ranking.result import Ranking
from depool_stats.stats.uncertainty.contrasts import (
    AgainstChance,
    Tests,
    against_two_class_chance,
    contrast,
)
from depool_stats.stats.uncertainty.estimates import in_own_units, own_limits
from depool_stats.stats.uncertainty.intervals import ALPHA
from depool_stats.stats.uncertainty.question import DEFAULT_RESAMPLES, Options, Over, Question, ask
from depool_stats.stats.uncertainty.squares import times_ahead
from depool_stats.stats.uncertainty.variance import Variation
from depool_stats.stats.wording.chance import chance_warning
from depool_stats.stats.wording.scope import covers


def rank(
    table: Source,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    *,
    seed: int = 0,
    margin: float | None = None,
    factor: Factor = "architecture",
    resamples: int = DEFAULT_RESAMPLES,
    scale: Scale = "auto",
    against: str | None = None,
    alpha: float = ALPHA,
    over: Over | None = None,
) -> Ranking:
    """Rank architectures, or backbones, with a risk `alpha` of any wrong verdict in the table.

    `table` is a sweep, a file or a DataFrame, of runs or of predictions. The metric and its
    direction default to those of the source. Differences known to be under `margin` are
    `equivalent`; it defaults to 0.05 for a share, and to none on an unknown scale.
    `scale="relative"` scores each run by the share of its corpus's runs that it beats; `auto` does
    that where the corpora's scales are unlike. `against` names the one system that the others are
    compared with, which must have been fixed beforehand; `""` sets the study's own aside. `over`
    says what a verdict must hold for: other `seeds`, `speakers` or `corpora`.
    """
    source = run_table(table, metric)
    options = Options(seed, margin, factor, resamples, scale, against, alpha, over)
    return ranking_of(ask(source, source.choose(metric, higher_is_better), options))


def rank_within(
    table: Source,
    by: Literal["corpus", "backbone", "architecture"],
    metric: str | None = None,
    higher_is_better: bool | None = None,
    **options: Any,
) -> dict[str, Ranking]:
    """An exploratory ranking for each corpus or backbone; the options are those of `rank`."""
    source, asked = run_table(table, metric), Options(**options)
    if by not in ("corpus", OTHER.get(asked.factor)):
        raise InputError(
            f"{asked.factor}s can be ranked within corpus or {OTHER[asked.factor]}, not {by!r}."
        )
    chosen, rankings = source.choose(metric, higher_is_better), {}
    level, levels = source.coded(by)
    scored = ~np.isnan(source.scores(chosen.name))
    for code in np.unique(level[scored]):
        part = source.where(level == code)
        own = asked
        if asked.against not in (CHANCE, *part.coded(asked.factor)[1], None):
            own = replace(own, against="")
        if asked.over == "corpora" and len(part.coded("corpus")[1]) < 2:
            own = replace(own, over=None)
        question = ask(part, chosen, own)
        rankings[levels[code]] = replace(ranking_of(question), exploratory=True)
    return rankings


def ranking_of(question: Question) -> Ranking:
    """The engine's figures as tables, best first and in the metric's own direction."""
    grid, options, found = question.grid, question.options, contrast(question)
    standing, tested = order_of(question), against_two_class_chance(question)
    order, shown, sign = standing.best_first, grid.comparable, grid.scores.sign
    # A resample moves one score for each system, so it needs real scores on one scale.
    resampled = question.gives_verdicts and standing.on_one_scale and not grid.never_finished.any()
    names, ranks = np.array(grid.systems, dtype=object), tied_ranks(shown.block_means)
    table = {
        grid.factor: names,
        "estimate": sign * shown.estimates,
        **own_limits(question.about(shown)),
        "mean_rank": mean_where(ranks, ~np.isnan(ranks)),
        "rank_low": 1 + standing.above.sum(0),
        "rank_high": len(names) - standing.above.sum(1),
        "p_best": found.bootstrap.chance_of_best() if resampled else np.full(len(names), np.nan),
    }
    runs, chance = count_runs(question.table, grid), _chance(tested, order)
    pairs = _pairs(question, order)
    if options.against == CHANCE and CHANCE not in grid.systems:
        if chance is None:
            refusal = "These results cannot be tested against chance. Name another reference."
            raise InputError(f"{chance_warning(tested)} {refusal}".strip())
        pairs = _as_pairs(chance, grid.factor, pairs)
    corpora = {
        "corpus": np.repeat([corpus.name for corpus in grid.corpora], len(names)),
        grid.factor: np.tile(names[order], len(grid.corpora)),
        "estimate": sign * grid.corpus_means[order].T.ravel(),
    }
    return Ranking(
        factor=grid.factor,
        metric=grid.scores.metric.name,
        higher_is_better=sign > 0,
        relative=grid.scores.relative,
        margin=options.margin,
        alpha=options.alpha,
        against=options.against,
        selection=question.table.selection,
        leaked=question.table.design.leaked,
        exploratory=question.exploratory,
        scope=question.scope,
        covers=covers(question.scope),
        table=pd.DataFrame({name: column[order] for name, column in table.items()}),
        pairs=pairs,
        leaders=list(names[order][standing.leads[order]]),
        cycle=list(names[order][standing.in_cycle[order]]),
        follows_means=standing.follows_means,
        chance=chance,
        chance_warning=chance_warning(tested),
        corpora=pd.DataFrame(corpora),
        runs=pd.DataFrame({name: column[order] for name, column in runs.items()}),
        measured=bool(np.isfinite(found.uncertainty.spread.variance).any()),
        notes=ranking_notes(question, runs, standing),
    )


def ordered_pairs(question: Question, order: np.ndarray) -> np.ndarray:
    """[2, pair], for the pairs that are tested: the system that is ahead, and the one behind."""
    pairs = order[np.array(np.triu_indices(len(order), 1))]
    pairs = pairs[:, question.family[*pairs]]
    return np.where(contrast(question).difference[*pairs] < 0, pairs[::-1], pairs)


def verdict_columns(found: Tests, at: tuple[np.ndarray, ...], sign: int) -> dict[str, Any]:
    """The columns of a table for the tests at these positions, in the metric's own direction."""
    return {
        "difference": sign * found.difference[at] + 0.0,
        **in_own_units(found.low[at], found.high[at], sign),
        "p_adjusted": found.p_adjusted[at],
        "verdict": found.verdict[at],
    }


def _pairs(question: Question, order: np.ndarray) -> pd.DataFrame:
    grid, found, (a, b) = question.grid, contrast(question), ordered_pairs(question, order)
    names, sign = np.array(grid.systems, dtype=object), grid.scores.sign
    ahead = times_ahead(grid.block_means, grid.block_corpora)
    return pd.DataFrame(
        {
            "a": names[a],
            "b": names[b],
            **verdict_columns(found, (a, b), sign),
            "detectable": found.detectable[a, b],
            **_narrower(question, a, b),
            "corpora_ahead": ahead[a, b],
            "corpora_behind": ahead[b, a],
            "sign_differs": (ahead[a, b] > 0) & (ahead[b, a] > 0),
            "difference_finished": sign * found.difference_finished[a, b] + 0.0,
            "depends_on_failures": found.depends_on_failures[a, b],
        }
    )


def _narrower(question: Question, a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
    """For each undecided pair, the widest scope in which something does hold."""
    verdict, words = np.full(len(a), "undecided", dtype=object), np.full(len(a), "", dtype=object)
    still_open, seen = contrast(question).verdict[a, b] == "undecided", {question.scope.reach}
    scopes: list[Variation] = ["corpora", "speakers", "test speakers", "seeds"]
    for variation in scopes[scopes.index(question.variation) + 1 :]:
        narrower = question.about(variation=variation)
        if narrower.scope.reach not in seen and still_open.any() and question.gives_verdicts:
            found = contrast(narrower).verdict[a, b]
            settled = still_open & (found != "undecided")
            verdict[settled], words[settled] = found[settled], covers(narrower.scope)
            still_open &= ~settled
        seen.add(narrower.scope.reach)
    return {"narrower_verdict": verdict, "narrower_covers": words}


def _chance(found: AgainstChance | None, order: np.ndarray) -> pd.DataFrame | None:
    if found is None or found.suggests_more_classes:
        return None
    scores = found.grid.scores
    return pd.DataFrame(
        {
            found.grid.factor: np.array(found.grid.systems, dtype=object)[order],
            "metric": scores.metric.name,
            "chance": scores.sign * found.chance[order],
            **verdict_columns(found, (order,), scores.sign),
            "detectable": found.detectable[order],
        }
    )


def _as_pairs(chance: pd.DataFrame, factor: Factor, no_pairs: pd.DataFrame) -> pd.DataFrame:
    """Where chance is the reference, the tests against it are the table's pairs."""
    rest = {"narrower_verdict": "undecided", "narrower_covers": "", "b": CHANCE}
    flags = dict.fromkeys(["sign_differs", "depends_on_failures"], False)
    rows = chance.rename(columns={factor: "a"}).assign(**rest, **flags)
    return rows.reindex(columns=no_pairs.columns)
