from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import hypergeom
from sklearn.metrics import roc_auc_score

from depool_stats import InputError, Results
from depool_stats.stats.diagnostics.causes import diagnose
from tests.reporting.simulated import constant, diverging, learner, sweep


def slow_starter(labels, quirks, epochs, rng):
    logits = learner(skill=4)(labels, quirks, epochs, rng)
    logits[:2] = 0.3
    return logits


def dying(labels, quirks, epochs, rng):
    logits = learner(skill=0)(labels, quirks, epochs, rng)
    logits[3:] = 0.3
    return logits


@pytest.mark.parametrize(
    ("cause", "planted", "settings"),
    [
        ("constant", constant, {}),
        ("constant", learner(skill=4, gain=1e-5, shift=0.2), {}),
        ("constant", learner(skill=4, gain=2e-3, shift=0.2), {}),  # ordered, but within 0.002
        ("threshold", learner(skill=4, gain=0.2, shift=3), {}),
        ("threshold", learner(skill=4, shift=-25), {}),  # every probability is nearly 0
        ("threshold", learner(skill=4, gain=0.2, shift=3), {"protocol": "paper"}),
        ("epoch", slow_starter, {"chosen_epoch": 1}),
        ("no_signal", learner(skill=-1, gain=0.3, shift=2), {}),
    ],
)
def test_a_planted_cause_comes_back(cause, planted, settings):
    found = diagnose(sweep({"sick": planted, "well": learner(skill=4)}, speakers=100, **settings))
    assert found.runs["architecture"].tolist() == ["sick"] * 10
    assert found.runs["cause"].tolist() == [cause] * 10
    counts = found.causes.set_index("architecture")
    assert counts.loc["sick", cause] == counts.loc["sick", "collapsed"] == 10
    assert counts.loc["well"].sum() == 0


def test_a_working_model_that_meets_a_tiny_fold():
    # It never errs on a negative speaker and finds half the positives; a fold has two of them.
    def cautious(labels, quirks, epochs, rng):
        return np.tile(
            np.where(labels == 1, quirks - np.median(quirks[labels == 1]), -9), (epochs, 1)
        )

    results = sweep({"a": cautious}, speakers=25, seeds=40)
    found = diagnose(results).runs
    works = found[found["validation_balanced_accuracy"] > 0.5]
    assert len(works) >= 4
    assert set(works["cause"]) == {"small_fold"}
    for run in works.itertuples():
        called = round((run.validation_balanced_accuracy - 0.5) * 4)
        assert run.chance == pytest.approx(hypergeom.pmf(0, 10, called, 5))


def test_evidence_is_measured_on_validation_and_test_speakers():
    results = sweep({"a": learner(gain=0.2, shift=3)}, seeds=1)
    [run] = diagnose(results).runs.itertuples()
    parts = [results.predictions, results.validation_predictions]
    labels, scores = (np.concatenate([p[name] for p in parts]) for name in ("label", "probability"))
    assert run.auc == pytest.approx(roc_auc_score(labels, scores))
    assert run.spread == pytest.approx(scores.std())


def test_onset_is_the_start_of_the_stretch_that_holds_the_chosen_epoch():
    found = diagnose(sweep({"late": dying, "always": constant}, speakers=100, chosen_epoch=6))
    runs = found.runs.groupby("architecture")
    assert runs["onset"].unique().map(list).to_dict() == {"late": [4], "always": [1]}
    assert runs["ever_left"].all().to_dict() == {"late": True, "always": False}
    late = found.onset.query("architecture == 'late'")
    assert late["collapsed"].tolist() == [0, 0, 0, 1, 1, 1]


def test_diverged_runs_are_counted_apart():
    found = diagnose(sweep({"a": diverging, "b": learner(skill=4)}, seeds=3))
    assert found.runs.empty
    assert found.causes[["collapsed", "diverged"]].to_numpy().tolist() == [[0, 3], [0, 0]]


def test_predictions_alone_give_the_causes_that_need_no_trace():
    results = sweep({"a": constant, "b": learner(skill=5, gain=0.2, shift=3)}, speakers=100)
    found = diagnose(replace(results, epochs=None, validation_predictions=None))
    assert found.runs["cause"].tolist() == ["constant"] * 10 + ["threshold"] * 10
    with pytest.raises(InputError, match="probability"):
        diagnose(Results(results.runs))
