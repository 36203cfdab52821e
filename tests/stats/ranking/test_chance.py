import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer

from depool_stats import InputError, compare, evaluate, plan, rank, report, score_model
from tests.stats.ranking_tables import BA, runs
from tests.stats.studies import Midpoint, evaluated

NOISE = evaluated((0, 0), collapse=(0, 1))


def test_one_system_against_chance_gets_the_t_test():
    table = runs({"a": 0.52})
    reference, found = stats.ttest_1samp(table[BA], 0.5), rank(table).pair("a", "chance")
    assert found["p_adjusted"] == pytest.approx(reference.pvalue)
    assert [found["low"] + 0.5, found["high"] + 0.5] == pytest.approx(
        reference.confidence_interval()
    )


@pytest.mark.parametrize(
    ("metric", "scorer", "strategy"),
    [
        ("accuracy", "accuracy", "most_frequent"),
        ("f1", "f1", "constant"),
        ("auc", "roc_auc", "prior"),
        ("brier", "neg_brier_score", "prior"),
        ("log_loss", "neg_log_loss", "prior"),
    ],
)
def test_chance_is_the_best_dummys_score(metric, scorer, strategy):
    labels = np.arange(60) % 3 == 0
    features = np.random.default_rng(0).normal(size=(60, 1))
    dummy = DummyClassifier(strategy=strategy, constant=1).fit(features, labels)
    chance = rank(evaluate({"a": Midpoint()}, features, labels), metric).chance["chance"].item()
    assert chance == pytest.approx(abs(get_scorer(scorer)(dummy, features, labels)))


@pytest.mark.parametrize("scale", ["raw", "relative"])
@pytest.mark.parametrize("metric", [BA, "f1", "specificity", "brier", "log_loss"])
def test_on_noise_the_first_sentence_is_that_nothing_beats_chance(metric, scale):
    ranking = rank(NOISE, metric, scale=scale)
    assert ranking.beats_chance == [] and "lead" not in str(ranking)
    for said in (str(ranking), str(compare(NOISE, "a", "b", metric, scale=scale))):
        assert said.startswith("Nothing is shown to beat chance")


def test_a_leader_that_gives_one_answer_is_not_left_to_look_good():
    ranking = rank(evaluated((2, 2), collapse=(0, 1)), "specificity")
    assert ranking.headline.startswith("b leads") and ranking.beats_chance == ["a"]
    assert ranking.headline.endswith("b is not shown to beat chance.")


def test_a_plan_on_noise_says_that_there_may_be_nothing_to_find():
    assert "may be no difference to find" in str(plan(NOISE))


def test_with_chance_as_the_reference_its_tests_are_the_pairs():
    ranking = rank(evaluated((3, 0)), against="chance")
    rows = ranking.pairs[["a", "b", "verdict"]].to_numpy().tolist()
    assert rows == [["a", "chance", "better"], ["b", "chance", "undecided"]]
    assert ranking.headline.endswith("Better than chance: a.")


def test_chance_in_auc_is_a_half_for_any_number_of_classes():
    table = runs({"a": 0.42, "b": 0.35}).rename(columns={BA: "auc"})
    assert compare(table, "a", "chance").verdict == "worse"
    for said in map(str, (rank(table), score_model(table, mixed=False))):
        assert said.startswith("Nothing is shown to beat chance") and "classes" not in said


def test_balanced_accuracy_under_a_half_is_ranked_only_for_more_classes():
    table = runs({"a": 0.42, "b": 0.35})
    warning = "Every mean balanced accuracy is below two-class chance"
    answer = report(table).document.findings[0].text
    for said in (answer, rank(table), compare(table, "a", "b"), score_model(table, mixed=False)):
        assert str(said).startswith(warning)
    assert rank(table).pair("a", "b")["verdict"] == "better"
    with pytest.raises(InputError, match=warning):
        compare(table, "a", "chance")
