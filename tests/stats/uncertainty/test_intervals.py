import numpy as np
import pytest
from scipy import stats

from depool_stats.stats.uncertainty.intervals import NORMAL_95, Spread, Training, Uncertainty
from depool_stats.stats.uncertainty.simultaneous import Bootstrap


def bootstrap(estimates, variances, family=None):
    estimates = np.array(estimates, float)
    family = ~np.eye(len(estimates), dtype=bool) if family is None else family
    gaps = estimates[:, None] - estimates + np.diag(estimates)
    return Bootstrap(gaps, NORMAL_95 * np.sqrt(variances), family, 100_000, 0)


def independent(count):
    return 2 - np.eye(count)


@pytest.mark.parametrize("count", [3, 6, 12])
def test_independent_systems_get_tukeys_intervals(count):
    found = bootstrap(range(count), independent(count))
    width = np.sqrt(2) * stats.norm.isf(found.level(0.05) / 2)
    assert width == pytest.approx(stats.studentized_range.ppf(0.95, count, np.inf), rel=0.01)


def test_one_reference_gets_dunnetts_intervals():
    groups = np.random.default_rng(0).normal(size=(6, 2000))
    found = stats.dunnett(*groups[1:], control=groups[0], rng=0)
    critical = np.ptp(found.confidence_interval(), axis=0)[0] / 2 / groups.std() * np.sqrt(1000)
    first = np.arange(6) == 0
    level = bootstrap(range(6), independent(6), first[:, None] ^ first).level(0.05)
    assert stats.norm.isf(level / 2) == pytest.approx(critical, rel=0.01)


def test_copies_of_a_system_cost_no_power():
    kind = np.array([0, 0, 0, 1, 1, 1])
    variances = 2.0 * (kind[:, None] != kind) + np.eye(6)
    assert bootstrap(kind, variances).level(0.05) == pytest.approx(0.05, rel=0.05)


def test_chance_of_best_matches_the_normal_distribution():
    chances = bootstrap([1, 0], independent(2)).chance_of_best()
    assert chances[0] == pytest.approx(stats.norm.cdf(1 / np.sqrt(2)), abs=0.005)


def test_power_matches_the_noncentral_t():
    spread = Uncertainty(np.zeros(1), Spread(np.ones(1), 20.0))
    detectable = spread.detectable(0.05).item()
    assert stats.nct.sf(stats.t.ppf(0.975, 20), 20, detectable) == pytest.approx(0.8, abs=0.005)
    assert spread.power(detectable, 0.05).item() == pytest.approx(0.8)


@pytest.mark.parametrize("level", [0.005, 0.05, 0.2])
def test_with_halves_an_interval_leaves_out_zero_just_where_p_is_small(level):
    rng, count = np.random.default_rng(0), 5000
    gap, variance = rng.normal(0, 6, count), rng.exponential(size=count)

    def spread(variance, most_df):
        return Spread(variance, rng.integers(1, most_df, count), rng.exponential(0.3, count))

    halves = Spread(rng.exponential(size=count), rng.integers(1, 10, count))
    training = Training(
        half_gap=rng.normal(gap, 3),
        **dict.fromkeys(["halves", "halves_alone", "shape"], halves),
        by_collapse=spread(variance + rng.exponential(4, count), 30),
        by_quality=spread(variance + rng.exponential(4, count), 30),
        collapse_gap=gap * rng.random(count),
    )
    found = Uncertainty(gap, spread(variance, 30), training)
    low, high = found.limits(level)
    assert np.array_equal((low > 0) | (high < 0), found.p_values() < level)
    assert (
        0.1 < np.mean(found.p_values() < level) < np.mean(found.spread.p_values(abs(gap)) < level)
    )
