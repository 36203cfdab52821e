"""Predictions made elsewhere."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from depool_stats.errors import InputError
from depool_stats.results.sources import read_results
from tests.results.importing.tables import grid, load

TABLE = grid(model=["cnn", "gru"], seed=range(3), speaker=["007", "7", "NA", "Max", "SD", "x"])
TABLE = TABLE.assign(label=[0, 1] * 18, prob=np.random.default_rng(0).random(36).round(3))
TABLE.loc[:5, "prob"] /= 2  # a collapsed run
CALLED = TABLE["prob"] > 0.5
BARE = TABLE.drop(columns="prob")
WORDS = {0: "low", 1: "high"}


def by_run(score):
    return [score(rows["label"], rows["prob"]) for _, rows in TABLE.groupby(["model", "seed"])]


def test_metrics_equal_scikit_learns(tmp_path):
    runs = load(tmp_path, TABLE).runs
    assert list(runs["auc"]) == pytest.approx(by_run(metrics.roc_auc_score))
    assert list(runs["f1"]) == pytest.approx(by_run(lambda y, p: metrics.f1_score(y, p > 0.5)))
    assert list(runs["collapsed"]) == by_run(lambda _, p: (p > 0.5).nunique() == 1)
    assert list(read_results(tmp_path / "table0.csv")["speaker"]) == list(TABLE["speaker"])


@pytest.mark.parametrize(
    ("tables", "options"),
    [
        ([TABLE.set_axis(["method", "run", "subject_id", "y_true", "y_pred"], axis=1)], {}),
        ([BARE.assign(pred=CALLED)], {}),
        (
            [BARE.assign(label=BARE["label"].map(WORDS), pred=(1 * CALLED).map(WORDS))],
            {"positive": "high"},
        ),
        ([BARE.assign(logit=np.log(TABLE["prob"] / (1 - TABLE["prob"])))], {}),
        ([BARE.assign(prob=TABLE["prob"] / 10, pred=CALLED)], {}),  # a threshold of its own
        (
            [
                TABLE.pivot(
                    index=["seed", "speaker", "label"], columns="model", values="prob"
                ).to_csv()
            ],
            {},
        ),
        (
            [
                TABLE.pivot(
                    index=["model", "speaker", "label"], columns="seed", values="prob"
                ).to_csv()
            ],
            {},
        ),
        ([TABLE.assign(fold=list(range(6)) * 6)], {}),  # leave one speaker out
        ([TABLE.to_csv(index=False) + "gru,2,Mean,0.5,0.4"], {}),
        (
            [
                (f"{m}_seed{s}.csv", rows.iloc[:, 2:])
                for (m, s), rows in TABLE.groupby(["model", "seed"])
            ],
            {},
        ),
    ],
)
def test_every_shape_gives_the_same_runs(tmp_path, tables, options):
    runs = load(tmp_path, *tables, **options).runs.sort_values(["architecture", "seed"])
    expected = by_run(lambda y, p: metrics.balanced_accuracy_score(y, p > 0.5))
    assert list(runs["balanced_accuracy"]) == pytest.approx(expected)


def test_only_one_class_is_ever_predicted(tmp_path):
    table = BARE.assign(label=BARE["label"].map(WORDS), pred="low")
    assert load(tmp_path, table, positive="high").runs["collapsed"].all()


def test_a_run_with_no_probabilities_diverged(tmp_path):
    runs = load(tmp_path, TABLE.assign(prob=TABLE["prob"][6:])).runs
    assert list(runs["status"]) == ["diverged", *["ok"] * 5]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.assign(prob=100 * TABLE["prob"]), "not a probability"),
        (TABLE.assign(prob=TABLE["prob"][1:]), "row 2: a speaker has no prediction"),
        (
            TABLE.assign(pred=CALLED, prob=np.maximum(TABLE["prob"], 1 - TABLE["prob"])),
            "positive class",
        ),
        (TABLE.assign(label=[1, *TABLE["label"][1:]]), "007 has both labels"),
        (TABLE.assign(label=TABLE["label"] + 1), "--positive"),
        (TABLE.assign(fold=[0, 1, 0, 1, 1, 1] * 6), "one class only"),
        (pd.concat([TABLE.assign(clip=0), TABLE.assign(clip=1)]), "each speaker's mean"),
        (TABLE.rename(columns={"speaker": "id"}), "--column speaker=NAME"),
        (TABLE.drop(columns="label"), "--column label=NAME"),
        (BARE, "--column probability=NAME"),
    ],
)
def test_what_cannot_be_scored_is_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, table)
