"""A folder that is copied over, whose inputs are renamed, or whose architectures change."""

import shutil

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import depool_stats as ds
from depool_stats import InputError
from depool_stats.cli.main import main
from depool_stats.reporting.destination import write_report
from depool_stats.sweeps.execution.engine import Engine
from tests.sweeps.small import QUICK_OPTIONS, module, ready_corpus, sweep, units

SLOW = {"of": "mean", "learning_rate": 1e-4}
PAGE = b'<meta name="generator" content="depool-stats 1">'
SOME_SEEDS_FAIL = "assert torch.initial_seed() == 0 or self.luck % 2"


def other_features(corpus):
    """The same names, speakers and labels."""
    other = shutil.copytree(corpus, corpus.parent / "elsewhere" / corpus.name)
    np.save(other / "s03.npy", np.load(other / "s03.npy") + 5)
    return other


def unlucky(path):
    """A module that fails on some seeds."""
    own = module(path, SOME_SEEDS_FAIL)
    path.write_text(path.read_text() + "    luck = int(torch.randint(1000, ()))\n")
    return own


def counts(results):
    return results.runs["architecture"].value_counts().to_dict()


def small_report(out):
    write_report(out, {"report.html": PAGE, "exports/a.md": b"a", "exports/b.md": b"b"})


@pytest.mark.parametrize(
    "theirs",
    [
        {"features": True, "seeds": 7},
        {"features": True, "architectures": "mean,netvlad"},
        {"epochs": 3},
        {"learning_rate": 0.1},
        {"weight_decay": 0.5},
        {"batch_size": 3},
        {"sizes": {"projection": 8}},
        {"protocol": "paper"},
    ],
    ids=str,
)
def test_another_studys_units_never_count_and_are_never_lost(corpus, out, theirs):
    settings = {name: value for name, value in theirs.items() if name != "features"}
    sweep(other_features(corpus) if "features" in theirs else corpus, out, **settings)
    foreign, clean = units(out), out.parent / "clean"
    expected = sweep(corpus, clean).predictions
    shutil.copytree(clean, out, dirs_exist_ok=True)
    opened = ds.load_results(out)
    assert_frame_equal(opened.predictions, expected)
    assert "another study's runs were left out" in " ".join(opened.notes)
    wider = {"seeds": 7, "architectures": "mean,stats,netvlad"}
    assert_frame_equal(sweep(corpus, out, **wider).runs, sweep(corpus, clean, **wider).runs)
    assert foreign.items() < units(out).items() and not list(out.glob("*-1.csv"))


def test_a_record_with_fewer_seeds_finds_its_own_studys_later_runs_again(corpus, out):
    expected, stored = sweep(corpus, out, seeds=7).runs, units(out)
    sweep(corpus, out.parent / "fewer")
    shutil.copy(out.parent / "fewer/study.json", out)
    assert len(sweep(corpus, out).runs) == 4
    assert_frame_equal(sweep(corpus, out, seeds=7).runs, expected)
    assert units(out) == stored


def test_renamed_corpora_resume_even_when_they_swap_names(corpus, out):
    other = ready_corpus(out.parent / "other", 15)
    expected, stored = sweep([corpus, other], out).runs, units(out)
    moved = corpus.rename(out.parent / "moved")
    runs = sweep([moved, other.rename(corpus)], out).runs
    assert_frame_equal(runs, expected.replace({"corpus": {"corpus": "moved", "other": "corpus"}}))
    assert units(out) == stored


def test_a_renamed_variant_is_ranked_once_and_not_trained_again(corpus, out):
    expected, stored = sweep(corpus, out, variants={"slow": SLOW}).runs, units(out)
    for variants in ({"calm": SLOW}, {"calm": SLOW, "slow": SLOW, "idle": {"of": "mean"}}, {}):
        runs = sweep(corpus, out, variants=variants).runs
        assert_frame_equal(runs, expected.replace("slow", "calm"))
    assert units(out) == stored


