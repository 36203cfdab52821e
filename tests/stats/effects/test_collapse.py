import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from depool_stats import InputError, Results
from depool_stats.splits import Design
from depool_stats.stats.effects.collapse import collapse_contrast, collapse_model
from tests.stats.effects.grids import grid, row
from tests.stats.studies import evaluated

pytestmark = pytest.mark.filterwarnings("error")

KEYS = {
    "rates": ["factor", "level"],
    "cells": ["corpus", "backbone", "architecture"],
    "tests": ["factor"],
    "variance": ["source"],
    "firth": ["factor", "level"],
    "mixed": ["factor", "level"],
}


@pytest.fixture(scope="module")
def runs():
    return grid(backbones=5, odds_ratio=12, missing=0.05)


@pytest.fixture(scope="module")
def model(runs):
    return collapse_model(runs)


def test_tables_have_the_promised_columns(model):
    assert list(model.rates)[:7] == ["factor", "level", "collapsed", "runs", "rate", "low", "high"]
    for odds in (model.firth, model.mixed):
        assert list(odds)[:6] == ["factor", "level", "log_odds", "low", "high", "p"]
        assert list(odds.loc[odds["reference"], "level"]) == ["a0", "b0", "c0"]
        assert (odds.loc[odds["reference"], "log_odds"] == 0).all()
    assert not model.firth["allows_for_design"].any() and model.mixed["allows_for_design"].all()
    assert list(model.variance) == ["source", "variance", "share", "low", "high"]
    assert model.variance["share"].sum() == pytest.approx(1)
    assert "<table" in model._repr_html_()


@pytest.mark.parametrize("factor", ["architecture", "backbone", "corpus", "seed"])
def test_rates_count_the_runs_and_are_never_narrower_than_binomial(runs, model, factor):
    for level, outcomes in runs.groupby(factor)["collapsed"]:
        found = row(model.rates, factor=factor, level=str(level))
        assert (found.collapsed, found.runs) == (outcomes.sum(), len(outcomes))
        exact = binomtest(outcomes.sum(), len(outcomes)).proportion_ci()
        assert found.low <= exact.low + 1e-9 and found.high >= exact.high - 1e-9


def test_a_planted_architecture_is_found_and_nothing_else(model):
    assert list(model.tests.loc[model.tests["p"] < 0.05, "factor"]) == ["architecture"]
    assert "Collapse depends on the architecture" in str(model)
    odds = row(model.mixed, level="a2")
    assert 0 < odds.low < np.log(12) < odds.high
    assert row(model.variance, source="architecture").low > 0.05
    assert row(model.variance, source="backbone").low == 0


def test_a_planted_pairing_is_found_but_added_log_odds_are_not_one():
    paired, added = (
        collapse_model(grid(backbones=5, rotating=False, seeds=30, **effects))
        for effects in ({"pairing_sd": 1.5}, {"backbone_sd": 2.5, "odds_ratio": 20})
    )
    assert row(paired.tests, factor="architecture:backbone").p < 0.001
    assert row(added.tests, factor="architecture:backbone").p > 0.05


def test_what_holds_only_among_these_speakers_stays_in_the_table():
    model = collapse_model(grid(odds_ratio=1.5, seeds=100))
    test = row(model.tests, factor="architecture")
    assert test.p_these_speakers < 0.05 < test.p
    assert not any("depends on" in sentence for sentence in model.summary)


def test_the_halves_find_an_architecture_that_collapses_and_widen_the_claim():
    results = evaluated((2, 2, 2), backbones=3, corpora=2, collapse=(0, 0, 0.6))
    for halves, reach in [(results.half_predictions, "speakers"), (None, "test speakers")]:
        model = collapse_model(replace(results, half_predictions=halves), mixed=False)
        assert model.scope.reach == reach and row(model.tests, factor="architecture").p < 0.05


def test_alpha_sets_every_interval(runs, model):
    wider = collapse_model(runs, alpha=0.001)
    for name in ("rates", "contrasts", "firth", "mixed"):
        before, after = (getattr(each, name).eval("high - low") for each in (model, wider))
        assert (after > before)[before > 0].all()


