"""Formulas of two operands."""

import math

from opplugin.l0 import vmath
from opplugin.l0.op_types import Elementwise, elementwise
from opplugin.runtime.lang import Value, is_float, select


@elementwise("Minimum", exact=True)
def minimum(x: Value, y: Value) -> Value:
    if is_float(x):
        return select(x != x, math.nan, min(x, y))  # `min` gives y when either is NaN
    return min(x, y)


logaddexp2 = Elementwise("LogAddExp", cost=8, formula=vmath.logaddexp2)
