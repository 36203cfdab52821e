"""What would silently mislead, and its innocent lookalikes."""

import numpy as np
import pandas as pd
import pytest

from depool_stats.errors import InputError
from depool_stats.results.sources import load_results
from tests.results.importing.examples import curves
from tests.results.importing.tables import BY_SYSTEM, EDAIC, RUNS, assert_holds, grid, load

CSV = RUNS.to_csv(index=False)
UNSEEDED = EDAIC.drop(columns="seed")


def test_duplicate_runs(tmp_path):
    copied = load(tmp_path, pd.concat([RUNS, RUNS[:2]], ignore_index=True).to_csv())
    assert_holds(copied)
    assert "2 rows" in copied.notes[0]
    with pytest.raises(InputError, match="Duplicate rows for 2 runs"):
        load(tmp_path, RUNS, RUNS[:2].assign(accuracy=0.5).assign(seed=[0, 1]))
    with pytest.raises(InputError, match="training curve"):
        load(tmp_path, pd.concat([RUNS.assign(epoch=epoch) for epoch in range(3)]))
    with pytest.raises(InputError, match="given twice"):
        load(tmp_path, ("a.csv", RUNS), ("a.csv", RUNS))


def test_without_seeds_copies_are_refused_and_ties_are_not(tmp_path):
    random = np.random.default_rng(0)
    runs = grid(model=list("abc"), seed=range(10)).drop(columns="seed")
    fine = runs.assign(auc=random.normal(0.7, 0.05, 30))
    for copies in (fine, fine[:10]):
        with pytest.raises(InputError, match="duplicate"):
            load(tmp_path, pd.concat([fine, copies]))
    for speakers in (10, 23, 100, 400):
        tied = runs.assign(
            accuracy=random.binomial(speakers, np.repeat([0.5, 0.7, 0.9], 10)) / speakers
        )
        assert len(load(tmp_path, tied).runs) == 30


@pytest.mark.parametrize(
    "row",
    ["Mean,,,0.7", ",Average,,0.7", ",,,0.7", "overall,cnn,0,0.7", "edaic,cnn,avg,0.7",
     "edaic,cnn,mean ± std,0.7 ± 0.1", "Best in bold,,,", "edaic,Total,0,2.1"],
)  # fmt: skip
def test_a_summary_row_is_left_out_and_noted(tmp_path, row):
    results = load(tmp_path, CSV + row)
    assert_holds(results)
    assert "summaries" in results.notes[0]


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([BY_SYSTEM, BY_SYSTEM.describe()]).to_csv(),
        pd.concat([BY_SYSTEM, BY_SYSTEM.agg(["mean", "std"])]),  # with no row labels
        BY_SYSTEM.assign(mean=BY_SYSTEM.mean(axis=1).round(3), max=BY_SYSTEM.max(axis=1), Rank=1),
        BY_SYSTEM.assign(cnn_std=0.02, p_value=0.03),
        BY_SYSTEM.assign(Best=BY_SYSTEM.max(axis=1), Diff=BY_SYSTEM["cnn"] - BY_SYSTEM["gru"]),
        UNSEEDED.to_csv(index=False) + f"Mean,{UNSEEDED['accuracy'].mean():.2f}",
        UNSEEDED.to_csv(index=False) + f"gru (mean),{BY_SYSTEM['gru'].mean():.3f}",
    ],
)
def test_summaries_are_known_by_their_values(tmp_path, table):
    assert_holds(load(tmp_path, table), UNSEEDED)


def test_the_margins_of_a_pivot_table(tmp_path):
    table = RUNS.pivot_table("accuracy", "dataset", "model", margins=True).to_csv()
    runs = load(tmp_path, table).runs
    assert (set(runs["corpus"]), len(runs)) == ({"edaic", "modma"}, 6)


@pytest.mark.parametrize(
    "table", [CSV + "edaic,cnn,Moyenne,0.7", UNSEEDED.to_csv(index=False) + "Average,0.91"]
)
def test_a_doubtful_summary_is_a_question(tmp_path, table):
    with pytest.raises(InputError, match="delete it"):
        load(tmp_path, table)


@pytest.mark.parametrize(
    "name", ["mean", "max", "Average", "mean_std", "variance", "all", "gru_std"]
)
def test_a_pooling_is_no_summary(tmp_path, name):
    runs = RUNS.replace({"mlp": name, "modma": "SE"})
    assert_holds(load(tmp_path, runs), runs)
    assert_holds(
        load(tmp_path, BY_SYSTEM.rename(columns={"mlp": name}).to_csv()), EDAIC.replace("mlp", name)
    )


