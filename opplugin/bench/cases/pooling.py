"""Operators that reduce each window of an image."""

import functools
import math
from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, STRIDED, TRANSPOSED, Inputs

IMAGES = CONTIGUOUS, TRANSPOSED, STRIDED
"""Transposed images are channels-last."""


def images(make: Inputs, side: int = 56, channels: int = 64) -> Any:
    size = math.prod(make.shape)
    if size < channels * side * side:
        side, channels = 4, size // 16
    batch = size // (channels * side * side)
    if make.layout == TRANSPOSED:
        return make.plain((batch, side, side, channels)).transpose(0, 3, 1, 2)
    return make.array(shape=(batch, channels, side, side))


def _by_taps(ufunc: np.ufunc, fill: float, x: Any, size: int, stride: int, pad: int) -> Any:
    x = np.pad(x, ((0, 0), (0, 0), (pad, pad), (pad, pad)), constant_values=fill) if pad else x
    windows = np.lib.stride_tricks.sliding_window_view(x, (size, size), (2, 3))[:, :, ::stride, ::stride]
    return functools.reduce(ufunc, [windows[(..., *tap)] for tap in np.ndindex(size, size)])


def _average(x: Any, size: int, stride: int, pad: int) -> Any:
    return _by_taps(np.add, 0, x, size, stride, pad) / size**2


def _pool(op: str, numpy: Any, *window: int) -> Case:
    return Case(
        op, lambda make: (images(make), *window), numpy, IMAGES, "{0}x{0}, stride {1}".format(*window)
    )


_largest = functools.partial(_by_taps, np.maximum, -np.inf)

FAMILIES["pooling"] = [
    _pool("max_pool2d", _largest, 3, 2, 1),
    _pool("max_pool2d", _largest, 2, 2, 0),
    _pool("max_pool2d_with_indices", None, 3, 2, 1),
    _pool("avg_pool2d", _average, 2, 2, 0),
    _pool("avg_pool2d", _average, 3, 1, 1),
    Case(
        "adaptive_avg_pool2d",
        lambda make: (images(make, 7, 2048), 1),
        lambda x, _: x.mean((2, 3), keepdims=True),
        IMAGES,
        "to 1x1",
    ),
    Case("adaptive_avg_pool2d", lambda make: (images(make), 6), None, IMAGES, "to 6x6"),
]
