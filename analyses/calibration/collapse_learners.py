"""Linear learners, refitted on every split, that collapse by themselves: nothing is planted.

Cells are alike by symmetry, so every factor that a test finds is a false one. What a corpus's
speakers do to a cell lasts through all of its splits, as it does in a real sweep.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from scipy.special import expit

from analyses.calibration.collapse_grids import Grid, Truth, table_of_runs
from analyses.calibration.ranking_learners import TEST, TRAIN, VALIDATION, design

WIDTH, EPOCHS = 8, 5
# The shares of a speaker's feature noise that are common to all cells, to an architecture and to
# a backbone. The rest is the cell's own.
COMMON, OF_ARCHITECTURE, OF_BACKBONE = 0.3, 0.3, 0.3
STUDIES_FOR_TRUTH = 2000


@dataclass(frozen=True)
class Learners:
    """`means` takes the difference of the class means, with a threshold that wanders by
    `instability`. `descent` is logistic regression on features that are `instability` off centre,
    which makes its steps overshoot.
    """

    learner: Literal["means", "descent"]
    instability: float
    signal: float = 1.0  # the distance between the classes
    weaker_last: float = 1.0  # the last architecture's signal and stability are divided by this
    architectures: int = 6
    backbones: int = 6
    corpora: int = 2
    seeds: int = 10
    speakers: int = 52

    def draw(self, rng: np.random.Generator, *, effect: bool) -> Grid:
        """With `effect`, the last architecture is worse, and only power can be measured."""
        collapsed, scores, splits = train(replace(self, weaker_last=2.0) if effect else self, rng)
        expected = np.full(2, np.nan) if effect else _expected(self)
        cells = np.zeros(scores.shape[:3])
        truth = Truth(cells + expected[0], cells + expected[1], cells)
        return Grid(table_of_runs(collapsed, scores, splits), truth, truth)


def train(s: Learners, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Collapse and balanced accuracy, [corpus, backbone, architecture, seed]; each seed's split."""
    labels, roles, splits = design(s.speakers, round(0.4 * s.speakers), s.seeds, True)
    training, validation, test = (
        _class_weights(labels, roles == role) for role in (TRAIN, VALIDATION, TEST)
    )
    weakness = np.append(np.ones(s.architectures - 1), s.weaker_last)[:, None]
    features = _features(s, rng)
    features[..., 0] += s.signal / weakness * (labels - 0.5)
    fit = _class_means if s.learner == "means" else _descend

    best, called = -np.inf, False
    for logits in fit(features, labels, training, s.instability * weakness, rng):
        margins = logits * (2 * labels - 1)
        # By validation balanced accuracy, and among ties by hinge loss.
        merit = (validation * ((margins > 0) + 1e-6 * np.minimum(margins, 1))).sum(-1)
        called = np.where((merit > best)[..., None], logits > 0, called)
        best = np.maximum(merit, best)
    positive = (called & (test > 0)).sum(-1)
    collapsed = (positive == 0) | (positive == (test > 0).sum(1))
    return collapsed, (test * (called == labels)).sum(-1), splits


@cache
def _expected(s: Learners) -> np.ndarray:
    """The rate of collapse and the mean score, from other simulated corpora."""
    rng = np.random.default_rng(0)
    small = replace(s, corpora=STUDIES_FOR_TRUTH // 20, backbones=2, architectures=3, seeds=5)
    return np.mean([[part.mean() for part in train(small, rng)[:2]] for _ in range(20)], axis=0)


def _features(s: Learners, rng: np.random.Generator) -> np.ndarray:
    """[corpus, backbone, architecture, speaker, width]"""
    parts = [
        (COMMON, 1, 1),
        (OF_ARCHITECTURE, 1, s.architectures),
        (OF_BACKBONE, s.backbones, 1),
        (1 - COMMON - OF_ARCHITECTURE - OF_BACKBONE, s.backbones, s.architectures),
    ]
    return sum(
        np.sqrt(share) * rng.standard_normal((s.corpora, *levels, s.speakers, WIDTH))
        for share, *levels in parts
    )


def _class_weights(labels: np.ndarray, members: np.ndarray) -> np.ndarray:
    """[seed, speaker], summing to a half in each class."""
    return (
        members / np.where(labels, members @ labels[:, None], members @ (1 - labels[:, None])) / 2
    )


def _class_means(features, labels, weights, instability, rng) -> Iterator[np.ndarray]:
    direction = (2 * weights * (2 * labels - 1)) @ features
    for _ in range(EPOCHS):
        logits = (direction + 0.15 * rng.standard_normal(direction.shape)) @ features.mT
        wander = instability[..., None] * rng.standard_normal((*logits.shape[:-1], 1))
        yield logits - (logits * weights).sum(-1, keepdims=True) + wander


def _descend(features, labels, weights, instability, rng) -> Iterator[np.ndarray]:
    features[..., 1] += instability
    shape = (*features.shape[:3], len(weights), WIDTH)
    coefficients = rng.standard_normal(shape) / np.sqrt(WIDTH)
    logits = coefficients @ features.mT
    for _ in range(EPOCHS):
        batch = 2 * weights * (rng.random(weights.shape) < 0.5)  # shared by all cells
        coefficients -= (batch * (expit(logits) - labels)) @ features
        logits = coefficients @ features.mT
        yield logits
