"""The words that tables of results use. Names are folded: lower case, letters and digits only."""

import re
from collections.abc import Collection
from functools import lru_cache

import pandas as pd

from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.names import exact_metric, metric_family
from depool_stats.tabular import people
from depool_stats.tabular.columns import fold, named_column, words


def _named(*stems: str) -> list[str]:
    return [stem + end for stem in stems for end in ("", "name", "id", "type")]


def _numbered(*stems: str) -> list[str]:
    return [
        stem + end for stem in stems for end in ("", "id", "no", "num", "number", "idx", "index")
    ]


KEY_ALIASES = {
    "corpus": _named(
        "corpus", "dataset", "task", "data", "benchmark", "database", "problem", "env"
    ),
    "backbone": _named("backbone", "encoder", "upstream", "features", "embedding", "frontend"),
    "architecture": _named(
        *("architecture", "arch", "model", "method", "system", "classifier", "algorithm", "algo"),
        *("framework", "pooling", "pooler", "approach", "learner", "estimator", "network"),
    ),
    "seed": ["randomseed", "randomstate", "trainingseed", *_numbered("seed")],
    "split": _numbered(
        "split", "fold", "cvfold", "kfold", "testfold", "cvsplit", "outerfold", "cv"
    ),
}
# These stand for the seed where nothing else does.
REPLICATE_ALIASES = _numbered("run", "iteration", "trial", "replicate", "replication")
REPEAT_ALIASES = _numbered("repeat", "repetition", "rep")
RUN_ALIASES = {
    "collapsed": ["collapse", "iscollapsed"],
    "status": ["state"],
    "selection": [],
}
PREDICTION_ALIASES = {
    "speaker": [*people.SPEAKER_NAMES, "patient", "speakername", "participantname", "subjectname"],
    "label": [
        *("ytrue", "y", "true", "truth", "target", "truelabel", "groundtruth", "gold", "actual"),
        *("labels", "diagnosis", "depressed"),
    ],
    "probability": [
        *("prob", "proba", "p", "yprob", "yproba", "yscore", "score", "predprob", "logit"),
        *("predictedprobability", "prob1", "p1", "probpositive", "probdepressed", "pdepressed"),
    ],
    "prediction": ["pred", "ypred", "yhat", "predicted", "predictedlabel", "predlabel"],
    "threshold": [],
}
ROLES = {**KEY_ALIASES, **RUN_ALIASES, **PREDICTION_ALIASES, "group": []}
SPEAKER_NAMES = set(PREDICTION_ALIASES["speaker"])
SESSIONS = {*_numbered("session", "visit", "recording", "interview", "utterance"), "id"}
_ITEMS = {
    *SPEAKER_NAMES,
    *_numbered("item", "sample", "example", "question", "utterance", "utt", "sentence", "doc"),
    *_numbered("image", "clip", "segment", "recording", "query"),
}
RUN_IDS = {"runid", "id", "run", "runname", "name", "number", "trial", "trialid"}

PART_COLUMNS = {
    *("split", "set", "subset", "partition", "phase", "stage", "part", "role", "mode"),
    *("dataset", "data", "datasplit", "evalset", "fold", "corpus"),
}
PARTS = {
    "test": {"test", "testing", "heldout", "holdout"},
    "other": {"train", "training", "val", "valid", "validation", "dev", "devel", "development"},
}
STATUSES = {
    "ok": {
        *("", "ok", "finished", "done", "complete", "completed"),
        *("success", "successful", "succeeded"),
    },
    "diverged": {"diverged"},
    "failed": {
        *("failed", "fail", "failure", "crashed", "crash", "killed", "error", "timeout", "oom"),
        *("running", "scheduled", "pending", "preempted", "cancelled", "canceled", "dnf"),
        *("pruned", "waiting"),
    },
}
# The statistic that pandas computes for each word of a summary.
STATISTICS = {
    **dict.fromkeys(["mean", "average", "avg", "all"], "mean"),
    **dict.fromkeys(["std", "stdev", "stddev", "sd"], "std"),
    **dict.fromkeys(["se", "sem", "stderr"], "sem"),
    **{"min": "min", "minimum": "min", "worst": "min"},
    **{"max": "max", "maximum": "max", "best": "max"},
    **{"median": "median", "sum": "sum", "variance": "var"},
}
SUMMARIES = {
    *STATISTICS,
    *("standarddeviation", "standarderror", "total", "grandtotal", "overall", "count", "summary"),
    *("meanrank", "avgrank", "averagerank", "rank", "wins", "subtotal", "totals", "range", "iqr"),
    *("diff", "difference", "pvalue"),
}
_SUMMARIES_OF_RUNS = {"highest", "lowest", "ci", "95ci", "var"}
POOLINGS = ("mean", "max")  # architectures that bear a summary's name
DEMO_CORPORA = ["synthetic-clinic", "synthetic-phone"]
_PROGRESS = {
    *_numbered("epoch", "step", "iteration", "iter", "round", "checkpoint", "timestep", "episode"),
    *("globalstep", "trainerglobalstep", "trainingstep", "trainingiteration", "generation"),
    *("steps", "timesteps", "totaltimesteps", "trainepoch", "trainglobalstep", "currentepoch"),
    *("trainstep", "numsteps", "update", "updates", "numupdates", "iterations"),
}
BOOKKEEPING = {
    *_PROGRESS,
    *("id", "index", "n", "notes", "note", "comment", "comments", "user", "tags", "sweep", "cause"),
    *("created", "date", "timestamp", "starttime", "endtime", "runtime", "duration", "time"),
    *("bestepoch", "epochs", "trainspeakers", "testspeakers", "collapsedheldout", "testshare"),
    *("fittime", "scoretime", "traintime", "walltime", "number", "totalflos"),
}
_NO_SCORES = {"time", "runtime", "seconds", "second", "size", "n", "num", "weight", "fn", "unused"}
_NO_SCORES |= {"function", "std", "sd", "sem", "stderr"}
_SETTING = re.compile(
    r"(params?|parameters?|config|hparams|args)[._/:]|(lr|learning.?rate|weight.?decay|dropout)\b",
    re.IGNORECASE,
)
_GENERAL = {"score", "result", "value", "metric", "performance"}
_UNDIRECTED = {"rank", "cost", "latency", "distance", "divergence", "regret", "mase", "rmsle"}
_TRACKER_PREFIX = re.compile(
    r"^(?:(?:params?|parameters?|metrics?|config|summary|hparams|args|tags)(?:\.|/|: ?)|params?_)"
    r"(?=.)",
    re.IGNORECASE,
)
KNOWN = {*map(fold, METRICS), "acc", *_GENERAL, *ROLES, *(n for ns in ROLES.values() for n in ns)}


