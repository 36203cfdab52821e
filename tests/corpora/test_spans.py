"""Which stretch and channel a manifest's row means, and the columns that only look like a role."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
import soundfile

from depool_stats.cli.main import main
from depool_stats.corpora.audio import read_speech
from depool_stats.errors import InputError
from depool_stats.features.cache import digest_of, speech_digest
from tests.corpora.imitations import manifest, write_noise


@pytest.fixture
def table(tmp_path):
    return manifest(tmp_path, seconds=4)[:10]


@pytest.fixture
def stereo(tmp_path, table):
    for path in table["path"]:
        write_noise(tmp_path / path, 2, channels=2)
    return table


def times(speaker):
    return [(span.start_seconds, span.end_seconds) for span in speaker.spans]


@pytest.mark.parametrize(
    ("columns", "span"),
    [
        ({"start": 1.1, "duration": 2.2}, (1.1, 3.3)),
        ({"onset": 1, "offset": 2.5}, (1, 2.5)),
        ({"onset": 1, "offset": 2.5, "duration": 1.5}, (1, 2.5)),
        ({"offset": 1, "duration": 2.5}, (1, 3.5)),
        ({"end": 3, "dur": 2}, (1, 3)),
        ({"Start (ms)": 500, "Duration (ms)": 1500}, (0.5, 2)),
        ({"seg_start_sample": 8000, "seg_end_sample": 32_000}, (0.5, 2)),
        ({"start_sample": 8000, "end_sample": 16_000, "sample_rate": 8000}, (1, 2)),
        ({"Begin Time - ss.msec": 1.25, "End Time - ss.msec": 3}, (1.25, 3)),
        ({"Begin Time - hh:mm:ss.ms": "00:00:01.250", "Duration - msec": 750}, (1.25, 2)),
        ({"start": "0 days 00:00:01.500000", "end": "NaT"}, (1.5, 4)),
        ({"start": "500 ms", "end": "2.5s"}, (0.5, 2.5)),
        ({"start": 1, "end": -1}, (1, 4)),
        ({"duration": 4.0}, (0, 4)),
        ({"duration": 4000}, (0, 4)),
        ({"start": 0, "duration": 3.5}, (0, 3.5)),
        ({"start": 1, "duration": 4}, (1, 4)),
        ({"start": 1, "end": 2, "duration": 4}, (1, 2)),
        ({"age_of_onset": 3, "phq_t0": 2, "phq_t1": 3, "disease_duration": 2}, (0, 4)),
    ],
)
def test_spans(table, load, columns, span):
    assert times(load(table.assign(**columns)).speakers[0]) == [span]


@pytest.mark.parametrize(
    ("columns", "readings"),
    [
        ({"duration": 2}, [(0, 2), (0, 4)]),
        ({"offset": 1}, [(1, 4), (0, 1), (0, 4)]),
        ({"start": 1, "end": 2, "duration": 2.5}, [(1, 2), (1, 3.5)]),
        ({"answer start": 1}, [(1, 4), (0, 4)]),
        ({"start": 1, "length": 2}, [(1, 3), (1, 4)]),
        ({"start_sample": 16_000, "num_samples": 32_000}, [(1, 3), (1, 4)]),
        ({"st": 1}, [(1, 4), (0, 4)]),
        ({"start": 1, "out": 2}, [(1, 2), (1, 4)]),
        ({"timestamp": "(1.0, 3.0)"}, [(0, 4)]),
    ],
)
def test_a_doubtful_column_stops_and_each_cure_works(table, load, columns, readings):
    with pytest.raises(InputError) as refusal:
        load(table.assign(**columns))
    one = r"--column (?:'[^']*'|\w+=\w*)"
    cures = re.findall(rf"{one}(?: {one})*", str(refusal.value))
    for cure, span in zip(cures, readings, strict=True):
        chosen = dict(pair.split("=") for pair in shlex.split(cure)[1::2])
        assert times(load(table.assign(**columns), columns=chosen).speakers[0]) == [span]


def test_an_interviewers_turns_stop(table, load):
    own = table.assign(start=0, end=3, role="patient")
    with pytest.raises(InputError, match="row 12 has 'Interviewer' under 'role'"):
        load(pd.concat([own, table.assign(start=3, end=4, role="Interviewer")]))
    assert load(own.assign(role=["doctor", "nurse"] * 5)).speakers[0].seconds == 3


def test_a_code_for_no_score_is_no_score(table, load):
    with pytest.raises(InputError, match="row 2: '999' under 'label' looks like a code"):
        load(table.assign(label=[999, *range(1, 10)]), threshold=6)
    assert load(table.assign(label=[99, *range(10, 100, 10)]), threshold=60).speakers[0].label == 1


def test_overlapping_rows_give_each_moment_once(table, load):
    random = np.random.default_rng(0)
    rows = pd.concat([table] * 6, ignore_index=True)
    rows["start"] = random.integers(0, 13, len(rows)) / 4
    rows["end"] = rows["start"] + random.integers(2, 5, len(rows)) / 4
    corpus = load(rows)
    for speaker in corpus.speakers:
        own = rows[rows["speaker"] == speaker.id]
        asked = [at for row in own.itertuples() for at in np.arange(row.start, row.end, 0.25)]
        used = [at for start, end in times(speaker) for at in np.arange(start, end, 0.25)]
        assert used == list(dict.fromkeys(asked))
    assert any("overlap" in correction.kind for correction in corpus.corrections)


@pytest.mark.parametrize(("cell", "channel"), [(0, 0), ("1.0", 1), ("Right", 1)])
def test_only_the_named_channel_is_heard(tmp_path, stereo, load, cell, channel):
    speaker = load(stereo.assign(channel=cell)).speakers[0]
    both = soundfile.read(speaker.spans[0].path, dtype="float32")[0]
    assert np.array_equal(read_speech(speaker.spans), both[:, channel])
    assert main(["check", str(tmp_path), "--write-manifest", str(tmp_path / "again.csv")]) == 0
    assert load(pd.read_csv(tmp_path / "again.csv")).speakers[0] == speaker


def test_a_channel_changes_the_caches_key_and_the_mean_keeps_format_1s(stereo, load):
    speakers = [load(stereo.assign(channel=cell)).speakers[0] for cell in ("", 0, 1)]
    keys = [speech_digest(speaker, "") for speaker in speakers]
    assert len(set(keys)) == 3
    assert keys[0] == digest_of([(speakers[0].spans[0].digest, 0, 32_000)], [])


def test_naming_the_only_channel_changes_nothing(table, load):
    assert load(table.assign(channel=0)).speakers == load(table).speakers
    assert load(table.assign(channel="phone")).speakers[0].attributes == {"channel": "phone"}


def test_doubtful_channels(stereo, load):
    with pytest.raises(InputError, match="no channel 2"):
        load(stereo.assign(channel=[1, 2] * 5))
    with pytest.raises(InputError, match="--column channel=patient_channel"):
        load(stereo.assign(patient_channel=1))
    unused = load(stereo.assign(patient_channel=1), columns={"channel": ""})
    assert unused.speakers[0].spans[0].channel is None


def test_two_speakers_may_have_a_channel_each_but_not_the_mean(stereo, load):
    shared = stereo.assign(channel=["0", "1"] * 5, path=stereo["path"].iloc[::2].repeat(2).array)
    assert len(load(shared).speakers) == 10
    with pytest.raises(InputError, match="same audio"):
        load(shared.replace({"channel": {"0": ""}}))


@pytest.mark.parametrize("gain", [1, 0.7])
def test_channels_that_cancel(tmp_path, table, load, gain):
    path = tmp_path / table["path"][0]
    sound = soundfile.read(path)[0]
    soundfile.write(path, np.c_[sound, 0.1 - gain * sound], 16_000)
    with pytest.raises(InputError, match="opposite phase"):
        load(table)
    assert load(table.assign(channel=0)).speakers[0].seconds == 4


def test_a_split_column_is_named_and_its_option_works(tmp_path, table, load, capsys):
    (note,) = load(table.assign(split=["train"] * 6 + ["dev"] * 2 + ["test"] * 2)).notes
    assert "'split' is not used" in note
    cure = shlex.split(note.partition("you add ")[2])
    quick = ["--backbones", "logmel", "--workers", "0", "--out", str(tmp_path / "out")]
    assert main(["sweep", str(tmp_path), *cure, *quick, "--dry-run"]) == 0
    assert "'split' is not used" in "".join(capsys.readouterr())


def test_none_is_a_label_among_words_and_a_gap_among_numbers(table, load):
    with pytest.raises(InputError, match="'none', 'mild', 'severe'"):
        load(table.assign(label=(["none", "mild", "severe"] * 4)[:10]))
    with pytest.raises(InputError, match="has no label"):
        load(table.assign(label=["None", *table["label"][1:]]))
