"""The allowance for splits that draw on the same speakers.

What the speakers do to every split alike never shows as spread between splits, so a table of runs
cannot measure it. As Nadeau and Bengio do, it is taken as a multiple of the spread that does show.
The multiples cover learners refitted on every split: docs/collapse-and-scores.md has the evidence.
"""

import numpy as np

# Multiples of the ratio of test to training speakers, applied to the split's own variance. What
# the training speakers do to all systems cancels in a difference, but not in a mean or a rate.
OF_DIFFERENCE, OF_LEVEL = 1.5, 3.0
# The least correlation believed between two runs of one level on one split. Training speakers
# move all splits together, so the estimate of it is lowest just where the allowance is needed.
COLLAPSE_CORRELATION, SCORE_CORRELATION = 0.06, 0.2
# Where no split is trained twice; with it a difference gets Nadeau and Bengio's own correction.
UNMEASURED_SHARE = 1 / OF_DIFFERENCE


def least_split_share(runs_per_split: np.ndarray, correlation: float) -> np.ndarray:
    """The split's share of the variance of a mean of this many runs on it."""
    shared = runs_per_split * correlation
    return shared / (shared + 1 - correlation)
