"""Speakers who are one person, family or site."""

import json

import numpy as np
import pandas as pd
import pytest

from depool_stats.cli.main import main
from depool_stats.corpora.loading import load_corpora
from depool_stats.errors import InputError

PERSON = np.arange(36) // 3
IDS = [f"P{person:02}" for person in PERSON]
NAMES = [chr(ord("a") + person) * 3 for person in PERSON]


@pytest.fixture
def table(tmp_path):
    """Twelve people with three visits each, and nothing yet that says so."""
    random = np.random.default_rng(0)
    for number in range(36):
        np.save(tmp_path / f"{number}.npy", random.normal(size=(2, 1, 4)))
    rows = [(f"s{number}", f"{number}.npy", PERSON[number] % 2) for number in range(36)]
    return pd.DataFrame(rows, columns=["speaker", "path", "label"])


def groups(corpus):
    return [speaker.group for speaker in corpus.speakers]


@pytest.mark.parametrize("name", ["participant_id", "Patient No.", "subject", "famID", "group"])
def test_a_column_that_names_the_person_is_the_group_and_no_attribute(table, load, name):
    table["matched_to"] = np.where(PERSON < 6, "p07", "p01")
    corpus = load(table.assign(**{name: IDS}, nickname=NAMES, sex=np.where(PERSON < 6, "f", "m")))
    assert groups(corpus) == IDS
    assert {key for speaker in corpus.speakers for key in speaker.attributes} == {"sex"}
    assert not corpus.notes


def test_a_group_may_have_both_labels_two_spellings_or_one_speaker(table, load):
    person = ["P00", "p00", "P00", "", "n/a", *IDS[5:]]
    corpus = load(table.assign(person=person, label=np.arange(36) % 2))
    assert groups(corpus) == ["P00", "P00", "P00", "s3", "s4", *IDS[5:]]


@pytest.mark.parametrize("cells", [IDS, NAMES, PERSON, PERSON + 40_200])
def test_ids_under_another_name_stop_with_two_cures_that_work(table, load, cells):
    table = table.assign(who=cells)
    with pytest.raises(InputError, match=r"--column group=who\. .* --column group=$"):
        load(table)
    assert groups(load(table, columns={"group": "who"})) == [str(cell) for cell in cells]
    assert set(groups(load(table, columns={"group": ""}))) == {None}


def test_people_numbered_under_another_name_stop_with_uneven_visits_too(table, load):
    with pytest.raises(InputError, match="--column group=who"):
        load(table.assign(who=PERSON + 1).drop(index=[0, 3, 4, 9, 15, 16, 30]))


def test_a_person_named_only_at_the_first_visit_stops(table, load):
    with pytest.raises(InputError, match="'subject' is empty for many"):
        load(table.assign(subject=np.where(np.arange(36) % 3, "", IDS)))


@pytest.mark.parametrize("seed", range(5))
def test_ordinary_attributes_are_no_groups(table, load, seed):
    random = np.random.default_rng(seed)
    attributes = {
        "group": np.where(table["label"], random.choice(["MDD", "BD", "SZ"], 36), "HC"),
        "patient": np.where(table["label"], "yes", "no"),
        "participant_id": range(100, 136),
        "age": 20 + PERSON,
        "phq9": random.integers(10, size=36) + 10 * table["label"],
        "born": random.integers(1980, 1995, 36),
        "town": random.choice(NAMES, 36),
        "site_id": random.choice(IDS, 36),
    }
    corpus = load(table.assign(**attributes))
    assert set(groups(corpus)) == {None}
    assert len(corpus.speakers[0].attributes) == len(attributes)


def test_the_widest_grouping_is_taken_and_crossed_ones_stop(table, load):
    table = table.assign(person=IDS, label=np.arange(36) % 2)
    assert groups(load(table.assign(family=PERSON // 2))) == [str(p // 2) for p in PERSON]
    with pytest.raises(InputError, match="--column group=person or --column group=family"):
        load(table.assign(family=np.arange(36) % 6))


def test_visits_in_the_speakers_ids_stop(table, load):
    table["speaker"] = [f"{person}_v{number % 3}" for number, person in enumerate(IDS)]
    with pytest.raises(InputError, match="'P00_v0', 'P00_v1', 'P00_v2' look like visits"):
        load(table)
    assert groups(load(table.assign(person=IDS))) == IDS


def test_a_speaker_in_two_groups_stops(table, load):
    table = table.assign(person=IDS).replace({"speaker": {"s6": "s0"}})
    with pytest.raises(InputError, match="speaker s0: the rows differ under 'person'"):
        load(table)


def test_too_few_groups_in_a_class_stop(table, load):
    with pytest.raises(InputError, match="too few groups: 4 positive and 8 negative"):
        load(table.assign(person=IDS, label=(PERSON < 4).astype(int)))


def test_four_values_under_group_are_too_few_unless_they_are_the_diagnosis(table, load):
    sites = table.assign(group=PERSON // 3)
    with pytest.raises(InputError, match="too few groups"):
        load(sites)
    assert load(sites, columns={"group": ""}).speakers[0].attributes == {"group": "0"}
    assert set(groups(load(table.assign(group=table["label"] * (1 + PERSON % 3))))) == {None}


def test_a_recording_may_repeat_only_within_a_group_and_label(table, load):
    table = table.assign(person=IDS)
    repeated = table.replace({"path": {"1.npy": "0.npy"}})
    assert [each.speaker for each in load(repeated).corrections] == ["s1"]
    with pytest.raises(InputError, match="who has the other label"):
        load(repeated.assign(label=np.arange(36) % 2))
    with pytest.raises(InputError, match="both sides of a split"):
        load(repeated.replace({"path": {"6.npy": "0.npy"}}))


def test_check_shows_the_groups_and_a_written_manifest_keeps_them(tmp_path, table, load, capsys):
    corpus = load(table.assign(subject=IDS, group=np.where(PERSON < 6, "drug", "placebo")))
    assert main(["check", str(tmp_path), "--write-manifest", str(tmp_path / "again.csv")]) == 0
    assert "Groups: 12, of 3 to 3 speakers; 0 with both labels" in capsys.readouterr().out
    assert load_corpora([tmp_path / "again.csv"])[0].speakers == corpus.speakers
    assert main(["check", str(tmp_path), "--json"]) == 0
    assert [each["group"] for each in json.loads(capsys.readouterr().out)["speakers"]] == IDS
