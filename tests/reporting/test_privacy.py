"""Nothing in the shareable files may point at one person."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from depool_stats import report
from depool_stats.corpora.corpus import Correction
from depool_stats.reporting.json_export import json_text
from depool_stats.reporting.privacy import provenance
from depool_stats.results.record import Hardware, StudyRecord
from depool_stats.stats.diagnostics.disclosure import PrivateText, safe_groups
from depool_stats.stats.diagnostics.shortcuts import shortcuts
from tests.reporting.simulated import learner, sweep
from tests.reporting.test_formats import texts


@pytest.fixture(scope="module")
def study():
    return sweep({"a": learner(), "b": learner(0.5)}, speakers=80, epochs=1)


def having(study, **attributes):
    return replace(study, speakers=study.speakers.assign(**attributes))


def test_no_file_holds_an_id_a_path_or_a_persons_number_and_confounds_are_found(study, tmp_path):
    label = study.speakers["label"].to_numpy()
    records = np.random.default_rng(0).choice(np.arange(10**7, 10**8, 997), 80, replace=False)
    results = having(
        study,
        site=np.where(label & (np.arange(80) > 9), "Leeds", "York"),
        twin=np.where(label, "PERSON_7", "see Quentin"),
        scan=np.repeat(["vault/a", "C:\\vault\\b", "vault.pdf", "ann@vault"], 20),
        record=records,
        **{"likeness to person0003": np.arange(80) % 2, "/srv/vault/x": np.arange(80) % 3},
    )
    runs = results.runs.copy()
    runs.loc[0, ["status", "cause"]] = ["failed", "OSError: /srv/vault/person0001.wav"]
    runs.loc[0, "balanced_accuracy"] = np.nan
    results.study.corpora["clinic"].corrections = [Correction("speaker left out", "quentin", "")]
    made = report(replace(results, runs=runs), tmp_path)

    secrets = ["person0", "person_7", "quentin", "vault", *map(str, records)]
    for name, text in (texts(tmp_path) | {"terminal": str(made)}).items():
        assert not [word for word in secrets if word in text.lower()], name
    found = json.loads((tmp_path / "report.json").read_bytes())["shortcuts"]
    halves = {row["group"] for row in found["subgroups"] if row["attribute"] == "record"}
    assert halves == {"lower values", "higher values"}
    assert {
        row["attribute"]: row["positive_when"] for row in found["predictors"] if row["shortcut"]
    } == {
        "age": "higher",
        "site": "Leeds",
        "twin": "unnamed group B",
    }


@pytest.mark.parametrize(
    ("ids", "private", "public"),
    [
        (["s1", "s2"], ["S1", "s_02", "twin of s2", "s40"], ["class1", "site 2", "south"]),
        (["301", "302"], ["301.0", "P302", "301_AUDIO", "451"], ["1", "16000", "2019"]),
        (["1", "2", "007"], ["2", "7", "2.0"], ["site 2", "phq8", "5"]),
        (["Jane Doe", "李明"], ["janedoe", "doe/jane", "JANE_DOE's", "李明"], ["Janesville", "女"]),
        (["a1"], ["2021-03-04", "notes.txt", "a@b", "x\\y"], ["St. Louis", "18-25", "Zoom H4n"]),
    ],
)
def test_ids_are_known_in_any_spelling_and_ordinary_groups_keep_their_names(ids, private, public):
    assert list(filter(PrivateText(ids).in_value, private + public)) == private


@pytest.mark.parametrize(
    "heading", ["clinician", "Interviewer ID", "rater_2", "seenBy", "therapist"]
)
def test_staff_are_never_named_and_still_found_as_a_shortcut(study, heading):
    staff = np.where(study.speakers["label"] & (np.arange(80) > 9), "Okafor", "Lindqvist")
    others = {"remark": np.repeat(["ask Okafor", "Dr. Who", "quiet", "noisy"], 20)}
    made = report(having(study, **{heading: staff}, **others, rater_sex=["female", "male"] * 40))
    text = json_text(made.analysis, made.document)
    assert not [name for name in ("okafor", "lindqvist", "dr. who") if name in text.lower()]
    assert all(word in text for word in ('"female"', '"quiet"'))
    assert heading in json.loads(text)["summary"]["Beware"]


def test_a_new_field_of_the_study_is_not_shown_until_it_is_picked(study):
    class Machine(Hardware):
        host: str = "anns-laptop"

    class Later(StudyRecord):
        hardware: Machine
        owner: str = "ann"

    later = Later.model_validate(study.study.model_dump())
    assert "anns-laptop" in later.model_dump_json()
    assert provenance(later) == provenance(study.study)


def test_a_reference_that_is_named_by_a_path_keeps_only_its_last_part():
    results = sweep({"/home/ann/a": learner(4), "b": learner(1)}, epochs=1)
    for made in (
        report(replace(results, against="/home/ann/a")),
        report(results, against="/home/ann/a"),
    ):
        assert made.analysis.ranking.against == "a"
        assert "/home" not in json_text(made.analysis, made.document)


def test_headings_may_hold_a_unit_but_no_path():
    headings = ["words/min", "phq.sum", "like s2", "Users/ann/notes", "~/ann", "ann.wav"]
    assert list(filter(PrivateText(["s1"]).in_heading, headings)) == headings[2:]


def test_all_but_one_speaker_is_no_group(study):
    lone = np.arange(80) == 0
    found = shortcuts(having(study, hiv=np.where(lone, "yes", "no"), visits=lone * 3.0, clips=9))
    assert not {"hiv", "visits"} & {*found.predictors["attribute"], *found.subgroups["attribute"]}


def test_one_unknown_value_does_not_cost_the_subgroups(study):
    found = shortcuts(having(study, sex=[None] + ["f"] * 40 + ["m"] * 39)).subgroups
    rows = found.query("attribute == 'sex' and architecture == 'a'")
    assert list(rows["group"]) == ["f and the rest", "m"]
    assert rows["positives"].sum() + rows["negatives"].sum() == 80


def test_two_attributes_that_differ_in_one_speaker_do_not_show_that_speaker(study):
    sex = np.repeat(["f", "m"], 40)
    found = shortcuts(having(study, sex=sex, gender=["m", *sex[1:]])).subgroups
    rows = found.query("attribute == 'gender'")
    assert rows[["positives", "sensitivity"]].isna().all(axis=None)  # speaker 0 is positive
    assert rows["specificity"].notna().all()
    assert len(rows) == 4


@pytest.mark.parametrize("seed", range(8))
def test_whatever_the_attributes_no_figure_is_about_a_few_speakers(study, seed):
    rng = np.random.default_rng(seed)
    ids, positive = study.speakers["speaker"], study.speakers["label"] == 1
    attributes = {}
    for name in "uvwx":
        pool = [*rng.choice(ids, 2), "disk/take", "north", "south", "east", None]
        attributes[name] = rng.choice(pool, 80, p=rng.dirichlet([0.5] * len(pool)))
    measured = rng.normal(500, 100, 80).round(3)
    found = shortcuts(having(study, **attributes, weight=measured))

    names = " ".join([*found.predictors["positive_when"], *found.subgroups["group"]])
    assert "disk" not in names
    assert not any(map(str.isdigit, names))  # as every id and weight has
    for column, total in {"positives": positive.sum(), "negatives": (~positive).sum()}.items():
        shown = found.subgroups.groupby(["architecture", "attribute"])[column].sum()
        assert not pd.concat([found.subgroups[column], total - shown]).between(1, 4).any()
    assert "weight" in set(found.subgroups["attribute"])


def test_no_shown_group_is_another_less_a_few_speakers():
    rng, everyone, kept = np.random.default_rng(0), set(range(24)), 0
    for _ in range(200):
        codes, attributes = rng.integers(3, size=24), {}
        for name in "uvw":
            codes = np.where(rng.random(24) < 0.2, rng.integers(3, size=24), codes)
            attributes[name] = {code: set(np.flatnonzero(codes == code)) for code in set(codes)}
        shown = [attributes[name][group] for name, group in safe_groups(everyone, attributes)]
        kept += len(shown)
        for a, b in combinations([set(), *shown, *(everyone - group for group in shown)], 2):
            assert not ((a < b or b < a) and len(a ^ b) < 5)
    assert kept > 600
