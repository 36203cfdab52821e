"""Small seeded versions of the calibration. Its bounds allow for so few studies."""

import pytest

from analyses.calibration.study import measure, missed


def kept(folder, name, studies, with_effect):
    rows = measure(folder, 101, studies, with_effect, name)
    assert not any(missed(row, with_effect) for row in rows), rows
    return rows[-1]


@pytest.mark.parametrize("name", ["ranking 10", "ranking 19", "world collapse by spoilers"])
def test_equal_learners_seldom_get_a_winner_where_the_t_test_often_names_one(name, tmp_path):
    found = kept(tmp_path, name, 60, 5)
    assert found["false_winner"] < 0.15 and found["winner_by_t"] > 0.3


def test_real_differences_are_found_more_often_than_by_nadeau_bengio(tmp_path):
    found = kept(tmp_path, "ranking 9", 20, 60)
    assert 0.2 <= found["power_nb"] <= found["power"] / 1.3


def test_the_models_find_an_odds_ratio_of_four_and_little_else(tmp_path):
    assert kept(tmp_path, "models split", 8, 8)["power_collapse"] >= 0.6


def test_plan_predicts_the_power_of_a_larger_study(tmp_path):
    found = kept(tmp_path, "plan 5", 0, 100)
    assert 0.3 < found["power"] < 0.95
