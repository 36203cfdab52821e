"""Why each collapsed run collapsed, and when it began.

A cause is a description by fixed rules, not a test; each comes with the numbers behind it.
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import logit

from depool_stats.errors import InputError
from depool_stats.metrics.scoring import Predictions
from depool_stats.results.bundle import Results
from depool_stats.results.schema import RUN_KEY

Cause = Literal["constant", "threshold", "epoch", "small_fold", "no_signal"]
CAUSES: tuple[Cause, ...] = get_args(Cause)

WORKING_BALANCED_ACCURACY = 0.6
WORKING_AUC = 0.7
WORKING_EPOCH_SHARE = 0.25
PLAUSIBLE_CHANCE = 0.05
FLAT_SPREAD = 0.005
# The same spread near a probability of one half. Logits still tell saturated speakers apart.
FLAT_LOGIT_SPREAD = 4 * FLAT_SPREAD

_EVIDENCE = ["spread", "auc", "orders", "validation_balanced_accuracy", "chance", "test_speakers"]
_TRACE_EVIDENCE = ["working_epochs", "onset", "ever_left", "dead_units", "gradient_norm"]


@dataclass(frozen=True)
class Diagnosis:
    """`runs` has a row for each collapsed run: its key, `cause` and the evidence.

    `causes` counts them by architecture, with diverged runs apart. `onset` is the share of runs
    collapsed at each epoch. `traces` sets collapsed runs beside the others at the last epoch.
    """

    runs: pd.DataFrame
    causes: pd.DataFrame
    onset: pd.DataFrame
    traces: pd.DataFrame


def diagnose(results: Results) -> Diagnosis:
    """Give each collapsed run a cause. Needs predictions; uses epochs where there are any."""
    if results.predictions is None or "collapsed" not in results.runs:
        raise InputError("It needs each speaker's predicted probability.")
    if results.predictions["probability"].dropna().isin([0, 1]).all():
        raise InputError("It needs each speaker's predicted probability, not only the answer.")
    key = [name for name in RUN_KEY if name in results.runs and name in results.predictions]
    runs, epochs = results.runs, results.epochs
    collapsed = runs.loc[runs["collapsed"].eq(1).fillna(False), runs.columns.isin([*key, "epoch"])]
    found = _speaker_evidence(results, collapsed, key)
    if epochs is not None and len(found):
        found = found.merge(_trace_evidence(epochs, collapsed, key), on=key, how="left")
    measures = [*_EVIDENCE, *_TRACE_EVIDENCE]
    found = found.reindex(columns=[*key, "epoch", "logit_spread", *measures])
    found["cause"] = _causes(found)
    return Diagnosis(
        runs=found.reindex(columns=[*key, "cause", "epoch", *measures]),
        causes=_count(runs, found),
        onset=_onset(epochs),
        traces=_last_traces(runs, epochs, key),
    )


def _speaker_evidence(results: Results, collapsed: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """`collapsed` with evidence from each run's validation and test speakers at its epoch."""
    from scipy.stats import hypergeom

    parts = [(results.predictions, True), (results.validation_predictions, False)]
    rows = pd.concat([part.assign(tested=tested) for part, tested in parts if part is not None])
    rows = rows.merge(collapsed[key], on=key).astype({"probability": float})
    if rows.empty:
        return collapsed.head(0)
    run = rows.groupby(key, sort=False, dropna=False).ngroup().to_numpy()
    first = np.unique(run, return_index=True)[1]  # a test speaker, since those come first
    tested = rows["tested"].to_numpy()
    held_out = Predictions.of_table(rows, run, len(first))
    validation = Predictions.of_table(rows[~tested], run[~tested], len(first))

    auc, speakers = held_out.scores(["auc"])["auc"], np.bincount(run)
    pairs = held_out.class_sizes.prod(axis=1).clip(min=1)
    chance_auc = 0.5 + 1.645 * np.sqrt((speakers + 1) / (12 * pairs))  # Mann-Whitney, 5%
    test_speakers = np.bincount(run, tested)
    other_answers = np.bincount(run, held_out.called != held_out.called[first][run])
    # Were the held-out speakers dealt out again, how often would the test fold get none of these?
    chance = hypergeom.pmf(0, speakers, other_answers, test_speakers)
    logits = logit(rows["probability"].clip(1e-30, 1 - 1e-7))
    validated = validation.scores(["balanced_accuracy"])["balanced_accuracy"]
    evidence = {
        "spread": rows["probability"].groupby(run).std(ddof=0),
        "logit_spread": logits.groupby(run).std(ddof=0),
        "auc": auc,
        "orders": auc >= np.maximum(WORKING_AUC, chance_auc),
        "validation_balanced_accuracy": validated,
        "chance": np.where(other_answers > 0, chance, np.nan),
        "test_speakers": test_speakers,
    }
    keys = rows[key].iloc[first].reset_index(drop=True)
    return collapsed.merge(keys.join(pd.DataFrame(evidence, dtype=float)), on=key)


