"""The table of speed targets, on this machine's CPU. It should be otherwise idle.

python -m analyses.speed
"""

import tempfile
from itertools import chain
from pathlib import Path
from statistics import median

from analyses.speed import extraction, scaling, training
from analyses.speed.shapes import SHAPES, seconds

if __name__ == "__main__":
    print("| work | baseline | depool-stats | ratio | target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        help_seconds = median(seconds(Path(folder), "--help") for _ in range(9))
        print(f"| `--help` | | {help_seconds:.2f} s | | 0.3 s |")
        for row in chain(
            training.rows(list(SHAPES)), extraction.rows(), scaling.memory(Path(folder))
        ):
            print(row, flush=True)
