"""pow, as `exp(y * log(x))`. The exponential magnifies the logarithm's error, so that needs extra bits."""

import math

from opplugin.l0.vmath.coefficients import EXPM1, LN_2_PARTS, POW_LOG
from opplugin.l0.vmath.exponential import EXP_UNDERFLOW, LOG2_E, scale
from opplugin.l0.vmath.floats import EXPONENT_BIAS, ROUNDER, cancelling_fma, sum_and_error
from opplugin.l0.vmath.logarithm import is_unusual_log_argument, split_normal, split_positive
from opplugin.runtime.lang import (
    Value,
    by_precision,
    cast,
    copysign,
    fma,
    is_single,
    polynomial,
    select,
    to_bits,
)

_ALL_WHOLE = (2.0**23, 2.0**52)
"""Floats from here on have no fraction."""


def _add_series(total: Value, error: Value, u: Value, u_error: Value) -> tuple[Value, Value]:
    """Add `u**3 / 12 + ...` to a sum of two parts. Only float64 needs the cube's rounding errors."""
    square = u * u
    higher = polynomial(square, by_precision(u, POW_LOG))
    if is_single(u):
        series = fma(u, fma(square, higher, 1 / 12), 0.25 * u_error)
        return sum_and_error(total, fma(square, series, error + u_error))
    cube = square * u
    cube_error = fma(cancelling_fma(u, u, -square), u, cancelling_fma(square, u, -cube))
    cubic = cube * (1 / 12)
    cubic_error = (cancelling_fma(cubic, cast(-12.0, u), cube) + cube_error) * (1 / 12)
    total, second_error = sum_and_error(total, cubic)
    errors = fma(u_error, polynomial(square, (1.0, 1 / 4, 1 / 16)), cubic_error) + (error + second_error)
    return sum_and_error(total, fma(cube * square, higher, errors))


def _log_in_two_parts(k: Value, f: Value) -> tuple[Value, Value]:
    """`k * log(2) + u + u**3 / 12 + ...`, and what rounding it lost."""
    half = 0.5 * f
    inverse = 1.0 / (1.0 + half)
    u = f * inverse
    u_error = cancelling_fma(-u, half, f - u) * inverse
    ln_2 = by_precision(f, LN_2_PARTS)
    total, error = sum_and_error(k * ln_2[0], u)
    return _add_series(total, fma(k, ln_2[1], error), u, u_error)


def _positive_power(k: Value, f: Value, y: Value) -> Value:
    """`(2**k * (1 + f)) ** y`."""
    logarithm, logarithm_error = _log_in_two_parts(k, f)
    exponent, ln_2 = y * logarithm, by_precision(y, LN_2_PARTS)
    rounder = by_precision(y, ROUNDER) + 2.0 * by_precision(y, EXPONENT_BIAS)
    shifted = fma(exponent, LOG2_E, rounder)
    halvings = rounder - shifted
    high = cancelling_fma(y, logarithm, halvings * ln_2[0])
    low = fma(y, logarithm_error, halvings * ln_2[1])
    # One rounding at the end, so that a power such as 3**2 comes out whole.
    leading, leading_error = sum_and_error(1.0, high)
    r = high + low
    rest = fma(r * r, polynomial(r, by_precision(r, EXPM1)), leading_error + low)
    is_extreme = abs(exponent) > -by_precision(y, EXP_UNDERFLOW)
    return select(is_extreme, max(exponent * math.inf, 0.0), scale(leading + rest, to_bits(shifted)))


def _is_whole(size: Value) -> Value:
    threshold = by_precision(size, _ALL_WHOLE)
    return (size >= threshold) | (size + threshold - threshold == size)


def is_unusual_power(x: Value, y: Value) -> Value:
    """Whether `x` is anything but a positive normal float, or `y` is not finite."""
    return is_unusual_log_argument(x) | (not abs(y) < math.inf)


def pow_usual(x: Value, y: Value) -> Value:
    k, f = split_normal(x)
    return _positive_power(k, f, y)


def pow(x: Value, y: Value) -> Value:
    size = abs(x)
    k, f = split_positive(size)
    is_whole = _is_whole(abs(y))
    result = select(is_whole | (x > 0.0), _positive_power(k, f, y), math.nan)
    extreme = select((size == 0.0) == (y < 0.0), cast(math.inf, x), 0.0)
    result = select((size == 0.0) | (size == math.inf), extreme, result)
    is_odd = is_whole & (not _is_whole(0.5 * abs(y)))
    result = select(is_odd, copysign(result, x), result)
    result = select((x != x) | (y != y), math.nan, result)
    return select((y == 0.0) | (x == 1.0) | ((size == 1.0) & (abs(y) == math.inf)), 1.0, result)
