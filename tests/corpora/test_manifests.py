"""Manifests, their validation, and `check`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

from depool_stats.cli.main import main
from depool_stats.corpora.audio import read_speech
from depool_stats.corpora.corpus import clip_count
from depool_stats.corpora.loading import load_corpora
from depool_stats.errors import InputError
from tests.corpora.imitations import manifest, write_noise, write_text


def changed(table, row, **cells):
    table = table.copy()
    for column, cell in cells.items():
        table.loc[row, column] = cell
    return table


def with_row(table, **cells):
    return pd.concat([table, pd.DataFrame([cells])])


def test_a_manifest_saved_by_a_spreadsheet_on_windows(tmp_path, table, load):
    table = table.assign(start=0.25, end=0.9)
    expected = load(table).speakers
    typed = table.assign(
        path=table["path"].str.replace("/", "\\").str.upper(), label=["HC", "MDD"] * 6
    )
    typed.columns = [" Speaker ID", "FILE", "Diagnosis", "Start Time", "End Time"]
    text = "Our study;;;;\n\n" + typed.to_csv(index=False, sep=";", decimal=",")
    write_text(tmp_path / "manifest.csv", "\ufeff" + text.replace("\n", "\r\n"))
    assert load_corpora([tmp_path])[0].speakers == expected
    (tmp_path / "manifest.csv").unlink()
    typed.to_excel(tmp_path / "Manifest.xlsx", index=False)
    assert load_corpora([tmp_path])[0].speakers == expected


def test_speakers_are_text(table, load):
    names = ["007", "7", "7.0", "NA", "null", "None", "nan", "1e3", "1000", "-", "#1", "=A1"]
    assert [speaker.id for speaker in load(table.assign(speaker=names)).speakers] == names


@pytest.mark.parametrize(
    ("suffix", "rate", "channels"),
    [("wav", 8000, 1), ("flac", 44_100, 2), ("mp3", 48_000, 2), ("ogg", 22_050, 3)],
)
def test_any_format_gives_the_spans_in_order_at_16_khz(
    tmp_path, table, load, suffix, rate, channels
):
    time = np.arange(2 * rate) / rate
    tones = np.zeros((len(time), channels))
    tones[:, -1] = 0.6 * np.sin(2 * np.pi * np.where(time < 1, 440, 880) * time)
    soundfile.write(tmp_path / f"tones.{suffix}", tones, rate)
    for start, end in (("0:01.25", "1.75"), ("0.25", "0.75")):
        table = with_row(table, speaker="t", path=f"tones.{suffix}", label=1, start=start, end=end)
    halves = read_speech(load(table).speakers[-1].spans).reshape(2, 8000)
    assert list(2 * np.abs(np.fft.rfft(halves)).argmax(axis=1)) == [880, 440]
    assert halves.std() == pytest.approx(0.6 / channels / np.sqrt(2), rel=0.1)


@pytest.mark.parametrize(("seconds", "clips"), [(0.5, 1), (3, 1), (4.49, 1), (4.5, 2), (30, 19)])
def test_clip_count(seconds, clips):
    assert clip_count(seconds) == clips


def test_all_problems_are_listed_at_once(tmp_path, table, load):
    audio = tmp_path / "audio"
    (audio / "s00.wav").unlink()
    write_text(audio / "s01.wav", "text")
    write_noise(audio / "s02.wav", 1, level=0)
    soundfile.write(audio / "s03.flac", *soundfile.read(audio / "s04.wav", dtype="int16"))
    soundfile.write(audio / "s08.wav", np.full(16_000, np.nan), 16_000, subtype="FLOAT")
    whole = write_noise(audio / "s09.wav", 4).read_bytes()
    (audio / "s09.wav").write_bytes(whole[: len(whole) // 2])
    write_noise(audio / "s10.wav", 0.2)
    write_noise(audio / "more.wav", 1)
    table = changed(changed(table, 3, path="audio/s03.flac"), 5, start=0.0, end=2.0)
    table = with_row(changed(table, 7, label=""), speaker="s06", path="audio/more.wav", label=1)
    with pytest.raises(InputError) as refusal:
        load(table)
    heading, *problems = str(refusal.value).splitlines()
    assert "10 problems" in heading
    for speaker, cause in {
        "s00": "does not exist",
        "s01": "not readable",
        "s02": "silent",
        "s04": "same audio",
        "s05": "outside the audio",
        "s06": "two labels",
        "s07": "no label",
        "s08": "NaN",
        "s09": "cut short",
        "s10": "the least is 0.5 s",
    }.items():
        assert [
            p for p in problems if f"speaker {speaker}:" in p and cause in p and f"{speaker}." in p
        ]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"speaker": "S01"}, "only letter case"),
        ({"speaker": ""}, "row 2 .* has no speaker"),
        ({"path": r"C:\data\a.wav"}, "Windows drive"),
        ({"start": "0.8", "end": "0.2"}, "does not end after it starts"),
        ({"start": "NaN", "end": "0.9"}, "lacks a time"),
        ({"start": "soon"}, "'soon' under 'start'"),
        ({"start_frame": "10"}, "in seconds"),
        ({"label": "2"}, "--threshold"),
        ({"subject": "a", "file": "b", "audio": "c", "path": ""}, "has no path"),
    ],
)
def test_a_wrong_cell_is_named(table, load, cells, message):
    with pytest.raises(InputError, match=message):
        load(changed(table, 0, **cells))


def test_too_few_speakers(table, load):
    load(table[:10])
    with pytest.raises(InputError, match="4 positive and 5 negative"):
        load(table[:9])


def test_skipping_records_what_was_left_out(tmp_path, table, load):
    (tmp_path / "audio/s00.wav").unlink()
    corpus = load(with_row(table, speaker="s01", path="gone.wav", label=1), skip_unreadable=True)
    assert [speaker.id for speaker in corpus.speakers] == list(table["speaker"][1:])
    assert [each.speaker for each in corpus.corrections] == ["s00", "s00", "s01"]


def test_speakers_may_share_a_recording_but_no_stretch_of_it(tmp_path, table, load):
    write_noise(tmp_path / "both.wav", 4)
    table = changed(table, 0, path="both.wav", start=0.0, end=2.0)
    assert load(changed(table, 1, path="both.wav", start=2.0)).speakers[1].seconds == 2
    with pytest.raises(InputError, match="same audio"):
        load(changed(table, 1, path="both.wav", start=1.5))


def test_options_settle_columns_and_labels_and_a_stray_one_is_refused(table, load):
    odd = table.rename(columns={"speaker": "who", "label": "arm"}).assign(arm=["b", "a"] * 6)
    with pytest.raises(InputError, match="--column speaker=NAME"):
        load(odd)
    corpus = load(odd, columns={"speaker": "who", "label": "arm"}, positive="b")
    assert [speaker.label for speaker in corpus.speakers] == [1, 0] * 6
    for stray in ({"threshold": 10}, {"positive": "yes"}, {"columns": {"label": "phq"}}):
        with pytest.raises(InputError, match="Correct or drop it"):
            load(table, **stray)


def test_attributes_are_what_is_constant_for_a_speaker(tmp_path, table, load):
    write_noise(tmp_path / "more.wav", 1)
    table = with_row(table.assign(sex="f", task="a"), speaker="s00", path="more.wav", task="b")
    assert load(table).speakers[0].attributes == {"sex": "f"}


def test_ready_features(tmp_path, table, load):
    random = np.random.default_rng(0)
    for at, name in enumerate(table["speaker"]):
        np.save(tmp_path / f"{name}.npy", random.normal(size=(at + 1, 2, 4)))
    table = table.assign(path=table["speaker"] + ".npy", backbone="mine")
    corpus = load(table)
    assert corpus.ready_backbones == ["mine"]
    assert [speaker.clips for speaker in corpus.speakers] == list(range(1, 13))
    np.save(tmp_path / "s00.npy", np.full((2, 2, 4), np.nan))
    np.save(tmp_path / "s01.npy", np.ones((2, 4)))
    np.save(tmp_path / "s02.npy", np.ones((2, 2, 5)))
    np.save(tmp_path / "s03.npy", np.array([{}]))
    shutil.copy(tmp_path / "s04.npy", tmp_path / "s05.npy")
    with pytest.raises(InputError, match=r"(?s)NaN.*shape.*plain array.*same features.*\[2, 5\]"):
        load(table)


def test_several_corpora_get_different_names_and_shared_audio_is_recorded(tmp_path):
    manifest(tmp_path / "a/study").to_csv(tmp_path / "a/study/relabelled.csv")
    manifest(tmp_path / "b/study", seconds=1.5)
    paths = [tmp_path / name for name in ("a/study", "b/study", "a/study/relabelled.csv")]
    corpora = load_corpora(paths)
    assert [corpus.name for corpus in corpora] == ["a-study", "b-study", "relabelled"]
    assert [len(corpus.corrections) for corpus in corpora] == [0, 0, 12]
    with pytest.raises(InputError, match="given twice"):
        load_corpora([paths[0], paths[0] / "manifest.csv"])


def test_check_shows_problems_and_overwrites_nothing(tmp_path, table, capsys):
    assert main(["check", str(tmp_path)]) == 0
    assert "12 speakers" in capsys.readouterr().out
    before = (tmp_path / "manifest.csv").read_bytes()
    assert main(["check", str(tmp_path), "--write-manifest", str(tmp_path / "manifest.csv")]) == 2
    assert (tmp_path / "manifest.csv").read_bytes() == before
    (tmp_path / "audio/s00.wav").unlink()
    assert main(["check", str(tmp_path), "--json"]) == 2
    shown = json.loads(capsys.readouterr().out)
    assert (len(shown["speakers"]), len(shown["problems"])) == (11, 1)
