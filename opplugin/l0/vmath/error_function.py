"""erf and erfc, each one formula over its whole range."""

from opplugin.l0.vmath.coefficients import ERF, ERF_LIMIT, ERFC, ERFC_LIMIT, ERFC_PIVOT
from opplugin.l0.vmath.exponential import HEADROOM, expm1_reduced, expm1_scaled, reduce_by_ln_2
from opplugin.l0.vmath.floats import EXPONENT_BIAS, cancelling_fma, power_of_two
from opplugin.runtime.lang import Value, by_precision, copysign, fma, polynomial, select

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
