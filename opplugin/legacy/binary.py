"""Commands of two operands."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import command_ufunc, legacy, run_command, uses_command
from opplugin.meta.binary import ZERO_DIVISION

command_ufunc("mul", "Mul", np.multiply)
command_ufunc("minimum", "Minimum", np.minimum)
command_ufunc("maximum", "Maximum", np.maximum)
command_ufunc("fmin", "Fmin", np.fmin)
command_ufunc("fmax", "Fmax", np.fmax)
command_ufunc("atan2", "Atan2", np.arctan2)
command_ufunc("hypot", "Hypot", np.hypot)
command_ufunc("eq", "Equal", np.equal)
command_ufunc("ne", "NotEqual", np.not_equal)
command_ufunc("lt", "Less", np.less)
command_ufunc("le", "LessEqual", np.less_equal)
command_ufunc("gt", "Greater", np.greater)
command_ufunc("ge", "GreaterEqual", np.greater_equal)
command_ufunc("logical_and", "LogicalAnd", np.logical_and)
command_ufunc("logical_or", "LogicalOr", np.logical_or)
uses_command("logical_xor", "NotEqual")
command_ufunc("bitwise_and", "BitwiseAnd", np.bitwise_and)
command_ufunc("bitwise_or", "BitwiseOr", np.bitwise_or)
command_ufunc("bitwise_xor", "BitwiseXor", np.bitwise_xor)


def scratch(out: Array, *still_needed: Array) -> Array | None:
    """Where a partial result can go: `out`, unless that is an input, or None for a new array."""
    return None if any(array is out for array in still_needed) else out


def _command_with_alpha(overload: str, name: str, ufunc: np.ufunc) -> None:
    @command(name, elementwise=True)
    def kernel(x: Array, y: Array, alpha: Array | None = None, *, out: Array) -> Any:
        return ufunc(x, y if alpha is None else np.multiply(alpha, y, out=scratch(out, x)), out=out)

    uses_command(overload, name)


_command_with_alpha("add", "Add", np.add)
_command_with_alpha("sub", "Sub", np.subtract)


def _division_command(name: str, divide: Callable[..., Any]) -> None:
    @command(name, elementwise=True)
    def kernel(x: Array, y: Array, *, out: Array) -> Any:
        if out.dtype.kind in "iu" and out.size and not y.all():
            raise RuntimeError(ZERO_DIVISION)
        return divide(x, y, out=out)


def _truncated(x: Array, y: Array, out: Array) -> Any:
    if out.dtype.kind == "f":
        return np.trunc(np.divide(x, y, out=out), out=out)
    return np.floor_divide(x - np.fmod(x, y), y, out=out)


_division_command("RealDiv", np.divide)
_division_command("TruncateDiv", _truncated)
_division_command("FloorDiv", np.floor_divide)
_division_command("FloorMod", np.remainder)
_division_command("Mod", np.fmod)
uses_command("floor_divide", "FloorDiv")
uses_command("remainder", "FloorMod")
uses_command("fmod", "Mod")


@legacy("div")
def div(out: Array, x: Array, y: Array, rounding_mode: str | None) -> None:
    run_command({None: "RealDiv", "trunc": "TruncateDiv", "floor": "FloorDiv"}[rounding_mode], out, x, y)


@command("Pow", elementwise=True)
def pow_command(x: Array, y: Array, *, out: Array) -> Any:
    kind = out.dtype.kind
    if kind == "b":
        return np.greater_equal(x, y, out=out)
    if kind == "c":
        wide = np.promote_types(x.dtype, np.complex128)
        return np.exp(y * np.log(x, dtype=wide), out=out)
    if kind == "i" and (negative := y < 0).any():  # NumPy refuses; only 1 and -1 leave anything whole
        x, y = np.where(negative & (np.abs(x) != 1), 0, x), np.where(negative, 2 + (y & 1), y)
    if kind == "f" and (halves := y == 0.5).any():  # NumPy may take a square root, which differs here
        x = np.where(halves & ((x == 0) | (x == -np.inf)), np.abs(x), x)
    return np.power(x, y, out=out)


@command("Power", elementwise=True)
def power(x: Array, *, power: float, out: Array) -> Any:
    """By a constant exponent, with roots and products where they serve."""
    size = abs(power)
    if size == 0.5:
        np.sqrt(x, out=out)
    elif size in (2, 3):
        np.multiply(x if size == 2 else x * x, x, out=out)
    else:
        return np.power(x, int(power) if power.is_integer() else power, out=out)
    return np.divide(1, out, out=out) if power < 0 else out


@legacy("pow")
def pow(out: Array, x: Array, y: Array, notable: float | None) -> None:
    if notable is None:
        run_command("Pow", out, x, y)
    else:
        run_command("Power", out, x, power=notable)


@command("Xlogy")
def xlogy(x: Array, y: Array, *, out: Array) -> Any:
    np.multiply(x, np.log(y, out=out), out=out)
    np.copyto(out, 0, where=(x == 0) & (y == y))
    return out


def _complex_log_add_exp(x: Array, y: Array) -> Any:
    smaller, larger = np.where(x.real < y.real, x, y), np.where(x.real < y.real, y, x)
    result = larger + np.log1p(np.exp(smaller - larger))
    result = np.where(smaller.real == np.inf, np.log(np.exp(x) + np.exp(y)), result)
    return np.where(
        np.isnan(x) | np.isnan(y), complex(np.nan, np.nan), np.where(larger.real == -np.inf, smaller, result)
    )


@command("LogAddExp")
def log_add_exp(x: Array, y: Array, *, base: float = -1.0, scale: float = 1.0, shift: float = 0.0) -> Any:
    """`max(x, y) + log_base(1 + base ** (shift - scale * |x - y|))`, where a base of -1 means e."""
    if base != -1 and (base <= 0 or base == 1):
        raise ValueError(f"attribute 'base' must be -1, or positive and not 1, but it is {base}")
    log_base = 1.0 if base == -1 else math.log(base)
    if np.iscomplexobj(x) or np.iscomplexobj(y):
        if (base, scale, shift) != (-1, 1, 0):
            raise ValueError("complex inputs take only the default base, scale and shift")
        return _complex_log_add_exp(x, y)
    exponent = shift - scale * np.where(x == y, 0, np.abs(x - y))  # equal infinities are no distance apart
    power = np.exp2(exponent) if base == 2 else np.exp(exponent * log_base)
    return np.maximum(x, y) + np.where(np.isinf(power), exponent, np.log1p(power) / log_base)


uses_command("xlogy", "Xlogy")
uses_command("logaddexp", "LogAddExp", base=-1.0, scale=1.0, shift=0.0)
uses_command("logaddexp2", "LogAddExp", base=2.0, scale=1.0, shift=0.0)
