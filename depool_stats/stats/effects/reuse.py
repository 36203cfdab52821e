"""The allowance for splits that draw on the same speakers.

What the speakers do to every split alike never shows as spread between splits, so a table of runs
cannot measure it. As Nadeau and Bengio do, it is inferred from the spread that does show. The
constants cover learners refitted on every split: docs/collapse-and-scores.md has the evidence.
"""

from dataclasses import dataclass

import numpy as np

# What the speakers do to all systems cancels in a difference, but not in a mean or a rate.
OF_DIFFERENCE, OF_LEVEL = 1.0, 2.0


@dataclass(frozen=True)
class Allowance:
    """`least` is the smallest variance believed to last, as a share of that between two seeds.

    Training speakers move all splits together, so little spread between splits does not show
    that they have little effect.
    """

    least: float
    counts_seed_noise: bool

    def lasting(
        self, between: np.ndarray, within: np.ndarray, reuse: np.ndarray, runs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Two candidates, [corpus, row], for the variance that more seeds would not reduce.

        `between` is a mean's variance from its splits, and `within` the part that seeds explain.
        `reuse` is the number of splits times the ratio of test to training speakers.
        """
        of_splits = between if self.counts_seed_noise else between - within
        return reuse * of_splits, self.least * runs * within * (reuse > 0)


# Whether a run collapses is mostly the toss of a coin, which more seeds do average out.
COLLAPSE = Allowance(least=0.02, counts_seed_noise=False)
SCORE = Allowance(least=0.04, counts_seed_noise=True)
