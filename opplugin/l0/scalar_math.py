"""`math`'s and NumPy's functions of one number, as formulas that vectorise, for authors' formulas."""

import functools
import math
import operator
from typing import Any

import numpy as np

from opplugin import dtypes
from opplugin.dtypes import FLOAT64, DType
from opplugin.l0 import binary, vmath
from opplugin.l0.op_types import Formula
from opplugin.runtime import lang
from opplugin.runtime.lang import Call, Value, cast, is_complex, is_float, is_single, macro, select, weak_like


def _as_inexact(x: Value) -> Value:
    if is_float(x) or is_complex(x):
        return cast(x, x)
    return cast(x, FLOAT64)


def _unary(of_real: Formula, of_complex: Any) -> Formula:
    def formula(x: Value) -> Value:
        if is_complex(x):
            return of_complex(x)
        return of_real(_as_inexact(x))

    return formula


_INVERSE_TURN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E4107F9458EA  # 2**224 / (2 * pi)
_TURN_PARTS = tuple(
    math.ldexp(_INVERSE_TURN >> shift & (1 << 28) - 1, shift - 224) for shift in range(196, -1, -28)
)


def _plus_fraction(turns: Value, x: Value, part: Value) -> Value:
    product = x * part  # exact: 24 bits by 28
    turns += product - lang.rint(product)
    return turns - lang.rint(turns)


@macro
def _turns(call: Call, x: Value) -> Value:
    return functools.reduce(lambda turns, part: call(_plus_fraction, turns, x, part), _TURN_PARTS, 0.0)


def _periodic(complete: Formula, usual: Formula) -> Formula:
    """An author's angles cannot be screened ahead, so reduce any float32 exactly, without a branch."""

    def formula(x: Value) -> Value:
        if is_single(x):
            wide = cast(x, FLOAT64)
            return cast(usual(select(abs(wide) < 1.0, wide, math.tau * _turns(wide))), x)
        return complete(x)

    return formula


def _binary(of_reals: Formula) -> Formula:
    def formula(x: Value, y: Value) -> Value:
        return of_reals(x, y)

    @macro
    def promoted(call: Call, x: Value, y: Value) -> Value:
        like = call(_as_inexact, call(operator.add, x, y))
        return call(weak_like, call(formula, call(cast, x, like), call(cast, y, like)), x, y)

    return promoted


def _keeping_constants(formula: Formula) -> Formula:
    """So that `x * math.log(2)` stays in float32."""
    return macro(lambda call, x: call(weak_like, call(formula, x), x))


_ELEMENTARY = "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh erf erfc"
_log = _keeping_constants(_unary(vmath.log, np.log))
_real_power = _binary(vmath.pow)


@macro
def _log_to_base(call: Call, x: Value, *base: Value) -> Value:
    return call(operator.truediv, call(_log, x), call(_log, *base)) if base else call(_log, x)


def _power_like(like: Value, x: Value, y: Value) -> Value:
    if is_float(like):
        return _real_power(x, y)
    return x**y


@macro
def _power(call: Call, x: Value, y: Value) -> Value:
    return call(weak_like, call(_power_like, call(operator.add, x, y), x, y), x, y)


def power_for(exponent: Any) -> Formula | None:
    """What `**` calls, given the exponent if that is a constant; None if the compiler does well by itself."""
    if type(exponent) is int and 1 <= exponent <= 8:
        return None
    return _BY_EXPONENT.get(exponent, _power) if type(exponent) in (int, float) else _power


def _conversion(dtype: DType) -> Formula:
    return lambda x: cast(x, dtype)


def _with_common_type(formula: Formula) -> Formula:
    return lambda x, y: formula(select(True, x, y), select(False, x, y))


_sqrt = _keeping_constants(_unary(lang.sqrt, np.sqrt))
_BY_EXPONENT: dict[float, Formula] = {
    0.5: lambda x, _: _sqrt(x),
    -0.5: lambda x, _: 1.0 / _sqrt(x),
    2.0: lambda x, _: 1.0 * x * x,
    3.0: lambda x, _: 1.0 * x * x * x,
    -1.0: lambda x, _: 1.0 / x,
    -2.0: lambda x, _: 1.0 / (1.0 * x * x),
}
_maximum, _minimum = _with_common_type(binary.maximum.formula), _with_common_type(binary.minimum.formula)

VECTORISED: dict[Any, Any] = {
    float: _keeping_constants(_as_inexact),
    math.fabs: lambda x: abs(1.0 * x),
    np.abs: abs,
    np.maximum: _maximum,
    np.minimum: _minimum,
    np.clip: lambda x, low, high: _minimum(_maximum(x, low), high),
    np.where: select,
    np.square: lambda x: x * x,
    np.power: _power,
    pow: _power,
    math.pow: _real_power,
    np.logaddexp: _binary(vmath.logaddexp),
}
for _name in _ELEMENTARY.split():
    _formula = getattr(vmath, _name)
    if _name in ("sin", "cos", "tan"):
        _formula = _periodic(_formula, getattr(vmath, f"{_name}_usual"))
    _formula = _keeping_constants(_unary(_formula, getattr(np, _name, None)))
    VECTORISED.update({getattr(module, _name): _formula for module in (math, np) if hasattr(module, _name)})
for _name, _formula in (("atan2", vmath.atan2), ("hypot", vmath.hypot), ("copysign", lang.copysign)):
    VECTORISED[getattr(math, _name)] = VECTORISED[getattr(np, _name)] = _binary(_formula)
for _dtype in (*dtypes.INTEGERS, dtypes.FLOAT16, dtypes.FLOAT32, FLOAT64):
    VECTORISED[_dtype.numpy.type] = _conversion(_dtype)
VECTORISED.update({math.sqrt: _sqrt, np.sqrt: _sqrt, math.log: _log_to_base})
