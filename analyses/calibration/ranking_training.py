"""False winners between two copies of one architecture, trained by the real training loop.

python -m analyses.calibration.ranking_training FOLDER [--studies 1000]
"""

from functools import partial

import numpy as np
import pandas as pd
import torch

from analyses.calibration.ranking import (
    METHODS,
    Record,
    coverage,
    judge,
    parse_options,
    repeat_resumably,
)
from analyses.calibration.ranking_learners import Scenario, Study, design, draw_features
from depool_stats.features.tensors import SpeakerFeatures
from depool_stats.models.specification import Architecture, Recipe, Sizes
from depool_stats.splits import split_for_seed
from depool_stats.training.history import choose
from depool_stats.training.loop import train_runs

METRICS = ["balanced_accuracy", "f1", "auc"]
CORPUS = Scenario(signals=(1.3, 1.3), speakers=52, seeds=10)
ARCHITECTURE = Architecture(name="attention", pooling="attention")
RECIPE = Recipe(epochs=20, sizes=Sizes(projection=64, classifier_hidden=32, attention_hidden=32))
CLIPS, LAYERS = 4, 2


def train_copies(recipe: Recipe, rng: np.random.Generator) -> Study:
    """Each copy sees features of its own, which are as informative as the other's."""
    labels, roles, names = design(CORPUS.speakers, CORPUS.positives, CORPUS.seeds, True)
    splits = {seed: split_for_seed(labels, seed) for seed in range(CORPUS.seeds)}
    probabilities = np.full((1, 1, 2, *roles.shape), np.nan)
    for copy, voices in enumerate(draw_features(CORPUS, labels, rng)[0, 0]):
        clips = voices[:, None, None] + rng.normal(size=(len(labels), CLIPS, LAYERS, CORPUS.width))
        speakers = [SpeakerFeatures.from_clips(own) for own in torch.from_numpy(clips).float()]
        # Other weights and batches for each copy, or a lucky seed would be the same for both.
        first = int(rng.integers(2**30))
        runs = {first + seed: split for seed, split in splits.items()}
        histories = train_runs(speakers, labels, runs, [ARCHITECTURE], recipe)
        for seed, split in splits.items():
            history = histories[ARCHITECTURE.name, first + seed]
            epoch = choose(history, labels, split, False).index
            probabilities[0, 0, copy, seed, split.held_out] = history.probabilities[epoch]
    return Study(probabilities, labels, roles, names)


def one_study(recipe: Recipe, rng: np.random.Generator) -> Record:
    study = train_copies(recipe, rng)
    records = [judge(study, metric, True, rng) for metric in METRICS]
    return {name: np.stack([record[name] for record in records]) for name in records[0]}


def main() -> None:
    options, rows = parse_options(__doc__, 1000), []
    torch.set_num_threads(1)
    make, folder = partial(one_study, RECIPE), options.folder / "training"
    found = repeat_resumably(make, options.studies, [options.seed], folder, batch=20)
    for at, metric in enumerate(METRICS):
        own = {name: values[:, at] for name, values in found.items()}
        false = {f"false_{name}": own[name].any(1).mean() for name in METHODS}
        rows.append(
            {"metric": metric, "score": own["estimate"].mean(), **false, **coverage(own, True)}
        )
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
