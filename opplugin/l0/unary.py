"""Formulas of one operand."""

import cmath
import math
from typing import Any

from opplugin.dtypes import BOOL, COMPLEX128
from opplugin.l0 import complex_math, vmath
from opplugin.l0.op_types import Elementwise, Formula, elementwise
from opplugin.runtime import lang
from opplugin.runtime.lang import Value, cast, is_bool, is_complex, is_float, select


def elementary(name: str, of_real: Formula, of_complex: Formula, cost: int, **traits: Any) -> Elementwise:
    """One formula for real numbers, and another that takes any complex number as complex128."""

    def formula(x: Value) -> Value:
        if is_complex(x):
            return of_complex(cast(x, COMPLEX128))
        return of_real(x)

    return Elementwise(name, cost=cost, formula=formula, **traits)


def _periodic(name: str, complete: Formula, usual: Formula, of_complex: Formula) -> Elementwise:
    return elementary(name, complete, of_complex, 4, shortcut=(usual, vmath.is_unusual_angle))


def _rounding(name: str, of_float: Formula) -> Elementwise:
    def formula(x: Value) -> Value:
        if is_float(x):
            return of_float(x)
        return x

    return Elementwise(name, formula=formula, exact=True)


def _square(x: Value) -> Value:
    return x * x


def _reciprocal(x: Value) -> Value:
    return 1.0 / x


def _rsqrt(x: Value) -> Value:
    return 1.0 / lang.sqrt(x)


square = elementary("Square", _square, complex_math.square, 1)
reciprocal = elementary("Reciprocal", _reciprocal, complex_math.reciprocal, 1)
sqrt = elementary("Sqrt", lang.sqrt, cmath.sqrt, 2)
rsqrt = elementary("Rsqrt", _rsqrt, complex_math.rsqrt, 3)
exp = elementary("Exp", vmath.exp, complex_math.exp, 4)
exp2 = elementary("Pow", vmath.exp2, complex_math.exp2, 4)
expm1 = elementary("Expm1", vmath.expm1, complex_math.expm1, 4)
log = elementary("Log", vmath.log, complex_math.log, 5)
log2 = elementary("Log", vmath.log2, complex_math.log2, 5)
log10 = elementary("Log", vmath.log10, complex_math.log10, 5)
log1p = elementary("Log1p", vmath.log1p, complex_math.log1p, 5)
sin = _periodic("Sin", vmath.sin, vmath.sin_usual, complex_math.sin)
cos = _periodic("Cos", vmath.cos, vmath.cos_usual, complex_math.cos)
tan = _periodic("Tan", vmath.tan, vmath.tan_usual, cmath.tan)
asin = elementary("Asin", vmath.asin, cmath.asin, 4)
acos = elementary("Acos", vmath.acos, cmath.acos, 4)
atan = elementary("Atan", vmath.atan, cmath.atan, 4)
sinh = elementary("Sinh", vmath.sinh, complex_math.sinh, 5)
cosh = elementary("Cosh", vmath.cosh, complex_math.cosh, 5)
tanh = elementary("Tanh", vmath.tanh, cmath.tanh, 5)
sigmoid = elementary("Sigmoid", vmath.sigmoid, complex_math.sigmoid, 5)
erf = Elementwise("Erf", cost=6, formula=vmath.erf)

floor = _rounding("Floor", lang.floor)
ceil = _rounding("Ceil", lang.ceil)
trunc = _rounding("Trunc", lang.trunc)
round_to_whole = _rounding("Round", lang.rint)


@elementwise("Round", cost=2)
def round_to_fraction(x: Value, scale: Value) -> Value:
    return lang.rint(x * scale) / scale


@elementwise("Round", cost=2)
def round_to_multiple(x: Value, scale: Value) -> Value:
    return lang.rint(x / scale) * scale


@elementwise("Abs", exact=True)
def absolute(x: Value) -> Value:
    return abs(x)


@elementwise("Neg", exact=True)
def neg(x: Value) -> Value:
    return -x


@elementwise("Sign", exact=True)
def sign(x: Value) -> Value:
    if is_bool(x):
        return x
    return select(x > 0, cast(1, x), select(x < 0, cast(-1, x), cast(0, x)))


@elementwise("IsNan", result=BOOL)
def isnan(x: Value) -> Value:
    return x != x


@elementwise("IsInf", result=BOOL)
def isinf(x: Value) -> Value:
    if is_complex(x):
        return cmath.isinf(x)
    if is_float(x):
        return abs(x) == math.inf
    return False


@elementwise("IsFinite", result=BOOL)
def isfinite(x: Value) -> Value:
    if is_complex(x):
        return cmath.isfinite(x)
    if is_float(x):
        return abs(x) < math.inf
    return True


def _finite(x: Value, nan: Value, posinf: Value, neginf: Value) -> Value:
    return select(x != x, nan, select(x == math.inf, posinf, select(x == -math.inf, neginf, x)))


@elementwise("NanToNum", exact=True)
def nan_to_num(x: Value, nan: Value, posinf: Value, neginf: Value) -> Value:
    if is_complex(x):
        return complex(_finite(x.real, nan, posinf, neginf), _finite(x.imag, nan, posinf, neginf))
    return _finite(x, nan, posinf, neginf)


@elementwise("NanToNum", exact=True)
def saturate(x: Value, nan: Value, highest: Value, lowest: Value) -> Value:
    """A faster `nan_to_num` for a float, when infinities become the dtype's finite extremes."""
    return select(x != x, nan, min(highest, max(lowest, x)))


@elementwise("LogicalNot", result=BOOL)
def logical_not(x: Value) -> Value:
    return ~cast(x, BOOL)


@elementwise("Invert")
def bitwise_not(x: Value) -> Value:
    return ~x
