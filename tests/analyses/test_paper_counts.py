import numpy as np
import pytest
from scipy.special import expit

from analyses import paper_counts


def test_firths_estimate_adds_a_half_to_each_count():
    found = paper_counts.firth().set_index("level")["log_odds"]
    assert found["bigru"] == pytest.approx(np.log(0.5 / 12.5) - np.log(3.5 / 9.5), abs=1e-4)


def test_both_margins_add_up_to_the_papers_total():
    assert paper_counts.rates()[["collapsed", "runs"]].sum().to_list() == [2 * 24, 2 * 72]


def test_none_of_twelve_rules_out_less_when_runs_share_a_split():
    limits = paper_counts.none_of_twelve()["upper_limit"]
    assert limits[0] == pytest.approx(1 - 0.025 ** (1 / 12)) and limits.is_monotonic_increasing


def test_the_chance_of_none_matches_a_simulation():
    rng = np.random.default_rng(0)
    collapsed = rng.binomial(6, expit(-1.5 + rng.normal(size=(100_000, 2))))
    expected = paper_counts.chance_of_none(collapsed.mean() / 6, 1.0)
    assert np.mean(collapsed.sum(1) == 0) == pytest.approx(expected, abs=0.004)
