"""Convolutions. As in PyTorch they are cross-correlations: the weights are not flipped."""

from __future__ import annotations

from opplugin.meta import convolution as meta
from opplugin.ops.declare import Array, operator
from opplugin.ops.pooling import Sizes

__all__ = ["conv1d", "conv2d", "convolution"]


@operator(meta.convolution, "aclnnConvolution")
def convolution(
    input: Array,
    weight: Array,
    bias: Array | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    *,
    out: Array | None = None,
) -> Array:
    """The general form of `conv2d`: a batch with any number of spatial dims, `transposed` or not.

    A transposed convolution's `weight` is `(in_channels, out_channels / groups, ...)`, and `output_padding`
    lengthens its result.
    """


@operator(meta.of_rank(1), "aclnnConvolution")
def conv1d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    out: Array | None = None,
) -> Array:
    """`conv2d` for signals, `(N, C, L)` or `(C, L)`."""


@operator(meta.of_rank(2), "aclnnConvolution")
def conv2d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    *,
    out: Array | None = None,
) -> Array:
    """Images, `(N, C, H, W)` or `(C, H, W)`, filtered by `weight`, `(out_channels, C / groups, kH, kW)`.

    `padding` is a width of zeros, "valid" for none, or "same" to keep the images' size.
    """
