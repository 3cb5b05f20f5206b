"""pow, as `exp(y * log(x))`. The exponential magnifies the logarithm's error, so that needs extra bits."""

import math

from opplugin.l0.vmath.coefficients import EXPM1, LN_2_PARTS, POW_LOG
from opplugin.l0.vmath.exponential import EXP_UNDERFLOW, reduce_by_ln_2, scale
from opplugin.l0.vmath.floats import EXPONENT_BIAS, cancelling_fma, sum_and_error
from opplugin.l0.vmath.logarithm import is_unusual_log_argument, split_normal, split_positive
from opplugin.runtime.lang import Value, by_precision, cast, copysign, fma, polynomial, select

_ALL_WHOLE = (2.0**23, 2.0**52)
"""Floats from here on have no fraction."""


def _log_in_two_parts(k: Value, f: Value) -> tuple[Value, Value]:
    """`k * log(2) + u + u**3 / 12 + ...`, with the rounding errors of those three terms."""
    half = 0.5 * f
    inverse = 1.0 / (1.0 + half)
    u = f * inverse
    u_error = cancelling_fma(-u, half, f - u) * inverse
    square = u * u
    cube = square * u
    cube_error = fma(cancelling_fma(u, u, -square), u, cancelling_fma(square, u, -cube))
    cubic = cube * (1 / 12)
    cubic_error = (cancelling_fma(cubic, cast(-12.0, f), cube) + cube_error) * (1 / 12)
    ln_2 = by_precision(f, LN_2_PARTS)
    total, first_error = sum_and_error(k * ln_2[0], u)
    total, second_error = sum_and_error(total, cubic)
    slope = polynomial(square, (1.0, 1 / 4, 1 / 16))
    errors = fma(u_error, slope, cubic_error) + fma(k, ln_2[1], first_error + second_error)
    return sum_and_error(total, fma(cube * square, polynomial(square, by_precision(f, POW_LOG)), errors))


def _positive_power(k: Value, f: Value, y: Value) -> Value:
    """`(2**k * (1 + f)) ** y`."""
    logarithm, logarithm_error = _log_in_two_parts(k, f)
    exponent = y * logarithm
    error = fma(y, logarithm_error, cancelling_fma(y, logarithm, -exponent))
    limit = -by_precision(y, EXP_UNDERFLOW)
    exponent, error = select(abs(exponent) > limit, (copysign(limit, exponent), 0.0), (exponent, error))
    twice_biased, r = reduce_by_ln_2(exponent, 2.0 * by_precision(y, EXPONENT_BIAS))
    r, r_error = sum_and_error(r, error)
    # One rounding at the end, so that a power such as 3**2 comes out whole.
    leading, leading_error = sum_and_error(1.0, r)
    rest = fma(r * r, polynomial(r, by_precision(r, EXPM1)), leading_error + r_error)
    return scale(leading + rest, twice_biased)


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
