"""Measure error rates and power on simulated studies whose truth is known.

    python -m analyses.calibration FOLDER [--settings NAME ...] [--jobs 2]

Finished batches are kept in FOLDER, so the same command resumes; after changing the statistics,
use another folder. The figures go to FOLDER/results.csv. The exit status is 1 if any is worse than
promised.
"""

import sys

from analyses.calibration.study import main

if __name__ == "__main__":
    sys.exit(main(__doc__))
