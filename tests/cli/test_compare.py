import pytest

from depool_stats import compare
from depool_stats.cli.main import main
from tests.stats.ranking_tables import BA, predictions, runs


@pytest.fixture
def table(tmp_path):
    runs({"gru": 0.7, "mean": 0.7, "vlad": 0.6}).to_csv(tmp_path / "runs.csv", index=False)
    return str(tmp_path / "runs.csv")


def test_the_command_prints_what_the_function_gives(tmp_path, capsys):
    rows = predictions()
    rows.to_csv(tmp_path / "predictions.csv", index=False)
    assert main(["compare", str(tmp_path / "predictions.csv"), "b", "a"]) == 0
    assert capsys.readouterr().out.startswith("\n".join(compare(rows, "b", "a").sentences[:3]))


@pytest.mark.parametrize(("margin", "words"), [("0.05", "equivalent"), ("0.001", "told apart")])
def test_the_margin_is_used(table, capsys, margin, words):
    assert main(["compare", table, "gru", "mean", "--margin", margin]) == 0
    assert words in capsys.readouterr().out


def test_lower_is_better(table, capsys):
    assert main(["compare", table, "vlad", "gru", "--metric", BA, "--lower-is-better"]) == 0
    assert capsys.readouterr().out.startswith("vlad is better than gru")


def test_the_scale_can_be_chosen(table, capsys):
    assert main(["compare", table, "gru", "vlad", "--scale", "relative"]) == 0
    assert "in relative balanced accuracy" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["vlad", "--alpha", "0.01"], "(99% interval"),
        (["vlad", "--against", "vlad"], "the 2 comparisons with vlad"),
        (["vlad", "--over", "seeds"], "covers other seeds on this test set"),
        (["chance"], "gru is better than chance"),
    ],
)
def test_the_question_can_be_set(table, capsys, options, words):
    assert main(["compare", table, "gru", *options]) == 0
    assert words in capsys.readouterr().out


def test_an_unknown_name_exits_with_2_and_the_choices(table, capsys):
    assert main(["compare", table, "gru", "lstm"]) == 2
    printed = capsys.readouterr()
    assert not printed.out
    assert "gru, mean and vlad" in printed.err
