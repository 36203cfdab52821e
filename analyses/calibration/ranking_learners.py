"""Simulated studies: linear learners, refitted on every split, with epochs chosen on validation.

A simulation that adds noise to fixed scores hides the main trouble, which is that a speaker who is
tested in one fold trains the models of the others.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from depool_stats.metrics.scoring import score
from depool_stats.splits import split_for_seed

TRAIN, VALIDATION, TEST = range(3)


@dataclass(frozen=True)
class Scenario:
    """Architectures with the same signal and collapse rate are equally good, by symmetry."""

    signals: tuple[float, ...]  # the distance between the classes in each architecture's features
    speakers: int = 52
    seeds: int = 10
    rotating: bool = True
    backbones: int = 1
    corpora: int = 1
    learner: Literal["means", "descent", "neighbours"] = "descent"
    validated: bool = True  # if not, the validation speakers train too, as in plain k-fold
    seed_noise: float = 1.0  # of the initial weights; 0 makes `means` the same for every seed
    width: int = 16
    epochs: int = 10
    overlap: float = 0.3  # the share of a speaker's feature noise that all cells have in common
    collapse: float | tuple[float, ...] = 0.0  # the typical chance that a run outputs a constant
    fragility: float = 0.0  # how far the training speakers move that chance, in logits
    corpus_spread: float = 0.0  # how far an architecture's signal varies between corpora

    @property
    def positives(self) -> int:
        """As in MODMA (23 of 52) for a small corpus, and about as in E-DAIC for a larger one."""
        return round(self.speakers * (0.44 if self.speakers <= 60 else 0.3))


@dataclass(frozen=True)
class Study:
    probabilities: np.ndarray  # [corpus, backbone, architecture, seed, speaker]
    labels: np.ndarray
    roles: np.ndarray  # [seed, speaker]
    splits: np.ndarray  # [seed]

    def first_seeds(self, count: int) -> "Study":
        kept = self.probabilities[..., :count, :]
        return Study(kept, self.labels, self.roles[:count], self.splits[:count])

    def scores(self, metric: str) -> np.ndarray:
        """[corpus, backbone, architecture, seed]"""
        scores = np.empty(self.probabilities.shape[:-1])
        sizes = (self.roles == TEST).sum(1)
        for size in np.unique(sizes):
            seeds = np.flatnonzero(sizes == size)
            speakers = np.nonzero(self.roles[seeds] == TEST)[1].reshape(-1, size)
            tested = self.probabilities[..., seeds[:, None], speakers]
            scores[..., seeds] = score(self.labels[speakers], tested)[metric]
        return scores

    def predictions(self) -> pd.DataFrame:
        where = np.nonzero(np.broadcast_to(self.roles == TEST, self.probabilities.shape))
        return self._keys(where).assign(
            speaker=where[4], label=self.labels[where[4]], probability=self.probabilities[where]
        )

    def runs(self, metric: str) -> pd.DataFrame:
        """The table of someone who kept only the scores."""
        scores = self.scores(metric)
        return self._keys(np.indices(scores.shape).reshape(4, -1)).assign(
            **{metric: scores.ravel()}
        )

    def _keys(self, where) -> pd.DataFrame:
        keys = dict(zip(["corpus", "backbone", "architecture", "seed"], where, strict=False))
        return pd.DataFrame({**keys, "split": self.splits[where[3]]})


def simulate(
    scenario: Scenario, rng: np.random.Generator, corpus_rng: np.random.Generator | None = None
) -> Study:
    labels, roles, splits = design(
        scenario.speakers, scenario.positives, scenario.seeds, scenario.rotating
    )
    if not scenario.validated:
        roles = np.where(roles == VALIDATION, TRAIN, roles)
    fit = {"means": _class_means, "descent": _descend, "neighbours": _vote}[scenario.learner]
    features = draw_features(scenario, labels, corpus_rng or rng)
    epochs = fit(scenario, features, labels, roles == TRAIN, rng)
    logits = _best_epochs(epochs, labels, roles) if scenario.validated else list(epochs)[-1]
    if np.any(scenario.collapse):
        logits = _collapse(scenario, logits, roles == TRAIN, rng)
    return Study(expit(logits), labels, roles, splits)


@cache
def design(speakers: int, positives: int, seeds: int, rotating: bool):
    """Labels, and the roles that a sweep gives the speakers for each seed."""
    labels = (np.arange(speakers) < positives).astype(int)
    roles, names = np.full((seeds, speakers), TRAIN), []
    for seed in range(seeds):
        split = split_for_seed(labels, seed if rotating else 0)
        roles[seed, split.validation], roles[seed, split.test] = VALIDATION, TEST
        names.append(int(split.name))
    return labels, roles, np.array(names)


def draw_features(scenario: Scenario, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[corpus, backbone, architecture, speaker, width]"""
    corpora, count, speaker = scenario.corpora, len(scenario.signals), (len(labels), scenario.width)
    common = rng.standard_normal((corpora, 1, 1, *speaker))
    # An architecture's leaning on a speaker partly carries over from one backbone to the next.
    leaning = rng.standard_normal((corpora, 1, count, *speaker))
    own = rng.standard_normal((corpora, scenario.backbones, count, *speaker))
    features = np.sqrt(scenario.overlap) * common
    features = features + np.sqrt((1 - scenario.overlap) / 2) * (leaning + own)
    spread = np.exp(scenario.corpus_spread * rng.standard_normal((corpora, 1, count)))
    features[..., 0] += (np.array(scenario.signals) * spread)[..., None] * (labels - 0.5)
    return features


