"""The metrics that are known by name, and which way each is better. Any other is asked about."""

import re
from functools import lru_cache
from typing import NamedTuple

from depool_stats.tabular.columns import fold, words


class KnownMetric(NamedTuple):
    higher_is_better: bool
    is_share: bool  # from 0 to 1, or to 100 as a percentage
    other_names: str = ""  # folded, and parted by spaces


KNOWN_METRICS = {
    "accuracy": KnownMetric(True, True, "acc top1 top1accuracy top1acc"),
    "balanced_accuracy": KnownMetric(
        True, True, "balancedacc balacc bacc uar unweightedaveragerecall"
    ),
    "f1": KnownMetric(True, True, "fmeasure binaryf1"),
    "auc": KnownMetric(True, True, "rocauc aucroc auroc"),
    "sensitivity": KnownMetric(True, True, "sens tpr truepositiverate"),
    "specificity": KnownMetric(True, True, "spec tnr truenegativerate"),
    "utility": KnownMetric(True, False),
    "precision": KnownMetric(True, True, "ppv"),
    "recall": KnownMetric(True, True),
    "npv": KnownMetric(True, True),
    "average_precision": KnownMetric(True, True, "ap map auprc aucpr prauc"),
    "iou": KnownMetric(True, True, "miou jaccard"),
    "dice": KnownMetric(True, True),
    "exact_match": KnownMetric(True, True),
    "success_rate": KnownMetric(True, True),
    "ndcg": KnownMetric(True, True),
    "mrr": KnownMetric(True, True),
    "bleu": KnownMetric(True, False, "sacrebleu"),
    "rouge": KnownMetric(True, False, "rouge1 rouge2 rougel rougelsum"),
    "mcc": KnownMetric(True, False, "matthewscorrcoef matthewscorrelation"),
    "kappa": KnownMetric(True, False, "cohenkappa"),
    "r2": KnownMetric(True, False, "explainedvariance"),
    "ccc": KnownMetric(True, False),
    "correlation": KnownMetric(True, False, "pearson pearsonr spearman spearmanr"),
    "psnr": KnownMetric(True, False),
    "ssim": KnownMetric(True, False),
    "return": KnownMetric(True, False, "returns reward episodereturn episodereward"),
    "score": KnownMetric(True, False),  # as scikit-learn uses the word
    "error": KnownMetric(False, False, "err errorrate misclassification misclassificationrate"),
    "wer": KnownMetric(False, False, "worderrorrate"),
    "cer": KnownMetric(False, False, "charactererrorrate"),
    "eer": KnownMetric(False, False, "equalerrorrate"),
    "der": KnownMetric(False, False),
    "fpr": KnownMetric(False, False, "falsepositiverate"),
    "fnr": KnownMetric(False, False, "falsenegativerate"),
    "dcf": KnownMetric(False, False, "mindcf"),
    "loss": KnownMetric(False, False),
    "log_loss": KnownMetric(False, False, "crossentropy bce nll negativeloglikelihood"),
    "brier": KnownMetric(False, False, "brierscoreloss"),
    "ece": KnownMetric(False, False),
    "mae": KnownMetric(False, False, "meanabsoluteerror"),
    "mse": KnownMetric(False, False, "meansquarederror"),
    "rmse": KnownMetric(False, False, "rootmeansquarederror"),
    "mape": KnownMetric(False, False, "smape meanabsolutepercentageerror"),
    "crps": KnownMetric(False, False),
    "perplexity": KnownMetric(False, False, "ppl"),
    "fid": KnownMetric(False, False),
}
_BY_SPELLING = {
    spelling + end: name
    for name, metric in KNOWN_METRICS.items()
    for spelling in (fold(name), *metric.other_names.split())
    for end in ("", "score")
}
# Words that say where or how a metric was measured, and never turn it round.
QUALIFIERS = {
    *("test", "testing", "heldout", "holdout", "train", "training", "val", "valid", "validation"),
    *("dev", "eval", "cv", "best", "final", "last", "max", "peak", "mean", "avg", "average"),
    *("macro", "micro", "weighted", "binary", "multiclass", "categorical", "sparse", "ovr", "ovo"),
    *("overall", "top1", "top5", "pct", "percent", "metric", "metrics", "summary"),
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
    return family is not None and KNOWN_METRICS[family].is_share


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
