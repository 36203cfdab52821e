"""Every metric that is known by name. To add one, add its `Metric` to the list below."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, log, nan
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from depool_stats.metrics.scoring import Predictions

SHARE, LOSS, CORRELATION = (0.0, 1.0), (0.0, inf), (-1.0, 1.0)
MARGIN_OF_SHARES = 0.05


class Totals(NamedTuple):
    """For each run: an outcome summed over the speakers of each class, and the classes' sizes.

    Where the outcome is "answered rightly", the sums are the true negatives and true positives.
    """

    of_negatives: np.ndarray
    of_positives: np.ndarray
    negatives: np.ndarray
    positives: np.ndarray


@dataclass(frozen=True)
class Metric:
    """A score of one run.

    One with a `formula` is computed from predictions, and so works in sweeps: `outcome` gives a
    number for each tested speaker, and `formula` turns their `Totals` into the score. Each
    speaker's influence and the score of a constant answer follow from those two. Any other metric
    can only be read from a table.
    """

    name: str
    higher_is_better: bool = True
    bounds: tuple[float, float] = (-inf, inf)
    spellings: str = ""  # other names: lower case, letters and digits only, parted by spaces
    printed: str = ""  # if the name is not what a reader should see
    formula: Callable[[Totals], np.ndarray] | None = None
    outcome: Callable[["Predictions"], np.ndarray] = lambda each: each.correct
    of_pairs: bool = False  # the score is a mean over pairs of one positive and one negative
    coin_toss: float = nan  # what guessing scores, if that does not depend on the classes' sizes
    coin_toss_is_binary: bool = False  # with more than two classes, guessing scores less
    failure: float = nan  # the most that a run is given if it failed; NaN for the worst run's score
    needs_probabilities: bool = False  # scores that only order the speakers will not do
    one_class: bool = False  # a constant answer scores perfectly
    has_margin: bool = True  # not where useful scores fill only a small part of the bounds
    in_benchmark: bool = False  # every report shows it, as the DEPOOL paper does

    @property
    def label(self) -> str:
        return self.printed or self.name

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).all())

    @property
    def margin(self) -> float | None:
        """The difference that is too small to matter, by default. An unknown scale has none."""
        return MARGIN_OF_SHARES * self.bounds[1] if self.is_bounded and self.has_margin else None

    def holding(self, scores: np.ndarray) -> "Metric":
        """The metric on the scale that these finite scores show: its own, percent or unknown."""
        low, high = self.bounds
        if low <= scores.min() and scores.max() <= high * (1 + 1e-6):
            return self
        # A score of 1.5 is likelier to follow another definition than to be 1.5%.
        if self.is_bounded and 100 * low <= scores.min() and 2 < scores.max() <= 100:
            bounds, coin_toss = (100 * low, 100 * high), 100 * self.coin_toss
            return replace(self, bounds=bounds, coin_toss=coin_toss, failure=100 * self.failure)
        return Metric(self.name, self.higher_is_better)


def _mean(totals: Totals) -> np.ndarray:
    return (totals.of_negatives + totals.of_positives) / (totals.negatives + totals.positives)


def _sensitivity(totals: Totals) -> np.ndarray:
    return totals.of_positives / totals.positives


def _specificity(totals: Totals) -> np.ndarray:
    return totals.of_negatives / totals.negatives


def _balanced_mean(totals: Totals) -> np.ndarray:
    return (_sensitivity(totals) + _specificity(totals)) / 2


def _called_positive(totals: Totals) -> np.ndarray:
    return totals.of_positives + totals.negatives - totals.of_negatives


def _surprise(each: "Predictions") -> np.ndarray:
    """Minus the log of the probability given to the truth, kept finite as scikit-learn keeps it."""
    of_truth = np.where(each.positive, each.calibrated, 1 - each.calibrated)
    return -np.log(np.maximum(of_truth, np.finfo(float).eps))


_BENCHMARK = Metric("", bounds=SHARE, coin_toss=0.5, failure=0.5, in_benchmark=True)
_DEFINITIONS = [
    replace(
        _BENCHMARK,
        name="accuracy",
        spellings="acc top1 top1accuracy top1acc",
        formula=_mean,
        coin_toss=nan,
    ),
    replace(
        _BENCHMARK,
        name="balanced_accuracy",
        spellings="balancedacc balacc bacc uar unweightedaveragerecall",
        printed="balanced accuracy",
        formula=_balanced_mean,
        coin_toss_is_binary=True,
    ),
    replace(
        _BENCHMARK,
        name="f1",
        spellings="fmeasure binaryf1",
        printed="F1",
        formula=lambda t: 2 * t.of_positives / (t.positives + _called_positive(t)),
        coin_toss=nan,
        failure=0.0,
    ),
    replace(
        _BENCHMARK,
        name="auc",
        spellings="rocauc aucroc auroc",
        printed="AUC",
        outcome=lambda each: each.placement,
        formula=_balanced_mean,
        of_pairs=True,
    ),
    replace(
        _BENCHMARK,
        name="sensitivity",
        spellings="sens tpr truepositiverate",
        formula=_sensitivity,
        one_class=True,
    ),
    replace(
        _BENCHMARK,
        name="specificity",
        spellings="spec tnr truenegativerate",
        formula=_specificity,
        one_class=True,
    ),
    replace(
        _BENCHMARK, name="utility", formula=lambda t: (2 * _sensitivity(t) + _specificity(t)) / 3
    ),
    Metric(
        "precision",
        bounds=SHARE,
        spellings="ppv",
        # A run that calls nobody positive scores 0, as in scikit-learn.
        formula=lambda t: t.of_positives / np.maximum(_called_positive(t), 0.5),
        failure=0.0,
    ),
    Metric(
        "brier",
        higher_is_better=False,
        bounds=SHARE,
        spellings="brierscoreloss",
        printed="Brier score",
        outcome=lambda each: (each.calibrated - each.positive) ** 2,
        formula=_mean,
        failure=0.25,
        has_margin=False,
        needs_probabilities=True,
    ),
    Metric(
        "log_loss",
        higher_is_better=False,
        bounds=LOSS,
        spellings="crossentropy bce nll negativeloglikelihood",
        printed="log loss",
        outcome=_surprise,
        formula=_mean,
        failure=log(2),
        needs_probabilities=True,
    ),
    Metric("recall", True, SHARE),
    Metric("npv", True, SHARE),
    Metric("average_precision", True, SHARE, "ap map auprc aucpr prauc"),
    Metric("iou", True, SHARE, "miou jaccard"),
    Metric("dice", True, SHARE),
    Metric("exact_match", True, SHARE),
    Metric("success_rate", True, SHARE),
    Metric("ndcg", True, SHARE),
    Metric("mrr", True, SHARE),
    Metric("bleu", True, spellings="sacrebleu"),
    Metric("rouge", True, spellings="rouge1 rouge2 rougel rougelsum"),
    Metric("mcc", True, CORRELATION, "matthewscorrcoef matthewscorrelation"),
    Metric("kappa", True, CORRELATION, "cohenkappa"),
    Metric("ccc", True, CORRELATION),
    Metric("correlation", True, CORRELATION, "pearson pearsonr spearman spearmanr"),
    Metric("r2", True, (-inf, 1.0), "explainedvariance"),
    Metric("psnr", True),
    Metric("ssim", True, CORRELATION),
    Metric("return", True, spellings="returns reward episodereturn episodereward"),
    Metric("score", True),  # as scikit-learn uses the word
    Metric("error", False, LOSS, "err errorrate misclassification misclassificationrate"),
    Metric("wer", False, LOSS, "worderrorrate"),
    Metric("cer", False, LOSS, "charactererrorrate"),
    Metric("eer", False, LOSS, "equalerrorrate"),
    Metric("der", False, LOSS),
    Metric("fpr", False, LOSS, "falsepositiverate"),
    Metric("fnr", False, LOSS, "falsenegativerate"),
    Metric("dcf", False, LOSS, "mindcf"),
    Metric("loss", False),
    Metric("ece", False, LOSS),
    Metric("mae", False, LOSS, "meanabsoluteerror"),
    Metric("mse", False, LOSS, "meansquarederror"),
    Metric("rmse", False, LOSS, "rootmeansquarederror"),
    Metric("mape", False, LOSS, "smape meanabsolutepercentageerror"),
    Metric("crps", False, LOSS),
    Metric("perplexity", False, (1.0, inf), "ppl"),
    Metric("fid", False, LOSS),
]

KNOWN_METRICS = {metric.name: metric for metric in _DEFINITIONS}
METRICS = {name: metric for name, metric in KNOWN_METRICS.items() if metric.formula}
BENCHMARK_METRICS = [name for name, metric in METRICS.items() if metric.in_benchmark]
PRIMARY_METRIC = "balanced_accuracy"
