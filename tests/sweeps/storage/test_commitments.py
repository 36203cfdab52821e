"""The primary metric and the reference are fixed by a folder's first sweep."""

import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, log_loss, precision_score

import depool_stats as ds
from depool_stats import InputError
from tests.sweeps.small import sweep

SLOW = {"of": "mean", "learning_rate": 1e-4}


def test_they_are_kept_when_left_out_and_may_be_spelt_anew(corpus, out):
    sweep(corpus, out, metric="AUC", against="MEAN")
    for again in ({}, {"metric": "auroc", "against": "mean"}):
        results = sweep(corpus, out, seeds=3, architectures="stats", **again)
        assert (results.metric, results.against) == ("auc", "mean")


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [
        ({"metric": "uar"}, {"metric": "f1"}, r"metric balanced_accuracy.*report .* --metric f1"),
        ({}, {"metric": "f1", "redo": "mean,stats"}, "the primary metric balanced_accuracy"),
        ({}, {"against": "chance"}, r"began with no reference.*--against chance"),
        ({"against": "chance"}, {"against": "mean"}, "the reference chance"),
        ({"against": "mean"}, {"remove": "mean"}, "mean is this sweep's reference"),
        ({}, {"against": "maen"}, "Give one of 'mean', 'stats', 'chance'"),
    ],
)
def test_a_later_choice_is_refused_and_changes_nothing(corpus, out, first, later, message):
    sweep(corpus, out, **first)
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=message):
        sweep(corpus, out, **later)
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_the_reference_follows_a_renamed_variant(corpus, out):
    sweep(corpus, out, variants={"slow": SLOW}, against="slow")
    assert sweep(corpus, out, variants={"calm": SLOW}).against == "calm"


@pytest.mark.parametrize(
    ("metric", "oracle", "higher"),
    [
        ("brier", brier_score_loss, False),
        ("log_loss", log_loss, False),
        ("precision", lambda y, p: precision_score(y, p > 0.5, zero_division=0), True),
    ],
)
def test_a_further_metric_is_written_and_ranked_in_its_direction(
    corpus, out, metric, oracle, higher
):
    results = sweep(corpus, out, metric=metric, seeds=3)
    by_run = results.predictions.groupby(["architecture", "seed"])
    expected = [oracle(own["label"], own["probability"]) for _, own in by_run]
    assert list(pd.read_csv(out / "runs.csv")[metric]) == pytest.approx(expected)
    ranking = ds.rank(out)
    best, other = ranking.table["estimate"]
    assert ranking.metric == metric and best != other and (best > other) == higher
