import numpy as np
import pytest

from depool_stats import InputError, plan, rank
from tests.stats.ranking_tables import BA, by_name, listed, runs


def with_status(table, status, which):
    which = table.eval(which)
    return table.assign(status=np.where(which, status, "ok"), **{BA: table[BA].mask(which)})


@pytest.mark.parametrize("status", ["diverged", "failed"])
def test_a_run_without_a_score_counts_as_chance(status):
    table = with_status(
        listed(a=[0.8] * 10, b=[0.7] * 10), status, "architecture == 'a' & seed < 5"
    )
    ranking = rank(table)
    assert by_name(ranking)["estimate"]["a"] == pytest.approx(0.65)
    assert ranking.runs.set_index("architecture")[status]["a"] == 5


def test_failing_does_not_lift_a_system_that_is_under_chance():
    table = listed(a=[0.3] * 10, b=[0.4] * 10)
    failing = with_status(table, "failed", "architecture == 'a' & seed < 9")
    assert by_name(rank(failing))["estimate"]["a"] == pytest.approx(0.3)


def test_with_no_known_chance_a_failure_is_the_worst_run():
    table = listed("rmse", a=[2, 2, np.nan, 2], b=[3, 6, 3, 3])
    assert by_name(rank(table, "rmse", False))["estimate"]["a"] == 3


def test_a_verdict_that_rests_on_the_penalty_is_withheld():
    table = runs({"a": 0.85, "b": 0.8}, seeds=30, noise=0.01)
    ranking = rank(with_status(table, "failed", "architecture == 'a' & seed < 20"))
    pair = ranking.pair("b", "a")
    assert pair["difference"] > 0.15 and pair["difference_finished"] < -0.04
    assert pair["verdict"] == "undecided"
    assert ranking.depends_on_failures
    assert "depends on failed runs" in ranking.sentence("b", "a")


def test_divergence_is_the_systems_own_doing():
    table = runs({"a": 0.85, "b": 0.8}, seeds=30, noise=0.01)
    ranking = rank(with_status(table, "diverged", "architecture == 'a' & seed < 20"))
    assert ranking.pair("b", "a")["verdict"] == "better"


def test_a_stopped_sweep_is_ranked_on_what_it_reached():
    table = runs({"a": 0.8, "b": 0.7}, seeds=20)
    stopped = rank(with_status(table, "failed", "seed >= 10"))
    assert stopped.table.equals(rank(table[table["seed"] < 10]).table)
    assert stopped.runs["failed"].sum() == 20


def test_the_note_says_whether_missing_runs_could_change_the_order():
    table = runs({"a": 0.8, "b": 0.75})
    assert "reverses 1 pair" in str(rank(table[5:]))
    assert "changes no order" in str(rank(table[1:]))


@pytest.mark.parametrize(("over", "corpora"), [("seeds", 2), ("corpora", 7)])
def test_a_pair_is_compared_on_the_cells_that_both_ran(over, corpora):
    table = runs({"a": 0.8, "b": 0.75, "c": 0.7}, backbones=3, corpora=corpora)
    table["seed"] += 10 * table["corpus"].str[1].astype(int)
    lost = {"a": "corpus == 'c0' & backbone == 'b0'", "b": "corpus == 'c1' & backbone != 'b2'"}
    holed = table.query(" & ".join(f"~(architecture == '{k}' & {v})" for k, v in lost.items()))
    shared = table.query(f"architecture != 'c' & ~({lost['a']}) & ~({lost['b']})")
    expected = rank(shared).pair("a", "b")
    ranking = rank(holed, over=over)
    assert ranking.pair("a", "b")["difference"] == pytest.approx(expected["difference"])
    # With the two alone, both tables have one pair to allow for.
    pair = rank(holed.query("architecture != 'c'"), over=over).pair("a", "b")
    assert [pair["low"], pair["high"]] == pytest.approx([expected["low"], expected["high"]])


def test_a_system_that_never_finished_keeps_its_place_and_gets_no_verdict():
    table = with_status(runs({"a": 0.9, "b": 0.8, "c": 0.7}), "failed", "architecture == 'a'")
    ranking = rank(table)
    assert ranking.pairs["verdict"].tolist() == ["better", "undecided", "undecided"]
    assert ranking.pair("a", "chance")["verdict"] == "undecided"
    last = ranking.table.iloc[-1]
    assert last[["architecture", "estimate", "low", "high"]].tolist() == ["a", 0.5, 0, 1]
    assert ranking.sentence("a", "b").startswith("a never finished a run")
    assert "a never finished" in " ".join(ranking.notes) and "changes no" not in str(ranking)
    with pytest.raises(InputError, match="never finished"):
        plan(table, pair=("a", "b"))
