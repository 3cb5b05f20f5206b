"""Inputs that cover each elementary function's whole range, and errors in ulp against a wider type.

    arguments = sweep("sin", np.float32)
    errors = ulp_errors(my_sin(*arguments), reference("sin", *arguments))

`logaddexp` and `logaddexp2` cancel near zero; measure them with `ulp_errors(..., cancelled(a, b, exact))`.
"""

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import mpmath
import numpy as np
import scipy.special
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

BOUND = 4.0
HAS_LONG_DOUBLE = np.finfo(np.longdouble).nmant > np.finfo(np.float64).nmant
"""Whether float64 has a wider type here; `reference` needs one."""

UNARY = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sigmoid", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
)
BINARY = ("atan2", "pow", "hypot", "fmod", "logaddexp", "logaddexp2")


def _error_function(name: str) -> Callable[[Array], Array]:
    """SciPy has no long double version, so mpmath stands in wherever the result is not yet constant."""

    def precisely(x: float) -> np.longdouble:
        with mpmath.workprec(80):
            fraction, exponent = mpmath.frexp(getattr(mpmath, name)(x))
            return np.ldexp(np.longdouble(float(fraction)) + float(fraction - float(fraction)), exponent)

    def function(x: Array) -> Array:
        narrow = x.astype(np.float64)
        result = getattr(scipy.special, name)(narrow).astype(x.dtype)
        if x.dtype != np.float64:
            varies = (abs(x) < 30) & (x != 0)
            result[varies] = [precisely(value) for value in narrow[varies].tolist()]
        return result

    return function


_NOT_IN_NUMPY = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": _error_function("erf"),
    "erfc": _error_function("erfc"),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "gelu": lambda x: x * _error_function("erfc")(-x / np.sqrt(x.dtype.type(2))) / 2,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "softplus": lambda x: np.where(x > 20, x, np.logaddexp(x, 0)),
    "logsigmoid": lambda x: -np.logaddexp(-x, 0),
}


def reference(name: str, *arguments: Array) -> Array:
    """The function's values in a wider type: long double for float64, and float64 for the rest."""
    wider = np.longdouble if arguments[0].dtype == np.float64 else np.float64
    function = _NOT_IN_NUMPY.get(name) or getattr(np, name)
    with np.errstate(all="ignore"):
        return function(*(argument.astype(wider) for argument in arguments))


def ulp_errors(actual: Array, exact: Array, magnitude: Array | None = None) -> Array:
    """Each error, in units in the last place of `magnitude`, which is the exact result by default.

    A wrong NaN, infinity or sign of zero is an infinite error.
    """
    info = ml_dtypes.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        size = np.clip(abs(exact if magnitude is None else magnitude), float(info.tiny), float(info.max))
        unit = np.ldexp(np.ones_like(exact), np.frexp(size)[1] - 1 - info.nmant)
        errors = (abs(actual.astype(exact.dtype) - exact) / unit).astype(np.float64)
        rounded = exact.astype(actual.dtype)
    is_same = (actual == rounded) | (np.isnan(actual) & np.isnan(rounded))
    is_finite = np.isfinite(actual) & np.isfinite(rounded)
    errors = np.where(is_finite, errors, np.where(is_same, 0.0, np.inf))
    if magnitude is None:
        errors[(exact == 0) & (actual != 0)] = np.inf
        errors[(rounded == 0) & (np.signbit(actual) != np.signbit(exact))] = np.inf
    return errors


def cancelled(a: Array, b: Array, exact: Array) -> Array:
    """The magnitude for `logaddexp`: its result, or the term added to `max(a, b)` if that is larger."""
    with np.errstate(invalid="ignore"):
        return np.fmax(abs(exact), abs(exact - np.maximum(a, b)))


def special_values(dtype: DTypeLike) -> Array:
    info = np.finfo(dtype)
    all_whole = 2.0**info.nmant
    sizes = [0, info.smallest_subnormal, info.smallest_normal, info.eps, 0.5, 1 - info.epsneg, 1]
    sizes += [1 + info.eps, 1.5, 2, 3, 10, all_whole - 0.5, all_whole + 1, 2 * all_whole - 1, 2 * all_whole]
    positive = np.array([*sizes, info.max, np.inf, np.nan], dtype)
    return np.concatenate([positive, -positive])


