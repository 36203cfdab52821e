"""A simulated study: speakers from a population, and a learner, through `ds.evaluate`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import expit, logit

import depool_stats as ds
from analyses.calibration import learners, populations
from analyses.calibration.learners import Runs
from depool_stats.metrics.scoring import score
from depool_stats.splits import FOLDS, ROLES, Design
from depool_stats.training.history import Fold, History, choose
from depool_stats.training.learner import Learner, Progress

FRESH_SPEAKERS, FRESH_SEEDS = 1000, 60  # for the truth about models trained on one corpus
SEEDS_FOR_TRUTH = 200  # about one test set
SPOILED = 0.9  # the share of runs that one spoiler collapses


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The size and design of a study. Corpora, backbones and systems are named 0, 1 and so on."""

    speakers: int = 52
    seeds: int = 10
    backbones: int = 1
    corpora: int = 1
    rotating: bool = True  # or else one fixed split
    halves: bool = True

    def splits(self, labels, seeds):
        rotation = Design("validation", FOLDS).splits(labels, seeds if self.rotating else 1)
        return {seed: rotation[seed if self.rotating else 0] for seed in range(seeds)}

    def evaluate(self, log_odds, features, labels, rng, people=None, **options):
        """`features` are [corpus, backbone, system, speaker, width]. `log_odds` takes one cell's
        features and its `Runs`, and returns [system, run, epoch, speaker].
        """
        corpora, _, systems, speakers, width = features.shape
        by_backbone = features.transpose(1, 0, 3, 2, 4).reshape(
            -1, corpora * speakers, systems, width
        )
        if not self.rotating:
            roles = np.empty(speakers, object)
            for role in ROLES:
                roles[getattr(self.splits(labels, 1)[0], role)] = role
            options["splits"] = np.tile(roles, corpora)
        return ds.evaluate(
            Simulated(log_odds, systems, rng),
            dict(enumerate(by_backbone)),
            np.tile(labels, corpora),
            groups=None if people is None else people.ravel(),
            corpora=np.arange(corpora).repeat(speakers),
            seeds=self.seeds,
            halves=self.halves,
            **options,
        )


class Simulated(Learner):
    def __init__(self, log_odds, systems, rng):
        self.log_odds, self.count, self.rng = log_odds, systems, rng
        self.key = int(rng.integers(2**32))
        self.last = None, None

    @property
    def systems(self):
        return [str(at) for at in range(self.count)]

    def fit(self, features, labels, splits):
        if self.last[0] is not splits:  # a corpus's backbones all get the same
            self.last = splits, runs_of(labels, splits, self.rng, self.key)
        found = self.log_odds(np.ascontiguousarray(features.swapaxes(0, 1)), self.last[1])
        by_seed = zip(splits.items(), found.swapaxes(0, 1), strict=True)
        histories = {seed: History(own.take(split.held_out, -1)) for (seed, split), own in by_seed}
        yield Progress(1, histories)


def runs_of(labels, splits, rng, key):
    masks, numbers = np.zeros((len(ROLES), len(splits), len(labels)), bool), {}
    for run, split in enumerate(splits.values()):
        for mask, role in zip(masks, ROLES, strict=True):
            mask[run, getattr(split, role)] = True
    of_split = [numbers.setdefault(split.name, len(numbers)) for split in splits.values()]
    return Runs(labels, *masks, np.array(of_split), rng, key)


