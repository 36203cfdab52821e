from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2

from analyses.reference_fits import compare
from depool_stats.stats.effects.collapse import collapse_model
from depool_stats.stats.effects.mixed import fit as mixed_fit
from depool_stats.stats.effects.mixed.block_inverse import Layout
from depool_stats.stats.effects.mixed.fit import FitError, Term, fit_mixed
from depool_stats.stats.effects.scores import score_model
from tests.stats.effects.grids import grid, row

REFERENCE = Path(__file__).parents[1] / "reference"


def test_fitters_match_lme4_and_brglm2():
    table = compare(REFERENCE)
    assert len(table) == len(pd.read_csv(REFERENCE / "fits.csv")) - 3  # all but Firth's intercepts
    assert table["gap"].max() < 0.01


def test_firth_limits_are_where_the_penalised_likelihood_has_fallen_far_enough():
    runs = pd.read_csv(REFERENCE / "separated.csv")[["architecture", "collapsed"]]
    found = row(collapse_model(runs).firth, level="gru")
    columns = [np.ones(len(runs))] + [runs["architecture"] == a for a in ("stats", "vlad", "gru")]
    matrix, outcome = np.column_stack(columns), runs["collapsed"].to_numpy()

    def deviance(others, gru):
        p = expit(matrix @ [*others, gru])
        penalty = np.linalg.slogdet(matrix.T * (p * (1 - p)) @ matrix)[1]
        return -2 * np.log(np.where(outcome, p, 1 - p)).sum() - penalty

    best, *limits = (
        minimize(deviance, np.zeros(3), found[name]).fun for name in ("log_odds", "low", "high")
    )
    assert np.subtract(limits, best) == pytest.approx(chi2.ppf(0.95, 1), abs=0.01)


def ragged_factors(rng):
    blocks = rng.integers(5, size=211)
    within = np.unique(blocks * 3 + rng.integers(3, size=211) % (1 + blocks), return_inverse=True)[
        1
    ]
    return [rng.integers(-1, 2, 211), rng.integers(7, size=211), blocks, within], blocks


def test_the_block_inverse_equals_the_dense_one():
    rng = np.random.default_rng(0)
    layout = Layout(*ragged_factors(rng))
    weights, precisions = rng.uniform(0.1, 1, 211), rng.uniform(0.5, 2, layout.size)
    matrix = layout.matrix.toarray()
    dense = np.linalg.inv(matrix.T * weights @ matrix + np.diag(precisions))
    inverse = layout.invert(weights, precisions)
    assert inverse.times(np.eye(layout.size)) == pytest.approx(dense)
    assert inverse.log_determinant == pytest.approx(-np.linalg.slogdet(dense)[1])
    assert layout.pairs @ inverse.entries() == pytest.approx(np.diag(matrix @ dense @ matrix.T))


def test_the_information_on_the_variances_equals_the_textbook_trace():
    rng = np.random.default_rng(1)
    factors, blocks = ragged_factors(rng)
    response = rng.normal(size=211) + sum(rng.normal(size=15)[codes] for codes in factors)
    terms = [Term(factors[0], 5.0), *map(Term, factors[1:])]
    fit = fit_mixed(response, terms, logistic=False, blocks=blocks, sd_prior=1.0)
    shared = [(codes[:, None] == codes) & (codes >= 0) for codes in factors]
    parts = [sd**2 * part for sd, part in zip(fit.sds, [*shared, np.eye(211)], strict=True)]
    solved = [np.linalg.solve(sum(parts), part) for part in parts]
    expected = [[np.trace(a @ b) / 2 for a in solved] for b in solved]
    assert fit.information == pytest.approx(np.array(expected), abs=1e-6)


def test_variances_of_a_balanced_design_are_those_of_the_analysis_of_variance():
    runs = grid(corpora=1, backbones=1, architectures=7, seeds=23, rotating=False, split_sd=2.0)
    scores = runs.pivot(index="seed", columns="architecture", values="score").to_numpy()
    rest = scores - scores.mean(0) - scores.mean(1, keepdims=True) + scores.mean()
    residual = np.sum(rest**2) / (22 * 6)
    found = score_model(runs, "score").variance.set_index("source")["variance"]
    assert found["residual"] == pytest.approx(residual, rel=1e-3)
    assert found["seed"] == pytest.approx(scores.mean(1).var(ddof=1) - residual / 7, rel=1e-3)


def test_a_fit_that_stops_short_is_never_shown(monkeypatch):
    monkeypatch.setattr(mixed_fit, "MAX_ITERATIONS", 1)
    runs = grid(split_sd=2.0)
    collapse, scores = collapse_model(runs), score_model(runs, "score")
    for model in (collapse, scores):
        assert not model.converged and model.variance.empty and model.luck is None
        assert "stopped short" in str(model)
        assert model.tests["p"].notna().all()
    assert collapse.mixed.empty and collapse.cells["chance"].isna().all()


def test_effects_that_cannot_be_told_apart_are_an_error():
    codes = np.arange(12) % 3
    with pytest.raises(FitError):
        terms = [Term(codes, np.inf), Term(codes, np.inf)]
        fit_mixed(np.arange(12.0), terms, logistic=False, blocks=0 * codes)
