"""`evaluate`, against scikit-learn's own cross-validation."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import depool_stats as ds
from tests.corpora.test_docs import blocks

Y = (np.arange(60) % 3 == 0).astype(int)
X = np.random.default_rng(0).normal(size=(60, 4)) + 0.6 * Y[:, None]
BAYES = {"bayes": GaussianNB()}
ROLES = np.repeat(["train", "validation", "test"], [30, 15, 15])
SCORERS = {"balanced_accuracy": "balanced_accuracy", "f1": "f1", "auc": "roc_auc"}


def quick(estimators=BAYES, X=X, y=Y, **options):
    return ds.evaluate(estimators, X, y, **{"seeds": 3, "halves": False} | options)


def test_the_page(capsys):
    exec(blocks("evaluate.md", "python")[0], {})
    assert "logistic" in capsys.readouterr().out


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        RidgeClassifier(),  # no probabilities
        FixedThresholdClassifier(GaussianNB(), threshold=0.2),  # decides against its probabilities
    ],
)
def test_scores_are_scikit_learns_on_the_same_folds(estimator):
    results = quick({"it": estimator}, groups=np.arange(60) // 2, seeds=4, folds=4)
    rows = results.splits.assign(row=results.splits["speaker"].astype(int))
    roles = rows.groupby(["split", "role"])["row"].agg(list)
    folds = [(roles[split, "train"], roles[split, "test"]) for split in results.runs["split"]]
    calibrated = hasattr(estimator, "predict_proba")
    scorers = SCORERS | ({"brier": "neg_brier_score"} if calibrated else {})
    expected = cross_validate(estimator, X, Y, cv=folds, scoring=scorers)
    for name in scorers:
        assert results.runs[name].to_numpy() == pytest.approx(abs(expected[f"test_{name}"]))
    assert ("brier" in results.runs) == calibrated
    rows = results.predictions
    right = (rows["probability"] > rows["threshold"]) == rows["label"]
    assert right.groupby(rows["seed"]).mean().tolist() == pytest.approx(
        results.runs["accuracy"].tolist()
    )
    assert rows.groupby("group")["split"].nunique().max() == 1


def test_scores_that_are_no_probabilities_give_no_brier_score():
    estimators = BAYES | {"ridge": RidgeClassifier()}
    with pytest.raises(ds.InputError, match="needs probabilities, and there are none from ridge"):
        quick(estimators, metric="brier")
    with pytest.raises(ds.InputError, match="log_loss"):
        ds.rank(quick(estimators), metric="log_loss")


def test_nested_random_states_follow_the_seed_and_the_given_estimator_is_untouched():
    pipeline = make_pipeline(StandardScaler(), ExtraTreeClassifier(random_state=1))
    first, again = (quick({"tree": pipeline}, seeds=6).predictions for _ in range(2))
    assert_frame_equal(first, again)
    one, other = (first[first["seed"] == seed] for seed in (0, 5))
    assert one["speaker"].tolist() == other["speaker"].tolist()
    assert one["probability"].tolist() != other["probability"].tolist()
    assert pipeline[-1].random_state == 1 and not hasattr(pipeline[-1], "tree_")


def test_held_out_speakers_change_no_model_that_scores_them():
    before = quick(seeds=2, halves=True)
    for table in ("predictions", "second_predictions", "half_predictions"):
        rows = getattr(before, table)
        own = rows.index[rows["seed"] == rows["seed"][0]]
        changed = X.copy()
        changed[rows["speaker"][own[1:]].astype(int)] += 9
        after = getattr(quick(X=changed, seeds=2, halves=True), table)
        assert (after["probability"][own] == rows["probability"][own]).tolist() == [True] + [
            False
        ] * (len(own) - 1)


def test_features_in_any_container_give_the_same_runs():
    tree = {"it": DecisionTreeClassifier()}
    expected = quick(tree).runs
    frame = pd.DataFrame(X, columns=list("abcd"), index=np.arange(60)[::-1]).assign(name="x")
    by_name = make_pipeline(make_column_transformer(("passthrough", list("abcd"))), tree["it"])
    assert_frame_equal(quick({"it": by_name}, frame).runs, expected)
    for features in (X.tolist(), sparse.coo_matrix(X)):
        assert_frame_equal(quick(tree, features).runs, expected)


@pytest.mark.parametrize(
    ("no", "yes", "positive"),
    [
        (False, True, None),
        (-1, 1, None),
        (0.0, 1.0, None),
        ("control", "MDD", None),
        ("well", "ill", "ill"),
        (2, 1, 1),
        (1, 0, 0),
    ],
)
def test_labels_as_people_give_them(no, yes, positive):
    def ridge(heavy):
        return BAYES | {"ridge": RidgeClassifier(class_weight={heavy: 3})}

    y = [yes if label else no for label in Y]
    assert_frame_equal(quick(ridge(yes), y=y, positive=positive).runs, quick(ridge(1)).runs)


@pytest.mark.parametrize("kind", [float, "Int64", "boolean", "str"])
def test_rows_with_no_label_are_left_out(kind):
    results = quick(y=pd.Series(Y).astype(kind).where(np.arange(60) >= 4), seeds=5)
    assert sorted(results.predictions["speaker"].astype(int)) == list(range(4, 60))
    assert results.notes == ["Left out, with no label: 4 rows."]


def test_backbones_and_corpora_make_a_grid_with_halves_where_they_fit():
    results = quick(X={"all": X, "few": X[:, :2]}, corpora=["a"] * 42 + ["b"] * 18, halves=True)
    assert results.runs.groupby(["corpus", "backbone"]).size().tolist() == [3] * 4
    assert set(results.half_predictions["corpus"]) == {"a"} and "halves: b." in results.notes[0]
    assert len(results.half_predictions) == 2 * 2 * 42
    alone = quick(X=X[:42, :2], y=Y[:42]).runs["auc"].tolist()
    assert results.runs.query("corpus == 'a' and backbone == 'few'")["auc"].tolist() == alone


def test_a_fixed_split_serves_every_seed():
    results = quick(splits=ROLES, halves=True)
    expected = GaussianNB().fit(X[:30], Y[:30]).predict_proba(X[45:])[:, 1]
    assert results.predictions["probability"].to_numpy() == pytest.approx(np.tile(expected, 3))
    assert results.second_predictions is None and results.half_predictions is None


class Picky(DummyClassifier):
    def fit(self, X, y):
        if self.random_state == 1:
            raise ArithmeticError("not this seed")
        return super().fit(X, y)


def test_a_run_that_raises_is_kept_as_failed():
    with pytest.warns(UserWarning, match="'picky' failed on 1 run, .*not this seed"):
        results = quick(BAYES | {"picky": Picky()})
    assert results.runs["status"].tolist() == ["ok"] * 4 + ["failed", "ok"]
    assert results.runs["cause"][4] == "raised ArithmeticError"
    assert results.predictions["probability"].isna().sum() == 12


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_copies_stop_it_unless_they_share_a_group(container):
    rows, tree = np.r_[:60, 7], {"tree": DecisionTreeClassifier()}
    for groups in (None, np.arange(61)):
        with pytest.raises(ds.InputError, match="Rows 7 and 60 of X are exact copies"):
            quick(tree, container(X[rows]), Y[rows], groups=groups)
    assert len(quick(tree, container(X[rows]), Y[rows], groups=rows).runs) == 3


def test_rows_that_are_equal_by_chance_pass():
    flowers, species = load_iris(return_X_y=True)  # two of them measure the same
    for features, y in ((flowers, species == 2), (X > 0, Y), (X[:, :1].round(1) / 7, Y)):
        assert len(np.unique(features, axis=0)) < len(y)
        assert len(quick(X=features, y=y).runs) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": np.arange(60) % 3}, "not supported yet"),
        ({"y": X[:, 0]}, "not supported yet"),
        ({"y": list("abc") * 20, "positive": "a"}, "not supported yet"),
        ({"task": "regression"}, "not supported yet"),
        ({"y": list("ab") * 30}, "Say which is positive"),
        ({"y": Y + 1}, "Say which is positive"),
        ({"positive": "ill"}, "and not 'ill'"),
        ({"y": Y * 0}, "needs two classes"),
        ({"y": Y[1:]}, "X has 60 and y has 59"),
        ({"X": pd.DataFrame(X), "y": pd.Series(Y)[::-1]}, "different orders"),
        ({"groups": Y}, "Too few groups"),
        ({"groups": [None, *range(59)]}, "groups is empty in 1 row"),
        ({"splits": ["train", "dev"] * 30}, "splits holds 'dev'"),
        ({"splits": ["train", "test"] * 30}, "validation rows of splits must hold both"),
        ({"splits": ROLES, "groups": np.arange(60) % 30}, "group '0' has train and validation"),
        ({"folds": 2}, "at least 3"),
        ({"seeds": 0}, "whole number"),
        ({"metric": "wer"}, "no metric 'wer'"),
        ({"against": "svm"}, "not one of the estimators"),
        ({"estimators": {"it": GaussianNB}}, "Give an instance"),
        ({"estimators": {"it": LinearRegression()}}, "failed on every run.*classifier"),
        ({"X": X * np.nan + X}, "failed on every run.*NaN"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ds.InputError, match=message):
        quick(**options)


def test_it_loads_neither_pytorch_nor_ray():
    script = (
        "import sys, depool_stats as ds, sklearn.dummy as d; one = d.DummyClassifier();"
        "ds.rank(ds.evaluate({'a': one, 'b': one}, [[0]] * 20, [0, 1] * 10)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "sklearn" in loaded and not {"torch", "ray"} & set(loaded)
