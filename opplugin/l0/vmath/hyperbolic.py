"""sinh, cosh and tanh, each from one exponential and one division."""

from opplugin.l0.vmath.exponential import (
    EXP_OVERFLOW,
    NEGLIGIBLE,
    expm1_reduced,
    expm1_scaled,
    reduce_by_ln_2,
)
from opplugin.l0.vmath.floats import EXPONENT_BIAS, power_of_two
from opplugin.runtime.lang import Value, by_precision, copysign, fma, select

_TANH_SATURATION = (10.0, 20.0)


def sinh(x: Value) -> Value:
    # With m = expm1(x), sinh(x) = (m + m / (m + 1)) / 2. A quarter of m is finite wherever sinh is.
    quarter = expm1_scaled(min(by_precision(x, EXP_OVERFLOW), abs(x)), -2.0, 0.25)
    size = fma(quarter, 2.0, quarter / fma(quarter, 2.0, 0.5))
    return select(abs(x) < by_precision(x, NEGLIGIBLE), x, copysign(size, x))


def cosh(x: Value) -> Value:
    size = min(by_precision(x, EXP_OVERFLOW), abs(x))
    biased, r = reduce_by_ln_2(size, by_precision(x, EXPONENT_BIAS) - 2.0)
    power = power_of_two(biased)
    quarter = fma(power, expm1_reduced(r), power)
    return max(1.0, fma(quarter, 2.0, 0.125 / quarter))


def tanh(x: Value) -> Value:
    size = min(by_precision(x, _TANH_SATURATION), abs(x))
    growth = expm1_scaled(size + size, 0.0, 1.0)
    return copysign(growth / (growth + 2.0), x)
