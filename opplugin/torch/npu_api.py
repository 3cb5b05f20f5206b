"""What programs find as `torch.npu`. There is one device, and its work is done when a call returns."""

import contextlib
import functools
import types
from typing import Any

import torch

from opplugin import settings


def _check(device: Any) -> None:
    index = device if device is None or isinstance(device, int) else torch.device(device).index
    if index is not None and index > 0:
        raise RuntimeError(f"opplugin has one npu device, so there is no npu:{index}")


def is_available() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def _is_in_bad_fork() -> bool:
    return False


def device(device: Any) -> contextlib.AbstractContextManager[None]:
    _check(device)
    return contextlib.nullcontext()


def set_device(device: Any) -> None:
    _check(device)


def synchronize(device: Any = None) -> None:
    _check(device)


def empty_cache() -> None:
    """The device's memory is the host's, and none is held back."""


def get_device_name(device: Any = None) -> str:
    return f"opplugin ({settings.current().soc})"


def set_compile_mode(jit_compile: bool = False) -> None:
    settings.configure(jit_compile=jit_compile)


def manual_seed(seed: int) -> None:
    """The device draws from the CPU's generator, so that a seed gives the numbers that it gives there."""
    torch.default_generator.manual_seed(seed)


def get_rng_state(device: Any = None) -> Any:
    return torch.get_rng_state()


def set_rng_state(new_state: Any, device: Any = None) -> None:
    torch.set_rng_state(new_state)


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16]


is_initialized = is_bf16_supported = is_available
manual_seed_all = manual_seed
amp = types.SimpleNamespace(
    autocast=functools.partial(torch.autocast, "npu"),
    GradScaler=functools.partial(torch.amp.GradScaler, "npu"),
)


def __getattr__(name: str) -> Any:
    raise AttributeError(f"torch.npu.{name} is not part of opplugin's npu device")
