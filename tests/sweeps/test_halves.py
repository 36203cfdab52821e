"""The runs in disjoint halves, and the tables that hold them."""

import shutil
import stat

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import depool_stats as ds
from depool_stats import InputError
from depool_stats.cli.main import main
from tests.sweeps.small import module, ready_corpus, sweep, units


def test_halves_share_nobody_and_change_no_main_run(corpus, out):
    results, plain = sweep(corpus, out, halves=True), sweep(corpus, out.parent / "plain")
    for name in ("runs.csv", "predictions.csv", "second_predictions.csv", "splits.csv"):
        assert (out / name).read_bytes() == (out.parent / "plain" / name).read_bytes()
    assert plain.half_predictions is None and not list(plain.folder.glob("half*"))
    halves = results.half_predictions
    assert halves.groupby("speaker")["half"].nunique().tolist() == [1] * 20
    assert halves.groupby(["architecture", "fold", "speaker"]).size().tolist() == [1] * 80
    assert halves["probability"].notna().all() and not results.unfinished
    for name in ("half_predictions.csv", "second_predictions.csv"):
        assert not stat.S_IMODE((out / name).stat().st_mode) & 0o077


def test_a_run_in_one_half_never_sees_the_other(corpus, out):
    before = sweep(corpus, out, halves=True, architectures="stats").half_predictions
    for speaker in before.query("half == 1")["speaker"].unique():
        np.save(corpus / f"{speaker}.npy", 3 * np.load(corpus / f"{speaker}.npy"))
    after = sweep(corpus, out.parent / "again", halves=True, architectures="stats").half_predictions
    moved = ~np.isclose(before["probability"], after["probability"], atol=1e-3)
    assert set(before["half"][moved]) == {1}


def test_halves_are_added_alone_and_stay_when_they_are_not_asked_for(corpus, out, capsys):
    small = {"architectures": "mean", "epochs": 1}
    sweep(corpus, out, **small)
    stored = units(out)
    first = sweep(corpus, out, halves=True, **small).half_predictions
    shown = capsys.readouterr().err
    assert "2 stored, 0 to train" in shown and "halves 10 in all: 0 stored, 10 to train" in shown
    assert stored.items() < units(out).items()
    wider = sweep(corpus, out, seeds=20, **small)
    assert_frame_equal(wider.half_predictions, first)
    assert not wider.unfinished
    both = sweep(corpus, out, seeds=20, halves=True, **small).half_predictions
    assert set(both["draw"]) == {0, 1}
    assert_frame_equal(both.query("draw == 0"), first)
    assert_frame_equal(sweep(corpus, out, seeds=1, **small).half_predictions, both)


@pytest.mark.parametrize("settings", [{"seeds": 1}, {"protocol": "paper"}])
def test_some_studies_have_no_halves(corpus, out, settings):
    assert sweep(corpus, out, halves=True, **settings).half_predictions is None


def test_a_corpus_that_is_too_small_to_halve_is_named(corpus, out, capsys):
    results = sweep([corpus, ready_corpus(out.parent / "tiny", 15)], out, halves=True, epochs=1)
    assert set(results.half_predictions["corpus"]) == {"corpus"} and not results.unfinished
    assert "claim less: tiny" in capsys.readouterr().err


def test_the_study_file_and_the_option_both_skip_them(corpus, out, capsys):
    (config := out.parent / "study.toml").write_text("halves = false")
    for more, expected in ([], True), (["--no-halves"], False), ([f"--config={config}"], False):
        assert main(["sweep", str(corpus), f"--out={out}", "--dry-run", *more]) == 0
        assert ("Runs in halves 60 in all" in capsys.readouterr().out) == expected


def test_failed_halves_keep_their_rows_and_are_retried_redone_and_removed(corpus, out, capsys):
    (broken := out.parent / "broken").touch()
    small_batch = f"assert len(clips) != 6 or not os.path.exists({str(broken)!r})"
    chosen = {"architectures": f"mean,{module(out.parent / 'own.py', small_batch)}"}
    chosen |= {"halves": True, "epochs": 1}
    results = sweep(corpus, out, **chosen)
    missing = results.half_predictions["probability"].isna()
    assert missing.equals(results.half_predictions["architecture"] == "Own") and missing.any()
    assert set(results.runs["status"]) == {"ok"}
    assert "Runs in halves that failed: 10" in capsys.readouterr().err
    broken.unlink()
    assert sweep(corpus, out, **chosen).half_predictions["probability"].notna().all()
    sweep(corpus, out, redo="mean", **chosen)
    assert capsys.readouterr().err.count("halves 20 in all: 10 stored, 10 to train") == 2
    sweep(corpus, out, remove="Own", **chosen)
    assert set(pd.read_csv(out / "half_predictions.csv")["architecture"]) == {"mean"}


def test_missing_halves_make_a_sweep_unfinished(corpus, out):
    sweep(corpus, out)
    main_units = units(out)
    sweep(corpus, out, halves=True)
    for path in units(out).keys() - main_units.keys():
        path.unlink()
    (unfinished,) = ds.load_results(out).unfinished
    assert (unfinished.missing, unfinished.planned) == (20, 24)
    assert not sweep(corpus, out).unfinished and not (out / "half_predictions.csv").exists()


@pytest.mark.parametrize("resave", [False, True])
def test_the_tables_alone_give_the_sweeps_verdicts(corpus, out, resave):
    manifest = corpus / "manifest.csv"
    manifest.write_text(manifest.read_text().replace("s00,", "=1+1,").replace("s01,", "007,"))
    whole = sweep(corpus, out, halves=True, seeds=5, metric="brier", against="stats")
    copy = shutil.copytree(out, out.parent / "copy", ignore=shutil.ignore_patterns("*.json", "u*"))
    for path in copy.glob("*.csv") if resave else []:
        table = pd.read_csv(path, dtype=str)
        table.to_csv(path, sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    tables = ds.load_results(copy)
    assert (tables.metric, tables.against, tables.design) == ("brier", "stats", whole.design)
    for name in ("second_predictions", "half_predictions"):
        expected = getattr(whole, name).astype({"seed": str})
        assert_frame_equal(getattr(tables, name).astype({"seed": str}), expected, check_dtype=False)
    for metric in (None, "log_loss"):
        one, other = ds.rank(copy, metric), ds.rank(out, metric)
        assert_frame_equal(one.pairs, other.pairs)
        assert (one.covers, one.exploratory) == (other.covers, other.exploratory)
    whole.second_predictions.query("seed > 0").to_csv(copy / "second_predictions.csv", index=False)
    with pytest.raises(InputError, match="not of the same runs"):
        ds.load_results(copy)
    (copy / "sweep_design.csv").write_text("metric\nbrier\n")
    with pytest.raises(InputError, match=r"sweep_design\.csv is not as a sweep wrote it"):
        ds.load_results(copy)
