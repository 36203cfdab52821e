import numpy as np
import pytest
from scipy import stats

from depool_stats import rank
from depool_stats.stats.survival.variations import survival
from tests.stats.ranking_tables import BA, listed, predictions, runs
from tests.stats.studies import evaluated


def verdicts(found):
    return found.pairs.set_index("variation")["verdict"].to_dict()


def test_what_the_design_cannot_answer_is_untested_with_its_reason():
    found = survival(runs({"a": 0.8, "b": 0.7}, backbones=2))
    untested = dict.fromkeys(["speakers", "backbones", "corpora"], "untested")
    assert verdicts(found) == {"seeds": "better", **untested}
    assert "3 or more; the study has 2 backbones" in str(found)


def test_an_order_that_one_backbone_carries_does_not_survive():
    table = runs({"a": [0.9, 0.68, 0.69, 0.68], "b": 0.7}, backbones=4, noise=0.005)
    found = survival(table)
    assert (verdicts(found)["seeds"], verdicts(found)["backbones"]) == ("better", "undecided")
    means = table.groupby(["architecture", "backbone"])[BA].mean()
    row = found.pairs.set_index("variation").loc["backbones"]
    reference = stats.ttest_rel(means["a"], means["b"]).confidence_interval()
    assert [row["low"], row["high"]] == pytest.approx(reference)
    assert (row["ahead"], row["behind"]) == (1, 3)
    assert "The lead passes from a to b without b0." in found.sentences
    assert found.smaller_studies.set_index("design")["other_winner"]["one backbone"] == 0.75


def test_leaving_a_level_out_is_ranking_the_rest():
    rows = predictions(corpora=2, backbones=2)
    changed = survival(rows).changed_pairs.query("change == 'without corpus' & level == '0'")
    rest = rank(rows[rows["corpus"] != 0])
    for pair in changed.itertuples():
        expected = rest.pair(pair.a, pair.b)
        assert pair.verdict == expected["verdict"]
        assert pair.difference == pytest.approx(expected["difference"])
    assert len(changed) == 3


def test_an_order_can_survive_seeds_and_not_speakers():
    found = verdicts(survival(predictions((1.7, 1.0), 2, seeds=50)))
    assert (found["seeds"], found["speakers"]) == ("better", "undecided")


def test_the_order_is_also_taken_with_half_the_training_data():
    results = evaluated((3, 1))
    rows = results.half_predictions.astype({"architecture": str})
    right = (rows["probability"] > 0.5) == rows["label"]
    by_run = right.groupby([rows["architecture"], rows["seed"], rows["label"]]).mean()
    changed = survival(results).changed_pairs.query("change == 'with half the training data'")
    assert changed["difference"].item() == pytest.approx(by_run["a"].mean() - by_run["b"].mean())


def test_another_metric_can_crown_another_winner():
    table = runs({"a": 0.8, "b": 0.7}).assign(f1=lambda t: 1.4 - t[BA], auc=lambda t: t[BA])
    assert survival(table).changes.set_index("level")["winner"].to_dict() == {"f1": "b", "auc": "a"}


def test_collapse_set_aside_and_hidden_by_one_seed():
    table = listed(fragile=[0.9] * 7 + [0.5] * 3, steady=[0.8] * 10)
    found = survival(table.assign(collapsed=table[BA] == 0.5))
    assert found.winner == "steady"
    assert found.changed_pairs["difference"].item() == pytest.approx(-0.1)
    assert found.changed_pairs["verdict"].item() == "untested"
    assert found.smaller_studies["other_winner"].item() == pytest.approx(0.7)
    assert found.collapse_free[["collapsed", "looks_free"]].to_numpy().tolist() == [[3, 0.7]]


def test_one_seed_on_many_backbones_can_only_test_backbones():
    found = verdicts(survival(runs({"a": 0.8, "b": 0.6}, seeds=1, backbones=6)))
    assert (found["seeds"], found["backbones"]) == ("untested", "better")


def test_scores_chosen_on_the_test_speakers_survive_nothing():
    found = survival(runs({"a": 0.9, "b": 0.6}, backbones=3).assign(selection="test"))
    assert set(found.pairs["verdict"]) == set(found.changed_pairs["verdict"]) == {"untested"}
    assert np.isnan(found.pairs["low"]).all()


def test_an_order_that_survives_speakers_survives_seeds():
    pairs = survival(predictions((2.5, 2.0, 1.5, 1.0, 0.5, 0.0))).pairs
    found = pairs.pivot(index=["a", "b"], columns="variation", values="verdict")
    assert set(found["seeds"][found["speakers"] == "better"]) == {"better"}