def test_row_order_changes_nothing(runs, model):
    shuffled = collapse_model(runs.sample(frac=1, random_state=0))
    assert shuffled.summary == model.summary
    for name in KEYS:
        pd.testing.assert_frame_equal(getattr(shuffled, name), getattr(model, name), atol=1e-6)


def test_renaming_changes_nothing_but_the_reference(runs, model):
    swap = {"a0": "a2", "a2": "a0", "b0": "b4", "b4": "b0", "c0": "c1", "c1": "c0"}
    renamed = collapse_model(runs.replace(swap).assign(split=9 - runs["split"]))
    for name, key in KEYS.items():
        tables = [getattr(model, name), getattr(renamed, name).replace(swap)]
        if name == "rates":
            tables = [table[table["factor"] != "cell"] for table in tables]
        before, after = (table.set_index(key).sort_index() for table in tables)
        if "log_odds" in before:
            before, after = (
                t["log_odds"].groupby("factor").diff().to_frame() for t in (before, after)
            )
        pd.testing.assert_frame_equal(before, after, atol=1e-4)


@pytest.mark.parametrize("outcome", [0, 1])
def test_when_all_runs_end_alike_it_says_so_and_gives_the_bound(outcome):
    model = collapse_model(grid().assign(collapsed=outcome))
    overall = row(model.rates, factor="overall")
    assert 0.02 < overall.high - overall.low < 0.1 and overall.rate == outcome
    assert model.summary[0].startswith("Everything collapsed" if outcome else "Nothing collapsed")
    assert f"{overall.low if outcome else overall.high:.0%}" in model.summary[0]
    assert model.tests.empty and model.mixed.empty and not model.converged


def test_levels_that_never_or_always_collapse_have_finite_estimates():
    runs = grid(corpora=6, backbones=1, rotating=False)
    runs["collapsed"] = runs["architecture"].map({"a0": 0, "a2": 1}).fillna(runs["collapsed"])
    model = collapse_model(runs)
    for odds in (model.firth, model.mixed):
        assert row(odds, level="a1").reference
        never, always = row(odds, level="a0"), row(odds, level="a2")
        assert -15 < never.low < never.high < 0 < always.low < always.high < 15
    chances = model.cells[["chance_low", "chance", "chance_high"]].to_numpy()
    assert (chances > 0).all() and (chances < 1).all() and (np.diff(chances) > 0).all()


def test_chances_are_pooled():
    cells = collapse_model(grid(backbones=5)).cells
    assert cells["chance"].std() < 0.7 * cells["rate"].std()
    assert cells["chance"].mean() == pytest.approx(cells["rate"].mean(), abs=0.03)


def test_one_seed_gives_no_test_and_no_interval_of_zero_width():
    model = collapse_model(grid(backbones=5, seeds=1, odds_ratio=30))
    assert model.tests["p"].isna().all() and "nothing is tested" in str(model)
    assert (model.rates["high"] - model.rates["low"] > 0.2).all()
    assert not model.mixed["allows_for_design"].any()
    assert model.luck.high == 1


def test_one_run_against_one_decides_nothing():
    runs = pd.DataFrame({"architecture": ["a", "b"], "collapsed": [0, 1]})
    model = collapse_model(runs)
    assert model.tests["p"].isna().all() and not model.converged
    assert "nan" not in " ".join(model.summary)
    assert np.isnan(collapse_contrast(runs, "a", "b").p)


def test_three_seeds_against_three_decide_nothing():
    runs = grid(corpora=1, backbones=1, architectures=2, seeds=3, rotating=False)
    model = collapse_model(runs.assign(collapsed=runs["architecture"] == "a0"))
    assert row(model.tests, factor="architecture").p > 0.05


def test_one_cell_has_a_rate_and_a_chance():
    model = collapse_model(grid(corpora=1, backbones=1, architectures=1, baseline=0))
    cell = model.cells.iloc[0]
    assert cell.low < cell.rate < cell.high and cell.chance_low < cell.chance < cell.chance_high
    assert model.tests.empty and len(model.summary) == 1


