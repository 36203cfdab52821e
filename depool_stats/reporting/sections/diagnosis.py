"""Why runs collapsed, when it began, and whether routing is to blame."""

import pandas as pd

from depool_stats.reporting import charts, tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Points, Section, Table
from depool_stats.stats.diagnostics.causes import Diagnosis
from depool_stats.stats.diagnostics.routing import Routing
from depool_stats.text import counted, listed, percent

TITLE = "Why runs collapse"
_NAMES = {
    "constant": "constant output",
    "threshold": "threshold off",
    "epoch": "bad epoch",
    "small_fold": "small test fold",
    "no_signal": "no clear signal",
}
_MEANINGS = {
    "constant": "the output was nearly constant",
    "threshold": "the model ordered speakers well but its threshold was off",
    "epoch": "the model worked in other epochs but a bad one was chosen",
    "small_fold": "a working model met a small test fold",
    "no_signal": "the scores varied but did not clearly order the speakers",
}


def section(found: Analysis) -> Section | Omission:
    diagnosis = found.diagnosis
    if diagnosis is None:
        return Omission(TITLE, found.reasons["diagnosis"])
    if diagnosis.runs.empty:
        return Omission(TITLE, "No run collapsed.")
    points = [*_each_cause(diagnosis), *_faint(diagnosis), *_timing(diagnosis)]
    blocks: list[Block] = [Points(points)]
    if diagnosis.onset["epoch"].nunique() > 1:
        blocks += _onset(found, diagnosis)
    blocks.append(_causes(diagnosis.causes))
    if found.routing is not None:
        blocks.append(_routing_sentences(found.routing))
        blocks += [_routing(found.routing.table)] if len(found.routing.table) else []
    blocks += [_traces(diagnosis.traces)] if len(diagnosis.traces) else []
    blocks.append(_runs(found, diagnosis.runs))
    return Section("diagnosis", TITLE, blocks)


def main_cause(diagnosis: Diagnosis) -> str:
    """To follow a sentence that counts the collapsed runs."""
    counts = diagnosis.runs["cause"].value_counts()
    share = f"{counts.iloc[0]:,}" if len(counts) > 1 else "all"
    runs = f"{share} of those runs" if counts.sum() > 1 else "that run"
    return f"In {runs}, {_MEANINGS[counts.index[0]]}."


def _each_cause(diagnosis: Diagnosis) -> list[str]:
    counts = diagnosis.runs["cause"].value_counts()
    total = counted(counts.sum(), "collapsed run")
    return [f"In {count:,} of {total}, {_MEANINGS[cause]}." for cause, count in counts.items()]


def _faint(diagnosis: Diagnosis) -> list[str]:
    flat = diagnosis.runs[diagnosis.runs["cause"] == "constant"]
    ordered = flat[flat["orders"] == 1]
    if ordered.empty:
        return []
    return [
        f"In {len(ordered):,} of the {len(flat):,} with a nearly constant output, the tiny "
        "differences that remain still order the speakers: the signal gets through, but faintly."
    ]


def _timing(diagnosis: Diagnosis) -> list[str]:
    traced = diagnosis.runs.dropna(subset="onset")
    if traced.empty or diagnosis.onset["epoch"].nunique() < 2:
        return []
    never, first = traced["ever_left"].eq(False).sum(), traced["onset"].eq(1).sum()
    counts = {
        "collapsed in every epoch": never,
        "started collapsed and left that state only after the chosen epoch": first - never,
        "collapsed after giving both answers earlier": len(traced) - first,
    }
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    return [f"Over training: {'; '.join(parts)}."]


def _onset(found: Analysis, diagnosis: Diagnosis) -> list[Figure]:
    worst = diagnosis.causes.nlargest(charts.MOST_CURVES, "collapsed")["architecture"]
    names = [name for name in found.levels("architecture") if name in set(worst)]
    whole = len(names) == len(diagnosis.causes)
    cut = "" if whole else " Only the architectures with most collapses are shown."
    rows = {name: diagnosis.onset[diagnosis.onset["architecture"] == name] for name in names}
    rate = {name: part[["epoch", "collapsed"]].to_numpy(float) for name, part in rows.items()}
    spreads = {name: part[["epoch", "spread"]].to_numpy(float) for name, part in rows.items()}
    onset = Figure(
        "onset",
        f"The share of all runs that would count as collapsed if stopped at each epoch.{cut}",
        lambda: charts.curves(
            rate, "When collapse sets in", "Epoch", "Runs collapsed", shares=True
        ),
    )
    titles = "Spread of the scores", "Epoch", "Standard deviation"
    spread = Figure(
        "spread",
        "How far apart a run's probabilities for its held-out speakers lie: the mean standard "
        f"deviation. At zero the output is constant.{cut}",
        lambda: charts.curves(spreads, *titles, including=(0, 0.05)),
    )
    return [onset, spread]


