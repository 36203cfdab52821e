"""What the published collapse counts of DEPOOL (arXiv:2607.02904) do and do not show.

    python -m analyses.paper_counts

The paper gives totals for each architecture and for some backbones, from one split and one seed of
each of two corpora. Only those totals are used: no cell is filled in.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import binom

from depool_stats.stats.effects.collapse import collapse_model
from depool_stats.stats.effects.rates import exact_interval
from depool_stats.stats.uncertainty.intervals import ALPHA

ARCHITECTURES = {"transformer": 9, "netvlad": 5, "stats": 4, "mean": 3, "attention": 3, "bigru": 0}
BACKBONES = {"wav2vec2-robust": 10, "data2vec-audio-large": 5, "wavlm-base-plus": 1}
OTHER_BACKBONES = (8, 36)
CORPORA, RUNS_A_CORPUS = 2, 6
RUNS = CORPORA * RUNS_A_CORPUS
OVERALL_RATE = sum(ARCHITECTURES.values()) / (RUNS * len(ARCHITECTURES))
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(80)


def rates() -> pd.DataFrame:
    """Exact 95% intervals, which take the runs as independent."""
    counts = {name: (count, RUNS) for name, count in (ARCHITECTURES | BACKBONES).items()}
    counts["the other three backbones"] = OTHER_BACKBONES
    table = pd.DataFrame(counts, index=["collapsed", "runs"]).T
    rate = table["collapsed"] / table["runs"]
    low, high = exact_interval(rate.to_numpy(), table["runs"].to_numpy())
    return table.assign(rate=rate, low=low, high=high)


def firth() -> pd.DataFrame:
    """Log odds against `mean`. The test speakers chose the epochs, so nothing is tested."""
    runs = pd.DataFrame(
        [(name, int(run < count)) for name, count in ARCHITECTURES.items() for run in range(RUNS)],
        columns=["architecture", "collapsed"],
    )
    return collapse_model(runs.assign(selection="test")).firth[["level", "log_odds", "low", "high"]]


def chance_of_none(rate: float, sd: float) -> float:
    """Of no collapse in an architecture's 12 runs, when its six runs on one corpus's split and
    seed share an effect with this standard deviation, in log odds."""

    def average(values: np.ndarray) -> float:
        return float(values @ _WEIGHTS / _WEIGHTS.sum())

    centre = brentq(lambda centre: average(expit(centre + sd * _NODES)) - rate, -40, 40)
    return average(binom.pmf(0, RUNS_A_CORPUS, expit(centre + sd * _NODES))) ** CORPORA


def none_of_twelve() -> pd.DataFrame:
    """The upper end of the 95% interval; and how often at least one of six architectures, all
    collapsing at the paper's overall rate, would look collapse-free."""
    rows = [
        {
            "shared_sd": sd,
            "upper_limit": brentq(lambda p, sd=sd: chance_of_none(p, sd) - ALPHA / 2, 0.01, 0.99),
            "one_looks_free": 1 - (1 - chance_of_none(OVERALL_RATE, sd)) ** len(ARCHITECTURES),
        }
        for sd in (0.0, 0.5, 1.0, 2.0)
    ]
    return pd.DataFrame(rows)


def runs_to_rule_out(rate: float) -> int:
    """Independent runs, none collapsing, that put the 95% interval below this rate."""
    return int(np.ceil(np.log(ALPHA / 2) / np.log1p(-rate)))


if __name__ == "__main__":
    for table in (rates(), firth(), none_of_twelve()):
        print(table.round(4).to_string(), end="\n\n")
    print(f"Ruling out a rate of 5% takes {runs_to_rule_out(0.05)} independent runs.")
