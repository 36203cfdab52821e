"""Each pair of the ranking under each kind of variation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.grid import OTHER
from depool_stats.stats.design.table import Source, run_table
from depool_stats.stats.ranking.order import order_of
from depool_stats.stats.ranking.ranks import ordered_pairs, verdict_columns
from depool_stats.stats.survival.changes import changed_pairs, summary_of
from depool_stats.stats.survival.result import Survival
from depool_stats.stats.survival.smaller_studies import smaller_studies
from depool_stats.stats.uncertainty.allowances import MIN_CORPORA, MIN_STRATA
from depool_stats.stats.uncertainty.contrasts import UNTESTED, against_chance, contrast
from depool_stats.stats.uncertainty.question import Options, Question, ask
from depool_stats.stats.uncertainty.scope import Reach, reaches_speakers
from depool_stats.stats.uncertainty.squares import gaps_over, times_ahead
from depool_stats.stats.uncertainty.variance import Variation
from depool_stats.stats.wording import survival as words
from depool_stats.stats.wording.scope import LEAKED, covers


def survival(
    table: Source, metric: str | None = None, higher_is_better: bool | None = None, **options: Any
) -> Survival:
    """Put every pair of the ranking through each kind of variation. The options are `rank`'s."""
    source = run_table(table, metric)
    question = ask(source, source.choose(metric, higher_is_better), Options(**options))
    if question.options.against == CHANCE and CHANCE not in question.grid.systems:
        question = replace(question, options=replace(question.options, against=None))
    standing = order_of(question)
    grid, order = question.grid, standing.best_first
    pairs = ordered_pairs(question, order)
    variations, rows = zip(*_variations(question, pairs), strict=True)
    changed, verdicts = changed_pairs(question, pairs), contrast(question).verdict[*pairs]
    studies, collapse_free = smaller_studies(grid.comparable, order)
    if not (standing.leads.any() and standing.follows_means):
        studies = studies.iloc[:0]  # they are judged by means, which do not give this order
    chance = against_chance(question)
    # The ranking's own row stays as the ranking has it.
    seeds = rows[0] if question.variation == "seeds" else _settled_by_wider(*rows[:2])
    return Survival(
        factor=grid.factor,
        metric=grid.scores.metric.name,
        winner=grid.systems[order[0]] if standing.leads.any() else None,
        nothing_learnt=chance is not None and "better" not in chance.verdict,
        decided=pd.DataFrame(changed.names[pairs.T][verdicts == "better"], columns=["a", "b"]),
        variations=pd.DataFrame(variations),
        pairs=pd.concat([seeds, *rows[1:]], ignore_index=True),
        changes=summary_of(changed, standing, verdicts),
        changed=changed,
        smaller_studies=studies,
        collapse_free=collapse_free,
    )


def _variations(
    question: Question, pairs: np.ndarray
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """For each kind of variation: what it covers or why it is untested, and a row for each pair."""
    grid, (a, b) = question.grid, pairs
    names = np.array(grid.systems, dtype=object)
    kinds: list[tuple[Variation, str, np.ndarray | None]] = [
        ("seeds", "seeds", None),
        ("speakers", "speakers", None),
        ("strata", f"{OTHER[grid.factor]}s", grid.block_strata),
        ("corpora", "corpora", grid.block_corpora),
    ]
    for variation, name, levels in kinds:
        varied = question.about(variation=variation)
        found, obstacle = contrast(varied), _obstacle(question, variation)
        unknown = np.isnan(found.uncertainty.spread.variance)
        if not obstacle and unknown.all():
            obstacle = words.NEEDS_RUNS
        about = {"a": names[a], "b": names[b], "variation": name}
        rows = pd.DataFrame(about | verdict_columns(found, (a, b), grid.scores.sign))
        untested = unknown[a, b] | bool(obstacle)
        rows.loc[untested, ["low", "high", "p_adjusted", "verdict"]] = [*[np.nan] * 3, UNTESTED]
        counts: dict[str, Any] = dict.fromkeys(["ahead", "behind", "levels"], np.nan)
        if levels is not None:
            ahead = times_ahead(grid.block_means, levels)
            shared = gaps_over(grid.block_means, levels).levels
            counts = {"ahead": ahead[a, b], "behind": ahead[b, a], "levels": shared[a, b]}
        detail = obstacle or covers(varied.scope)
        drawn = "test speakers" if varied.scope.reach == Reach.TEST_SPEAKERS else name
        summary = {"variation": name, "tested": not obstacle, "detail": detail, "drawn": drawn}
        yield summary, rows.assign(**counts)


def _settled_by_wider(seeds: pd.DataFrame, speakers: pd.DataFrame) -> pd.DataFrame:
    """The test over speakers covers seeds too, and can be sharper than one over a few splits."""
    settled = (seeds["verdict"] == "undecided") & ~speakers["verdict"].isin(["undecided", UNTESTED])
    return seeds.mask(settled, speakers.assign(variation="seeds"), axis=0)


def _obstacle(question: Question, variation: Variation) -> str:
    """Why the study cannot test against this variation; empty if it can."""
    grid = question.grid
    strata, corpora = question.scope.strata, int(grid.distinct_corpora)
    if not question.gives_verdicts:
        return LEAKED if question.table.design.leaked else words.CHOSEN_ON_TEST
    if variation == "speakers" and not reaches_speakers(grid):
        return words.NEEDS_SPEAKERS
    if variation == "strata" and strata < MIN_STRATA:
        return words.too_few(MIN_STRATA, strata, OTHER[grid.factor])
    if variation == "corpora" != question.variation and corpora < MIN_CORPORA:
        return words.too_few(MIN_CORPORA, corpora, "corpus")
    return ""
