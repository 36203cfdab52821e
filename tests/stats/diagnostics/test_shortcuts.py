from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from depool_stats import InputError, Results
from depool_stats.stats.diagnostics.shortcuts import AMOUNT, _auc, shortcuts
from tests.reporting.simulated import learner, sweep


def people(labels, **attributes):
    speakers = pd.DataFrame({"corpus": "c", "speaker": range(len(labels)), "label": labels})
    return Results(pd.DataFrame(), speakers=speakers.assign(seconds=30.0, clips=19, **attributes))


def test_a_planted_confound_is_found_and_innocent_attributes_are_not():
    results = sweep({"a": learner()}, speakers=100, seeds=1)
    table = shortcuts(results).predictors.set_index("attribute")
    assert table["shortcut"].to_dict() == {"age": True, "sex": False, AMOUNT: False}
    age = results.speakers["age"].astype(int)
    assert table.loc["age", "positive_when"] == "higher"
    assert table.loc["age", "auc"] == pytest.approx(roc_auc_score(results.speakers["label"], age))


def test_the_auc_interval_is_delongs():
    rng = np.random.default_rng(4)
    positive = np.arange(30) < 12
    scores = (rng.normal(size=30) + positive).round()
    wins = (1 + np.sign(scores[positive, None] - scores[~positive])) / 2
    variance = wins.mean(1).var(ddof=1) / 12 + wins.mean(0).var(ddof=1) / 18
    auc = wins.mean()
    half = stats.norm.ppf(0.975) * np.sqrt(variance) / (auc * (1 - auc))
    found = _auc(scores, positive)
    assert logit([found["low"], found["high"]]) == pytest.approx(
        logit(auc) + np.array([-half, half])
    )


def test_p_values_match_scipy():
    rng = np.random.default_rng(1)
    positive = rng.random(40) < 0.4
    scores = (rng.normal(size=40) + positive).round()
    expected = stats.mannwhitneyu(scores[positive], scores[~positive], alternative="greater")
    assert _auc(scores, positive)["p"] == pytest.approx(expected.pvalue)
    marked = scores > 0
    expected = stats.fisher_exact(pd.crosstab(marked, positive), alternative="greater")
    assert _auc(marked * 1.0, positive)["p"] == pytest.approx(expected.pvalue)


