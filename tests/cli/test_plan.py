import pytest

from depool_stats import plan
from depool_stats.cli.main import main
from tests.stats.ranking_tables import runs

RUNS = runs({"gru": 0.7, "mean": 0.7, "vlad": 0.6})


@pytest.fixture
def table(tmp_path):
    RUNS.to_csv(tmp_path / "runs.csv", index=False)
    return str(tmp_path / "runs.csv")


def test_the_command_prints_what_the_function_gives(table, capsys):
    assert main(["plan", table, "--difference", "0.01", "--pair", "gru", "mean"]) == 0
    assert capsys.readouterr().out == f"{plan(RUNS, difference=0.01, pair=('gru', 'mean'))}\n"


@pytest.mark.parametrize("options", [["--difference", "-1"], ["--pair", "gru", "lstm"]])
def test_wrong_options_exit_with_2(table, capsys, options):
    assert main(["plan", table, *options]) == 2
    assert not capsys.readouterr().out
