"""Ops that make arrays."""

from opplugin.dtypes import ALL
from opplugin.l0.op_types import OpType, elementwise
from opplugin.runtime.lang import Value, cast

tensor_move = OpType("TensorMove", ALL)
pad = OpType("PadV3", ALL)


@elementwise("Range")
def nth_term(start: Value, step: Value, n: Value) -> Value:
    return start + step * cast(n, step)