def test_noise_is_seldom_called_a_shortcut_however_many_groups_it_has(monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # statsmodels' Holm collects on every call
    rng = np.random.default_rng(2)
    labels = np.arange(60) % 2
    alarms = [
        shortcuts(people(labels, site=rng.choice(list("abcdef"), 60), age=rng.normal(size=60)))
        .predictors["shortcut"]
        .any()
        for _ in range(120)
    ]
    assert sum(alarms) <= stats.binom.ppf(0.99, 120, 0.05)


@pytest.mark.parametrize("gap", [0.0, 1.0, 2.5])
def test_auc_intervals_cover_the_truth(gap):
    rng = np.random.default_rng(3)
    positive, truth = np.arange(50) < 20, stats.norm.cdf(gap / np.sqrt(2))
    fits = [_auc(rng.normal(size=50) + gap * positive, positive) for _ in range(1000)]
    assert np.mean([fit["low"] <= truth <= fit["high"] for fit in fits]) >= 0.93


def test_typed_attributes_are_read_as_meant_and_identifiers_are_never_named():
    labels = np.arange(40) % 2
    found = shortcuts(
        people(
            labels,
            sex=["M", "f ", "m", "F"] * 10,
            age=[str(20 + 30 * label + n % 7) for n, label in enumerate(labels[:-2])] + ["NA", ""],
            name=[f"Person {n}" for n in range(40)],
            participant=[str(n) for n in range(40)],
        )
    ).predictors
    assert found[["attribute", "positive_when", "speakers", "auc"]].to_numpy().tolist() == [
        ["sex", "f", 40, 1.0],
        ["age", "higher", 38, 1.0],
    ]
    assert (found["low"] < 0.9).all()


def test_a_subgroup_counts_speakers_and_not_runs():
    results = sweep({"a": learner(wobble=0)}, speakers=100, backbones=("x", "y"))
    row = shortcuts(results).subgroups.query("attribute == 'sex' and group == 'f'").iloc[0]
    women = results.speakers.query("sex == 'f' and label == 1")["speaker"]
    found = results.predictions.groupby("speaker")["probability"].first()[women] > 0.5
    assert (row["positives"], row["sensitivity"]) == (len(women), pytest.approx(found.mean()))
    expected = proportion_confint(found.sum(), len(women), method="wilson")
    assert (row["sensitivity_low"], row["sensitivity_high"]) == pytest.approx(expected)


def test_without_attributes_it_says_why():
    with pytest.raises(InputError, match="differ neither"):
        shortcuts(people(np.arange(20) % 2))
    with pytest.raises(InputError, match="Only a sweep"):
        shortcuts(replace(people([0, 1]), speakers=None))


def visited(results, visits, known=lambda rows: rows):
    """Each speaker as a person who came several times, and was alike each time."""

    def repeated(rows):
        copies = [rows.assign(speaker=rows["speaker"] + f"-{n}") for n in range(visits)]
        return pd.concat([c.assign(group=rows["speaker"]) for c in copies], ignore_index=True)

    speakers = known(repeated(results.speakers))
    return replace(results, speakers=speakers, predictions=repeated(results.predictions))


@pytest.mark.parametrize("known", [lambda rows: rows, lambda rows: rows.drop(columns="group")])
def test_repeated_visits_add_no_evidence(known):
    results = sweep({"a": learner()}, speakers=60, epochs=1)
    once, often = shortcuts(results), shortcuts(visited(results, 5, known))
    assert (once.grouped, often.grouped) == (False, True)
    pd.testing.assert_frame_equal(often.predictors, once.predictors)
    pd.testing.assert_frame_equal(often.subgroups, once.subgroups)


def test_people_who_were_never_tested_count_once_too():
    results = sweep({"a": learner()}, speakers=60, epochs=1, seeds=1)
    pd.testing.assert_frame_equal(
        shortcuts(visited(results, 3)).predictors, shortcuts(results).predictors
    )


def test_one_person_with_many_visits_is_no_subgroup_and_groups_are_not_named():
    results = visited(sweep({"a": learner()}, speakers=60, epochs=1), 6)
    names = {f"person{n:04d}": f"{'Mbeki' if n == 0 else 'Kin'}{'x' * n}" for n in range(60)}
    speakers, predictions = (
        rows.assign(group=rows["group"].map(names))
        for rows in (results.speakers, results.predictions)
    )
    speakers["implant"] = np.where(speakers["group"] == "Mbeki", "yes", "no")
    speakers["referral"] = np.where(speakers["sex"] == "f", "from Mbeki", "self")
    found = shortcuts(replace(results, speakers=speakers, predictions=predictions))
    assert set(found.predictors["attribute"]) == {"age", "sex", "referral", AMOUNT}
    assert "implant" not in set(found.subgroups["attribute"])
    assert "Mbeki" not in found.predictors.to_csv() + found.subgroups.to_csv()


def test_two_attributes_that_differ_in_one_persons_visits_do_not_show_that_person():
    results = visited(sweep({"a": learner()}, speakers=80, epochs=1), 6)
    speakers = results.speakers.assign(sex=np.tile(np.repeat(["f", "m"], 40), 6))
    speakers["gender"] = speakers["sex"].mask(speakers["group"] == "person0000", "m")
    rows = shortcuts(replace(results, speakers=speakers)).subgroups.query("attribute == 'gender'")
    assert rows["sensitivity"].isna().all()  # that person is positive
    assert rows["specificity"].notna().sum() == 2


@pytest.mark.parametrize("beside_a_grouped_corpus", [False, True])
def test_an_ungrouped_corpus_may_have_an_attribute_called_group(beside_a_grouped_corpus):
    results = sweep({"a": learner()}, speakers=60, epochs=1)
    speakers = results.speakers.assign(group=["placebo", "drug"] * 30)
    if beside_a_grouped_corpus:  # each speaker is then their own group in the predictions
        rows = results.predictions
        results = replace(results, predictions=rows.assign(group=rows["speaker"]))
    found = shortcuts(replace(results, speakers=speakers))
    assert not found.grouped
    assert set(found.subgroups.query("attribute == 'group'")["group"]) == {"placebo", "drug"}
