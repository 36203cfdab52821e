"""Extraction on one core, against float32 transformers at its best batch size.

python -m analyses.speed.extraction
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from analyses.plain_features import PlainEncoder
from depool_stats.features.checkpoints import download, find_backbone
from depool_stats.features.encoder import Encoder
from depool_stats.hardware import repeatable_arithmetic

TARGETS = {"bfloat16": 3, "float32": 1.5}


def clip_seconds(encode: Callable[[np.ndarray], object], clips: np.ndarray, batch: int) -> float:
    encode(clips[:batch])
    began = time.perf_counter()
    for at in range(0, len(clips), batch):
        encode(clips[at : at + batch])
    return (time.perf_counter() - began) / len(clips)


def compare(name: str, folder: Path, device: str, count: int) -> Iterator[str]:
    clips = np.random.default_rng(0).normal(0, 0.1, (count, 48_000)).astype(np.float32)
    with repeatable_arithmetic():
        baseline = PlainEncoder(folder, device)
        plain = min(clip_seconds(baseline, clips, count // parts) for parts in (2, 8))
        for precision, target in TARGETS.items():
            encoder = Encoder(folder, device, getattr(torch, precision))
            ours = clip_seconds(encoder, clips, count // 2)
            yield (
                f"| extraction, {name}, {precision} | {1000 * plain:.1f} ms a clip "
                f"| {1000 * ours:.1f} ms | {plain / ours:.1f}× | {target:g}× |"
            )


def rows() -> Iterator[str]:
    for name, count in (("wav2vec2-base", 16), ("whisper-tiny", 64)):
        backbone = find_backbone(name)
        yield from compare(name, backbone.folder or download(backbone).folder, "cpu", count)


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)
