import json
from pathlib import Path

import pandas as pd
import pytest

from depool_stats.cli.main import main


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    errors = {"good": [10, 12, 11, 13, 10], "bad": [52, 50, 53, 51, 50]}
    rows = [(name, *run) for name, values in errors.items() for run in enumerate(values)]
    pd.DataFrame(rows, columns=["net", "seed", "slips"]).to_csv("scores.csv", index=False)
    return ["report", "scores.csv", "--column", "architecture=net", "--metric", "slips"]


def test_a_table_gets_a_folder_of_its_own_and_one_screen(table, capsys):
    assert main([*table, "--lower-is-better"]) == 0
    printed = capsys.readouterr().out
    assert "good beats bad" in printed
    assert printed.endswith(f"{Path('scores-report/report.html')}\n")
    assert len(printed.splitlines()) <= 24
    data = json.loads(Path("scores-report/report.json").read_bytes())
    assert [row["architecture"] for row in data["ranking"]["table"]] == ["good", "bad"]
    assert (data["selection"], data["collapse"]) == ("unknown", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--lower-is-better"),
        (["--lower-is-better", "--margin", "-1"], "margin"),
        (["--lower-is-better", "--out", "scores.csv"], "not a folder"),
    ],
)
def test_wrong_input_is_explained_and_writes_nothing(table, capsys, options, message):
    assert main([*table, *options]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["scores.csv"]
