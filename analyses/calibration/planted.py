"""Grids whose collapses and scores follow planted effects, with the truth about them.

Collapse is logistic in the effects. The chance that a speaker is classed rightly is linear in
them. Whatever depends on the split can be the work of the speakers in it, who come back in the
other splits.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from analyses.calibration.worlds import Grid, runs_of

SCORE_UNIT, SCORE_NOISE = 0.04, 2.0
AXES = ["corpus", "backbone", "architecture"]
_KEY, _EFFECT, _WHEN_TESTED, _WHEN_TRAINING = range(4)  # a speaker's "features"
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(60)


@dataclass(frozen=True)
class Planted(Grid):
    """Effects are in log odds. Those of backbones, pairings and corpora are drawn once a study.

    With one fixed split, the split's effects are the seed's.
    """

    architectures: int = 6
    backbones: int = 6
    corpora: int = 2
    baseline: float = -1.0
    odds_ratio: float = 1.0  # of the last architecture against the others
    backbone_sd: float = 0.0
    pairing_sd: float = 0.0
    corpus_sd: float = 0.0
    architecture_corpus_sd: float = 0.0
    split_sd: float = 0.0
    architecture_split_sd: float | tuple[float, ...] = 0.0
    backbone_split_sd: float = 0.0
    seed_sd: float = 0.0
    from_test: float = 0.0  # the share of split effects that the test speakers cause
    from_training: float = 0.0  # and the training speakers
    missing: float = 0.0  # the share of runs lost at random

    @property
    def labels(self):
        return (np.arange(self.speakers) < self.speakers // 2).astype(int)

    def draw(self, rng):
        corpora, backbones, architectures = shape = (
            self.corpora,
            self.backbones,
            self.architectures,
        )
        lasting = np.full(shape, float(self.baseline))
        lasting[..., -1] += np.log(self.odds_ratio)
        lasting += self.backbone_sd * rng.standard_normal((backbones, 1))
        lasting += self.pairing_sd * rng.standard_normal((backbones, architectures))
        effects = lasting + self.corpus_sd * rng.standard_normal((corpora, 1, 1))
        effects += self.architecture_corpus_sd * rng.standard_normal((corpora, 1, architectures))
        features = np.zeros((*shape, self.speakers, 4))
        features[..., _KEY] = np.arange(corpora).reshape(-1, 1, 1, 1)
        features[..., _EFFECT] = effects[..., None]
        for trait in (_WHEN_TESTED, _WHEN_TRAINING):
            features[..., trait] = self._of_splits(rng, rng, corpora, backbones, self.speakers)
        return PlantedSample(self, features, effects, lasting)

    def collapse_log_odds(self, features, runs):
        """[architecture, run]"""
        tested = features[..., _WHEN_TESTED] @ runs.test.T
        return self._of_runs(features, runs) + tested * np.sqrt(self.from_test / runs.test.sum(1))

    def collapsing(self, features, runs):
        """Predictions that are either constant or right."""
        chance = expit(self.collapse_log_odds(features, runs))
        collapsed = runs.own.random(chance.shape) < chance
        return np.where(collapsed[..., None, None], 1.0, 2.0 * runs.labels - 1)

    def scoring(self, features, runs):
        """Predictions that are right with the planted chance, whatever the planted collapses."""
        size = np.sqrt(self.from_test * runs.test.sum(1, keepdims=True))
        effects = (
            self._of_runs(features, runs)[..., None] + size * features[:, None, :, _WHEN_TESTED]
        )
        right = runs.own.random(effects.shape) < _score(effects)
        return np.where(right == runs.labels, 1.0, -1.0)[:, :, None]

    def _of_runs(self, features, runs):
        """[architecture, run]: every effect but that of the test speakers."""
        of_corpus = np.random.default_rng([runs.key, int(features[0, 0, _KEY])])
        unit = runs.splits if self.rotating else np.arange(len(runs.splits))
        own = self._of_splits(of_corpus, runs.own, 1, 1, unit.max() + 1)[0, 0][:, unit]
        training = features[..., _WHEN_TRAINING] @ runs.train.T
        return (
            features[:, :1, _EFFECT]
            + own * np.sqrt(1 - self.from_test - self.from_training)
            + training * np.sqrt(self.from_training / runs.train.sum(1))
            + self.seed_sd * of_corpus.standard_normal(len(unit))
        )

    def _of_splits(self, of_corpus, of_backbone, corpora, backbones, count):
        """[corpus, backbone, architecture, count]: `count` draws of all the split effects."""
        by_architecture = of_corpus.standard_normal((corpora, 1, self.architectures, count))
        return (
            np.reshape(self.architecture_split_sd, (-1, 1)) * by_architecture
            + self.split_sd * of_corpus.standard_normal((corpora, 1, 1, count))
            + self.backbone_split_sd * of_backbone.standard_normal((corpora, backbones, 1, count))
        )


@dataclass(frozen=True)
class PlantedSample:
    world: Planted
    features: np.ndarray
    effects: np.ndarray  # [corpus, backbone, architecture]
    lasting: np.ndarray  # what is left of them on new corpora

    def evaluate(self, log_odds, rng):
        results = self.world.evaluate(log_odds, self.features, self.world.labels, rng)
        if not self.world.missing:
            return results
        kept, tables = rng.random(len(results.runs)) >= self.world.missing, {}
        for name in ("runs", "predictions", "second_predictions"):
            rows = getattr(results, name)
            run = np.cumsum(np.diff(rows["seed"], prepend=-1) != 0) - 1
            tables[name] = rows[kept[run]].reset_index(drop=True)
        return replace(results, validation_predictions=None, **tables)

    def truth(self, new_corpora):
        """The expected rate of collapse and score, each [corpus, backbone, architecture]."""
        world, effects = self.world, self.lasting if new_corpora else self.effects
        variance = world.split_sd**2 + world.backbone_split_sd**2 + world.seed_sd**2
        variance += np.square(world.architecture_split_sd) + np.zeros(world.architectures)
        if new_corpora:
            variance += world.corpus_sd**2 + world.architecture_corpus_sd**2
        spread = np.sqrt(variance)[:, None] * _NODES
        rates = expit(effects[..., None] + spread) @ _WEIGHTS / _WEIGHTS.sum()
        return {"collapse": rates, "score": _score(effects)}


def table_of_runs(world, rng):
    """Planted runs with no predictions behind them, for tests and benchmarks."""
    cells = world.draw(rng).features.reshape(-1, world.architectures, world.speakers, 4)
    splits = world.splits(world.labels, world.seeds)
    runs = runs_of(world.labels, splits, rng, int(rng.integers(2**32)))
    log_odds = np.ravel([world.collapse_log_odds(cell, runs) for cell in cells])
    shape = (world.corpora, world.backbones, world.architectures, world.seeds)
    table = pd.DataFrame(np.indices(shape).reshape(4, -1).T, columns=[*AXES, "seed"])
    table["split"] = runs.splits[table["seed"]]
    table["collapsed"] = (rng.random(len(table)) < expit(log_odds)).astype(int)
    table["score"] = _score(log_odds + SCORE_NOISE * rng.standard_normal(len(table)))
    return table[rng.random(len(table)) >= world.missing]


def _score(log_odds):
    return 0.7 + SCORE_UNIT * log_odds
