"""Elementary functions of float32 or float64, within 4 ulp, as scalar formulas that vectorise.

A plain name such as `sin` is right for every argument. Where rare arguments would slow down all the
others, `sin_usual` is faster, and gives the same bits unless a predicate such as `is_unusual_angle` holds.
Both arguments of a binary function have the same type.
"""

from opplugin.l0.vmath.algebraic import fmod, fmod_usual, hypot, is_unusual_fmod
from opplugin.l0.vmath.error_function import erf, erfc
from opplugin.l0.vmath.exponential import exp, exp2, exp_nonpositive, expm1, sigmoid
from opplugin.l0.vmath.hyperbolic import cosh, sinh, tanh
from opplugin.l0.vmath.inverse_trigonometric import acos, asin, atan, atan2
from opplugin.l0.vmath.logarithm import (
    is_unusual_log_argument,
    log,
    log1p,
    log2,
    log2_usual,
    log10,
    log10_usual,
    log_usual,
    logaddexp,
    logaddexp2,
)
from opplugin.l0.vmath.power import is_unusual_power, pow, pow_usual
from opplugin.l0.vmath.trigonometric import cos, cos_usual, is_unusual_angle, sin, sin_usual, tan, tan_usual

__all__ = [
    "acos",
    "asin",
    "atan",
    "atan2",
    "cos",
    "cos_usual",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp2",
    "exp_nonpositive",
    "expm1",
    "fmod",
    "fmod_usual",
    "hypot",
    "is_unusual_angle",
    "is_unusual_fmod",
    "is_unusual_log_argument",
    "is_unusual_power",
    "log",
    "log1p",
    "log2",
    "log2_usual",
    "log10",
    "log10_usual",
    "log_usual",
    "logaddexp",
    "logaddexp2",
    "pow",
    "pow_usual",
    "sigmoid",
    "sin",
    "sin_usual",
    "sinh",
    "tan",
    "tan_usual",
    "tanh",
]
