"""Runs PyTorch programs on opplugin. `docs/pytorch.md` is the guide."""

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError("opplugin.torch needs PyTorch: pip install torch", name="torch") from _error

from opplugin.torch.formats import Format, get_npu_format, npu_format_cast
from opplugin.torch.install import install_npu
from opplugin.torch.mode import use

__all__ = ["Format", "get_npu_format", "install_npu", "npu_format_cast", "use"]
