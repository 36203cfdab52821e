import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM

from analyses.calibration.planted import SCORE_UNIT
from depool_stats.stats.effects.scores import score_model
from tests.stats.effects.grids import grid, row

pytestmark = pytest.mark.filterwarnings("error")

KEYS = {
    "means": ["factor", "level"],
    "parts": ["factor", "level"],
    "tests": ["factor"],
    "variance": ["source"],
}


@pytest.fixture(scope="module")
def runs():
    runs = grid(odds_ratio=60, baseline=-4, missing=0.05)
    return runs.assign(balanced_accuracy=runs["score"].mask(runs["collapsed"] == 1, 0.5))


@pytest.fixture(scope="module")
def model(runs):
    return score_model(runs, "score")


def test_a_planted_gap_is_found_and_covered(model):
    assert list(model.tests.loc[model.tests["p"] < 0.05, "factor"]) == ["architecture"]
    pair = row(model.contrasts, a="a0", b="a2")
    assert pair.low < -SCORE_UNIT * np.log(60) < pair.high < 0
    assert model.variance["share"].sum() == pytest.approx(1)
    assert model.variance["share"].between(model.variance["low"], model.variance["high"]).all()


def test_marginal_means_weigh_cells_equally(runs, model):
    cells = runs.groupby(["corpus", "backbone", "architecture"])["score"].mean()
    for found in model.means.itertuples():
        assert found.estimate == pytest.approx(cells.xs(found.level, level=found.factor).mean())
        assert found.low < found.estimate < found.high and found.df < 20


def test_adjusted_p_values_and_intervals_agree(model):
    pairs = model.contrasts
    assert pairs.eval("p <= p_adjusted <= 1 - (1 - p) ** 3 + 1e-12").all()
    assert ((pairs["p_adjusted"] < 0.05) == (pairs["low"] * pairs["high"] > 0)).all()


def test_the_two_parts_make_up_the_score(runs):
    part = row(score_model(runs).parts, level="a2")
    whole = part.works * part.score_when_working + (1 - part.works) * 0.5
    assert whole == pytest.approx(
        runs.loc[runs["architecture"] == "a2", "balanced_accuracy"].mean()
    )
    assert 0 < part.works_low < part.works < part.works_high < 1


def test_row_order_and_renaming_change_nothing(runs, model):
    swap = {"a0": "a2", "a2": "a0", "b0": "b1", "b1": "b0", "c0": "c1", "c1": "c0"}
    changed = runs.replace(swap).assign(seed=50 - runs["seed"]).sample(frac=1, random_state=0)
    other = score_model(changed, "score")
    assert other.summary == model.summary
    for name, key in KEYS.items():
        tables = getattr(model, name), getattr(other, name).replace(swap)
        pd.testing.assert_frame_equal(*(t.set_index(key).sort_index() for t in tables), atol=1e-5)


def test_negating_the_metric_and_its_direction_changes_only_signs(runs):
    runs = runs.assign(status=np.where(runs.index % 31 == 0, "failed", "ok"))
    model = score_model(runs, "score")
    negated = score_model(runs.assign(score=-runs["score"]), "score", higher_is_better=False)
    pd.testing.assert_frame_equal(negated.tests, model.tests)
    pd.testing.assert_frame_equal(negated.variance, model.variance, atol=1e-6)
    assert list(negated.means["low"]) == pytest.approx(list(-model.means["high"]))
    assert list(negated.contrasts["high"]) == pytest.approx(list(-model.contrasts["low"]))


def test_the_unit_of_the_metric_changes_no_test_or_share(runs, model):
    scaled = score_model(runs.assign(score=runs["score"] * 1e9), "score")
    pd.testing.assert_frame_equal(scaled.tests, model.tests)
    assert list(scaled.variance["share"]) == pytest.approx(list(model.variance["share"]), abs=1e-6)


def test_identical_systems_and_float_noise_are_a_tie():
    runs = grid(architectures=1).drop(columns="collapsed")
    twin = runs.assign(architecture="twin", score=runs["score"] * (1 + 3e-16))
    model = score_model(pd.concat([runs, twin]), "score")
    assert row(model.tests, factor="architecture").p == 1
    assert row(model.contrasts, factor="architecture").difference == 0


def test_a_copy_saved_in_single_precision_is_a_tie():
    runs = (
        grid(architectures=1)
        .drop(columns="collapsed")
        .assign(score=lambda r: 0.7 + r["seed"] % 2 * 1e-3)
    )
    twin = runs.assign(architecture="twin", score=runs["score"].astype("float32").astype(float))
    assert row(score_model(pd.concat([runs, twin]), "score").tests, factor="architecture").p == 1


