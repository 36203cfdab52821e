"""Speakers who are not independent, within a corpus and between corpora."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import depool_stats as ds
from depool_stats import InputError
from tests.sweeps.small import audio_corpus, ready_corpus, sweep


@pytest.fixture
def visits(tmp_path, cache):
    """Each of 24 people has three visits in one voice, and a label that is unrelated to it."""
    rng, rows = np.random.default_rng(0), []
    (folder := tmp_path / "visits").mkdir()
    for person in range(24):
        voice = rng.normal(size=(1, 2, 32))
        for name in (f"r{3 * person + visit:02}" for visit in range(3)):
            np.save(folder / f"{name}.npy", voice + 0.3 * rng.normal(size=(2, 2, 32)))
            rows.append((name, f"P{person:02}", f"{name}.npy", person % 2))
    table = pd.DataFrame(rows, columns=["speaker", "participant_id", "path", "label"])
    table.to_csv(folder / "manifest.csv", index=False)
    return folder


def groups_by_corpus(results):
    tested = results.predictions.groupby("corpus")
    return [set(own["group"]) for _, own in tested]


def test_a_group_stays_on_one_side_so_a_voice_gives_no_label_away(visits, out):
    settings = {"architectures": "mean", "seeds": 5, "epochs": 10}
    results = sweep(visits, out, halves=True, **settings)
    leaky = sweep(visits, out.parent / "leaky", columns={"group": ""}, **settings)
    assert results.runs["auc"].mean() < 0.7 and leaky.runs["auc"].mean() > 0.85
    splits, halves = (pd.read_csv(out / f"{name}.csv") for name in ("splits", "half_predictions"))
    assert splits.groupby(["split", "group"])["role"].nunique().max() == 1
    assert halves.groupby("group")["half"].nunique().max() == 1
    assert halves.groupby(["seed", "group"])["fold"].nunique().max() == 1
    for table in (results.predictions, results.second_predictions, splits, halves):
        people = table["speaker"].str[1:].astype(int) // 3
        assert list(table["group"]) == [f"P{person:02}" for person in people]


def test_given_splits_must_keep_groups_whole(visits, out):
    sweep(visits, out, columns={"group": ""})
    with pytest.raises(InputError, match="one group on two sides"):
        sweep(visits, out.parent / "new", splits=out / "splits.csv")


def test_a_format_1_sweep_that_divided_groups_gets_no_verdict_and_no_more_runs(visits, out):
    ungrouped = sweep(visits, out, columns={"group": ""}, seeds=5)
    record = json.loads((out / "study.json").read_text())
    for name, speaker in record["inputs"]["visits"]["speakers"].items():
        speaker["attributes"] = {"participant_id": f"P{int(name[1:]) // 3:02}"}
    (out / "study.json").write_text(json.dumps(record | {"format_version": 1}))
    opened = ds.load_results(out)
    assert opened.design.leaked and opened.runs.equals(ungrouped.runs)
    ranking = ds.rank(out)
    assert "both trained and were tested" in ranking.guarantee and not ranking.measured
    assert not ranking.beats_chance and "better" not in set(ranking.pairs["verdict"])
    with pytest.raises(InputError, match="cannot be continued"):
        sweep(visits, out, seeds=6)
    assert not sweep(visits, out, columns={"group": ""}).design.leaked


def test_the_same_features_under_other_ids_are_one_group(corpus, out):
    other = shutil.copytree(corpus, out.parent / "other")
    table = pd.read_csv(other / "manifest.csv")
    table.assign(speaker=np.roll(table["speaker"], 1)).to_csv(other / "manifest.csv", index=False)
    results = sweep([corpus, other], out, seeds=5, epochs=1)
    rows = results.predictions.query("corpus == 'other'")
    assert list(rows["group"]) == [f"s{(int(name[1:]) + 1) % 20:02}" for name in rows["speaker"]]
    first, second = groups_by_corpus(results)
    assert first == second and len(first) == 20


def test_a_louder_copy_in_another_format_is_the_same_person(cache, out):
    one, other = (audio_corpus(out.parent / name) for name in ("one", "other"))
    rng = np.random.default_rng(0)
    for name in (f"s{at:02}" for at in range(12)):
        sound = rng.normal(0, 0.05, 48_000) * np.repeat(rng.uniform(0.1, 1, 30), 1600)
        soundfile.write(one / f"{name}.wav", sound, 16_000)
        if name < "s04":
            soundfile.write(other / f"{name}.wav", 2 * sound, 16_000, "PCM_24")
    results = sweep([one, other], out, backbones="logmel", seeds=5, epochs=1)
    assert set.intersection(*groups_by_corpus(results)) == {"s00", "s01", "s02", "s03"}


def test_namesakes_are_other_people_unless_a_group_says_otherwise(corpus, out, capsys):
    corpora = [corpus, ready_corpus(out.parent / "other", 22)]
    first, second = groups_by_corpus(sweep(corpora, out, seeds=5, epochs=1))
    assert (len(first), len(second)) == (20, 22) and first.isdisjoint(second)
    assert "20 speakers have the id and label of one in corpus" in capsys.readouterr().err
    for manifest in (each / "manifest.csv" for each in corpora):
        table = pd.read_csv(manifest)
        table.assign(group=table["speaker"]).to_csv(manifest, index=False)
    first, second = groups_by_corpus(sweep(corpora, out, seeds=5, epochs=1))
    assert first < second and "20 stored, 0 to train" in capsys.readouterr().err