class _Sampler:
    """Draws `count` floats at a time."""

    def __init__(self, dtype: DTypeLike, count: int, seed: int) -> None:
        self.dtype, self.count, self.info = np.dtype(dtype), count, np.finfo(dtype)
        self.random = np.random.default_rng(seed)
        self.log_max = math.log(self.info.max)
        self.log_min = math.log(self.info.smallest_subnormal)

    def any_bits(self) -> Array:
        return np.frombuffer(self.random.bytes(self.count * self.dtype.itemsize), self.dtype)

    def between(self, low: float, high: float) -> Array:
        # The product fills the low bits, which a uniform draw leaves empty near zero.
        jitter = 1 - self.random.random(self.count) * 2.0**-30
        return (self.random.uniform(low, high, self.count) * jitter).astype(self.dtype)

    def magnitudes(self, low: float, high: float) -> Array:
        """Of either sign, with evenly spread logarithms."""
        sizes = np.exp(self.random.uniform(math.log(low), math.log(high), self.count))
        return (sizes * self.random.choice([-1, 1], self.count)).astype(self.dtype)

    def subnormals(self) -> Array:
        return self.magnitudes(self.info.smallest_subnormal, 8 * self.info.smallest_normal)

    def near(self, centres: Any) -> Array:
        return (centres * (1 + self.magnitudes(self.info.eps / 4, 0.1))).astype(self.dtype)

    def quarter_turns(self, most: float) -> Array:
        """The floats nearest to multiples of pi / 2."""
        half_pi = 2 * np.arctan(np.longdouble(1))
        return (np.rint(self.magnitudes(1, most)) * half_pi).astype(self.dtype)


def _unary_inputs(name: str, draw: _Sampler) -> list[Array]:
    inputs = [special_values(draw.dtype), draw.any_bits(), draw.subnormals(), draw.magnitudes(1e-9, 1e3)]
    inputs += [draw.between(-1, 1), draw.between(-6, 6), draw.near(1), draw.near(-1)]
    if name in ("sin", "cos", "tan"):
        inputs += [draw.magnitudes(1, 1e14), draw.quarter_turns(1e5), draw.quarter_turns(1e12)]
    elif name in ("exp", "exp2", "expm1", "sigmoid", "sinh", "cosh", "silu", "softplus", "logsigmoid"):
        unit = math.log(2) if name == "exp2" else 1
        low, high = draw.log_min / unit, draw.log_max / unit
        inputs += [draw.between(low, -low), draw.between(low - 3, low + 40), draw.between(high - 2, high + 2)]
    elif name in ("erf", "erfc", "tanh"):
        inputs += [draw.between(0, 11), draw.between(0, 28)]
    elif name in ("elu", "gelu"):
        inputs += [draw.between(-11, 11), draw.between(-40, 0)]
    return inputs


def _binary_inputs(name: str, draw: _Sampler) -> list[tuple[Array, Array]]:
    first, second = np.meshgrid(special_values(draw.dtype), special_values(draw.dtype))
    anything = draw.any_bits()
    inputs = [(first.ravel(), second.ravel()), (draw.any_bits(), draw.any_bits())]
    inputs += [(draw.between(-4, 4), draw.between(-4, 4)), (draw.subnormals(), draw.subnormals())]
    inputs += [(draw.magnitudes(1e-9, 1e9), draw.magnitudes(1e-9, 1e9)), (anything, draw.near(anything))]
    inputs += [(anything, anything * draw.between(-4, 4))]
    if name == "pow":
        for base in (abs(anything), draw.between(0.5, 2), draw.near(1), abs(draw.subnormals())):
            inputs += [(base, draw.between(draw.log_min - 2, draw.log_max + 2) / np.log(base))]
        inputs += [(draw.between(-10, 10), np.rint(draw.between(-40, 40)))]
    elif name == "fmod":
        for divisor in (anything, draw.between(-4, 4)):
            inputs += [(divisor * np.rint(draw.magnitudes(1, 4 / draw.info.eps)), divisor)]
    elif name in ("logaddexp", "logaddexp2"):
        zeros = np.zeros(draw.count, draw.dtype)
        inputs += [(zeros, draw.between(1.5 * draw.log_min, 0)), (draw.between(-4, 0), zeros)]
    return inputs


def sweep(name: str, dtype: DTypeLike, count: int = 10_000, seed: int = 0) -> tuple[Array, ...]:
    """A function's arguments: special values, then `count` samples from each of about ten regions."""
    draw = _Sampler(dtype, count, seed)
    with np.errstate(all="ignore"):
        rows = _binary_inputs(name, draw) if name in BINARY else zip(_unary_inputs(name, draw))
        columns = [np.concatenate(column) for column in zip(*rows, strict=True)]
        # libm treats a signalling NaN differently, and widening would quieten it in the reference only.
        return tuple(np.where(np.isnan(column), np.copysign(np.nan, column), column) for column in columns)
