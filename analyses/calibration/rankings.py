"""What `rank` says of simulated studies, set against their truth and beside the usual tests."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import stdtr

import depool_stats as ds
from analyses.calibration import models
from analyses.calibration.worlds import FRESH_SPEAKERS, World
from depool_stats.metrics.definitions import METRICS, PRIMARY_METRIC
from depool_stats.results.schema import RUN_KEY
from depool_stats.splits import SEEDS_PER_HALVING
from depool_stats.stats.uncertainty.intervals import ALPHA
from depool_stats.stats.uncertainty.scope import Reach

MOST_CELLS_FOR_FRESH_SPEAKERS = 2  # beyond that they cost too much
_ROUNDING = 1e-12


@dataclass(frozen=True)
class RankingSetting:
    """Studies of equal systems, and studies in which the first one differs by `effect`."""

    world: World
    effect: dict  # changes to the world; empty for no such studies
    metrics: tuple[str, ...] = (PRIMARY_METRIC,)
    also_seeds: tuple[int, ...] = ()  # smaller studies, cut from the same runs
    predictions: bool = True  # or else only the scores are kept
    against: str | None = None
    over: str | None = None
    with_models: bool = False
    most_studies: float = np.inf

    def measure(self, repeat, studies, with_effect):
        """A row of figures for each number of seeds and each metric."""
        null = repeat("null", partial(self.study, self.world), min(studies, self.most_studies))
        led = {}
        if self.effect:
            led = repeat(
                "effect", partial(self.study, replace(self.world, **self.effect)), with_effect
            )
        rows = []
        for seeds, metric in self._views():
            own = [_part(found, f"{seeds} {metric} ") for found in (null, led)]
            row = {"metric": metric, "seeds": seeds, **self._summary(*own)}
            rows.append(row | (models.summary(*own) if self.with_models else {}))
        return rows

    def results(self, sample, rng):
        return sample.evaluate(rng, metric=self.metrics[0], against=self.against)

    def as_given(self, results, metric):
        """What the user hands to the statistics."""
        if self.predictions and self.world.validated:
            return results
        predictions = results.predictions.drop(columns="selection") if self.predictions else None
        return ds.Results(results.runs[[*RUN_KEY, metric]], predictions, metric=metric)

    def study(self, world, rng):
        has_halves = world.halves and world.rotating and self.predictions and world.validated
        small = world.systems * world.backbones * world.corpora <= MOST_CELLS_FOR_FRESH_SPEAKERS
        fresh = small and not has_halves and (self.predictions or world.rotating)
        sample = world.draw(rng, FRESH_SPEAKERS if fresh else 0)
        whole, record, truths = self.results(sample, rng), {}, {}
        for seeds, metric in self._views():
            results = whole if seeds == world.seeds else first_seeds(whole, seeds)
            found = self.judge(results, metric)
            found["truth"] = np.full(world.systems, np.nan)
            if found["reach"] == Reach.SEEDS or (found["reach"] == Reach.TEST_SPEAKERS and fresh):
                if metric not in truths:
                    truths[metric] = _sign(metric) * sample.truth(metric, rng)
                found["truth"] = truths[metric]
            if self.with_models:
                found |= models.judge(results, results, metric)
            record |= {f"{seeds} {metric} {name}": value for name, value in found.items()}
        return record

    def judge(self, results, metric):
        """One study, with higher better. Pairs are in the order of `self.pairs`."""
        ranking = ds.rank(self.as_given(results, metric), metric, over=self.over)
        table, pairs, sign, count = ranking.table, ranking.pairs, _sign(metric), self.world.systems
        order = np.argsort(table["architecture"].to_numpy(int))
        a, b, verdict = (
            pairs["a"].to_numpy(int),
            pairs["b"].to_numpy(int),
            pairs["verdict"].to_numpy(),
        )
        low, winner = np.zeros((2, count, count))
        limits = np.sort([sign * pairs["low"].to_numpy(), sign * pairs["high"].to_numpy()], 0)
        low[a, b], low[b, a] = limits[0], -limits[1]
        winner[a, b] = (verdict == "better").astype(int) - (verdict == "worse")

        def column(name):
            return table[name].to_numpy(float)[order]

        a, b = self.pairs
        scores = results.runs[metric].to_numpy().reshape(-1, count, results.runs["seed"].max() + 1)
        gaps = sign * (scores[:, a] - scores[:, b]).mean(0).round(12)
        tested, trained = results.runs["test_speakers"].sum(), results.runs["train_speakers"].sum()
        chance = [] if ranking.chance is None else ranking.chance["verdict"].tolist()
        return {
            "reach": str(ranking.scope.reach),
            "estimate": sign * column("estimate"),
            "own": np.sort([sign * column("low"), sign * column("high")], 0),
            "ranks": np.stack([column("rank_low"), column("rank_high")]),
            "pairs": np.stack([low[a, b], -low[b, a]]),
            "winner": (winner - winner.T)[a, b],
            "beats_chance": "better" in chance if chance else np.nan,
            "collapsed": results.runs["collapsed"].mean(),
            "test_gap": gaps.mean(1),
            "t": paired_t(gaps),
            "nb": paired_t(gaps, tested / (trained if self.world.validated else trained + tested)),
        }

    @property
    def pairs(self):
        a, b = np.triu_indices(self.world.systems, 1)
        kept = [
            self.against in (None, str(one), str(other)) for one, other in zip(a, b, strict=True)
        ]
        return a[kept], b[kept]

    def _views(self):
        return [
            (n, metric) for n in (*self.also_seeds, self.world.seeds) for metric in self.metrics
        ]

    def _summary(self, null, led):
        """Shares of studies. Coverage is the lower of the two kinds of study's."""
        a, b = self.pairs
        truth = _true_scores(null, 0)
        wrong = (null["winner"] != 0) & (null["winner"] != np.sign(truth[:, a] - truth[:, b]))
        row = {
            "studies": len(truth),
            "truth": "all studies" if np.isnan(null["truth"]).any() else "each study's own",
            "narrowed": np.isin(null["reach"], [Reach.SEEDS, Reach.TEST_SPEAKERS]).mean(),
            "collapsed": null["collapsed"].mean(),
            "false_winner": wrong.any(1).mean(),
            "any_winner": null["winner"].any(1).mean(),
            **{f"winner_by_{name}": _holm(null[name]).any(1).mean() for name in ("t", "nb")},
            "beats_chance" if any(self.world.signals) else "false_chance": null[
                "beats_chance"
            ].mean(),
            **self._coverage(null, truth),
        }
        if not led:
            return row
        truth, first = _true_scores(led, 1), a == 0
        row |= {name: min(row[name], share) for name, share in self._coverage(led, truth).items()}
        gap = (truth[:, a] - truth[:, b])[:, first]
        null_gaps, gaps = (each["estimate"][:, a] - each["estimate"][:, b] for each in (null, led))
        winners = {
            "power": led["winner"],
            **{
                f"power_{name}": _holm(led[name]) * np.sign(led["test_gap"]) for name in ("t", "nb")
            },
            "power_oracle": np.sign(gaps)
            * (abs(gaps) > np.quantile(abs(null_gaps).max(1), 1 - ALPHA)),
        }
        return row | {
            # At the hardest margin, which is the true gap.
            "false_equivalence": (abs(led["pairs"][..., first]).max(1) < abs(gap)).any(1).mean(),
            "gap": gap.mean(),
            **{name: (own[:, first] == np.sign(gap)).mean() for name, own in winners.items()},
        }

    def _coverage(self, found, truth):
        a, b = self.pairs
        best = 1 + (truth[:, None] > truth[..., None]).sum(2)
        worst = (truth[:, None] >= truth[..., None]).sum(2)
        ranks = _inside(found["ranks"], best) & _inside(found["ranks"], worst)
        return {
            "covered_pairs": _inside(found["pairs"], truth[:, a] - truth[:, b]).all(1).mean(),
            "covered_ranks": ranks.all(1).mean(),
            "covered_own": _inside(found["own"], truth).mean(),
        }


