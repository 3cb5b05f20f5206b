"""Matrix products, by NumPy's `matmul`."""

from typing import Any

import numpy as np

from opplugin import dtypes
from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command, uses_command


def _product(x1: Array, x2: Array, transposes: tuple[bool, bool], out: Array | None) -> Any:
    x1, x2 = (x.mT if flag and x.ndim > 1 else x for x, flag in zip((x1, x2), transposes, strict=True))
    if x1.ndim > 2 and x2.ndim == 2 and x1.size and x1.flags.c_contiguous:  # one tall product is faster
        return (x1.reshape(-1, x1.shape[-1]) @ x2).reshape(*x1.shape[:-1], x2.shape[-1])
    fits = out is not None and (out.dtype, out.shape) == (x1.dtype, x1.shape[:-1] + x2.shape[-1:])
    return np.matmul(x1, x2, out=out if fits and x1.ndim == x2.ndim > 1 else None)


@command("MatMul")
def mat_mul(
    x1: Array,
    x2: Array,
    bias: Array | None = None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    out: Array,
) -> Any:
    product = _product(x1, x2, (transpose_x1, transpose_x2), out)
    if bias is not None:
        product += bias
    return product


@command("BatchMatMul")
def batch_mat_mul(x1: Array, x2: Array, *, adj_x1: bool = False, adj_x2: bool = False, out: Array) -> Any:
    return _product(x1, x2, (adj_x1, adj_x2), out)


uses_command("matmul", "BatchMatMul")
uses_command("mm", "MatMul")
uses_command("bmm", "BatchMatMul")
uses_command("linear", "MatMul", transpose_x2=True)


@legacy("addmm", "baddbmm")
def addmm(
    out: Array, input: Array, first: Array, second: Array, beta: Array | None, alpha: Array | None
) -> None:
    total = np.zeros(out.shape, dtypes.from_numpy(out.dtype).compute.numpy)
    if alpha is None or alpha != 0:
        run_command("MatMul" if out.ndim == 2 else "BatchMatMul", total, first, second)
        if alpha is not None:
            total *= alpha
    if beta is None or beta != 0:
        total += input if beta is None else input * beta
    np.copyto(out, total, casting="unsafe")
