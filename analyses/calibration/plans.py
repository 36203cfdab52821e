"""The power that `plan` predicts from a first study, against the power of the planned one."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import depool_stats as ds
from analyses.calibration.rankings import RankingSetting

FIRST_STUDIES = 100


@dataclass(frozen=True)
class PlanSetting:
    first: RankingSetting
    seeds: int
    size: int = 1  # times the speakers, or the corpora where the verdict is over them

    def measure(self, repeat, studies, with_effect):
        world = replace(self.first.world, **self.first.effect)
        grown = "corpora" if self.first.over == "corpora" else "speakers"
        planned = replace(world, seeds=self.seeds, **{grown: getattr(world, grown) * self.size})
        found = repeat("planned", partial(self.planned_study, planned), with_effect)
        gap = found["estimate"][:, 0].mean() - found["estimate"][:, 1:].mean()
        predict = partial(self.prediction, world, gap)
        power = repeat(f"for {gap:.6f}", predict, min(with_effect, FIRST_STUDIES))["power"]
        row = {"metric": self.first.metrics[0], "seeds": self.seeds, "studies": with_effect}
        simulated = (found["winner"][:, : world.systems - 1] == 1).mean()
        spread = np.subtract(*np.quantile(power, [0.75, 0.25]))
        return [
            row
            | {"gap": gap, "power": simulated, "predicted": power.mean(), "predicted_iqr": spread}
        ]

    def planned_study(self, world, rng):
        return self.first.judge(self._results(world, rng), self.first.metrics[0])

    def prediction(self, world, gap, rng):
        metric = self.first.metrics[0]
        given = self.first.as_given(self._results(world, rng), metric)
        rows = ds.plan(given, metric, difference=gap, pair=("0", "1"), over=self.first.over).table
        return {"power": rows.set_index(["seeds", "size"])["power"][self.seeds, self.size]}

    def _results(self, world, rng):
        """A verdict about one test set is planned for that test set: only the seeds are new."""
        fixed = not self.first.predictions and not world.rotating
        return self.first.results(world.draw(np.random.default_rng(0) if fixed else rng), rng)
