"""The simulator itself: its learners, its truths, its sums and its runner."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from statsmodels.stats.multitest import multipletests

from analyses.calibration import learners, rankings, study
from analyses.calibration.planted import Planted
from analyses.calibration.settings import SETTINGS
from analyses.calibration.worlds import World, runs_of


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (learners.nearest, KNeighborsClassifier(1)),
        (learners.least_squares, LinearRegression(fit_intercept=False)),
    ],
)
def test_learners_predict_as_scikit_learns_do(ours, theirs):
    world, rng = World((1.0, 1.0), learner=ours, width=40), np.random.default_rng(0)
    labels, features = world.labels, world.draw(rng).features[0, 0]
    splits = world.splits(labels, 3)
    found = world.log_odds(features, runs_of(labels, splits, rng, 0))[1, 2, 0]
    X, train = features[1, :, :-1], splits[2].train
    assert found == pytest.approx(theirs.fit(X[train], 2 * labels[train] - 1).predict(X), abs=1e-5)


@pytest.mark.parametrize("learner", ["means", "descent", "mlp", "neighbours", "stumps"])
def test_a_learner_learns_from_its_training_speakers_alone(learner):
    world = World((3.0,), learner=getattr(learners, learner), speakers=122)
    labels, features = world.labels, world.draw(np.random.default_rng(0)).features[0, 0]
    splits = world.splits(labels, 1)
    held_out, other = splits[0].held_out, labels.copy()
    other[held_out] ^= 1
    first, second = (
        world.log_odds(features, runs_of(each, splits, np.random.default_rng(1), 0))[0, 0, -1]
        for each in (labels, other)
    )
    assert np.array_equal(first, second)
    assert ((first > 0) == labels)[held_out].mean() > 0.75


def test_the_planted_truth_is_the_long_run_mean():
    effects = {"odds_ratio": 4, "split_sd": 1, "architecture_split_sd": 1, "from_test": 0.5}
    world = Planted(architectures=3, backbones=1, corpora=300, seeds=5, halves=False, **effects)
    rng = np.random.default_rng(0)
    sample = world.draw(rng)
    for kind, response, column, error in (
        (world.collapsing, "collapse", "collapsed", 0.04),
        (world.scoring, "score", "balanced_accuracy", 0.012),
    ):
        found = sample.evaluate(kind, rng).runs.groupby("architecture")[column].mean().tolist()
        assert found == pytest.approx(sample.truth(False)[response][0, 0], abs=error)


def test_the_truth_on_fresh_speakers_is_what_test_folds_average_to():
    world, rng, gaps = World((2.0, 0.5), halves=False), np.random.default_rng(0), []
    for _ in range(25):
        sample = world.draw(rng, fresh=300)
        runs = sample.evaluate(rng).runs
        gaps.append(
            runs.groupby("architecture")["auc"].mean().to_numpy() - sample.truth("auc", rng)
        )
    assert np.mean(gaps, 0) == pytest.approx([0, 0], abs=0.04)


def test_the_first_seeds_of_a_study_are_a_smaller_study():
    world, rng = World((1.0, 1.0), learner=learners.stumps), np.random.default_rng(0)
    sample = world.draw(rng)
    cut = rankings.first_seeds(replace(sample, world=replace(world, seeds=50)).evaluate(rng), 10)
    for name in ("runs", "predictions", "second_predictions", "half_predictions"):
        assert_frame_equal(getattr(cut, name), getattr(sample.evaluate(rng), name))


def test_holms_correction_is_statsmodels():
    p = np.random.default_rng(0).random((4, 6)) ** 3 / 10
    assert rankings._holm(p).tolist() == [
        multipletests(row, method="holm")[0].tolist() for row in p
    ]


def test_a_broken_promise_is_flagged():
    row = {"false_a": 0.09, "false_b": 0.05, "covered_a": 0.9, "power": 0.9, "predicted": 0.7}
    assert study.missed(row | {"studies": 1000}, 300) == ["false_a", "covered_a", "predicted"]


def test_a_study_resumes_from_its_finished_batches(tmp_path, monkeypatch):
    arguments = [str(tmp_path), "--studies=2", "--with-effect=2", "--settings", "ranking 1"]
    study.main(arguments=arguments)
    first = pd.read_csv(tmp_path / "results.csv").drop(columns="seconds")
    monkeypatch.delattr(World, "draw")
    study.main(arguments=arguments)
    assert_frame_equal(pd.read_csv(tmp_path / "results.csv").drop(columns="seconds"), first)


def test_the_real_training_loop_feeds_the_statistics(tmp_path, monkeypatch):
    loop = SETTINGS["loop"]
    quick = replace(loop, world=replace(loop.world, epochs=3, instability=0.0, signals=(3.0, 3.0)))
    monkeypatch.setitem(SETTINGS, "loop", quick)
    rows = study.measure(tmp_path, 0, 1, 0, "loop")
    assert [row["beats_chance"] for row in rows if row["metric"] == "auc"] == [1]
    assert {row["narrowed"] for row in rows} == {0}
