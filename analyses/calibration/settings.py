"""Every setting of the calibration, by name. The first word of a name is its family."""

from dataclasses import fields, replace

from analyses.calibration import learners, populations
from analyses.calibration.learners import means, neighbours
from analyses.calibration.models import ModelSetting
from analyses.calibration.network import network
from analyses.calibration.plans import PlanSetting
from analyses.calibration.planted import Planted
from analyses.calibration.rankings import RankingSetting
from analyses.calibration.worlds import World

BA, F1, AUC = "balanced_accuracy", "f1", "auc"
_OF_SETTING = {field.name for field in fields(RankingSetting)}


def ranking(metric, systems, speakers, seeds, signal, lead, **rest):
    """With an effect, the first system's signal is `lead`."""
    own = {name: rest.pop(name) for name in _OF_SETTING & set(rest)}
    equal = World((signal,) * systems, speakers=speakers, seeds=seeds, **rest)
    effect = {"signals": (lead, *equal.signals[1:])}
    return RankingSetting(equal, **{"effect": effect, "metrics": (metric,)} | own)


def world(signal, lead, metric=BA, systems=2, speakers=52, **rest):
    """At 10 seeds and at 50."""
    return ranking(metric, systems, speakers, 50, signal, lead, also_seeds=(10,), **rest)


def planted(grid, **rest):
    """With an effect, the last architecture has four times the odds of the others."""
    return ModelSetting(grid, {"odds_ratio": 4.0}, **rest)


def unstable(learner, instability, systems=6, **rest):
    """With an effect, the last architecture has half the signal and twice the instability."""
    usual = {"backbones": 6, "corpora": 2, "width": 8, "epochs": 5, "positive_share": 0.4}
    usual |= {"noise_shares": (0.3, 0.3, 0.3, 0.1), "instability": instability}
    others = systems - 1
    effect = {
        "signals": (1.0,) * others + (0.5,),
        "instability": (instability,) * others + (2 * instability,),
    }
    return ModelSetting(World((1.0,) * systems, learner=learner, **usual | rest), effect)


_RANKINGS = [
    # metric, systems, speakers, seeds, signal, the leader's signal
    ranking(BA, 2, 52, 10, 1.0, 2.3),
    ranking(BA, 2, 122, 10, 1.0, 1.9),
    ranking(AUC, 2, 52, 10, 1.0, 2.2),
    ranking(AUC, 2, 122, 10, 0.0, 1.2, learner=means),
    ranking(F1, 2, 52, 10, 1.0, 2.6, learner=means),
    ranking(BA, 2, 122, 10, 1.0, 1.7, learner=neighbours),
    ranking(BA, 2, 52, 10, 1.0, 1.8, backbones=6),
    ranking(F1, 2, 122, 10, 1.0, 2.8, collapse=0.1),
    ranking(BA, 6, 52, 10, 0.0, 2.8),
    ranking(AUC, 6, 122, 10, 1.0, 2.4),
    ranking(F1, 6, 122, 10, 1.0, 2.8, learner=means),
    ranking(BA, 6, 122, 10, 1.0, 2.2, backbones=6, collapse=0.2, fragility=1.0),
    ranking(BA, 2, 52, 3, 2.0, 4.0, collapse=1 / 3),
    ranking(AUC, 6, 122, 3, 1.0, 3.0),
    ranking(AUC, 2, 122, 50, 1.0, 1.8),
    ranking(BA, 6, 52, 50, 0.0, 2.0, learner=means),
    ranking(AUC, 2, 52, 50, 0.0, 1.6, learner=means, seed_noise=0, validated=False),
    ranking(F1, 2, 52, 50, 1.5, 3.0, backbones=6, collapse=0.25, fragility=1.0),
    ranking(BA, 2, 52, 10, 1.0, 3.0, rotating=False),
    ranking(AUC, 6, 122, 50, 1.0, 3.0, rotating=False),
    ranking(F1, 2, 122, 3, 0.0, 3.0, rotating=False, learner=means),
    ranking(BA, 2, 52, 10, 1.0, 2.3, predictions=False),
    ranking(AUC, 6, 122, 50, 0.0, 1.8, predictions=False, learner=means, seed_noise=0.3),
    # On one test set, only copies that see the same features are equally good.
    ranking(BA, 6, 122, 10, 1.0, 2.0, predictions=False, rotating=False, overlap=1),
    ranking(BA, 2, 122, 3, 2.0, 4.0, predictions=False, rotating=False, overlap=1, collapse=1 / 3),
    ranking(BA, 6, 52, 10, 1.0, 2.6, corpora=5, corpus_spread=0.3, over="corpora"),
]

