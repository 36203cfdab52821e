"""What a sweep writes, and what running it again does."""

import json
import stat
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import depool_stats as ds
from depool_stats import InputError
from depool_stats.cli.main import main
from depool_stats.results.schema import RUN_KEY
from tests.sweeps.small import QUICK_OPTIONS, module, ready_corpus, sweep, units


def test_the_command_writes_tables_that_agree_and_a_report(corpus, out, capsys):
    assert main(["sweep", str(corpus), "--out", str(out), "--epochs=3", "--workers=0"]) == 0
    printed = capsys.readouterr()
    assert "report.html" in printed.out and "60 to train" in printed.err
    runs, predictions, splits = (
        pd.read_csv(out / f"{name}.csv") for name in ("runs", "predictions", "splits")
    )
    assert len(runs) == 60 and set(runs["status"]) == {"ok"} and runs["collapsed"].dtype == int
    by_run = predictions.groupby(RUN_KEY)
    for run in runs.itertuples():
        own = by_run.get_group(tuple(getattr(run, name) for name in RUN_KEY))
        called = own["probability"] > own["threshold"]
        assert run.auc == pytest.approx(roc_auc_score(own["label"], own["probability"]))
        assert run.balanced_accuracy == pytest.approx(balanced_accuracy_score(own["label"], called))
        assert run.collapsed == (called.nunique() == 1)
        tested = splits.query("split == @run.split and role == 'test'")["speaker"]
        assert list(own["speaker"]) == list(tested)
        assert list(own["label"]) == [int(name[1:]) % 2 for name in own["speaker"]]
    assert len(json.loads((out / "report.json").read_text())["ranking"]["table"]) == 6


def test_every_epoch_is_kept_and_the_best_on_validation_is_reported(corpus, out):
    results = sweep(corpus, out, epochs=6, learning_rate=0.01)
    assert len(results.epochs) == 4 * 6
    best = results.epochs.sort_values(
        ["validation_balanced_accuracy", "validation_loss"], ascending=[False, True]
    ).drop_duplicates(RUN_KEY)
    joined = results.runs.merge(best, on=[*RUN_KEY, "epoch"])
    assert len(joined) == 4 and joined["auc"].equals(joined["test_auc"])
    assert results.layer_weights.groupby(RUN_KEY)["weight"].sum().tolist() == pytest.approx([1] * 4)
    assert set(results.speakers["sex"]) == {"f", "m"}


def test_the_papers_protocol_has_one_split_and_says_who_chose_the_epoch(corpus, out):
    results = sweep(corpus, out, protocol="paper", epochs=5)
    runs = results.runs
    assert runs["split"].nunique() == 1 and set(runs["train_speakers"]) == {16}
    assert set(runs["selection"]) == {"test"}
    assert list(runs["f1"]) == list(results.epochs.groupby(RUN_KEY)["test_f1"].max())


def test_a_larger_grid_adds_only_the_new_runs_and_a_smaller_one_hides_none(corpus, out, capsys):
    first, stored = sweep(corpus, out).runs, units(out)
    larger = sweep(corpus, out, seeds=7, architectures="mean,stats,netvlad").runs
    assert "4 stored, 17 to train" in capsys.readouterr().err
    assert stored.items() < units(out).items() and len(larger) == 21
    assert_frame_equal(first.merge(larger), first)
    stored = units(out)
    assert_frame_equal(sweep(corpus, out, seeds=1, architectures="stats").runs, larger)
    assert units(out) == stored


