"""How far one corpus's estimates would move with other speakers. See docs/ranking.md."""

from dataclasses import dataclass

import numpy as np

from depool_stats.stats.design.grid import CorpusGrid, Speakers
from depool_stats.stats.uncertainty.squares import Part, add_up, over_runs, seed_deviations, squares

USUAL_FOLDS = 5
# The largest that simulated learners needed. Change them only with a new calibration study.
HELD_OUT_SHARE, ONE_PASS_SHARE, ONE_PASS_SHARE_AUC, MANY_PASSES_SHARE = 0.5, 0.8, 0.95, 1.5
# No study can measure how far other training speakers would move the odds of collapse.
COLLAPSE_LOG_ODDS = float(np.log(2))


@dataclass(frozen=True, eq=False)
class SpeakerSums:
    """The sums of squares of one corpus with predictions, each as a variance of the estimate."""

    speakers: Speakers
    by_class: list[Part]  # the bootstrap over the test speakers of each class
    seed_noise: np.ndarray  # the part of that which another seed on the same split would redraw
    split_by_split: np.ndarray  # the same bootstrap, as if no two splits shared a speaker
    whole_runs: Part  # what runs vary by, beyond what their test speakers explain
    collapse: Part  # the allowance for other odds of collapse
    passes: float  # on how many splits a tested speaker is tested

    @property
    def tested(self) -> np.ndarray:
        return np.asarray(self.by_class[0].variance + self.by_class[1].variance)

    def total(self) -> Part:
        tested, (share, df_kept) = self.tested, self._training()
        noise = np.divide(self.seed_noise, tested, out=np.zeros_like(tested), where=tested > 0)
        factor = 1 + share * np.sqrt(np.maximum(1 - noise, 0))
        speakers = [Part(part.variance * factor, part.df * df_kept) for part in self.by_class]
        return add_up([*speakers, self.whole_runs, self.collapse])

    def _training(self) -> tuple[float, float]:
        """What speakers add by training, over what they add by being tested; and the df left.

        Two speakers who each train the model that tests the other count twice, and are not two
        independent observations. A hard speaker also makes a poor teacher, which shows once
        redrawn folds average the rest away. A threshold hides some of both; AUC has none.
        """
        if self.speakers.held_out:
            return HELD_OUT_SHARE, 1.0
        first = ONE_PASS_SHARE_AUC if self.speakers.metric == "auc" else ONE_PASS_SHARE
        return MANY_PASSES_SHARE - (MANY_PASSES_SHARE - first) / self.passes, 0.5


def has_speaker_sums(corpus: CorpusGrid) -> bool:
    """A speaker who is alone in a class of a fold has no one to be resampled against."""
    if corpus.speakers is None:
        return False
    sizes = corpus.speakers.tested @ np.eye(2)[corpus.speakers.positive.astype(int)]
    return corpus.split_count == 1 or not (sizes == 1).any()


def speaker_sums(corpus: CorpusGrid) -> SpeakerSums:
    speakers = corpus.speakers
    assert speakers is not None
    by_split = corpus.by_split(np.einsum("abr,abrn->arn", corpus.weights, speakers.influence), 1)
    tested = corpus.by_split(speakers.tested, 0) > 0
    by_class, alone = zip(*_classes(corpus, speakers, by_split, tested), strict=True)
    seed_noise = squares(seed_deviations(corpus, speakers.influence))
    runs, split_by_split = over_runs(corpus), alone[0] + alone[1]
    explained = split_by_split if corpus.split_count > 1 else seed_noise
    return SpeakerSums(
        speakers=speakers,
        by_class=list(by_class),
        seed_noise=seed_noise,
        split_by_split=split_by_split,
        whole_runs=Part(np.maximum(runs.variance - explained, 0), runs.df),
        collapse=_other_collapse_odds(corpus),
        # One unnamed test set may be cross-validation, pooled, on folds that every seed redraws.
        passes=tested.sum() / tested.any(0).sum() if corpus.split_count > 1 else np.inf,
    )


def nadeau_bengio(splits: Part, count: float, corpus: CorpusGrid) -> Part:
    """From the variance between `count` splits, taken as independent, to that for other samples.

    Nadeau and Bengio add test size over training size times the variance of one split. Folds that
    train each other need 4/3 of that after one pass over the sample, and twice it after many.
    """
    share = tested_share(corpus)
    ratio = share / (1 - share) * (2 - 2 / 3 / max(count * share, 1))
    return splits.times(1 + np.fmax(ratio, corpus.test_to_train) * (np.asarray(splits.df) + 1))


def tested_share(corpus: CorpusGrid) -> float:
    """The share of the sample that one split tests."""
    if 0 < corpus.test_share < 1:
        return corpus.test_share
    return 1 / max(min(USUAL_FOLDS, corpus.split_count), 2)


def _classes(
    corpus: CorpusGrid, speakers: Speakers, by_split: np.ndarray, tested: np.ndarray
) -> list[tuple[Part, np.ndarray]]:
    found, runs = [], np.bincount(corpus.splits)
    for chosen in (speakers.positive, ~speakers.positive):
        pulls, members = by_split[..., chosen], tested[:, chosen]
        alone = squares(pulls)
        shared = (squares(pulls.sum(1)) - alone) * _centring_loss(members, runs)
        # Each fold spends one degree of freedom on its own mean.
        df = chosen.sum() * (1 - members.any(1).sum() / max(members.sum(), 1))
        found.append((Part(np.maximum(alone + shared, 0), df), alone))
    return found


def _centring_loss(tested: np.ndarray, runs: np.ndarray) -> float:
    """Centring each split on its own mean hides some of what splits share; this restores it."""
    usable = tested.sum(1) > 1
    members, runs = tested[usable].astype(float), runs[usable]
    overlap, sizes = members @ members.T, members.sum(1)
    np.fill_diagonal(overlap, 0)
    kept = overlap * (1 - 1 / sizes - 1 / sizes[:, None] + overlap / np.outer(sizes, sizes))
    weights, scaled = runs / sizes, runs / np.sqrt(sizes * (sizes - 1))
    seen = scaled @ kept @ scaled
    return float(weights @ overlap @ weights / seen) if seen > 0 else 1.0


def _other_collapse_odds(corpus: CorpusGrid) -> Part:
    """A mean's slope in the log odds of collapse is the covariance of score and collapse."""
    deviations = np.where(corpus.broken, corpus.values - corpus.cell_means[..., None], 0)
    counts = corpus.present.sum(2)
    own = (COLLAPSE_LOG_ODDS * (deviations.sum(2) / np.maximum(counts - 1, 1)).mean(1)) ** 2
    variance, df = own[:, None] + own, counts.sum(1) - 1
    np.fill_diagonal(variance, own)
    return Part(variance, np.minimum(df[:, None], df))
