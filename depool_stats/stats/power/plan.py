"""How many seeds, speakers or corpora would it take to find a given difference?"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from depool_stats.errors import InputError
from depool_stats.metrics.names import metric_label
from depool_stats.stats.comparison import pair_options
from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.table import Source, run_table
from depool_stats.stats.power.projection import Projection
from depool_stats.stats.power.result import MOST_SEEDS, Plan
from depool_stats.stats.uncertainty.contrasts import against_chance, contrast
from depool_stats.stats.uncertainty.intervals import ALPHA, POWER
from depool_stats.stats.uncertainty.question import Options, Question, ask
from depool_stats.stats.uncertainty.scope import Reach
from depool_stats.stats.uncertainty.variance import uncertainty
from depool_stats.stats.wording.notes import Note, Remark
from depool_stats.stats.wording.scope import LEAKED, TEST_SELECTED, UNMEASURED, covers
from depool_stats.text import listed

# In tens, since a sweep tests its speakers evenly only then.
_SEEDS = [*range(10, 100, 10), *range(100, MOST_SEEDS + 1, 50)]
_SIZES = [step * tens for tens in (1, 10, 100) for step in (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8)]
_SHOWN_SEEDS, _SHOWN_SIZES = (10, 20, 50, 100), (1, 2, 4, 8)

_Outlook = Callable[[int, float], tuple[float, float]]  # seeds and size to power and detectable


def plan(
    table: Source,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    *,
    difference: float | None = None,
    pair: Sequence[str] | None = None,
    **options: Any,
) -> Plan:
    """Project the measured variances to larger studies of the same design.

    The figures are for the median pair of the table, or for `pair`, one of which may be `chance`.
    `difference` defaults to the margin, or on an unknown scale to the difference seen now. The
    other options are `rank`'s.
    """
    if difference is not None and not 0 < difference < np.inf:
        raise InputError(f"The difference must be above zero, not {difference}.")
    source, pair = run_table(table, metric), None if pair is None else list(map(str, pair))
    if pair is not None:
        if len(pair) != 2:
            raise InputError(f"The pair must be two names, not {len(pair)}.")
        options = pair_options(source, pair[0], pair[1], options)
    question = ask(source, source.choose(metric, higher_is_better), Options(**options))
    if question.table.design.leaked:
        raise InputError(LEAKED)
    if not question.gives_verdicts:
        raise InputError(f"{TEST_SELECTED} Plan from a sweep with --protocol crossval.")
    question, pairs, level = _planned_tests(question, pair)
    now, notes = uncertainty(question.grid, question.variation).map(lambda m: m[pairs]), []
    if difference is None:
        difference = question.options.margin or question.grid.scores.metric.margin
    if difference is None:
        difference = float(f"{np.median(np.abs(now.gap)) or np.median(now.detectable(level)):.2g}")
        notes.append(Note.of(Remark.PLANNED_OBSERVED))
    if difference > (reach := question.grid.scores.bounds[1] - question.grid.scores.bounds[0]):
        raise InputError(f"Scores differ by {reach:g} at most, not {difference:g}. 5% is 0.05.")
    projection = Projection(question)

    @cache
    def outlook(seeds: int, size: float) -> tuple[float, float]:
        later = projection.at(seeds, size).map(lambda matrix: matrix[pairs])
        found = later.power(difference, level), later.detectable(level)
        return float(np.median(found[0])), float(np.median(found[1]))

    notes += _notes(projection, pair, float(np.median(now.spread.df)))
    return _search(projection, outlook, difference, list(notes))


def _planned_tests(
    question: Question, pair: Sequence[str] | None
) -> tuple[Question, np.ndarray, float]:
    """The question that the tests answer, their entries [a, b], and the level of each."""
    grid = question.grid
    chosen = np.isin(grid.systems, grid.systems if pair is None else pair)
    with_chance = CHANCE in pair if pair else question.options.against == CHANCE
    if with_chance and CHANCE not in grid.systems:
        if (chance := against_chance(question)) is None:
            raise InputError("These results cannot be tested against chance.")
        question, entries, level = question.about(chance.grid), np.diag(chosen), chance.level
    elif len(grid.systems) < 2:
        raise InputError(f"A plan needs two {grid.factor}s, to see how their difference varies.")
    else:
        entries = np.triu(question.family & chosen[:, None] & chosen)
        level = contrast(question).level
    if not entries.any():
        raise InputError(f"The pair must include the reference, {question.options.against}.")
    entries &= ~(grid.never_finished[:, None] | grid.never_finished)
    if not entries.any():
        raise InputError(f"There is no plan for {grid.factor}s that never finished a run.")
    entries &= np.isfinite(uncertainty(question.grid, question.variation).spread.variance)
    if not entries.any():
        raise InputError(UNMEASURED)
    return question, entries, level


def _search(projection: Projection, outlook: _Outlook, difference: float, notes: list[str]) -> Plan:
    grid, seeds = projection.question.grid, projection.seeds
    # With one run a cell, nothing tells what seeds contribute.
    repeated = any(corpus.present.sum(2).max() > 1 for corpus in grid.corpora)
    counts = [seeds, *(count for count in _SEEDS if count > seeds and repeated)]
    at = bisect_left(counts, POWER, key=lambda count: outlook(count, 1)[0])
    seeds_needed = counts[at] if at < len(counts) else None

    shown = [count for count in counts if count in (seeds, *_SHOWN_SEEDS)]
    sizes = {}
    for count in ([seeds] if seeds_needed else shown) if projection.can_grow else []:
        at = bisect_left(_SIZES, POWER, key=partial(lambda n, size: outlook(n, size)[0], count))
        sizes.update({count: _SIZES[at]} if at < len(_SIZES) else {})
    # Speakers cost more than seeds: add seeds for as long as they save many speakers.
    near_least = (item for item in sizes.items() if item[1] <= 1.25 * min(sizes.values()))
    seeds_with_size, size_needed = next(near_least, (None, None))

    rows = [
        (count, size, *projection.grown(size), *outlook(count, size))
        for size in (_SHOWN_SIZES if projection.can_grow else [1])
        for count in sorted({*shown, seeds_needed or seeds})
    ]
    speakers_needed, corpora_needed = projection.grown(size_needed) if size_needed else (None, None)
    return Plan(
        metric=grid.scores.metric.name,
        label=metric_label(grid.scores.metric.name, grid.scores.relative),
        difference=difference,
        covers=covers(projection.question.scope),
        seeds=seeds,
        speakers=projection.grown(1)[0],
        power=outlook(seeds, 1)[0],
        detectable=outlook(seeds, 1)[1],
        detectable_limit=outlook(max(seeds, MOST_SEEDS), 1)[1] if repeated else np.nan,
        seeds_needed=seeds_needed,
        size_needed=size_needed,
        seeds_with_size=seeds_with_size,
        speakers_needed=speakers_needed,
        corpora_needed=corpora_needed,
        table=pd.DataFrame(
            rows, columns=["seeds", "size", "speakers", "corpora", "power", "detectable"]
        ),
        notes=notes,
    )


def _notes(projection: Projection, pair: Sequence[str] | None, df: float) -> Iterator[Note]:
    question, grid = projection.question, projection.question.grid
    chance = against_chance(question)
    if chance is not None and "better" not in chance.verdict:
        yield Note.of(Remark.NOTHING_LEARNT)
    which = "a typical pair" if pair is None else listed(pair)
    if len(grid.systems) > 2:
        which += f" among {len(grid.systems)} {grid.factor}s"
    elif pair is None:
        which = "this pair"
    yield Note.of(Remark.PLANNED_FOR, pair=which, covers=covers(question.scope))
    if (doubt := df / chdtri(df, 1 - ALPHA)) >= 2:
        yield Note.of(Remark.SMALL_STUDY, times=doubt)
    if not projection.can_grow and question.options.over != "seeds":
        yield Note.of(Remark.CANNOT_GROW)
    elif projection.reach in (Reach.SPEAKERS, Reach.TEST_SPEAKERS):
        yield Note.of(Remark.BETTER_MODELS)
        if any(corpus.speakers and corpus.split_count == 1 for corpus in grid.corpora):
            yield Note.of(Remark.ROTATE)
    if projection.assumes_seed_noise:
        yield Note.of(Remark.ASSUMED_SEED_NOISE)
