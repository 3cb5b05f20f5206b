"""Formulas of two operands."""

from opplugin.l0 import vmath
from opplugin.l0.op_types import Elementwise, elementwise
from opplugin.runtime.lang import Value, select


@elementwise("Minimum", exact=True)
def minimum(x: Value, y: Value) -> Value:
    return select(x != x, x, min(x, y))  # `min` gives y when either is NaN


logaddexp2 = Elementwise("LogAddExp", cost=8, formula=vmath.logaddexp2)
