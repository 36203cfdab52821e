"""From audio to the cache, through the commands."""

import shutil
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
import soundfile
import torch
from pandas.testing import assert_frame_equal
from torch.testing import assert_close

import depool_stats as ds
from analyses.plain_features import PlainEncoder
from depool_stats import InputError, hardware
from depool_stats.cli.main import main
from depool_stats.corpora.loading import load_corpora
from depool_stats.features.cache import Cache, speech_digest
from depool_stats.features.checkpoints import Backbone
from depool_stats.features.entry import Entry
from depool_stats.features.tensors import SpeakerFeatures
from tests.features.tiny import save_tiny
from tests.sweeps.small import audio_corpus, sweep


@pytest.fixture
def corpus(tmp_path, cache):
    return audio_corpus(tmp_path / "corpus")


def entries(cache):
    return {path: path.stat().st_mtime_ns for path in cache.features.rglob("*.features")}


def test_cached_features_are_those_of_the_joined_spans(corpus, cache, tmp_path):
    folder = save_tiny("xls-r", tmp_path / "model")
    sound = np.random.default_rng(0).uniform(-0.5, 0.5, 9 * 16_000).astype(np.float32)
    soundfile.write(corpus / "long.wav", sound, 16_000, "FLOAT")
    rows = [f"s{at},s{at:02}.wav,{at % 2},," for at in range(12)]
    rows = ["speaker,path,label,start,end", "x,long.wav,1,0.5,2.5", "x,long.wav,1,4,8.25", *rows]
    (corpus / "manifest.csv").write_text("\n".join(rows))
    ds.extract(corpus, backbones=[folder], workers=0, precision="float32")

    (speaker,) = (each for each in load_corpora([corpus])[0].speakers if each.id == "x")
    path = cache.path(cache.extractors()[0].key(speech_digest(speaker, "model")))
    found = SpeakerFeatures.from_entry(Entry.view(np.fromfile(path, np.uint8)))
    joined = np.concatenate([sound[8000:40_000], sound[64_000:132_000]])
    expected = PlainEncoder(folder)(np.stack([joined[at:][:48_000] for at in (0, 24_000, 48_000)]))
    assert_close(found.deviations.transpose(0, 1) + found.mean, expected, rtol=1e-3, atol=1e-4)


def test_the_key_is_content_spans_checkpoint_and_precision(corpus, cache, tmp_path):
    settings = {"backbones": [save_tiny("whisper", tmp_path / "model")], "workers": 0}
    ds.extract(corpus, precision="float32", **settings)
    first = entries(cache)
    ds.extract(shutil.copytree(corpus, tmp_path / "copy"), precision="float32", **settings)
    assert entries(cache) == first and len(first) == 12
    soundfile.write(corpus / "s00.wav", soundfile.read(corpus / "s00.wav")[0] / 2, 16_000)
    ds.extract(corpus, precision="float32", **settings)
    assert len(entries(cache)) == 13
    ds.extract(corpus, precision="bfloat16", **settings)
    assert len(entries(cache)) == 25
    save_tiny("whisper", tmp_path / "model", seed=1)
    ds.extract(corpus, precision="float32", **settings)
    assert len(entries(cache)) == 37

    speaker = load_corpora([corpus])[0].speakers[0]
    shorter = replace(speaker, spans=(replace(speaker.spans[0], start_seconds=0.01),))
    assert speech_digest(shorter, "model") != speech_digest(speaker, "model")


def test_features_far_from_zero_keep_their_detail_in_bfloat16():
    clips = 1e4 + torch.randn(9, 2, 5, generator=torch.Generator().manual_seed(0))
    block = SpeakerFeatures.from_clips(clips, torch.bfloat16).to_entry().pack()
    found = SpeakerFeatures.from_entry(Entry.view(np.frombuffer(block, np.uint8)))
    assert_close(found.deviations.transpose(0, 1) + found.mean, clips, rtol=0, atol=0.02)


def test_a_damaged_entry_is_extracted_again(corpus, cache, out, capsys):
    expected = sweep(corpus, out, backbones="logmel").runs
    flipped, cut, emptied = sorted(entries(cache))[:3]
    content = flipped.read_bytes()
    flipped.write_bytes(content[:-5] + bytes([content[-5] ^ 1]) + content[-4:])
    cut.write_bytes(cut.read_bytes()[:100])
    emptied.write_bytes(b"")
    assert_frame_equal(sweep(corpus, out.parent / "again", backbones="logmel").runs, expected)
    assert flipped.read_bytes() == content and "extracted again: 3" in capsys.readouterr().err


def test_a_failed_download_names_logmel_and_substitutes_nothing(corpus, out, monkeypatch, capsys):
    def refuse(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    assert main(["sweep", str(corpus), f"--out={out}", "--backbones=no/such", "--workers=0"]) == 1
    assert "`--backbones logmel`" in capsys.readouterr().err and not out.exists()


def test_another_machine_trains_from_the_cache_with_no_checkpoint_and_no_bfloat16(
    corpus, out, tmp_path, monkeypatch
):
    folder = save_tiny("whisper", tmp_path / "model")
    fetched = Backbone("lab/tiny", "lab/tiny", "abc", (3, 24), folder)
    monkeypatch.setattr("depool_stats.sweeps.execution.engine.download", lambda _: fetched)
    first = ds.extract(corpus, backbones="lab/tiny", workers=0, precision="bfloat16")

    shutil.rmtree(folder)
    monkeypatch.setenv("DEPOOL_STATS_CACHE", str(shutil.copytree(first, tmp_path / "copied")))
    monkeypatch.setattr(hardware, "has_bfloat16", lambda _: False)
    before = entries(Cache())
    results = sweep(corpus, out, backbones="lab/tiny")
    settings = results.study.settings
    assert (settings.extraction_precision, settings.precision) == ("bfloat16", "float32")
    assert results.study.backbones["lab/tiny"].revision == "abc"
    assert set(results.runs["status"]) == {"ok"} and entries(Cache()) == before


def test_a_changed_checkpoint_never_mixes_with_stored_runs(corpus, out, tmp_path):
    sweep(corpus, out, backbones=[save_tiny("whisper", tmp_path / "model")])
    with pytest.raises(InputError, match="model's checkpoint was"):
        sweep(corpus, out, backbones=[save_tiny("whisper", tmp_path / "model", seed=1)])


def test_an_unknown_backbone_gets_a_suggestion(corpus, out):
    with pytest.raises(InputError, match="Did you mean whisper-tiny"):
        sweep(corpus, out, backbones="wisper-tiny")


def test_the_cache_is_listed_and_cleared_of_our_files_only(corpus, cache, capsys):
    assert main(["extract", str(corpus), "--backbones=logmel", "--workers=0"]) == 0
    (mine := next(cache.features.iterdir()) / "notes.txt").write_text("mine")
    assert main(["cache"]) == 0 and "12 speakers" in capsys.readouterr().out
    assert main(["cache", "clear", "whisper-tiny"]) == 2 and len(entries(cache)) == 12
    assert main(["cache", "clear"]) == 0
    assert [path for path in cache.root.rglob("*") if path.is_file()] == [mine]
