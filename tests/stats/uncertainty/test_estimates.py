import numpy as np
import pytest
from scipy import stats

from depool_stats import rank
from depool_stats.stats.uncertainty.estimates import estimates
from tests.stats.ranking_tables import BA, by_name, predictions, runs


def test_each_cell_has_its_own_t_interval():
    table = runs({"a": 0.8, "b": 0.7}, backbones=2, corpora=2)
    keys = ["corpus", "backbone", "architecture"]
    found = estimates(table, [BA], keys).set_index(keys)
    for key, scores in table.groupby(keys)[BA]:
        expected = stats.ttest_1samp(scores, 0).confidence_interval()
        assert list(found.loc[key, ["low", "high"]]) == pytest.approx(expected)


def test_means_by_architecture_are_the_rankings():
    rows, columns = predictions(backbones=2), ["estimate", "low", "high"]
    found = estimates(rows, ["auc"], ["architecture"]).set_index("architecture")
    assert np.allclose(found[columns], by_name(rank(rows, "auc")).sort_index()[columns])


def test_a_perfect_score_on_a_few_speakers_is_not_certain():
    found = estimates(predictions((20.0,), rotating=False), [BA], ["architecture"]).iloc[0]
    assert found["estimate"] == found["high"] == 1
    assert found["low"] < 0.8


def test_one_run_has_no_interval():
    assert estimates(runs({"a": 0.8}, seeds=1), [BA], ["architecture"])["low"].isna().all()
