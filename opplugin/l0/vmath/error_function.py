"""erf, erfc and the normal distribution, each one formula over its whole range."""

from opplugin.l0.vmath.coefficients import (
    ERF,
    ERF_LIMIT,
    ERFC,
    ERFC_LIMIT,
    ERFC_PIVOT,
    EXP2,
    NORMAL,
    NORMAL_LIMIT,
)
from opplugin.l0.vmath.exponential import HEADROOM, expm1_reduced, expm1_scaled, reduce_by_ln_2
from opplugin.l0.vmath.floats import EXPONENT_BIAS, ROUNDER, cancelling_fma, power_of_two
from opplugin.runtime.lang import Value, by_precision, copysign, fma, polynomial, select, to_bits

_LIFT = 2.0**HEADROOM


def erf(x: Value) -> Value:
    falling = -min(by_precision(x, ERF_LIMIT), abs(x))
    log_erfc = fma(falling, polynomial(-falling, by_precision(x, ERF)), falling)
    return copysign(expm1_scaled(log_erfc, 0.0, 1.0), x)


def erfc(x: Value) -> Value:
    size = min(by_precision(x, ERFC_LIMIT), abs(x))
    u = size / (size + by_precision(x, ERFC_PIVOT))
    excess = u * polynomial(u - 0.5, by_precision(x, ERFC))
    # The exponential magnifies the rounding of the square, so put back what it lost.
    exponent = -size * size
    biased, r = reduce_by_ln_2(exponent, by_precision(x, EXPONENT_BIAS) + HEADROOM)
    growth = expm1_reduced(r - cancelling_fma(size, size, exponent))
    product = 1.0 + (fma(growth, excess, excess) + growth)
    tail = product / fma(size, 2.0 * _LIFT, _LIFT) * power_of_two(biased)
    return select(x < 0.0, 2.0 - tail, tail)


def normal_distribution(x: Value) -> Value:
    """`(1 + erf(x / sqrt(2))) / 2`. Its error is small beside 1/2, not beside the tail, which ends in 0."""
    size = abs(x)
    rate = polynomial(size, by_precision(x, NORMAL))
    rounder = by_precision(x, ROUNDER) + by_precision(x, EXPONENT_BIAS) - 1.0  # one less halves the power
    shifted = fma(size, rate, rounder)
    r = fma(size, rate, rounder - shifted)
    tail = fma(r, polynomial(r, by_precision(x, EXP2)), 1.0) * power_of_two(to_bits(shifted))
    tail = select(size < by_precision(x, NORMAL_LIMIT), tail, 0.0)
    return select(x < 0.0, tail, 1.0 - tail)
