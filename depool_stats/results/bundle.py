"""Everything known about a set of runs, from a sweep or from someone else's table."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from depool_stats.results.record import StudyRecord
from depool_stats.splits import Design, Selection


@dataclass(frozen=True)
class Unfinished:
    """How many of a sweep's runs have not been trained yet."""

    missing: int
    planned: int

    def __str__(self) -> str:
        return f"The sweep is unfinished: {self.missing:,} of {self.planned:,} runs are missing."


@dataclass(frozen=True, repr=False)
class Results:
    """Tables with the columns of `results.schema`. Only `runs` is always there.

    `study` is a sweep's own record. `notes` are sentences about how the results were read
    or what is missing; they name no speaker and no path, so a report may print them.
    """

    runs: pd.DataFrame
    predictions: pd.DataFrame | None = None
    validation_predictions: pd.DataFrame | None = None
    # Each run's validation speakers, at the epoch that its test speakers chose.
    second_predictions: pd.DataFrame | None = None
    half_predictions: pd.DataFrame | None = None  # of the runs in disjoint halves, on both folds
    epochs: pd.DataFrame | None = None
    layer_weights: pd.DataFrame | None = None
    feature_scales: pd.DataFrame | None = None
    speakers: pd.DataFrame | None = None
    splits: pd.DataFrame | None = None
    study: StudyRecord | None = None
    unfinished: tuple[Unfinished, ...] = ()  # one for each sweep that is
    design: Design = field(default_factory=Design)
    metric: str | None = None
    higher_is_better: bool | None = None  # None leaves it to the metric's name
    primary_metric: str | None = None  # the one that was fixed beforehand, whichever is ranked
    against: str | None = None  # the reference that was fixed beforehand
    synthetic: bool = False
    only_predictions: bool = False  # the runs were scored from them, and say nothing more
    folder: Path | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def selection(self) -> Selection:
        return self.design.selection

    def __repr__(self) -> str:
        what = f"{len(self.runs)} runs of {self.runs['architecture'].nunique()} architectures"
        return f"<Results: {what}{', on synthetic data' if self.synthetic else ''}>"
