"""Quicker stand-ins for a frozen model's layers. They compute the same functions."""

from types import MethodType

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depool_stats.hardware import linear


class FrozenLinear(nn.Module):
    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = layer.weight.detach().to(dtype)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs.to(self.weight.dtype), self.weight, self.bias)


class FrozenKeys(FrozenLinear):
    """Attention ignores whatever all keys share, so it is left out before they are rounded.

    That makes the rounding error of wav2vec2-base's last layer several times smaller.
    """

    def forward(self, inputs: Tensor) -> Tensor:
        return linear((inputs - inputs.mean(1, keepdim=True)).to(self.weight.dtype), self.weight)


class FrozenConvolution(nn.Module):
    """Keeps channels innermost, which spares a reordering before and after every layer."""

    def __init__(self, layer: nn.Conv1d, dtype: torch.dtype) -> None:
        super().__init__()
        weight = layer.weight.detach().to(dtype)  # reading it applies weight normalisation, once
        self.weight = weight[:, :, None].contiguous(memory_format=torch.channels_last)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)
        self.stride, self.padding, self.groups = layer.stride, int(layer.padding[0]), layer.groups

    def forward(self, inputs: Tensor) -> Tensor:
        image = inputs[:, :, None].to(self.weight.dtype, memory_format=torch.channels_last)
        stride, padding = (1, *self.stride), (0, self.padding)
        return F.conv2d(image, self.weight, self.bias, stride, padding, 1, self.groups)[:, :, 0]


class WaveformConvolution(nn.Module):
    """The first convolution, and the normalisation over time that follows it in some models.

    It works in float32, since rounding a waveform to 8 bits buries its quiet bands. Each channel
    is linear in a frame's few samples, so its mean and variance over time follow from theirs, and
    the normalisation folds into the filters without a pass over the model's largest tensor.
    """

    def __init__(self, layer: nn.Conv1d, norm: nn.GroupNorm | None, dtype: torch.dtype) -> None:
        super().__init__()
        self.layer, self.norm, self.dtype = layer, norm, dtype

    def forward(self, waveforms: Tensor) -> Tensor:
        frames = waveforms[:, 0].unfold(1, self.layer.kernel_size[0], self.layer.stride[0])
        filters, bias = self.layer.weight[:, 0], self.layer.bias
        out = frames.new_empty(*frames.shape[:2], len(filters), dtype=self.dtype)
        with torch.autocast(waveforms.device.type, enabled=False):
            for clip, clip_out in zip(frames, out, strict=True):
                if self.norm is not None:
                    clip = clip - clip.mean(0)
                    exact = self.layer.weight[:, 0].double()
                    covariance = clip.double().T @ clip.double() / len(clip)
                    variance = (exact @ covariance * exact).sum(1)
                    gain = self.norm.weight * (variance + self.norm.eps).rsqrt()
                    filters, bias = (gain[:, None] * exact).float(), self.norm.bias
                clip_out.copy_(linear(clip.contiguous(), filters, bias))
        return out.mT


def _wavlm_attention(
    attention: nn.Module, states: Tensor, mask: None, position_bias: Tensor
) -> tuple[Tensor, None]:
    """WavLM's own version bypasses its linear layers and keeps every attention weight."""
    layers = dict(attention.named_children())
    query, key, value = (
        layers[name](states).unflatten(2, (attention.num_heads, -1)).transpose(1, 2)
        for name in ("q_proj", "k_proj", "v_proj")
    )
    bias = position_bias.unflatten(0, (len(states), -1)).to(query.dtype)
    attended = F.scaled_dot_product_attention(query, key, value, bias)
    return layers["out_proj"](attended.transpose(1, 2).flatten(2)), None


def speed_up(model: nn.Module, dtype: torch.dtype) -> None:
    """Swap the layers in place. Products use `dtype`; the residual stream stays in float32."""
    modules = dict(model.named_modules())
    if first := modules.get("feature_extractor.conv_layers.0"):
        norm = first.layer_norm if isinstance(first.layer_norm, nn.GroupNorm) else None
        assert isinstance(first.conv, nn.Conv1d)
        first.conv = WaveformConvolution(first.conv, norm, dtype)
        if norm is not None:
            first.layer_norm = nn.Identity()
        modules["feature_projection"].get_submodule("dropout").register_forward_hook(
            lambda _module, _inputs, output: output.float()
        )
    for module in modules.values():
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                kind = FrozenKeys if name == "k_proj" else FrozenLinear
                setattr(module, name, kind(child, dtype))
            elif isinstance(child, nn.Conv1d):
                setattr(module, name, FrozenConvolution(child, dtype))
        if hasattr(module, "torch_multi_head_self_attention"):
            vars(module)["torch_multi_head_self_attention"] = MethodType(_wavlm_attention, module)
