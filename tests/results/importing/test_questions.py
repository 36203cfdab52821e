"""What is asked, what is not, and where each answer that is offered leads."""

import argparse
import ast
import re
import shlex
from functools import partial

import pandas as pd
import pytest

import depool_stats as ds
from depool_stats.cli.sources import add_source_options, load_sources
from depool_stats.metrics.names import known_direction
from tests.results.importing.examples import (
    DOUBTFUL,
    FOLDS,
    PLAIN,
    SEEDS,
    WIDE,
    lightning_log,
    scored,
    with_times,
)
from tests.results.importing.tables import load

OPTION = r"--(?:column|where|ignore|wide|metric) [^ ]*[^ .,:]"
KEYWORD = r"\w+=(?:\{.*?\}|\[.*?\]|'.*?')"
LOSSES = {"an unknown loss", "a known name turned round", "Optuna"}
# No option can mend these, or only by saying what is untrue of them.
NO_CURE = {
    *("a W&B chart", "items", "items side by side", "right or wrong", "logits", "three classes"),
    *("a summary in another language", "one missing prediction", "regression", "one log"),
    *("a run twice, unlike", "a curve with no steps", "right or wrong, side by side"),
    *("describe()", "describe() by system"),
}


@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_table_needs_no_option(name):
    systems = list(ds.rank(PLAIN[name]).table["architecture"])
    assert [system for system in systems if system != "mean"] == ["good", "poor"]


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubtful_table_is_refused_with_its_cause(name):
    table, cause = DOUBTFUL[name]
    with pytest.raises(ds.InputError, match=cause):
        ds.rank(table)


def filled(offer, message, table):
    """The offer with each of the values that its placeholder may take."""
    if "VALUE" in offer:
        column = next(name for name in table if name in offer)
        return [offer.replace("VALUE", str(value)) for value in table[column].unique()]
    if "ROLE" in offer:
        roles = re.search(r"\((\w+(?:, \w+)*)\)", message)[1].split(", ")
        return [offer.replace("ROLE", role) for role in roles]
    if "NAME" in offer:
        names = ast.literal_eval(re.search(r"NAME'?: ('.*')\.", message)[1] + ",")
        return [offer.replace("NAME", name) for name in names]
    return [offer]


def on_the_command_line(path, answers):
    parser = argparse.ArgumentParser()
    add_source_options(parser)
    return ds.rank(load_sources([path], parser.parse_args(shlex.split(" ".join(answers)))))


def in_python(table, answers):
    keywords = {name: ast.literal_eval(value) for name, value in (a.split("=", 1) for a in answers)}
    return ds.rank(ds.load_results(table, **keywords))


def follow(run, pattern, direction, table, answers=()):
    """The ranking at the end of every chain of offers. A direction is answered with the truth."""
    try:
        return [run(answers)]
    except ds.InputError as error:
        message = str(error)
    offers = [direction] if "higher or a lower" in message else re.findall(pattern, message)
    assert offers, message
    assert len(answers) < 3, message
    offers = [each for offer in offers for each in filled(offer, message, table)]
    return [
        end for each in offers for end in follow(run, pattern, direction, table, [*answers, each])
    ]


@pytest.mark.parametrize("name", sorted(DOUBTFUL.keys() - NO_CURE))
def test_every_option_that_is_offered_leads_to_the_truth(tmp_path, capsys, name):
    table, path = DOUBTFUL[name][0], tmp_path / "table.csv"
    table.to_csv(path, index=False)
    lower = name in LOSSES
    flag = "--lower-is-better" if lower else "--higher-is-better"
    commands = follow(partial(on_the_command_line, path), OPTION, flag, table)
    calls = follow(partial(in_python, table), KEYWORD, f"higher_is_better={not lower}", table)
    assert list(map(str, commands)) == list(map(str, calls))
    for ranking in calls:
        systems = [system.split(" / ")[0] for system in ranking.table["architecture"]]
        assert systems == sorted(systems)  # `good` before `poor`
        assert set(systems) == {"good", "poor"}
        if "curve" in DOUBTFUL[name][1]:  # its points never count as runs
            assert ranking.runs["runs"].max() == table.get("seed", pd.Series([0])).nunique()


