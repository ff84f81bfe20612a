"""Where torch computes, and in what precision."""

import torch

from tickmood.core.errors import TickmoodError


def pick_device(name: str = "auto") -> torch.device:
    """The device called `name`; "auto" is CUDA when present and otherwise the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        raise TickmoodError(f'"{name}" is not a device; use auto, cpu, cuda or cuda:N.') from None
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise TickmoodError(f"torch sees no device {name} on this machine; use auto or cpu.")
    return device


def reduced_dtype(device: torch.device, cpu_bf16: bool = False) -> torch.dtype | None:
    """The type for mixed precision on `device`, or None for plain float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16
    # Without the instructions bfloat16 is emulated, and several times slower than float32.
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if cpu_bf16 and native else None


def mixed_precision(device: torch.device, cpu_bf16: bool = False) -> torch.autocast:
    dtype = reduced_dtype(device, cpu_bf16)
    return torch.autocast(device.type, dtype, enabled=dtype is not None)
