"""Matrix products. Their operands share one dtype; half types are summed in float32."""

from __future__ import annotations

from opplugin.meta import linalg as meta
from opplugin.meta.schema import Borrowed
from opplugin.ops.declare import Array, Operand, in_place, operator

__all__ = ["addmm", "addmm_", "baddbmm", "baddbmm_", "bmm", "linear", "matmul", "mm"]


@operator(meta.matmul, "aclnnMatmul")
def matmul(input: Array, other: Array, *, out: Array | None = None) -> Array:
    """`input @ other`: vectors, matrices, or batches of matrices, whose leading axes broadcast."""


@operator(meta.mm, "aclnnMm")
def mm(input: Array, mat2: Array, *, out: Array | None = None) -> Array:
    """The product of two matrices."""


@operator(meta.bmm, "aclnnBatchMatMul")
def bmm(input: Array, mat2: Array, *, out: Array | None = None) -> Array:
    """The products of two equally long batches of matrices."""


@operator(meta.addmm, "aclnnAddmm")
def addmm(
    input: Array, mat1: Array, mat2: Array, *, beta: Operand = 1, alpha: Operand = 1, out: Array | None = None
) -> Array:
    """`beta * input + alpha * mm(mat1, mat2)`. A term whose factor is 0 is left out, even if it is NaN."""


@operator(meta.baddbmm, "aclnnBaddbmm")
def baddbmm(
    input: Array,
    batch1: Array,
    batch2: Array,
    *,
    beta: Operand = 1,
    alpha: Operand = 1,
    out: Array | None = None,
) -> Array:
    """`addmm` for batches of matrices."""


@operator(meta.linear, Borrowed("aclnnAddmm"))
def linear(input: Array, weight: Array, bias: Array | None = None, *, out: Array | None = None) -> Array:
    """`input @ weight.T + bias`."""


addmm_, baddbmm_ = in_place(addmm), in_place(baddbmm)
