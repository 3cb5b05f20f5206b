"""Checking `out`, for both tiers."""

import functools

import numpy as np

from opplugin.dtypes import DType
from opplugin.errors import OutShapeError
from opplugin.meta.tensor import Shape, Tensor


def check_out(out: Tensor, writeable: bool, shape: Shape, dtype: DType, casts: bool) -> None:
    if not writeable:
        raise RuntimeError("the output array is read-only")
    if casts and out.stored.category < dtype.category:
        raise RuntimeError(f"result type {dtype} can't be cast to the desired output type {out.stored}")
    if not casts and out.stored is not dtype:
        raise RuntimeError(f"Expected out tensor to have dtype {dtype}, but got {out.stored} instead")
    if overlaps_itself(out):
        raise RuntimeError(
            "unsupported operation: more than one element of the written-to tensor "
            "refers to a single memory location"
        )
    check_out_shape(out.shape, shape)


def check_out_shape(given: Shape, shape: Shape) -> None:
    if given != shape:
        raise OutShapeError(f"output with shape {list(given)} doesn't match the result's shape {list(shape)}")


def overlaps_itself(tensor: Tensor) -> bool:
    if 0 in tensor.shape:
        return False
    axes = sorted(
        [(abs(stride), size) for size, stride in zip(tensor.shape, tensor.strides, strict=True) if size > 1]
    )
    reach = tensor.stored.itemsize
    for stride, size in axes:
        if stride < reach:
            return axes[0][0] == 0 or _has_close_offsets(axes, tensor.stored.itemsize)
        reach += stride * (size - 1)
    return False


def _has_close_offsets(axes: list[tuple[int, int]], itemsize: int) -> bool:
    """The exact test, for axes that interleave, as only `as_strided` makes them."""
    if np.prod([size for _, size in axes], dtype=object) * itemsize > itemsize + sum(
        s * (n - 1) for s, n in axes
    ):
        return True
    offsets = functools.reduce(np.add.outer, (np.arange(size) * stride for stride, size in axes))
    return bool((np.diff(np.sort(offsets, axis=None)) < itemsize).any())
