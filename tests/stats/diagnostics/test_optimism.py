from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from depool_stats import InputError
from depool_stats.stats.diagnostics.optimism import optimism
from tests.reporting.simulated import diverging, learner, sweep


def measure(results, metric="balanced_accuracy"):
    found = optimism(results, metric)
    return found, found.table.set_index(["metric", "architecture"])


@pytest.mark.parametrize("metric", ["f1", "balanced_accuracy"])
def test_the_gain_is_the_best_test_epoch_less_the_chosen_one(metric):
    results = sweep({"a": learner(wobble=1), "b": learner()}, backbones=("x", "y"), seeds=5)
    _, table = measure(results)
    best = results.epochs.groupby(["architecture", "backbone", "seed"])[f"test_{metric}"].max()
    chosen = results.runs.groupby("architecture")[metric].mean()
    for name in "ab":
        row = table.loc[metric, name]
        assert [row["fair"], row["peeked"]] == pytest.approx([chosen[name], best[name].mean()])
        assert 0 <= row["low"] <= row["gain"] <= row["high"]


@pytest.mark.parametrize("loss", ["brier", "log_loss"])
def test_for_a_loss_the_best_epoch_and_the_leader_are_the_lowest(loss):
    results = sweep({"weak": learner(skill=0.2, wobble=1), "good": learner(skill=2)}, seeds=5)
    found, table = measure(results, loss)
    best = results.epochs.groupby(["architecture", "seed"])[f"test_{loss}"].min()
    chosen = results.runs.groupby("architecture")[loss].mean()
    for name, row in table.loc[loss].iterrows():
        assert [row["fair"], row["peeked"]] == pytest.approx([chosen[name], best[name].mean()])
        assert row["gain"] == pytest.approx(row["fair"] - row["peeked"])
    assert found.leaders(loss, "fair") == [chosen.idxmin()]


def test_only_the_test_fold_counts():
    results = sweep({"a": learner(wobble=1), "b": learner()}, seeds=5)
    wrong = results.validation_predictions.assign(probability=lambda rows: 1.0 - rows["label"])
    both_folds = replace(results, second_predictions=wrong)
    pd.testing.assert_frame_equal(measure(both_folds)[1], measure(results)[1])


def test_peeking_crowns_the_learner_that_fluctuates():
    learners = {"steady": learner(skill=1.2, wobble=0), "noisy": learner(skill=0, wobble=9)}
    found, table = measure(sweep(learners, epochs=100))
    assert table.loc[("balanced_accuracy", "steady"), "gain"] == pytest.approx(0)
    assert found.leaders("balanced_accuracy", "fair") == ["steady"]
    assert found.leaders("balanced_accuracy", "peeked") == ["noisy"]


def test_scores_chosen_on_the_test_are_set_against_the_last_epoch():
    results = sweep({"a": learner(wobble=1)}, protocol="paper")
    found, table = measure(results)
    row = table.loc["f1", "a"]
    assert found.fair_epoch == "last"
    assert row["peeked"] == pytest.approx(results.runs["f1"].mean())
    assert row["fair"] == pytest.approx(results.epochs.query("epoch == 6")["test_f1"].mean())
    assert np.isnan([row["low"], row["high"]]).all()


def test_a_diverged_run_gains_nothing():
    _, table = measure(sweep({"a": learner(), "b": diverging}, seeds=5))
    assert table.loc[("balanced_accuracy", "b"), ["fair", "gain"]].tolist() == [0.5, 0]


def test_one_epoch_leaves_no_choice():
    with pytest.raises(InputError, match="one epoch"):
        measure(sweep({"a": learner()}, seeds=2, epochs=1))
