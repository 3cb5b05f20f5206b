"""Operators for audio signals. Once this package is installed, they are `opplugin.mu_law` and so on."""

import math

import numpy as np

import opplugin

QUIETEST = 1e-5


@opplugin.define_op(dtypes="floats", promote="int_to_float", cost=10)
def mu_law(x, mu=255.0):
    """Compress samples in [-1, 1], as telephone codecs do."""
    return math.copysign(math.log1p(mu * abs(x)) / math.log1p(mu), x)


@opplugin.define_op(numpy=lambda x: 20 * np.log10(np.maximum(np.abs(x), QUIETEST)))
def decibels(amplitude):
    """The level relative to an amplitude of 1, and no lower than -100."""
    if abs(amplitude) < QUIETEST:
        return -100.0
    return 20 * math.log10(abs(amplitude))


@opplugin.define_op(combine=lambda a, b: a + b, finish=lambda total, count: math.sqrt(total / count))
def rms(x):
    """The root mean square over some dims, or all."""
    return x * x
