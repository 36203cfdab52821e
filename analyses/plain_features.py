"""Features from an unmodified transformers model: the tests' oracle, the benchmark's baseline."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoFeatureExtractor, AutoModel


class PlainEncoder:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.prepare = AutoFeatureExtractor.from_pretrained(folder)
        model = AutoModel.from_pretrained(folder, dtype=torch.float32).eval().to(device)
        self.is_whisper = model.config.model_type == "whisper"
        self.model = model.encoder if self.is_whisper else model
        if self.is_whisper:
            self.positions = self.model.embed_positions.weight.detach()

    @torch.inference_mode()
    def __call__(self, clips: np.ndarray) -> torch.Tensor:
        options = {}
        if self.is_whisper:  # a model whose longest input is this clip
            frames = self.model.config.max_source_positions = clips.shape[1] // 320
            self.model.embed_positions = torch.nn.Embedding.from_pretrained(self.positions[:frames])
            options = {"max_length": frames * 320}
        inputs = self.prepare(list(clips), sampling_rate=16_000, return_tensors="pt", **options)
        inputs = inputs[self.prepare.model_input_names[0]].to(self.model.device)
        output = self.model(inputs, output_hidden_states=True)
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        return torch.stack([state.mean(dim=1) for state in states], dim=1).cpu()
