"""Authors' operators: their NumPy version if they gave one, else their formula, run by NumPy."""

import contextlib
import functools
import math
from collections.abc import Callable
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from opplugin import dtypes, loading
from opplugin.legacy.commands import Array
from opplugin.legacy.operators import legacy
from opplugin.meta.custom import Definition, Function
from opplugin.meta.formula import Freezer
from opplugin.meta.reduction import Dims
from opplugin.meta.tensor import Shape

_IN_SCIPY = {"erf": "erf", "erfc": "erfc", "gamma": "gamma", "lgamma": "gammaln"}


def _as_in_numpy(value: Any, _: str) -> Any:
    """`math`'s functions take no arrays, and raise where a kernel gives an infinity or NaN."""
    if not isinstance(value, BuiltinFunctionType) or value.__module__ not in ("math", "cmath"):
        return value
    name = value.__name__
    if name in _IN_SCIPY:
        return getattr(loading.module("scipy.special"), _IN_SCIPY[name])
    if name == "log":
        return lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base)
    if name == "pow":
        return np.float_power
    twin = getattr(np, name, None)
    return twin if isinstance(twin, np.ufunc) and name != "remainder" else value


class _Numbers(np.ndarray[Any, Any]):
    """An array on which `x += 1` makes a new value, as it does on a number."""


for _name in (
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and",
    "or",
    "xor",
    "lshift",
    "rshift",
):
    setattr(_Numbers, f"__i{_name}__", getattr(np.ndarray, f"__{_name}__"))


@functools.cache
def _on_arrays(function: Function) -> Callable[..., Any]:
    formula = Freezer(_as_in_numpy).frozen(function)

    def run(dtype: Any, *operands: Array) -> Array:
        shape = np.broadcast_shapes(*(operand.shape for operand in operands))
        with contextlib.suppress(ValueError, TypeError):  # it branches on a value, or needs Python numbers
            results = formula(*(operand.view(_Numbers) for operand in operands))
            return np.broadcast_to(_checked(function, results).astype(dtype, copy=False), shape)
        each = [formula(*numbers) for numbers in np.broadcast(*operands)]
        return _checked(function, each).astype(dtype).reshape(shape)

    return run


def _checked(function: Function, results: Any) -> Array:
    if (array := np.asarray(results)).dtype.kind in "OUS":
        raise TypeError(f"{function.__name__} must return a number")
    return array


def _computed_in(array: Array) -> Any:
    return dtypes.from_numpy(array.dtype).compute.numpy


def _read(operands: tuple[Array, ...]) -> list[Array]:
    """In the dtype that arithmetic runs in, and safe from an author's in-place arithmetic."""
    return [
        np.broadcast_to(operand.astype(_computed_in(operand), copy=False), operand.shape)
        for operand in operands
    ]


@legacy("custom_pointwise")
def pointwise(out: Array, definition: Definition, *operands: Array) -> None:
    version = definition.numpy or functools.partial(_on_arrays(definition.formula), _computed_in(out))
    np.copyto(out, version(*_read(operands)), casting="unsafe")


@legacy("custom_reduction")
def reduction(out: Array, definition: Definition, shape: Shape, dims: Dims, *operands: Array) -> None:
    if definition.numpy is not None:
        results = definition.numpy(*(np.broadcast_to(each, shape) for each in _read(operands)), axis=dims)
    else:
        terms = _on_arrays(definition.formula)(_computed_in(out), *_read(operands))
        count = math.prod(shape[dim] for dim in dims)
        results = _folded(definition, np.moveaxis(terms, dims, range(len(dims))).reshape(count, out.size))
    np.copyto(out, np.reshape(results, out.shape), casting="unsafe")


def _folded(definition: Definition, rows: Array) -> Array:
    """Combine rows in pairs, so that rounding errors grow with the logarithm of their count."""
    assert definition.combine is not None
    dtype, count = dtypes.from_numpy(rows.dtype), len(rows)
    combine = functools.partial(_on_arrays(definition.combine), rows.dtype)
    identity = (
        definition.identity if dtype.is_inexact else min(max(definition.identity, dtype.min), dtype.max)
    )
    total = np.full(rows.shape[1:], identity, rows.dtype)
    while len(rows):
        half = len(rows) // 2
        if len(rows) % 2:
            total = combine(total, rows[-1])
        rows = combine(rows[:half], rows[half : 2 * half])
    if definition.finish is None:
        return total
    return _on_arrays(definition.finish)(rows.dtype, total, np.asarray(count, np.float64))
