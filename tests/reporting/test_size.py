"""Large tables: what is cut, and that the ways of saving memory change no number."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from depool_stats import plan, rank, report, score_model
from depool_stats.reporting.json_export import json_text
from depool_stats.stats.effects import factor_tests
from depool_stats.stats.survival.variations import survival
from depool_stats.stats.uncertainty import variance


def table(systems, corpora, seeds=2):
    levels = {"architecture": systems, "corpus": corpora, "seed": seeds}
    rows = pd.MultiIndex.from_product(map(range, levels.values()), names=levels).to_frame(False)
    return rows.assign(balanced_accuracy=np.random.default_rng(0).uniform(0.5, 0.9, len(rows)))


def reported(rows):
    made = report(rows)
    return made, json.loads(json_text(made.analysis, made.document))


def test_an_ordinary_report_lists_every_pair():
    made, data = reported(table(6, 14))
    assert data["abridged"] == {}
    assert len(data["survival"]["changed_pairs"]) == 15 * 14
    assert not [t.name for t in made.document.tables if "too many pairs" in t.caption]


def test_a_long_table_of_pairs_keeps_the_leader_and_neighbours_and_says_so():
    made, data = reported(table(210, 13))
    ranking, pairs = made.analysis.ranking, 210 * 209 // 2
    order = list(ranking.table["architecture"])
    expected = {(order[0], rival) for rival in order[1:]} | set(pairwise(order))
    shown = pd.DataFrame(data["ranking"]["pairs"])
    assert set(zip(shown["a"], shown["b"], strict=True)) == expected
    assert len(ranking.pairs) == data["abridged"]["ranking.pairs"] == pairs
    assert data["abridged"]["survival.changed_pairs"] == pairs * 13
    assert data["survival"]["changed_pairs"] is None
    assert len(data["scores"]["contrasts"]) == len(expected)
    tables = {t.name: t for t in made.document.tables}
    for name in ("pairs", "survival"):
        assert len(tables[name].cells) == len(expected)
        assert "too many pairs" in tables[name].caption
    a, b, gap = tables["survival"].cells.iloc[-1, :3]
    assert float(gap) == pytest.approx(ranking.pair(a, b)["difference"], abs=1e-3)


def test_the_rows_of_one_pair_are_those_of_the_whole_table():
    found = survival(table(5, 6))
    rows = found.changed_pairs
    expected = rows[rows["a"].isin(["1", "3"]) & rows["b"].isin(["1", "3"])]
    assert len(expected) == 6
    pd.testing.assert_frame_equal(found.changed.among(["3", "1"]), expected.reset_index(drop=True))


@pytest.mark.parametrize("corpora", [2, 7])
def test_caches_change_no_number(corpora, monkeypatch):
    rows = table(6, corpora, seeds=3)

    def results():
        return [rank(rows).pairs, plan(rows).table, score_model(rows).contrasts]

    expected = results()
    monkeypatch.setattr(variance, "MOST_CACHED_SYSTEMS", 0)
    for found, whole in zip(results(), expected, strict=True):
        pd.testing.assert_frame_equal(found, whole, rtol=1e-12)


def test_a_factor_with_too_many_levels_is_not_tested_and_a_note_says_so(monkeypatch):
    monkeypatch.setattr(factor_tests, "MOST_CORPORA", 6)
    model = score_model(table(3, 7))
    assert list(model.tests["factor"][model.tests["p"].isna()]) == ["corpus"]
    assert "The corpus is not tested: it has over 6 levels." in model.notes
