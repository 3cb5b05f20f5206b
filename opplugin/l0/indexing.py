"""Formulas that pick elements by index or by mask."""

from opplugin.dtypes import BOOL, FLOAT64, INT64, UINT64
from opplugin.l0 import vmath
from opplugin.l0.op_types import OpType, elementwise
from opplugin.meta.indexing import NORM_EPSILON
from opplugin.runtime.lang import Pointer, Value, address, cast, is_complex, select, shifted


@elementwise("MaskedFill", exact=True)
def masked_fill(x: Value, mask: bool, value: Value) -> Value:
    return select(mask, value, x)


def _place(first: Pointer, index: Value, stride: int) -> Pointer:
    return shifted(first, cast(index, INT64) * stride)


def _address_of(first: Pointer, index: Value, stride: int) -> int:
    return address(_place(first, index, stride))


@elementwise("GatherV2", exact=True, cost=2, locate=_address_of)
def gather(first: Pointer, index: Value, stride: int) -> Value:
    return _place(first, index, stride)[0]


@elementwise("CheckIndex", result=BOOL)
def is_out_of_range(index: Value, size: int) -> bool:
    return cast(cast(index, INT64), UINT64) >= cast(size, UINT64)  # a negative index becomes huge


@elementwise("WrapIndex", result=INT64)
def from_end(index: Value, size: int) -> int:
    """A negative index counts from the end."""
    return cast(index, INT64) + select(index < 0, size, 0)


@elementwise("NotEqual", result=BOOL)
def is_nonzero(x: Value) -> bool:
    return cast(x, BOOL)


@elementwise("UnravelIndex", result=INT64)
def whole_blocks(position: Value, inverse_size: float) -> int:
    """`position // size` below 2**50, without a division. The half keeps it clear of rounding."""
    return cast((cast(position, FLOAT64) + 0.5) * inverse_size, INT64)


@elementwise("Assign", exact=True)
def second(_: Value, y: Value) -> Value:
    return y


@elementwise("LpNorm", result=FLOAT64)
def magnitude(x: Value) -> Value:
    if is_complex(x):
        return abs(x)
    return abs(cast(x, FLOAT64))


@elementwise("LpNorm", cost=12)
def norm_term(x: float, order: float) -> float:
    return select(order == 0, cast(x != 0, x), vmath.pow(x, order))


@elementwise("Renorm", cost=12)
def renorm_factor(total: float, exponent: float, max_norm: float) -> float:
    norm = vmath.pow(total, exponent)
    return select(norm > max_norm, max_norm / (norm + NORM_EPSILON), 1.0)


scatter_elements = OpType("ScatterElements")
scatter_add = OpType("ScatterAdd")
index_add = OpType("InplaceIndexAdd")
index_put = OpType("IndexPutV2")
masked_select = OpType("MaskedSelectV3")
nonzero = OpType("NonZero")
