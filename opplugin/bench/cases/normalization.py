"""Row-wise operators: along the first, middle and last axis, and on short and long rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, ONE_ARRAY, TRANSPOSED, Inputs

_GROUPS = 4


def softmax(x: Any, axis: int) -> Any:
    powers = x - x.max(axis, keepdims=True)
    np.exp(powers, out=powers)
    powers /= powers.sum(axis, keepdims=True)
    return powers


def log_softmax(x: Any, axis: int) -> Any:
    shifted = x - x.max(axis, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis, keepdims=True))
    return shifted


def _rms_norm(x: Any, shape: Any, weight: Any) -> Any:
    scaled = x / np.sqrt(np.vecdot(x, x)[..., None] / x.shape[-1] + 1e-5)
    scaled *= weight
    return scaled


def _layer_norm(x: Any, shape: Any, weight: Any, bias: Any) -> Any:
    scaled = _rms_norm(x - x.mean(-1, keepdims=True), shape, weight)
    scaled += bias
    return scaled


def _group_norm(x: Any, groups: int, weight: Any, bias: Any) -> Any:
    scaled = _layer_norm(x.reshape(len(x), groups, -1), None, 1, 0).reshape(x.shape)
    scaled *= weight[:, None]
    scaled += bias[:, None]
    return scaled


def rows_of(make: Inputs, length: int) -> Any:
    size = make.shape[0] * make.shape[1]
    return make.array(shape=(max(size // length, 1), min(length, size)))


def _with_parameters(x: Any, make: Inputs, count: int) -> tuple[Any, ...]:
    return x, x.shape[-1:], *[make.plain(x.shape[-1:]) for _ in range(count)]


def _images(make: Inputs) -> tuple[Any, ...]:
    """Of 32 channels at full size. The transposed ones are channels-last."""
    batch, channels, pixels = make.cube().shape
    channels = -(-channels // _GROUPS) * _GROUPS
    if make.layout == TRANSPOSED:
        x = make.plain((batch, pixels, channels)).transpose(0, 2, 1)
    else:
        x = Inputs(make.dtype.name, make.shape, make.layout).array(shape=(batch, channels, pixels))
    return x, _GROUPS, make.plain((channels,)), make.plain((channels,))


def _along_axes(op: str, numpy: Callable[..., Any]) -> list[Case]:
    return [
        Case(op, lambda make: (make.array(), 0), numpy, ONE_ARRAY, "first axis"),
        Case(op, lambda make: (make.cube(), 1), numpy, (CONTIGUOUS,), "middle axis"),
        Case(op, lambda make: (make.array(), 1), numpy, variant="last axis"),
        Case(op, lambda make: (rows_of(make, 100), 1), numpy, (CONTIGUOUS,), "rows of 100"),
        Case(op, lambda make: (rows_of(make, 50_000), 1), numpy, (CONTIGUOUS,), "rows of 50,000"),
    ]


def _over_last_axis(op: str, numpy: Callable[..., Any], parameters: int) -> list[Case]:
    def on_rows_of(length: int) -> Case:
        return Case(
            op,
            lambda make: _with_parameters(rows_of(make, length), make, parameters),
            numpy,
            (CONTIGUOUS,),
            f"rows of {length:,}",
        )

    usual = Case(op, lambda make: _with_parameters(make.array(), make, parameters), numpy)
    return [usual, on_rows_of(100), on_rows_of(50_000)]


FAMILIES["normalization"] = [
    *_along_axes("softmax", softmax),
    *_along_axes("log_softmax", log_softmax),
    *_over_last_axis("layer_norm", _layer_norm, 2),
    *_over_last_axis("rms_norm", _rms_norm, 1),
    Case("group_norm", _images, _group_norm, ONE_ARRAY),
]
