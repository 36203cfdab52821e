"""Luck that a few speakers cause, and that a small study can hide."""

import numpy as np
import pandas as pd

import depool_stats as ds
from analyses.calibration import learners
from analyses.calibration.worlds import World


def half_widths(world, studies):
    """The mean half-width of the pair's interval, and the true spread of its difference."""
    gaps, widths = [], []
    for number in range(studies):
        rng = np.random.default_rng([8, number])
        pair = ds.rank(world.draw(rng).evaluate(rng), resamples=1000).pair("0", "1")
        gaps.append(pair["difference"])
        widths.append((pair["high"] - pair["low"]) / 2)
    return np.mean(widths), np.std(gaps)


def test_intervals_allow_for_a_threshold_that_one_training_speaker_sets():
    world = World((1.56,) * 2, speakers=120, width=3, overlap=0, learner=learners.missing_nobody)
    width, spread = half_widths(world, 40)
    assert width > 1.96 * spread


def test_one_spoiler_in_each_half_is_no_finding_about_the_architecture():
    world = World((1.56,) * 3, speakers=80, learner=learners.means, seed_noise=0, spoilers=1e-9)
    p_values = []
    for number in range(30):
        rng = np.random.default_rng([9, number])
        sample = world.draw(rng)
        sample.features[0, 0, 0, rng.choice(80, 2, replace=False), -1] = 1
        p_values.append(ds.collapse_model(sample.evaluate(rng), mixed=False).tests["p"].item())
    assert np.mean(np.array(p_values) < 0.05) <= 0.2


def test_a_bold_system_that_has_not_yet_been_wrong_does_not_win_by_its_loss():
    rng, labels, rows = np.random.default_rng(0), np.arange(30) % 2, []
    for seed in range(10):
        for name, doubt in {"bold": 0.01, "careful": 0.1}.items():
            probability = abs(labels - doubt * rng.uniform(0.9, 1.1, 30))
            columns = {"speaker": range(30), "label": labels, "probability": probability}
            rows.append(pd.DataFrame(columns).assign(architecture=name, seed=seed, split=0))
    pair = ds.rank(pd.concat(rows), metric="brier").pair("bold", "careful")
    # One mistake in a hundred would make the bold system the worse one.
    assert pair["verdict"] == "undecided" and pair["high"] > 0.05
