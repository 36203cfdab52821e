"""Results shaped like a sweep's, from learners whose behaviour the test chooses."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import expit

from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.scoring import score
from depool_stats.results.bundle import Results
from depool_stats.results.record import StudyRecord
from depool_stats.results.schema import RUN_KEY
from depool_stats.splits import Design, split_for_seed

AWKWARD = ["<script>", "a_b & 5%", "$x^$", "[red]", "=1+1", "注意力池化"]


def learner(skill=1.5, shift=0.0, gain=1.0, wobble=0.3):
    """Logits for each epoch and speaker. `shift` moves every speaker to one side."""

    def logits(labels, quirks, epochs, rng):
        signal = skill * (labels - 0.5) + quirks + wobble * rng.normal(size=(epochs, len(labels)))
        return gain * signal + shift

    return logits


def constant(labels, quirks, epochs, rng):
    return np.full((epochs, len(labels)), 0.2)


def flaky(labels, quirks, epochs, rng):
    return (constant if rng.random() < 0.6 else learner())(labels, quirks, epochs, rng)


def diverging(labels, quirks, epochs, rng):
    return np.full((epochs, len(labels)), np.nan)


def sweep(
    learners,
    *,
    corpora=("clinic",),
    backbones=("small",),
    seeds=10,
    speakers=50,
    epochs=6,
    protocol="crossval",
    synthetic=False,
    variants=None,
    routing=None,
    chosen_epoch=None,
    seed=0,
):
    """`variants` maps a name to its base; `routing` maps a name to (collapsed) -> entropies."""
    rng = np.random.default_rng(seed)
    selection = "validation" if protocol == "crossval" else "test"
    tables = {name: [] for name in ("runs", "test", "validation", "epochs", "layers", "speakers")}
    for corpus in corpora:
        labels = (np.arange(speakers) % 5 < 2).astype(int)
        ids = np.array([f"person{number:04d}" for number in range(speakers)])
        quirks = rng.normal(size=speakers)
        tables["speakers"].append(
            pd.DataFrame({"corpus": corpus, "speaker": ids, "label": labels}).assign(
                seconds=rng.uniform(30, 60, speakers),
                clips=25,
                sex=rng.choice(["f", "m"], speakers),
                age=(rng.normal(35, 6, speakers) + 12 * labels).round().astype(int).astype(str),
            )
        )
        for backbone, name, run in itertools.product(backbones, learners, range(seeds)):
            split = split_for_seed(labels, run, protocol)
            key = dict(zip(RUN_KEY, (corpus, backbone, name, run, split.name), strict=True))
            probabilities = expit(learners[name](labels, quirks, epochs, rng))
            sides = {"test": split.test, "validation": split.validation, "both": split.held_out}
            scores = {
                side: score(labels[who], probabilities[:, who])
                for side, who in sides.items()
                if len(who)
            }
            chooser = scores[selection]["f1" if selection == "test" else "balanced_accuracy"]
            best = np.nan_to_num(chooser).argmax() if chosen_epoch is None else chosen_epoch - 1
            ok = np.isfinite(probabilities).all()
            tables["runs"].append(
                key
                | {"status": "ok" if ok else "diverged", "epoch": best + 1 if ok else np.nan}
                | {metric: scores["test"][metric][best] for metric in [*METRICS, "collapsed"]}
                | {"collapsed_held_out": scores["both"]["collapsed"][best]}
                | {"train_speakers": len(split.train), "test_speakers": len(split.test)}
                | {"selection": selection, "cause": None}
            )
            for side in ("test", "validation"):
                who = sides[side]
                columns = {"speaker": ids[who], "label": labels[who]}
                columns |= {"probability": probabilities[best, who], "threshold": 0.5}
                tables[side].append(pd.DataFrame(key | columns | {"selection": selection}))
            entropy = (routing or {}).get(name, lambda collapsed: np.nan)
            traces = {"epoch": np.arange(epochs) + 1, "train_loss": 0.6, "gradient_norm": 1.0}
            traces |= {"dead_units": 0.1, "spread": probabilities[:, split.held_out].std(1)}
            traces["routing_entropy"] = entropy(scores["test"]["collapsed"][best] == 1)
            for side, metric in itertools.product(("test", "validation"), [*METRICS, "collapsed"]):
                traces[f"{side}_{metric}"] = scores[side][metric] if side in scores else np.nan
            tables["epochs"].append(pd.DataFrame(key | traces))
            weights = rng.dirichlet([200, 220, 300, 240])
            tables["layers"].append(pd.DataFrame(key | {"layer": range(4), "weight": weights}))
    runs = pd.DataFrame(tables.pop("runs"))
    joined = {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}
    scales = pd.DataFrame(
        itertools.product(corpora, backbones, range(4)), columns=["corpus", "backbone", "layer"]
    )
    return Results(
        runs=runs,
        predictions=joined["test"],
        validation_predictions=joined["validation"] if protocol == "crossval" else None,
        epochs=joined["epochs"],
        layer_weights=joined["layers"],
        feature_scales=scales.assign(rms=1.0, offset=0.8, deviation=0.6),
        speakers=joined["speakers"],
        study=study_record(
            learners, corpora, backbones, seeds, speakers, epochs, protocol, variants or {}
        ),
        design=Design(selection),
        metric="balanced_accuracy",
        primary_metric="balanced_accuracy",
        synthetic=synthetic,
    )


def study_record(learners, corpora, backbones, seeds, speakers, epochs, protocol, variants):
    architectures = [
        {
            "name": name,
            "pooling": variants.get(name, name),
            "normalisation": "standardise" if name in variants else "none",
            "learning_rate": 1e-3,
            "threshold": "fixed",
            "variant_of": variants.get(name),
        }
        for name in learners
    ]
    corpus = {"digest": "ab" * 32, "speakers": speakers, "positives": speakers * 2 // 5}
    content = {
        "depool_stats": "0.1.0",
        "settings": {
            "seeds": seeds,
            "backbones": list(backbones),
            "architectures": architectures,
            "epochs": epochs,
            "protocol": protocol,
            "batch_size": 8,
            "weight_decay": 1e-4,
            "metric": "balanced_accuracy",
            "device": "cpu",
            "precision": "float32",
            "extraction_precision": "float32",
            "custom_splits": False,
            "sizes": {"projection": 256},
        },
        "corpora": {
            name: corpus | {"corrections": [], "backbones": list(backbones)} for name in corpora
        },
        "backbones": {
            name: {"checkpoint": f"lab/{name}", "revision": "c" * 40} for name in backbones
        },
        "libraries": {"torch": "2.13.0"},
        "hardware": {"cpu": "A processor", "cores": 2, "gpus": [], "gpu_bytes": 0, "bfloat16": {}},
    }
    return StudyRecord.model_validate(content)
