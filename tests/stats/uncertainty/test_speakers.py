from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from depool_stats import rank
from depool_stats.metrics.definitions import METRICS
from depool_stats.stats.design.arranging import build_grid
from depool_stats.stats.design.table import run_table
from depool_stats.stats.uncertainty.sums import corpus_sums
from tests.stats.ranking_tables import BA, by_name, predictions, runs
from tests.stats.studies import evaluated


def sums(rows, metric=BA):
    grid = build_grid(run_table(rows), METRICS[metric])
    return corpus_sums(grid.corpora[0], is_collapse=False).speakers


def width(table):
    return rank(table).pairs.eval("high - low").item()


def test_the_closed_form_is_the_bootstrap_with_positive_weights():
    rows = predictions((1.5, 1.0), speakers=1000, backbones=2)
    weights = np.random.default_rng(0).exponential(size=(1000, 4000))
    resamples = 0.0
    for (name, *_), part in rows.groupby(["architecture", "backbone", "seed", "label"]):
        right = ((part["probability"] > 0.5) == part["label"]).to_numpy()
        own = weights[part["speaker"]]
        resamples += (1 if name == "a" else -1) * (right @ own) / own.sum(0) / 40
    assert sums(rows).tested[0, 1] == pytest.approx(resamples.var(), rel=0.07)


def test_small_redrawn_folds_lose_no_variance_to_their_own_means():
    labels, right = np.arange(50) % 2, np.random.default_rng(0).random(50) < 0.6
    rows = evaluated([1], speakers=50, seeds=50, halves=False).predictions
    rows = rows.assign(probability=(labels == right)[rows["speaker"].astype(int)] * 1.0)
    exact = sum(right[labels == label].var(ddof=1) / 25 / 4 for label in (0, 1))
    assert sums(rows).tested.item() == pytest.approx(exact, rel=0.05)


def test_on_one_test_set_auc_has_delongs_variance():
    rows = predictions((1.5, 1.0), speakers=200, rotating=False, seeds=1)
    placements = []
    for _, own in rows.groupby("architecture"):
        negative, positive = (part.to_numpy() for _, part in own.groupby("label")["probability"])
        placements.append((np.sign(positive[:, None] - negative) + 1) / 2)
    gaps = placements[0] - placements[1]
    expected = sum(stats.sem(gaps.mean(axis)) ** 2 for axis in (0, 1))
    assert sums(rows, "auc").tested[0, 1] == pytest.approx(expected)


def test_groups_are_resampled_whole():
    rng, people, visits = np.random.default_rng(0), 200, 3
    label, person = np.arange(people) % 2, np.arange(people).repeat(visits)
    right = rng.normal(rng.normal(0.5, 2, (2, people))[:, person]) > 0  # [system, row]
    rows = pd.DataFrame({"speaker": range(len(person)), "group": person, "label": label[person]})
    rows = pd.concat(
        rows.assign(architecture=name, seed=0, split=0, probability=1.0 * (own == rows["label"]))
        for name, own in zip("ab", right, strict=True)
    )
    gaps = np.subtract(*right.astype(float)).reshape(people, visits).mean(1)
    resampled = sum(rng.choice(gaps[label == each], (10_000, 100)).mean(1) / 2 for each in (0, 1))
    assert sums(rows).tested[0, 1] == pytest.approx(resampled.var(), rel=0.05)
    assert sums(rows.drop(columns="group")).tested[0, 1] < 0.6 * resampled.var()


def test_a_run_is_scored_on_both_of_its_held_out_folds():
    results = evaluated((2, 1))
    rows = pd.concat([results.predictions, results.second_predictions]).query("architecture == 'a'")
    scores = [
        balanced_accuracy_score(run["label"], run["probability"] > 0.5)
        for _, run in rows.groupby("seed")
    ]
    assert by_name(rank(results))["estimate"]["a"] == pytest.approx(np.mean(scores))


def test_only_the_halves_let_a_verdict_cover_other_training_speakers():
    results = evaluated((3, 0))
    full, narrowed = rank(results), rank(replace(results, half_predictions=None))
    assert full.pairs["verdict"].item() == narrowed.pairs["verdict"].item() == "better"
    assert (full.covers, full.notes) == ("other seeds and speakers", [])
    assert narrowed.covers.endswith("with these training speakers")
    assert "Without runs in disjoint halves" in str(narrowed)


def test_halves_that_reverse_a_lead_from_collapse_weaken_it():
    results = evaluated((3, 3), corpora=2, collapse=(0, 0.6), seeds=20)
    halves = results.half_predictions.astype({"architecture": str})
    swapped = halves.replace({"architecture": {"a": "b", "b": "a"}})
    agreed = rank(results).pair("a", "b")
    opposed = rank(replace(results, half_predictions=swapped)).pair("a", "b")
    assert agreed["verdict"] == "better" and agreed["difference"] == opposed["difference"]
    assert opposed["low"] < agreed["low"] and opposed["p_adjusted"] > agreed["p_adjusted"]


def test_more_seeds_on_the_same_speakers_cannot_close_the_interval():
    rows = predictions((1.0, 1.0), seeds=200)
    assert width(rows) > 0.7 * width(rows[rows["seed"] < 20])


def test_test_speakers_tell_the_splits_when_no_column_does():
    rows = predictions((2.0, 1.0), seeds=20)
    assert width(rows.drop(columns="split")) == pytest.approx(width(rows))
    assert width(rows.assign(split=rows["split"] % 5)) == pytest.approx(width(rows))


def test_one_unnamed_test_set_may_be_pooled_cross_validation():
    rows = predictions((2.0, 1.0), speakers=200, rotating=False)
    unnamed = rows.drop(columns="split")
    assert width(unnamed) > 1.2 * width(rows)
    assert "pooled cross-validation" in str(rank(unnamed))
    assert rank(rows).covers == "other seeds and test speakers, with these training speakers"


def test_folds_with_one_positive_fall_back_on_the_runs():
    rows = predictions((2.0, 1.0), speakers=14)
    assert width(rows) == pytest.approx(width(run_table(rows).runs))


def test_runs_alone_on_five_folds_get_nadeau_and_bengios_interval():
    table = runs({"a": 0.72, "b": 0.7}, seeds=5).rename(columns={"seed": "split"})
    gaps = np.subtract(*table[BA].to_numpy().reshape(2, -1))
    for sizes, ratio in [({}, 1 / 3), ({"train_speakers": 20, "test_speakers": 10}, 1 / 2)]:
        expected = 2 * stats.t.ppf(0.975, 4) * gaps.std(ddof=1) * np.sqrt(1 / 5 + ratio)
        assert width(table.assign(**sizes)) == pytest.approx(expected)
