"""Intervals for the share of runs with some outcome, when runs share splits and speakers.

Korn and Graubard's: the exact binomial interval at the number of independent runs that would
give the same variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from depool_stats.stats.effects.factors import distinct, joint
from depool_stats.stats.effects.replication import NEW_CORPORA, Replication, indicator
from depool_stats.stats.effects.reuse import OF_LEVEL
from depool_stats.stats.uncertainty.intervals import ALPHA

# Rare outcomes show no spread between splits, so this much is always assumed, in log odds.
ASSUMED_SPLIT_SD = 1.0
FEW_CORPORA_WITH_OUTCOME = 5


@dataclass(frozen=True)
class Rates:
    """Arrays [group]: the runs with the outcome, all runs, the 95% limits and their scope."""

    events: np.ndarray
    runs: np.ndarray
    low: np.ndarray
    high: np.ndarray
    covers: np.ndarray

    @property
    def rate(self) -> np.ndarray:
        return self.events / self.runs


def exact_interval(rate: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's 95% interval; `runs` need not be whole."""
    from statsmodels.stats.proportion import proportion_confint

    return proportion_confint(rate * runs, runs, ALPHA, method="beta")


def rates_by(replication: Replication, group: np.ndarray) -> Rates:
    """The rate of a 0/1 response in each group; `group` holds the code of each cell."""
    design = replication.design
    runs = np.bincount(group, design.cell_runs)
    cell_events = np.rint(replication.means * design.cell_runs)
    events = np.bincount(group, cell_events)
    rate = events / runs
    found = replication.estimate(indicator(group, len(runs), design.cell_runs / runs[group]))

    # A part is a group's runs on one corpus. The design effect, by which the variance exceeds the
    # binomial one, is held between `least` and `most`. Each is 1 + correlation × exposure.
    part = joint([group, design.cell_codes["corpus"]])
    first = np.unique(part, return_index=True)[1]
    owner, reuse = group[first], OF_LEVEL * design.reuse[design.cell_codes["corpus"][first]]
    size = np.bincount(part, design.cell_runs)
    units = distinct(design.codes["unit"], part[design.cell])
    exposure = np.bincount(owner, size * (size / units - 1 + size * reuse)) / runs
    unseen = 1 - (ALPHA / 2) ** (1 / runs)
    spread = ASSUMED_SPLIT_SD**2 * unseen * (1 - unseen)
    least = 1 + spread / (1 + spread) * exposure

    across = found.covers == NEW_CORPORA
    part_events = np.bincount(part, cell_events)
    mixed = np.minimum(np.bincount(owner, part_events > 0), np.bincount(owner, part_events < size))
    # At worst, a corpus counts as one run.
    most = np.bincount(owner, size**2) / runs
    least = np.where(across & (mixed < FEW_CORPORA_WITH_OUTCOME), most, least)

    binomial = np.maximum(rate * (1 - rate), 1e-300) / runs
    t_design, t_binomial = stdtrit(np.maximum([found.df, runs - 1], 1), ALPHA / 2)
    effect = found.variance / binomial * (t_design / t_binomial) ** 2
    effect = np.clip(effect, least, np.maximum(most, least))
    low, high = exact_interval(rate, runs / np.where(found.df > 0, effect, 1.0))
    return Rates(events.astype(int), runs.astype(int), low, high, found.covers)
