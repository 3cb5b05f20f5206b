"""asin, acos, atan and atan2."""

import math

from opplugin.l0.vmath.coefficients import ASIN, ATAN
from opplugin.runtime.lang import Value, by_precision, copysign, fma, polynomial, select, sqrt, to_bits

_HALF_PI = math.pi / 2


def _asin_reduced(size: Value) -> Value:
    """`asin(size)` up to 1/2, and `acos(size) / 2` beyond."""
    is_small = size <= 0.5
    square = select(is_small, size * size, fma(size, -0.5, 0.5))
    sine = select(is_small, size, sqrt(square))
    return fma(sine * square, polynomial(square, by_precision(size, ASIN)), sine)


def asin(x: Value) -> Value:
    angle = _asin_reduced(abs(x))
    return copysign(select(abs(x) <= 0.5, angle, fma(angle, -2.0, _HALF_PI)), x)


def acos(x: Value) -> Value:
    angle = copysign(_asin_reduced(abs(x)), x)
    doubled = angle + angle
    return select(abs(x) <= 0.5, _HALF_PI - angle, select(x < 0.0, math.pi + doubled, doubled))


def _atan_reduced(ratio: Value, is_inverted: Value) -> Value:
    """The arctangent of a ratio from 0 to 1, or of its inverse."""
    square = ratio * ratio
    angle = fma(ratio * square, polynomial(square, by_precision(ratio, ATAN)), ratio)
    return select(is_inverted, _HALF_PI - angle, angle)


def atan(x: Value) -> Value:
    size = abs(x)
    return copysign(_atan_reduced(select(size > 1.0, 1.0 / size, size), size > 1.0), x)


def atan2(y: Value, x: Value) -> Value:
    rise, run = abs(y), abs(x)
    is_steep = rise > run
    smaller, larger = select(is_steep, (run, rise), (rise, run))
    ratio = select(rise == run, select(rise == 0.0, rise, 1.0), smaller / larger)  # 0 / 0 and inf / inf
    angle = _atan_reduced(ratio, is_steep)
    return copysign(select(to_bits(x) < 0, math.pi - angle, angle), y)
