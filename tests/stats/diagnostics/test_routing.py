import numpy as np
import pytest

from depool_stats.stats.diagnostics.routing import routing
from tests.reporting.simulated import constant, learner, sweep

STILL, MOVING = np.full(6, 0.99), np.linspace(0.99, 0.6, 6)


def alternating(*learners):
    turns = iter(learners * 5)
    return lambda *given: next(turns)(*given)


@pytest.mark.parametrize(
    ("when_collapsed", "otherwise", "answer"),
    [(STILL, MOVING, "consistent"), (STILL, STILL, "not specific"), (MOVING, MOVING, "moved")],
)
def test_routing_is_blamed_only_if_it_stands_still_in_collapsed_runs_alone(
    when_collapsed, otherwise, answer
):
    results = sweep(
        {"routed": alternating(constant, learner(skill=4)), "plain": constant},
        routing={"routed": lambda collapsed: when_collapsed if collapsed else otherwise},
    )
    found = routing(results.runs, results.epochs, {})
    assert found.table[["architecture", "answer"]].to_numpy().tolist() == [["routed", answer]]
    assert (found.plain_collapsed, found.plain_runs) == (10, 10)


def test_a_flat_output_that_straddles_the_threshold_is_no_working_run():
    results = sweep(
        {"a": alternating(constant, learner(skill=4, gain=1e-4))},
        routing={"a": lambda collapsed: STILL},
    )
    assert results.runs["collapsed"].sum() == 5
    assert routing(results.runs, results.epochs, {}).table["answer"].tolist() == ["no comparison"]


def test_a_variant_that_works_with_still_routing_clears_its_base():
    results = sweep(
        {"base": constant, "cured": learner(skill=4)},
        routing=dict.fromkeys(["base", "cured"], lambda collapsed: STILL),
    )
    [row] = routing(results.runs, results.epochs, {"cured": "base"}).table.itertuples()
    assert (row.architecture, row.working_still, row.answer) == ("base", 10, "not specific")
