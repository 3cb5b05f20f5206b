"""Reductions. Tiers receive the reduced dims in ascending order, and results with or without them."""

import math
from typing import Any

from opplugin.dtypes import (
    BOOL,
    FLOATS,
    INEXACT,
    INT64,
    REALS,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    DType,
    as_dtype,
)
from opplugin.meta import checks
from opplugin.meta.call import Call
from opplugin.meta.promotion import to_float
from opplugin.meta.tensor import Shape, Tensor, empty

Dims = tuple[int, ...]

_NEEDS_DIM = (
    "Expected reduction dim to be specified for input.numel() == 0. "
    "Specify the reduction dim with the 'dim' argument."
)


def reduced(input: Tensor, dims: Dims, keepdim: bool, dtype: DType) -> Tensor:
    """The result of reducing some dims, with the others in the input's memory order."""
    if checks.flag("keepdim", keepdim):
        shape = [1 if dim in dims else size for dim, size in enumerate(input.shape)]
        return empty(tuple(shape), dtype, input.strides)
    kept = [dim for dim in range(len(input.shape)) if dim not in dims]
    return empty(tuple([input.shape[dim] for dim in kept]), dtype, [input.strides[dim] for dim in kept])


def count_along(shape: Shape, dims: Dims) -> int:
    """How many elements go into each result."""
    return math.prod([shape[dim] for dim in dims])


def one_dim(input: Tensor, dim: Any) -> Dims:
    """The dim that an int names, or all of them for None."""
    if dim is None:
        return tuple(range(input.ndim))
    dim = checks.wrap_dim(dim, input.ndim)
    return (dim,) if input.shape else ()


def several_dims(input: Tensor, dim: Any) -> Dims:
    """Likewise, but a tuple names several, and an empty one means all."""
    if type(dim) is not tuple:
        return one_dim(input, dim)
    dims = sorted([checks.wrap_dim(each, input.ndim) for each in dim])
    for each in dims:
        if dims.count(each) > 1:
            raise RuntimeError(f"dim {each} appears multiple times in the list of dims")
    return tuple(dims) if dims and input.shape else one_dim(input, None)


def total_dtype(input: Tensor, dtype: Any) -> DType:
    """What a sum or product has: the dtype asked for, or else the input's with integers widened."""
    if dtype is not None:
        return as_dtype(dtype)
    if input.dtype.is_inexact:
        return input.dtype
    return UINT64 if input.dtype in (UINT16, UINT32, UINT64) else INT64


def _total(input: Tensor, read: DType, dims: Dims, keepdim: bool, result: DType, asked: Any) -> Call:
    results = (reduced(input, dims, keepdim, result),)
    return Call(input.dtype, results, (input.to(read), dims), dtype_from_out=asked is None)


def sum_(input: Tensor, dim: Any, keepdim: bool, dtype: Any) -> Call:
    result = total_dtype(input, dtype)
    return _total(input, result, several_dims(input, dim), keepdim, result, dtype)


def prod(input: Tensor, dim: Any, keepdim: bool, dtype: Any) -> Call:
    result = total_dtype(input, dtype)
    return _total(input, result, one_dim(input, dim), keepdim, result, dtype)


def nansum(input: Tensor, dim: Any, keepdim: bool, dtype: Any) -> Call:
    """Tiers convert the input themselves, once its NaNs are gone."""
    read, result = checks.supported(input.dtype, REALS), total_dtype(input, dtype)
    if read.is_float:
        checks.supported(result, REALS)
    return _total(input, read, several_dims(input, dim), keepdim, result, dtype)


def _mean_dtype(input: Tensor, dtype: Any) -> DType:
    result = input.dtype if dtype is None else as_dtype(dtype)
    if not result.is_inexact:
        raise RuntimeError(
            f"could not infer output dtype. {'Input' if dtype is None else 'Optional'} dtype must be "
            f"either a floating point or complex dtype. Got: {result}"
        )
    return result


def mean(input: Tensor, dim: Any, keepdim: bool, dtype: Any) -> Call:
    result = _mean_dtype(input, dtype)
    read = result if result is input.dtype else result.compute
    return _total(input, read, several_dims(input, dim), keepdim, result, dtype)


def nanmean(input: Tensor, dim: Any, keepdim: bool, dtype: Any) -> Call:
    checks.supported(input.dtype, FLOATS)
    result = checks.supported(_mean_dtype(input, dtype), REALS)
    return _total(input, result, several_dims(input, dim), keepdim, result, dtype)


def spread(input: Tensor, dim: Any, correction: Any, keepdim: bool) -> Call:
    """`var` and `std`."""
    dtype, dims = checks.supported(input.dtype, INEXACT), several_dims(input, dim)
    correction = 1.0 if correction is None else checks.real("correction", correction)
    result, warning = reduced(input, dims, keepdim, dtype.real), None
    if count_along(input.shape, dims) <= correction:
        warning = (
            "degrees of freedom is <= 0. Correction should be strictly less than the reduction factor "
            "(input numel divided by output numel)."
        )
    return Call(dtype, (result,), (input, dims, correction), casts_out=True, warning=warning)


def logsumexp(input: Tensor, dim: Any, keepdim: bool) -> Call:
    if dim is None:
        raise TypeError("argument 'dim' must be an int or a tuple of ints, not None")
    dtype, dims = to_float(input.dtype), several_dims(input, dim)
    return Call(input.dtype, (reduced(input, dims, keepdim, dtype),), (input.to(dtype), dims), casts_out=True)


def truth(input: Tensor, dim: Any, keepdim: bool) -> Call:
    """`any` and `all`. Unlike the others, they reduce nothing for an empty tuple."""
    dims = () if dim == () else several_dims(input, dim)
    result = reduced(input, dims, keepdim, UINT8 if input.dtype is UINT8 else BOOL)
    return Call(input.dtype, (result,), (input.to(BOOL), dims))


def count_nonzero(input: Tensor, dim: Any) -> Call:
    dims = several_dims(input, dim)
    return Call(input.dtype, (reduced(input, dims, False, INT64),), (input.to(BOOL), dims))


def _extremes(
    input: Tensor, dim: Any, dims: Dims, keepdim: bool, *dtypes: DType, error: type[Exception] = RuntimeError
) -> Call:
    """Results that pick one of the elements, so that there must be one."""
    if 0 in input.shape and dim in (None, ()):
        raise error(_NEEDS_DIM)
    for each in dims:
        if input.shape[each] == 0:
            raise IndexError(f"Expected reduction dim {each} to have non-zero size.")
    results = tuple([reduced(input, dims, keepdim, dtype) for dtype in dtypes])
    return Call(checks.supported(input.dtype, REALS), results, (input, dims))


def extreme(input: Tensor, dim: Any, keepdim: bool) -> Call:
    return _extremes(input, dim, several_dims(input, dim), keepdim, input.dtype)


def extreme_of_all(input: Tensor) -> Call:
    call = extreme(input, None, False)
    call.casts_out = True
    return call


def extreme_with_index(input: Tensor, dim: int, keepdim: bool) -> Call:
    return _extremes(input, dim, one_dim(input, dim), keepdim, input.dtype, INT64)


def both_extremes(input: Tensor, dim: Any, keepdim: bool) -> Call:
    return _extremes(input, dim, one_dim(input, dim), keepdim, input.dtype, input.dtype)


def index_of_extreme(input: Tensor, dim: Any, keepdim: bool) -> Call:
    checks.supported(input.dtype, REALS - {BOOL})
    return _extremes(input, dim, one_dim(input, dim), keepdim, INT64, error=IndexError)
