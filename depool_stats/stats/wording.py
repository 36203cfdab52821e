"""The phrases that rankings, comparisons and plans share, so that they cannot disagree."""

from collections.abc import Sequence

from depool_stats.stats.grid import OTHER, Grid
from depool_stats.stats.variance import Variation

TEST_SELECTED = (
    "The epochs were chosen on the test speakers, which rewards instability, so the order is "
    "descriptive and there is no verdict."
)
UNMEASURED = "One run cannot show how runs vary, so there is no verdict. Train more seeds."


def listed(names: Sequence[str], most: int = 8) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def number(value: float) -> str:
    """Three decimals, or more where they would hide a value that is not zero."""
    return f"{value + 0.0:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.2g}"


def metric_label(metric: str, relative: bool = False) -> str:
    name = {"f1": "F1", "auc": "AUC", "balanced_accuracy": "balanced accuracy"}.get(metric, metric)
    return f"relative {name}" if relative else name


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
