"""Error rates and power of `rank`, beside the usual tests.

    python -m analyses.calibration.ranking FOLDER [--studies 1000]

Finished batches are kept in FOLDER, so the same command resumes.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from analyses.calibration.ranking_baselines import paired_t, seed_bootstrap
from analyses.calibration.ranking_learners import TEST, TRAIN, Scenario, Study, simulate
from analyses.calibration.ranking_settings import SETTINGS, Setting
from depool_stats.stats.ranking.ranks import rank

BATCH = 100
TRUTH_SEEDS = 400
METHODS = ["ours", "t", "bootstrap", "nb", "nb_quarter"]

Record = dict[str, np.ndarray]


def _holm_rejects(p: np.ndarray) -> np.ndarray:
    """A NaN is no test, and is not counted."""
    rejected, made = np.zeros(len(p), bool), np.isfinite(p)
    if made.any():
        rejected[made] = multipletests(p[made], method="holm")[0]
    return rejected


def judge(study: Study, metric: str, predictions: bool, rng: np.random.Generator) -> Record:
    """One study's intervals, and each method's winner of each pair: 1, -1, or 0 for none."""
    ranking = rank(study.predictions() if predictions else study.runs(metric), metric)
    table, pairs = ranking.table, ranking.pairs
    order = np.argsort(table["architecture"].to_numpy(int))
    a, b, verdict = pairs["a"].to_numpy(int), pairs["b"].to_numpy(int), pairs["verdict"].to_numpy()
    low, winner = np.zeros((2, len(order), len(order)))
    low[a, b], low[b, a] = pairs["low"].to_numpy(), -pairs["high"].to_numpy()
    winner[a, b] = (verdict == "better") * 1 - (verdict == "worse")

    a, b = np.triu_indices(len(order), 1)
    by_seed = study.scores(metric).mean((0, 1))
    gaps = (by_seed[a] - by_seed[b]).round(12)
    p_values = {
        "t": paired_t(gaps),
        "bootstrap": seed_bootstrap(gaps, rng),
        "nb": paired_t(gaps, (study.roles == TEST).sum() / (study.roles == TRAIN).sum()),
        "nb_quarter": paired_t(gaps, 1 / 4),  # as if the validation speakers trained too
    }
    return {
        "estimate": table["estimate"].to_numpy()[order],
        "own": np.stack([table[end].to_numpy()[order] for end in ("low", "high")]),
        "ranks": np.stack([table[end].to_numpy()[order] for end in ("rank_low", "rank_high")]),
        "pairs": np.stack([low[a, b], -low[b, a]]),
        "ours": (winner - winner.T)[a, b],
        **{name: _holm_rejects(p) * np.sign(gaps.mean(1)) for name, p in p_values.items()},
    }


def one_study(setting: Setting, scenario: Scenario, rng: np.random.Generator) -> Record:
    if not setting.conditional:
        return judge(simulate(scenario, rng), setting.metric, setting.predictions, rng)
    study = simulate(replace(scenario, seeds=scenario.seeds + TRUTH_SEEDS), rng)
    truth = study.scores(setting.metric)[..., scenario.seeds :].mean((0, 1, 3))
    return {**judge(study.first_seeds(scenario.seeds), setting.metric, False, rng), "truth": truth}


def repeat(make: Callable[[np.random.Generator], Record], studies: int, seed: list[int]) -> Record:
    rng = np.random.default_rng(seed)
    records = [make(rng) for _ in range(studies)]
    return {name: np.stack([record[name] for record in records]) for name in records[0]}


def repeat_resumably(
    make: Callable[[np.random.Generator], Record],
    studies: int,
    seed: list[int],
    folder: Path,
    batch: int = BATCH,
) -> Record:
    folder.mkdir(parents=True, exist_ok=True)
    batches = []
    for start in range(0, studies, batch):
        count = min(batch, studies - start)
        path = folder / f"{'-'.join(map(str, [*seed, start, count]))}.npz"
        if not path.exists():
            np.savez(part := path.with_suffix(".part.npz"), **repeat(make, count, [*seed, start]))
            part.replace(path)
        batches.append(dict(np.load(path)))
    return {name: np.concatenate([each[name] for each in batches]) for name in batches[0]}


def true_scores(found: Record, equal: bool) -> np.ndarray:
    """[study, architecture]: the mean over all studies, unless each study has its own truth."""
    truth = found.get("truth", found["estimate"].mean(0, keepdims=True)).copy()
    alike = np.s_[:, 0 if equal else 1 :]
    truth[alike] = truth[alike].mean(1, keepdims=True)
    return np.broadcast_to(truth, found["estimate"].shape)


def coverage(found: Record, equal: bool) -> dict[str, float]:
    truth = true_scores(found, equal)
    a, b = np.triu_indices(truth.shape[1], 1)

    def inside(limits: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (limits[:, 0] <= values + 1e-12) & (values - 1e-12 <= limits[:, 1])

    first = 1 + (truth[:, None] > truth[..., None]).sum(2)
    last = (truth[:, None] >= truth[..., None]).sum(2)
    return {
        "pairs_covered": inside(found["pairs"], truth[:, a] - truth[:, b]).all(1).mean(),
        "ranks_covered": (inside(found["ranks"], first) & inside(found["ranks"], last))
        .all(1)
        .mean(),
        "own_covered": inside(found["own"], truth).mean(),
    }


def summarise(equal: Record, unequal: Record) -> dict[str, float]:
    """Coverage is the lower of the two studies'. Equivalence is at the hardest margin: the gap."""
    truth = true_scores(unequal, False)
    led = truth.shape[1] - 1  # the pairs with the leader come first
    gap = truth[:, :1] - truth[:, 1:]
    within = np.abs(unequal["pairs"][..., :led]).max(1) < np.abs(gap)
    covered = coverage(equal, True), coverage(unequal, False)
    return {
        **{f"false_{name}": equal[name].any(1).mean() for name in METHODS},
        "false_equivalence": within.any(1).mean(),
        **{name: min(each[name] for each in covered) for name in covered[0]},
        "gap": gap.mean(),
        **{f"power_{name}": (unequal[name][:, :led] == np.sign(gap)).mean() for name in METHODS},
    }