def test_a_mended_module_is_redone_by_the_option_that_the_refusal_offers(corpus, out, capsys):
    chosen = f"mean,{unlucky(out.parent / 'own.py')}"
    first = sweep(corpus, out, architectures=chosen, seeds=5).runs
    assert set(first.query("architecture == 'Own'")["status"]) == {"ok", "failed"}
    module(out.parent / "own.py", "clips = 2 * clips")
    command = ["sweep", str(corpus), f"--out={out}", "--workers=0", *QUICK_OPTIONS]
    command += ["--seeds=5", f"--architectures={chosen}"]
    assert main(command) == 2 and "add --redo Own." in capsys.readouterr().err
    assert main([*command, "--redo", "Own"]) == 0
    assert "5 stored, 5 to train" in capsys.readouterr().err
    expected = sweep(corpus, out.parent / "clean", architectures=chosen, seeds=5)
    assert_frame_equal(ds.load_results(out).predictions, expected.predictions)
    kept = ds.load_results(out / "set-aside/1").runs
    assert list(kept["status"]) == list(first.query("architecture == 'Own'")["status"])


def test_redoing_an_unchanged_architecture_trains_it_and_its_variants_alone(corpus, out, capsys):
    first = sweep(corpus, out, variants={"slow": SLOW}).epochs.query("architecture == 'stats'")
    with pytest.raises(InputError, match="--remove slow"):
        sweep(corpus, out, redo="mean")
    again = sweep(corpus, out, variants={"slow": SLOW}, redo=["MEAN"])
    assert "2 stored, 4 to train" in capsys.readouterr().err and not again.notes
    assert_frame_equal(again.epochs.query("architecture == 'stats'"), first)


@pytest.mark.parametrize("statement", [None, "assert False"])
def test_failures_stay_until_their_architecture_is_removed(corpus, out, statement, capsys):
    path = out.parent / "own.py"
    own = module(path, statement) if statement else unlucky(path)
    first = sweep(corpus, out, architectures=f"mean,{own}", seeds=5).runs
    assert_frame_equal(sweep(corpus, out, architectures="mean", seeds=1).runs, first)
    assert "--remove Own" in capsys.readouterr().err
    for architectures in ("mean", f"mean,{own}"):
        results = sweep(corpus, out, architectures=architectures, remove="Own")
        assert counts(results) == {"mean": 5} and set(results.runs["status"]) == {"ok"}
        assert results.notes == ["Architectures that were run, then removed: 1."]


def test_failures_stay_when_nothing_else_was_stored(corpus, out):
    sweep(corpus, out, architectures=module(out.parent / "own.py", "assert False"))
    assert counts(sweep(corpus, out, architectures="mean")) == {"Own": 2, "mean": 2}


def test_removing_one_architecture_of_a_unit_keeps_the_others(corpus, out, capsys):
    expected = sweep(corpus, out).epochs.query("architecture == 'stats'").reset_index(drop=True)
    assert_frame_equal(sweep(corpus, out, remove="mean").epochs, expected)
    assert "2 stored, 0 to train" in capsys.readouterr().err
    assert counts(ds.load_results(out / "set-aside/1")) == {"mean": 2, "stats": 2}


@pytest.mark.parametrize(
    ("revision", "message"),
    [
        ({"remove": "Maen"}, "names 'Maen', and this sweep's architectures are"),
        ({"remove": "mean,stats"}, "nothing to train"),
        ({"remove": "mean", "redo": "mean"}, "both redone and removed"),
        ({"redo": "mean", "epochs": 3}, "epochs was 2"),
    ],
)
def test_a_wrong_revision_changes_nothing(corpus, out, revision, message):
    sweep(corpus, out)
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=message):
        sweep(corpus, out, **revision)
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


@pytest.mark.parametrize("change", [{"seeds": 3}, {"remove": "stats"}, {"variants": {"s": SLOW}}])
def test_a_report_stays_only_while_the_runs_do(corpus, out, change):
    sweep(corpus, out)
    small_report(out)
    (out / "exports/b.md").write_text("my edit")
    sweep(corpus, out)
    assert (out / "report.html").exists()
    sweep(corpus, out, **change)
    assert not (out / "report.html").exists() and not (out / "exports").exists()
    assert [path.read_text() for path in out.rglob("*.md")] == ["my edit"]


def test_an_interrupted_sweep_leaves_no_old_report(corpus, out, monkeypatch):
    sweep(corpus, out)
    small_report(out)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Engine, "run", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sweep(corpus, out, seeds=3, report=True)
    assert not list(out.rglob("report.*")) and not list(out.rglob("*.md"))


def test_the_report_of_a_study_that_was_copied_over_goes(corpus, out):
    sweep(corpus, out, epochs=1)
    small_report(out)
    sweep(corpus, out.parent / "new")
    shutil.copytree(out.parent / "new", out, dirs_exist_ok=True)
    sweep(corpus, out)
    assert not list(out.rglob("report.*")) and not list(out.rglob("*.md"))
