"""Commands that reduce over dims."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command
from opplugin.meta.reduction import Dims, count_along

Reducer = Callable[[Array, Dims], Any]
"""Reduces an array over some axes, which it keeps with size 1."""

_RUN = 16


def pairwise_sum(x: Array, axes: Dims) -> Any:
    """A `Reducer`. NumPy's own sum is pairwise only along the axis that is contiguous."""
    if x.dtype.kind not in "fc" or not axes or x.size == 0 or (len(axes) == x.ndim and x.flags.forc):
        return np.add.reduce(x, axes, x.dtype, keepdims=True)
    for axis in sorted(axes, key=x.shape.__getitem__, reverse=True):
        while x.shape[axis] > 2 * _RUN and not (x.flags.forc and x.strides[axis] == x.itemsize):
            x = _sum_of_slabs(x, axis)
        x = np.add.reduce(x, axis, keepdims=True)
    return x


def _sum_of_slabs(x: Array, axis: int) -> Any:
    """Shorten an axis by cutting it into `_RUN` slabs and adding those together."""
    before, length = (slice(None),) * axis, x.shape[axis] // _RUN
    slabs = x[(*before, slice(_RUN * length))].reshape(*x.shape[:axis], _RUN, length, *x.shape[axis + 1 :])
    total = np.add.reduce(slabs, axis)
    total[(*before, slice(1))] += np.add.reduce(x[(*before, slice(_RUN * length, None))], axis, keepdims=True)
    return total


def _mean(x: Array, axes: Dims) -> Any:
    return pairwise_sum(x, axes) / count_along(x.shape, axes)


def _nan_to_zero(x: Array) -> Array:
    if (is_nan := x != x).any():
        x = x.copy("K")
        np.copyto(x, 0, where=is_nan)
    return x


def _nansum(x: Array, axes: Dims) -> Any:
    return pairwise_sum(_nan_to_zero(x), axes)


def _nanmean(x: Array, axes: Dims) -> Any:
    return _nansum(x, axes) / np.add.reduce(x == x, axes, keepdims=True)


def _log_sum_exp(x: Array, axes: Dims) -> Any:
    peak = np.max(x.real, axes, keepdims=True, initial=-math.inf)
    peak = np.where(np.isinf(peak), 0, peak)
    terms = np.asarray(x - peak)
    return np.log(pairwise_sum(np.exp(terms, out=terms), axes)) + peak


def _folding(ufunc: np.ufunc) -> Reducer:
    return lambda x, axes: ufunc.reduce(x, axes, x.dtype, keepdims=True)


def _testing(ufunc: np.ufunc) -> Reducer:
    return lambda x, axes: ufunc.reduce(x, axes, keepdims=True)


def _as_asked(result: Any, axes: Dims, keep_dims: bool) -> Any:
    return result if keep_dims else np.squeeze(result, axes)


def _command_reduction(name: str, reducer: Reducer, *overloads: str) -> None:
    """Declare a command that takes its axes as an input, and the versions that run it."""

    @command(name)
    def kernel(x: Array, axes: Array, *, keep_dims: bool = False) -> Any:
        dims = np.lib.array_utils.normalize_axis_tuple(axes.tolist(), x.ndim)
        return _as_asked(reducer(x, dims), dims, keep_dims)

    @legacy(*overloads)
    def version(out: Array, input: Array, dims: Dims) -> None:
        _run_reduction(name, out, input, dims)


def _run_reduction(name: str, out: Array, input: Array, dims: Dims) -> None:
    run_command(name, out, input, dims, keep_dims=out.ndim == input.ndim)


