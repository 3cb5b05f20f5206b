"""Scans: each result is a total of the elements up to it along one dim."""

from typing import Any

from opplugin.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, NUMBERS, DType
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.reduction import total_dtype
from opplugin.meta.tensor import Tensor, empty


def running_dtype(dtype: DType) -> DType:
    """What the running total is kept in, as in PyTorch: one precision up, where there is one."""
    return {FLOAT32: FLOAT64, COMPLEX64: COMPLEX128}.get(dtype, dtype.compute)


def cumulative(input: Tensor, dim: int, dtype: Any) -> Call:
    dim, result = checks.wrap_dim(dim, input.ndim), checks.supported(total_dtype(input, dtype), NUMBERS)
    return Call(
        input.dtype,
        (empty(input.shape, result, input.strides),),
        (input.to(result), dim),
        in_place=InPlace.FIRST,
        dtype_from_out=dtype is None,
    )
