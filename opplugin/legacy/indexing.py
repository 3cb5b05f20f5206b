"""Commands that pick elements by index or by mask."""

import functools
import math
from typing import Any, Literal

import numpy as np

from opplugin import chips, dtypes, errors, settings
from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import Allocate, legacy, run_command, uses_command
from opplugin.meta.indexing import NORM_EPSILON, check_put, raise_out_of_range


def check_indices(index: Array, size: int, lowest: int = 0) -> None:
    if index.size and not lowest <= index.min() <= index.max() < size:
        raise_out_of_range(index, size, lowest)


@command("GatherV2", moves_data=True)
def gather_v2(x: Array, index: Array, axis: Array, *, batch_dims: Literal[0] = 0) -> Any:
    check_indices(index, x.shape[axis.item()])
    return np.take(x, index, axis.item())


@command("Cast", moves_data=True)
def cast(x: Array, *, out: Array) -> Any:
    np.copyto(out, x, casting="unsafe")
    return out


@command("MaskedFill", moves_data=True)
def masked_fill(x: Array, mask: Array, value: Array) -> Any:
    return np.where(mask, value.astype(x.dtype), x)


uses_command("masked_fill", "MaskedFill")


@functools.cache
def _advise_32_bits() -> None:
    errors.warn(
        "index_select on 64-bit data is slow on an Ascend chip's legacy path; 32-bit data is faster there"
    )


@legacy("index_select")
def index_select(out: Array, input: Array, dim: int, index: Array) -> None:
    if input.dtype == np.int64 and settings.current().soc != chips.HOST:
        _advise_32_bits()
    input, index, out = np.atleast_1d(input, index, out)
    if input.dtype == np.bool_:  # upstream's GatherV2 takes no bool
        picked = np.empty_like(out, np.int32)
        run_command("GatherV2", picked, input.astype(np.int32), index, [dim], batch_dims=0)
        run_command("Cast", out, picked)
    else:
        run_command("GatherV2", out, input, index, [dim], batch_dims=0)


def _along(x: Array, index: Array, axis: int) -> tuple[Array, ...]:
    """The subscript that picks, for each element of `index`, the one at that index along an axis."""
    check_indices(index, x.shape[axis])
    places = np.indices(index.shape, sparse=True)
    return (*places[:axis], index, *places[axis + 1 :])


@command("GatherElements", moves_data=True)
def gather_elements(x: Array, index: Array, *, dim: int) -> Any:
    if not index.size:
        return np.empty(index.shape, x.dtype)
    x, places = np.atleast_1d(x, index)
    return x[_along(x, places, dim % x.ndim)].reshape(index.shape)


@legacy("gather")
def gather(out: Array, input: Array, dim: int, index: Array) -> None:
    run_command("GatherElements", out, input, index, dim=dim)


@command("Renorm")
def renorm(x: Array, *, p: float, maxnorm: float) -> Any:
    magnitudes = np.abs(x).astype(np.promote_types(x.real.dtype, np.float64))
    norms = np.linalg.norm(magnitudes, p, -1, keepdims=True)
    return x * np.where(norms > maxnorm, maxnorm / (norms + NORM_EPSILON), 1).astype(x.real.dtype)


@legacy("embedding")
def embedding(out: Array, weight: Array, index: Array, max_norm: float | None, norm_type: float) -> None:
    run_command("GatherV2", out, weight, index, [0], batch_dims=0)
    if max_norm is not None and out.size:
        run_command("Renorm", out, out, p=norm_type, maxnorm=max_norm)


Reduce = Literal["none", "add", "mul"]


def _updated(x: Array, subscript: tuple[Any, ...], updates: Array, reduction: Reduce, out: Array) -> Array:
    """Fill `out`, which may be any of the others, with `x` after the updates."""
    if updates is out or any(part is out for part in subscript):
        out = np.empty_like(out)
    working = dtypes.from_numpy(x.dtype).compute.numpy
    if reduction != "none" and working != out.dtype:
        out, updates = np.empty_like(out, working), updates.astype(working, copy=False)
    np.copyto(out, x, casting="unsafe")
    if reduction == "none":
        np.atleast_1d(out)[subscript] = updates
    else:
        (np.add if reduction == "add" else np.multiply).at(np.atleast_1d(out), subscript, updates)
    return out


