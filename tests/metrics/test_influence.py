import numpy as np
import pytest
from sklearn import metrics

from depool_stats.metrics.definitions import METRICS
from depool_stats.stats.design.table import run_table
from tests.stats.ranking_tables import predictions

REFERENCES = {
    "accuracy": lambda y, p: metrics.accuracy_score(y, p > 0.5),
    "balanced_accuracy": lambda y, p: metrics.balanced_accuracy_score(y, p > 0.5),
    "f1": lambda y, p: metrics.f1_score(y, p > 0.5),
    "sensitivity": lambda y, p: metrics.recall_score(y, p > 0.5),
    "specificity": lambda y, p: metrics.recall_score(y, p > 0.5, pos_label=0),
    "precision": lambda y, p: metrics.precision_score(y, p > 0.5, zero_division=0),
    "brier": metrics.brier_score_loss,
    "log_loss": metrics.log_loss,
    "auc": metrics.roc_auc_score,
}


@pytest.mark.parametrize("metric", REFERENCES)
def test_each_run_is_scored_as_scikit_learn_does(metric):
    rows = predictions((1.0, 0.0), seeds=4, collapse=0.2).sample(frac=1, random_state=0)
    rows["probability"] = rows["probability"].round(1)  # ties
    expected = [
        REFERENCES[metric](run["label"], run["probability"])
        for _, run in rows.groupby(["architecture", "seed"], sort=False)
    ]
    assert run_table(rows).scores(metric) == pytest.approx(expected)


@pytest.mark.parametrize("metric", REFERENCES)
def test_influences_give_the_variance_of_the_jackknife_within_classes(metric):
    rows = predictions((1.0,), seeds=1, speakers=600)
    labels, scores = rows["label"].to_numpy(), rows["probability"].to_numpy()
    expected = 0.0
    for label in (0, 1):
        members, replicas = np.flatnonzero(labels == label), []
        for left_out in members:
            # The class keeps its size, so that F1 keeps its prevalence.
            repeats = np.where(labels == label, len(members), len(members) - 1)
            repeats[left_out] = 0
            replicas.append(REFERENCES[metric](labels.repeat(repeats), scores.repeat(repeats)))
        expected += np.var(replicas) * (len(members) - 1)
    influence = run_table(rows).predictions.influence(METRICS[metric])
    assert (influence**2).sum() == pytest.approx(expected, rel=0.03)


def test_a_threshold_column_replaces_one_half():
    rows = predictions((2.0,), seeds=2)
    shifted = rows.assign(probability=rows["probability"] / 10, threshold=0.05)
    assert run_table(shifted).scores("f1") == pytest.approx(run_table(rows).scores("f1"))
    assert run_table(shifted.drop(columns="threshold")).scores("collapsed").tolist() == [1, 1]
