import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from depool_stats.stats.proportions import holm, wilson


def test_wilson_equals_statsmodels():
    counts = np.arange(13)
    expected = proportion_confint(counts, 12, method="wilson")
    np.testing.assert_allclose(wilson(counts / 12, 12), expected, atol=1e-12)


def test_holm_equals_statsmodels_and_skips_what_was_not_tested():
    p = np.random.default_rng(0).uniform(0, 0.4, 9)
    adjusted = holm([np.nan, *p])
    assert np.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx(multipletests(p, method="holm")[1])
