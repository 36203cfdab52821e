"""The real training loop as one of the simulation's learners."""

import numpy as np

from depool_stats.models.specification import Architecture, Recipe, Sizes
from depool_stats.splits import Split
from depool_stats.training.learner import fitted
from depool_stats.training.neural import NeuralLearner

SIZES = Sizes(projection=64, classifier_hidden=32, attention_hidden=32)
CLIPS, LAYERS = 4, 2


def network(world, features, runs):
    """A copy of `attention` for each system, on features that are `instability` off centre."""
    import torch  # no other learner needs it

    from depool_stats.features.tensors import SpeakerFeatures

    torch.set_num_threads(1)
    architecture = Architecture(name="attention", pooling="attention")
    learner = NeuralLearner([architecture], Recipe(epochs=world.epochs, sizes=SIZES))
    masks = zip(runs.train, runs.validation, runs.test, strict=True)
    splits = [Split("", *map(np.flatnonzero, own)) for own in masks]
    log_odds = np.zeros((world.epochs, len(features), *runs.train.shape))
    for system, voices in enumerate(features):
        noise = runs.own.standard_normal((len(voices), CLIPS, LAYERS, world.width))
        clips = torch.from_numpy(voices[:, None, None] + noise + world.instability).float()
        speakers = [SpeakerFeatures.from_clips(own) for own in clips]
        # Other weights and batches for each copy, or a lucky seed would be the same for both.
        seeded = dict(enumerate(splits, int(runs.own.integers(2**30))))
        for run, history in enumerate(fitted(learner, speakers, runs.labels, seeded).values()):
            log_odds[:, system, run, splits[run].held_out] = history.log_odds[0]
    return log_odds
