"""Commands of one array."""

import importlib
from typing import Any

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import command_ufunc, legacy, run_command, uses_command
from opplugin.meta.unary import decimal_scale

_LOGARITHMS = {-1: np.log, 2: np.log2, 10: np.log10}

command_ufunc("abs", "Abs", np.absolute, moves_data=True)
command_ufunc("neg", "Neg", np.negative, moves_data=True)
command_ufunc("reciprocal", "Reciprocal", np.reciprocal)
command_ufunc("sqrt", "Sqrt", np.sqrt)
command_ufunc("exp", "Exp", np.exp)
command_ufunc("exp2", "Exp2", np.exp2)
command_ufunc("expm1", "Expm1", np.expm1)
command_ufunc("sin", "Sin", np.sin)
command_ufunc("cos", "Cos", np.cos)
command_ufunc("tan", "Tan", np.tan)
command_ufunc("asin", "Asin", np.arcsin)
command_ufunc("acos", "Acos", np.arccos)
command_ufunc("atan", "Atan", np.arctan)
command_ufunc("sinh", "Sinh", np.sinh)
command_ufunc("cosh", "Cosh", np.cosh)
command_ufunc("tanh", "Tanh", np.tanh)
command_ufunc("floor", "Floor", np.floor)
command_ufunc("ceil", "Ceil", np.ceil)
command_ufunc("trunc", "Trunc", np.trunc)
command_ufunc("isnan", "IsNan", np.isnan, moves_data=True)
command_ufunc("isinf", "IsInf", np.isinf, moves_data=True)
command_ufunc("isfinite", "IsFinite", np.isfinite, moves_data=True)
command_ufunc("logical_not", "LogicalNot", np.logical_not)
command_ufunc("bitwise_not", "Invert", np.invert)
uses_command("sign", "Sign")
uses_command("square", "Square")
uses_command("rsqrt", "Rsqrt")
uses_command("log", "Log", base=-1.0)
uses_command("log2", "Log", base=2.0)
uses_command("log10", "Log", base=10.0)
uses_command("log1p", "Log1p")
uses_command("erf", "Erf")
uses_command("sigmoid", "Sigmoid")
uses_command("round", "Round", "decimals")


def _parts(x: Array) -> tuple[Array, ...]:
    return (x.real, x.imag) if x.dtype.kind == "c" else (x,)


def special_function(name: str, x: Array) -> Any:
    """A function of `scipy.special`, which is slow to import and has no long double versions."""
    function = getattr(importlib.import_module("scipy.special"), name)
    return function(x.astype(np.float64) if x.dtype == np.longdouble else x)


@command("Sign", elementwise=True)
def sign(x: Array, *, out: Array) -> Any:
    return x if x.dtype == np.bool_ else np.subtract(x > 0, x < 0, out=out, dtype=x.dtype)


@command("Square", elementwise=True)
def square(x: Array, *, out: Array) -> Any:
    if x.dtype == np.complex64:  # in float32, an overflowing square would spoil a real part that fits
        x = x.astype(np.complex128)
    return np.square(x, out=out)


@command("Rsqrt", elementwise=True)
def rsqrt(x: Array, *, out: Array) -> Any:
    return np.reciprocal(np.sqrt(x, out=out), out=out)


@command("Log", elementwise=True)
def log(x: Array, *, base: float = -1.0, scale: float = 1.0, shift: float = 0.0, out: Array) -> Any:
    """`log_base(shift + scale * x)`, where a base of -1 means e."""
    if base != -1 and (base <= 0 or base == 1):
        raise ValueError(f"attribute 'base' must be -1, or positive and not 1, but it is {base}")
    if (scale, shift) != (1, 0):
        x = shift + scale * x
    if base == -1 or (base in _LOGARITHMS and x.dtype.kind != "c"):
        return _LOGARITHMS[int(base)](x, out=out)
    natural = np.log(x, out=out)
    for part in _parts(natural):  # a complex division would turn an infinity into NaN
        part /= np.log(part.dtype.type(base))
    return natural


@command("Log1p", elementwise=True)
def log1p(x: Array, *, out: Array) -> Any:
    if x.dtype.kind != "c":
        return np.log1p(x, out=out)
    # NumPy adds the 1 first, which loses a small complex argument.
    real, imag = x.real, x.imag
    near_zero = 0.5 * np.log1p(real * (2 + real) + imag * imag) + 1j * np.arctan2(imag, 1 + real)
    return np.where(np.abs(x) < 0.5, near_zero, np.log1p(x))


@command("Erf")
def erf(x: Array) -> Any:
    return special_function("erf", x)


@command("Sigmoid", elementwise=True)
def sigmoid(x: Array, *, out: Array) -> Any:
    if x.dtype.kind == "c":
        return np.reciprocal(1 + np.exp(-x), out=out)
    # `exp(-x)` would overflow while the result is still subnormal. From 50 on, the result rounds to 1.
    growth = np.exp(np.minimum(x, 50, out=out), out=out)
    return np.divide(growth, growth + 1, out=out)


@command("Round", elementwise=True)
def round_(x: Array, *, decimals: int = 0, out: Array) -> Any:
    if decimals == 0:
        return np.rint(x, out=out) if x.dtype.kind == "f" else x
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    scale = decimal_scale(decimals)
    return back(np.rint(there(x, scale, out=out), out=out), scale, out=out)


@command("NanToNum", moves_data=True, elementwise=True)
def replace_nonfinite(
    x: Array, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, out: Array
) -> Any:
    if x.dtype.kind in "biu":
        return x
    np.copyto(out, x)
    for part in _parts(out):
        infinity = np.array(np.inf, part.dtype)
        largest = np.nextafter(infinity, np.zeros_like(infinity))
        is_nan, is_highest, is_lowest = np.isnan(part), part == infinity, part == -infinity
        part[is_nan] = nan
        part[is_highest] = largest if posinf is None else posinf
        part[is_lowest] = -largest if neginf is None else neginf
    return out


@legacy("nan_to_num")
def nan_to_num(out: Array, input: Array, *replacements: Array | None) -> None:
    named = zip(("nan", "posinf", "neginf"), replacements, strict=True)
    run_command("NanToNum", out, input, **{name: float(value) for name, value in named if value is not None})
