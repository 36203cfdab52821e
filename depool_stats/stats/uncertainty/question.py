"""What is asked of a table, settled once for the ranking, `compare`, `plan` and both models."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import MARGIN_OF_SHARES, Metric
from depool_stats.stats.design.arranging import build_grid
from depool_stats.stats.design.chance import CHANCE
from depool_stats.stats.design.grid import OTHER, Factor, Grid
from depool_stats.stats.design.run_scores import Scale
from depool_stats.stats.design.table import RunTable
from depool_stats.stats.uncertainty.allowances import MIN_CORPORA
from depool_stats.stats.uncertainty.intervals import ALPHA
from depool_stats.stats.uncertainty.scope import Scope, reaches_speakers, scope_of
from depool_stats.stats.uncertainty.variance import Variation
from depool_stats.text import listed

Over = Literal["seeds", "speakers", "corpora"]
DEFAULT_RESAMPLES = 10_000
RESAMPLE_LIMITS = (100, 1_000_000)


@dataclass(frozen=True)
class Options:
    """The keywords of `rank`, which describes them."""

    seed: int = 0
    margin: float | None = None
    factor: Factor = "architecture"
    resamples: int = DEFAULT_RESAMPLES
    scale: Scale = "auto"
    against: str | None = None
    alpha: float = ALPHA
    over: Over | None = None

    def __post_init__(self) -> None:
        if self.margin is not None and not 0 <= self.margin < np.inf:
            raise InputError(f"The margin must be zero or more, not {self.margin}.")
        least, most = RESAMPLE_LIMITS
        if not least <= self.resamples <= most:
            raise InputError(f"Resamples must be from {least} to {most:,}, not {self.resamples}.")
        if self.seed < 0:
            raise InputError(f"The seed must be zero or more, not {self.seed}.")
        if not 0 < self.alpha < 0.5:
            raise InputError(f"Alpha must lie between 0 and 0.5, not {self.alpha}. 5% is 0.05.")
        if self.over not in (None, *get_args(Over)):
            raise InputError(f"Verdicts are over seeds, speakers or corpora, not {self.over!r}.")


@dataclass(frozen=True, eq=False, repr=False)
class Question:
    """A table's scores, and what a verdict on them must hold for.

    The defaults of `options` are filled in, so there None means no margin, or no reference.
    """

    table: RunTable
    grid: Grid
    variation: Variation
    options: Options
    exploratory: bool  # the study named another metric or reference beforehand

    @property
    def scope(self) -> Scope:
        return scope_of(self.grid, self.variation)

    @property
    def gives_verdicts(self) -> bool:
        return self.table.design.gives_verdicts

    @property
    def family(self) -> np.ndarray:
        """[a, b]: the pairs that are tested, and share the risk of a wrong verdict."""
        systems = self.grid.systems
        others = ~np.eye(len(systems), dtype=bool)
        if self.options.against is None:
            return others
        is_reference = np.array([name == self.options.against for name in systems])
        return np.asarray(others & (is_reference[:, None] | is_reference))

    def about(self, grid: Grid | None = None, variation: Variation | None = None) -> "Question":
        """The same question, of other scores or under another kind of variation."""
        return replace(self, grid=grid or self.grid, variation=variation or self.variation)


def ask(table: RunTable, metric: Metric, options: Options) -> Question:
    """Arrange the table's scores, and settle the margin, the reference and the scope."""
    grid = build_grid(table, metric, options.factor, options.scale)
    margin = options.margin
    if margin is None:
        margin = MARGIN_OF_SHARES if grid.scores.relative else grid.scores.metric.margin
    against = _reference(table, grid, options.against)
    fixed = _reference(table, grid, None)
    exploratory = table.metric not in (None, metric.name) and not grid.scores.is_collapse
    exploratory |= table.design.declared and against != fixed
    settled = replace(options, margin=margin, against=against)
    return Question(table, grid, _variation(table, grid, options.over), settled, exploratory)


def _reference(table: RunTable, grid: Grid, against: str | None) -> str | None:
    """The system named, or else the study's. None if that is a level of the other factor."""
    name = table.against if against is None else str(against)
    if name in grid.systems or (name == CHANCE and not grid.scores.is_collapse):
        return name
    if not against or name == CHANCE or name in table.coded(OTHER[grid.factor])[1]:
        return None
    raise InputError(
        f"The reference {name!r} is not in the results. The {grid.factor}s are "
        f"{listed(grid.systems, 30)}; or name {CHANCE}."
    )


def _variation(table: RunTable, grid: Grid, over: Over | None) -> Variation:
    """Predictions are about speakers, however many corpora they come from.

    Scores alone on many corpora are a benchmark, whose readers ask about other corpora.
    """
    if over is None:
        benchmark = table.predictions is None and grid.distinct_corpora >= MIN_CORPORA
        return "corpora" if benchmark else "speakers" if reaches_speakers(grid) else "seeds"
    if over == "corpora" and grid.distinct_corpora < 2:
        raise InputError("A verdict over corpora takes two or more that share no speakers.")
    if over == "speakers" and not reaches_speakers(grid) and not grid.scores.is_collapse:
        raise InputError("A verdict over speakers takes their predictions, or several splits.")
    return over
