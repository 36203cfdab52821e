"""What this machine can do, and the quickest way to multiply matrices on it."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)


def has_bfloat16(device: str) -> bool:
    """Whether the device has bfloat16 instructions; emulating them is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return _HAS_ONEDNN and torch.cpu._is_avx512_bf16_supported()


def describe_hardware() -> dict[str, Any]:
    gpus = [torch.cuda.get_device_properties(at) for at in range(torch.cuda.device_count())]
    processor = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return {
        "cpu": processor.get("cpu_name") or platform.machine(),
        "cores": os.cpu_count() or 1,
        "gpus": [gpu.name for gpu in gpus],
        "gpu_bytes": min((gpu.total_memory for gpu in gpus), default=0),
        "bfloat16": {"cpu": has_bfloat16("cpu"), "cuda": bool(gpus) and has_bfloat16("cuda")},
    }


def prefers_onednn(inputs: Tensor) -> bool:
    """PyTorch sends float32 products to MKL, which is half as fast as oneDNN on AMD cores."""
    return _HAS_ONEDNN and inputs.is_cpu and inputs.dtype == torch.float32


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` without gradients."""
    if prefers_onednn(inputs):
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return F.linear(inputs, weight, bias)


def multiply_into(out: Tensor, left: Tensor, right: Tensor) -> None:
    """`out[:] = left @ right` for matrices, without gradients."""
    if prefers_onednn(left) or out.dtype != left.dtype:
        out.copy_(linear(left, right.T))
    else:
        torch.mm(left, right, out=out)


@contextmanager
def repeatable_arithmetic() -> Iterator[None]:
    """One thread and true float32, so that results do not depend on the number of cores."""
    threads, tf32 = torch.get_num_threads(), torch.backends.cudnn.allow_tf32
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = False
    torch.set_flush_denormal(True)  # vanishing gradients would otherwise crawl
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.backends.cudnn.allow_tf32 = tf32
        torch.set_num_threads(threads)
