import numpy as np
import pandas as pd
import pytest

from depool_stats import InputError, Results, rank
from depool_stats.stats.design.table import run_table
from tests.stats.ranking_tables import BA, predictions, runs

RUNS, ROWS = runs({"a": 0.8, "b": 0.6}), predictions((2.0, 1.0))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([1, 2], "Expected a DataFrame"),
        (RUNS[:0], "no rows"),
        (RUNS.drop(columns="architecture"), "no column names the systems"),
        (pd.concat([RUNS, RUNS[BA] / 2], axis=1), "two different columns named"),
        (
            pd.concat([RUNS, RUNS[3:5].assign(**{BA: 0.5})]),
            "Duplicate rows for 2 runs.*architecture a, seed 3",
        ),
        (RUNS.assign(seed=RUNS["seed"].mask(RUNS.index == 0)), "row 1: the seed .* is empty"),
        (RUNS.assign(status="unsure"), "holds 'unsure'"),
        (RUNS.assign(**{BA: "high"}), "No column holds scores"),
        (RUNS.assign(**{BA: np.nan}), "No column holds scores"),
        (ROWS.drop(columns="label"), "need the true labels"),
        (ROWS.assign(label=ROWS["label"] + 1), "positive='LABEL'"),
        (ROWS.assign(label=ROWS["label"].mask(ROWS.index == 0, 0)), "both labels"),
        (pd.concat([ROWS, ROWS[:1].assign(probability=0.123)]), "Duplicate rows for 1 prediction"),
        (ROWS.assign(probability=ROWS["probability"][1:]), "row 1: a speaker has no prediction"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(table, message):
    with pytest.raises(InputError, match=message):
        rank(table)


def test_results_and_bare_predictions_give_one_ranking():
    scored = run_table(ROWS).runs.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(rank(Results(scored, ROWS)).pairs, rank(ROWS).pairs)


@pytest.mark.parametrize("change", [pd.DataFrame.convert_dtypes, lambda t: t.astype("category")])
@pytest.mark.parametrize("table", [RUNS.assign(status="ok"), ROWS], ids=["runs", "predictions"])
def test_column_types_and_the_index_do_not_matter(table, change):
    changed = change(table).set_axis([7] * len(table))
    pd.testing.assert_frame_equal(rank(changed).pairs, rank(table).pairs)


def test_the_callers_table_is_left_as_it_was():
    first_run = (ROWS["architecture"] == "a") & (ROWS["seed"] == 0)
    rows = ROWS.assign(status="ok", probability=ROWS["probability"].mask(first_run))
    before = rows.copy()
    assert rank(rows).runs["diverged"].sum() == 1
    pd.testing.assert_frame_equal(rows, before)


def test_strangers_in_two_corpora_may_have_the_same_names():
    rows = predictions(corpora=2)
    other_names = np.random.default_rng(0).permutation(52)[rows["speaker"] % 52]
    reused = rows.assign(speaker=np.where(rows["corpus"] == 0, rows["speaker"], other_names))
    pd.testing.assert_frame_equal(rank(reused).pairs, rank(rows).pairs)


@pytest.mark.parametrize("table", [ROWS, RUNS], ids=["predictions", "runs"])
@pytest.mark.parametrize("copies", [2, 5])
def test_one_corpus_under_several_names_counts_once(table, copies):
    ranking = rank(pd.concat([table.assign(corpus=f"copy{at}") for at in range(copies)]))
    columns = ["difference", "low", "high", "p_adjusted"]
    pd.testing.assert_frame_equal(ranking.pairs[columns], rank(table).pairs[columns])
    assert "share speakers, who count once" in str(ranking)
