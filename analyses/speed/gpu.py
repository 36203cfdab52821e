"""Check and time the CUDA path. It needs no Ray and downloads nothing.

python -m analyses.speed.gpu [--device cpu --shapes short]    # cpu tries the script itself
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from torch.testing import assert_close

from analyses.speed.shapes import SHAPES, Shape
from analyses.speed.training import SEEDS, plain_epoch_seconds
from depool_stats.features.tensors import SpeakerFeatures
from depool_stats.hardware import has_bfloat16, repeatable_arithmetic
from depool_stats.models.specification import POOLINGS, Architecture, Recipe
from depool_stats.splits import split_for_seed
from depool_stats.training.loop import Stack


def stack_of(shape: Shape, dtype: torch.dtype, device: str, seeds: int, held_on: str) -> Stack:
    generator = torch.Generator().manual_seed(0)
    clips = (
        torch.randn(n, shape.layers, shape.width, generator=generator) for n in shape.lengths()
    )
    return Stack(
        [SpeakerFeatures.from_clips(each, dtype).to(held_on) for each in clips],
        shape.labels,
        {seed: split_for_seed(shape.labels, seed) for seed in range(seeds)},
        [Architecture(name=name, pooling=name) for name in POOLINGS],
        Recipe(),
        device,
    )


def check_training(device: str) -> None:
    """Against the CPU, whose arithmetic the tests hold to `torch.nn`; dropout is on."""
    shape = Shape(27, 14, 3, 40)
    expected = stack_of(shape, torch.float64, "cpu", 3, "cpu").epoch()
    for held_on in (device, "cpu"):
        found = stack_of(shape, torch.float64, device, 3, held_on).epoch()
        assert_close(found, expected, rtol=1e-6, atol=1e-8, equal_nan=True)
    first, second = (stack_of(shape, torch.float32, device, 3, device).epoch() for _ in range(2))
    same = (first["train_loss"] == second["train_loss"]).all()
    print(f"Training matches the CPU's, and {'repeats' if same else 'does NOT repeat'} exactly.")


def time_training(name: str, device: str) -> None:
    dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
    stack = stack_of(SHAPES[name], dtype, device, SEEDS, device)
    stack.epoch()
    began = time.perf_counter()
    for _ in range(3):
        stack.epoch()  # it ends by copying to the host, which waits for the GPU
    ours = (time.perf_counter() - began) / 3
    plain = SEEDS * plain_epoch_seconds(SHAPES[name], device)
    print(
        f"| training, {name} | {plain:.2f} s an epoch | {ours:.2f} s | {plain / ours:.1f}× | 20× |"
    )


def check_and_time_extraction(device: str) -> None:
    from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2Model

    from analyses.plain_features import PlainEncoder
    from analyses.speed.extraction import compare
    from depool_stats.features.encoder import Encoder

    with tempfile.TemporaryDirectory() as name:
        Wav2Vec2Model(Wav2Vec2Config()).save_pretrained(folder := Path(name))
        Wav2Vec2FeatureExtractor().save_pretrained(folder)
        clips = torch.randn(2, 48_000).numpy()
        found = Encoder(folder, device, torch.float32)(clips)
        assert_close(found, PlainEncoder(folder)(clips), rtol=1e-3, atol=1e-3)
        print("Features match transformers on the CPU.")
        count = 512 if device == "cuda" else 8
        print(*compare("wav2vec2-base with random weights", folder, device, count), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--shapes", nargs="*", default=list(SHAPES))
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU.")
    with repeatable_arithmetic():
        check_training(options.device)
        for shape_name in options.shapes:
            time_training(shape_name, options.device)
        check_and_time_extraction(options.device)
