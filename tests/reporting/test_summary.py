"""What the report says, for studies whose truth is planted."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from depool_stats import InputError, report
from depool_stats.reporting.json_export import json_text
from depool_stats.reporting.latex import latex_report
from depool_stats.reporting.markdown import markdown_report
from tests.reporting.simulated import constant, diverging, flaky, learner, sweep


def said(source, **options):
    made = report(source, **options)
    text = markdown_report(made.document)
    assert not re.search(
        r"\b(nan|inf|None\b(?! of| is)|<NA>)\b", text + latex_report(made.document)
    )
    assert all(omission.reason for omission in made.document.omissions)
    return json.loads(json_text(made.analysis, made.document))["summary"], text, made


def scores(**means):
    rng = np.random.default_rng(0)
    rows = [(n, s, m + rng.normal(0, 0.002)) for n, m in means.items() for s in range(20)]
    return pd.DataFrame(rows, columns=["architecture", "seed", "points"])


def test_a_real_winner_with_a_collapsing_rival():
    summary, _, _ = said(sweep({"sick": constant, "well": learner(skill=4)}))
    assert summary["Answer"].startswith("Yes, the order holds. well ")
    assert summary["What holds"] == "well beats sick."
    assert summary["Chance"] == "well beats chance; sick is not shown to."
    assert "test speakers, with these training speakers. Without runs in disj" in summary["Scope"]
    assert "10 of 20 runs (50%)" in summary["Collapse"]
    assert "sick (10 of 10)" in summary["Collapse"]
    assert "nearly constant" in summary["Collapse"]
    assert "age" in summary["Beware"]


def test_equal_learners_get_no_winner_and_a_plan():
    summary, _, made = said(sweep({"a": learner(), "b": learner()}))
    assert summary["Answer"].startswith("Not on this evidence")
    assert "does not make them equal" in summary["Not told apart"]
    assert not re.search(r"beats?\b(?! chance)", str(made))
    assert summary["Run next"] == made.analysis.plan.headline


def test_scores_chosen_on_the_test_speakers_never_get_a_verdict():
    learners = {"sick": constant, "well": learner(skill=4), "weak": flaky}
    results = sweep(learners, protocol="paper", backbones="xyz", variants={"well": "sick"})
    summary, text, _ = said(results)
    assert summary["Answer"].startswith("This study cannot say")
    assert "crossval" in summary["Run next"]
    for claim in (" beat", "holds", "is better than", "depends on", "Less collapse", "p = ", "p <"):
        assert claim not in text.replace("\\", ""), claim


def test_one_seed_gives_no_verdict_and_no_interval():
    summary, _, made = said(sweep({"sick": constant, "well": learner(skill=4)}, seeds=1))
    assert summary["Answer"].startswith("This study cannot say")
    assert "[" not in str(made)


def test_a_single_cell():
    summary, text, _ = said(sweep({"alone": learner(skill=4)}))
    assert "only architecture" in summary["Answer"]
    assert "**What survives.**" in text.split("## Left out")[1]


def test_a_table_of_runs_says_how_little_it_covers_and_that_selection_is_unknown():
    summary, _, _ = said(scores(a=9, b=5, c=1), metric="points", higher_is_better=True)
    assert summary["Answer"].startswith("Yes, the whole order holds")
    assert "other seeds only" in summary["Answer"]
    assert "Selection is unknown" in summary["Beware"]


def test_lower_is_better_turns_the_sentences_and_the_figure():
    summary, _, made = said(scores(a=9, b=5, c=1), metric="points", higher_is_better=False)
    assert summary["What holds"].startswith("c beats b and a; b beats a.")
    [axes] = next(f for f in made.document.figures if f.name == "scores").draw().axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["c", "b", "a"]
    assert axes.lines[0].get_xdata() == pytest.approx([1, 5, 9], abs=0.01)
    assert "lower is better" in axes.get_xlabel()


def test_equivalent_systems():
    options = {"metric": "points", "higher_is_better": True}
    summary, _, _ = said(scores(a=5, b=5), margin=0.05, **options)
    assert summary["Answer"].startswith("No: the architectures are equivalent")
    summary, text, _ = said(scores(a=5, b=5), **options)
    assert summary["Answer"].startswith("Not on this evidence")
    assert "no margin of equivalence" in text
    assert "equivalent" not in text.lower()


@pytest.mark.parametrize("seed", range(4))
def test_the_opening_names_only_orders_that_the_pairs_hold(seed):
    means = np.random.default_rng(seed).choice([1, 2, 3], 5)
    summary, _, made = said(
        scores(**dict(zip("pqrst", means, strict=True))), metric="points", higher_is_better=True
    )
    claimed = {
        (a, b)
        for clause in summary["What holds"].split(".")[0].split(";")
        for winners, losers in [re.split(" beats? ", clause)]
        for a in re.findall(r"\b[p-t]\b", winners)
        for b in re.findall(r"\b[p-t]\b", losers)
    }
    held = made.analysis.ranking.pairs.query("verdict == 'better'")
    pairs = set(zip(held["a"], held["b"], strict=True))
    assert claimed and claimed <= pairs
    assert claimed == pairs or re.search("all below it|more order", summary["What holds"])


def test_diverged_runs_are_told_and_counted_apart():
    summary, text, _ = said(sweep({"a": flaky, "b": diverging}))
    assert "10 runs diverged" in summary["Beware"]
    assert " of 10 runs" in summary["Collapse"]
    assert "| clinic | small | b | 0 | 10 |" in text


def test_a_sweep_in_which_every_run_diverged():
    summary, _, _ = said(sweep({"a": diverging, "b": diverging}, seeds=2))
    assert summary["Answer"].startswith("There is no ranking")


def test_a_table_of_collapses_alone():
    runs = pd.DataFrame({"architecture": list("ab") * 5, "collapsed": [0, 1] * 5})
    summary, _, _ = said(runs)
    assert summary["Collapse"].startswith("5 of 10 runs (50%) collapsed, most often b")


def test_a_cure_is_named():
    learners = {"base": constant, "cure": learner(skill=4), "placebo": constant}
    summary, text, _ = said(sweep(learners, variants={"cure": "base", "placebo": "base"}))
    assert "Less collapse, a better score: cure (0/10)." in summary["Remedies"]
    assert "No effect shown: placebo (10/10)." in summary["Remedies"]
    assert "cure (base with features standardised on the training speakers)" in text


def test_another_metric_than_the_studys_is_exploratory():
    results = sweep({"a": learner(), "b": flaky}, seeds=3)
    summary, text, _ = said(replace(results, metric="f1"))
    assert "F1 is exploratory" in summary["Beware"]
    assert "30 of the 50 speakers were tested" in text
    assert "always positive" in [
        line.get_label()
        for figure in report(results, metric="f1").document.figures
        if figure.name == "runs-1"
        for line in figure.draw().axes[0].lines
    ]


def test_control_characters_in_a_name_never_reach_the_terminal():
    _, _, made = said(scores(**{"a\x1b[2J": 9, "b\nc": 5}), metric="points", higher_is_better=True)
    assert "\x1b" not in str(made)
    assert "b c" in str(made)


def test_an_unknown_metric_lists_the_choices():
    with pytest.raises(InputError, match="points"):
        report(scores(a=1, b=2), metric="pints")


def test_several_scores_are_not_taken_for_none():
    runs = scores(a=1, b=2).assign(others=lambda rows: -rows["points"], collapsed=0)
    with pytest.raises(InputError, match=r"Which score.*points"):
        report(runs)


def test_the_score_that_defines_the_label_is_told_apart_from_a_confound():
    results = sweep({"a": learner()}, seeds=2)
    speakers = results.speakers.assign(phq=lambda rows: rows["label"] * 10 + rows.index % 9)
    summary, _, _ = said(replace(results, speakers=speakers))
    assert re.search(r"told from age \(AUC 0\.\d+\):.* exactly from phq,", summary["Beware"])


def test_splits_named_after_speakers_do_not_give_them_away():
    rows = sweep({"a": flaky, "b": learner()}, seeds=5).predictions
    rows["split"] = rows.groupby("split")["speaker"].transform("first")
    _, text, made = said(rows.drop(columns="seed"))
    assert len(made.analysis.diagnosis.runs)
    assert "person" not in text + json_text(made.analysis, made.document)


def test_answers_without_probabilities_get_no_cause():
    rows = sweep({"a": learner(skill=4, gain=0.2, shift=3), "b": learner()}, seeds=2).predictions
    summary, text, _ = said(rows.assign(probability=rows["probability"].round()))
    assert "constant" not in summary["Collapse"]
    assert "not only the answer" in text
