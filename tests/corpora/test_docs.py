"""The commands of docs/corpora.md and docs/tables.md, and a sweep of all five known corpora."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from depool_stats.cli.main import main
from depool_stats.results.sources import load_results
from tests.corpora import imitations
from tests.results.importing.tables import RUNS, grid, wide

DOCS = Path(__file__).parents[2] / "docs"
QUICK = shlex.split(
    "--backbones logmel --architectures mean,stats --epochs 1 --seeds 2 --workers 0"
)


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}[^\n]*\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_commands(page):
    commands = [shlex.split(line) for block in blocks(page, "sh") for line in block.splitlines()]
    assert commands
    for program, *arguments in commands:
        assert program == "depool-stats"
        quicker = [*QUICK, "--no-report"] if arguments[0] == "sweep" else []
        assert main([*arguments, *quicker]) == 0, arguments


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_page_on_corpora(here):
    imitations.edaic(here / "E-DAIC")
    imitations.modma(here / "MODMA")
    table = imitations.manifest(here / "study")
    table.assign(phq9=range(4, 16)).to_csv("study/scores.csv", index=False)
    rest = table[2:].replace({"0": "control", "1": "depressed"}).to_csv(header=False, index=False)
    imitations.write_text(here / "study/manifest.csv", blocks("corpora.md", "csv")[0] + rest)
    run_commands("corpora.md")
    both = load_results("depool-sweep", "subset-sweep")
    assert (
        set(both.runs["corpus"]) == set(both.predictions["corpus"]) == {"E-DAIC", "MODMA", "subset"}
    )


def test_the_page_on_tables(here):
    imitations.write_text(here / "results.csv", blocks("tables.md", "csv")[0])
    wide(["dataset", "seed"], "model").to_csv("wide.csv")
    for name, runs in RUNS.groupby("dataset"):
        runs.drop(columns="dataset").to_csv(f"{name}.csv")
    tracked = RUNS.rename(columns={"accuracy": "test/acc"}).assign(State="finished")
    pd.concat([tracked.assign(lr=0.001), tracked.assign(lr=0.01)]).to_csv("wandb.csv")
    tested = grid(model=["gru", "mlp"], seed=range(3), speaker=range(20))
    probability = np.random.default_rng(0).random(len(tested))
    tested.assign(label=tested["speaker"] % 2, probability=probability).to_csv("predictions.csv")
    run_commands("tables.md")
    namespace = {}
    exec(blocks("tables.md", "python")[0], namespace)
    assert namespace["ds"].rank(namespace["results"]).table["architecture"].iloc[0] == "gru"


def test_a_sweep_of_all_five_and_its_tables_read_back(here):
    expected = {name: build(here / name) for name, build in imitations.BUILDERS.items()}
    assert main(["sweep", *expected, *QUICK, "--out", "out"]) == 0
    swept = load_results("out")
    assert len(swept.runs) == 20
    for name, speakers in swept.speakers.groupby("corpus"):
        found = {
            s.speaker: (s.label, pytest.approx(s.seconds, abs=0.01)) for s in speakers.itertuples()
        }
        assert found == expected[name]
    corrections = json.loads(Path("out/study.json").read_text())["corpora"]["MODMA"]["corrections"]
    assert [each["speaker"] for each in corrections] == ["02010004"] * 5
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert corrections[0]["kind"] in page.lower()
    assert "02010004" not in page

    Path("out/study.json").unlink()  # as if only the tables were passed on
    for source in ("out", "out/runs.csv", "out/predictions.csv"):
        copy = load_results(source)
        assert copy.selection == "validation"
        for column in ("corpus", "architecture", "seed", "balanced_accuracy", "auc", "collapsed"):
            assert list(copy.runs[column]) == pytest.approx(list(swept.runs[column]))
