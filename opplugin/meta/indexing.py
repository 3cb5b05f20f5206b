"""Operators that pick elements by index or by mask."""

from typing import Any, NoReturn

import numpy as np

from opplugin.dtypes import BOOL, INT32, INT64
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.pointwise import broadcast_result
from opplugin.meta.tensor import Tensor, empty, replaced


def index_dtype(index: Tensor) -> Tensor:
    # An empty list arrives as float64, and holds no bad index.
    if index.dtype not in (INT32, INT64) and index.size:
        raise RuntimeError(f"Expected dtype int32 or int64 for index, but got {index.dtype}")
    return index if index.size else index.to(INT64)


def raise_out_of_range(index: Any, size: int) -> NoReturn:
    """Name the first index that is not in `range(size)`. Each tier finds out that there is one."""
    index = np.asarray(index)
    first = index[(index < 0) | (index >= size)].flat[0]
    raise IndexError(f"index out of range in self: {first} is out of bounds for a dimension with size {size}")


def index_select(input: Tensor, dim: int, index: Tensor) -> Call:
    dim = checks.wrap_dim(dim, input.ndim)
    if index.ndim > 1:
        raise IndexError(f"Index is supposed to be a vector, but it has shape {list(index.shape)}")
    index = index_dtype(index)
    if not input.shape and index.size != 1:
        raise RuntimeError(f"Index to scalar can have only 1 value, got {index.size} value(s)")
    if input.shape and input.shape[dim] == 0 and index.size:
        raise RuntimeError("self indexing axis dim should be positive")
    shape = replaced(input.shape, dim, index.size) if input.shape else ()
    return Call(input.dtype, (empty(shape, input.dtype, input.strides),), (input, dim, index))


def masked_fill(input: Tensor, mask: Tensor, value: Tensor) -> Call:
    if mask.dtype is not BOOL:
        raise RuntimeError(f"only supports boolean masks, but got mask with dtype {mask.dtype}")
    if value.shape:
        raise RuntimeError(f"only supports a 0-dimensional value tensor, but got {value.ndim} dimension(s)")
    arguments = input, mask, checks.fill_value(value, input.dtype)
    return Call(input.dtype, (broadcast_result((input, mask), input.dtype),), arguments, in_place=InPlace.ANY)
