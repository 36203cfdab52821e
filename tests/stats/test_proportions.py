import numpy as np
from statsmodels.stats.proportion import proportion_confint

from depool_stats.stats.proportions import wilson


def test_wilson_equals_statsmodels():
    counts = np.arange(13)
    expected = proportion_confint(counts, 12, method="wilson")
    np.testing.assert_allclose(wilson(counts / 12, 12), expected, atol=1e-12)