@pytest.mark.parametrize("name", sorted(NO_CURE - {"one log", "a curve with no steps"}))
def test_no_option_is_offered_where_none_helps(tmp_path, name):
    with pytest.raises(ds.InputError) as refusal:
        load(tmp_path, DOUBTFUL[name][0])
    assert "--" not in str(refusal.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("higher", "names"),
    [
        (
            True,
            [
                "Test Accuracy (%)",
                "eval/macro_f1",
                "mAP",
                "ndcg@10",
                "test_score",
                "x ↑",
                "test_neg_mean_squared_error",
            ],
        ),
        (False, ["val_loss", "test/rmse", "Error rate", "WER (%)", "minDCF", "brier_score", "x ↓"]),
        (
            None,
            [
                "value",
                "1-accuracy",
                "-loss",
                "accuracy_gap",
                "attack_auc",
                "anomaly_score",
                "f1_std",
                "neg_reward",
                "loss_reduction",
            ],
        ),
    ],
)
def test_a_direction_is_known_only_from_the_whole_name(higher, names):
    assert [known_direction(name) for name in names] == [higher] * len(names)


def test_unnumbered_folds_are_ranked_as_numbered_ones(tmp_path):
    expected = ds.rank(FOLDS).pairs
    unnumbered = FOLDS.drop(columns="fold")
    pd.testing.assert_frame_equal(ds.rank(with_times(unnumbered)).pairs, expected)
    indexed = (
        FOLDS.rename(columns={"test_score": "auc"}).set_index("fold").rename_axis(None).to_csv()
    )
    with pytest.raises(ds.InputError, match="--column split=row"):
        load(tmp_path, indexed)
    assert list(load(tmp_path, indexed, columns={"split": "row"}).runs["split"]) == list(
        "012345" * 2
    )


def test_each_of_lightnings_logs_is_one_run(tmp_path):
    log = lightning_log()
    files = [
        (f"{model}/lightning_logs/version_{seed}/metrics.csv", rows.drop(columns=["model", "seed"]))
        for (model, seed), rows in log.groupby(["model", "seed"])
    ]
    for metric in ("test_acc", None):
        runs = load(tmp_path, *files, metric=metric).runs
        assert list(runs["architecture"]) == ["good"] * 3 + ["poor"] * 3
        assert list(runs["accuracy"]) == list(log["test_acc"].dropna())
    assert len(load(tmp_path, log, metric="val_acc", where={"epoch": "2"}).runs) == 6
    for seed in ("", "step"):
        with pytest.raises(ds.InputError, match="training curve"):
            load(tmp_path, *files, metric="val_acc", columns={"seed": seed})
    assert list(ds.read_results(log[:-1])["status"]) == ["ok"] * 5 + ["failed"]  # never tested


def test_summaries_under_numbered_runs_are_left_out_and_no_run_is(tmp_path):
    runs = WIDE.assign(seed=[f"Run {n}" for n in range(5)]).set_index("seed")
    summaries = runs.agg(["min", "max", "median", "std"]).set_axis(
        ["Minimum", "Maximum", "Best", "Std"]
    )
    assert len(load(tmp_path, pd.concat([runs, summaries]).rename_axis("Run").to_csv()).runs) == 10
    assert len(load(tmp_path, scored(seed=[2.5, 5.0, 7.5, 25.0, 50.0])).runs) == 10


@pytest.mark.parametrize("metric", ["return", "episode_reward", "perplexity", "throughput"])
def test_scores_that_are_not_shares_may_differ_a_hundredfold(tmp_path, metric):
    table = SEEDS.drop(columns="accuracy").assign(
        **{metric: [18, 20, 13, 0.25, 19, 24, 22, 27, 25, 21]}
    )
    assert load(tmp_path, table).runs[metric].min() == 0.25


@pytest.mark.parametrize("cell", ["n/a", "NaN", "-", "#N/A", ""])
def test_one_missing_prediction_stops_at_its_row(tmp_path, cell):
    table = PLAIN["our predictions"].astype({"probability": object})
    table.loc[4, "probability"] = cell
    with pytest.raises(ds.InputError, match="row 6: a speaker has no prediction"):
        load(tmp_path, table)
