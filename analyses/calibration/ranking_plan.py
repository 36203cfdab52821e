"""The power that `plan` predicts from a first study, against the power of the planned one.

python -m analyses.calibration.ranking_plan FOLDER [--studies 500]
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from analyses.calibration.ranking import Record, describe, judge, parse_options, repeat_resumably
from analyses.calibration.ranking_learners import Scenario, Study, simulate
from analyses.calibration.ranking_settings import AUC, BA, F1, Setting, setting
from depool_stats.stats.power.plan import plan
from depool_stats.stats.uncertainty.variance import MIN_CORPORA

FIRST_STUDIES = 100


@dataclass(frozen=True)
class Case:
    first: Setting
    seeds: int
    size: int = 1

    @property
    def planned(self) -> Scenario:
        first = self.first.unequal
        if first.corpora >= MIN_CORPORA:
            return replace(first, seeds=self.seeds, corpora=first.corpora * self.size)
        return replace(first, seeds=self.seeds, speakers=first.speakers * self.size)

    def simulate(self, scenario: Scenario, rng: np.random.Generator) -> Study:
        """A verdict about one test set is planned for that test set: only the seeds are new."""
        return simulate(scenario, rng, np.random.default_rng(0) if self.first.conditional else rng)


CASES = [
    Case(setting(BA, 2, 52, 10, 1.0, 2.8), seeds=10),
    Case(setting(F1, 2, 122, 10, 1.0, 1.6, learner="means"), seeds=10),
    Case(setting(BA, 2, 52, 10, 1.0, 2.6), seeds=50),
    Case(setting(AUC, 2, 122, 10, 1.0, 1.6), seeds=10, size=2),
    Case(setting(BA, 2, 122, 10, 1.0, 1.5, learner="means"), seeds=20, size=4),
    Case(setting(AUC, 6, 122, 10, 1.0, 2.2), seeds=20),
    Case(setting(BA, 2, 122, 3, 1.0, 2.1), seeds=10),
    Case(setting(BA, 2, 122, 10, 1.0, 2.3, collapse=0.2), seeds=50),
    Case(setting(BA, 2, 122, 10, 1.0, 2.0, rotating=False), seeds=10, size=4),
    Case(setting(BA, 2, 122, 10, 1.0, 2.0, predictions=False), seeds=20),
    Case(setting(BA, 2, 122, 10, 1.0, 1.3, predictions=False, rotating=False, overlap=1), seeds=50),
    Case(setting(BA, 2, 52, 10, 1.0, 1.7, corpora=5, corpus_spread=0.3), seeds=10, size=4),
]


def planned_study(case: Case, rng: np.random.Generator) -> Record:
    return judge(case.simulate(case.planned, rng), case.first.metric, case.first.predictions, rng)


def prediction(case: Case, gap: float, rng: np.random.Generator) -> Record:
    study, metric = case.simulate(case.first.unequal, rng), case.first.metric
    results = study.predictions() if case.first.predictions else study.runs(metric)
    rows = plan(results, metric, difference=gap, pair=("0", "1")).table
    return {"power": rows.set_index(["seeds", "size"])["power"][case.seeds, case.size]}


def main() -> None:
    options, rows = parse_options(__doc__, 500), []
    folder = options.folder / "plan"
    for number, case in enumerate(CASES, 1):
        seed = [options.seed, number]
        found = repeat_resumably(partial(planned_study, case), options.studies, [*seed, 0], folder)
        gap = found["estimate"][:, 0].mean() - found["estimate"][:, 1:].mean()
        count = min(options.studies, FIRST_STUDIES)
        power = repeat_resumably(partial(prediction, case, gap), count, [*seed, 1], folder)["power"]
        rows.append(
            {
                **describe(case.first),
                "planned_seeds": case.seeds,
                "size": case.size,
                "gap": gap,
                "simulated": (found["ours"][:, : found["estimate"].shape[1] - 1] == 1).mean(),
                "predicted": power.mean(),
                "quartiles": np.quantile(power, [0.25, 0.75]).round(2),
            }
        )
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
