import numpy as np
import pytest
from statsmodels.stats.power import TTestPower

from depool_stats import InputError, plan, rank
from tests.stats.ranking_tables import BA, predictions, runs


def test_seeds_on_one_test_set_match_the_power_of_the_paired_t_test():
    table = runs({"a": 0.7, "b": 0.7}, noise=0.04)
    effect = 0.02 / np.subtract(*table[BA].to_numpy().reshape(2, -1)).std(ddof=1)
    found = plan(table, difference=0.02)
    for row in found.table.itertuples():
        assert row.power == pytest.approx(TTestPower().power(effect, row.seeds, 0.05), abs=0.02)
    assert 0 <= found.seeds_needed - TTestPower().solve_power(effect, alpha=0.05, power=0.8) < 10
    assert f"run {found.seeds_needed} seeds" in found.headline
    assert found.size_needed is None


@pytest.mark.parametrize(
    "table",
    [
        predictions((1.0, 1.0), collapse=0.1, corpora=2),
        runs({"a": 0.7, "b": 0.7}).assign(split=lambda t: t["seed"] % 5),
        runs({"a": 0.7, "b": 0.7}, corpora=6),
    ],
    ids=["predictions", "splits", "corpora"],
)
def test_the_study_as_it_stands_is_the_rankings(table):
    detectable = rank(table).pairs["detectable"].item()
    found = plan(table, difference=detectable)
    assert (found.detectable, found.power) == pytest.approx((detectable, 0.8), rel=0.02)


def test_it_says_when_more_seeds_cannot_help():
    found = plan(predictions((1.0, 1.0)))
    assert found.seeds_needed is None
    assert 0.05 < found.detectable_limit < found.detectable
    assert found.speakers == 52 and found.speakers_needed > 400
    assert "More seeds alone cannot get there" in found.headline
    assert f"{found.speakers_needed:,} tested speakers" in found.headline


def test_larger_studies_detect_smaller_differences():
    table = plan(predictions()).table.pivot(index="seeds", columns="size", values="detectable")
    assert (np.diff(table, axis=0) < 0).all() and (np.diff(table, axis=1) < 0).all()


def test_many_corpora_are_planned_in_corpora():
    gaps = np.random.default_rng(0).normal(0, 0.05, (8, 1))
    found = plan(runs({"a": 0.7 + gaps, "b": 0.7}, corpora=8, noise=0.001), difference=0.02)
    needed = TTestPower().solve_power(0.02 / gaps.std(ddof=1), alpha=0.05, power=0.8)
    assert needed <= found.corpora_needed <= 1.35 * needed


def test_a_pair_is_planned_with_its_own_variance():
    table = runs({"a": 0.7, "b": 0.7, "c": 0.7}, noise=0.01)
    table[BA] += (table["architecture"] == "c") * (table["seed"] % 2) * 0.2
    assert plan(table, pair=("a", "c")).detectable > 3 * plan(table, pair=("a", "b")).detectable


def test_a_larger_sample_cannot_rule_out_a_rare_collapse():
    table = runs({"a": 0.8, "b": 0.8, "c": 0.5}, noise=0.015).assign(split=lambda t: t["seed"])
    found = plan(table.assign(collapsed=table["architecture"] == "c"), difference=0.075)
    assert found.seeds_needed == 20
    assert "With 10 seeds, a collapse too rare" in str(found)


def test_an_unknown_scale_is_planned_for_the_difference_seen():
    table = runs({"a": 0.74, "b": 0.7}, noise=1e-4).rename(columns={BA: "mse"})
    assert plan(table).difference == 0.04


def test_three_runs_are_said_to_be_a_poor_basis():
    assert "This study is small" in str(plan(runs({"a": 0.7, "b": 0.7}, seeds=3)))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (runs({"a": 0.7}), {}, "two architectures"),
        (runs({"a": 0.7, "b": 0.7}, seeds=1), {}, "One run"),
        (runs({"a": 0.7, "b": 0.7}).assign(selection="test"), {}, "crossval"),
        (runs({"a": 0.7, "b": 0.7}), {"difference": 0}, "above zero"),
        (runs({"a": 0.7, "b": 0.7}), {"difference": 5}, "5% is 0.05"),
        (runs({"a": 0.7, "b": 0.7}), {"pair": ("a", "z")}, "'z'.*are a and b"),
    ],
)
def test_what_cannot_be_planned_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        plan(table, **options)
