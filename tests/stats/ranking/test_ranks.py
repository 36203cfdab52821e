import numpy as np
import pandas as pd
import pytest
from scipy import stats

from depool_stats import InputError, Results, load_results, rank
from depool_stats.stats.ranking.ranks import rank_within
from tests.stats.ranking_tables import BA, by_name, listed, predictions, runs


def test_tables_have_the_promised_columns_and_come_best_first():
    ranking = rank(runs({"low": 0.6, "top": 0.8, "mid": 0.7}))
    table = "architecture estimate low high mean_rank rank_low rank_high p_best"
    assert list(ranking.table) == table.split()
    assert " ".join(list(ranking.pairs)[:7]) == "a b difference low high p_adjusted verdict"
    assert list(ranking.table["architecture"]) == ["top", "mid", "low"]
    assert list(ranking.table["rank_low"]) == list(ranking.table["rank_high"]) == [1, 2, 3]
    assert ranking.could_be_best == ["top"]
    assert "better than every other" in ranking.headline


def test_two_systems_on_one_test_set_get_the_paired_t_interval():
    table = runs({"a": 0.72, "b": 0.70})
    reference = stats.ttest_rel(*table[BA].to_numpy().reshape(2, -1))
    ranking = rank(table)
    pair = ranking.pair("a", "b")
    assert [pair["low"], pair["high"]] == pytest.approx(reference.confidence_interval())
    assert pair["p_adjusted"] == pytest.approx(reference.pvalue)
    assert ranking.covers == "other seeds on this test set"


@pytest.mark.parametrize("alpha", [0.001, 0.2])
def test_alpha_sets_the_intervals(alpha):
    table = runs({"a": 0.72, "b": 0.70})
    reference = stats.ttest_rel(*table[BA].to_numpy().reshape(2, -1))
    pair = rank(table, alpha=alpha).pair("a", "b")
    assert [pair["low"], pair["high"]] == pytest.approx(reference.confidence_interval(1 - alpha))


def test_a_reference_has_fewer_pairs_and_so_narrower_intervals():
    table = runs(dict.fromkeys("abcdef", 0.7))
    ranking = rank(table, against="c")
    assert len(ranking.pairs) == 5 and (ranking.pairs[["a", "b"]] == "c").any(axis=1).all()
    assert ranking.pair("a", "c")["high"] < rank(table).pair("a", "c")["high"]
    with pytest.raises(InputError, match="with c alone"):
        ranking.pair("a", "b")


def test_a_fifth_corpus_never_changes_the_question_unannounced():
    table = runs({"a": 0.75, "b": 0.7}, corpora=5)
    assert "add --over seeds" in str(rank(table))
    assert rank(table, over="seeds").scope.reach == "seeds"
    with_speakers = rank(predictions((2.0, 1.0), corpora=5))
    assert with_speakers.scope.reach == "test speakers"
    assert "add --over corpora" in str(with_speakers)


def test_rows_are_not_paired_by_their_order_when_there_is_no_seed():
    shared = np.linspace(0.6, 0.8, 10)
    table = listed(a=shared + 0.01, b=shared)
    assert rank(table).pair("a", "b")["verdict"] == "better"
    pair = rank(load_results(table.drop(columns="seed"), columns={"seed": ""})).pair("a", "b")
    welch = np.sqrt(2) * stats.sem(shared)
    assert pair["high"] - pair["difference"] == pytest.approx(stats.t.ppf(0.975, 9) * welch)


def test_five_corpora_get_the_t_interval_over_corpora():
    gaps = np.array([[0.0], [0.1], [0.05], [-0.04], [0.12]])
    table = runs({"a": 0.7 + gaps, "b": 0.7}, corpora=5, noise=1e-4)
    means = table.groupby(["architecture", "corpus"])[BA].mean()
    reference = stats.ttest_rel(means["a"], means["b"]).confidence_interval()
    ranking = rank(table)
    pair = ranking.pair("a", "b")
    assert [pair["low"], pair["high"]] == pytest.approx(reference, abs=1e-5)
    assert "corpora like these 5" in ranking.covers
    assert pair["sign_differs"]
    assert "these 4 corpora" in rank(table[table["corpus"] != "c0"]).covers


def test_a_seed_that_favours_a_system_everywhere_counts_once():
    table = runs({"a": 0.7, "b": 0.7}, corpora=20, noise=0.002)
    luck = np.array([0.05, -0.04, 0.06, 0.03, -0.03, 0.04, -0.05, 0.02, 0.05, -0.02])
    table[BA] += np.where(table["architecture"] == "a", luck[table["seed"]], 0)
    pair = rank(table).pair("a", "b")
    assert pair["corpora_ahead"] == 20
    assert pair["low"] < 0


