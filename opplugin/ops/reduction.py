"""Operators that reduce over dims."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from opplugin.meta import reduction as meta
from opplugin.meta.intake import MISSING
from opplugin.ops.binary import minimum
from opplugin.ops.declare import Array, Operand, ValuesAndIndices, operator, public, renamed

__all__ = ["min"]

_DIM_TYPES = (int, str, np.integer)


@operator(meta.extreme_of_all, "aclnnMin", name="min")
def _min_all(input: Array, *, out: Array | None = None) -> Array: ...


@operator(meta.extreme_with_index, "aclnnMinDim", name="min", returns=ValuesAndIndices)
def _min_dim(input: Array, dim: Hashable, keepdim: bool = False, *, out: Any = None) -> ValuesAndIndices: ...


@public
def min(
    input: Array,
    dim: Hashable | Array | None = None,
    keepdim: bool = False,
    *,
    other: Operand | None = None,
    out: Any = None,
    axis: Hashable = MISSING,
    keepdims: bool = MISSING,
) -> Any:
    """The smallest element; with `dim`, `(values, indices)` along it; with another array, `minimum`.

    NaN counts as the smallest. Among equals, the first one's index is given.
    """
    if axis is not MISSING:
        dim = renamed("min", "dim", dim, None, axis)
    if keepdims is not MISSING:
        keepdim = renamed("min", "keepdim", keepdim, False, keepdims)
    if other is None and isinstance(dim, _DIM_TYPES):
        return _min_dim(input, dim, keepdim, out=out)
    if keepdim or isinstance(dim, tuple) or (dim is not None and other is not None):
        raise TypeError(
            "min(): takes one dim, with or without keepdim, or another array; amin takes several dims"
        )
    if dim is None and other is None:
        return _min_all(input, out=out)
    return minimum(input, dim if other is None else other, out=out)