_command_reduction("ReduceSum", pairwise_sum, "sum")
_command_reduction("ReduceNansum", _nansum)
_command_reduction("ReduceMean", _mean, "mean")
_command_reduction("ReduceNanMean", _nanmean, "nanmean")
_command_reduction("ReduceProd", _folding(np.multiply), "prod")
_command_reduction("ReduceMin", _folding(np.minimum), "min_all", "amin")
_command_reduction("ReduceMax", _folding(np.maximum), "max_all", "amax")
_command_reduction("ReduceAny", _testing(np.logical_or), "any")
_command_reduction("ReduceAll", _testing(np.logical_and), "all")
_command_reduction("ReduceLogSumExp", _log_sum_exp, "logsumexp")
_command_reduction(
    "CountNonzero",
    lambda x, axes: np.count_nonzero(x, None if len(axes) == x.ndim else axes, keepdims=True),
    "count_nonzero",
)


@legacy("nansum")
def nansum(out: Array, input: Array, dims: Dims) -> None:
    if out.dtype.kind in "biu" and input.dtype.kind not in "biu":
        input = _nan_to_zero(input)  # no integer stands for NaN
    _run_reduction("ReduceNansum", out, input.astype(out.dtype, copy=False), dims)


@legacy("aminmax")
def aminmax(low: Array, high: Array, input: Array, dims: Dims) -> None:
    _run_reduction("ReduceMin", low, input, dims)
    _run_reduction("ReduceMax", high, input, dims)


@command("ReduceStdV2Update")
def reduce_spread(
    x: Array, *, dim: tuple[int, ...], if_std: bool = False, keepdim: bool = False, correction: float = 1.0
) -> Any:
    """In double precision at least, so that a float32's square cannot overflow."""
    axes = np.lib.array_utils.normalize_axis_tuple(dim, x.ndim)
    differences = x.astype(np.promote_types(x.dtype, np.float64))
    differences -= _mean(differences, axes)
    count, drift = count_along(x.shape, axes), np.abs(_mean(differences, axes))
    if x.dtype.kind == "c":
        differences = np.asarray(np.abs(differences))
    squares = pairwise_sum(np.square(differences, out=differences), axes)
    squares = np.where(np.isinf(squares), squares, np.maximum(squares - count * drift * drift, 0))
    variance = squares / max(count - correction, 0)
    return _as_asked(np.sqrt(variance) if if_std else variance, axes, keepdim)


def _version_of_spread(overload: str, if_std: bool) -> None:
    @legacy(overload)
    def version(out: Array, input: Array, dims: Dims, correction: float) -> None:
        attributes = {"if_std": if_std, "keepdim": out.ndim == input.ndim, "correction": correction}
        run_command("ReduceStdV2Update", out, input, dim=dims, **attributes)


_version_of_spread("var", if_std=False)
_version_of_spread("std", if_std=True)


def _command_indices(extreme: str, index_command: str, pair_command: str) -> None:
    find = getattr(np.ndarray, f"arg{extreme}")

    @command(index_command)
    def index_kernel(x: Array, dimension: Array, *, keep_dims: bool = False) -> Any:
        return find(x, dimension.item(), keepdims=keep_dims)

    @command(pair_command, outputs=2)
    def pair_kernel(x: Array, *, dimension: int, keep_dims: bool = False) -> Any:
        """As upstream's does, it gives the indices first."""
        indices = find(x, dimension, keepdims=True)
        results = indices, np.take_along_axis(x, indices, dimension)
        return [_as_asked(result, (dimension,), keep_dims) for result in results]

    @legacy(f"arg{extreme}")
    def index_version(out: Array, input: Array, dims: Dims) -> None:
        if len(dims) == 1:
            run_command(index_command, out, input, dims[0], keep_dims=out.ndim == input.ndim)
        else:
            run_command(index_command, out.reshape(()), input.ravel(), 0)

    @legacy(f"{extreme}_dim")
    def pair_version(values: Array, indices: Array, input: Array, dims: Dims) -> None:
        input = np.atleast_1d(input)
        keep_dims = values.ndim == input.ndim
        run_command(
            pair_command, (indices, values), input, dimension=dims[0] if dims else 0, keep_dims=keep_dims
        )


_command_indices("min", "ArgMin", "ArgMinWithValue")
_command_indices("max", "ArgMaxV2", "ArgMaxWithValue")
