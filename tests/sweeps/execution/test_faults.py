"""Faults that need no Ray to show."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import depool_stats as ds
from depool_stats import InputError
from depool_stats.cli.main import main
from depool_stats.sweeps.execution import runner
from depool_stats.sweeps.storage.output import claimed
from depool_stats.training import loop
from tests.sweeps.small import QUICK_OPTIONS, audio_corpus, module, run, sweep, units


def command(corpus, out, *more):
    return main(["sweep", str(corpus), f"--out={out}", "--workers=0", *QUICK_OPTIONS, *more])


def test_a_diverged_run_is_recorded_and_not_retried(corpus, out):
    own = module(out.parent / "own.py", "clips = clips * torch.inf")
    assert command(corpus, out, f"--architectures=mean,{own}") == 0
    runs, stored = pd.read_csv(out / "runs.csv").set_index("architecture"), units(out)
    assert list(runs["status"]) == ["ok", "ok", "diverged", "diverged"]
    assert runs.loc["Own", ["epoch", "f1", "auc", "collapsed"]].isna().all(axis=None)
    assert set(runs.loc["Own", "cause"]) == {"a loss or score was not finite in epoch 1"}
    assert pd.read_csv(out / "runs.csv", dtype=str)["collapsed"].dropna().isin(["0", "1"]).all()
    assert command(corpus, out, f"--architectures=mean,{own}") == 0 and units(out) == stored


def test_a_failing_run_spares_the_rest_sets_the_status_and_is_retried(corpus, out, capsys):
    (broken := out.parent / "broken").touch()
    own = module(out.parent / "own.py", f"assert not os.path.exists({str(broken)!r}), 'the reason'")
    assert command(corpus, out, f"--architectures=mean,{own}") == 1
    runs = pd.read_csv(out / "runs.csv")
    assert list(runs["status"]) == ["ok", "ok", "failed", "failed"]
    assert runs["cause"].iloc[-1] == "raised AssertionError"
    assert "the reason" in capsys.readouterr().err
    assert "2 runs failed" in str(ds.report(out))
    broken.unlink()
    assert command(corpus, out, f"--architectures=mean,{own}") == 0
    assert set(pd.read_csv(out / "runs.csv")["status"]) == {"ok"}


def test_out_of_memory_is_retried_with_less_at_once(corpus, out, monkeypatch):
    stack = loop.Stack

    def cramped(speakers, labels, splits, architectures, *rest):
        if len(splits) * len(architectures) > 1:
            runner.torch.empty(2**60, dtype=runner.torch.uint8)
        return stack(speakers, labels, splits, architectures, *rest)

    monkeypatch.setattr(loop, "Stack", cramped)
    assert list(sweep(corpus, out).runs["status"]) == ["ok"] * 4 and len(units(out)) == 4


def test_a_backbone_that_cannot_extract_fails_its_own_runs_only(corpus, out, monkeypatch):
    monkeypatch.setattr(runner, "LogMel", lambda: 1 / 0)
    corpora = [corpus, audio_corpus(out.parent / "audio")]
    runs = sweep(corpora, out, backbones="features,logmel").runs
    assert list(runs["status"]) == ["ok"] * 4 + ["failed"] * 4


@pytest.mark.parametrize("writes_left", [0, 5, 23, 24, 26])
def test_a_full_disk_gives_a_message_and_damages_nothing(
    writes_left, corpus, out, cache, monkeypatch, capsys
):
    assert command(corpus, out.parent / "undisturbed", "--seeds=6") == 0
    shutil.rmtree(cache.root)
    writes = iter(range(writes_left))

    def fsync(_descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert command(corpus, out, "--seeds=6") == 1
    assert "is full. Make room" in capsys.readouterr().err
    assert not list(out.parent.rglob("*.partial"))
    stored = units(out)
    assert command(corpus, out, "--seeds=6") == 0 and stored.items() <= units(out).items()
    assert (out / "runs.csv").read_text() == (out.parent / "undisturbed/runs.csv").read_text()


def test_a_damaged_unit_is_left_out_of_reports_then_trained_again(corpus, out):
    expected = sweep(corpus, out, seeds=15).runs
    flipped, cut, whole = units(out)
    content, kept = bytearray(flipped.read_bytes()), units(out)[whole]
    content[content.index(b"log_odds") + 200] ^= 1
    flipped.write_bytes(content)
    cut.write_bytes(cut.read_bytes()[:-30])
    assert "20 of 30 runs are missing" in " ".join(str(ds.report(out)).split())
    assert_frame_equal(sweep(corpus, out, seeds=15).runs, expected)
    assert units(out)[whole] == kept


def test_a_second_sweep_on_one_folder_is_refused(corpus, out):
    with claimed(out):
        second = run("sweep", corpus, f"--out={out}", "--workers=0", *QUICK_OPTIONS)
    assert second.returncode == 2 and "Another sweep is writing" in second.stderr


def test_two_sweeps_fill_one_cache_at_once(corpus, out):
    folders = [out, out.parent / "second"]
    with ThreadPoolExecutor(2) as threads:
        ended = threads.map(
            lambda folder: run("sweep", corpus, f"--out={folder}", "--workers=0", *QUICK_OPTIONS),
            folders,
        )
    assert [each.returncode for each in ended] == [0, 0]
    assert len({(folder / "predictions.csv").read_text() for folder in folders}) == 1


def test_a_file_that_changes_after_validation_is_never_cached(corpus, out, cache, monkeypatch):
    def edit(_engine, feature_sets, _needed):
        shutil.copy(corpus / "s01.npy", corpus / "s00.npy")
        return feature_sets

    monkeypatch.setattr("depool_stats.sweeps.driver.Engine.prepared", edit)
    with pytest.raises(InputError, match=r"s00\.npy changed while"):
        sweep(corpus, out)
    assert not cache.extractors()
