import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from analyses.plain_features import PlainEncoder
from depool_stats import InputError
from depool_stats.corpora.corpus import clip_count
from depool_stats.errors import OperationError
from depool_stats.features.checkpoints import download, find_backbone
from depool_stats.features.encoder import Encoder
from depool_stats.features.extraction import cut_clips
from depool_stats.features.logmel import LogMel
from depool_stats.hardware import repeatable_arithmetic
from tests.features.tiny import FAMILIES, save_tiny

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


def sounds(count, samples):
    rng = np.random.default_rng(samples)
    tones = np.sin(np.arange(samples) * rng.uniform(0.03, 0.5, (count, 1)))
    return (0.2 * tones + rng.normal(0.02, 0.03, (count, samples))).astype(np.float32)


@each_device
@pytest.mark.parametrize("family", FAMILIES)
def test_features_equal_a_plain_transformers_call(family, device, tmp_path):
    folder = save_tiny(family, tmp_path)
    plain = PlainEncoder(folder)
    exact, rounded = (Encoder(folder, device, each) for each in (torch.float32, torch.bfloat16))
    for clips in (sounds(5, 48_000), sounds(1, 8_001), sounds(2, 48_000)):
        expected = torch.cat([plain(clip[None]) for clip in clips])
        assert expected.shape[1:] == find_backbone(str(folder)).shape
        with repeatable_arithmetic():
            assert_close(exact(clips), expected, rtol=1e-3, atol=1e-4)
            assert (rounded(clips) - expected).norm() < 0.03 * expected.norm()


def test_a_published_checkpoint_equals_a_plain_transformers_call():
    backbone = find_backbone("whisper-tiny")
    try:
        folder = backbone.folder or download(backbone).folder
    except OperationError as error:
        pytest.skip(str(error))
    clips = sounds(2, 48_000)
    expected = PlainEncoder(folder)(clips)
    assert_close(Encoder(folder, "cpu", torch.float32)(clips), expected, rtol=1e-3, atol=1e-3)


def test_sharded_and_pytorch_checkpoints_give_the_same_features(tmp_path):
    whole = save_tiny("hubert-large", tmp_path / "whole")
    sharded = save_tiny("hubert-large", tmp_path / "sharded", max_shard_size="20KB")
    older = save_tiny("hubert-large", tmp_path / "older")
    torch.save(load_file(older / "model.safetensors"), older / "pytorch_model.bin")
    (older / "model.safetensors").unlink()
    expected, *others = (
        Encoder(find_backbone(str(folder)).folder, "cpu", torch.float32)(sounds(1, 9000))
        for folder in (whole, sharded, older)
    )
    assert all(torch.equal(expected, other) for other in others)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_checkpoint_runs_no_code_of_its_own(tmp_path):
    folder = save_tiny("wav2vec2-base", tmp_path / "model")
    (folder / "model.safetensors").unlink()
    torch.save({"weight": Trap(tmp_path / "sprung")}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="cannot be loaded"):
        Encoder(folder, "cpu", torch.float32)
    assert not (tmp_path / "sprung").exists()


def test_missing_weights_are_an_error(tmp_path):
    path = save_tiny("wavlm-base", tmp_path) / "model.safetensors"
    weights = {name: each for name, each in load_file(path).items() if "layers.1.final" not in name}
    save_file(weights, path, {"format": "pt"})
    with pytest.raises(InputError, match="lacks 2 weights"):
        Encoder(tmp_path, "cpu", torch.float32)


def test_logmel_equals_the_spectrogram_of_transformers():
    clip = sounds(1, 20_000)
    filters = mel_filter_bank(201, 64, 0, 8000, 16_000)
    power = spectrogram(clip[0], window_function(400), 400, 160, power=2, mel_filters=filters)
    level = (np.log10(power) + 4) / 4
    expected = [level, abs(level - level.mean(1, keepdims=True)), abs(np.diff(level))]
    assert LogMel()(clip)[0].numpy() == pytest.approx(
        np.array([each.mean(1) for each in expected]), abs=1e-4
    )


@pytest.mark.parametrize(
    ("samples", "count", "length"),
    [(8000, 1, 8000), (48_000, 1, 48_000), (71_999, 1, 48_000), (72_000, 2, 48_000)],
)
def test_clips_last_three_seconds_and_are_never_padded(samples, count, length):
    clips = cut_clips(np.arange(samples))
    assert clips.shape == (count, length) and clip_count(samples / 16_000) == count
    assert clips[:, 0].tolist() == [24_000 * at for at in range(count)]
