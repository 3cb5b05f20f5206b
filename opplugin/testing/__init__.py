"""Our compatibility matrix, for anyone's operator. It needs neither PyTorch nor pytest."""

from opplugin.testing.check import check_op
from opplugin.testing.draw import Draw

__all__ = ["Draw", "check_op"]
