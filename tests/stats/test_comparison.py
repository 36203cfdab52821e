import pytest

from depool_stats import InputError, compare, rank
from tests.stats.ranking_tables import runs

TABLE = runs({"a": [0.9, 0.68, 0.69], "b": 0.7, "c": 0.6}, backbones=3, noise=0.01)


def test_the_verdict_is_the_whole_tables_and_is_about_the_first_name():
    forward, backward = compare(TABLE, "a", "b"), compare(TABLE, "b", "a")
    assert (forward.verdict, backward.verdict) == ("better", "worse")
    assert (forward.low, forward.high) == (-backward.high, -backward.low)
    assert forward.low == rank(TABLE).pair("a", "b")["low"]


def test_it_says_what_it_covers_and_what_would_reverse_it():
    text = str(compare(TABLE, "a", "b"))
    assert "covers other seeds on this test set, averaged over these 3 backbones" in text
    assert "b is ahead with 2 of the 3 backbones, which is not shown to carry over" in text
    assert "change order without b0" in text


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
