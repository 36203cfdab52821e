"""The choice of epoch and threshold, against loops over scikit-learn's metrics."""

from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from depool_stats.results import tabulation
from depool_stats.results.tabulation import SplitCorpus, Tabulation
from depool_stats.splits import Design
from depool_stats.training.history import History

LABELS = (np.arange(37) % 3 == 0).astype(int)  # the folds differ in size
EPOCHS, ROTATING = 8, Design("validation", 5, declared=True)
SPLITS = ROTATING.splits(LABELS, 5) | ROTATING.half_splits(LABELS, 5)


def random_histories(splits=SPLITS):
    """Of the architectures `fixed` and `tuned`."""
    rng, histories = np.random.default_rng(0), {}
    for seed, split in splits.items():
        log_odds = rng.normal(size=(2, EPOCHS, len(split.held_out)))
        log_odds[0, EPOCHS // 2 :] = log_odds[0, : EPOCHS // 2] * 0.7  # the same calls, so ties
        log_odds[1] = (log_odds[1] + 3).round(1)
        histories[seed] = History(log_odds, train_loss=np.ones((2, EPOCHS)))
    return histories


def tables_of(histories, labels=LABELS, splits=SPLITS, design=ROTATING, failed=()):
    corpus = SplitCorpus([str(at) for at in range(len(labels))], labels, splits)
    tables = Tabulation({"c": corpus}, ["b"], ["fixed", "tuned"], design, tuned=["tuned"])
    for seed, history in histories.items():
        tables.add("c", "b", ["fixed", "tuned"], seed, history)
    for seed in failed:
        tables.add_failure("c", "b", "fixed", seed, "out of memory")
    return tables.tables()


def rows_of(tables, architecture, seed, fold):
    if SPLITS[seed].half is None:
        rows = tables["predictions" if fold == "test" else "second_predictions"]
    else:
        rows = tables["half_predictions"][tables["half_predictions"]["fold"] == fold]
    return rows[(rows["architecture"] == architecture) & (rows["seed"] == seed)]


@pytest.mark.parametrize(("scored", "choosing"), [("test", "validation"), ("validation", "test")])
def test_a_fold_is_scored_at_the_other_folds_best_accuracy_then_least_loss(scored, choosing):
    histories = random_histories()
    tables = tables_of(histories)
    for seed in [0, 1, 4, min(seed for seed in SPLITS if SPLITS[seed].half == 1)]:
        split, probabilities = SPLITS[seed], expit(histories[seed].log_odds[0])
        truth, chooses = (
            LABELS[getattr(split, choosing)],
            np.isin(split.held_out, getattr(split, choosing)),
        )
        weights = compute_sample_weight("balanced", truth)
        merits = [
            (
                -round(balanced_accuracy_score(truth, own > 0.5), 9),
                log_loss(truth, own, sample_weight=weights),
            )
            for own in probabilities[:, chooses]
        ]
        rows = rows_of(tables, "fixed", seed, scored)
        assert rows["speaker"].astype(int).tolist() == getattr(split, scored).tolist()
        expected = probabilities[merits.index(min(merits)), ~chooses]
        assert rows["probability"].to_numpy() == pytest.approx(expected)
        if scored == "test" and split.half is None:
            epochs = tables["epochs"].query("architecture == 'fixed' and seed == @seed")
            assert epochs["validation_loss"].tolist() == pytest.approx([loss for _, loss in merits])
            assert tables["runs"]["auc"][seed] == pytest.approx(
                roc_auc_score(rows["label"], expected)
            )


def test_the_papers_protocol_takes_the_first_best_test_f1():
    splits = Design("test").splits(LABELS, 4)
    histories = random_histories(splits)
    tables = tables_of(histories, splits=splits, design=Design("test"))
    for seed, split in splits.items():
        f1 = [
            round(f1_score(LABELS[split.test], own > 0), 9) for own in histories[seed].log_odds[0]
        ]
        assert tables["runs"]["epoch"][seed] == np.argmax(f1) + 1
    assert not {"second_predictions", "validation_predictions"} & set(tables)


def test_a_tuned_threshold_is_the_best_cut_of_the_validation_scores():
    histories = random_histories()
    epochs = tables_of(histories)["epochs"].query("architecture == 'tuned' and seed == 1")
    truth = LABELS[SPLITS[1].validation]
    best = [
        max(balanced_accuracy_score(truth, own > cut) for cut in np.unique(own)[:-1])
        for own in histories[1].log_odds[1, :, : len(truth)]
    ]
    assert epochs["validation_balanced_accuracy"].tolist() == pytest.approx(best)


@pytest.mark.parametrize("fold", ["test", "validation"])
@pytest.mark.parametrize("seed", [0, 3, max(SPLITS)])
def test_scored_speakers_change_neither_their_epoch_nor_their_threshold(seed, fold):
    history, scored = random_histories()[seed], getattr(SPLITS[seed], fold)
    labels, shift = LABELS.copy(), np.isin(SPLITS[seed].held_out, scored) * -2.0
    labels[scored] = 1 - labels[scored]
    before = tables_of(random_histories())
    after = tables_of(
        random_histories() | {seed: replace(history, log_odds=history.log_odds + shift)}, labels
    )
    for name in ("fixed", "tuned"):
        old, new = rows_of(before, name, seed, fold), rows_of(after, name, seed, fold)
        odds = old["probability"] / (1 - old["probability"])
        assert new["probability"].tolist() == pytest.approx(expit(np.log(odds) - 2).tolist())
        assert new["threshold"].tolist() == old["threshold"].tolist()


def test_lost_runs_keep_their_rows_and_runs_not_yet_made_have_none():
    histories, last = random_histories(), max(SPLITS)
    histories[1].log_odds[0, 5, 0] = np.nan
    del histories[2], histories[last]
    tables = tables_of(histories, failed=[2, last])
    runs = tables["runs"]
    assert runs["status"].tolist() == ["ok", "diverged", "failed", *["ok"] * 6]
    assert "epoch 6" in runs["cause"][1] and runs["cause"][2] == "out of memory"
    for fold in ("test", "validation"):
        for seed in (1, 2, last):
            lost = rows_of(tables, "fixed", seed, fold)["probability"]
            assert len(lost) == len(getattr(SPLITS[seed], fold)) and lost.isna().all()
        assert rows_of(tables, "tuned", last, fold).empty


def test_neither_order_nor_batches_change_a_table(monkeypatch):
    expected = tables_of(random_histories())
    monkeypatch.setattr(tabulation, "_SCORES_AT_ONCE", 1)
    found = tables_of(dict(reversed(random_histories().items())))
    assert set(found) == set(expected) and "layer_weights" not in found
    for name, table in expected.items():
        assert_frame_equal(found[name], table, check_exact=True)