def test_a_finished_sweep_loads_neither_ray_nor_torch(corpus, out):
    sweep(corpus, out)
    arguments = ["sweep", str(corpus), f"--out={out}", *QUICK_OPTIONS]
    script = (
        f"import sys; from depool_stats.cli.main import main; assert main({arguments}) == 0; "
        "assert not {'ray', 'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_order_of_the_manifest_and_the_place_of_the_corpus_change_nothing(corpus, out):
    expected = sweep(corpus, out).runs
    moved = ready_corpus(out.parent / "elsewhere" / corpus.name)
    header, *rows = (moved / "manifest.csv").read_text().splitlines()
    (moved / "manifest.csv").write_text("\n".join([header, *reversed(rows)]))
    assert_frame_equal(sweep(moved, out.parent / "other").runs, expected)
    assert_frame_equal(sweep(moved, out).runs, expected)


def test_several_corpora_keep_their_own_speakers_and_results(corpus, out):
    other = ready_corpus(out.parent / "other", 15)
    both = sweep([corpus, other], out)
    assert both.speakers.groupby("corpus").size().to_dict() == {"corpus": 20, "other": 15}
    alone = sweep(other, out.parent / "alone").runs
    assert_frame_equal(both.runs.query("corpus == 'other'").reset_index(drop=True), alone)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epochs": 3}, "epochs was 2, and is 3"),
        ({"protocol": "paper"}, "protocol was crossval, and is paper"),
        ({"learning_rate": 0.1}, "mean's learning_rate was 0.001, and is 0.1"),
        ({"sizes": {"projection": 8}}, "projection was 256, and is 8"),
        ({"precision": "bfloat16"}, "precision was float32, and is bfloat16"),
    ],
)
def test_changed_settings_are_named_and_nothing_is_touched(corpus, out, settings, message):
    sweep(corpus, out, precision="float32")
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=message):
        sweep(corpus, out, **settings)
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_changed_inputs_are_named(corpus, out):
    own = module(out.parent / "own.py")
    sweep(corpus, out, architectures=own)
    manifest = corpus / "manifest.csv"
    text = manifest.read_text().replace("s03.npy,1", "s03.npy,0")
    manifest.write_text(text.replace("s19,s19.npy,1,f\n", ""))
    np.save(corpus / "s05.npy", np.load(corpus / "s05.npy") + 1)
    module(out.parent / "own.py", "clips = 2 * clips")
    with pytest.raises(InputError) as refusal:
        sweep(corpus, out, architectures=own)
    for part in ("label: 's03'", "features: 's05'", "gone: 's19'", "Own's file has changed"):
        assert part in str(refusal.value)
    with pytest.raises(InputError, match="the corpus corpus is not given"):
        sweep(ready_corpus(out.parent / "another", 22), out)


@pytest.mark.parametrize("name", ["runs.csv", "splits.csv", "study.json", "report.html", "units"])
def test_someone_elses_file_is_never_overwritten(corpus, out, name):
    out.mkdir()
    (out / name).write_text('{"mine": 1}')
    with pytest.raises(InputError, match=name):
        sweep(corpus, out)
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [(name, '{"mine": 1}')]


def test_an_edited_table_is_kept_beside_the_new_one(corpus, out):
    sweep(corpus, out)
    edited = (out / "runs.csv").read_text() + "my notes\n"
    (out / "runs.csv").write_text(edited)
    sweep(corpus, out, seeds=3)
    assert (out / "runs-1.csv").read_text() == edited and len(pd.read_csv(out / "runs.csv")) == 6
    assert not (out / "predictions-1.csv").exists()


def test_features_and_whatever_names_speakers_are_private(corpus, out, cache):
    sweep(corpus, out)
    private = [*cache.root.rglob("*"), *out.rglob("*.npz"), out / "study.json"]
    private += [out / "predictions.csv", out / "splits.csv"]
    assert len(private) > 20
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in private)


def test_a_dry_run_shows_the_needs_and_writes_nothing(corpus, out, cache, capsys):
    assert main(["sweep", str(corpus), f"--out={out}", "--dry-run"]) == 0
    shown = capsys.readouterr().out
    assert all(word in shown for word in ("60 to train", "Downloads", "Disk", "Memory"))
    assert not out.exists() and not cache.root.exists()


def test_a_variant_is_paired_with_its_original(corpus, out):
    variants = {
        "tuned": {"of": "mean", "threshold": "validation"},
        "scaled": {"of": "mean", "normalisation": "standardise"},
    }
    results = sweep(corpus, out, architectures="mean", variants=variants, epochs=1)
    mean, tuned, scaled = (
        own for _, own in results.predictions.groupby("architecture", sort=False)
    )
    assert list(mean["probability"]) == list(tuned["probability"]) != list(scaled["probability"])
    assert set(mean["threshold"]) == {0.5} and 0.5 not in set(tuned["threshold"])


def test_speakers_names_stay_text_in_a_spreadsheet_and_come_back_whole(corpus, out):
    manifest = corpus / "manifest.csv"
    manifest.write_text(manifest.read_text().replace("s00,", "=1+1,").replace("s01,", "007,"))
    sweep(corpus, out, seeds=5)
    assert ",'=1+1," in (out / "predictions.csv").read_text()
    assert {"=1+1", "007"} < set(ds.read_results(out / "predictions.csv")["speaker"])
