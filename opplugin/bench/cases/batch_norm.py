"""Normalisation of each channel."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.cases.pooling import IMAGES, images
from opplugin.bench.inputs import Inputs


def _arguments(make: Inputs, side: int, channels: int, *attributes: Any) -> tuple[Any, ...]:
    x = images(make, side, channels)
    return x, *[make.plain(x.shape[1:2], 1, 2) for _ in range(4)], *attributes


def _infer(x: Any, mean: Any, var: Any, weight: Any, bias: Any) -> Any:
    scale = weight / np.sqrt(var + 1e-5)
    result = x * scale[:, None, None]
    result += (bias - mean * scale)[:, None, None]
    return result


def _train(x: Any, weight: Any, bias: Any, *_: Any) -> Any:
    return _infer(x, x.mean((0, 2, 3)), x.var((0, 2, 3)), weight, bias)


FAMILIES["batch_norm"] = [
    Case("batch_norm", lambda make: _arguments(make, 56, 64), _infer, IMAGES, "56x56"),
    Case("batch_norm", lambda make: _arguments(make, 7, 2048), _infer, IMAGES, "7x7"),
    Case(
        "native_batch_norm",
        lambda make: _arguments(make, 56, 64, True, 0.1, 1e-5),
        _train,
        IMAGES,
        "training",
    ),
]
