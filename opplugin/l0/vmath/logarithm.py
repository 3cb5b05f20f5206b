"""Logarithms: `x = 2**k * (1 + f)` with `f` small, and `log(1 + f)` is odd in `u = f / (1 + f / 2)`."""

import math

from opplugin.l0.vmath.coefficients import LOG, LOG10_2_PARTS, LOG_TO_TWO
from opplugin.l0.vmath.exponential import LOG2_E, precise_exp2_nonpositive, precise_exp_nonpositive
from opplugin.l0.vmath.floats import FRACTION_BITS, LARGEST, ROUNDER, SMALLEST_NORMAL
from opplugin.runtime.lang import (
    Value,
    by_precision,
    cast,
    copysign,
    fma,
    from_bits,
    is_single,
    polynomial,
    select,
    to_bits,
)

_LN_2 = math.log(2)
_LOG10_E = 1 / math.log(10)
_SQRT_HALF = math.sqrt(0.5)
_LIFT_EXPONENT = 64.0
_LIFT = 2.0**_LIFT_EXPONENT


def _exponent(x: Value) -> tuple[Value, Value]:
    """`k` as a float, and as the integer to take from a float's bits to divide it by `2**k`."""
    bits = to_bits(x)
    width = cast(by_precision(x, FRACTION_BITS), bits)
    k = (bits - to_bits(cast(_SQRT_HALF, x))) >> width
    if is_single(x):
        return cast(k, x), k << width
    rounder = cast(by_precision(x, ROUNDER), x)  # only AVX-512 converts vectors of int64 to floats
    return from_bits(to_bits(rounder) + k) - rounder, k << width


def split_normal(x: Value) -> tuple[Value, Value]:
    """`k` and `f` of a positive normal float."""
    k, exponent_bits = _exponent(x)
    return k, from_bits(to_bits(x) - exponent_bits) - 1.0


def split_positive(x: Value) -> tuple[Value, Value]:
    """`k` and `f` of a positive float that may be subnormal."""
    is_subnormal = x < by_precision(x, SMALLEST_NORMAL)
    k, f = split_normal(select(is_subnormal, x * _LIFT, x))
    return select(is_subnormal, k - _LIFT_EXPONENT, k), f


def _log1p_reduced(f: Value, coefficients: Value) -> Value:
    # As `u = f - u * f / 2`, the exact `f` can lead, and the rounding of `u` touches only a correction.
    half = 0.5 * f
    u = f / (1.0 + half)
    square = u * u
    return fma(u, fma(square, polynomial(square, coefficients), -half), f)


def _natural(k: Value, f: Value) -> Value:
    return fma(k, _LN_2, _log1p_reduced(f, by_precision(f, LOG)))


def _binary(k: Value, f: Value) -> Value:
    return fma(_log1p_reduced(f, by_precision(f, LOG)), LOG2_E, k)


def _decimal(k: Value, f: Value) -> Value:
    log10_2 = by_precision(f, LOG10_2_PARTS)  # two parts, so that powers of ten give whole numbers
    return fma(k, log10_2[0], fma(_log1p_reduced(f, by_precision(f, LOG)), _LOG10_E, k * log10_2[1]))


def _with_special_cases(x: Value, logarithm: Value) -> Value:
    unbounded = max(logarithm, x - by_precision(x, LARGEST))  # only an infinite x wins
    return select(x > 0.0, unbounded, select(x == 0.0, -math.inf, cast(math.nan, x)))


def is_unusual_log_argument(x: Value) -> Value:
    """Whether `x` is anything but a positive normal float."""
    bits, step = to_bits(x), to_bits(cast(by_precision(x, SMALLEST_NORMAL), x))
    return bits + step < step + step  # infinities and NaNs wrap round


def log_usual(x: Value) -> Value:
    return _natural(*split_normal(x))


def log2_usual(x: Value) -> Value:
    return _binary(*split_normal(x))


def log10_usual(x: Value) -> Value:
    return _decimal(*split_normal(x))


def log(x: Value) -> Value:
    return _with_special_cases(x, _natural(*split_positive(x)))


def log2(x: Value) -> Value:
    return _with_special_cases(x, _binary(*split_positive(x)))


def log10(x: Value) -> Value:
    return _with_special_cases(x, _decimal(*split_positive(x)))


def log1p(x: Value) -> Value:
    total = 1.0 + x
    k, exponent_bits = _exponent(total)
    # Scaling 1 and x apart keeps the bits of x that `total` has lost.
    scaled_one = max(from_bits(to_bits(cast(1.0, x)) - exponent_bits), 0.0)
    f = from_bits(to_bits(x) - exponent_bits) + (scaled_one - 1.0)
    return _with_special_cases(total, copysign(_natural(k, f), x))


def _larger_and_gap(a: Value, b: Value) -> tuple[Value, Value]:
    """`max(a, b)` and `-|a - b|`. The gap is NaN if either is, and 0 between equal infinities."""
    return max(a, b), select(a == b, 0.0, -abs(a - b))


def log1p_exp_nonpositive(x: Value) -> Value:
    """`log1p(exp(x))` for `x <= 0` or NaN."""
    return _log1p_reduced(precise_exp_nonpositive(x), by_precision(x, LOG_TO_TWO))


def logaddexp(a: Value, b: Value) -> Value:
    larger, gap = _larger_and_gap(a, b)
    return larger + log1p_exp_nonpositive(gap)


def logaddexp2(a: Value, b: Value) -> Value:
    larger, gap = _larger_and_gap(a, b)
    # Unfused, so that equal arguments gain exactly 1.
    return larger + LOG2_E * _log1p_reduced(precise_exp2_nonpositive(gap), by_precision(gap, LOG_TO_TWO))