def bare(name: str) -> str:
    """Without the prefix that MLflow, Weights & Biases, Optuna or `GridSearchCV` adds."""
    return _TRACKER_PREFIX.sub("", name)


def plain_name(column: str) -> str:
    """The column's name as the lists here spell it."""
    return fold(bare(column).removesuffix(" (unused)"))


def column_meant(columns: Collection[str], name: str) -> str | None:
    """`named_column`, with or without a tracker's prefix."""
    plain = [column for column in columns if fold(bare(column)) == fold(name)]
    return named_column(columns, name) or (plain[0] if len(plain) == 1 else None)


def is_summary(name: str) -> bool:
    parts = set(words(name)) - {"of", "over", "across", "seeds", "folds", "runs", "datasets"}
    return fold(name) in SUMMARIES or (bool(parts) and parts <= SUMMARIES)


def may_sum_up(system: str) -> bool:
    return is_summary(system) or bool(STATISTICS.keys() & words(system)[-1:])


def is_summary_row(label: str) -> bool:
    """More words mark a summary under the runs than can be denied to a system."""
    return is_summary(label) or fold(label) in _SUMMARIES_OF_RUNS or label in ("25%", "50%", "75%")


def is_progress(name: str) -> bool:
    return fold(bare(name)) in _PROGRESS


def is_item(name: str) -> bool:
    return plain_name(name) in _ITEMS


def is_setting(name: str) -> bool:
    return bool(_SETTING.match(name))


def is_general(name: str) -> bool:
    """Whether the name says that there are scores, and not of what."""
    return bool(_GENERAL.intersection(words(name)[-1:])) and metric_family(name) in (None, "score")


def sounds_like_label(name: str) -> bool:
    return bool({"label", "class", "dx", *ROLES["label"]}.intersection(words(name)))


def may_be_factor(column: pd.Series) -> bool:
    """Fractions that never recur were measured, unless their name is a setting's."""
    measured = column.dtype.kind == "f" and column.is_unique and (column % 1).any()
    return is_setting(str(column.name)) or not measured


def canonical_metric(name: str) -> str | None:
    """The benchmark's name for a metric on the test set: `test/acc` is `accuracy`."""
    found = exact_metric(
        "".join(w for w in words(bare(name)) if w not in ("test", "pct", "percent"))
    )
    return found if found in METRICS and "↓" not in name else None


@lru_cache(maxsize=4096)
def is_no_score(name: str) -> bool:
    """Times, sizes, settings and spreads are ranked only if they are asked for."""
    terms = words(bare(name))
    return "".join(terms) in BOOKKEEPING or is_setting(name) or bool(_NO_SCORES.intersection(terms))


@lru_cache(maxsize=4096)
def is_metric(name: str) -> bool:
    """Whether a column is named after a score, not a system. This says nothing of its direction."""
    terms = words(bare(name))
    named = any(exact_metric(term) or term.endswith(("loss", "error")) for term in terms)
    named = named or bool(metric_family(name) or {*_GENERAL, *_UNDIRECTED}.intersection(terms))
    return named and not is_no_score(name)
