from dataclasses import replace

import numpy as np
import pytest

from depool_stats import InputError
from depool_stats.stats.diagnostics.layer_weights import layer_weights
from tests.reporting.simulated import learner, sweep


def test_the_planted_layer_and_its_spread_over_seeds_come_back():
    results = sweep({"a": learner(), "b": learner()}, seeds=20, backbones=("x", "y"), epochs=1)
    found = layer_weights(results)
    assert found.backbones["layer"].tolist() == [2, 2]
    assert (found.backbones["agreement"] > 0.9).all()
    share = 300 / 960  # the weights are Dirichlet draws
    np.testing.assert_allclose(found.backbones["weight"], share, atol=0.01)
    deviation = np.sqrt(share * (1 - share) / 961)
    np.testing.assert_allclose(found.backbones["seed_deviation"], deviation, rtol=0.35)


def test_differences_between_architectures_are_not_seed_noise():
    results = sweep({"a": learner(), "b": learner()}, seeds=3, epochs=1)
    weights = results.layer_weights
    favourite = weights["architecture"].map({"a": 0, "b": 3})
    weights = weights.assign(weight=np.where(weights["layer"] == favourite, 0.7, 0.1))
    found = layer_weights(replace(results, layer_weights=weights))
    np.testing.assert_allclose(found.layers["seed_deviation"], 0, atol=1e-12)
    assert found.backbones["agreement"].tolist() == [0.5]
    with pytest.raises(InputError, match="more than one layer"):
        layer_weights(replace(results, layer_weights=weights.query("layer == 0")))
