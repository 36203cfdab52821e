"""Tables as common tools write them. In each, `good` is truly ahead of `poor`."""

import numpy as np
import pandas as pd

from tests.results.importing.tables import grid

RANDOM = np.random.default_rng(1)


def scored(name="accuracy", *, lower=False, **levels):
    table = grid(model=["poor", "good"], **levels)
    is_high = (table["model"] == "good") != lower
    return table.assign(
        **{name: (0.5 + 0.3 * is_high + RANDOM.normal(0, 0.01, len(table))).round(4)}
    )


def curves(step="epoch", points=12):
    table = scored(**{step: range(1, points + 1)})
    return table.assign(accuracy=(table["accuracy"] * table[step] / points).round(4))


def side_by_side(table, rows, values="accuracy"):
    return (
        table.pivot(index=rows, columns="model", values=values)
        .reset_index()
        .rename_axis(columns=None)
    )


def predicted(**levels):
    table = grid(model=["poor", "good"], **levels, speaker=[f"p{n}" for n in range(30)])
    label = np.arange(len(table)) % 2
    noise = RANDOM.normal(0, 1, len(table))
    logit = np.where(table["model"] == "good", 6 * label - 3 + noise, noise)
    return table.assign(label=label, probability=(1 / (1 + np.exp(-logit))).round(4))


def with_times(table):
    return table.assign(fit_time=RANDOM.random(len(table)), score_time=RANDOM.random(len(table)))


def lightning_log(seeds=3):
    """Training rows, validation rows, and one test row at the end of each run."""
    test = scored("test_acc", seed=range(seeds)).assign(epoch=3, step=30)
    points = grid(model=["poor", "good"], seed=range(seeds), epoch=range(3))
    points = points.assign(step=10 * points["epoch"] + 9)
    train = points.assign(train_loss=1 / (1 + points["epoch"]))
    validation = points.assign(
        val_acc=np.where(points["model"] == "good", 0.8, 0.5) + RANDOM.normal(0, 0.01, len(points))
    )
    return pd.concat([validation, train, test]).sort_values(
        ["model", "seed", "step"], kind="stable", ignore_index=True
    )


SEEDS = scored(seed=range(5))
OURS = SEEDS.rename(columns={"model": "architecture"})
PREDICTIONS = predicted(seed=range(3)).rename(columns={"model": "architecture"})
WIDE = side_by_side(SEEDS, "seed")
WIDE_PREDICTIONS = side_by_side(predicted(), ["speaker", "label"], "probability")
FOLDS = scored("test_score", fold=range(6))
GRID_SEARCH = (
    scored("score", param_C=[0.1, 1.0], k=range(4))
    .pivot(index=["model", "param_C"], columns="k", values="score")
    .rename(columns="split{}_test_score".format)
    .rename_axis(columns=None)
    .assign(mean_test_score=0.6, std_test_score=0.01, rank_test_score=1, mean_fit_time=0.2)
    .reset_index()
)

