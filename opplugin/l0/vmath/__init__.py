"""Elementary functions as scalar formulas that vectorise."""

from opplugin.l0.vmath.exponential import exp, exp2, exp_nonpositive, expm1, sigmoid
from opplugin.l0.vmath.logarithm import log, log1p, log2, log10, logaddexp, logaddexp2

__all__ = [
    "exp",
    "exp2",
    "exp_nonpositive",
    "expm1",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logaddexp2",
    "sigmoid",
]
