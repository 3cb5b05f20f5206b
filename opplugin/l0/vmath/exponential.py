"""Exponentials: `x = k * log(2) + r` with `k` whole, so that `exp(x) = 2**k * exp(r)` with `r` small.

The constant comes first in `min` and `max`, which then pass a NaN through.
"""

import math

from opplugin.l0.vmath.coefficients import EXP, EXP2, EXP2_PRECISE, EXPM1, LN_2_PARTS
from opplugin.l0.vmath.floats import EXPONENT_BIAS, ROUNDER, power_of_two
from opplugin.runtime.lang import Value, by_precision, fma, polynomial, select, to_bits

LOG2_E = 1 / math.log(2)
EXP_UNDERFLOW = (-105.0, -746.0)
EXP_OVERFLOW = (89.5, 710.6)
"""Even half of `exp` overflows here."""
EXPM1_SATURATION = (-18.0, -38.0)
NEGLIGIBLE = (2.0**-25, 2.0**-54)
"""Below this, `x + x**2` rounds to `x`."""

_EXP2_UNDERFLOW = (-152.0, -1077.0)
_EXP2_OVERFLOW = (129.0, 1025.0)

# For x <= 0, `2**(k + HEADROOM)` is a normal float, and a polynomial scaled down makes up for it.
HEADROOM = 64.0


def _scaled_down(tables: tuple[tuple[float, ...], ...], *leading: float) -> Value:
    return tuple(tuple(term * 2.0**-HEADROOM for term in (*leading, *table)) for table in tables)


_SMALL_EXP = _scaled_down(EXP, 1.0)
_SMALL_EXP_PRECISE = _scaled_down(EXPM1, 1.0, 1.0)
_SMALL_EXP2_PRECISE = _scaled_down(EXP2_PRECISE, 1.0)


def reduce_by_ln_2(x: Value, offset: Value) -> tuple[Value, Value]:
    """An integer whose low bits are `k + offset`, and `r`."""
    rounder = by_precision(x, ROUNDER) + offset
    shifted = fma(x, LOG2_E, rounder)
    k = shifted - rounder
    ln_2 = by_precision(x, LN_2_PARTS)
    return to_bits(shifted), fma(k, -ln_2[1], fma(k, -ln_2[0], x))


def reduce_by_one(x: Value, offset: Value) -> tuple[Value, Value]:
    """`reduce_by_ln_2` for base 2: `x = k + r`."""
    rounder = by_precision(x, ROUNDER) + offset
    shifted = x + rounder
    return to_bits(shifted), x - (shifted - rounder)


def scale(x: Value, twice_biased: Value) -> Value:
    """`x * 2**k`, given `k + 2 * bias`. Two factors reach subnormal results and infinity."""
    half = twice_biased >> 1
    return x * power_of_two(half) * power_of_two(twice_biased - half)


def expm1_reduced(r: Value) -> Value:
    return fma(r * r, polynomial(r, by_precision(r, EXPM1)), r)


def expm1_scaled(x: Value, exponent: Value, factor: Value) -> Value:
    """`expm1(x) * factor`, where `factor` is `2**exponent` and `2**k * factor` is a normal float."""
    biased, r = reduce_by_ln_2(x, by_precision(x, EXPONENT_BIAS) + exponent)
    power = power_of_two(biased)
    return fma(power, expm1_reduced(r), power - factor)


def exp(x: Value) -> Value:
    x = min(by_precision(x, EXP_OVERFLOW), max(by_precision(x, EXP_UNDERFLOW), x))
    twice_biased, r = reduce_by_ln_2(x, 2.0 * by_precision(x, EXPONENT_BIAS))
    return scale(fma(r, polynomial(r, by_precision(r, EXP)), 1.0), twice_biased)


def exp2(x: Value) -> Value:
    x = min(by_precision(x, _EXP2_OVERFLOW), max(by_precision(x, _EXP2_UNDERFLOW), x))
    twice_biased, r = reduce_by_one(x, 2.0 * by_precision(x, EXPONENT_BIAS))
    return scale(fma(r, polynomial(r, by_precision(r, EXP2)), 1.0), twice_biased)


def expm1(x: Value) -> Value:
    clamped = min(by_precision(x, EXP_OVERFLOW), max(by_precision(x, EXPM1_SATURATION), x))
    return select(abs(x) < by_precision(x, NEGLIGIBLE), x, 4.0 * expm1_scaled(clamped, -2.0, 0.25))


def expm1_nonpositive(x: Value) -> Value:
    """A cheaper `expm1` for `x < 0` or NaN."""
    return expm1_scaled(max(by_precision(x, EXPM1_SATURATION), x), 0.0, 1.0)


def _exp_with_headroom(x: Value, coefficients: Value) -> Value:
    offset = by_precision(x, EXPONENT_BIAS) + HEADROOM
    biased, r = reduce_by_ln_2(max(by_precision(x, EXP_UNDERFLOW), x), offset)
    return polynomial(r, coefficients) * power_of_two(biased)


def exp_nonpositive(x: Value) -> Value:
    """A cheaper `exp` for `x <= 0` or NaN."""
    return _exp_with_headroom(x, by_precision(x, _SMALL_EXP))


def precise_exp_nonpositive(x: Value) -> Value:
    """`exp_nonpositive` to about 1 ulp, for formulas that add errors of their own."""
    return _exp_with_headroom(x, by_precision(x, _SMALL_EXP_PRECISE))


def precise_exp2_nonpositive(x: Value) -> Value:
    offset = by_precision(x, EXPONENT_BIAS) + HEADROOM
    biased, r = reduce_by_one(max(by_precision(x, _EXP2_UNDERFLOW), x), offset)
    return polynomial(r, by_precision(x, _SMALL_EXP2_PRECISE)) * power_of_two(biased)


def sigmoid(x: Value) -> Value:
    decay = precise_exp_nonpositive(-abs(x))
    return select(x < 0.0, decay, 1.0) / (1.0 + decay)
