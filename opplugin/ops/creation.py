"""Operators that make arrays: copies, casts, constants and ranges."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opplugin.meta import creation as meta
from opplugin.meta.schema import by_operand
from opplugin.ops.declare import Array, Operand, in_place, operator

__all__ = [
    "arange",
    "clone",
    "constant_pad_nd",
    "copy",
    "copy_",
    "fill",
    "fill_",
    "full_like",
    "ones_like",
    "to_copy",
    "zeros_like",
]


@operator(meta.to_copy, "aclnnInplaceCopy")
def to_copy(input: Array, dtype: Any = None, *, memory_format: Any = None, out: Array | None = None) -> Array:
    """A copy in another dtype. Floats become integers by dropping the fraction."""


@operator(meta.clone, "aclnnInplaceCopy")
def clone(input: Array, *, memory_format: Any = None, out: Array | None = None) -> Array:
    """A copy, laid out like `input`.

    `memory_format` chooses another layout: "contiguous_format", "channels_last" or "channels_last_3d",
    or PyTorch's object of that name.
    """


@operator(meta.copy, "aclnnInplaceCopy")
def copy(input: Array, src: Operand, non_blocking: bool = False, *, out: Array | None = None) -> Array:
    """`src`, broadcast to the shape of `input` and converted to its dtype."""


@operator(meta.fill, by_operand(1, "aclnnInplaceFillTensor", "aclnnInplaceFillScalar"))
def fill(input: Array, value: Operand, *, out: Array | None = None) -> Array:
    """An array like `input` whose every element is `value`, a number or a 0-d array."""


copy_ = in_place(copy)
fill_ = in_place(fill)


@operator(meta.full_like, "aclnnInplaceFillScalar")
def full_like(
    input: Array,
    fill_value: Operand,
    *,
    dtype: Any = None,
    memory_format: Any = None,
    out: Array | None = None,
) -> Array:
    """`fill_value` in the shape of `input`, and by default in its dtype and layout."""


@operator(meta.filled_with(0), "aclnnInplaceZero")
def zeros_like(
    input: Array, *, dtype: Any = None, memory_format: Any = None, out: Array | None = None
) -> Array:
    """Zeros in the shape of `input`, and by default in its dtype and layout."""


@operator(meta.filled_with(1), "aclnnInplaceOne")
def ones_like(
    input: Array, *, dtype: Any = None, memory_format: Any = None, out: Array | None = None
) -> Array:
    """Ones in the shape of `input`, and by default in its dtype and layout."""


@operator(meta.constant_pad_nd, "aclnnConstantPadNd")
def constant_pad_nd(
    input: Array, pad: Sequence[int], value: Operand = 0, *, out: Array | None = None
) -> Array:
    """`input` in a border of `value`.

    `pad` holds the widths before and after the last dim, then those of the dim before it, and so on.
    A negative width cuts elements off.
    """


@operator(meta.arange, "aclnnArange")
def arange(
    start: float | None = None,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: Any = None,
    out: Array | None = None,
) -> Array:
    """Numbers `step` apart, from `start` up to but not including `end`; `arange(n)` counts from 0 to n.

    The dtype is int64 if all three are integers, and float32 otherwise.
    """