def test_mean_pooling_stays_when_every_run_collapsed(tmp_path):
    runs = RUNS.replace("mlp", "mean").assign(accuracy=0.5)
    assert_holds(load(tmp_path, runs), runs)


@pytest.mark.parametrize("metric", ["accuracy", "score"])
def test_percentages_among_fractions(tmp_path, metric):
    mixed = RUNS.assign(accuracy=RUNS["accuracy"] * np.where(RUNS["model"] == "cnn", 100, 1))
    with pytest.raises(InputError, match="mixes percentages"):
        load(tmp_path, mixed.rename(columns={"accuracy": metric}))


def test_percentages_in_one_file_and_fractions_in_another(tmp_path):
    tables = [RUNS[:4].assign(accuracy=(100 * RUNS["accuracy"]).round(2)), RUNS[4:]]
    assert_holds(load(tmp_path, *tables))
    with pytest.raises(InputError, match="mixes percentages"):
        load(tmp_path, *(table.rename(columns={"accuracy": "score"}) for table in tables))


def test_a_column_of_unlike_metrics(tmp_path):
    first, values = RUNS["dataset"] == "edaic", RUNS["accuracy"]
    table = RUNS.drop(columns="accuracy").assign(auc=values[first], logloss=values[~first])
    table = table.assign(result=values, score=values.where(first, -values))
    assert load(tmp_path, table, metric="score").metric == "score"
    with pytest.raises(InputError, match="sometimes better and sometimes worse"):
        load(tmp_path, table, metric="result")


def test_folds_are_never_seeds(tmp_path):
    as_splits = RUNS.rename(columns={"seed": "split"})
    for name in ("fold", "CV fold", "val_fold"):
        assert_holds(load(tmp_path, RUNS.rename(columns={"seed": name})), as_splits)
    assert_holds(
        load(tmp_path, BY_SYSTEM.T.add_prefix("fold").to_csv()),
        as_splits[:12].drop(columns="dataset"),
    )
    assert "seed" not in load(tmp_path, RUNS.assign(seed="fold" + RUNS["seed"].astype(str))).runs
    with pytest.raises(InputError, match="not independent seeds"):
        load(tmp_path, RUNS.rename(columns={"seed": "fold"}), columns={"seed": "fold"})


def test_repeated_cross_validation_has_a_split_for_each_repeat_and_fold(tmp_path):
    table = grid(model=["a", "b"], repeat=range(2), fold=range(5)).assign(auc=0.7)
    runs = load(tmp_path, table).runs
    assert ("seed" in runs, runs["split"].nunique(), runs["test_share"][0]) == (False, 10, 0.2)


def test_a_factor_hidden_by_unshared_seeds_is_noted(tmp_path):
    table = RUNS.rename(columns={"dataset": "language"}).assign(seed=RUNS.index)
    assert "'language'" in load(tmp_path, table).notes[0]


def test_the_best_test_score_is_marked_as_selected_on_test(tmp_path):
    assert load(tmp_path, RUNS.rename(columns={"accuracy": "best_test_acc"})).selection == "test"


def test_a_few_copied_rows_stop_and_a_tie_is_noted(tmp_path):
    runs = grid(model=list("abc"), seed=range(10)).drop(columns="seed")
    runs = runs.assign(auc=np.random.default_rng(0).normal(0.7, 0.05, 30))
    with pytest.raises(InputError, match="duplicates"):
        load(tmp_path, pd.concat([runs, runs[::8]]))
    assert "1 identical row" in load(tmp_path, pd.concat([runs, runs[:1]])).notes[0]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_spread_under_a_header_of_several_rows_is_never_offered(tmp_path, suffix):
    summary = RUNS.groupby(["dataset", "model"]).agg({"accuracy": ["mean", "std"]})
    path = tmp_path / f"summary.{suffix}"
    (summary.to_csv if suffix == "csv" else summary.to_excel)(path)
    with pytest.raises(InputError, match="header of several rows"):
        load_results(path)


def test_columns_named_by_bare_numbers_are_seeds_unless_the_scores_follow_them(tmp_path):
    assert_holds(load(tmp_path, BY_SYSTEM.T.to_csv()), EDAIC)
    by_epoch = curves().pivot(index="model", columns="epoch", values="accuracy")
    with pytest.raises(InputError, match="training curve"):
        load(tmp_path, by_epoch.to_csv())
