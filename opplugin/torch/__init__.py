"""Runs PyTorch programs on opplugin. `docs/pytorch.md` is the guide."""

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError(
        "opplugin.torch needs PyTorch: pip install 'opplugin[torch]'", name="torch"
    ) from _error

from opplugin.torch.mode import use

__all__ = ["use"]