def first_seeds(results, seeds):
    """The study that fewer seeds would have given."""
    tables = {"validation_predictions": None, "splits": None}
    for name in ("runs", "predictions", "second_predictions", "half_predictions"):
        if (rows := getattr(results, name)) is not None:
            column, limit = (
                ("draw", max(seeds // SEEDS_PER_HALVING, 1)) if "draw" in rows else ("seed", seeds)
            )
            tables[name] = rows[rows[column].to_numpy() < limit].reset_index(drop=True)
    return replace(results, **tables)


def paired_t(gaps, test_to_train=0.0):
    """A p-value for each row of [pair, seed]. With the ratio, it is Nadeau and Bengio's test."""
    seeds = gaps.shape[1]
    error = np.sqrt(gaps.var(1, ddof=1) * (1 / seeds + test_to_train))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(2 * stdtr(seeds - 1, -np.abs(gaps.mean(1)) / error), nan=1.0)


def _holm(p):
    """[study, pair]: which are rejected. All studies at once, which statsmodels cannot do."""
    order = p.argsort(1)
    passed = np.take_along_axis(p, order, 1) * np.arange(p.shape[1], 0, -1) <= ALPHA
    return np.take_along_axis(np.logical_and.accumulate(passed, 1), order.argsort(1), 1)


def _true_scores(found, first_alike):
    """[study, system]: each study's own truth where it has one, and else the mean of all studies.

    The systems from `first_alike` on are equally good, unless their training speakers are fixed.
    """
    known = ~np.isnan(found["truth"][:, 0])
    truth = np.where(known[:, None], found["truth"], found["estimate"].mean(0))
    alike = ~known | (found["reach"] == Reach.SEEDS)
    truth[alike, first_alike:] = truth[alike, first_alike:].mean(1, keepdims=True)
    return truth


def _inside(limits, values):
    return (limits[:, 0] <= values + _ROUNDING) & (values - _ROUNDING <= limits[:, 1])


def _part(found, prefix):
    return {
        name.removeprefix(prefix): own for name, own in found.items() if name.startswith(prefix)
    }


def _sign(metric):
    return 1 if METRICS[metric].higher_is_better else -1
