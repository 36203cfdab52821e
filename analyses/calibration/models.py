"""What `collapse_model` and `score_model` say of simulated studies, set against their truth."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import depool_stats as ds
from analyses.calibration.planted import AXES, Planted
from analyses.calibration.worlds import World
from depool_stats.metrics.definitions import PRIMARY_METRIC
from depool_stats.stats.uncertainty.intervals import ALPHA

FACTORS = [*AXES, "architecture:backbone"]
RESPONSES = ["collapse", "score"]
KINDS_OF_RATE = [*AXES, "overall", "cell"]


@dataclass(frozen=True)
class ModelSetting:
    """Studies with no effect of the architecture, and studies in which the last one differs.

    In a `World`, cells are alike by symmetry, so any factor that a test finds is a false one.
    """

    world: World | Planted
    effect: dict  # changes to the world
    over: str | None = None

    def measure(self, repeat, studies, with_effect):
        null = repeat("null", partial(self.study, self.world), studies)
        led = repeat("effect", partial(self.study, replace(self.world, **self.effect)), with_effect)
        row = {"metric": PRIMARY_METRIC, "seeds": self.world.seeds, "studies": studies}
        return [row | summary(null, led)]

    def study(self, world, rng):
        sample = world.draw(rng)
        if isinstance(world, World):
            results = sample.evaluate(rng)
            return judge(results, results, PRIMARY_METRIC)
        both = [sample.evaluate(kind, rng) for kind in (world.collapsing, world.scoring)]
        # What is said of a corpus, or of a cell in it, is never about new corpora.
        here, asked = sample.truth(new_corpora=False), sample.truth(self.over == "corpora")
        truths = {kind: here if kind in ("corpus", "cell") else asked for kind in KINDS_OF_RATE}
        rates = {kind: truth["collapse"] for kind, truth in truths.items()}
        found = judge(*both, PRIMARY_METRIC, rates, self.over)
        for response in RESPONSES:
            margins = [
                np.moveaxis(truths[factor][response], axis, 0).mean((1, 2))
                for axis, factor in enumerate(AXES)
            ]
            real = [np.ptp(margin) > 1e-9 for margin in margins]
            found[f"real {response}"] = np.array([*real, world.pairing_sd > 0])
        return found


def judge(for_collapse, for_scores, metric, true_rates=None, over=None):
    """Each factor's p-values, and [low, high, truth] for each kind of collapse rate.

    `true_rates` gives, for each kind, the truth in [corpus, backbone, architecture].
    """
    collapse = ds.collapse_model(for_collapse, mixed=False, over=over)
    scores = ds.score_model(for_scores, metric, mixed=False, over=over)
    found = {"rate": collapse.collapsed / collapse.runs}
    for response, model in zip(RESPONSES, (collapse, scores), strict=True):
        p = dict(zip(model.tests["factor"].tolist(), model.tests["p"].tolist(), strict=True))
        found[f"p {response}"] = np.array([p.get(factor, np.nan) for factor in FACTORS], float)
        found[f"real {response}"] = np.zeros(len(FACTORS), bool)
        found[f"reach {response}"] = str(model.scope.reach) if model.scope else ""
    if collapse.scope is None:  # nothing was repeated, so the intervals promise nothing
        return found

    cells, runs = collapse.cells, collapse.cells["runs"].to_numpy(float)
    places = {axis: cells[axis].to_numpy(int) for axis in AXES}
    levels = places | {"overall": np.zeros(len(cells), int), "cell": np.arange(len(cells))}
    for kind, level in levels.items():
        rows = cells if kind == "cell" else collapse.rates[collapse.rates["factor"] == kind]
        if len(rows):
            truth = np.nan if true_rates is None else true_rates[kind][*places.values()]
            means = np.bincount(level, runs * truth) / np.bincount(level, runs)
            means = means[rows["level"].to_numpy(int)] if kind in AXES else means
            found[f"limits {kind}"] = np.array([rows["low"], rows["high"], means], float)
    return found


def summary(null, led):
    """False findings are those of the worst factor, and coverage that of the worst kind of rate."""
    row = {"collapsed": null["rate"].mean()}
    for response in RESPONSES:
        false = (null[f"p {response}"] < ALPHA) & ~null[f"real {response}"]
        row[f"false_{response}"] = false.mean(0).max()
        row[f"worst_{response}_factor"] = FACTORS[false.mean(0).argmax()]
        row[f"narrowed_{response}"] = np.isin(
            null[f"reach {response}"], ["seeds", "test speakers"]
        ).mean()
        if led:
            row[f"power_{response}"] = (
                led[f"p {response}"][:, AXES.index("architecture")] < ALPHA
            ).mean()
    covered = []
    for name in (name for name in null if name.startswith("limits")):
        low, high, truth = null[name].swapaxes(0, 1)
        truth = np.where(np.isnan(truth), null["rate"].mean(), truth)
        covered.append(((low <= truth) & (truth <= high))[~np.isnan(low)].mean())
    return row | {"covered_rates": min(covered, default=np.nan)}
