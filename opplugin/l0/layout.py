"""Ops that move elements without changing them. They move bits, so every dtype is on AICore."""

from opplugin.dtypes import ALL
from opplugin.l0.op_types import OpType, elementwise
from opplugin.runtime.lang import Value, cast, select

concat = OpType("ConcatD", ALL)
pack = OpType("Pack", ALL)
reverse = OpType("ReverseV2", ALL)
roll = OpType("Roll", ALL)


@elementwise("Tril", aicore=ALL, exact=True)
def tril(x: Value, above_diagonal: Value) -> Value:
    return select(above_diagonal <= 0, x, cast(0, x))


@elementwise("Triu", aicore=ALL, exact=True)
def triu(x: Value, above_diagonal: Value) -> Value:
    return select(above_diagonal >= 0, x, cast(0, x))
