"""Formulas that pick elements by index or by mask."""

from opplugin.dtypes import BOOL, INT64, UINT64
from opplugin.l0.op_types import elementwise
from opplugin.runtime.lang import Pointer, Value, cast, select, shifted


@elementwise("MaskedFill", exact=True)
def masked_fill(x: Value, mask: bool, value: Value) -> Value:
    return select(mask, value, x)


@elementwise("GatherV2", exact=True, cost=2)
def gather(first: Pointer, index: Value, stride: int) -> Value:
    return shifted(first, cast(index, INT64) * stride)[0]


@elementwise("CheckIndex", result=BOOL)
def is_out_of_range(index: Value, size: int) -> bool:
    return cast(cast(index, INT64), UINT64) >= cast(size, UINT64)  # a negative index becomes huge
