"""Operators that reduce each window of an image. Images are `(N, C, H, W)` or `(C, H, W)`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opplugin.meta import pooling as meta
from opplugin.ops.declare import Array, ValuesAndIndices, operator, public

__all__ = ["adaptive_avg_pool2d", "avg_pool2d", "max_pool2d", "max_pool2d_with_indices"]

Sizes = int | Sequence[int]
"""One number for all spatial dims, or one for each."""


@operator(meta.max_pool2d_with_indices, "aclnnMaxPool2dWithMask", returns=ValuesAndIndices)
def max_pool2d_with_indices(
    input: Array,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    *,
    out: tuple[Array, Array] | None = None,
) -> ValuesAndIndices:
    """The largest element of each window, and its index in the flattened `(H, W)` plane.

    The first of equal elements wins, and the last NaN.
    """


@operator(meta.max_pool2d, "aclnnMaxPool", name="max_pool2d")
def _max_pool2d(
    input: Array,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    *,
    out: Array | None = None,
) -> Array: ...


@public
def max_pool2d(
    input: Array,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Any = None,
) -> Any:
    """The largest element of each window. `stride` is `kernel_size` by default.

    With `ceil_mode`, a last window that overhangs the padded image counts too.
    """
    pool = max_pool2d_with_indices if return_indices else _max_pool2d
    return pool(input, kernel_size, stride, padding, dilation, ceil_mode, out=out)


@operator(meta.avg_pool2d, "aclnnAvgPool2d")
def avg_pool2d(
    input: Array,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """The mean of each window, in which padding counts as zeros unless `count_include_pad` is false."""


@operator(meta.adaptive_avg_pool2d, "aclnnAdaptiveAvgPool2d")
def adaptive_avg_pool2d(
    input: Array, output_size: int | Sequence[int | None], *, out: Array | None = None
) -> Array:
    """The means of a grid of `output_size` windows that cover the image. None keeps a dim's size."""
