"""Convolutions, in the shapes of ResNet-50's layers. NumPy has no form that a user would write."""

from typing import Any

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, TINY, TRANSPOSED, Inputs


def _layer(
    make: Inputs, side: int, channels: int, filters: int, size: int, groups: int = 1
) -> tuple[Any, ...]:
    """One image, its weights and no bias. Transposed means channels-last."""
    if make.shape == TINY:
        side, channels, filters = 4, 4, 4
    shapes = (1, channels, side, side), (filters, 1 if groups > 1 else channels, size, size)
    if make.layout == TRANSPOSED:
        return *[make.plain((n, h, w, c)).transpose(0, 3, 1, 2) for n, c, h, w in shapes], None
    return *map(make.plain, shapes), None


def _conv2d(side: int, channels: int, filters: int, size: int, stride: int = 1) -> Case:
    return Case(
        "conv2d",
        lambda make: (*_layer(make, side, channels, filters, size), stride, size // 2),
        None,
        (CONTIGUOUS, TRANSPOSED),
        f"{size}x{size}/{stride}, {channels} to {filters} at {side}",
    )


def _depthwise(make: Inputs) -> tuple[Any, ...]:
    x, weight, bias = _layer(make, 56, 128, 128, 3, 128)
    return x, weight, bias, (1, 1), (1, 1), (1, 1), False, (0, 0), len(weight)


def _upsampling(make: Inputs) -> tuple[Any, ...]:
    return *_layer(make, 28, 128, 128, 4), (2, 2), (1, 1), (1, 1), True, (0, 0), 1


def _signal(make: Inputs) -> tuple[Any, ...]:
    channels, length = (4, 16) if make.shape == TINY else (128, make.shape[0])
    return make.plain((1, channels, length)), make.plain((channels, channels, 3)), make.plain((channels,))


FAMILIES["convolution"] = [
    _conv2d(224, 3, 64, 7, 2),
    _conv2d(56, 64, 64, 3),
    _conv2d(56, 64, 256, 1),
    _conv2d(56, 128, 128, 3, 2),
    _conv2d(56, 256, 512, 1, 2),
    _conv2d(28, 128, 128, 3),
    _conv2d(14, 256, 256, 3),
    _conv2d(14, 1024, 256, 1),
    _conv2d(7, 512, 512, 3),
    _conv2d(7, 512, 2048, 1),
    Case("convolution", _depthwise, None, (CONTIGUOUS, TRANSPOSED), "depthwise"),
    Case("convolution", _upsampling, None, (CONTIGUOUS,), "transposed"),
    Case("conv1d", _signal, None, (CONTIGUOUS,)),
]
