"""A DataFrame, its CSV file and its Parquet file are one table to every function."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import depool_stats as ds
from depool_stats.results.importing.typed import typed_sheet
from depool_stats.stats.ranking import rank_within
from depool_stats.stats.survival import survival
from tests.results.importing.examples import EVERY, OURS, PLAIN, PREDICTIONS, curves
from tests.results.importing.tables import grid

FUNCTIONS = {
    "load_results": lambda table: (
        lambda r: (r.runs.to_csv(), r.metric, r.higher_is_better, r.selection, r.notes)
    )(ds.load_results(table)),
    "read_results": lambda table: ds.read_results(table).to_csv(),
    "rank": ds.rank,
    "rank_within": lambda table: rank_within(table, "corpus"),
    "survival": survival,
    "compare": lambda table: ds.compare(table, "good", "poor"),
    "plan": ds.plan,
    "collapse_model": ds.collapse_model,
    "score_model": ds.score_model,
    "report": ds.report,
}
# What follows the reader is slow, and the same for all forms, so fewer tables go that far.
THROUGH_ALL = [
    "collapse",
    "training rows",
    "chosen on the test set",
    "logits",
    "an unknown loss",
    "Keras",
]


def outcome(function, source):
    try:
        return repr(function(source))
    except ds.InputError as error:  # a file has another name, a header row, and 1.0 for 1
        return re.sub(r"^(the table|.*\.csv|.*\.parquet)(, row \d+)?: ", "", str(error)).replace(
            ".0'", "'"
        )


def assert_alike(table, functions, folder):
    table.to_csv(folder / "t.csv", index=False)
    table.to_parquet(folder / "t.parquet")
    for name in functions:
        expected = outcome(FUNCTIONS[name], table)
        assert outcome(FUNCTIONS[name], folder / "t.csv") == expected, name
        assert outcome(FUNCTIONS[name], folder / "t.parquet") == expected, name


@pytest.mark.parametrize("name", EVERY)
def test_every_form_gives_one_result_or_one_refusal(tmp_path, name):
    assert_alike(
        EVERY[name], FUNCTIONS if name in THROUGH_ALL else ["load_results", "rank"], tmp_path
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_typed_frame_with_one_odd_cell_is_read_as_its_file(tmp_path, seed):
    random = np.random.default_rng(seed)
    table = (OURS.assign(collapsed=0.0, status="ok") if seed % 2 else PREDICTIONS).assign(
        corpus="c"
    )
    column = random.choice(table.columns)
    odd = ["Mean", "train", " good", "GOOD", "x_seed1", "", "failed", "good_std", "n/a"]
    if table[column].dtype.kind != "O":
        table, odd = table.astype({column: float}), [np.nan, np.inf, -1, 0, 1, 1.5, 85]
    table.loc[random.integers(len(table)), column] = odd[random.integers(len(odd))]
    assert_alike(table, ["load_results"], tmp_path)


def test_our_own_shapes_skip_the_parsing():
    for name in ("ours", "our predictions", "a pooling called mean", "a failed run", "collapse"):
        assert typed_sheet(PLAIN[name], "") is not None


@pytest.mark.parametrize(
    ("table", "options"),
    [
        *((table, {}) for table in PLAIN.values()),
        (curves().drop(columns="epoch"), {"columns": {"seed": ""}}),
        (OURS.assign(fold=OURS.index, state="new"), {"columns": {"split": "", "status": ""}}),
    ],
)
def test_what_was_read_is_read_again_unchanged(table, options):
    once = ds.read_results(table, **options)
    pd.testing.assert_frame_equal(ds.read_results(once), once)


def test_a_sweeps_names_mean_what_they_say(tmp_path):
    runs = grid(
        corpus=["all", "dev"], backbone=["b"], architecture=["max", "run2", "Run2"], seed=[0, 1]
    )
    runs = runs.assign(
        split="test", status="ok", auc=np.linspace(0.5, 0.9, 12), selection="validation"
    )
    runs.to_csv(tmp_path / "runs.csv", index=False)
    for source in (runs, tmp_path / "runs.csv"):
        pd.testing.assert_frame_equal(ds.read_results(source), runs)


def test_a_stored_sweeps_frames_go_through_unchanged():
    swept = ds.load_results(Path(__file__).parents[1] / "format-1" / "sweep")
    for frame in (swept.runs, swept.predictions):
        assert typed_sheet(frame, "") is not None
        read = ds.read_results(frame)
        frame = frame.fillna({"cause": ""}).astype(read.dtypes)
        pd.testing.assert_frame_equal(read, frame)
