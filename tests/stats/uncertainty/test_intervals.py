import numpy as np
import pytest
from scipy import stats

from depool_stats.stats.uncertainty.intervals import Bootstrap, Uncertainty


def bootstrap(estimates, variances):
    spread = Uncertainty(variances, 1e9, np.zeros_like(variances))
    return Bootstrap(np.array(estimates, float), spread, 100_000, 0)


def independent(count):
    return 2 - np.eye(count)


@pytest.mark.parametrize("count", [3, 6, 12])
def test_independent_systems_get_tukeys_intervals(count):
    found = bootstrap(range(count), independent(count))
    width = found.uncertainty.half_width(found.level)[0, 1]
    assert width == pytest.approx(stats.studentized_range.ppf(0.95, count, np.inf), rel=0.01)


def test_copies_of_a_system_cost_no_power():
    kind = np.array([0, 0, 0, 1, 1, 1])
    variances = 2.0 * (kind[:, None] != kind) + np.eye(6)
    assert bootstrap(kind, variances).level == pytest.approx(0.05, rel=0.05)


def test_chance_of_best_matches_the_normal_distribution():
    chances = bootstrap([1, 0], independent(2)).chance_of_best()
    assert chances[0] == pytest.approx(stats.norm.cdf(1 / np.sqrt(2)), abs=0.005)


def test_power_matches_the_noncentral_t():
    spread = Uncertainty(np.ones(1), 20.0, np.zeros(1))
    detectable = spread.detectable(0.05).item()
    assert stats.nct.sf(stats.t.ppf(0.975, 20), 20, detectable) == pytest.approx(0.8, abs=0.005)
    assert spread.power(detectable, 0.05).item() == pytest.approx(0.8)
