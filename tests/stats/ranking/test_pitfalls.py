"""Inputs that users of other tools have reported trouble with."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from depool_stats import InputError, compare, rank
from depool_stats.text import number
from tests.stats.ranking_tables import BA, by_name, listed, predictions, runs


@pytest.mark.parametrize("table", [listed(a=[0.9], b=[0.6]), predictions((5.0, 0.0), seeds=1)])
def test_one_run_against_one_has_no_winner_and_no_narrow_interval(table):
    ranking = rank(table)
    assert ranking.pairs["verdict"].item() == "undecided"
    assert ranking.table[["low", "high"]].to_numpy().tolist() == [[0, 1], [0, 1]]
    assert ranking.table["p_best"].between(0.45, 0.55).all()
    assert "One run" in ranking.guarantee


def test_one_run_is_not_judged_by_the_spread_of_another_system():
    ranking = rank(listed(a=[0.9], b=np.linspace(0.6, 0.61, 10)))
    assert ranking.pairs["verdict"].item() == "undecided"


@pytest.mark.parametrize("flagged", [False, True])
def test_three_seeds_with_one_run_in_three_collapsing_are_covered(flagged):
    """The truth is 0.7, or 0.8 where the interval is for runs that train as these did."""
    rng, coverage = np.random.default_rng(0), 0.0
    for hits in itertools.product(range(4), repeat=2):
        hit = np.arange(3) < np.array(hits)[:, None]
        for scores in rng.normal(0.8, 0.02, (3, *hit.shape)):
            table = listed(**dict(zip("ab", np.where(hit, 0.5, scores), strict=True)))
            ranking = rank(table.assign(collapsed=hit.ravel()) if flagged else table)
            assert ("train as these did" in ranking.covers) == (not hit.any())
            truth = 0.7 if hit.any() else 0.8
            covered = (ranking.table["low"] <= truth) & (truth <= ranking.table["high"])
            coverage += covered.mean() * stats.binom.pmf(hits, 3, 1 / 3).prod() / 3
    assert coverage >= 0.95


@pytest.mark.parametrize(("metric", "times"), [(BA, 1), ("drift", 1), ("drift", 100)])
def test_three_clear_seeds_get_a_verdict_with_the_collapse_that_they_could_miss(metric, times):
    scores = times * np.array([[0.951, 0.949, 0.952], [0.85, 0.852, 0.849]])
    ranking = rank(listed(metric, a=scores[0], b=scores[1]), metric, True)
    assert ranking.pairs["verdict"].item() == "better"
    assert ranking.table["high"].max() < times
    assert ranking.scope.unseen_collapse == pytest.approx(1 - 0.05 ** (1 / 3))
    assert "train as these did" in ranking.guarantee and "up to 63%" in str(ranking)


def test_an_unknown_scale_has_no_margin():
    table = runs({"a": 0.002, "b": 0.002}, noise=5e-4).rename(columns={BA: "mse"})
    assert (rank(table).margin, rank(table).pairs["verdict"].item()) == (None, "undecided")
    assert rank(table, margin=0.01).pairs["verdict"].item() == "equivalent"


def test_small_units_are_not_printed_as_zeros():
    table = runs({"a": 2e-5, "b": 4e-5}, noise=1e-8).rename(columns={BA: "mse"})
    assert "4e-05" in str(rank(table)).split("\n\n")[1]


def test_the_same_gap_on_every_fold_has_an_interval_with_a_width():
    scores = np.array([0.7, 0.75, 0.65, 0.8, 0.7])
    table = listed("accuracy", a=scores + 0.05, b=scores).rename(columns={"seed": "split"})
    pair = rank(table).pair("a", "b")
    assert pair["low"] < 0 and pair["p_adjusted"] >= stats.binomtest(5, 5).pvalue


def test_a_real_difference_inside_the_margin_is_said_to_be():
    ranking = rank(runs({"a": 0.72, "b": 0.7}, noise=0.002))
    assert "is better than" in ranking.sentence("a", "b")
    assert "smaller than the margin of 0.05" in ranking.sentence("a", "b")


def test_collapsed_runs_are_not_trimmed_away():
    ranking = rank(listed(fragile=[0.8] * 8 + [0.5] * 2, steady=[0.76] * 10))
    assert by_name(ranking)["estimate"].to_dict() == pytest.approx(
        {"steady": 0.76, "fragile": 0.74}
    )


@pytest.mark.parametrize("hole", [np.nan, np.inf, None])
def test_one_nan_is_counted_and_spoils_nothing(hole):
    table = runs({"a": 0.8, "b": 0.6, "c": 0.7}).astype({BA: object})
    table.loc[0, BA] = hole
    ranking = rank(table)
    assert np.isfinite(ranking.table.select_dtypes("number")).all().all()
    lost = ranking.runs.set_index("architecture")["diverged" if hole == np.inf else "failed"]
    assert lost.to_dict() == {"a": 1, "b": 0, "c": 0}
    assert "1 run (a 1)" in str(ranking)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scores", [[0.7] * 10, [0.0] * 10, list(np.linspace(0.6, 0.8, 10))])
def test_identical_or_constant_systems_tie(scores):
    ranking = rank(listed(a=scores, b=scores, c=scores))
    assert set(ranking.pairs["verdict"]) <= {"equivalent", "undecided"}
    assert (ranking.pairs["p_adjusted"] == 1).all()
    assert list(ranking.table["mean_rank"]) == [2, 2, 2]
    assert list(ranking.table["p_best"]) == pytest.approx([1 / 3] * 3)


def test_agreement_on_a_few_speakers_is_not_equivalence():
    one = predictions((3.0,), rotating=False)
    pair = rank(pd.concat([one, one.assign(architecture="b")])).pair("a", "b")
    assert (pair["difference"], pair["verdict"]) == (0, "undecided")


@pytest.mark.parametrize("noisy", [lambda x: x + 0.1 + 0.2 - 0.3, lambda x: x.astype("float32")])
def test_float_noise_breaks_no_tie(noisy):
    scores = np.full(10, 0.7)
    ranking = rank(listed(a=scores, b=noisy(scores).astype(float)), margin=0)
    assert ranking.pairs[["difference", "verdict"]].to_numpy().tolist() == [[0, "undecided"]]
    assert list(ranking.table["mean_rank"]) == [1.5, 1.5]


def test_lower_is_better_turns_every_part():
    table = runs({"big": 0.4, "small": 0.2}).rename(columns={BA: "loss"})
    ranking = rank(table, "loss", higher_is_better=False)
    first, pair = ranking.table.iloc[0], ranking.pairs.iloc[0]
    assert (first["architecture"], first["mean_rank"], first["p_best"]) == ("small", 1, 1)
    assert first["low"] < first["estimate"] < first["high"] < 0.25
    assert (pair["a"], pair["verdict"]) == ("small", "better")
    assert pair["low"] < pair["difference"] < pair["high"] < 0
    assert ranking.sentence("big", "small").startswith("big is worse than small")
    assert "lower is better" in ranking.headline
    with pytest.raises(InputError, match="higher_is_better"):
        rank(table.rename(columns={"loss": "drift"}), "drift")


@pytest.mark.parametrize("seed", range(6))
def test_sentences_verdicts_intervals_and_p_values_agree(seed):
    table = predictions((3.0, 2.0, 1.0, 0.0), seed, speakers=122)
    ranking = rank(table)
    words = {"better": "is better than", "undecided": "cannot be told apart"}
    for pair in ranking.pairs.itertuples():
        assert (pair.verdict == "better") == (pair.low > 0) == (pair.p_adjusted < 0.05)
        assert words[pair.verdict] in ranking.sentence(pair.a, pair.b)
        assert f"{number(pair.low)} to {number(pair.high)}" in ranking.sentence(pair.a, pair.b)
    beaten = set(ranking.pairs["b"][ranking.pairs["verdict"] == "better"])
    assert set(ranking.could_be_best) == set("abcd") - beaten
    assert compare(table, "c", "a").sentences[0] == ranking.sentence("c", "a")


def test_the_same_seed_gives_the_same_intervals_and_leaves_numpy_alone():
    table = predictions()
    state = np.random.get_state()[1].copy()
    first, second, other = (rank(table, seed=seed) for seed in (3, 3, 4))
    assert first.pairs.equals(second.pairs) and first.table.equals(second.table)
    assert not first.pairs.equals(other.pairs)
    assert (np.random.get_state()[1] == state).all()


def test_skipping_a_hard_corpus_is_not_rewarded():
    table = runs({"skips": [[0.8], [0.6]], "whole": [[0.82], [0.6]]}, corpora=2, noise=0.005)
    ranking = rank(table[(table["architecture"] == "whole") | (table["corpus"] == "c0")])
    assert ranking.table["architecture"][0] == "whole"
    assert "Not run at all" in str(ranking)


def test_corpora_that_only_one_system_ran_earn_it_nothing():
    table = runs({"older": 0.8, "newer": [[0.78]] * 8 + [[0.99]] * 4}, 1, corpora=12, noise=0.002)
    shared = table[table["corpus"].str[1:].astype(int) < 8]
    ranking = rank(pd.concat([shared, table.query("architecture == 'newer'")[8:]]))
    columns = ["a", "difference", "low", "high", "verdict", "corpora_ahead"]
    pd.testing.assert_frame_equal(ranking.pairs[columns], rank(shared).pairs[columns])
    assert ranking.could_be_best == ["older"] and "leaves out c10, c11, c8 and c9" in str(ranking)


def test_fewer_runs_give_a_wider_interval_and_are_counted():
    ranking = rank(listed(few=[0.68, 0.72] * 3, many=[0.68, 0.72] * 20))
    width = by_name(ranking).eval("high - low")
    assert width["few"] > 2 * width["many"]
    assert ranking.runs.set_index("architecture")["missing"].to_dict() == {"few": 34, "many": 0}


@pytest.mark.parametrize("column", ["split", "fold"])
def test_folds_are_not_independent_data_sets(column):
    table = runs({"a": 0.715, "b": 0.7}, seeds=100)
    assert rank(table).pair("a", "b")["verdict"] == "better"
    ranking = rank(table.rename(columns={"seed": column}), margin=0)
    assert ranking.pair("a", "b")["verdict"] == "undecided"


def test_repeating_deterministic_trials_adds_no_certainty():
    once = runs({"a": 0.72, "b": 0.7}, seeds=5).rename(columns={"seed": "split"})
    often = pd.concat([once.assign(seed=trial) for trial in range(20)])
    assert rank(often).pairs["low"].item() == pytest.approx(rank(once).pairs["low"].item())


def test_one_corpus_on_a_large_scale_does_not_decide():
    table = runs({"a": 0.8, "b": 0.7}, corpora=12).rename(columns={BA: "score"})
    large = table["corpus"] == "c0"
    table.loc[large, "score"] *= -1000
    ranking = rank(table, "score")
    assert ranking.relative
    assert ranking.pair("a", "b")["verdict"] == "better"
    assert rank(table, "score", scale="raw").table["architecture"][0] == "b"
    table.loc[large, "score"] *= 1000
    pd.testing.assert_frame_equal(rank(table, "score").table, ranking.table)
