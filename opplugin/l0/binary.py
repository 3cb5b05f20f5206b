"""Formulas of two operands. Divisions and powers have modules of their own."""

import cmath
import math

from opplugin.dtypes import BOOL, COMPLEX128
from opplugin.l0 import complex_math, vmath
from opplugin.l0.op_types import Elementwise, elementwise
from opplugin.runtime.lang import Value, cast, fma, is_bool, is_complex, is_float, select

_COMPLEX_NAN = complex(math.nan, math.nan)


@elementwise("Add")
def add(x: Value, y: Value) -> Value:
    if is_bool(x):
        return x | y
    return x + y


@elementwise("Mul")
def mul(x: Value, y: Value) -> Value:
    if is_bool(x):
        return x & y
    return x * y


_plus, _times = add.formula, mul.formula


@elementwise("Sub")
def sub(x: Value, y: Value) -> Value:
    return x - y


def multiply_add(x: Value, y: Value, z: Value) -> Value:
    """`x * y + z` in any dtype."""
    if is_float(x):
        return fma(x, y, z)
    return _plus(_times(x, y), z)


@elementwise("Axpy")
def add_scaled(x: Value, y: Value, alpha: Value) -> Value:
    return multiply_add(alpha, y, x)


@elementwise("Axpy")
def sub_scaled(x: Value, y: Value, alpha: Value) -> Value:
    return multiply_add(-alpha, y, x)


@elementwise("Minimum", exact=True)
def minimum(x: Value, y: Value) -> Value:
    if is_float(x):
        return select(x != x, math.nan, min(x, y))  # `min` gives y when either is NaN
    return min(x, y)


@elementwise("Maximum", exact=True)
def maximum(x: Value, y: Value) -> Value:
    if is_float(x):
        return select(x != x, math.nan, max(x, y))
    return max(x, y)


@elementwise("Fmin", exact=True)
def fmin(x: Value, y: Value) -> Value:
    return select(y != y, x, min(x, y))


@elementwise("Fmax", exact=True)
def fmax(x: Value, y: Value) -> Value:
    return select(y != y, x, max(x, y))


atan2 = Elementwise("Atan2", cost=8, formula=vmath.atan2)
hypot = Elementwise("Hypot", cost=4, formula=vmath.hypot)
logaddexp2 = Elementwise("LogAddExp", cost=8, formula=vmath.logaddexp2)


@elementwise("LogAddExp", cost=8)
def logaddexp(x: Value, y: Value) -> Value:
    if is_complex(x):
        return _complex_logaddexp(cast(x, COMPLEX128), cast(y, COMPLEX128))
    return vmath.logaddexp(x, y)


def _complex_logaddexp(x: Value, y: Value) -> Value:
    smaller, larger = select(x.real < y.real, (x, y), (y, x))
    if (x != x) | (y != y):
        return _COMPLEX_NAN
    if larger.real == -math.inf:
        return smaller
    if smaller.real == math.inf:
        return cmath.log(cmath.exp(x) + cmath.exp(y))
    return larger + complex_math.log1p(cmath.exp(smaller - larger))


@elementwise("Xlogy", cost=5)
def xlogy(x: Value, y: Value) -> Value:
    return select((x == 0.0) & (y == y), 0.0, x * vmath.log(y))


eq = Elementwise("Equal", result=BOOL, formula=lambda x, y: x == y)
ne = Elementwise("NotEqual", result=BOOL, formula=lambda x, y: x != y)
lt = Elementwise("Less", result=BOOL, formula=lambda x, y: x < y)
le = Elementwise("LessEqual", result=BOOL, formula=lambda x, y: x <= y)
gt = Elementwise("Greater", result=BOOL, formula=lambda x, y: x > y)
ge = Elementwise("GreaterEqual", result=BOOL, formula=lambda x, y: x >= y)

bitwise_and = Elementwise("BitwiseAnd", formula=lambda x, y: x & y)
bitwise_or = Elementwise("BitwiseOr", formula=lambda x, y: x | y)
bitwise_xor = Elementwise("BitwiseXor", formula=lambda x, y: x ^ y)
logical_and = Elementwise("LogicalAnd", formula=bitwise_and.formula)
logical_or = Elementwise("LogicalOr", formula=bitwise_or.formula)
