import pytest

from depool_stats import InputError, compare, rank
from tests.stats.ranking_tables import BA, listed, runs
from tests.stats.studies import evaluated

TABLE = runs({"a": [0.9, 0.68, 0.69], "b": 0.7, "c": 0.6}, backbones=3, noise=0.01)


def test_the_verdict_is_the_whole_tables_and_is_about_the_first_name():
    forward, backward = compare(TABLE, "a", "b"), compare(TABLE, "b", "a")
    assert (forward.verdict, backward.verdict) == ("better", "worse")
    assert (forward.low, forward.high) == (-backward.high, -backward.low)
    assert forward.low == rank(TABLE).pair("a", "b")["low"]


def test_it_says_what_it_covers_and_what_would_reverse_it():
    text = str(compare(TABLE, "a", "b"))
    assert "covers other seeds on this test set, averaged over these 3 backbones" in text
    assert "b is ahead with 2 of the 3 backbones; the verdict is not shown to carry over" in text
    assert "change order without b0" in text


def test_a_baseline_with_a_backbone_of_its_own_is_compared_as_a_whole():
    baseline = runs({"logreg": 0.66}).assign(backbone="egemaps")
    found = compare([TABLE, baseline], "b", "logreg")
    means = TABLE.query("architecture == 'b'")[BA].mean(), baseline[BA].mean()
    assert found.difference == pytest.approx(means[0] - means[1])
    assert "b {:.3f}, logreg {:.3f}".format(*means) in str(found)
    assert "compared as wholes" in str(found) and "Not run" not in str(found)
    assert found.covers.endswith("these 3 backbones")


def test_a_difference_beyond_the_metrics_bounds_is_not_called_detectable():
    found = compare(listed(a=[0.9, 0.7], b=[0.6, 0.8]), "a", "b")
    assert found.detectable > 1 and "too small to find a difference of any size" in str(found)


def test_means_that_are_not_the_pairs_own_are_not_quoted():
    table = runs({"a": [[0.8], [0.5]], "b": [[0.75], [0.9]], "c": 0.6}, corpora=2)
    found = compare(table.query("architecture != 'c' | corpus == 'c0'"), "a", "b")
    assert found.verdict == "worse" and "Mean " not in str(found)


def test_a_pair_without_the_studys_reference_is_one_of_all_pairs():
    results = evaluated((3, 1, 0), against="a")
    assert compare(results, "a", "b").low == rank(results).pair("a", "b")["low"]
    other = compare(results, "b", "c")
    assert other.low == rank(results, against="").pair("b", "c")["low"]
    assert "Exploratory" in str(other)


def test_backbones_can_be_compared():
    assert compare(TABLE, "b0", "b1").verdict == "better"


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ("a", "a", "two different"),
        ("a", "z", "'z'.*are a, b and c"),
        ("a", "b0", "not of one kind"),
    ],
)
def test_wrong_names_get_the_choices(a, b, message):
    with pytest.raises(InputError, match=message):
        compare(TABLE, a, b)