_PLAIN = {"learner": means, "seed_noise": 0}
_CAUCHY = _PLAIN | {"population": populations.one_cauchy, "width": 4}
_NARROW = {"speakers": 120, "width": 3, "overlap": 0}
_FRAGILE = _PLAIN | {"collapse": 0.3, "fragility": 2.0}
# Of these data sets the signal is a share, and with an effect the first system is the worse one.
_DATA = {"breast cancer": 0.75, "digits": 0.1, "diabetes": 0.1}
_HEADS = {"logistic": learners.descent, "MLP": learners.mlp, "1-NN": learners.nearest}
_WORLDS = {
    **{
        f"{data}, {head}": world(
            1.0, lead, learner=learner, population=getattr(populations, data.replace(" ", "_"))
        )
        for data, lead in _DATA.items()
        for head, learner in _HEADS.items()
    },
    "least squares": world(1.0, 4.0, learner=learners.least_squares, width=31),
    "15% positive": world(1.0, 2.2, speakers=122, positive_share=0.15),
    "20% positive": world(1.0, 2.6, positive_share=0.2),
    "another head": world(1.5, 2.5, learner=learners.mlp, population=populations.one_signal),
    "stumps": world(1.0, 2.2, learner=learners.stumps),
    "collapse by seed": world(2.0, 2.0, **_PLAIN, collapse=0.3, effect={"collapse": (0.0, 0.7)}),
    "collapse by a sum": world(2.0, 5.0, **_FRAGILE),
    "collapse by spoilers": world(2.0, 5.0, **_PLAIN, spoilers=0.02),
    "Cauchy": world(2.0, 4.0, **_CAUCHY),
    "Cauchy, 120 speakers": world(2.0, 4.0, speakers=120, **_CAUCHY),
    "threshold misses nobody": world(1.56, 3.5, learner=learners.missing_nobody, **_NARROW),
    "shifted threshold": world(
        1.56, 4.0, "sensitivity", learner=learners.shifted, instability=1.2, **_NARROW
    ),
}

# The method was fixed before these were written.
_UNSEEN = {
    "feature screening": world(1.0, 2.2, learner=learners.screening, width=100),
    "misleading speakers": world(2.0, 5.0, population=populations.misleading),
    # At even odds, fragility leaves the rate of collapse as it is.
    "one fragile system of four": world(
        2.0,
        2.0,
        systems=4,
        **_PLAIN,
        collapse=0.5,
        fragility=(3.0, 0.0, 0.0, 0.0),
        effect={"collapse": (0.01, 0.5, 0.5, 0.5)},
    ),
}

_DESIGNS = {
    "three visits": ranking(BA, 2, 52, 10, 1.0, 2.0, visits=3, of_person=0.7),
    "one corpus under five names": ranking(
        BA, 2, 52, 10, 1.0, 2.3, corpora=5, same_people=True, of_person=1.0
    ),
    "two corpora of the same people": ranking(
        BA, 2, 52, 10, 1.0, 2.1, corpora=2, same_people=True, of_person=0.7
    ),
    "no signal": world(0.0, 1.5, metrics=(BA, F1, AUC), effect={}),
    "no signal, three visits": ranking(BA, 2, 52, 10, 0.0, 1.5, visits=3, of_person=0.7, effect={}),
    "against": ranking(BA, 6, 52, 10, 1.0, 2.6, against="0"),
    "Brier": ranking("brier", 2, 52, 10, 1.0, 2.3),
    "no halves": ranking(BA, 2, 52, 10, 1.0, 2.3, halves=False),
    "no halves, collapse by a sum": world(2.0, 5.0, **_FRAGILE, halves=False),
}

