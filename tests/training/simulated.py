"""Small simulated corpora for the tests of models and training."""

import numpy as np
import torch

from depool_stats.features.tensors import SpeakerFeatures
from depool_stats.models.specification import POOLINGS, Architecture, Sizes
from depool_stats.training.learner import fitted
from depool_stats.training.neural import NeuralLearner

# Every axis has a size of its own, so that a transposition cannot go unseen.
SMALL = Sizes(
    projection=11,
    classifier_hidden=13,
    attention_hidden=7,
    transformer_width=10,
    transformer_heads=2,
    transformer_feed_forward=17,
    gru_hidden=19,
    netvlad_clusters=3,
)
STILL = SMALL.model_copy(update={"classifier_dropout": 0.0, "transformer_dropout": 0.0})
LAYERS, WIDTH = 3, 23
ALL = [Architecture(name=pooling, pooling=pooling) for pooling in POOLINGS]

GATED = """
import torch
from torch import nn


class Gated(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate = nn.Sequential(nn.Dropout(0.2), nn.Linear(width, 1), nn.Sigmoid())

    def forward(self, clips, mask):
        weights = self.gate(clips) * mask[..., None]
        return (weights * clips).sum(1) / weights.sum(1)
"""
CUSTOM = Architecture(name="Gated", pooling="Gated", source=GATED)


def corpus(count, seed=0, longest=12, effect=0.0):
    """Each speaker's `[clips, layers, width]` in float64, every fifth with one clip; the labels."""
    rng = np.random.default_rng(seed)
    labels = (np.arange(count) % 3 == 0).astype(int)
    lengths = np.where(np.arange(count) % 5 == 0, 1, rng.integers(2, longest, count))
    clips = [
        torch.from_numpy(
            rng.normal(size=(length, LAYERS, WIDTH)) + rng.normal(size=WIDTH) + effect * label
        )
        for length, label in zip(lengths, labels, strict=True)
    ]
    return clips, labels


def stored(clips, dtype=torch.float64):
    return [SpeakerFeatures.from_clips(each, dtype) for each in clips]


def train_runs(speakers, labels, splits, architectures, recipe):
    """Histories by architecture's name and seed."""
    learner = NeuralLearner(architectures, recipe)
    return {
        (name, seed): history[at]
        for seed, history in fitted(learner, speakers, labels, splits).items()
        for at, name in enumerate(learner.systems)
    }