@command("ScatterElements", moves_data=True, elementwise=True)
def scatter_elements(
    x: Array, index: Array, updates: Array, *, axis: int, reduction: Reduce = "none", out: Array
) -> Any:
    if not index.size:
        return x
    rows, index = np.atleast_1d(x, index)
    if updates.ndim and updates.shape != index.shape:
        updates = updates[tuple(map(slice, index.shape))].copy()
    return _updated(x, _along(rows, index, axis % rows.ndim), updates, reduction, out)


@legacy("scatter", "scatter_add")
def scatter(out: Array, input: Array, dim: int, index: Array, src: Array, reduce: str | None) -> None:
    reduction = {None: "none", "add": "add", "multiply": "mul"}[reduce]
    run_command("ScatterElements", out, input, index, src, axis=dim, reduction=reduction)


@command("InplaceIndexAdd", moves_data=True, elementwise=True)
def inplace_index_add(
    x: Array, index: Array, updates: Array, alpha: Array | None = None, *, axis: int, out: Array
) -> Any:
    shape, index = x.shape or (1,), np.atleast_1d(index)
    check_indices(index, shape[axis])
    if alpha is not None and alpha != 1:
        updates = np.multiply(updates, alpha, dtype=dtypes.from_numpy(x.dtype).compute.numpy)
    return _updated(x, (*(slice(None),) * (axis % len(shape)), index), updates, "add", out)


@legacy("index_add")
def index_add(out: Array, input: Array, dim: int, index: Array, source: Array, alpha: Array) -> None:
    run_command("InplaceIndexAdd", out, input, index, source, alpha, axis=dim)


@command("IndexPutV2", moves_data=True, elementwise=True)
def index_put_v2(x: Array, values: Array, *indices: Array, accumulate: bool = False, out: Array) -> Any:
    shapes, dim = [], 0
    for index in indices:
        is_mask = index.dtype == np.bool_
        if not is_mask:
            check_indices(index, x.shape[dim], -x.shape[dim])
        shapes.append((int(np.count_nonzero(index)),) if is_mask else index.shape)
        dim += index.ndim if is_mask else 1
    picks = check_put(shapes, x.shape[dim:], values.shape)
    if len(picks) > 1:  # NumPy would go through them in memory order
        values = (
            np.broadcast_to(values, picks + x.shape[dim:]).copy().reshape(math.prod(picks), *x.shape[dim:])
        )
        integers = [
            part for index in indices for part in (_positions(index) if index.dtype == np.bool_ else [index])
        ]
        indices = tuple([np.broadcast_to(index, picks).flatten() for index in integers])
    return _updated(x, indices, values, "add" if accumulate else "none", out)


def _positions(mask: Array) -> tuple[Array, ...]:
    return mask.nonzero() if mask.ndim else ()


@legacy("index_put")
def index_put(out: Array, input: Array, indices: tuple[Array, ...], values: Array, accumulate: bool) -> None:
    run_command("IndexPutV2", out, input, values, *indices, accumulate=accumulate)


@command("Index", moves_data=True)
def index_command(x: Array, *indices: Array | None) -> Any:
    for index, size in zip(indices, x.shape, strict=False):
        if index is not None:
            check_indices(index, size, -size)
    return x[tuple([slice(None) if index is None else index for index in indices])]


@legacy("index")
def index(out: Array, input: Array, indices: tuple[Array | None, ...], _first: int) -> None:
    run_command("Index", out, input, *indices)


@command("MaskedSelect", moves_data=True)
def compress(x: Array, mask: Array) -> Any:
    x, mask = np.broadcast_arrays(x, mask)
    return np.compress(mask.ravel(), x)


@legacy("masked_select")
def masked_select(allocate: Allocate, input: Array, mask: Array) -> None:
    repeats = np.broadcast(input, mask).size // (mask.size or 1)
    run_command("MaskedSelect", allocate(int(np.count_nonzero(mask)) * repeats), input, mask)


@command("NonZero", moves_data=True)
def non_zero(x: Array, *, transpose: bool = False) -> Any:
    return np.argwhere(x).T if transpose else np.argwhere(x)


@legacy("nonzero")
def nonzero(allocate: Allocate, input: Array, rank: int) -> None:
    mask = input.astype(np.bool_, copy=False).reshape(input.shape or (1,) * rank)
    run_command("NonZero", allocate(int(np.count_nonzero(mask))), mask, transpose=False)