def _trace_evidence(epochs: pd.DataFrame, collapsed: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """A row for each collapsed run, with evidence from all of its epochs."""
    traces = epochs.merge(collapsed.rename(columns={"epoch": "chosen"}), on=key)
    both_answers = traces["test_collapsed"].eq(0).fillna(False)
    working = traces["test_balanced_accuracy"].ge(WORKING_BALANCED_ACCURACY).fillna(False)
    at_chosen = traces["epoch"] == traces["chosen"]
    traces = traces.assign(
        working_epochs=working & traces["test_auc"].ge(WORKING_AUC).fillna(False),
        # The first epoch of the unbroken collapsed stretch that holds the chosen one.
        onset=traces["epoch"].where(both_answers & (traces["epoch"] < traces["chosen"]), 0) + 1,
        ever_left=both_answers,
        dead_units=traces["dead_units"].where(at_chosen),
        gradient_norm=traces["gradient_norm"].where(at_chosen),
    )
    summaries = dict.fromkeys(_TRACE_EVIDENCE, "max") | {"working_epochs": "mean"}
    return traces.groupby(key).agg(summaries).reset_index()


def _causes(evidence: pd.DataFrame) -> np.ndarray:
    """Each run's cause: the first rule that its row of evidence fits."""
    orders = evidence["orders"] == 1
    flat = evidence["logit_spread"] < FLAT_LOGIT_SPREAD
    rules: dict[Cause, pd.Series] = {
        "small_fold": (
            orders
            & ~flat
            & (evidence["validation_balanced_accuracy"] >= WORKING_BALANCED_ACCURACY)
            & (evidence["chance"] >= PLAUSIBLE_CHANCE)
        ),
        "epoch": evidence["working_epochs"].astype(float) >= WORKING_EPOCH_SHARE,
        # Even an untrained network may order speakers, so order alone does not make it work.
        "constant": flat | ((evidence["spread"] < FLAT_SPREAD) & ~orders),
        "threshold": orders,
    }
    return np.select(list(rules.values()), list(rules), default="no_signal")


def _count(runs: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """A row for each architecture: its collapsed runs by cause, and those that diverged."""
    counts = pd.DataFrame(index=pd.Index(runs["architecture"].unique(), name="architecture"))
    for cause in CAUSES:
        counts[cause] = found.loc[found["cause"] == cause, "architecture"].value_counts()
    counts["collapsed"] = counts.sum(axis=1)
    status = runs.get("status", pd.Series("ok", index=runs.index))
    counts["diverged"] = runs.loc[status == "diverged", "architecture"].value_counts()
    return counts.fillna(0).astype(int).reset_index()


def _onset(epochs: pd.DataFrame | None) -> pd.DataFrame:
    if epochs is None:
        return pd.DataFrame(columns=["architecture", "epoch", "collapsed", "runs", "spread"])
    by_epoch = epochs.groupby(["architecture", "epoch"], sort=False)
    return by_epoch.agg(
        collapsed=("test_collapsed", "mean"),
        runs=("test_collapsed", "count"),
        spread=("spread", "mean"),
    ).reset_index()


def _last_traces(runs: pd.DataFrame, epochs: pd.DataFrame | None, key: list[str]) -> pd.DataFrame:
    if epochs is None:
        return pd.DataFrame()
    known = runs.loc[runs["collapsed"].notna(), [*key, "collapsed"]]
    last = known.merge(epochs.sort_values("epoch").drop_duplicates(key, keep="last"), on=key)
    last["outcome"] = np.where(last["collapsed"] == 1, "collapsed", "others")
    groups = last.groupby(["architecture", "outcome"])
    medians = groups[["train_loss", "spread", "gradient_norm", "dead_units"]].median()
    return medians.assign(runs=groups.size()).reset_index()
