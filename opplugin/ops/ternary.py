"""Operators of three operands, which broadcast together."""

from __future__ import annotations

from typing import Any

from opplugin.meta import ternary as meta
from opplugin.meta.intake import MISSING
from opplugin.meta.schema import Overloads, by_operand
from opplugin.ops.declare import Array, Operand, in_place, operator, public
from opplugin.ops.indexing import nonzero

__all__ = ["addcdiv", "addcdiv_", "addcmul", "addcmul_", "clamp", "clamp_", "lerp", "lerp_", "where"]

_CLAMP_APIS = Overloads(
    ("aclnnClamp", "aclnnClampTensor"),
    lambda _, *limits: "aclnnClamp" if meta.are_numbers(*limits) else "aclnnClampTensor",
)


@operator(meta.where, "aclnnSWhere", name="where")
def _where(condition: Array, input: Operand, other: Operand, *, out: Array | None = None) -> Array: ...


@public
def where(
    condition: Array, input: Operand = MISSING, other: Operand = MISSING, *, out: Array | None = None
) -> Any:
    """`input` where the bool `condition` is true, and `other` elsewhere.

    With only a condition, `nonzero(condition, as_tuple=True)`.
    """
    if input is MISSING and other is MISSING and out is None:
        return nonzero(condition, as_tuple=True)
    return _where(condition, input, other, out=out)


@operator(meta.clamp, _CLAMP_APIS)
def clamp(
    input: Array, min: Operand | None = None, max: Operand | None = None, *, out: Array | None = None
) -> Array:
    """`minimum(maximum(input, min), max)`. One of the limits may be left out."""


@operator(meta.lerp, by_operand(2, "aclnnLerp", "aclnnLerps"))
def lerp(input: Array, end: Array, weight: Operand, *, out: Array | None = None) -> Array:
    """`input + weight * (end - input)`, exact at weights 0 and 1."""


@operator(meta.addcmul, "aclnnAddcmul")
def addcmul(
    input: Array, tensor1: Array, tensor2: Array, *, value: Operand = 1, out: Array | None = None
) -> Array:
    """`input + value * tensor1 * tensor2`."""


@operator(meta.addcdiv, "aclnnAddcdiv")
def addcdiv(
    input: Array, tensor1: Array, tensor2: Array, *, value: Operand = 1, out: Array | None = None
) -> Array:
    """`input + value * tensor1 / tensor2`."""


clamp_ = in_place(clamp)
lerp_ = in_place(lerp)
addcmul_ = in_place(addcmul)
addcdiv_ = in_place(addcdiv)
