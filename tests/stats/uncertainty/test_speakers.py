import numpy as np
import pandas as pd
import pytest
from depool_stats.stats.uncertainty.speakers import speaker_sums
from scipy import stats

from depool_stats import rank
from depool_stats.splits import Design
from depool_stats.stats.design.arranging import build_grid
from depool_stats.stats.design.table import run_table
from tests.stats.ranking_tables import BA, predictions, runs


def sums(rows):
    return speaker_sums(build_grid(run_table(rows), BA, True).corpora[0])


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
    labels = (np.arange(50) < 25).astype(int)
    runs = Design("validation", 5).splits(labels, 50).values()
    seed, speaker = np.arange(50).repeat(10), np.concatenate([split.test for split in runs])
    splits = np.array([split.name for split in runs])
    right = np.random.default_rng(0).random(50) < 0.6
    rows = pd.DataFrame({"architecture": "a", "seed": seed, "split": splits[seed]}).assign(
        speaker=speaker, label=labels[speaker], probability=(labels == right)[speaker] * 1.0
    )
    exact = sum(right[labels == label].var(ddof=1) / 25 / 4 for label in (0, 1))
    assert sums(rows).tested.item() == pytest.approx(exact, rel=0.05)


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