def _class_weights(labels: np.ndarray, members: np.ndarray) -> np.ndarray:
    """[seed, speaker], summing to a half in each class."""
    positives, negatives = members @ labels, members @ (1 - labels)
    return members / np.where(labels, positives[:, None], negatives[:, None]) / 2


def _class_means(scenario, features, labels, train, rng):
    """The difference of the class means, under noise that drifts and fades over the epochs."""
    weights = _class_weights(labels, train)
    direction = (weights * (2 * labels - 1)) @ features
    size = scenario.seed_noise * np.sqrt((direction**2).mean(-1, keepdims=True))
    noise = rng.standard_normal(direction.shape)
    for epoch in range(scenario.epochs if scenario.seed_noise else 1):
        noise = 0.8 * noise + 0.6 * rng.standard_normal(direction.shape)
        logits = (direction + size * noise / (1 + epoch / 5)) @ features.mT
        yield logits - (logits * weights).sum(-1, keepdims=True)


def _descend(scenario, features, labels, train, rng):
    """Class-weighted logistic regression, from random weights, on random halves of the speakers."""
    features = np.concatenate([features, np.ones_like(features[..., :1])], axis=-1)
    shape = (*features.shape[:3], len(train), features.shape[-1])
    coefficients = rng.standard_normal(shape) * scenario.seed_noise / np.sqrt(shape[-1])
    weights = _class_weights(labels, train)
    logits = coefficients @ features.mT
    for _ in range(scenario.epochs):
        batch = 2 * weights * (rng.random(train.shape) < 0.5)  # shared by all cells, as in a sweep
        coefficients = coefficients - (batch * (expit(logits) - labels)) @ features
        logits = coefficients @ features.mT
        yield logits


def _vote(scenario, features, labels, train, rng):
    """A vote of the near training speakers. Each epoch narrows the neighbourhood."""
    votes = _class_weights(labels, train) * (2 * labels - 1)
    lengths = (features**2).sum(-1, keepdims=True)
    distances = (lengths + lengths.mT - 2 * features @ features.mT) / scenario.width
    for sharpness in np.linspace(1, 4, scenario.epochs):
        nearness = np.exp(-sharpness * distances)
        yield votes @ nearness / (np.abs(votes) @ nearness)


def _best_epochs(epochs, labels: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """By validation balanced accuracy, and among ties by validation loss."""
    weights = _class_weights(labels, roles == VALIDATION)
    seed, speaker = np.nonzero(weights)
    starts = np.flatnonzero(np.diff(seed, prepend=-1))
    best, chosen = -np.inf, 0.0
    for logits in epochs:
        margins = logits[..., seed, speaker] * (2 * labels[speaker] - 1)
        merits = weights[seed, speaker] * ((margins > 0) - 1e-6 * np.logaddexp(0, -margins))
        merit = np.add.reduceat(merits, starts, axis=-1)
        chosen, best = np.where((merit > best)[..., None], logits, chosen), np.maximum(merit, best)
    return chosen


def _collapse(scenario, logits, train, rng):
    """Some speakers unsettle an architecture, with any backbone, whenever they train it."""
    unsettling = rng.standard_normal((scenario.corpora, 1, logits.shape[2], logits.shape[4]))
    push = scenario.fragility * unsettling @ train.T / np.sqrt(train.sum(1))
    chance = expit(logit(np.reshape(scenario.collapse, (-1, 1))) + push)
    collapsed = rng.random(logits.shape[:-1]) < chance
    return np.where(collapsed[..., None], rng.choice([-1.0, 1.0], (*collapsed.shape, 1)), logits)