def test_one_score_everywhere_has_no_variance_to_share():
    model = score_model(grid().assign(balanced_accuracy=0.5, collapsed=1))
    assert (model.tests["p"] == 1).all() and model.variance.empty
    assert (model.parts["works"] == 0).all() and model.parts["score_when_working"].isna().all()


def test_constant_systems_give_no_interval_of_zero_width():
    runs = grid(architectures=2).drop(columns="collapsed")
    model = score_model(runs.assign(score=0.6 + 0.1 * (runs["architecture"] == "a0")), "score")
    assert model.means.eval("low < estimate < high").all()
    assert model.contrasts.eval("low < difference < high").all()


def test_one_seed_gives_means_but_no_verdict():
    model = score_model(grid(seeds=1, odds_ratio=1000), "score")
    assert model.means["estimate"].notna().all() and model.means["low"].isna().all()
    assert model.tests["p"].isna().all() and model.contrasts["p"].isna().all()


def test_one_run_against_one_decides_nothing():
    model = score_model(pd.DataFrame({"architecture": ["a", "b"], "balanced_accuracy": [0.5, 0.9]}))
    assert model.tests["p"].isna().all() and not model.converged


def test_three_agreeing_seeds_speak_of_runs_that_train_as_these_did():
    runs = pd.DataFrame({"architecture": "a", "seed": [0, 1, 2], "auc": [0.8, 0.801, 0.802]})
    mean = score_model(runs, "auc").means.iloc[0]
    expected = stats.ttest_1samp(runs["auc"], 0).confidence_interval()
    assert [mean.low, mean.high] == pytest.approx(expected)
    assert mean.covers.endswith("for runs that train as these did")


def test_the_pairing_of_two_by_two_is_that_of_a_repeated_measures_analysis():
    runs = grid(corpora=1, backbones=2, architectures=2, rotating=False, pairing_sd=1)
    runs = runs.drop(columns="collapsed")
    expected = AnovaRM(runs, "score", "seed", ["architecture", "backbone"]).fit().anova_table
    tests = score_model(runs, "score", mixed=False).tests.set_index("factor")
    assert tests["p"].to_dict() == pytest.approx(expected["Pr > F"].to_dict())
    figures = tests.loc["architecture:backbone", ["statistic", "df", "df_error"]]
    assert list(figures) == pytest.approx(list(expected.loc["architecture:backbone"][:3]))


def test_with_chance_as_the_reference_the_architectures_are_still_tested(runs):
    tests = (score_model(runs, mixed=False, against=name).tests for name in ("chance", None))
    pd.testing.assert_frame_equal(*tests)


def test_failed_runs_are_counted_and_never_raise_a_mean(runs):
    worst = (runs["architecture"] == "a2") & (runs["balanced_accuracy"] > 0.5) & (runs["seed"] < 3)
    whole = score_model(runs)
    failed = score_model(runs.assign(balanced_accuracy=runs["balanced_accuracy"].mask(worst)))
    assert f"{worst.sum()} of them diverged or failed" in str(failed)
    assert row(failed.means, level="a2").estimate < row(whole.means, level="a2").estimate
    assert failed.converged and failed.tests["p"].notna().all()


def test_skipping_a_hard_corpus_earns_nothing():
    runs = grid().drop(columns="collapsed")
    runs["score"] -= 0.3 * (runs["corpus"] == "c1")
    model = score_model(runs[(runs["corpus"] == "c0") | (runs["architecture"] != "a0")], "score")
    assert np.ptp(model.means.loc[model.means["factor"] == "architecture", "estimate"]) < 0.05


def test_one_corpus_on_a_large_scale_does_not_decide():
    runs = grid(corpora=6, backbones=1, architectures=2, odds_ratio=1000).drop(columns="collapsed")
    large = runs["corpus"] == "c0"
    runs["score"] = runs["score"].mask(large, 1000 * (2 - runs["score"]))
    model = score_model(runs, "score")
    assert row(model.contrasts, a="a0", b="a1").difference < 0
    assert list(model.tests["factor"]) == ["architecture"]


def test_epochs_chosen_on_the_test_speakers_get_no_verdict(runs):
    model = score_model(runs.assign(selection="test"), "score")
    assert model.tests["p"].isna().all() and model.contrasts["low"].isna().all(axis=None)
    assert "depend" not in " ".join(model.summary)