_USUAL = Planted(backbone_sd=1.0, corpus_sd=0.4, split_sd=0.7)
_ROUGH = replace(_USUAL, architecture_split_sd=1.0, backbone_split_sd=0.5)
_TRAINING = replace(_ROUGH, backbone_sd=0.0, from_training=1.0)
_ONE_CELL_EACH = {"backbones": 1, "corpora": 1}
# Unless one says otherwise: 2 corpora of 52 speakers, 6 backbones, 6 architectures and 10 seeds.
_MODELS = {
    "split": planted(_USUAL),
    "architecture × split 0.25": planted(replace(_USUAL, architecture_split_sd=0.25)),
    "architecture × split 0.5": planted(replace(_USUAL, architecture_split_sd=0.5)),
    "architecture × split 1": planted(_ROUGH),
    "from speakers": planted(
        replace(_ROUGH, backbone_sd=0.0, from_test=1 / 3, from_training=1 / 3)
    ),
    "one unstable architecture": planted(
        Planted(baseline=0.0, architecture_split_sd=(0,) * 5 + (2,))
    ),
    "pairing": planted(replace(_USUAL, pairing_sd=0.8, architecture_split_sd=0.5, seed_sd=0.3)),
    "rare": planted(replace(_ROUGH, baseline=-5.0)),
    "a fifth missing": planted(replace(_ROUGH, missing=0.2)),
    "3 seeds": planted(replace(_ROUGH, seeds=3)),
    "1 seed": planted(replace(_USUAL, seeds=1)),  # as in the paper
    "one split": planted(replace(_ROUGH, rotating=False)),
    "2 architectures, 1 backbone": planted(replace(_ROUGH, architectures=2, **_ONE_CELL_EACH)),
    "8 corpora": planted(
        Planted(corpora=8, backbones=1, corpus_sd=1.0, architecture_corpus_sd=1.0, split_sd=0.5),
        over="corpora",
    ),
    "means": unstable(learners.wandering, 8.0),
    "descent": unstable(learners.overshooting, 4.0),
    "means, rare, 122 speakers": unstable(learners.wandering, 2.0, speakers=122, backbones=3),
    "descent, 1 backbone": unstable(learners.overshooting, 4.0, **_ONE_CELL_EACH),
    "means, 50 seeds": unstable(learners.wandering, 8.0, seeds=50, backbones=2, corpora=1),
    "descent, 3 seeds": unstable(learners.overshooting, 4.0, systems=2, seeds=3),
    "rare spoilers": ModelSetting(
        World((1.56,) * 3, speakers=80, spoilers=0.01, **_PLAIN), {"signals": (1.56, 1.56, 0.0)}
    ),
    "all from training speakers": planted(_TRAINING),
    "all from training speakers, 50 seeds": planted(replace(_TRAINING, seeds=50, backbones=2)),
}

_PLANS = [
    PlanSetting(ranking(BA, 2, 52, 10, 1.0, 2.8), seeds=10),
    PlanSetting(ranking(F1, 2, 122, 10, 1.0, 1.6, learner=means), seeds=10),
    PlanSetting(ranking(BA, 2, 52, 10, 1.0, 2.6), seeds=50),
    PlanSetting(ranking(AUC, 2, 122, 10, 1.0, 1.6), seeds=10, size=2),
    PlanSetting(ranking(BA, 2, 122, 10, 1.0, 1.5, learner=means), seeds=20, size=4),
    PlanSetting(ranking(AUC, 6, 122, 10, 1.0, 2.2), seeds=20),
    PlanSetting(ranking(BA, 2, 122, 3, 1.0, 2.1), seeds=10),
    PlanSetting(ranking(BA, 2, 122, 10, 1.0, 2.3, collapse=0.2), seeds=50),
    PlanSetting(ranking(BA, 2, 122, 10, 1.0, 2.0, rotating=False), seeds=10, size=4),
    PlanSetting(ranking(BA, 2, 122, 10, 1.0, 2.0, predictions=False), seeds=20),
    PlanSetting(
        ranking(BA, 2, 122, 10, 1.0, 1.3, predictions=False, rotating=False, overlap=1), seeds=50
    ),
    PlanSetting(
        ranking(BA, 2, 52, 10, 1.0, 1.7, corpora=5, corpus_spread=0.3, over="corpora"),
        seeds=10,
        size=4,
    ),
]

# Features so far off centre make about a third of the runs collapse.
_REAL_LOOP = ranking(
    BA,
    2,
    52,
    10,
    4.0,
    4.0,
    learner=network,
    epochs=20,
    instability=85.0,
    metrics=(BA, F1, AUC),
    effect={},
    with_models=True,
    most_studies=300,
)

SETTINGS = {
    **{f"ranking {number}": each for number, each in enumerate(_RANKINGS, 1)},
    **{f"world {name}": each for name, each in _WORLDS.items()},
    **{f"unseen {name}": each for name, each in _UNSEEN.items()},
    **{f"design {name}": each for name, each in _DESIGNS.items()},
    **{f"models {name}": each for name, each in _MODELS.items()},
    **{f"plan {number}": each for number, each in enumerate(_PLANS, 1)},
    "loop": _REAL_LOOP,
}
