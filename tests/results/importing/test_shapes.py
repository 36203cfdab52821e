"""The same runs, in the shapes that people and trackers give them."""

import json

import pandas as pd
import pytest

from depool_stats.errors import InputError
from depool_stats.results.sources import load_results, read_results
from tests.results.importing.tables import BY_SYSTEM, EDAIC, RUNS, assert_holds, load, wide

KEYS = ["dataset", "model", "seed"]
RUN_NAMES = RUNS["model"] + "-seed" + RUNS["seed"].astype(str)
WANDB = RUNS.rename(columns={"accuracy": "test/acc"}).assign(
    Name=[f"sunny-{number}" for number in RUNS.index],
    State="finished",
    Notes="-",
    Runtime=RUNS.index,
    loss_fn="ce",
    **{"train/loss": 0.1, "val/acc": 0.99, "_step": 40},
)
MLFLOW = (
    RUNS[KEYS]
    .add_prefix("params.")
    .assign(run_id=RUNS.index, status="FINISHED", **{"metrics.test_accuracy": RUNS["accuracy"]})
)
SHAPES = {
    "long": (RUNS, {}),
    "with an index": (RUNS.to_csv(), {}),
    "other names": (RUNS.set_axis(["Task", "Method", "Run", "Acc (%)"], axis=1), {}),
    "named by options": (
        RUNS.set_axis(["a", "b", "c", "d"], axis=1),
        {"columns": {"corpus": "a", "architecture": "b", "seed": "c"}},
    ),
    "percent": (RUNS.assign(accuracy=(100 * RUNS["accuracy"]).round(2)), {}),
    "spellings": (RUNS.assign(model=["CNN.", *RUNS["model"][1:]], seed=RUNS["seed"] / 1), {}),
    "a column a system": (wide(["dataset", "seed"], "model").to_csv(), {}),
    "a column a system and metric": (
        wide(["dataset", "seed"], "model").add_suffix("_acc").to_csv(),
        {},
    ),
    "a column a seed": (
        wide(KEYS[:2], "seed").add_prefix("Seed ").assign(Mean=1, SD=0).to_csv(),
        {},
    ),
    "a column a corpus": (wide(KEYS[1:], "dataset").to_csv(), {"wide": "corpus"}),
    "a row a metric": (RUNS.assign(f1=0.5).melt(KEYS, var_name="metric"), {"metric": "accuracy"}),
    "melted": (RUNS.assign(f1=0.5).melt(KEYS), {"metric": "accuracy"}),
    "training rows too": (
        pd.concat([RUNS.assign(split="train", accuracy=1), RUNS.assign(split="test")]),
        {},
    ),
    "one setting of several": (
        pd.concat([RUNS.assign(lr="1e-3"), RUNS.assign(lr="1e-4", accuracy=0.5)]),
        {"where": {"lr": "0.001"}},
    ),
    "W&B": (WANDB, {"metric": "test/acc"}),
    "W&B, nested": (
        WANDB.rename(columns={"seed": "trainer.seed", "model": "model.name"}),
        {"metric": "accuracy"},
    ),
    "W&B, seeds in names": (
        WANDB.drop(columns=KEYS[1:]).assign(Name=RUN_NAMES),
        {"metric": "accuracy"},
    ),
    "W&B's API": (
        pd.DataFrame(
            {
                "summary": [{"accuracy": a, "grad": float("nan")} for a in RUNS["accuracy"]],
                "config": RUNS[KEYS].to_dict("records"),
            }
        ).to_csv(),
        {},
    ),
    "MLflow, with a parent run": (pd.concat([pd.DataFrame({"run_id": ["parent"]}), MLFLOW]), {}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_runs(tmp_path, shape):
    table, options = SHAPES[shape]
    assert_holds(load(tmp_path, table, **options))


def test_dataframes_and_workbooks(tmp_path):
    wide(["dataset", "seed"], "model").to_excel(tmp_path / "merged.xlsx")
    for source in (
        tmp_path / "merged.xlsx",
        RUNS.astype({"model": "category"}),
        RUNS.set_index(KEYS),
    ):
        assert_holds(load_results(source, higher_is_better=True))
    assert list(read_results(RUNS)) == ["corpus", "architecture", "seed", "status", "accuracy"]


def test_a_file_for_each_system_corpus_seed_or_run(tmp_path):
    def files(column, name):
        return [(name.format(key), rows.drop(columns=column)) for key, rows in RUNS.groupby(column)]

    assert_holds(load(tmp_path, *files("model", "{}.csv")))
    assert_holds(load(tmp_path, *files("seed", "seed_{}/results.csv")))
    assert_holds(load(tmp_path, *files("dataset", "{}.csv"), columns={"corpus": "file"}))
    with pytest.raises(InputError, match="--column ROLE=file"):
        load(tmp_path, *files("dataset", "{}.csv"))
    each = [
        (f"{run.model}/seed{run.seed}/metrics.json", json.dumps({"accuracy": run.accuracy}))
        for run in EDAIC.itertuples()
    ]
    assert_holds(load(tmp_path, *each), EDAIC)
    with pytest.raises(InputError, match=r"seed9.metrics.json, row 1: '0.7x'"):
        load(tmp_path, *each, ("mlp/seed9/metrics.json", '{"accuracy": "0.7x"}'))


def test_seeds_are_optional_and_lists_may_differ_in_length(tmp_path):
    expected = EDAIC.drop(columns="seed")
    assert_holds(load(tmp_path, expected), expected)
    assert_holds(load(tmp_path, BY_SYSTEM.to_csv(index=False).rpartition(",")[0]), expected[:-1])


def test_failed_runs_stay_and_lose_their_scores(tmp_path):
    table = WANDB.assign(State=["crashed", *WANDB["State"][1:]]).astype({"test/acc": object})
    table.loc[1:3, "test/acc"] = ["", "OOM", "inf"]
    runs = load(tmp_path, table, metric="accuracy").runs
    assert list(runs["status"][:5]) == ["failed", "failed", "failed", "diverged", "ok"]
    assert runs["accuracy"].isna().sum() == 4
    assert_holds(load(tmp_path, pd.concat([table[:1], WANDB]), metric="accuracy"))  # tried again


def test_collapse_from_a_column_or_from_sensitivity_and_specificity(tmp_path):
    assert "collapsed" not in load(tmp_path, RUNS).runs
    flags = load(tmp_path, RUNS.assign(flat=["TRUE", "no", "0"] * 8), columns={"collapsed": "flat"})
    assert list(flags.runs["collapsed"]) == [1, 0, 0] * 8
    rates = load(tmp_path, RUNS.assign(Sens=[100, 0, 100] * 8, Spec=[0, 100, 50] * 8))
    assert list(rates.runs["collapsed"]) == [1, 1, 0] * 8
    assert list(rates.runs[rates.metric]) == [0.5, 0.5, 0.75] * 8


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (
            RUNS.rename(columns={"dataset": "method"}),
            {},
            "'method', 'model'. Add --column architecture=",
        ),
        (RUNS.rename(columns={"model": "setup"}), {}, "--column architecture=NAME"),
        (RUNS.rename(columns={"dataset": "language"}), {}, "--column ROLE=language"),
        (RUNS.rename(columns={"seed": "k"}), {}, "--column ROLE=k"),
        (RUNS, {"metric": "f1"}, "--metric NAME: 'accuracy'"),
        (RUNS, {"columns": {"seed": "nope"}}, "no column 'nope'"),
        (RUNS, {"columns": {"sead": "seed"}}, "no role 'sead'"),
        (RUNS, {"where": {"model": "svm"}}, "only 'cnn', 'gru', 'mlp'"),
        (RUNS, {"ignore": ["nope"]}, "no column 'nope' to ignore"),
        (BY_SYSTEM.set_axis(list("abcd")).to_csv(), {}, "what are the rows"),
        (BY_SYSTEM.assign(size=[80, 90, 70, 60]).to_csv(), {}, "--ignore size"),
        (RUNS.assign(model=["", *RUNS["model"][1:]]), {}, "row 2: the architecture"),
        (RUNS.assign(status="unsure"), {}, "'unsure'"),
        ("model,accuracy\na,0.7 ± 0.1\nb,0.6 ± 0.1\n", {}, "each run's own score"),
    ],
)
def test_an_ambiguity_gets_the_option_to_add(tmp_path, table, options, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, table, **options)
