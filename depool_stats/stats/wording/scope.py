"""The phrases that rankings, comparisons and plans share, so that they cannot disagree."""

from depool_stats.stats.design.grid import OTHER, Grid
from depool_stats.stats.uncertainty.variance import Variation
from depool_stats.text import listed

TEST_SELECTED = (
    "The epochs were chosen on the test speakers, which rewards instability, so the order is "
    "descriptive and there is no verdict."
)
UNMEASURED = "One run cannot show how runs vary, so there is no verdict. Train more seeds."


def coverage(grid: Grid, variation: Variation) -> str:
    """What a verdict covers, to follow "holds for"."""
    other = OTHER[grid.factor]
    strata = len(set(grid.block_strata))
    fixed = [f"these {strata} {other}s"] if strata > 1 and variation != "strata" else []
    if variation != "corpora" and len(grid.corpora) > 1:
        fixed.append(f"these {len(grid.corpora)} corpora")
    averaged = f", averaged over {listed(fixed)}" if fixed else ""
    if variation == "corpora":
        return f"other seeds, speakers and corpora like these {len(grid.corpora)}{averaged}"
    if variation == "strata":
        return f"other {other}s like these {strata}, with these speakers and seeds{averaged}"
    if variation == "speakers" and reaches_speakers(grid):
        predicted = all(corpus.speakers is not None for corpus in grid.corpora)
        people = "speakers" if predicted else "samples"
        if all(corpus.split_count > 1 for corpus in grid.corpora):
            return f"other seeds and {people}{averaged}"
        return f"other seeds and test {people}, with these training {people}{averaged}"
    if any(corpus.split_count > 1 for corpus in grid.corpora):
        return f"other seeds and splits of these speakers{averaged}"
    test_sets = "these test sets" if len(grid.corpora) > 1 else "this test set"
    return f"other seeds on {test_sets}{averaged}"


def reaches_speakers(grid: Grid) -> bool:
    return all(corpus.speakers is not None or corpus.split_count > 1 for corpus in grid.corpora)
