"""Operators of two operands, which broadcast and promote together."""

from __future__ import annotations

from opplugin.dtypes import FLOATS
from opplugin.meta import binary as meta
from opplugin.meta.pointwise import pointwise
from opplugin.ops.declare import Array, Operand, operator

__all__ = ["logaddexp2", "minimum"]


@operator(meta.extreme(smallest=True), "aclnnMinimum")
def minimum(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """The smaller of each pair of elements; NaN if either is NaN."""


@operator(pointwise(accepted=FLOATS), "aclnnLogAddExp2")
def logaddexp2(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`log2(2**input + 2**other)`, without overflow."""
