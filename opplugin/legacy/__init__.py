"""The legacy tier: the `OpCommand` builder over NumPy kernels. It needs no numba."""

from opplugin.legacy.op_command import OpCommand

__all__ = ["OpCommand"]