def _causes(rows: pd.DataFrame) -> Table:
    names = {"collapsed": "collapsed", **_NAMES, "diverged": "diverged, counted apart"}
    values = {
        name.capitalize(): tables.column(rows[column], tables.whole)
        for column, name in names.items()
        if rows[column].any()
    }
    caption = "Collapsed runs by cause. A cause is given by fixed rules, and is not a test."
    return tables.build("causes", caption, rows, rows[["architecture"]], values)


def _routing_sentences(routing: Routing) -> str:
    texts = {
        "consistent": "For {} the traces fit that: routing stood still in most collapsed runs, and "
        "moved in most that worked. That does not prove it the cause.",
        "moved": "For {} the traces do not support it: routing moved in at least half of the "
        "collapsed runs.",
        "not specific": "For {} the traces do not support it: routing stood still in collapsed "
        "runs, but also in many that worked.",
        "no comparison": "For {} routing did stand still in most collapsed runs, but too few runs "
        "worked to show whether that matters.",
        "too few": "For {} too few runs collapsed to tell.",
    }
    parts = ["The DEPOOL paper guessed that under-trained attention or clustering is to blame."]
    groups = routing.table.groupby("answer", sort=False)["architecture"]
    parts += [texts[answer].format(listed(list(names))) for answer, names in groups]
    if routing.plain_runs:
        count = f"{routing.plain_collapsed:,} of {routing.plain_runs:,} runs"
        beyond = ", which it cannot explain" if routing.plain_collapsed else ""
        parts.append(f"Architectures with no traced routing collapsed in {count}{beyond}.")
    return " ".join(parts)


def _routing(rows: pd.DataFrame) -> Table:
    values = {
        "Still, if collapsed": tables.out_of(rows["collapsed_still"], rows["collapsed"]),
        "Still, if working": tables.out_of(rows["working_still"], rows["working"]),
        "Entropy, collapsed": tables.column(rows["collapsed_entropy"], tables.two_places),
        "Entropy, working": tables.column(rows["working_entropy"], tables.two_places),
    }
    caption = (
        "Runs whose routing stood still throughout training, and the median entropy of attention "
        "or cluster use at the last epoch (1 is uniform). Variants count with their base."
    )
    return tables.build("routing", caption, rows, rows[["architecture"]], values)


def _traces(rows: pd.DataFrame) -> Table:
    values = {
        "Runs": tables.column(rows["runs"], tables.whole),
        "Training loss": tables.column(rows["train_loss"]),
        "Spread": tables.column(rows["spread"], tables.significant),
        "Gradient norm": tables.column(rows["gradient_norm"], tables.significant),
        "Dead units": tables.column(rows["dead_units"], percent),
    }
    caption = "Median traces at the last epoch, for collapsed runs and the others."
    labels = rows[["architecture", "outcome"]]
    return tables.build("traces", caption, rows, labels, values, folded=True)


def _runs(found: Analysis, rows: pd.DataFrame) -> Table:
    repeat = "seed" if "seed" in rows else "split"
    labels = rows.filter([*found.varying("corpus", "backbone"), "architecture", repeat])
    values = {
        "Epoch": tables.column(rows["epoch"], tables.whole),
        "Since epoch": tables.column(rows["onset"], tables.whole),
        "Spread": tables.column(rows["spread"], tables.significant),
        "AUC": tables.column(rows["auc"], tables.two_places),
        "Working epochs": tables.column(rows["working_epochs"], percent),
        "Validation score": tables.column(rows["validation_balanced_accuracy"], tables.two_places),
    }
    caption = (
        "Each collapsed run, with its cause and evidence. Spread and AUC are over its held-out "
        "speakers; the validation score is balanced accuracy."
    )
    labels = labels.assign(cause=rows["cause"].map(_NAMES))
    return tables.build("collapsed-runs", caption, rows, labels, values, folded=True)
