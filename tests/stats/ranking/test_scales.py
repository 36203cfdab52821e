"""What a metric's scale, and the number of runs, allow a ranking to say."""

import pytest

from depool_stats import InputError, rank
from depool_stats.reporting.limits import scope
from tests.stats.ranking_tables import BA, listed, runs


def test_perplexity_is_never_under_one():
    assert rank(listed("perplexity", a=[1.0, 1.1, 1.6], b=[1.2, 2, 2.4])).table["low"].min() == 1


@pytest.mark.parametrize("name", ["brier", "val_brier"])
def test_brier_scores_are_equivalent_only_within_a_given_margin(name):
    table = listed(name, a=[0.01, 0.03, 0.02, 0.02], b=[0.05, 0.02, 0.03, 0.02])
    assert rank(table).pairs["verdict"].item() == "undecided"
    assert rank(table, margin=0.05).pairs["verdict"].item() == "equivalent"


@pytest.mark.parametrize("power", [-1, 1])
def test_scores_are_ranked_alike_up_to_the_sizes_that_are_refused(power):
    table = runs({"a": 0.8, "b": 0.79}).rename(columns={BA: "rmse"})
    large, absurd = (table.assign(rmse=table["rmse"] * unit**power) for unit in (1e59, 1e150))
    assert rank(large).pairs["p_adjusted"].item() == pytest.approx(
        rank(table).pairs["p_adjusted"].item()
    )
    with pytest.raises(InputError, match="Rescale"):
        rank(absurd)


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_narrower_scope_is_offered_only_where_it_gives_a_verdict(seeds):
    ranking = rank(runs({"a": 0.8, "b": 0.7}, seeds=seeds, corpora=6))
    assert ("--over" in scope(ranking)) == (seeds > 1)
