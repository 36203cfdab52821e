"""Small seeded versions of the studies in analyses/calibration."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import binom

from analyses.calibration import ranking_plan, ranking_training
from analyses.calibration.ranking import (
    coverage,
    one_study,
    repeat,
    repeat_resumably,
    summarise,
)
from analyses.calibration.ranking_settings import SETTINGS

STUDIES = 120
# A true rate of 5% passes this 199 times in 200.
ALLOWED = binom.ppf(0.995, STUDIES, 0.05) / STUDIES


def study(number, equal=True):
    setting = SETTINGS[number - 1]
    make = partial(one_study, setting, setting.equal if equal else setting.unequal)
    return repeat(make, STUDIES, [0, number, equal])


@pytest.mark.parametrize("number", [10, 15, 18, 19, 22])
def test_equal_learners_seldom_get_a_winner_where_the_t_test_often_names_one(number):
    found = study(number)
    assert found["ours"].any(1).mean() <= ALLOWED < found["t"].any(1).mean()
    assert min(coverage(found, True).values()) >= 1 - ALLOWED


@pytest.mark.parametrize("number", [1, 9])
def test_real_differences_are_covered_and_found_more_often_than_by_nadeau_bengio(number):
    found = summarise(study(number), study(number, equal=False))
    assert max(found["false_ours"], found["false_equivalence"]) <= ALLOWED
    assert min(found["pairs_covered"], found["ranks_covered"]) >= 1 - ALLOWED
    assert 0.2 <= found["power_nb"] <= found["power_ours"] / 1.3


def test_plan_predicts_the_power_of_a_larger_study():
    case = ranking_plan.CASES[4]
    found = repeat(partial(ranking_plan.planned_study, case), 150, [0])
    gap = np.subtract(*found["estimate"].mean(0))
    predicted = repeat(partial(ranking_plan.prediction, case, gap), 20, [1])["power"]
    assert predicted.mean() == pytest.approx((found["ours"] == 1).mean(), abs=0.1)


def test_the_real_training_loop_feeds_the_ranking():
    recipe = ranking_training.RECIPE.model_copy(update={"epochs": 3})
    found = repeat(partial(ranking_training.one_study, recipe), 4, [0])
    assert found["estimate"].mean() > 0.5
    assert found["ours"].any((1, 2)).sum() <= 1


def test_a_study_resumes_from_its_finished_batches(tmp_path):
    made = []

    def make(rng):
        made.append(rng.random())
        return {"draw": made[-1]}

    repeat_resumably(make, 4, [0], tmp_path, batch=2)
    assert list(repeat_resumably(make, 6, [0], tmp_path, batch=2)["draw"]) == made
    assert len(set(made)) == len(made) == 6
