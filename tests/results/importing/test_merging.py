"""Sweeps joined with each other and with tables."""

from dataclasses import replace

import pandas as pd
import pytest

from depool_stats.errors import InputError
from depool_stats.results.sources import load_results
from depool_stats.splits import Design
from tests.reporting.simulated import study_record
from tests.results.importing.tables import RUNS, assert_holds


def sweep(runs, digest="a", protocol="crossval", epochs=40, **more):
    study = study_record(["gru"], ["edaic"], [], 10, 50, epochs, protocol, {})
    study.corpora["edaic"].digest = digest
    return replace(load_results(runs), study=study, design=Design("validation"), **more)


def test_parts_that_overlap_give_each_run_once():
    joined = load_results(sweep(RUNS[:16]), sweep(RUNS[8:]))
    assert_holds(joined)
    assert joined.selection == "validation"
    with_table = load_results(sweep(RUNS[:16]), RUNS[16:])
    assert_holds(with_table)
    assert with_table.selection == "unknown"


def test_a_loss_keeps_its_direction():
    losses = RUNS.rename(columns={"accuracy": "cost"})
    parts = [load_results(rows, higher_is_better=False) for rows in (losses[:9], losses[9:])]
    assert not load_results(parts).higher_is_better


def test_unlike_studies_are_not_joined():
    splits = pd.DataFrame({"corpus": "edaic", "speaker": ["a", "b"], "split": "0"})
    first = sweep(RUNS[:16], splits=splits.assign(role=["train", "test"]))
    for other, cause in (
        (sweep(RUNS[16:], digest="b"), "the speakers of edaic"),
        (sweep(RUNS[16:], epochs=5), "how gru was trained"),
        (sweep(RUNS[16:], protocol="paper"), "the protocol"),
        (sweep(RUNS[16:], splits=splits.assign(role=["test", "train"])), "split 0 of edaic"),
        (RUNS[16:].drop(columns="dataset"), "names the corpus"),
    ):
        with pytest.raises(InputError, match=cause):
            load_results(first, other)
