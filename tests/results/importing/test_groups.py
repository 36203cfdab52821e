"""Speakers who belong together, and baselines beside a sweep."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold

import depool_stats as ds
from depool_stats.results.importing.typed import typed_sheet
from tests.results.importing.tables import grid, load

PEOPLE = [f"p{n}" for n in range(12)]
VISITS = grid(model=["a", "b"], seed=range(2), participant_id=PEOPLE, visit=range(2))
VISITS = VISITS.assign(label=VISITS["visit"], prob=np.random.default_rng(0).random(len(VISITS)))
TABLE = VISITS.assign(speaker=VISITS["participant_id"] + "-" + VISITS["visit"].astype(str))
TABLE = TABLE.drop(columns="visit")
UNGROUPED = TABLE.drop(columns="participant_id")
SWEEP = Path(__file__).parents[1] / "format-1" / "sweep"


@pytest.mark.parametrize(
    "name", ["participant_id", "Person", "client_id", "family_id", "site", "group", "ward"]
)
def test_the_group_is_kept_and_its_labels_may_differ(tmp_path, name):
    table = TABLE.rename(columns={"participant_id": name})
    columns = {"group": name} if name == "ward" else {}
    for results in (
        load(tmp_path, table, columns=columns),
        ds.load_results(table, columns=columns),
    ):
        assert list(results.predictions["group"]) == list(TABLE["participant_id"])
    assert "group" not in load(tmp_path, table, columns={"group": ""}).predictions


@pytest.mark.parametrize("person", ["participant_id", "speaker"])
def test_a_persons_visits_are_asked_about_and_then_grouped(tmp_path, person):
    table = VISITS.rename(columns={"participant_id": person})
    with pytest.raises(ds.InputError, match=f"--column speaker={person}\\+visit"):
        load(tmp_path, table)
    for more in ({}, {"group": person}):
        read = load(tmp_path, table, columns={"speaker": f"{person}+visit", **more}).predictions
        assert (read["speaker"].nunique(), list(read["group"].unique())) == (24, PEOPLE)


@pytest.mark.parametrize(
    "other",
    [
        {"group": TABLE["label"].map({0: "control", 1: "patient"})},
        {"family": TABLE["model"].map({"a": "trees", "b": "networks"})},
        {"site": "here"},
        {"patient": TABLE["label"]},
    ],
)
def test_a_column_that_only_sounds_like_a_group_is_none(other):
    assert "group" not in ds.load_results(UNGROUPED.assign(**other)).predictions


def test_a_doubtful_or_broken_group_stops(tmp_path):
    sites = UNGROUPED.assign(site=TABLE["participant_id"].str.len())
    assert set(load(tmp_path, sites, columns={"group": "site"}).predictions["group"]) == {"2", "3"}
    for table, cause in (
        (sites, "--column group=site"),
        (TABLE.assign(family=TABLE["participant_id"]), "widest group"),
        (TABLE.assign(participant_id=["p5", *TABLE["participant_id"][1:]]), "several groups"),
        (TABLE.assign(participant_id=TABLE["participant_id"][1:]), "row 2: the group"),
    ):
        with pytest.raises(ds.InputError, match=cause):
            load(tmp_path, table)


def folded(splitter):
    """The table, with new folds for each seed."""
    table = TABLE.copy()
    for (_, seed), rows in TABLE.groupby(["model", "seed"]):
        groups = rows["participant_id"] if splitter is GroupKFold else None
        folds = splitter(2, shuffle=True, random_state=seed).split(rows, groups=groups)
        for fold, (_, tested) in enumerate(folds):
            table.loc[rows.index[tested], "fold"] = fold
    return table


def test_a_group_across_folds_leaked():
    assert ds.load_results(folded(GroupKFold)).predictions["group"].nunique() == 12
    leaky = folded(KFold)
    one_fold_a_seed = leaky.assign(seed=2 * leaky["seed"] + leaky["fold"])
    for table in (leaky, one_fold_a_seed, TABLE.assign(fold=TABLE["speaker"])):
        with pytest.raises(ds.InputError, match="leaked into training"):
            ds.load_results(table)


def test_a_sweeps_grouped_predictions_skip_the_parsing(tmp_path):
    frame = ds.load_results(SWEEP).predictions
    frame = frame.assign(group="g" + frame["speaker"])
    assert typed_sheet(frame, "") is not None
    frame.to_csv(tmp_path / "predictions.csv", index=False)
    for source in (frame, tmp_path / "predictions.csv"):
        assert list(ds.read_results(source)["group"]) == list(frame["group"])


@pytest.mark.parametrize("backbone", [{}, {"backbone": "egemaps"}])
def test_a_baseline_joins_a_sweep_and_takes_its_groups(backbone):
    swept = ds.load_results(SWEEP)
    own = swept.predictions
    first = own.merge(own[["backbone", "architecture"]].head(1))
    baseline = first.drop(columns=["backbone", "selection"]).assign(architecture="lr", **backbone)
    swept = replace(swept, predictions=own.assign(group="g" + own["speaker"]))
    joined = ds.load_results(swept, baseline)
    for table in (joined.runs, joined.predictions):
        found = table.loc[table["architecture"] == "lr", "backbone"]
        assert set(found) == {backbone.get("backbone", "none")}
    assert (joined.predictions["group"] == "g" + joined.predictions["speaker"]).all()


def test_only_one_of_two_tables_names_the_groups():
    parts = UNGROUPED[TABLE["model"] == "a"], TABLE[TABLE["model"] == "b"]
    groups = ds.load_results(*parts).predictions["group"]
    pd.testing.assert_series_equal(groups, TABLE["participant_id"], check_names=False)


def test_a_persons_visits_in_different_folds_are_not_taken_for_one_speaker(tmp_path):
    table = VISITS.assign(fold=VISITS["visit"], label=VISITS.index // 2 % 2)
    with pytest.raises(ds.InputError, match=r"speaker=participant_id\+visit"):
        load(tmp_path, table)
    with pytest.raises(ds.InputError, match="leaked into training"):
        load(tmp_path, table, columns={"speaker": "participant_id+visit"})


def test_a_baseline_may_leave_out_the_sweeps_only_corpus():
    own = ds.load_results(SWEEP).predictions.query("architecture == 'mean'")
    baseline = own.drop(columns=["corpus", "backbone"]).assign(architecture="lr")
    joined = ds.load_results(SWEEP, baseline)
    assert set(joined.predictions["corpus"]) == set(joined.runs["corpus"]) == set(own["corpus"])
