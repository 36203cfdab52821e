"""What the report claims, and where it stops: chance, scope, reference and risk."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from depool_stats import evaluate
from tests.reporting.simulated import constant, flaky, learner, sweep
from tests.reporting.test_summary import said, scores

POINTS = {"metric": "points", "higher_is_better": True}
LEADING = r"\blead|best first|could be the best|\bbeats\b(?! chance)|better score|Possible ranks"


def evaluated(signal, **options):
    labels = np.arange(200) % 2
    features = np.random.default_rng(1).normal(size=(200, 6)) + signal * labels[:, None]
    estimators = {
        "linear": LogisticRegression(),
        "stump": DecisionTreeClassifier(max_depth=1),
        "yes": DummyClassifier(strategy="constant", constant=1),
    }
    return evaluate(estimators, features, labels, **options)


@pytest.fixture(scope="module")
def estimators():
    return evaluated(1.0, groups=np.arange(200) % 100)


def cells(made, name):
    return next(table.cells for table in made.document.tables if table.name == name)


def assert_nothing_leads(source):
    summary, text, made = said(source)
    assert summary["Answer"].startswith("Nothing is shown to beat chance")
    assert not re.findall(LEADING, " ".join((text + str(made)).split()), re.I)  # unwrapped
    assert not re.findall(r"tested speakers \(|4 times in 5", text)
    assert "better" not in set(cells(made, "chance")["Against chance"])
    return made


def test_in_a_sweep_of_noise_nothing_leads():
    learners = {"b": learner(0, wobble=3), "a": learner(0, wobble=3), "c": constant}
    made = assert_nothing_leads(sweep(learners, backbones="xy", variants={"a": "c"}))
    assert list(cells(made, "ranking")["Architecture"]) == ["b", "a", "c"]


def test_under_f1_a_constant_answer_scores_best_and_does_not_lead():
    made = assert_nothing_leads(evaluated(0.0, metric="f1", halves=False))
    assert made.analysis.ranking.table["architecture"].iloc[0] == "yes"


def test_a_corpus_of_noise_has_no_leader_beside_one_that_has():
    good = sweep({"a": learner(6), "b": learner(4)}, corpora=["good"], epochs=1).predictions
    noise = sweep({"a": constant, "b": learner(0, wobble=3)}, corpora=["noise"], epochs=1)
    rows = noise.predictions.assign(speaker="other " + noise.predictions["speaker"])
    summary, _, made = said(pd.concat([good, rows]))
    assert "beat" in summary["Chance"]
    assert list(cells(made, "ranking-within")["Leader"]) == ["a", "none shown to beat chance"]


def test_estimators_get_the_full_claim_true_methods_and_no_advice_for_networks(estimators):
    summary, text, made = said(estimators)
    assert summary["Scope"] == "Verdicts hold for other seeds and speakers."
    assert "With half the training data" in summary["What holds"]
    assert "Half the data" in cells(made, "survival")
    body = text.split("## Left out")[0]
    assert not re.findall("learning rate|variant|chosen on|other backbones", body)
    assert body.count("Scores are over both held-out folds") == 1
    for fact in ("5 stratified folds", "No group was on two sides", "30 further runs"):
        assert fact in body


def test_an_order_that_turns_with_half_the_data_says_so(estimators):
    halves = estimators.half_predictions
    swapped = {"linear": "yes", "yes": "linear", "stump": "stump"}
    halves = halves.assign(architecture=halves["architecture"].map(swapped))
    summary, _, made = said(replace(estimators, half_predictions=halves), over="seeds")
    assert "With half the training data, 3 reverse." in summary["What holds"]
    assert (cells(made, "survival")["Half the data"].astype(float) < 0).all()


def test_against_a_reference_only_its_comparisons_are_shown(estimators):
    summary, text, made = said(estimators, against="stump")
    assert summary["Answer"].startswith("Against stump, ")
    assert "named no reference" in summary["Beware"]
    assert "only with stump, chosen afterwards" in text
    assert not re.findall("Possible ranks|could be the best|Every pair", text)
    pairs = cells(made, "pairs")
    assert pairs[["A", "B"]].to_numpy().tolist() == [["linear", "stump"], ["yes", "stump"]]
    assert pairs["A − B"][1].startswith("-")
    assert list(cells(made, "ranking")["Against stump"]) == [
        "better",
        "reference",
        pairs["A is"][1],
    ]


def test_against_chance_no_architecture_is_set_against_another(estimators):
    summary, text, _ = said(estimators, against="chance")
    assert summary["Answer"] == "linear and stump beat chance; yes is not shown to."
    assert not re.findall(r"\bleads?\b|holds \||Every pair", text)


def test_a_study_against_chance_with_one_seed_still_gets_its_report():
    results = sweep({"a": learner(), "b": learner()}, seeds=1)
    summary, _, _ = said(replace(results, against="chance"))
    assert summary["Answer"].startswith("This study cannot say")


def test_a_variant_of_the_reference_has_the_rankings_own_interval():
    learners = {"base": flaky, "cure": learner(4), "c": learner(), "d": learner()}
    _, _, made = said(sweep(learners, variants={"cure": "base", "d": "c"}), against="base")
    remedies, pairs = made.analysis.remedies, made.analysis.ranking.pair("cure", "base")
    assert list(remedies["variant"]) == ["cure", "d"]
    assert remedies["score_low"][0] == pairs["low"]


def test_alpha_replaces_every_five_percent_and_widens_every_interval():
    results = sweep({"a": learner(3), "b": flaky}, backbones="xy", variants={"a": "b"})
    usual, (_, text, strict) = said(results)[2], said(results, alpha=0.013)
    sentences = "\n".join(line for line in text.splitlines() if not line.startswith("|"))
    assert not re.findall(r"95% (?:interval|one|for)|5% (?:risk|for)|own 5%", sentences)
    assert "98.7% interval" in text
    for before, after in zip(usual.document.tables, strict.document.tables, strict=True):
        for low in before.data.filter(regex="(?<!rank_)low$"):
            parts = before.data.get("model", pd.Series("", before.data.index))
            moved = (after.data[low] < before.data[low]).groupby(parts).any()
            at_bound = before.data[low].isin([0, -1]).all()
            assert moved.all() or at_bound, (before.name, low)


def test_a_gap_inside_the_margin_says_so():
    summary, _, made = said(scores(a=5.1, b=5), margin=1, **POINTS)
    assert "the gap is inside the margin of 1" in summary["Answer"]
    assert list(cells(made, "pairs")["A is"]) == ["better, inside margin"]
    assert "margin" not in said(scores(a=7, b=5), margin=1, **POINTS)[0]["Answer"]


def test_three_clear_seeds_get_a_verdict_with_the_collapse_that_they_cannot_rule_out():
    summary, _, _ = said(scores(a=9, b=5).query("seed < 3"), **POINTS)
    assert summary["Answer"].startswith("Yes")
    assert re.search(r"for runs that train as these did\..* up to \d\d% ", summary["Scope"])


def test_cells_that_were_never_run_are_named_and_the_default_scope_is_told():
    rng = np.random.default_rng(0)
    rows = [
        (name, f"set{corpus}", level - 0.3 * (corpus > 5) + rng.normal(0, 0.002))
        for name, level, corpora in [("old", 0.9, 6), ("new", 0.85, 8)]
        for corpus in range(corpora)
    ]
    summary, text, _ = said(pd.DataFrame(rows, columns=["architecture", "corpus", "auc"]))
    assert summary["What holds"].startswith("old beats new.")
    assert "leaves out set6 and set7" in summary["Beware"]
    assert "penalised" not in text
    assert "corpora like these" in summary["Scope"]
    assert "--over" not in summary["Scope"]  # with one run a cell, that would give no verdict
    assert "--over" not in text.split("## Methods")[1]
    assert "other seeds" not in summary.get("Run next", "")


def test_without_halves_survival_speaks_of_test_speakers_only():
    _, text, made = said(sweep({"a": learner(4), "b": constant}, epochs=1))
    assert "Other test speakers" in cells(made, "survival")
    assert "with other speakers" not in text


def test_shared_speakers_reach_the_first_screen():
    summary, _, _ = said(sweep({"a": learner(), "b": learner()}, corpora="uv", epochs=1))
    assert "u and v share speakers" in summary["Beware"]


def test_what_holds_only_in_a_narrower_scope_stays_in_the_table():
    rng = np.random.default_rng(0)
    rows = [
        (name, f"set{corpus}", seed, 0.7 + (name == "a") * gap + rng.normal(0, 0.002))
        for corpus, gap in enumerate([0.2, -0.05, 0.1, -0.08, 0.03])
        for name in "ab"
        for seed in range(10)
    ]
    summary, _, made = said(pd.DataFrame(rows, columns=["architecture", "corpus", "seed", "auc"]))
    assert cells(made, "pairs")[["A is", "Narrower scope"]].iloc[0].tolist() == [
        "undecided",
        "better (1)",
    ]
    assert not re.findall("better|a beats", " ".join(summary.values()))
