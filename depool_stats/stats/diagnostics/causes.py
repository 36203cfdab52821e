"""Why each collapsed run collapsed, and when it began.

A cause is a description by fixed rules, not a test; each comes with the numbers behind it.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import logit

from depool_stats.errors import InputError
from depool_stats.metrics.scoring import DEFAULT_THRESHOLD, score
from depool_stats.results.bundle import Results
from depool_stats.results.schema import RUN_KEY

Cause = Literal["constant", "threshold", "epoch", "small_fold", "no_signal"]
CAUSES: tuple[Cause, ...] = ("constant", "threshold", "epoch", "small_fold", "no_signal")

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
    found = found.reindex(columns=list(dict.fromkeys([*found, *_TRACE_EVIDENCE])))
    found["cause"] = _causes(found)
    return Diagnosis(
        runs=found.reindex(columns=[*key, "cause", "epoch", *_EVIDENCE, *_TRACE_EVIDENCE]),
        causes=_count(runs, found),
        onset=_onset(epochs),
        traces=_last_traces(runs, epochs, key),
    )


def _speaker_evidence(results: Results, collapsed: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    parts = [(results.predictions, True), (results.validation_predictions, False)]
    held_out = pd.concat([part.assign(tests=tests) for part, tests in parts if part is not None])
    held_out = held_out.merge(collapsed[key], on=key)
    if "threshold" not in held_out:
        held_out["threshold"] = DEFAULT_THRESHOLD
    columns = [
        held_out[name].to_numpy(float) for name in ("label", "probability", "threshold", "tests")
    ]
    groups = held_out.groupby(key, sort=False, observed=True, dropna=False)
    number = groups.ngroup().to_numpy()
    order = np.argsort(number, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(number[order])) + 1) if len(order) else []
    evidence = pd.DataFrame(
        [_one_run(*(column[rows] for column in columns)) for rows in members],
        columns=[*_EVIDENCE, "logit_spread"],
        dtype=float,
    )
    keys = held_out[key].iloc[[rows[0] for rows in members]].reset_index(drop=True)
    return collapsed.merge(keys.join(evidence), on=key)


def _one_run(
    labels: np.ndarray, probabilities: np.ndarray, thresholds: np.ndarray, tests: np.ndarray
) -> dict[str, float]:
    """Evidence from the validation and test speakers at the chosen epoch."""
    tested, positive = tests == 1, labels == 1
    auc = float(score(labels, probabilities, names=["auc"])["auc"])
    pairs = max(positive.sum() * (~positive).sum(), 1)
    chance_auc = 0.5 + 1.645 * np.sqrt((len(labels) + 1) / (12 * pairs))  # Mann-Whitney, 5%
    called = probabilities > thresholds
    other_side = int((called != called[tested][0]).sum())
    # Were the held-out speakers dealt out again, how often would the test fold get none of these?
    dealt = np.arange(other_side)
    chance = np.prod(((~tested).sum() - dealt) / (len(labels) - dealt))
    validation = score(
        labels[~tested], probabilities[~tested], thresholds[0], ["balanced_accuracy"]
    )
    return {
        "spread": probabilities.std(),
        "logit_spread": logit(probabilities.clip(1e-30, 1 - 1e-7)).std(),
        "auc": auc,
        "orders": auc >= max(WORKING_AUC, chance_auc),
        "validation_balanced_accuracy": float(validation["balanced_accuracy"]),
        "chance": float(chance) if other_side else np.nan,
        "test_speakers": tested.sum(),
    }


def _trace_evidence(epochs: pd.DataFrame, collapsed: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    traces = epochs.merge(collapsed.rename(columns={"epoch": "chosen"}), on=key)
    standing = traces["test_collapsed"].eq(0).fillna(False)
    working = traces["test_balanced_accuracy"].ge(WORKING_BALANCED_ACCURACY).fillna(False)
    at_chosen = traces["epoch"] == traces["chosen"]
    traces = traces.assign(
        working_epochs=working & traces["test_auc"].ge(WORKING_AUC).fillna(False),
        # The first epoch of the unbroken collapsed stretch that holds the chosen one.
        onset=traces["epoch"].where(standing & (traces["epoch"] < traces["chosen"]), 0) + 1,
        ever_left=standing,
        dead_units=traces["dead_units"].where(at_chosen),
        gradient_norm=traces["gradient_norm"].where(at_chosen),
    )
    summaries = dict.fromkeys(_TRACE_EVIDENCE, "max") | {"working_epochs": "mean"}
    return traces.groupby(key, observed=True).agg(summaries).reset_index()


def _causes(evidence: pd.DataFrame) -> np.ndarray:
    """The first rule that fits."""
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
    names = pd.Index(runs["architecture"].unique(), name="architecture")
    counts = pd.DataFrame(index=names)
    for cause in CAUSES:
        counts[cause] = found.loc[found["cause"] == cause, "architecture"].value_counts()
    counts["collapsed"] = counts.sum(axis=1)
    status = runs.get("status", pd.Series("ok", index=runs.index))
    counts["diverged"] = runs.loc[status == "diverged", "architecture"].value_counts()
    return counts.fillna(0).astype(int).reset_index()


def _onset(epochs: pd.DataFrame | None) -> pd.DataFrame:
    if epochs is None:
        return pd.DataFrame(columns=["architecture", "epoch", "collapsed", "runs", "spread"])
    by_epoch = epochs.groupby(["architecture", "epoch"], sort=False, observed=True)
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
    groups = last.groupby(["architecture", "outcome"], observed=True)
    medians = groups[["train_loss", "spread", "gradient_norm", "dead_units"]].median()
    return medians.assign(runs=groups.size()).reset_index()
