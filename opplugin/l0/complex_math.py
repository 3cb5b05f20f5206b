"""Functions of a complex128 that numba's `cmath` lacks, or gets wrong near overflow or a zero.

They run on AICPU, so they may branch and call libm.
"""

import cmath
import math

from opplugin.l0.division import divide
from opplugin.runtime.lang import Value, cast

_LN_2, _LN_10 = math.log(2), math.log(10)
_SQRT_HALF = math.sqrt(0.5)
_NEAR_OVERFLOW = 700.0


def reciprocal(z: Value) -> Value:
    return divide(cast(1.0, z), z)


def square(z: Value) -> Value:
    """Factored, so that the real part neither cancels nor overflows early."""
    return complex((z.real - z.imag) * (z.real + z.imag), (z.real + z.real) * z.imag)


def rsqrt(z: Value) -> Value:
    return reciprocal(cmath.sqrt(z))


def _huge(root: Value, angle: Value) -> Value:
    """The number of magnitude `root ** 2`. A part is infinite only if it overflows itself."""
    imag = angle if angle == 0.0 else root * math.sin(angle) * root
    return complex(root * math.cos(angle) * root, imag)


def exp(z: Value) -> Value:
    return _huge(math.exp(0.5 * z.real), z.imag) if z.real > _NEAR_OVERFLOW else cmath.exp(z)


def cosh(z: Value) -> Value:
    if abs(z.real) > _NEAR_OVERFLOW:
        return _huge(math.exp(0.5 * abs(z.real)) * _SQRT_HALF, z.imag if z.real > 0.0 else -z.imag)
    return cmath.cosh(z)


def sinh(z: Value) -> Value:
    if abs(z.real) > _NEAR_OVERFLOW:
        return cosh(z) if z.real > 0.0 else -cosh(z)
    return cmath.sinh(z)


def cos(z: Value) -> Value:
    return cosh(complex(-z.imag, z.real))


def sin(z: Value) -> Value:
    turned = sinh(complex(-z.imag, z.real))
    return complex(turned.imag, -turned.real)


def exp2(z: Value) -> Value:
    return exp(complex(z.real * _LN_2, z.imag * _LN_2))


def expm1(z: Value) -> Value:
    x, y = z.real, z.imag
    real = math.expm1(x) * math.cos(y) - 2.0 * math.sin(0.5 * y) ** 2
    return complex(real, math.exp(x) * math.sin(y))


def log(z: Value) -> Value:
    larger, smaller = max(abs(z.real), abs(z.imag)), min(abs(z.real), abs(z.imag))
    if 0.7 < abs(z) < 1.4:  # rounding `abs(z)` would lose a logarithm near zero
        excess = (larger - 1.0) * (larger + 1.0) + smaller * smaller
        return complex(0.5 * math.log1p(excess), math.atan2(z.imag, z.real))
    return cmath.log(z)


def _log_to_base(z: Value, log_base: Value) -> Value:
    natural = log(z)
    return complex(natural.real / log_base, natural.imag / log_base)


def log2(z: Value) -> Value:
    return _log_to_base(z, _LN_2)


def log10(z: Value) -> Value:
    return _log_to_base(z, _LN_10)


def log1p(z: Value) -> Value:
    x, y = z.real, z.imag
    if abs(z) < 0.5:
        return complex(0.5 * math.log1p(x * (2.0 + x) + y * y), math.atan2(y, 1.0 + x))
    return log(complex(1.0 + x, y))


def sigmoid(z: Value) -> Value:
    return reciprocal(1.0 + exp(-z))


def silu(z: Value) -> Value:
    return z * sigmoid(z)
