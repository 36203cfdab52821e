"""Pairs that were compared on different cells, and so need not agree on one order."""

import numpy as np
import pytest

from depool_stats import rank, report
from depool_stats.stats.survival import survival
from tests.stats.ranking_tables import BA, by_name, runs

NOT_RUN = np.nan
CYCLE = {"p": [0.9, 0.6], "q": [0.7, 0.9], "r": [0.8, NOT_RUN]}


def holed(means, **sizes):
    return runs(means, noise=0.005, **(sizes or {"backbones": 2})).dropna(subset=BA)


def opening(table):
    return {finding.label: finding.text for finding in report(table).document.findings}


def test_in_a_cycle_nobody_leads_and_anyone_could_be_best():
    table = holed(CYCLE | {"s": [0.55, 0.55]})
    ranking, said = rank(table), opening(table)
    assert (ranking.pairs["verdict"] == "better").all()
    assert ranking.leaders == [] and sorted(ranking.could_be_best) == ["p", "q", "r"]
    assert ranking.table[["rank_low", "rank_high"]].to_numpy().tolist() == [[1, 3]] * 3 + [[4, 4]]
    assert ranking.table["p_best"].isna().all()
    assert said["Answer"].startswith("No single order holds. No architecture leads")
    assert "different cells" in said["Answer"] and said["Run next"].endswith("run r with b1.")
    assert survival(table).winner is None and "still leads" not in str(survival(table))


def test_a_cycle_further_down_leaves_the_winner():
    answer = opening(holed(CYCLE | {"s": [0.97, 0.97]}))["Answer"]
    assert answer.startswith("The winner is real, but the whole order is not. s leads")
    assert "circle" in answer


def test_a_lead_is_not_put_in_means_that_contradict_it():
    ranking = rank(holed(CYCLE | {"r": [0.55, NOT_RUN]}))
    assert by_name(ranking)["estimate"].idxmax() == "p"
    assert ranking.headline.startswith("q leads in balanced accuracy on the cells that each pair")
    assert not any(map(str.isdigit, ranking.headline))
    assert ranking.table["p_best"].isna().all()


def test_nothing_leads_over_a_system_with_no_corpus_in_common():
    means = {"p": [[0.7], [NOT_RUN]], "q": [[0.6], [NOT_RUN]], "r": [[NOT_RUN], [0.9]]}
    ranking = rank(holed(means, corpora=2))
    assert ranking.headline.startswith("No architecture leads: p and r ran on no corpus in common")
    assert ranking.could_be_best == ["p", "r"] and ranking.table["p_best"].isna().all()
    assert "run r on c0" in str(ranking)


@pytest.mark.parametrize("seed", range(20))
def test_whatever_is_missing_each_place_is_among_the_possible_ranks(seed):
    rng = np.random.default_rng(seed)
    means = rng.uniform(0.6, 0.9, (6, 4))
    means[rng.random(means.shape) < 0.3] = NOT_RUN
    ranking = rank(holed(dict(zip("pqrstu", means, strict=True)), backbones=4), resamples=200)
    places = np.arange(len(ranking.table)) + 1
    assert (ranking.table["rank_low"] <= places).all()
    assert (places <= ranking.table["rank_high"]).all()
    assert not ranking.pairs["b"].isin(ranking.leaders).any()
