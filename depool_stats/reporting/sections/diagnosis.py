"""Why runs collapsed, when it began, and whether routing is to blame."""

import pandas as pd

from depool_stats.reporting import cells, charts
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Paragraph, Section, Table
from depool_stats.stats.diagnosis import CAUSES, Diagnosis
from depool_stats.stats.wording import counted, listed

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
    blocks: list[Block] = [Paragraph(" ".join([causes(diagnosis), *_timing(diagnosis)]))]
    if diagnosis.onset["epoch"].nunique() > 1:
        blocks += _onset(found, diagnosis)
    blocks.append(_causes(diagnosis.causes))
    if found.results.epochs is not None:
        blocks.append(Paragraph(_routing_sentences(diagnosis)))
    blocks += [_routing(diagnosis.routing)] if len(diagnosis.routing) else []
    blocks += [_traces(diagnosis.traces)] if len(diagnosis.traces) else []
    blocks.append(_runs(found, diagnosis.runs))
    return Section("diagnosis", TITLE, blocks)


def causes(diagnosis: Diagnosis, most: int = len(CAUSES)) -> str:
    counts = diagnosis.runs["cause"].value_counts()
    if len(counts) == 1:
        every = "that run" if counts.iloc[0] == 1 else "all of them"
        return f"In {every}, {_MEANINGS[counts.index[0]]}."
    parts = [f"in {count:,}, {_MEANINGS[cause]}" for cause, count in counts.head(most).items()]
    return f"Of the {counts.sum():,} collapsed runs: {'; '.join(parts)}."


def _timing(diagnosis: Diagnosis) -> list[str]:
    traced = diagnosis.runs.dropna(subset="onset")
    if traced.empty or diagnosis.onset["epoch"].nunique() < 2:
        return []
    never, first = traced["ever_left"].eq(False).sum(), traced["onset"].eq(1).sum()
    return [
        f"Collapsed in every epoch: {never}. From the first epoch to the chosen one, but not "
        f"always after it: {first - never}. Collapsed only later: {len(traced) - first}."
    ]


def _onset(found: Analysis, diagnosis: Diagnosis) -> list[Figure]:
    worst = diagnosis.causes.nlargest(charts.MOST_CURVES, "collapsed")["architecture"]
    names = [name for name in found.levels("architecture") if name in set(worst)]
    cut = " Only the architectures with most collapses are shown." * (
        len(names) < len(diagnosis.causes)
    )
    rows = {name: diagnosis.onset[diagnosis.onset["architecture"] == name] for name in names}
    collapsed, spread = (
        {name: part[["epoch", column]].to_numpy(float) for name, part in rows.items()}
        for column in ("collapsed", "spread")
    )
    return [
        Figure(
            "onset",
            f"The share of all runs that would count as collapsed if stopped at each epoch.{cut}",
            lambda: charts.curves(
                collapsed, "When collapse sets in", "Epoch", "Runs collapsed", shares=True
            ),
        ),
        Figure(
            "spread",
            "How far apart a run's probabilities for its held-out speakers lie: the median "
            f"standard deviation. At zero the output is constant.{cut}",
            lambda: charts.curves(spread, "Spread of the scores", "Epoch", "Standard deviation"),
        ),
    ]


def _causes(rows: pd.DataFrame) -> Table:
    names = {"collapsed": "collapsed", **_NAMES, "diverged": "diverged, counted apart"}
    values = {
        name.capitalize(): cells.text(rows[column], cells.whole)
        for column, name in names.items()
        if rows[column].any()
    }
    caption = "Collapsed runs by cause. A cause is given by fixed rules, and is not a test."
    return cells.table("causes", caption, rows, cells.names(rows, ["architecture"]), values)


def _routing_sentences(diagnosis: Diagnosis) -> str:
    texts = {
        "consistent": "For {} the traces fit that: routing stood still in most collapsed runs, and "
        "moved in most others. It does not prove the cause.",
        "moved": "For {} the traces do not support it: routing moved in at least half of the "
        "collapsed runs.",
        "not specific": "For {} the traces do not support it: routing stood still in collapsed "
        "runs, but also in many that worked.",
        "cannot tell": "For {} there are too few collapsed or working runs to tell.",
    }
    parts = ["The DEPOOL paper guessed that under-trained attention or clustering is to blame."]
    groups = diagnosis.routing.groupby("answer", sort=False)["architecture"]
    parts += [texts[answer].format(listed(list(names))) for answer, names in groups]
    if count := diagnosis.collapsed_without_routing:
        parts.append(f"It cannot explain {counted(count, 'collapsed run')} with no routing traced.")
    return " ".join(parts)


def _routing(rows: pd.DataFrame) -> Table:
    values = {
        "Still, collapsed": cells.out_of(rows["collapsed_still"], rows["collapsed"]),
        "Still, others": cells.out_of(rows["others_still"], rows["others"]),
        "Entropy, collapsed": cells.text(rows["collapsed_entropy"], cells.two_places),
        "Entropy, others": cells.text(rows["others_entropy"], cells.two_places),
    }
    caption = (
        "Runs whose routing stood still throughout training, and the median entropy of attention "
        "or cluster use at the last epoch (1 is uniform)."
    )
    return cells.table("routing", caption, rows, cells.names(rows, ["architecture"]), values)


def _traces(rows: pd.DataFrame) -> Table:
    values = {
        "Runs": cells.text(rows["runs"], cells.whole),
        "Training loss": cells.text(rows["train_loss"]),
        "Spread": cells.text(rows["spread"], cells.significant),
        "Gradient norm": cells.text(rows["gradient_norm"], cells.significant),
        "Dead units": cells.text(rows["dead_units"], cells.percent),
    }
    caption = "Median traces at the last epoch, for collapsed runs and the others."
    labels = cells.names(rows, ["architecture", "outcome"])
    return cells.table("traces", caption, rows, labels, values, folded=True)


def _runs(found: Analysis, rows: pd.DataFrame) -> Table:
    keys = [*found.varying("corpus", "backbone"), "architecture", "seed"]
    labels = cells.names(rows, [key for key in keys if key in rows])
    values = {
        "Epoch": cells.text(rows["epoch"], cells.whole),
        "Since epoch": cells.text(rows["onset"], cells.whole),
        "Spread": cells.text(rows["spread"], cells.significant),
        "AUC": cells.text(rows["auc"], cells.two_places),
        "Working epochs": cells.text(rows["working_epochs"], cells.percent),
        "Validation score": cells.text(rows["validation_balanced_accuracy"], cells.two_places),
    }
    caption = (
        "Each collapsed run, with its cause and evidence. Spread and AUC are over its held-out "
        "speakers; the validation score is balanced accuracy."
    )
    labels["Cause"] = rows["cause"].map(_NAMES)
    return cells.table("collapsed-runs", caption, rows, labels, values, folded=True)
