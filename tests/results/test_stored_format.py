"""Sweeps as formats 1 and 2 stored them. The fixtures are never to be remade."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import depool_stats as ds
from depool_stats import InputError
from depool_stats.cli.main import main
from depool_stats.results.folder import open_record
from depool_stats.results.ties import ties_of
from tests.sweeps.small import units


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "stored")
    monkeypatch.setenv("DEPOOL_STATS_CACHE", str(folder / "cache"))
    return folder


def resume(stored, out="sweep", **settings):
    return ds.sweep(
        config=stored / "study.toml", out=stored / out, workers=0, report=False, **settings
    )


def test_it_opens_whole(stored):
    results = ds.load_results(stored / "sweep")
    for name in ("runs", "predictions", "splits"):
        written = pd.read_csv(stored / f"sweep/{name}.csv", dtype={"split": str, "seeds": str})
        found = getattr(results, name)[written.columns].replace("", float("nan"))
        assert_frame_equal(found, written, check_dtype=False)
    assert set(results.runs["status"]) == {"ok", "diverged"} and len(results.epochs) == 16


def test_it_resumes_with_its_cache(stored):
    before, cached = units(stored / "sweep"), sorted(stored.glob("cache/**/*"))
    assert len(resume(stored, seeds=3).runs) == 12
    assert before.items() < units(stored / "sweep").items()
    assert sorted(stored.glob("cache/**/*")) == cached


def test_todays_training_continues_its_random_streams(stored):
    then, now = ds.load_results(stored / "sweep"), resume(stored, "fresh")
    losses = [each.epochs.query("architecture != 'wild'")["train_loss"] for each in (then, now)]
    assert_allclose(*losses, rtol=1e-3)


def test_a_newer_folder_is_refused_by_name(stored, capsys):
    path = stored / "sweep/study.json"
    path.write_text(json.dumps({"format_version": 3, "depool_stats": "9.0"}))
    with pytest.raises(InputError, match=r"format version 3, from depool-stats 9\.0"):
        resume(stored)
    assert main(["report", str(path.parent)]) == 2 and "Upgrade" in capsys.readouterr().err


def test_a_newer_cache_is_refused_by_name(stored):
    (stored / "cache/features-v1").rename(stored / "cache/features-v2")
    with pytest.raises(InputError, match="format version 2"):
        resume(stored)


def test_ties_are_the_same_in_every_release(stored):
    ties = ties_of(open_record(stored / "sweep"))
    assert ties["corpus", "features", "tuned", 1] == "cb773197f9d603fc5bc1d0876893fb3e"


def test_the_migration_keeps_every_table_and_can_be_repeated(stored):
    folder = stored / "sweep"
    before, tables = ds.load_results(folder), {p: p.read_bytes() for p in folder.glob("*.csv")}
    for _ in range(2):
        after = resume(stored)
        assert json.loads((folder / "study.json").read_text())["format_version"] == 2
        assert_frame_equal(after.epochs, before.epochs)
        assert not after.notes and tables == {path: path.read_bytes() for path in tables}


def test_it_opens_whole_with_its_tables_edited_or_gone(stored):
    (stored / "sweep/predictions.csv").write_text("my notes")
    assert len(ds.load_results(stored / "sweep").runs) == 8
    (stored / "sweep/predictions.csv").unlink()
    assert len(resume(stored).runs) == 8


def test_its_units_follow_a_renamed_corpus_and_lose_a_removed_architecture(stored):
    expected = ds.load_results(stored / "sweep").runs.query("architecture != 'bigru'")
    renamed = (stored / "corpus").rename(stored / "renamed")
    runs = resume(stored, corpora=[renamed], remove="bigru").runs
    assert_frame_equal(runs, expected.assign(corpus="renamed").reset_index(drop=True))
    assert len(ds.load_results(stored / "sweep/set-aside/1").runs) == 8


def plant(stored, name="0" * 32, seeds=(0, 1), change=lambda arrays: None):
    """A unit of format 1 from another study, in which every score is the opposite."""
    (own,) = units(stored / "sweep")
    with np.load(own) as archive:
        arrays = dict(archive)
    about = json.loads(arrays["about"].item())
    arrays |= {"about": json.dumps([*about[:3], seeds]), "log_odds": -arrays["log_odds"]}
    change(arrays)
    np.savez(own.with_stem(name or own.stem), **arrays)


@pytest.mark.parametrize("seeds", [(0, 1), (1, 2), (2, 3)])
def test_another_studys_unit_beside_its_own_never_counts(stored, seeds):
    expected = ds.load_results(stored / "sweep").predictions
    plant(stored, seeds=seeds)
    assert_frame_equal(ds.load_results(stored / "sweep").predictions, expected)
    fresh = resume(stored, "fresh", seeds=4).predictions["probability"]
    assert_allclose(resume(stored, seeds=4).predictions["probability"], fresh, atol=1e-3)
    assert (stored / f"sweep/units/{'0' * 32}.npz").exists()


def test_a_unit_that_did_not_give_the_stored_predictions_never_counts(stored):
    plant(stored, name=None)
    with pytest.raises(InputError, match="not those of its study"):
        ds.load_results(stored / "sweep")


def test_without_tables_two_units_that_claim_one_run_are_both_left_out(stored):
    plant(stored)
    (stored / "sweep/predictions.csv").unlink()
    with pytest.raises(InputError, match="not those of its study"):
        ds.load_results(stored / "sweep")


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays: arrays.update(feature_scales=2 * arrays["feature_scales"]),
        lambda arrays: arrays.update(log_odds=arrays["log_odds"][:, :1]),
    ],
)
def test_a_unit_of_other_features_or_epochs_is_trained_again(stored, change, capsys):
    plant(stored, name=None, change=change)
    (stored / "sweep/predictions.csv").unlink()
    resume(stored)
    assert "0 stored, 8 to train" in capsys.readouterr().err


def test_a_table_that_was_made_from_mixed_units_vouches_for_none(stored):
    def other_features(arrays):
        arrays.update(log_odds=-arrays["log_odds"], feature_scales=2 * arrays["feature_scales"])

    plant(stored, change=other_features)
    with pytest.raises(InputError, match="not those of its study"):
        ds.load_results(stored / "sweep")


@pytest.fixture
def second(tmp_path, cache):
    return shutil.copytree(Path(__file__).with_name("format-2"), tmp_path / "second")


def test_format_2_opens_whole_with_its_groups_halves_and_commitments(second):
    results = ds.load_results(second / "sweep")
    assert (results.metric, results.against, results.notes) == ("brier", "mean", [])
    for name in ("runs", "predictions", "second_predictions", "half_predictions", "splits"):
        written = pd.read_csv(second / f"sweep/{name}.csv", dtype={"split": str, "seeds": str})
        found = getattr(results, name)[written.columns].replace("", float("nan"))
        assert_frame_equal(found, written, check_dtype=False)


def test_format_2_resumes_with_the_same_splits_ties_and_random_streams(second, capsys):
    then, before = ds.load_results(second / "sweep"), units(second / "sweep")
    resume(second, seeds=3)
    shown = capsys.readouterr().err
    assert "4 stored, 2 to train" in shown and "20 stored, 0 to train" in shown
    assert before.items() < units(second / "sweep").items()
    assert_frame_equal(resume(second, "fresh").half_predictions, then.half_predictions, atol=1e-3)


def test_format_1_resumes_by_adding_only_the_tables_that_it_lacks(stored):
    before = units(stored / "sweep")
    assert len(ds.load_results(stored / "sweep").second_predictions) == 16
    resume(stored)
    assert units(stored / "sweep") == before and (stored / "sweep/second_predictions.csv").exists()


def test_a_setting_from_a_later_release_asks_for_an_upgrade(second):
    record = json.loads((path := second / "sweep/study.json").read_text())
    record["settings"]["task"] = "regression"
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"does not know\. Upgrade"):
        ds.load_results(second / "sweep")
