"""Small, seeded versions of the calibration study. Bounds allow for so few studies."""

import sys

import numpy as np
import pandas as pd
import pytest

from analyses.calibration import collapse_study
from analyses.calibration.collapse_grids import Planted
from analyses.calibration.collapse_study import run_batch, summarise


def measure(name, part, studies):
    table = summarise(run_batch(name, part, 101, range(studies)))
    assert not table["missed"].any(), table[table["missed"]]
    return table.set_index("measure")["share"]


def test_errors_hold_where_tests_that_ignore_the_design_fail():
    found = measure("from speakers", "tests", 40)
    assert found["collapsed usual chi-squared"] > 0.4 and found["collapsed usual binomial"] < 0.8


def test_errors_hold_with_refitted_learners_only_because_speakers_are_allowed_for():
    found = measure("means, 50 seeds", "tests", 40)
    assert found["collapsed unadjusted narrower"] > 0.3 and found["score unadjusted narrower"] > 0.3


def test_an_odds_ratio_of_four_is_found_in_720_runs():
    assert measure("split", "tests", 40)["collapsed found effect"] >= 0.8


def test_mixed_models_cover_the_truth_and_pooling_helps():
    found = measure("3 seeds", "mixed", 20)
    assert found["collapsed fitted mixed"] == found["score fitted mixed"] == 1
    assert found["collapsed error chance"] < found["collapsed error rate"]


def test_a_broken_promise_is_flagged():
    values = {"a false x": 0.09, "a false y": 0.05, "a covered x": 0.9, "a found x": 0.9}
    rows = pd.DataFrame(values, index=range(1000)).melt(var_name="measure")
    assert list(summarise(rows.assign(part="", setting=""))["missed"]) == [True, False, True, False]


def test_the_planted_truth_is_the_long_run_rate():
    setting = Planted(
        3, 1, 2000, 5, odds_ratio=4, split_sd=1, architecture_split_sd=1, from_test=0.5
    )
    drawn = setting.draw(np.random.default_rng(0), effect=False)
    rates = drawn.runs.groupby("architecture")["collapsed"].mean().to_numpy()
    assert rates == pytest.approx(drawn.on_new_corpora.collapsed[0, 0], abs=0.015)


def test_a_study_resumes(tmp_path, monkeypatch):
    arguments = [str(tmp_path), "--studies", "2", "--settings", "2 architectures, 1 backbone"]
    monkeypatch.setattr(sys, "argv", ["collapse_study", *arguments])
    collapse_study.main()
    first = (tmp_path / "collapse_results.csv").read_text()
    monkeypatch.delattr(collapse_study, "run_study")
    collapse_study.main()
    assert (tmp_path / "collapse_results.csv").read_text() == first
