"""The words that tables of results use. Names are folded: lower case, letters and digits only."""

import re
from itertools import pairwise

from depool_stats.results.schema import METRICS
from depool_stats.tabular.columns import fold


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
    "speaker": [*_named("speaker", "participant", "subject", "patient"), "spk", "spkid"],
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
ROLES = {**KEY_ALIASES, **RUN_ALIASES, **PREDICTION_ALIASES}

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
    },
}
SUMMARIES = {
    *("mean", "average", "avg", "median", "std", "stdev", "stddev", "sd", "se", "sem", "variance"),
    *("standarddeviation", "min", "max", "sum", "total", "grandtotal", "overall", "all", "count"),
    *("summary", "meanrank", "avgrank", "averagerank", "rank", "wins", "subtotal", "totals"),
}
DEMO_CORPORA = ["synthetic-clinic", "synthetic-phone"]
PROGRESS = {"epoch", "step", "globalstep", "trainerglobalstep"}
BOOKKEEPING = {
    *PROGRESS,
    *("id", "index", "n", "notes", "note", "comment", "comments", "user", "tags", "sweep", "cause"),
    *("created", "date", "timestamp", "starttime", "endtime", "runtime", "duration", "time"),
    *("bestepoch", "epochs", "trainspeakers", "testspeakers", "collapsedheldout", "testshare"),
}

_METRIC_ALIASES = {
    "accuracy": ["acc", "top1", "top1accuracy", "top1acc"],
    "balanced_accuracy": ["balancedacc", "balacc", "bacc", "uar", "unweightedaveragerecall"],
    "f1": ["fmeasure", "binaryf1"],
    "auc": ["rocauc", "aucroc", "auroc"],
    "sensitivity": ["sens", "tpr", "truepositiverate"],
    "specificity": ["spec", "tnr", "truenegativerate"],
}
_CANONICAL = {
    alias + end: metric
    for metric in METRICS
    for alias in (fold(metric), *_METRIC_ALIASES.get(metric, []))
    for end in ("", "score")
}
_SHARES = {*_CANONICAL, "precision", "recall", "ppv", "npv", "auprc", "iou", "miou", "dice"}
_ERROR_RATES = {"error", "errors", "err", "wer", "cer", "eer", "der", "fpr", "fnr"}
_ERROR_RATES |= {"falsepositive", "falsenegative", "falsealarm", "missrate"}
_LOSSES = {
    *_ERROR_RATES,
    *("loss", "logloss", "mae", "mse", "rmse", "rmsle", "mape", "smape", "nll", "brier", "ece"),
    *("crossentropy", "perplexity", "ppl", "fid", "regret", "rank", "misclassification"),
    *("dcf", "mindcf", "distance", "divergence", "deviance", "crps", "mase", "medae", "bce", "kl"),
    *("cost", "latency", "duration", "runtime", "time"),
}
_SCORES = {"score", "result", "value", "metric", "performance", "mcc", "kappa", "r2", "ccc", "bleu"}
_TRACKER_PREFIX = re.compile(
    r"^(?:params?|parameters?|metrics?|config|summary|hparams|args|tags)(?:\.|/|: ?)(?=.)", re.I
)
KNOWN = {*_CANONICAL, *_SCORES, *ROLES, *(name for names in ROLES.values() for name in names)}


def bare(name: str) -> str:
    """Without the prefix that MLflow or Weights & Biases adds."""
    return _TRACKER_PREFIX.sub("", name)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold())


def is_summary(name: str) -> bool:
    parts = set(words(name)) - {"of", "over", "across", "seeds", "folds", "runs", "datasets"}
    return fold(name) in SUMMARIES or (bool(parts) and parts <= SUMMARIES)


def canonical_metric(name: str) -> str | None:
    """The benchmark's name for a metric on the test set: `test/acc` is `accuracy`."""
    if sounds_like_loss(name):
        return None
    return _CANONICAL.get(
        "".join(w for w in words(bare(name)) if w not in ("test", "pct", "percent"))
    )


def _terms(name: str) -> set[str]:
    parts = words(bare(name))
    return {*parts, *map("".join, pairwise(parts)), "".join(parts)}


def sounds_like_loss(name: str) -> bool:
    terms = _terms(name)
    if "↑" in name or "↓" in name or re.match(r"1(00)? ?[-−] ?\w", name):
        return "↑" not in name
    if terms & {"neg", "negative", "negated"} and not terms & {"false"}:
        return "likelihood" in terms
    return bool(terms & _LOSSES) or any(term.endswith(("loss", "error")) for term in terms)


def is_share(name: str) -> bool:
    """Whether the metric lies between 0 and 1, or between 0 and 100 as a percentage."""
    return bool(_terms(name) & _SHARES) and not _terms(name) & {"loss", "epoch", "step", "rank"}


def may_be_percentage(name: str) -> bool:
    return not sounds_like_loss(name) or bool(_terms(name) & _ERROR_RATES)


def is_metric(name: str) -> bool:
    if fold(bare(name)) in BOOKKEEPING or _terms(name) & {"time", "weight", "fn", "function"}:
        return False
    return is_share(name) or sounds_like_loss(name) or bool(_terms(name) & (_LOSSES | _SCORES))
