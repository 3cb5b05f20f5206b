"""Quotients and remainders. Integers are divided as floats where that is exact, as floats vectorise."""

import math
from typing import NamedTuple

from opplugin.dtypes import BOOL, FLOAT32, FLOAT64, UINT16, UINT64, DType
from opplugin.l0 import vmath
from opplugin.l0.op_types import Elementwise, Formula, elementwise
from opplugin.l0.vmath.floats import cancelling_fma
from opplugin.runtime.lang import (
    Value,
    cast,
    copysign,
    floor,
    highest,
    is_complex,
    is_unsigned,
    quotient,
    select,
    trunc,
)

_SHORT_MAX = UINT16.max
_SAFE_IN_DOUBLE = 1 << 50


def divide(x: Value, y: Value) -> Value:
    if is_complex(x):
        return _complex_quotient(x.real, x.imag, y.real, y.imag)
    return x / y


def _complex_quotient(a: Value, b: Value, c: Value, d: Value) -> Value:
    """Smith's method, which squares nothing and so overflows late. numba's own would raise at zero."""
    if (c == 0.0) & (d == 0.0):
        return complex(a / abs(c), b / abs(d))
    a, b, c, d = select(abs(c) >= abs(d), (a, b, c, d), (b, -a, d, -c))
    ratio = d / c
    size = c + d * ratio
    return complex((a + b * ratio) / size, (b - a * ratio) / size)


real_div = Elementwise("RealDiv", cost=2, formula=divide)


@elementwise("CheckDivisor", result=BOOL)
def is_zero(y: Value) -> bool:
    return y == 0


def _is_minus_one(y: Value) -> bool:
    if is_unsigned(y):
        return False
    return y == -1


def _nudged_ratio(x: Value, y: Value, toward: Value) -> Value:
    """Half a step keeps it clear of whole numbers, so that the inverse of `y` is accurate enough.

    For a single divisor, that inverse is then computed only once.
    """
    return (x + copysign(0.5, toward)) * (1.0 / y)


def _truncated_ratio(x: Value, y: Value) -> Value:
    return _nudged_ratio(x, y, x)  # the conversion to an integer truncates


def _floored_ratio(x: Value, y: Value) -> Value:
    return floor(_nudged_ratio(x, y, y))


def _by_floats(ratio: Formula) -> Formula:
    def divided(x: Value, y: Value) -> Value:
        if cast(highest(x), UINT64) <= _SHORT_MAX:
            return cast(ratio(cast(x, FLOAT32), cast(y, FLOAT32)), x)
        return select(_is_minus_one(y), -x, cast(ratio(cast(x, FLOAT64), cast(y, FLOAT64)), x))

    return divided


def _is_too_long(x: Value, y: Value) -> bool:
    return cast(abs(x) | abs(y), UINT64) >= cast(_SAFE_IN_DOUBLE, UINT64)


def _long_quotient(x: Value, y: Value) -> Value:
    """The instruction traps on zero, and on the lowest integer over -1."""
    negates = _is_minus_one(y)
    return select(negates, -x, quotient(x, select(negates | (y == 0), cast(1, y), y)))


def _needs_flooring(rest: Value, y: Value) -> bool:
    """Whether a remainder is on the other side of zero from the divisor."""
    return select(y < 0, rest > 0, rest < 0)


def _long_floored_quotient(x: Value, y: Value) -> Value:
    whole = _long_quotient(x, y)
    return whole - cast(_needs_flooring(x - whole * y, y), x)


def _floored_rest(rest: Value, y: Value) -> Value:
    return select(_needs_flooring(rest, y), rest + y, rest)


def _floor_of_quotient(x: Value, y: Value) -> Value:
    """The rounded quotient may have reached a whole number that the true one is just below."""
    whole = floor(x / y)
    rest = select(whole == 0.0, x, cancelling_fma(-whole, y, x))  # `y` may be infinite
    whole = select(_needs_flooring(rest, y), whole - 1.0, whole)
    return select((abs(x) == math.inf) & (y != 0.0), math.nan, whole)


class Division(NamedTuple):
    """One L0 op, whose formula depends on the dtype."""

    floats: Elementwise
    integers: Elementwise
    long_integers: Elementwise

    def of(self, dtype: DType) -> Elementwise:
        return self.floats if dtype.is_float else self.long_integers if dtype.itemsize == 8 else self.integers


def _division(
    name: str,
    of_integers: tuple[Formula, ...],
    formula: Formula,
    shortcut: tuple[Formula, Formula] | None = None,
) -> Division:
    """`of_integers` is a formula by floats and one for any size. `formula` and `shortcut` are for floats."""
    by_floats, any_size = of_integers
    return Division(
        Elementwise(name, cost=3, formula=formula, shortcut=shortcut),
        Elementwise(name, cost=4, formula=by_floats),
        Elementwise(name, cost=6, formula=any_size, shortcut=(by_floats, _is_too_long)),
    )


def _rest_of(divided: Formula) -> Formula:
    return lambda x, y: x - divided(x, y) * y


_TRUNCATED = _by_floats(_truncated_ratio), _long_quotient
_FLOORED = _by_floats(_floored_ratio), _long_floored_quotient

truncate_div = _division("TruncateDiv", _TRUNCATED, lambda x, y: trunc(x / y))
floor_div = _division("FloorDiv", _FLOORED, _floor_of_quotient)
mod = _division(
    "Mod", tuple(map(_rest_of, _TRUNCATED)), vmath.fmod, (vmath.fmod_usual, vmath.is_unusual_fmod)
)
floor_mod = _division(
    "FloorMod",
    tuple(map(_rest_of, _FLOORED)),
    lambda x, y: _floored_rest(vmath.fmod(x, y), y),
    (lambda x, y: _floored_rest(vmath.fmod_usual(x, y), y), vmath.is_unusual_fmod),
)
