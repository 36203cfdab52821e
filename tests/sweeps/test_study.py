from pathlib import Path

import pytest

from depool_stats import InputError
from depool_stats.cli.main import main
from depool_stats.sweeps.grid.architectures import architectures_of
from depool_stats.sweeps.study import make_study
from tests.sweeps.small import module

RUNNERS = Path(__file__).parents[2] / "runners"


def names(study):
    return [architecture.name for architecture in architectures_of(study)]


def test_options_override_the_file_whose_paths_are_relative_to_it(tmp_path):
    module(tmp_path / "own.py")
    text = 'corpora = "c"\r\nseeds = 4\r\nepochs = 7\r\narchitectures = ["Mean", "own.py:Own"]\r\n'
    (tmp_path / "study.toml").write_text(text, "utf-8-sig")
    study = make_study(tmp_path / "study.toml", {"seeds": 6, "epochs": None})
    assert (study.seeds, study.epochs, study.corpora) == (6, 7, [tmp_path / "c"])
    assert names(study) == ["mean", "Own"]


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ("mean", ["mean"]),
        ("bigru-slow", ["bigru", "bigru-slow"]),
        (
            "bigru",
            ["bigru", *(f"bigru-{n}" for n in ["standardised", "layer-norm", "slow", "threshold"])],
        ),
    ],
)
def test_narrowing_a_study_keeps_the_variants_of_what_is_chosen(chosen, expected):
    assert names(make_study(RUNNERS / "remedies.toml", {"architectures": chosen})) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 3", "no setting 'seed'. Did you mean seeds"),
        ("seeds = 0\nprotocol = 'loo'", r"(?s)seeds is 0.*protocol is 'loo'"),
        ("seeds = true", "seeds is True"),
        ("seeds = 10000000", "less than or equal to 10000"),
        ("metric = 'loss'", "one of accuracy"),
        ("backbones = []", "at least 1"),
        ("protocol = paper", "Text goes in quotes"),
        ("architectures = ['gru']", "Did you mean bigru"),
        ("architectures = ['mean', 'MEAN']", "Two architectures are called mean"),
        ("architectures = ['absent.py:Pool']", "absent.py cannot be read"),
        ("[variants.x]\nlearning_rate = 0.1", "variants.x.of is missing"),
        ("[variants.mean]\nof = 'stats'", "a name of its own"),
        ("protocol = 'paper'\n[variants.x]\nof = 'mean'\nthreshold = 'validation'", "has none"),
        ("workers = 0\nray_address = 'auto'", "cannot go with"),
    ],
)
def test_a_wrong_study_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        architectures_of(make_study(tmp_path / "study.toml", {}))


@pytest.mark.parametrize("option", ["--seeds=0", "--backbones=logmel", "--config=absent.toml"])
def test_wrong_input_exits_with_2_and_leaves_no_folder(corpus, out, option, capsys):
    assert main(["sweep", str(corpus), f"--out={out}", "--workers=0", option]) == 2
    assert capsys.readouterr().err.startswith("depool-stats: ") and not out.exists()
