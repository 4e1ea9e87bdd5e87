"""Selection of the numeric precision for a device: bf16, int8 or fp32."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from hf_kg.nn.cpu.layers import INT8_ENABLED
from hf_kg.nn.cpu.packed_linear import Bf16Linear, Int8Linear, is_supported

# cuDNN attention is excluded: it compiles for each new batch shape, which costs far more time than it saves.
_GPU_ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def has_bf16(device: torch.device) -> bool:
    """Return whether ``device`` has native bf16 matmuls. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and is_supported(Bf16Linear)


def has_int8(device: torch.device) -> bool:
    """Return whether ``device`` is a CPU on which oneDNN's int8 matmuls are at least twice as fast as fp32."""
    return device.type == "cpu" and is_supported(Int8Linear)


@contextmanager
def use_compute_precision(device: torch.device, exact: bool, fused: bool = False) -> Iterator[None]:
    """Run models in bf16 if ``device`` supports it, and otherwise use int8 for an encoder's constant weights.

    Args:
        device: The model's device.
        exact: Whether to compute in fp32 regardless of the device.
        fused: Whether the encoder's layers can be fused. Only then is int8 faster than bf16, and preferred to it.
    """
    use_bf16 = not exact and has_bf16(device) and not (fused and has_int8(device))
    attention = sdpa_kernel(_GPU_ATTENTION_BACKENDS) if device.type == "cuda" else nullcontext()
    use_int8 = not exact and not use_bf16 and has_int8(device)
    with INT8_ENABLED.set(use_int8), torch.autocast(device.type, torch.bfloat16, enabled=use_bf16), attention:
        yield


def disable_cpu_autocast() -> torch.autocast:
    """Return a context for small matmuls of varying shape, where compiling a bf16 kernel costs more than it saves."""
    return torch.autocast("cpu", enabled=False)
