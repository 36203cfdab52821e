"""A frozen transformers model that turns clips into time-averaged hidden states."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from depool_stats.corpora.corpus import SAMPLE_RATE
from depool_stats.errors import InputError
from depool_stats.features.fast_layers import speed_up

CPU_BATCH_CLIPS = 4  # more falls out of the processor's cache
WHISPER_CPU_BATCH_CLIPS = 16  # it has no convolutions over the waveform
GPU_BATCH_CLIPS = 128
GPU_BYTES_PER_CLIP = 150e6  # the first convolution's output and its working copies
WHISPER_FRAME_SAMPLES = 320


def load_pretrained(folder: Path) -> tuple[Any, Any]:
    """The checkpoint's waveform preparation and its model, with no code from the checkpoint."""
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # or a thread calls a conversion service
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely = {"local_files_only": True, "trust_remote_code": False}
    try:
        prepare = transformers.AutoFeatureExtractor.from_pretrained(folder, **safely)
        model, report = transformers.AutoModel.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, weights_only=True, **safely
        )
    except MemoryError:
        raise
    except Exception as error:  # each file format has error types of its own
        raise InputError(f"The checkpoint cannot be loaded: {error}") from error
    unused = ("masked_spec_embed", "decoder.")
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
        raise InputError(
            f"The checkpoint lacks {len(missing)} weights, such as {missing[0]}, "
            "so its features would be random. Download or save it again."
        )
    return prepare, model.eval().requires_grad_(False)


class Encoder:
    def __init__(self, folder: Path, device: str, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self.prepare, model = load_pretrained(folder)
        self.is_whisper = model.config.model_type == "whisper"
        if self.is_whisper:
            self.model = model.encoder.to(device)
            self.positions = self.model.embed_positions.weight
        else:
            self.model = model.to(device)
            self.model.adapter = None  # it follows the hidden states
        speed_up(self.model, dtype)
        self.pooled: list[Tensor] = []
        # A layer's input is the previous hidden state. Pooling it at once frees the frames.
        for layer in model.encoder.layers:
            layer.register_forward_pre_hook(lambda _layer, inputs: self._pool(inputs[0]))
        self.batch_clips = WHISPER_CPU_BATCH_CLIPS if self.is_whisper else CPU_BATCH_CLIPS
        if device == "cuda":
            room = max(int(torch.cuda.mem_get_info()[0] / 2 / GPU_BYTES_PER_CLIP), 1)
            self.batch_clips = min(2 ** (room.bit_length() - 1), GPU_BATCH_CLIPS)

    def __call__(self, clips: np.ndarray) -> Tensor:
        """`[clips, samples]`, all of one length, to `[clips, layers, width]` in float32."""
        while True:
            try:
                starts = range(0, len(clips), self.batch_clips)
                pooled = [self._encode(clips[at : at + self.batch_clips]) for at in starts]
                return torch.cat(pooled).cpu()
            except torch.OutOfMemoryError:
                if self.batch_clips == 1:
                    raise
                self.batch_clips //= 2

    def _pool(self, frames: Tensor) -> None:
        self.pooled.append(frames.mean(1, dtype=torch.float32))

    @torch.inference_mode()
    def _encode(self, clips: np.ndarray) -> Tensor:
        inputs = self._whisper_inputs(clips) if self.is_whisper else self._waveform_inputs(clips)
        self.pooled = []
        with torch.autocast(self.device, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            self._pool(self.model(inputs.to(self.device)).last_hidden_state)
        return torch.stack(self.pooled, 1)

    def _waveform_inputs(self, clips: np.ndarray) -> Tensor:
        prepared = self.prepare(list(clips), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        return prepared.input_values

    def _whisper_inputs(self, clips: np.ndarray) -> Tensor:
        """Cut the positional embeddings to the clip, instead of padding the clip to 30 s."""
        frames = clips.shape[1] // WHISPER_FRAME_SAMPLES
        self.model.config.max_source_positions = frames
        self.model.embed_positions = nn.Embedding.from_pretrained(self.positions[:frames])
        return self.prepare(
            list(clips),
            sampling_rate=SAMPLE_RATE,
            max_length=frames * WHISPER_FRAME_SAMPLES,
            return_tensors="pt",
            device=self.device,
        ).input_features