def test_diverged_and_failed_runs_are_counted_apart_and_earn_nothing():
    runs = grid().assign(status="ok")
    runs.loc[(runs["architecture"] == "a1") & (runs["collapsed"] == 1), "status"] = "diverged"
    diverged = (runs["status"] == "diverged").sum()
    runs.loc[:3, "status"] = "failed"
    runs["collapsed"] = runs["collapsed"].mask(runs.index == 4)
    model = collapse_model(runs)
    assert (model.diverged, model.failed, model.runs) == (diverged, 5, 175 - diverged)
    assert row(model.rates, level="a1").rate == 0
    assert f"{diverged / 60:.0%} for a1" in str(model)


def test_no_known_outcome():
    model = collapse_model(grid().assign(status="failed"))
    assert (model.runs, model.failed) == (0, 180) and model.rates.empty
    assert "No run has a known outcome" in str(model)


def test_skipping_a_hard_corpus_earns_nothing():
    runs = grid(rotating=False)
    runs["collapsed"] = runs["collapsed"].mask(runs["corpus"] == "c1", 1)
    skipped = runs[(runs["corpus"] == "c0") | (runs["architecture"] != "a0")]
    model = collapse_model(skipped)
    alone = collapse_model(runs[runs["corpus"] == "c0"])
    for other in ("a1", "a2"):
        pair, expected = (row(m.contrasts, a="a0", b=other) for m in (model, alone))
        assert pair.difference == pytest.approx(expected.difference) and pair.low < 0 < pair.high
    assert row(model.tests, factor="architecture").p > 0.05


@pytest.mark.parametrize(
    ("flaw", "words"),
    [({"selection": "test"}, "chosen on the test"), ({"leaked": True}, "trained and were tested")],
)
def test_a_flawed_design_gets_no_verdict(runs, flaw, words):
    model = collapse_model(Results(runs, design=Design(**flaw)))
    for table in (model.tests, model.contrasts, model.firth, model.mixed):
        assert len(table) and table["p"].isna().all()
    summary = " ".join(model.summary)
    assert words in summary and not re.search("depends? on", summary)


def test_test_size_and_held_out_rate_stand_beside_each_rate():
    runs = grid().assign(collapsed_held_out=0)
    runs["test_speakers"] = runs["corpus"].map({"c0": 10, "c1": 24})
    rates = collapse_model(runs).rates
    assert list(rates.loc[rates["factor"] == "corpus", "test_speakers"]) == [10, 24]
    assert (rates["rate_held_out"] == 0).all()


def test_collapse_is_read_from_predictions():
    rows = [
        (name, seed, speaker, speaker % 2, 0.9 if name == "stuck" else 0.1 + 0.8 * (speaker % 2))
        for name in ("stuck", "fine")
        for seed in range(4)
        for speaker in range(6)
    ]
    columns = ["architecture", "seed", "speaker", "label", "probability"]
    rates = collapse_model(pd.DataFrame(rows, columns=columns)).rates
    assert [row(rates, factor="architecture", level=n).rate for n in ("stuck", "fine")] == [1, 0]


def test_a_contrast_follows_the_order_of_its_names(runs):
    forward, back = collapse_contrast(runs, "a2", "a0"), collapse_contrast(runs, "a0", "a2")
    assert 0 < forward.low < forward.difference < forward.high
    assert back == (-forward.difference, -forward.high, -forward.low, forward.p)
    with pytest.raises(InputError, match="a0, a1, a2"):
        collapse_contrast(runs, "a0", "other")


def test_wrong_columns_are_named(runs):
    with pytest.raises(InputError, match="no 'collapsed' column"):
        collapse_model(runs.drop(columns="collapsed"))
    with pytest.raises(InputError, match="Write 0 or 1"):
        collapse_model(runs.assign(collapsed=2))


def test_collapse_in_one_cell_is_not_said_to_rule_out_a_pairing(runs, model):
    one_cell = (runs["architecture"] == "a1") & (runs["backbone"] == "b2")
    summary = collapse_model(runs.assign(collapsed=one_cell.astype(int))).summary
    assert any(sentence.startswith("Every collapse is with a1 on b2") for sentence in summary)
    assert not any("Every collapse" in sentence for sentence in model.summary)
