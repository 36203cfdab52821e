"""What must change nothing, on irregular tables."""

import numpy as np
import pandas as pd
import pytest

from depool_stats import Results, plan, rank
from depool_stats.stats.survival.variations import survival
from tests.stats.ranking_tables import BA, predictions, runs

pytestmark = pytest.mark.filterwarnings("error")


def irregular_runs(seed):
    rng = np.random.default_rng(seed)
    sizes = {"seeds": rng.integers(3, 12), "backbones": rng.integers(1, 4)}
    means = {name: rng.uniform(0.6, 0.8) for name in "abcd"[: rng.integers(2, 5)]}
    table = runs(means, **sizes, corpora=rng.choice([1, 2, 6]), noise=0.04, seed=seed)
    table["collapsed"] = rng.random(len(table)) < rng.choice([0, 0.2])
    table.loc[table["collapsed"], BA] = 0.5
    table.loc[rng.random(len(table)) < rng.choice([0, 0.1]), BA] = np.nan
    if seed % 2:
        table["split"] = table["seed"] % 5
    return table[rng.random(len(table)) >= rng.choice([0, 0.1])]


def irregular_predictions(seed):
    table = predictions(seed=seed, backbones=1 + seed % 2, collapse=0.1, rotating=seed != 2)
    run = table.groupby(["backbone", "architecture", "seed"]).ngroup()
    return table.assign(probability=table["probability"].mask(run == 3))[run != 14]


TABLES = [*map(irregular_runs, range(12)), *map(irregular_predictions, range(3))]
each_table = pytest.mark.parametrize("table", TABLES, ids=range(len(TABLES)))


def assert_same(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-6, atol=1e-9)


@each_table
def test_row_order_changes_nothing(table):
    shuffled = table.sample(frac=1, random_state=0)
    first, second = rank(table), rank(shuffled)
    assert_same(first.table, second.table)
    assert_same(first.pairs, second.pairs)
    assert_same(survival(table).pairs, survival(shuffled).pairs)
    assert_same(plan(table).table, plan(shuffled).table)


@each_table
def test_renaming_changes_nothing(table):
    names = dict(zip("abcd", "zyxw", strict=True))
    renamed = table.assign(architecture=table["architecture"].map(names))
    for column in {"corpus", "backbone", "seed", "split", "speaker"} & set(table):
        renamed[column] = [str(level)[::-1] + "!" for level in -pd.factorize(table[column])[0]]
    first, second = rank(table), rank(renamed)
    assert_same(first.table.replace({"architecture": names}), second.table)
    assert_same(first.pairs.replace({"a": names, "b": names}), second.pairs)


@pytest.mark.parametrize("table", TABLES[:12], ids=range(12))
def test_negating_the_metric_and_its_direction_changes_only_signs(table):
    first = rank(table)
    second = rank(Results(table.assign(**{BA: -table[BA]})), BA, higher_is_better=False)

    def negated(frame, *columns):
        frame = frame.assign(low=frame["high"], high=frame["low"])
        return frame.assign(**{name: -frame[name] for name in ("low", "high", *columns)})

    assert_same(first.table, negated(second.table, "estimate"))
    assert_same(first.pairs, negated(second.pairs, "difference", "difference_finished"))


@each_table
def test_every_table_is_consistent(table):
    ranking = rank(table)
    assert ranking.table.eval("low <= estimate <= high").all()
    assert ranking.pairs.eval("low <= difference <= high").all()
    assert ranking.pairs.eval("(verdict == 'better') == (p_adjusted < 0.05)").all()
    place = np.arange(1, len(ranking.table) + 1)
    assert ((ranking.table["rank_low"] <= place) & (place <= ranking.table["rank_high"])).all()
    assert ranking.table["p_best"].sum() == pytest.approx(1)