@dataclass(frozen=True)
class World(Grid):
    """Systems with the same signal and the same chance of collapse are equally good."""

    signals: tuple[float, ...]  # one for each system; see `populations`
    population: Callable = populations.normal
    learner: Callable = learners.descent
    positive_share: float | None = None
    width: int = 16
    overlap: float = 0.3  # the share of a speaker's feature noise that all cells have in common
    noise_shares: tuple[float, ...] = ()  # or: of all cells, a system, a backbone and one cell
    corpus_spread: float = 0.0  # how far a system's signal varies between corpora
    visits: int = 1  # rows for each person; every fifth person's label changes at the last
    same_people: bool = False  # in every corpus
    of_person: float = 0.0
    epochs: int = 10
    validated: bool = True  # if not, the validation speakers train too, as in plain k-fold
    seed_noise: float = 1.0  # of the initial weights; 0 makes `means` the same for every seed
    instability: float | tuple[float, ...] = 0.0  # for the learners that collapse by themselves
    collapse: float | tuple[float, ...] = 0.0  # the typical chance that a run is made constant
    fragility: float | tuple[float, ...] = 0.0  # how far training speakers move it, in log odds
    spoilers: float = 0.0  # the share of speakers who collapse most of the runs that they train

    @property
    def systems(self):
        return len(self.signals)

    @property
    def labels(self):
        """As in MODMA (23 of 52) for a small corpus, and about as in E-DAIC for a larger one."""
        share = self.positive_share or (0.44 if self.speakers <= 60 else 0.3)
        of_people = np.arange(self.speakers) < round(self.speakers * share)
        labels = of_people[:, None].repeat(self.visits, 1)
        if self.visits > 1:
            labels[::5, -1] ^= True
        return labels.ravel().astype(int)

    def draw(self, rng, fresh=0):
        """One study's speakers, and after them `fresh` more, for finding the truth."""
        labels = np.append(self.labels, np.arange(fresh) < fresh * self.labels.mean())
        people = np.arange(self.corpora * len(labels)).reshape(self.corpora, -1) // self.visits
        if self.same_people:  # in another order within each class, and so in other folds
            people = np.stack([np.lexsort((rng.random(len(labels)), -labels)) for _ in people])
        features = self.population(self, labels, people, rng)
        # What a speaker does to a system's training, with any backbone, is their last feature.
        traits = rng.standard_normal((self.corpora, 1, self.systems, len(labels), 1))
        if self.spoilers:
            traits = rng.random(traits.shape) < self.spoilers
        features = np.concatenate([features, traits.repeat(self.backbones, 1)], -1)
        return Sample(self, features, labels, people)

    def log_odds(self, features, runs):
        """[system, run, epoch, speaker]"""
        if not self.validated:
            runs = replace(runs, train=runs.train | runs.validation)
        epochs = list(self.learner(self, np.ascontiguousarray(features[..., :-1]), runs))
        found = np.stack(epochs if self.validated else epochs[-1:], 2)
        if self.spoilers or np.any(self.collapse):
            traits = features[..., -1] @ runs.train.T
            if self.spoilers:
                chance = 1 - (1 - SPOILED) ** traits
            else:
                push = np.reshape(self.fragility, (-1, 1)) * traits / np.sqrt(runs.train.sum(1))
                chance = expit(logit(np.reshape(self.collapse, (-1, 1))) + push)
            collapsed = runs.own.random(chance.shape) < chance
            found[collapsed] = runs.own.choice([-1.0, 1.0], (collapsed.sum(), 1, 1))
        return found


@dataclass(frozen=True)
class Sample:
    world: World
    features: np.ndarray  # [corpus, backbone, system, speaker, width]
    labels: np.ndarray
    people: np.ndarray  # [corpus, speaker]

    def evaluate(self, rng, **options):
        world, labels = self.world, self.world.labels
        people = self.people if world.visits > 1 or world.same_people else None
        features = self.features[..., : len(labels), :]
        return world.evaluate(world.log_odds, features, labels, rng, people, **options)

    def truth(self, metric, rng):
        """[system]: the expected score over other seeds, of models trained on these speakers.

        It is on the fresh speakers if there are any, and else on the test set of the fixed split.
        """
        world, known = self.world, len(self.world.labels)
        fresh = np.arange(known, len(self.labels))
        splits = _splits_for_truth(
            world, max(FRESH_SEEDS, 2 * world.seeds) if len(fresh) else SEEDS_FOR_TRUTH
        )
        runs = runs_of(self.labels, splits, rng, int(rng.integers(2**32)))
        tested, scores = fresh if len(fresh) else splits[0].test, []
        validation = np.stack(
            [np.flatnonzero(~own)[:1].repeat(known // FOLDS + 1) for own in runs.validation]
        )
        for row, split in zip(validation, splits.values(), strict=True):
            row[: len(split.validation)] = split.validation
        labels, present = (
            self.labels[validation],
            np.take_along_axis(runs.validation, validation, 1),
        )
        for cell in self.features.reshape(-1, *self.features.shape[2:]):
            for log_odds in world.log_odds(cell, runs):
                seen = np.take_along_axis(log_odds, validation[:, None], -1)
                fold = Fold(seen, expit(seen), labels[:, None], present[:, None])
                chosen = log_odds[np.arange(len(seen)), choose(fold, np.zeros(1, bool)).index]
                found = score(self.labels[tested], expit(chosen[:, tested]), names=[metric])
                scores.append(found[metric].mean())
        return np.reshape(scores, (-1, world.systems)).mean(0)


@cache
def _splits_for_truth(world, seeds):
    return world.splits(world.labels, seeds)
