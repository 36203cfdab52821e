import numpy as np
import pytest
from sklearn import metrics

from depool_stats.stats.design.table import run_table
from depool_stats.stats.diagnostics.constant_answers import constant_scores
from tests.reporting.simulated import learner, sweep


@pytest.mark.parametrize("metric", ["f1", "accuracy", "balanced_accuracy"])
def test_constant_answers_score_as_in_scikit_learn(metric):
    results = sweep({"a": learner()}, speakers=53, seeds=5)
    score = getattr(metrics, f"{metric}_score")
    folds = [rows["label"] for _, rows in results.predictions.groupby("seed")]
    expected = [np.mean([score(y, [answer] * len(y)) for y in folds]) for answer in (1, 0)]
    assert constant_scores(run_table(results), metric).iloc[0].tolist() == pytest.approx(expected)


def test_runs_alone_do_not_tell_the_class_sizes():
    table = run_table(sweep({"a": learner()}, seeds=2).runs)
    assert constant_scores(table, "f1").isna().all(axis=None)
    assert constant_scores(table, "balanced_accuracy").iloc[0].tolist() == [0.5, 0.5]


def test_a_certain_answer_has_a_brier_score_but_no_log_loss():
    table = run_table(sweep({"a": learner(skill=2)}, seeds=5))
    assert constant_scores(table, "brier").iloc[0].tolist() == pytest.approx([0.6, 0.4])
    assert constant_scores(table, "log_loss").isna().all(axis=None)
