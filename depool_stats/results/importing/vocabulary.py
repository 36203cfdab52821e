"""The words that tables of results use. Names are folded: lower case, letters and digits only."""

import re
from collections.abc import Collection
from functools import lru_cache

import pandas as pd

from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.names import exact_metric, metric_family
from depool_stats.tabular.columns import fold, named_column, words
from depool_stats.tabular.people import SIDES, SPEAKER_NAMES


def _names(listing: str, endings: str = "") -> set[str]:
    """The names in a list parted by spaces, each alone and with each of the endings."""
    return {name + ending for name in listing.split() for ending in ("", *endings.split())}


_NAMED, _NUMBERED = "name id type", "id no num number idx index"
KEY_ALIASES = {
    "corpus": _names("corpus dataset task data benchmark database problem env", _NAMED),
    "backbone": _names("backbone encoder upstream features embedding frontend", _NAMED),
    "architecture": _names(
        "architecture arch model method system classifier algorithm algo framework pooling pooler "
        "approach learner estimator network",
        _NAMED,
    ),
    "seed": _names("seed", _NUMBERED) | _names("randomseed randomstate trainingseed"),
    "split": _names("split fold cvfold kfold testfold cvsplit outerfold cv", _NUMBERED),
}
# These stand for the seed where nothing else does.
REPLICATE_ALIASES = _names("run iteration trial replicate replication", _NUMBERED)
REPEAT_ALIASES = _names("repeat repetition rep", _NUMBERED)
RUN_ALIASES = {
    "collapsed": {"collapsed", "collapse", "iscollapsed"},
    "status": {"status", "state"},
    "selection": {"selection"},
}
PREDICTION_ALIASES = {
    "speaker": {*SPEAKER_NAMES, "patient", "speakername", "participantname", "subjectname"},
    "label": _names(
        "label ytrue y true truth target truelabel groundtruth gold actual labels diagnosis "
        "depressed"
    ),
    "probability": _names(
        "probability prob proba p yprob yproba yscore score predprob logit predictedprobability "
        "prob1 p1 probpositive probdepressed pdepressed"
    ),
    "prediction": _names("prediction pred ypred yhat predicted predictedlabel predlabel"),
    "threshold": {"threshold"},
}
ROLES = {**KEY_ALIASES, **RUN_ALIASES, **PREDICTION_ALIASES, "group": {"group"}}
SESSIONS = _names("session visit recording interview utterance", _NUMBERED)
_ITEMS = ROLES["speaker"] | _names(
    "item sample example question utterance utt sentence doc image clip segment recording query",
    _NUMBERED,
)
_RUN_IDS = _names("runid id run runname name number trial trialid")
PART_COLUMNS = _names(
    "split set subset partition phase stage part role mode dataset data datasplit evalset fold "
    "corpus"
)
PARTS = {*SIDES, "heldout", "holdout"}
TUNING_PARTS = {word for word, side in SIDES.items() if side != "test"}

STATUSES = {
    "ok": _names("ok finished done complete completed success successful succeeded") | {""},
    "diverged": {"diverged"},
    "failed": _names(
        "failed fail failure crashed crash killed error timeout oom running scheduled pending "
        "preempted cancelled canceled dnf pruned waiting"
    ),
}
# The statistic that pandas computes for each word of a summary.
STATISTICS = {
    **dict.fromkeys(["mean", "average", "avg", "all"], "mean"),
    **dict.fromkeys(["std", "stdev", "stddev", "sd"], "std"),
    **dict.fromkeys(["se", "sem", "stderr"], "sem"),
    **dict.fromkeys(["min", "minimum", "worst"], "min"),
    **dict.fromkeys(["max", "maximum", "best"], "max"),
    **{"median": "median", "sum": "sum", "variance": "var"},
}
SUMMARIES = set(STATISTICS) | _names(
    "standarddeviation standarderror total grandtotal overall count summary meanrank avgrank "
    "averagerank rank wins subtotal totals range iqr diff difference pvalue"
)
_SUMMARIES_OF_RUNS = {"highest", "lowest", "ci", "95ci", "var"}
POOLINGS = ("mean", "max")  # architectures that bear a summary's name
DEMO_CORPORA = ["synthetic-clinic", "synthetic-phone"]
_PROGRESS = _names("epoch step iteration iter round checkpoint timestep episode", _NUMBERED)
_PROGRESS |= _names(
    "globalstep trainerglobalstep trainingstep trainingiteration generation steps timesteps "
    "totaltimesteps trainepoch trainglobalstep currentepoch trainstep numsteps update updates "
    "numupdates iterations"
)
BOOKKEEPING = _PROGRESS | _names(
    "id index n notes note comment comments user tags sweep cause created date timestamp "
    "starttime endtime runtime duration time bestepoch epochs trainspeakers testspeakers "
    "collapsedheldout testshare fittime scoretime traintime walltime number totalflos"
)
_NO_SCORES = _names(
    "time runtime seconds second size n num weight fn unused function std sd sem stderr"
)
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
KNOWN = {*map(fold, METRICS), "acc", *_GENERAL}.union(*ROLES.values())


def bare(name: str) -> str:
    """Without the prefix that MLflow, Weights & Biases, Optuna or `GridSearchCV` adds."""
    return _TRACKER_PREFIX.sub("", name)


def plain_name(column: str) -> str:
    """The column's name as the lists here spell it."""
    return fold(bare(column).removesuffix(" (unused)"))


def column_meant(columns: Collection[str], name: str) -> str | None:
    """The column that a user means by `name`, who may have left out a tracker's prefix."""
    plain = [column for column in columns if fold(bare(column)) == fold(name)]
    return named_column(columns, name) or (plain[0] if len(plain) == 1 else None)


def is_summary(name: str) -> bool:
    parts = set(words(name)) - {"of", "over", "across", "seeds", "folds", "runs", "datasets"}
    return fold(name) in SUMMARIES or (bool(parts) and parts <= SUMMARIES)


def may_sum_up(system: str) -> bool:
    return is_summary(system) or bool(STATISTICS.keys() & words(system)[-1:])


def is_summary_row(label: str) -> bool:
    """Whether a label in place of a seed or fold marks a summary. A system may be called `CI`."""
    return is_summary(label) or fold(label) in _SUMMARIES_OF_RUNS or label in ("25%", "50%", "75%")


def has_run_ids(runs: pd.DataFrame) -> bool:
    return any(fold(column) in _RUN_IDS for column in runs)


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
    return bool({"class", "dx", *ROLES["label"]}.intersection(words(name)))


def may_be_factor(column: pd.Series) -> bool:
    """Whether a column may hold a condition of the runs. Fractions that never recur do not."""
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