# These need no option.
PLAIN = {
    "ours": OURS,
    "our predictions": PREDICTIONS,
    "a pooling called mean": pd.concat(
        [OURS, OURS[:5].assign(architecture="mean")], ignore_index=True
    ),
    "a failed run": OURS.assign(accuracy=OURS["accuracy"][1:]),
    "a run twice": pd.concat([OURS, OURS[:1]], ignore_index=True),
    "two spellings": OURS.assign(architecture=["Poor", *OURS["architecture"][1:]]),
    "percent": OURS.assign(accuracy=(100 * OURS["accuracy"]).round(2)),
    "training rows": pd.concat(
        [OURS.assign(split="train", accuracy=0.99), OURS.assign(split="test")], ignore_index=True
    ),
    "seeds in names": OURS.assign(
        architecture=OURS["architecture"] + "_seed" + OURS["seed"].astype(str)
    ).drop(columns="seed"),
    "collapse": OURS.assign(collapsed=OURS.index % 4 == 0),
    "a known loss": scored("test/rmse", lower=True, seed=range(5)),
    "a negated loss": scored("test_neg_log_loss", seed=range(5)),
    "settings beside the score": SEEDS.assign(lr=0.001, n_params=[1.5] * 5 + [2.5] * 5),
    "cross_validate": with_times(FOLDS.drop(columns="fold")),
    "cross_validate, with training scores": with_times(
        FOLDS.drop(columns="fold").assign(train_score=1.3 - FOLDS["test_score"])
    ),
    "Optuna's names": SEEDS.rename(columns={"model": "params_model"}),
    "lm-eval": scored("acc,none", task=list("abcd")).assign(**{"acc_stderr,none": 0.01}),
    "Lightning": lightning_log(),
    "Lightning, two spellings": lightning_log().assign(
        model=lambda log: ["GOOD", *log["model"][1:]]
    ),
    "iterations that are repeats": scored(iteration=np.arange(7.0)),
    "chosen on the test set": OURS.rename(columns={"accuracy": "best_test_f1"}),
}
# These must be asked about: the table, and words of the question.
DOUBTFUL = {
    "an unknown loss": (scored("wape", lower=True, seed=range(5)), "higher or a lower 'wape'"),
    "a known name turned round": (scored("accuracy_drop", lower=True, seed=range(5)), "or a lower"),
    "no name at all": (WIDE, "higher or a lower"),
    "two scores": (
        scored("test_hits", seed=range(5)).assign(train_acc=SEEDS["accuracy"]),
        "'test_hits', 'train_acc'",
    ),
    "an unknown score too": (
        scored("gdt", seed=range(5)).assign(acc=SEEDS["accuracy"]),
        "'gdt', 'accuracy'",
    ),
    "Optuna": (
        scored("value", lower=True, k=range(6))
        .drop(columns="k")
        .assign(number=range(12), params_c=RANDOM.random(12), state="COMPLETE"),
        "higher or a lower 'value'",
    ),
    "folds with no numbers": (FOLDS.drop(columns="fold"), "seeds or folds"),
    "GridSearchCV": (GRID_SEARCH, "differ in 'param_C'"),
    "a setting": (scored(lr=[0.1, 0.01], seed=range(4)), "differ in 'lr'"),
    "an unknown column": (scored(language=["de", "fr"], seed=range(4)), "differ in 'language'"),
    "a horizon": (scored(dataset=["a"], horizon=[96, 192], seed=range(4)), "value a corpus"),
    "Keras": (curves(), "training curve"),
    "Keras, with seeds": (scored(seed=range(3), epoch=range(3)), "training curve"),
    "a curve by iteration": (curves("iteration"), "training curve"),
    "a curve by round": (curves("round"), "training curve"),
    "a curve with no steps": (curves().drop(columns="epoch"), "training curve"),
    "a wide curve": (side_by_side(curves("Step"), "Step"), "training curve"),
    "a W&B chart": (pd.DataFrame({"x": [1, 2], "good - f": 0.8, "good - f__MIN": 0.8}), "chart"),
    "one log": (pd.DataFrame({"epoch": range(4), "loss": 0.3, "val_loss": 0.4}), "training curve"),
    "items": (scored(example_id=range(8)), "single items"),
    "items side by side": (side_by_side(scored(doc_id=range(8)), "doc_id"), "single items"),
    "right or wrong": (
        scored(k=range(12)).drop(columns="k").assign(accuracy=[0, 1, 1] * 8),
        "single items",
    ),
    "one subject left out": (scored(subject=range(8)), "left out as a fold"),
    "labels beside predictions": (
        WIDE_PREDICTIONS.rename(columns={"label": "dx"}),
        "'dx' holds them",
    ),
    "labels, and no speakers": (
        WIDE_PREDICTIONS.drop(columns="speaker").rename(columns={"label": "ill"}),
        "'ill' holds them",
    ),
    "right or wrong, side by side": (
        pd.DataFrame({"good": [1, 1, 0] * 5, "poor": [0, 1, 0] * 5}),
        "single items",
    ),
    "describe()": (WIDE[["good", "poor"]].describe().reset_index(), "every row is a summary"),
    "describe() by system": (
        SEEDS.groupby("model")["accuracy"].describe().reset_index(),
        "every column is a summary",
    ),
    "a count among systems": (WIDE.assign(size=[80, 90, 70, 60, 50]), "whole numbers"),
    "a summary in another language": (
        WIDE.assign(seed=["Lauf 1", "Lauf 2", "Lauf 3", "Mittel", "Bester"]),
        "'Mittel' is no seed",
    ),
    "logits": (
        PREDICTIONS.assign(probability=PREDICTIONS["probability"] - 0.5),
        "not a probability",
    ),
    "one missing prediction": (
        PREDICTIONS.assign(probability=PREDICTIONS["probability"][1:]),
        "has no prediction",
    ),
    "three classes": (PREDICTIONS.assign(label=["none", "mild", "severe"] * 60), "multi-class"),
    "regression": (
        PREDICTIONS.assign(label=list(range(30)) * 6).rename(columns={"probability": "y_pred"}),
        "regression",
    ),
    "a run twice, unlike": (
        pd.concat([OURS, OURS[:1].assign(accuracy=0.1)], ignore_index=True),
        "Duplicate rows",
    ),
}
EVERY = PLAIN | {name: table for name, (table, _) in DOUBTFUL.items()}
