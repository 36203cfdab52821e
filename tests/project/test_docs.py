"""The commands and examples of the pages on sweeps, and the launchers."""

import re
from pathlib import Path

import pytest

import depool_stats as ds
from depool_stats.cli.main import main
from depool_stats.sweeps.study import Study
from tests.corpora.test_docs import DOCS, blocks
from tests.sweeps.small import audio_corpus, sweep

ROOT = DOCS.parent
QUICKER = ["--epochs=1", "--workers=0", "--no-report", "--no-halves"]


@pytest.fixture
def here(tmp_path, cache, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audio_corpus(tmp_path / "my-corpus")
    return tmp_path


def run_commands(page):
    lines = [line.split() for block in blocks(page, "sh") for line in block.splitlines()]
    assert lines
    for _, *arguments in lines:
        quicker = {"sweep": QUICKER, "extract": ["--workers=0"]}.get(arguments[0], [])
        assert main([*arguments, *quicker]) == 0, arguments


def test_the_page_on_sweeps(here, monkeypatch, capsys):
    run_commands("sweeps.md")
    whole = ds.sweep
    monkeypatch.setattr(ds, "sweep", lambda *a, **k: whole(*a, **k, epochs=1, report=False))
    exec(blocks("sweeps.md", "python")[0], {})
    assert "netvlad" in capsys.readouterr().out.rpartition("Wrote")[2]
    page = (DOCS / "sweeps.md").read_text(encoding="utf-8")
    for name in Study.model_fields:
        assert f"`{name}`" in page or f"`--{name.replace('_', '-')}`" in page


def test_the_page_on_models(here):
    Path("my_file.py").write_text(blocks("models.md", "python")[0])
    run_commands("models.md")
    runs = ds.read_results("depool-sweep")
    assert set(runs["architecture"]) == {"mean", "bigru", "MyPool"} and set(runs["status"]) == {
        "ok"
    }
    Path("study.toml").write_text(blocks("models.md", "toml")[0])
    runs = sweep(
        "my-corpus", "out", config="study.toml", architectures=None, backbones="logmel"
    ).runs
    assert set(runs["architecture"]) == {"mean", "transformer", "standardised", "careful"}


def test_the_page_on_features(here, cache, capsys):
    run_commands("features.md")
    assert "12 speakers" in capsys.readouterr().out and not cache.extractors()


@pytest.mark.parametrize(
    ("study", "runs"), [("paper", 720), ("paper-protocol", 720), ("remedies", 400)]
)
def test_the_study_files_give_their_grids(study, runs, here, capsys):
    audio_corpus(here / "second", 14)
    config = f"--config={ROOT}/runners/{study}.toml"
    assert main(["sweep", "my-corpus", "second", config, "--dry-run"]) == 0
    assert f"{runs} to train" in capsys.readouterr().out


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ]
                assert anchor in slugs, (page.name, file, anchor)
