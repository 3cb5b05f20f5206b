"""hypot and fmod, which need no polynomial."""

import math

import numpy as np

from opplugin.l0.vmath.floats import ROUNDER, cancelling_fma
from opplugin.runtime.lang import Value, by_precision, cast, copysign, fma, select, sqrt

_SAFE_TO_SQUARE = (2.0**50, 2.0**450)
_RESCALE = (2.0**90, 2.0**600)

_QUOTIENT_LIMIT = (2.0**22, 2.0**51)
_SAFE_TO_DOUBLE = (2.0**126, 2.0**1022)


def hypot(x: Value, y: Value) -> Value:
    larger = max(abs(x), abs(y))
    safe, up = by_precision(x, _SAFE_TO_SQUARE), cast(by_precision(x, _RESCALE), x)
    down = 1.0 / up
    factor, inverse = select(larger > safe, (down, up), select(larger < 1.0 / safe, (up, down), (1.0, 1.0)))
    a, b = x * factor, y * factor
    is_infinite = (abs(x) == math.inf) | (abs(y) == math.inf)  # even beside a NaN
    return select(is_infinite, math.inf, sqrt(fma(a, a, b * b)) * inverse)


def is_unusual_fmod(x: Value, y: Value) -> Value:
    """Whether the quotient or an argument is huge or NaN, or `y` is zero."""
    has_small_quotient = abs(x) < abs(y) * by_precision(x, _QUOTIENT_LIMIT)
    return not (has_small_quotient & (max(abs(x), abs(y)) < by_precision(x, _SAFE_TO_DOUBLE)))


def fmod_usual(x: Value, y: Value) -> Value:
    dividend, divisor = abs(x), abs(y)
    rounder = by_precision(x, ROUNDER)
    # The nearest quotient is right or one too large, and the remainder is exact either way.
    remainder = cancelling_fma(rounder - (dividend / divisor + rounder), divisor, dividend)
    return copysign(select(remainder < 0.0, remainder + divisor, remainder), x)


def fmod(x: Value, y: Value) -> Value:
    return np.fmod(x, y) if is_unusual_fmod(x, y) else fmod_usual(x, y)