def test_mean_rank_averages_the_ranks_of_the_cell_means():
    table = runs({"a": 0.7, "b": 0.7, "c": 0.71}, backbones=3, corpora=2, noise=0.05)
    cells = table.groupby(["corpus", "backbone", "architecture"])[BA].mean().unstack()
    expected = cells.rank(axis=1, ascending=False).mean()
    assert by_name(rank(table))["mean_rank"].to_dict() == pytest.approx(expected.to_dict())


def test_corpora_weigh_the_same_whatever_their_runs():
    table = runs({"a": [[0.9], [0.5]], "b": 0.6}, corpora=2, noise=0)
    table = table[(table["corpus"] == "c0") | (table["seed"] < 2)]
    assert by_name(rank(table))["estimate"]["a"] == pytest.approx(0.7)


@pytest.mark.parametrize(("margin", "verdict"), [(0.05, "equivalent"), (0.001, "undecided")])
def test_equivalence_needs_the_whole_interval_inside_the_margin(margin, verdict):
    assert rank(runs({"a": 0.7, "b": 0.7}), margin=margin).pairs["verdict"].item() == verdict


def test_an_undecided_pair_says_what_was_detectable_and_what_holds_more_narrowly():
    ranking = rank(predictions((1.7, 1.0), 2, seeds=50))
    pair = ranking.pair("a", "b")
    assert (pair["verdict"], pair["narrower_verdict"]) == ("undecided", "better")
    assert pair["detectable"] > pair["high"] - pair["difference"]
    assert pair["narrower_covers"] == "other seeds and splits of these speakers"
    assert "better" not in ranking.sentence("a", "b") + ranking.headline


def test_scores_chosen_on_the_test_speakers_get_no_verdict():
    ranking = rank(runs({"a": 0.9, "b": 0.6}).assign(selection="test"))
    assert ranking.pairs["verdict"].item() == "undecided"
    assert ranking.table["p_best"].isna().all()
    assert "chosen on the test speakers" in ranking.guarantee


def test_a_metric_other_than_the_studys_is_exploratory():
    results = Results(runs({"a": 0.8, "b": 0.6}).assign(f1=lambda t: t[BA]), metric=BA)
    assert not rank(results).exploratory
    assert "Exploratory" in rank(results, "f1").guarantee


def test_backbones_are_ranked_as_architectures_are():
    table = runs({"a": [0.6, 0.8, 0.7], "b": [0.6, 0.7, 0.7]}, backbones=3)
    swapped = table.rename(columns={"architecture": "backbone", "backbone": "architecture"})
    pd.testing.assert_frame_equal(rank(table, factor="backbone").pairs, rank(swapped).pairs)


def test_rankings_within_each_corpus():
    within = rank_within(runs({"a": [[0.8], [0.6]], "b": 0.7}, corpora=2), "corpus")
    assert {name: each.could_be_best for name, each in within.items()} == {"c0": ["a"], "c1": ["b"]}
    assert all(each.exploratory for each in within.values())


def test_a_backbone_that_ran_on_one_corpus_is_ranked_on_that_one():
    table = runs({"a": 0.8, "b": 0.7}, backbones=2, corpora=2)
    table = table.query("backbone == 'b0' | corpus == 'c0'")
    within = rank_within(table, "backbone", over="corpora")
    assert [each.scope.reach for each in within.values()] == ["corpora", "seeds"]


def test_a_single_architecture_has_an_interval_and_no_pair():
    ranking = rank(runs({"only": 0.7}))
    assert ranking.pairs.empty
    assert ranking.table["low"].item() < 0.7 < ranking.table["high"].item()
    assert "nothing to rank against" in str(ranking)


def test_names_stay_text_in_terminals_and_notebooks():
    ranking = rank(runs({"<b>x</b>": 0.8, "\x1b[2Jy": 0.6}))
    assert "\x1b" not in str(ranking)
    assert "<b>" not in ranking._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "kappa"}, "no metric 'kappa'"),
        ({"margin": -1}, "margin"),
        ({"margin": float("nan")}, "margin"),
        ({"resamples": 5}, "Resamples"),
        ({"seed": -1}, "seed"),
        ({"factor": "corpus"}, "architecture or backbone"),
        ({"scale": "log"}, "auto, raw or relative"),
        ({"alpha": 5}, "5% is 0.05"),
        ({"against": "z"}, "'z' is not in the results"),
        ({"over": "people"}, "seeds, speakers or corpora"),
        ({"over": "corpora"}, "two or more"),
        ({"over": "speakers"}, "their predictions, or several splits"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        rank(runs({"a": 0.8, "b": 0.6}), **options)


def test_run_names_taken_for_architectures_are_refused():
    with pytest.raises(InputError, match="at most 1000"):
        rank(pd.DataFrame({"architecture": range(1001), BA: 0.7}))