def describe(setting: Setting) -> dict[str, object]:
    scenario = setting.equal
    design = "one split" if not scenario.rotating else "folds" if scenario.validated else "5-fold"
    traits = {
        "no signal": not scenario.signals[0],
        f"{scenario.backbones} backbones": scenario.backbones > 1,
        f"{scenario.corpora} corpora": scenario.corpora > 1,
        "collapse": scenario.collapse,
        "fragile": scenario.fragility,
        "no seed noise": not scenario.seed_noise or scenario.learner == "neighbours",
        "runs alone": not setting.predictions,
    }
    return {
        "metric": setting.metric,
        "systems": len(scenario.signals),
        "speakers": scenario.speakers,
        "seeds": scenario.seeds,
        "design": design,
        "traits": ", ".join([scenario.learner, *(name for name, has in traits.items() if has)]),
    }


def power_ratios(rows: pd.DataFrame) -> pd.DataFrame:
    """At 10 seeds on rotating folds, over the settings where Nadeau-Bengio's power is 20-60%."""
    usual = rows.query("seeds == 10 and design == 'folds'")
    usual = usual[~usual["traits"].str.contains("runs alone")]  # there, ours is Nadeau-Bengio
    found = []
    for baseline in ("power_nb", "power_nb_quarter"):
        for systems, part in usual[usual[baseline].between(0.2, 0.6)].groupby("systems"):
            ours, theirs = part["power_ours"].mean(), part[baseline].mean()
            found.append((baseline, systems, len(part), ours, theirs, ours / theirs))
    return pd.DataFrame(found, columns=["baseline", "systems", "settings", "ours", "nb", "ratio"])


def parse_options(description: str, studies: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--studies", type=int, default=studies)
    parser.add_argument("--seed", type=int, default=2027)
    return parser.parse_args()


def main() -> None:
    options, rows = parse_options(__doc__, 1000), []
    for number, setting in enumerate(SETTINGS, 1):
        found = [
            repeat_resumably(
                partial(one_study, setting, scenario),
                options.studies,
                [options.seed, number, half],
                options.folder / "ranking",
            )
            for half, scenario in enumerate([setting.equal, setting.unequal])
        ]
        rows.append({"setting": number, **describe(setting), **summarise(*found)})
    table = pd.DataFrame(rows)
    table.to_csv(options.folder / "ranking.csv", index=False)
    print(table.round(3).to_string(index=False), power_ratios(table).round(3), sep="\n\n")


if __name__ == "__main__":
    main()
