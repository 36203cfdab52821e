"""A sweep's folder and cache as format 1 stored them. The fixture is never to be remade."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import depool_stats as ds
from depool_stats import InputError
from depool_stats.cli.main import main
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
    path.write_text(json.dumps({"format_version": 2, "depool_stats": "9.0"}))
    with pytest.raises(InputError, match=r"format version 2, from depool-stats 9\.0"):
        resume(stored)
    assert main(["report", str(path.parent)]) == 2 and "Upgrade" in capsys.readouterr().err


def test_a_newer_cache_is_refused_by_name(stored):
    (stored / "cache/features-v1").rename(stored / "cache/features-v2")
    with pytest.raises(InputError, match="format version 2"):
        resume(stored)
