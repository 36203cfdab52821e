"""Where simulated speakers come from.

Each function gives features [corpus, backbone, system, speaker, width]. Systems with the same
signal get features of the same distribution, so they are equally good by symmetry.
"""

from functools import cache

import numpy as np
from sklearn import datasets

JITTER = 0.02  # so that a row which is drawn twice makes two speakers, and not copies


def normal(world, labels, people, rng):
    """Normal noise, with the classes `signals` apart in the first feature."""
    return _with_signal(world, _noise(world, people, rng), labels, rng)


def one_cauchy(world, labels, people, rng):
    """The second feature has tails so heavy that one speaker can swamp a class's mean."""
    features = normal(world, labels, people, rng)
    features[..., 1] = rng.standard_cauchy(features.shape[:-1])
    return features


def one_signal(world, labels, people, rng):
    """All systems read the very same informative feature, beside idle ones of their own."""
    noise = _noise(world, people, rng)
    noise[..., 0] = noise[:, :, :1, :, 0]
    return _with_signal(world, noise, labels, rng)


def misleading(world, labels, people, rng):
    """For each system, one speaker in ten lies far out on the side of the other class."""
    noise = _noise(world, people, rng)
    odd = rng.random(noise.shape[:-1]) < 0.1
    noise[odd] *= 3
    return _with_signal(world, noise, np.where(odd, 1 - labels, labels), rng)


def breast_cancer(world, labels, people, rng):
    return _resampled("breast_cancer", world, labels, rng)


def digits(world, labels, people, rng):
    return _resampled("digits", world, labels, rng)


def diabetes(world, labels, people, rng):
    return _resampled("diabetes", world, labels, rng)


def _noise(world, people, rng):
    """`people` is [corpus, speaker]. A person's rows share `of_person` of their noise."""

    def draw(backbones, systems):
        shape = (backbones, systems, world.width)
        noise = rng.standard_normal((*people.shape, *shape))
        if world.of_person:
            lasting = rng.standard_normal((people.max() + 1, *shape))[people]
            noise = np.sqrt(world.of_person) * lasting + np.sqrt(1 - world.of_person) * noise
        return noise.transpose(0, 2, 3, 1, 4)

    # A system's leaning on a speaker partly carries over from one backbone to the next.
    rest = (1 - world.overlap) / 2
    shares = world.noise_shares or (world.overlap, rest, 0, rest)
    levels = [(1, 1), (1, world.systems), (world.backbones, 1), (world.backbones, world.systems)]
    parts = (
        np.sqrt(share) * draw(*own) for share, own in zip(shares, levels, strict=True) if share
    )
    return sum(parts, np.zeros((world.backbones, world.systems, 1, 1)))


def _with_signal(world, noise, labels, rng):
    spread = np.exp(world.corpus_spread * rng.standard_normal((world.corpora, 1, world.systems)))
    noise[..., 0] += (np.array(world.signals) * spread)[..., None] * (labels - 0.5)
    return noise


def _resampled(name, world, labels, rng):
    """Rows of a data set that comes with scikit-learn.

    A system sees the speaker's one row with chance `overlap`, and else another of that class. Its
    signal is the chance that the class is heeded at all.
    """
    rows, negatives = _data_set(name)
    shape = (world.corpora, world.backbones, world.systems, len(labels))
    low, high = np.where(labels, negatives, 0), np.where(labels, len(rows), negatives)
    common = rng.integers(low, high, (world.corpora, 1, 1, len(labels)))
    drawn = np.where(rng.random(shape) < world.overlap, common, rng.integers(low, high, shape))
    heeded = rng.random(shape) < np.array(world.signals)[:, None]
    features = rows[np.where(heeded, drawn, rng.integers(len(rows), size=shape))]
    return features + JITTER * rng.standard_normal(features.shape)


@cache
def _data_set(name):
    """Standardised rows, the negatives first, and their number. The target is cut at its middle."""
    rows, target = getattr(datasets, f"load_{name}")(return_X_y=True)
    rows = rows[:, rows.std(0) > 0]
    rows = (rows - rows.mean(0)) / rows.std(0)
    rows *= 2 / np.linalg.norm(rows, 2) * np.sqrt(len(rows))  # so that one step size suits all
    positive = target > target.mean()
    return rows[positive.argsort()], (~positive).sum()
