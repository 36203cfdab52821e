"""Recognising a metric by the names that tables give it. Any other is asked about."""

import re
from dataclasses import replace
from functools import lru_cache

from depool_stats.metrics.definitions import KNOWN_METRICS, METRICS, SHARE, Metric
from depool_stats.tabular.columns import fold, words

_BY_SPELLING = {
    spelling + end: name
    for name, metric in KNOWN_METRICS.items()
    for spelling in (fold(name), *metric.spellings.split())
    for end in ("", "score")
}
# Words that say where or how a metric was measured, and never turn it round.
QUALIFIERS = {
    *("test", "testing", "heldout", "holdout", "train", "training", "val", "valid", "validation"),
    *("dev", "eval", "cv", "best", "final", "last", "max", "peak", "mean", "avg", "average"),
    *("macro", "micro", "weighted", "binary", "multiclass", "categorical", "sparse", "ovr", "ovo"),
    *("overall", "top1", "top5", "pct", "percent", "metric", "metrics", "summary"),
    "none",  # lm-eval writes `acc,none` for a score with no filter
}


def exact_metric(name: str) -> str | None:
    """The table's name for another spelling of the very same metric: `AUROC` is `auc`."""
    return _BY_SPELLING.get(fold(name))


@lru_cache(maxsize=4096)
def metric_family(name: str) -> str | None:
    """The known metric that is left without the qualifiers: `val/macro_f1` is an `f1`.

    One unknown word makes the whole name unknown, since it may turn it round: `accuracy_drop`.
    """
    parts = words(re.sub(r"@\d+$", "", name))
    while parts and not exact_metric("".join(parts)):
        if parts[-1] in QUALIFIERS:
            parts.pop()
        elif parts[0] in QUALIFIERS:
            parts.pop(0)
        else:
            return None
    return exact_metric("".join(parts))


def is_share(name: str) -> bool:
    family = metric_family(name)
    return family is not None and KNOWN_METRICS[family].bounds == SHARE


def known_direction(name: str) -> bool | None:
    """Whether higher is better, or None if the name does not settle it."""
    if ("↑" in name) != ("↓" in name):
        return "↑" in name
    if re.match("[-−]", name):
        return None
    if family := metric_family(name):
        return KNOWN_METRICS[family].higher_is_better
    # scikit-learn negates its losses: `test_neg_log_loss`.
    before, negated, loss = name.partition("neg_")
    if negated and set(words(before)) <= QUALIFIERS and known_direction(loss) is False:
        return True
    return None


def metric_named(name: str, higher_is_better: bool | None = None) -> Metric:
    """The metric of a column, in the given direction or else its own.

    A qualified name such as `val/macro_f1` has its family's bounds and margin, and nothing else.
    """
    metric = METRICS.get(name) or Metric(name, known_direction(name) is not False)
    if name not in METRICS and (family := metric_family(name)):
        known = KNOWN_METRICS[family]
        metric = replace(metric, bounds=known.bounds, has_margin=known.has_margin)
    if higher_is_better in (None, metric.higher_is_better):
        return metric
    return Metric(name, bool(higher_is_better), metric.bounds, has_margin=metric.has_margin)


def metric_label(name: str, relative: bool = False) -> str:
    label = metric_named(name).label
    return f"relative {label}" if relative else label
