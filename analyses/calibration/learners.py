"""Small learners that fit all of a cell's runs at once.

Each takes features [system, speaker, width] and `Runs`, and yields log odds [system, run, speaker]
for each epoch. They are refitted on every split, since the main trouble is that a speaker who is
tested in one fold trains the models of the others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

HIDDEN_UNITS = 8


@dataclass(frozen=True)
class Runs:
    """The runs of one corpus and backbone. Masks are [run, speaker]."""

    labels: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    splits: np.ndarray  # [run]: a number that the runs of one split share
    own: np.random.Generator
    key: int  # of the random numbers that all cells share, as a sweep's cells share their batches

    @cached_property
    def weights(self) -> np.ndarray:
        """Of the training speakers, summing to a half in each class."""
        positives, negatives = self.train @ self.labels, self.train @ (1 - self.labels)
        return self.train / np.where(self.labels, positives[:, None], negatives[:, None]) / 2

    @cached_property
    def votes(self) -> np.ndarray:
        return self.weights * (2 * self.labels - 1)

    def batches(self, count: int) -> np.ndarray:
        """[batch, run, speaker]: the weights of random halves of the training speakers."""
        chosen = np.random.default_rng(self.key).random((count, *self.train.shape)) < 0.5
        return 2 * self.weights * chosen

    def centred(self, log_odds: np.ndarray) -> np.ndarray:
        return log_odds - np.einsum("srp,rp->sr", log_odds, self.weights)[..., None]


def means(world, features, runs):
    """The difference of the class means, under noise that drifts and fades over the epochs."""
    direction = runs.votes @ features
    size = world.seed_noise * np.sqrt((direction**2).mean(-1, keepdims=True))
    noise = runs.own.standard_normal(direction.shape)
    for epoch in range(world.epochs if world.seed_noise else 1):
        noise = 0.8 * noise + 0.6 * runs.own.standard_normal(direction.shape)
        yield runs.centred((direction + size * noise / (1 + epoch / 5)) @ features.mT)


def wandering(world, features, runs):
    """The difference of the class means, with a threshold that wanders by `instability`."""
    direction = 2 * runs.votes @ features
    instability = np.reshape(world.instability, (-1, 1, 1))
    for _ in range(world.epochs):
        log_odds = (direction + 0.15 * runs.own.standard_normal(direction.shape)) @ features.mT
        wander = instability * runs.own.standard_normal((*log_odds.shape[:-1], 1))
        yield runs.centred(log_odds) + wander


def descent(world, features, runs):
    """Class-weighted logistic regression, from random weights."""
    return _descend(world, _with_ones(features), runs)


def overshooting(world, features, runs):
    """The same with no intercept, on features that are `instability` off centre."""
    offset = np.reshape(world.instability, (-1, 1, 1)) * (np.arange(features.shape[-1]) == 1)
    return _descend(world, features + offset, runs)


def _descend(world, features, runs):
    systems, _, width = features.shape
    coefficients = runs.own.standard_normal((systems, len(runs.train), width))
    coefficients *= world.seed_noise / np.sqrt(width)
    log_odds = coefficients @ features.mT
    # Speakers after the last who trains may be many, and are only scored.
    known = np.s_[: np.flatnonzero(runs.train.any(0))[-1] + 1]
    for batch in runs.batches(world.epochs)[..., known]:
        errors = expit(log_odds[..., known]) - runs.labels[known]
        coefficients -= (batch * errors) @ features[:, known]
        log_odds = coefficients @ features.mT
        yield log_odds


def mlp(world, features, runs):
    """One hidden layer of rectified units, by gradient descent."""
    inputs = _with_ones(features)[:, None].astype(np.float32)  # [system, 1, speaker, width]
    shape, width = (len(features), len(runs.train)), inputs.shape[-1]
    first = runs.own.standard_normal((*shape, width, HIDDEN_UNITS), np.float32) / width**0.5
    second = runs.own.standard_normal((*shape, HIDDEN_UNITS, 1), np.float32) / HIDDEN_UNITS**0.5
    hidden = np.maximum(inputs @ first, 0)
    log_odds = (hidden @ second)[..., 0]
    for batch in runs.batches(world.epochs):
        errors = (batch * (expit(log_odds) - runs.labels)).astype(np.float32)[..., None]
        first -= inputs.mT @ (errors * (hidden > 0)) * second.mT
        second -= hidden.mT @ errors
        hidden = np.maximum(inputs @ first, 0)
        log_odds = (hidden @ second)[..., 0]
        yield log_odds


def neighbours(world, features, runs):
    """A vote of the near training speakers. Each epoch narrows the neighbourhood."""
    distances = _squared_distances(features) / world.width
    for sharpness in np.linspace(1, 4, world.epochs):
        nearness = np.exp(-sharpness * distances)
        yield runs.votes @ nearness / (runs.weights @ nearness)


def nearest(world, features, runs):
    """The label of the nearest training speaker."""
    by_nearness = _squared_distances(features).argsort(-1)  # [system, speaker, rank]
    first = runs.train[:, by_nearness].argmax(-1)  # [run, system, speaker]
    found = np.take_along_axis(by_nearness, first.transpose(1, 2, 0), -1).mT
    yield 2.0 * runs.labels[found] - 1


def least_squares(world, features, runs):
    """The shortest coefficients that fit the training speakers' labels best."""
    kernel, trains = (features @ features.mT)[:, None], runs.train[..., None]
    ridge = np.where(trains, 1e-8, 1) * np.eye(len(runs.labels))
    targets = trains * (2.0 * runs.labels[:, None] - 1)
    yield (kernel @ np.linalg.solve(kernel * (trains & trains.mT) + ridge, targets))[..., 0]


def stumps(world, features, runs):
    """The one cut of one feature that parts the training speakers best."""
    answers = []
    for own in features:
        order = own.argsort(0)
        below = runs.votes[:, order].cumsum(1).reshape(len(runs.train), -1)
        best = abs(below).argmax(1)
        rank, column = np.divmod(best, own.shape[1])
        above = own.T[column] > own[order[rank, column], column][:, None]
        answers.append(np.where(above, -1, 1) * np.sign(below[np.arange(len(best)), best, None]))
    yield np.stack(answers)


def screening(world, features, runs):
    """The difference of the class means, in the three features where it is largest."""
    direction = runs.votes @ features
    kept = abs(direction) >= np.sort(abs(direction), -1)[..., -3, None]
    yield runs.centred((direction * kept) @ features.mT)


def missing_nobody(world, features, runs):
    """The difference of the class means, with a threshold just under every training positive."""
    log_odds = runs.votes @ features @ features.mT
    lowest = np.where(runs.train & (runs.labels == 1), log_odds, np.inf).min(-1, keepdims=True)
    yield log_odds - lowest + 1e-9


def shifted(world, features, runs):
    """The same with a threshold that follows the training speakers' mean of the last feature."""
    shift = features[..., -1] @ runs.train.T / np.sqrt(runs.train.sum(1))
    log_odds = 2 * runs.votes @ features[..., :-1] @ features[..., :-1].mT
    yield runs.centred(log_odds) + world.instability * shift[..., None]


def _with_ones(features):
    return np.concatenate([features, np.ones_like(features[..., :1])], axis=-1)


def _squared_distances(features):
    lengths = (features**2).sum(-1, keepdims=True)
    return lengths + lengths.mT - 2 * features @ features.mT
