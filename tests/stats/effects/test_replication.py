"""In balanced designs the tests must reduce to ones that other libraries have."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM

from depool_stats.stats.effects.collapse import collapse_model
from depool_stats.stats.effects.scores import score_model
from tests.stats.effects.grids import grid, row


def scores_of(runs):
    return score_model(runs.drop(columns="collapsed"), "score")


def gaps(runs, unit):
    means = runs.pivot_table(index=unit, columns="architecture", values="score")
    return (means["a0"] - means["a1"]).to_numpy()


def test_on_one_split_a_contrast_is_the_paired_t_test():
    runs = grid(corpora=1, architectures=2, rotating=False, architecture_split_sd=1.0)
    expected = stats.ttest_1samp(gaps(runs, "seed"), 0)
    model = scores_of(runs)
    found = row(model.contrasts, factor="architecture")
    assert (found.p, found.df) == pytest.approx((expected.pvalue, 9))
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval())
    assert row(model.tests, factor="architecture").p == pytest.approx(expected.pvalue)
    assert "this test set" in model.covers


def test_on_one_split_the_statistics_are_those_of_repeated_measures():
    runs = grid(corpora=1, backbones=4, rotating=False, pairing_sd=0.5)
    expected = AnovaRM(runs, "score", "seed", ["architecture", "backbone"]).fit().anova_table
    found = scores_of(runs).tests.set_index("factor")
    assert found["statistic"].to_dict() == pytest.approx(expected["F Value"].to_dict())
    assert (found["df"] <= expected["Num DF"][found.index]).all()


@pytest.mark.parametrize(("sizes", "ratio"), [({}, 1 / 3), ({"train": 20, "test": 10}, 1 / 2)])
def test_over_folds_a_contrast_is_nadeau_and_bengios(sizes, ratio):
    runs = grid(corpora=1, architectures=2, seeds=5)
    runs = runs.assign(**{f"{role}_speakers": size for role, size in sizes.items()})
    each = gaps(runs, "split")
    t = each.mean() / np.sqrt(each.var(ddof=1) * (1 / 5 + ratio))
    test = row(scores_of(runs).tests, factor="architecture")
    assert test.p == pytest.approx(2 * stats.t.sf(abs(t), 4))
    assert test.p_these_speakers == pytest.approx(stats.ttest_1samp(each, 0).pvalue)


def test_over_five_or_more_corpora_each_is_one_observation():
    runs = grid(corpora=7, architectures=2, architecture_corpus_sd=1.0)
    model = scores_of(runs)
    expected = stats.ttest_1samp(gaps(runs, "corpus"), 0)
    assert row(model.contrasts, factor="architecture").p == pytest.approx(expected.pvalue)
    assert "corpora" in model.covers


def test_seeds_without_names_are_not_paired():
    runs = grid(corpora=1, backbones=1, architectures=2, rotating=False, seeds=12)
    a, b = (group["score"] for _, group in runs.groupby("architecture"))
    found = scores_of(runs.drop(columns=["seed", "split"])).contrasts.iloc[0]
    assert found.high - found.difference == pytest.approx(
        stats.t.ppf(0.975, 11) * np.hypot(a.sem(), b.sem())
    )


def test_a_seed_that_comes_back_in_every_fold_counts_once():
    runs = grid(corpora=1, architectures=2).assign(seed=lambda runs: runs["seed"] // 5)
    lucky = (runs["seed"] == 0) & (runs["architecture"] == "a0")
    model = scores_of(runs.assign(score=runs["score"] + 0.3 * lucky))
    assert row(model.tests, factor="architecture").p_these_speakers > 0.2


def test_copies_of_a_split_add_no_evidence():
    runs = grid(corpora=1, seeds=5, odds_ratio=3)
    copies = runs.loc[runs.index.repeat(8)].reset_index(drop=True)
    copies["seed"] = copies["seed"] * 8 + copies.index % 8
    once, again = (row(scores_of(t).tests, factor="architecture").p for t in (runs, copies))
    assert again == pytest.approx(once)
    rate = row(collapse_model(copies).rates, factor="overall")
    of_distinct_runs = stats.binomtest(runs["collapsed"].sum(), len(runs)).proportion_ci()
    assert rate.low < of_distinct_runs.low and rate.high > of_distinct_runs.high
