import pytest

from depool_stats.text import listed, percent


@pytest.mark.parametrize(
    ("share", "whole", "fine"),
    [
        (0, "0%", "0%"),
        (1e-9, "<1%", "<0.1%"),
        (0.004, "<1%", "0.4%"),
        (0.316, "32%", "32%"),
        (0.996, ">99%", "99.6%"),
        (1 - 1e-9, ">99%", ">99.9%"),
        (1, "100%", "100%"),
        (-0.001, "0%", "0%"),
        (-0.25, "-25%", "-25%"),
    ],
)
def test_a_share_never_rounds_to_none_or_all(share, whole, fine):
    assert (percent(share), percent(share, 1)) == (whole, fine)


def test_lists_take_a_conjunction_and_count_what_is_cut():
    assert listed(["a"], last="or") == "a"
    assert listed(["a", "b", "c"], last="or") == "a, b or c"
    assert listed(list("abcde"), 3) == "a, b and 3 others"
