"""Formulas of three operands."""

from opplugin.l0.binary import multiply_add
from opplugin.l0.division import divide
from opplugin.l0.op_types import elementwise
from opplugin.runtime.lang import Value, select


@elementwise("SelectV2", exact=True)
def where(condition: bool, x: Value, y: Value) -> Value:
    return select(condition, x, y)


@elementwise("Lerp")
def lerp(start: Value, end: Value, weight: Value) -> Value:
    """Measured from the nearer end, which makes both ends exact."""
    step, base = select(abs(weight) < 0.5, (weight, start), (weight - 1.0, end))
    return multiply_add(step, end - start, base)


@elementwise("Addcmul")
def addcmul(x: Value, first: Value, second: Value, value: Value) -> Value:
    return multiply_add(value * first, second, x)


@elementwise("Addcdiv", cost=2)
def addcdiv(x: Value, first: Value, second: Value, value: Value) -> Value:
    return x + divide(value * first, second)
