"""Adds the "npu" device to PyTorch, and covers the gaps in its support for devices written in Python."""

import functools
import importlib.machinery
import importlib.util
import sys
import threading
import types
from typing import Any, NoReturn

import torch
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from opplugin import loading
from opplugin.torch import autocast, device, formats, memory, npu_api

TESTED_TORCH = "2.13"

_libraries: list[Any] = []
"""Torch forgets a library's kernels when it is freed."""
_interrupted = threading.local()


class _Guard(torch._C._acc.DeviceGuard):  # type: ignore[misc]
    def type_(self) -> Any:
        """Torch calls this even while a backward hook's exception is pending, and aborts if it raises."""
        try:
            _surface_pending_error()
        except SystemError as error:
            _interrupted.error = error.__cause__
        return torch._C._autograd.DeviceType.PrivateUse1


_surface_pending_error = functools.partial(int)
"""Python checks for a pending exception after it calls an object like this, and raises SystemError."""


class _Engine:
    """Runs backward on the calling thread: the device's worker thread can abort the process at exit."""

    def __init__(self, engine: Any) -> None:
        self._engine = engine

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def run_backward(self, *args: Any, **kwargs: Any) -> Any:
        try:
            with torch.autograd.set_multithreading_enabled(False):
                return self._engine.run_backward(*args, **kwargs)
        except Exception:
            if (error := vars(_interrupted).pop("error", None)) is None:
                raise
        raise error


def _is_npu(place: Any) -> bool:
    return place is not None and torch.device(place).type == "npu"


def _new_storage(cls: type, *args: Any, **kwargs: Any) -> Any:
    """The device has no allocator, so `deepcopy` and `torch.load` would crash the process."""
    if _is_npu(kwargs.get("device")):
        return memory.npu_storage(torch._C.StorageBase.__new__(cls, *args))
    return torch._C.StorageBase.__new__(cls, *args, **kwargs)


class _AnyGenerator(type(torch._C.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, torch._C.Generator)


class Generator(torch._C.Generator, metaclass=_AnyGenerator):  # type: ignore[misc]
    """The device's kernels draw from a CPU generator."""

    def __new__(cls, device: Any = "cpu") -> Any:
        return torch._C.Generator("cpu" if _is_npu(device) else device)


def _missing_operator(name: str, *args: Any, **kwargs: Any) -> NoReturn:
    raise NotImplementedError(f"torch_npu.{name} is not part of opplugin's stand-in for torch_npu")


def _missing_attribute(name: str) -> Any:
    """Libraries import torch_npu's own operators whenever the device exists, so only a call fails."""
    if name.startswith("npu_"):
        return functools.partial(_missing_operator, name)
    raise AttributeError(f"torch_npu.{name} is not part of opplugin's stand-in for torch_npu")


def _stand_in() -> types.ModuleType:
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("torch_npu", None))
    vars(module).update(
        __version__=torch.__version__.partition("+")[0],
        __getattr__=_missing_attribute,
        npu=npu_api,
        Format=formats.Format,
        npu_format_cast=formats.npu_format_cast,
        get_npu_format=formats.get_npu_format,
    )
    return module


def obstacle() -> str | None:
    """Why the device cannot be added to this process."""
    if _libraries:
        return None
    if not torch.__version__.startswith(f"{TESTED_TORCH}."):
        return f"its private APIs are tested with torch {TESTED_TORCH}, not with torch {torch.__version__}"
    if "torch_npu" in sys.modules or importlib.util.find_spec("torch_npu") is not None:
        return "the real torch_npu is installed, and owns the device"
    if (taken := torch._C._get_privateuse1_backend_name()) != "privateuseone":
        return f"PyTorch has room for one added device, and {taken!r} has taken it"
    return None


def install_npu() -> None:
    """Add the device "npu", on host memory, and a small `torch_npu` module, until the process ends."""
    with loading.lock:
        if (reason := obstacle()) is not None:
            raise RuntimeError(f"install_npu(): cannot add the npu device: {reason}")
        if _libraries:
            return
        _setup_privateuseone_for_python_backend("npu", backend_module=npu_api, device_guard=_Guard())
        _libraries.extend(torch.library.Library(namespace, "IMPL") for namespace in ("aten", "_"))
        device.register_kernels(*_libraries)
        autocast.register_kernels(*_libraries)
        torch.UntypedStorage.__new__ = staticmethod(_new_storage)
        torch.Generator = Generator
        torch.autograd.Variable._execution_engine = _Engine(torch.autograd.Variable._execution_engine)
        sys.modules.update({"torch_npu": _stand_in(), "torch_npu.npu": npu_api})
