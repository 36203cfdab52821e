"""On irregular studies, every way of asking gives one answer, and no sentence says more."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from depool_stats import InputError, collapse_model, compare, plan, rank, score_model
from depool_stats.stats.survival import survival
from depool_stats.stats.wording.notes import Remark
from tests.stats.ranking_tables import BA
from tests.stats.studies import irregular, with_tables

SEEDS = [*range(14), 37, 39, 71]
UNEVEN = (Remark.NOT_RUN, Remark.WHOLES)
FIGURES = ["difference", "low", "high", "p_adjusted"]
pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.parametrize("seed", SEEDS)]


@cache
def ranked(seed):
    study = irregular(seed)
    return study, rank(study.results, **study.asked)


def measured(ranking):
    return ranking.pairs.dropna(subset="detectable")


def assert_same_figures(row, pair):
    assert [getattr(row, name) for name in FIGURES] == pytest.approx(list(pair[FIGURES]))
    assert row.verdict == pair["verdict"]


def assert_decided_by_p(rows, alpha):
    assert list((rows["low"] > 0) | (rows["high"] < 0)) == list(rows["p_adjusted"] < alpha)
    assert not (rows["low"] >= rows["high"]).any()


def assert_tests_fit_their_figures(model):
    shares = model.variance.set_index("source")
    for test in model.tests.itertuples():
        if not np.isnan(test.statistic):
            assert stats.f.sf(test.statistic, test.df, test.df_error) == pytest.approx(test.p)
        if test.factor in shares.index:
            share = shares.loc[test.factor]
            assert (share["low"] > 0) == (test.p < model.alpha)
            assert share["share"] >= 0.005 or not test.p < model.alpha
    assert shares.eval("0 <= low <= share <= high <= 1").all()
    assert not re.search(r"\b(nan|inf)\b", " ".join(model.summary + model.notes))


def test_a_ranking_agrees_with_itself(seed):
    study, ranking = ranked(seed)
    table, pairs = ranking.table, ranking.pairs.dropna(subset="difference")
    assert table.dropna(subset="estimate").eval("low <= estimate <= high and low < high").all()
    if ranking.metric != "drift":
        assert not (table["low"] < 0).any()
    if ranking.metric not in ("drift", "error", "log_loss") or ranking.relative:
        assert not (table["high"] > 1).any() and pairs.eval("-1 <= low and high <= 1").all()
    assert pairs.eval("low <= difference <= high").all()
    for rows in (pairs, ranking.chance):
        if rows is not None:
            assert_decided_by_p(rows, ranking.alpha)
            decided = rows["verdict"].isin(["better", "worse"])
            assert list(decided) == list(rows["p_adjusted"] < ranking.alpha)
    place = np.arange(1, len(table) + 1)
    assert ((table["rank_low"] <= place) & (place <= table["rank_high"])).all()
    assert "worse" not in set(pairs["verdict"])
    assert (table["rank_low"] <= table["rank_high"]).all()
    if table["p_best"].isna().all():
        uneven = any(getattr(note, "kind", None) in UNEVEN for note in ranking.notes)
        assert uneven or ranking.never_finished
    else:
        assert table["p_best"].sum() == pytest.approx(1)
    assert not re.search(r"\b(nan|inf)\b", " ".join([ranking.headline, *ranking.notes]))
    if ranking.beats_chance == []:
        assert ranking.headline.startswith("Nothing is shown to beat chance")
        for text in (str(ranking), " ".join(survival(study.results, **study.asked).sentences)):
            assert not re.search("leads|the lead", text)


def test_compare_and_plan_give_the_rankings_figures(seed):
    study, ranking = ranked(seed)
    pairs = [(pair.b, pair.a) for pair in measured(ranking).tail(1).itertuples()]
    if ranking.chance is not None:
        tested = ranking.chance.dropna(subset="detectable")["architecture"]
        pairs += [(name, "chance") for name in tested[:1]]
    for a, b in pairs:
        pair, found = ranking.pair(a, b), compare(study.results, a, b, **study.asked)
        assert_same_figures(found, pair)
        said = " ".join(found.sentences)
        assert not re.search(r"\b(nan|inf)\b", said)
        if found.verdict in ("undecided", "equivalent"):
            assert not re.search("is (better|worse) than|should carry over", said)
        planned = plan(study.results, pair=(a, b), **study.asked)
        assert planned.detectable == pytest.approx(pair["detectable"], rel=0.01)
        assert planned.table["power"].between(0, 1).all()
        assert not re.search(r"\b(nan|inf)\b", " ".join(planned.sentences))
    if ranking.chance is None and measured(ranking).empty:
        with pytest.raises(InputError):
            plan(study.results, **study.asked)


def test_survival_holds_the_rankings_row(seed):
    study, ranking = ranked(seed)
    found = survival(study.results, **study.asked)
    own = found.pairs[found.pairs["variation"] == ranking.scope.reach.removeprefix("test ")]
    for row in own.merge(measured(ranking)[["a", "b"]]).itertuples():
        assert_same_figures(row, ranking.pair(row.a, row.b))
    assert own[["a", "b"]].to_numpy().tolist() == ranking.pairs[["a", "b"]].to_numpy().tolist()
    assert found.winner == ranking.table["architecture"][0]
    assert_decided_by_p(found.pairs, ranking.alpha)
    assert not re.search(r"\b(nan|inf)\b", " ".join(found.sentences))


def test_the_score_model_holds_the_rankings_rows(seed):
    study, ranking = ranked(seed)
    model = score_model(study.results, **study.asked)
    rows = model.contrasts.query("factor == 'architecture'").dropna(subset="p")
    assert len(rows) == len(measured(ranking))
    for row in rows.itertuples():
        assert_same_figures(row, ranking.pair(row.a, row.b))
    means = model.means.query("factor == 'architecture'").dropna().set_index("level")
    own = ranking.table.set_index("architecture").loc[means.index, ["estimate", "low", "high"]]
    assert np.allclose(means[own.columns], own)
    found = set(model.tests.loc[model.tests["p"] < model.alpha, "factor"])
    assert ("architecture" in found) == ("better" in set(ranking.pairs["verdict"]))
    assert_tests_fit_their_figures(model)


def test_the_collapse_model_agrees_with_itself(seed):
    study, _ = ranked(seed)
    model = collapse_model(study.results, **study.options)
    assert model.rates.eval("0 <= low <= rate <= high <= 1 and low < high").all()
    pairs = model.contrasts.dropna(subset="p")
    assert_decided_by_p(pairs, model.alpha)
    decided = pairs[pairs["p_adjusted"] < model.alpha]
    assert set(decided["factor"]) <= set(model.tests.loc[model.tests["p"] < model.alpha, "factor"])
    for factor, odds in model.mixed.query("factor != 'corpus'").groupby("factor"):
        reference = odds.loc[odds["reference"], "level"].item()
        signs = {(row.a, row.b): np.sign(row.difference) for row in decided.itertuples()}
        for row in odds[~odds["reference"]].itertuples():
            sign = signs.get((row.level, reference), -signs.get((reference, row.level), 0))
            assert (row.low > 0, row.high < 0) == (sign > 0, sign < 0), factor
            assert (row.p < model.alpha) == bool(sign)
            assert row.low <= row.log_odds <= row.high and row.low < row.high
    assert_tests_fit_their_figures(model)


def test_row_order_and_names_change_nothing(seed):
    study, ranking = ranked(seed)
    names = dict(zip("abcd", "zyxw", strict=True))

    def changed(rows):
        rows = rows.sample(frac=1, random_state=0).astype({"architecture": str})
        text = {"corpus", "backbone", "split", "speaker", "group"} & set(rows)
        backwards = {column: [str(name)[::-1] + "!" for name in rows[column]] for column in text}
        return rows.replace({"architecture": names}).assign(seed=10**7 - rows["seed"], **backwards)

    asked = study.asked | {"against": names.get(study.asked.get("against"))}
    results = with_tables(study.results, changed)
    other = rank(results, **asked)
    if len(measured(ranking)):
        pd.testing.assert_frame_equal(
            plan(results, **asked).table, plan(study.results, **study.asked).table
        )
    rows = survival(study.results, **study.asked).pairs, survival(results, **asked).pairs
    assert np.allclose(*(np.sort(each["p_adjusted"]) for each in rows), equal_nan=True)
    for a, b in measured(ranking)[["a", "b"]].to_numpy():
        first, second = ranking.pair(a, b)[2:], other.pair(names[a], names[b])[2:]
        assert first.to_dict() == pytest.approx(second.to_dict(), abs=1e-7, nan_ok=True)
    first = ranking.table.replace({"architecture": names})
    pd.testing.assert_frame_equal(
        *(table.set_index("architecture").sort_index() for table in (first, other.table)), atol=1e-7
    )


def test_units_change_no_verdict(seed):
    study = irregular(seed + 100 if seed % 3 == 2 else seed)  # one of scores alone
    metric, table = study.asked["metric"], study.results.runs
    ranking = rank(table, **study.asked)
    for times in [100] if metric == BA else [1e-6, 100, -1e6 if metric == "drift" else 1e6]:
        asked = study.asked | {"higher_is_better": (metric == BA) == (times > 0)}
        other = rank(table.assign(**{metric: table[metric] * times}), **asked)
        assert list(other.pairs["verdict"]) == list(ranking.pairs["verdict"])
        assert list(other.pairs["p_adjusted"]) == pytest.approx(list(ranking.pairs["p_adjusted"]))
        assert other.beats_chance == ranking.beats_chance
        read_back = ranking.relative or metric == BA  # percentages are read as fractions
        expected = ranking.table[["low", "high"]] * (1 if read_back else times)
        assert np.allclose(other.table[["low", "high"]], np.sort(expected), atol=0, equal_nan=True)
