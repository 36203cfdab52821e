"""Simulated grids of runs with planted effects, and the truth that each statement is about.

Collapse is logistic in the effects. A score is the same effects plus noise, in units of
`SCORE_UNIT`. Whatever depends on the split can be the work of the speakers in it, who come back
in the other splits.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from analyses.calibration.ranking_learners import TEST, TRAIN, design
from depool_stats.stats.uncertainty.variance import MIN_CORPORA

SCORE_UNIT, SCORE_NOISE = 0.04, 2.0
AXES = {"corpus": 0, "backbone": 1, "architecture": 2}
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(60)


@dataclass(frozen=True)
class Planted:
    """Effects are in log odds. Those of backbones, pairings and corpora are drawn once a study."""

    architectures: int = 6
    backbones: int = 6
    corpora: int = 2
    seeds: int = 10
    rotating: bool = True  # otherwise one split, and the split's effects are the seed's
    baseline: float = -1.0
    odds_ratio: float = 1.0  # of the last architecture against the others
    backbone_sd: float = 0.0
    pairing_sd: float = 0.0
    corpus_sd: float = 0.0
    architecture_corpus_sd: float = 0.0  # redrawn for new corpora, so only for five or more
    split_sd: float = 0.0
    architecture_split_sd: float | tuple[float, ...] = 0.0
    backbone_split_sd: float = 0.0
    seed_sd: float = 0.0
    from_test: float = 0.0  # the share of split effects that the test speakers cause
    from_training: float = 0.0  # and the training speakers
    missing: float = 0.0  # the share of runs lost at random
    speakers: int = 52

    def draw(self, rng: np.random.Generator, *, effect: bool) -> "Grid":
        """With `effect`, the last architecture has four times the odds of the others."""
        return plant(replace(self, odds_ratio=4.0) if effect else self, rng)


@dataclass(frozen=True)
class Truth:
    """Expected values, [corpus, backbone, architecture]."""

    collapsed: np.ndarray
    score: np.ndarray
    effects: np.ndarray  # in log odds; only differences count


@dataclass(frozen=True)
class Grid:
    runs: pd.DataFrame
    on_these_corpora: Truth
    on_new_corpora: Truth
    paired: bool = False  # whether architecture and backbone interact
    # Of each source but the residual, in log odds; None where they are not known.
    variances: dict[str, float] | None = None


def margin(cells: np.ndarray, factor: str) -> np.ndarray:
    return cells.mean(tuple({0, 1, 2} - {AXES[factor]}))


def plant(s: Planted, rng: np.random.Generator) -> Grid:
    corpora, backbones, architectures = shape = (s.corpora, s.backbones, s.architectures)
    _, roles, splits = design(s.speakers, s.speakers // 2, s.seeds, s.rotating)

    def of_splits(*levels: int) -> np.ndarray:
        """[corpus, backbone, architecture, seed], of variance 1."""
        unit = splits if s.rotating else np.arange(s.seeds)
        own = rng.standard_normal((corpora, *levels, unit.max() + 1))[..., unit]
        total = np.sqrt(1 - s.from_test - s.from_training) * own
        for role, share in ((TEST, s.from_test), (TRAIN, s.from_training)):
            members = (roles == role).T
            traits = rng.standard_normal((corpora, *levels, s.speakers))
            total += traits @ members * np.sqrt(share / members.sum(0))
        return total

    lasting = np.full(shape, s.baseline, dtype=float)
    lasting[..., -1] += np.log(s.odds_ratio)
    lasting += s.backbone_sd * rng.standard_normal((backbones, 1))
    lasting += s.pairing_sd * rng.standard_normal((backbones, architectures))
    effects = lasting + s.corpus_sd * rng.standard_normal((corpora, 1, 1))
    effects += s.architecture_corpus_sd * rng.standard_normal((corpora, 1, architectures))
    predictor = (
        effects[..., None]
        + s.split_sd * of_splits(1, 1)
        + np.reshape(s.architecture_split_sd, (-1, 1)) * of_splits(1, architectures)
        + s.backbone_split_sd * of_splits(backbones, 1)
        + s.seed_sd * rng.standard_normal((corpora, 1, 1, s.seeds))
    )
    collapsed = rng.random(predictor.shape) < expit(predictor)
    scores = _score(predictor + SCORE_NOISE * rng.standard_normal(predictor.shape))
    runs = table_of_runs(collapsed, scores, splits)

    shared = s.split_sd**2 + s.backbone_split_sd**2 + s.seed_sd**2
    luck = shared + np.square(s.architecture_split_sd) + np.zeros(architectures)
    of_corpora = s.corpus_sd**2 + s.architecture_corpus_sd**2
    return Grid(
        runs[rng.random(len(runs)) >= s.missing],
        Truth(_expected(effects, luck), _score(effects), effects),
        Truth(_expected(lasting, luck + of_corpora), _score(lasting), lasting),
        paired=s.pairing_sd > 0,
        variances=_variances(s, effects, luck.mean()),
    )


def table_of_runs(collapsed: np.ndarray, scores: np.ndarray, splits: np.ndarray) -> pd.DataFrame:
    """From arrays [corpus, backbone, architecture, seed]."""
    key = dict(zip([*AXES, "seed"], np.indices(scores.shape).reshape(4, -1), strict=True))
    outcomes = {"collapsed": collapsed.ravel().astype(int), "score": scores.ravel()}
    return pd.DataFrame({**key, "split": splits[key["seed"]], **outcomes})


def _variances(s: Planted, effects: np.ndarray, luck: float) -> dict[str, float]:
    pairing = effects.mean(0)
    pairing = pairing - pairing.mean(0) - pairing.mean(1, keepdims=True)
    variances = {factor: float(margin(effects, factor).var()) for factor in AXES}
    variances |= {"architecture:backbone": pairing.var(), "corpus interactions": 0.0}
    if s.corpora >= MIN_CORPORA:  # a sample: the variances are those of all corpora
        of_mean = s.architecture_corpus_sd**2 / s.architectures
        variances["architecture"] = np.log(s.odds_ratio) ** 2 * (s.architectures - 1)
        variances["architecture"] /= s.architectures**2
        variances["corpus"] = s.corpus_sd**2 + of_mean
        variances["corpus interactions"] = s.architecture_corpus_sd**2 - of_mean
    return variances | {"luck": luck}


def _score(log_odds: np.ndarray) -> np.ndarray:
    return 0.7 + SCORE_UNIT * log_odds


def _expected(log_odds: np.ndarray, variance: np.ndarray) -> np.ndarray:
    spread = np.sqrt(variance)[:, None] * _NODES
    return expit(log_odds[..., None] + spread) @ _WEIGHTS / _WEIGHTS.sum()
