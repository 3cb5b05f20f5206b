"""Functions of a complex128 that `cmath` lacks. They run on AICPU, so they may branch and call libm."""

import cmath
import math

from opplugin.runtime.lang import Value

_LN_2, _LN_10 = math.log(2), math.log(10)


def reciprocal(z: Value) -> Value:
    """By Smith's method, which never squares a part. Zero gives `inf + nan j`."""
    x, y = z.real, z.imag
    if abs(x) >= abs(y):
        ratio = y / x
        size = 1.0 / (abs(x) if x == 0.0 else x + y * ratio)
        return complex(size, -size * ratio)
    ratio = x / y
    size = 1.0 / (y + x * ratio)
    return complex(size * ratio, -size)


def rsqrt(z: Value) -> Value:
    return reciprocal(cmath.sqrt(z))


def exp2(z: Value) -> Value:
    return cmath.exp(complex(z.real * _LN_2, z.imag * _LN_2))


def expm1(z: Value) -> Value:
    x, y = z.real, z.imag
    real = math.expm1(x) * math.cos(y) - 2.0 * math.sin(0.5 * y) ** 2
    return complex(real, math.exp(x) * math.sin(y))


def _log_to_base(z: Value, log_base: Value) -> Value:
    natural = cmath.log(z)
    return complex(natural.real / log_base, natural.imag / log_base)


def log2(z: Value) -> Value:
    return _log_to_base(z, _LN_2)


def log10(z: Value) -> Value:
    return _log_to_base(z, _LN_10)


def log1p(z: Value) -> Value:
    x, y = z.real, z.imag
    if abs(z) < 0.5:
        return complex(0.5 * math.log1p(x * (2.0 + x) + y * y), math.atan2(y, 1.0 + x))
    return cmath.log(complex(1.0 + x, y))


def sigmoid(z: Value) -> Value:
    return reciprocal(1.0 + cmath.exp(-z))
