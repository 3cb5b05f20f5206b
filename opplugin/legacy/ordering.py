"""Commands that put elements in order, with equal ones in the order of their indices."""

from typing import Any

import numpy as np

from opplugin import dtypes
from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command


def _widened(x: Array) -> Array:
    """NumPy compares the half types slowly, and does not order bfloat16's NaN."""
    return x.astype(dtypes.from_numpy(x.dtype).compute.numpy, copy=False)


def _stable_order(rows: Array, descending: bool) -> Array:
    if not descending:
        return np.argsort(rows, kind="stable")
    return rows.shape[-1] - 1 - np.argsort(rows[..., ::-1], kind="stable")[..., ::-1]


def _first_in_order(rows: Array, k: int, descending: bool) -> Array:
    """The ascending indices of the `k` elements of each row that a stable sort puts first."""
    rank = rows.shape[-1] - k if descending else k - 1
    last = np.partition(rows, rank)[..., rank, None]
    is_nan, last_is_nan = rows != rows, last != last
    tied = (rows == last) | (is_nan & last_is_nan)
    before = ((rows > last) | is_nan if descending else (rows < last) | last_is_nan) & ~tied
    if np.count_nonzero(before) + np.count_nonzero(tied) > k * last.size:
        tied &= tied.cumsum(-1) <= k - before.sum(-1, keepdims=True)
    return np.flatnonzero(before | tied).reshape(*rows.shape[:-1], k) % rows.shape[-1]


def _ordered(x: Array, k: int, axis: int, descending: bool) -> tuple[Array, Array]:
    rows = _widened(x).swapaxes(axis, -1)
    if 0 < 2 * k < rows.shape[-1]:
        chosen = _first_in_order(rows, k, descending)
        order = _stable_order(np.take_along_axis(rows, chosen, -1), descending)
        indices = np.take_along_axis(chosen, order, -1).swapaxes(axis, -1)
    else:
        indices = _stable_order(rows, descending)[..., :k].swapaxes(axis, -1)
    return np.take_along_axis(x, indices, axis), indices


@command("Sort", outputs=2, moves_data=True)
def sort_command(x: Array, *, axis: int = -1, descending: bool = False) -> Any:
    return _ordered(x, x.shape[axis], axis, descending)


@command("TopKV2", outputs=2, moves_data=True)
def top_k_v2(x: Array, k: Array, *, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return _ordered(x, k.item(), dim, largest)


@legacy("sort")
def sort(values: Array, indices: Array, input: Array, dim: int, descending: bool) -> None:
    values, indices, input = np.atleast_1d(values, indices, input)
    run_command("Sort", (values, indices), input, axis=dim, descending=descending)


@legacy("argsort")
def argsort(indices: Array, input: Array, dim: int, descending: bool) -> None:
    sort(np.empty_like(input), indices, input, dim, descending)


@legacy("topk")
def topk(values: Array, indices: Array, input: Array, dim: int, largest: bool) -> None:
    values, indices, input = np.atleast_1d(values, indices, input)
    run_command(
        "TopKV2", (values, indices), input, [values.shape[dim]], dim=dim, largest=largest, sorted=True
    )
