import pytest

from depool_stats import InputError, rank
from depool_stats.stats.design.table import run_table
from depool_stats.stats.diagnostics.remedies import remedies
from tests.reporting.simulated import constant, diverging, learner, sweep


def effects(learners, **settings):
    table = run_table(sweep(learners, **settings))
    bases = {name: "base" for name in learners if name != "base"}
    return remedies(table, rank(table), bases).set_index("variant"), table


def mostly(usual, otherwise, every):
    turns = iter(([otherwise] + [usual] * (every - 1)) * 20)
    return lambda *given: next(turns)(*given)


def test_a_cure_and_a_placebo_are_told_apart():
    found, table = effects({"base": constant, "cure": learner(skill=4), "placebo": constant})
    assert found["collapse_verdict"].to_dict() == {"cure": "less", "placebo": "undecided"}
    assert found["collapse_difference"].tolist() == [-1, 0]
    assert found["score_verdict"]["cure"] == "better"
    means = table.runs.groupby("architecture")["balanced_accuracy"].mean()
    assert found["score_difference"]["cure"] == pytest.approx(means["cure"] - means["base"])


def test_a_variant_that_harms():
    found, _ = effects({"base": learner(skill=4), "harm": constant})
    assert found.loc["harm", ["collapse_verdict", "score_verdict"]].tolist() == ["more", "worse"]


def test_to_diverge_instead_of_collapsing_is_no_cure():
    learners = {"base": mostly(constant, learner(4), 4), "wild": mostly(diverging, learner(4), 4)}
    found, _ = effects(learners, seeds=20)
    assert found.loc["wild", ["collapsed", "runs", "diverged"]].tolist() == [0, 5, 15]
    assert found.loc["wild", "collapse_verdict"] == "undecided"


def test_scores_chosen_on_the_test_get_no_verdict():
    found, _ = effects({"base": constant, "cure": learner(skill=4)}, protocol="paper")
    assert set(found.loc["cure", ["collapse_verdict", "score_verdict"]]) == {"undecided"}


def test_a_variant_needs_its_base():
    with pytest.raises(InputError, match="no variant beside"):
        effects({"a": learner(), "b": learner()}, seeds=2)
