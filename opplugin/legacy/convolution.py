"""Convolution as a matrix product of the weights and each image's patches."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command
from opplugin.meta.convolution import Geometry
from opplugin.meta.tensor import Shape

_PATCH_ELEMENTS = 1 << 20


def _every(steps: Shape) -> list[slice]:
    return [slice(None, None, step) for step in steps]


@command("Conv2D")
def conv(
    x: Array, filters: Array, bias: Array | None = None, *, strides: Shape, dilations: Shape, groups: int = 1
) -> Any:
    """It takes any number of spatial dims, and an input that is already padded."""
    rank = x.ndim - 2
    reach = [(size - 1) * step + 1 for size, step in zip(filters.shape[2:], dilations, strict=True)]
    windows = sliding_window_view(x, reach, tuple(range(2, x.ndim)))
    windows = windows[:, :, *_every(strides), *_every(dilations)]
    places, depth = windows.shape[2 : 2 + rank], math.prod(filters.shape[1:])
    patches = np.moveaxis(windows, range(2, 2 + rank), range(-rank, 0))
    weights = filters.reshape(groups, len(filters) // groups, depth)
    result = np.empty((len(x), *weights.shape[:2], math.prod(places)), x.dtype)
    step = max(_PATCH_ELEMENTS // (math.prod(patches.shape[1:]) or 1), 1)
    for first in range(0, len(x), step):
        some = patches[first : first + step]
        np.matmul(
            weights,
            some.reshape(len(some), groups, depth, math.prod(places)),
            out=result[first : first + step],
        )
    result = result.reshape(len(x), len(filters), *places)
    if bias is not None:
        result += bias.reshape(-1, *[1] * rank)
    return result


def _flipped(weight: Array, groups: int) -> Array:
    """A transposed convolution's weights as an ordinary one's."""
    channels, filters, *taps = weight.shape
    swapped = weight.reshape(groups, channels // groups, filters, *taps).swapaxes(1, 2)
    return np.flip(swapped.reshape(groups * filters, channels // groups, *taps), tuple(range(2, weight.ndim)))


@legacy("convolution", "conv1d", "conv2d")
def convolution(out: Array, input: Array, weight: Array, bias: Array | None, geometry: Geometry) -> None:
    if not out.size:
        return
    if input.ndim < weight.ndim:
        out, input = out[None], input[None]
    spans = geometry.spans(input.shape[2:])
    if geometry.transposed:
        spread = np.zeros((*input.shape[:2], *spans), input.dtype)
        spread[:, :, *_every(geometry.spread)] = input
        input, weight = spread, _flipped(weight, geometry.groups)
    if any(geometry.before + geometry.after):
        # Widening before cutting allows a cut that is longer than the input.
        sides = list(zip(spans, geometry.before, geometry.after, strict=True))
        widths = [(max(before, 0), max(after, 0)) for _, before, after in sides]
        kept = [slice(max(-before, 0), min(after, 0) or None) for _, before, after in sides]
        input = np.pad(input, [(0, 0), (0, 0), *widths])[:, :, *kept]
    attributes = {"strides": geometry.stride, "dilations": geometry.dilation, "groups": geometry.groups}
    run_command("Conv2D", out, input, weight, bias, **attributes)
