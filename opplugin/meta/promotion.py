"""PyTorch's type promotion; NumPy's where PyTorch defines none."""

import enum
import functools
from collections.abc import Iterable

import numpy as np

from opplugin import dtypes
from opplugin.dtypes import COMPLEX64, FLOAT32, DType
from opplugin.meta.tensor import Tensor


class Promote(enum.Enum):
    """How a pointwise operator's operands and result get their dtypes."""

    DEFAULT = enum.auto()
    """Both have the promoted dtype."""
    INT_TO_FLOAT = enum.auto()
    """Likewise, but integers and bools become float32."""
    TO_BOOL = enum.auto()
    """Operands have the promoted dtype, and the result is bool."""
    COMPLEX_TO_REAL = enum.auto()
    """Operands have the promoted dtype, and the result is that of its real part."""


@functools.cache
def promote_types(first: DType, second: DType) -> DType:
    if first is second:
        return first
    low, high = sorted((first, second), key=lambda dtype: dtype.category)
    if high.is_inexact and not low.is_inexact:
        return high
    return dtypes.from_numpy(np.promote_types(low.compute.numpy, high.compute.numpy))


def result_type(operands: Iterable[Tensor]) -> DType:
    """Arrays outrank 0-d arrays, which outrank numbers; a lower rank counts only for a higher category."""
    by_rank: list[DType | None] = [None, None, None]
    for operand in operands:
        rank = 2 if operand.shape else 0 if operand.is_number else 1
        known = by_rank[rank]
        by_rank[rank] = operand.dtype if known is None else promote_types(known, operand.dtype)
    result = None
    for dtype in by_rank:
        if dtype is not None:
            result = dtype if result is None else _outranking(dtype, result)
    assert result is not None
    return result


def _outranking(dtype: DType, weaker: DType) -> DType:
    if weaker.category <= dtype.category:
        return dtype
    return promote_types(dtype, COMPLEX64) if dtype.is_float else weaker


def to_float(dtype: DType) -> DType:
    return dtype if dtype.is_inexact else FLOAT32
