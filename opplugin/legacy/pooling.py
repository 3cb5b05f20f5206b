"""Commands that reduce each window of an image, along its columns and then along its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command
from opplugin.legacy.reduction import pairwise_sum
from opplugin.meta.pooling import Run, Windows, adaptive_runs, count_of
from opplugin.meta.tensor import Shape


def _table(runs: Sequence[Run]) -> tuple[Array, Array, Array]:
    """For each window along a dim: a column of its indices, how many they are, and how many with padding.

    A short window's column repeats its last index.
    """
    most = max([run.taps for run in runs], default=1)
    table = np.empty((most + 2, count_of(runs)), np.int64)
    for run in runs:
        own = table[:, run.first :: run.every][:, : run.count]
        taps = run.start + run.spacing * np.minimum(np.arange(most), run.taps - 1)
        own[:most], own[-2], own[-1] = (
            taps[:, None] + run.step * np.arange(run.count),
            run.taps,
            run.padded_taps,
        )
    return table[:most], table[-2], table[-1]


def _by_dim(x: Array, runs: Sequence[Sequence[Run]]) -> list[tuple[int, Array, Array, Array]]:
    return [(x.ndim - 1, *_table(runs[1])), (x.ndim - 2, *_table(runs[0]))]


@command("MaxPoolV3")
def max_pool_v3(
    x: Array, *, ksize: Shape, strides: Shape, pads: Shape, dilation: Shape = (1, 1), ceil_mode: bool = False
) -> Any:
    runs = Windows(ksize, strides, pads, dilation, ceil_mode).runs(x.shape)
    for axis, indices, _, _ in reversed(_by_dim(x, runs)):
        x = x.take(indices, axis).max(axis)
    return x


@command("MaxPoolWithArgmaxV1", outputs=2)
def max_pool_with_argmax(
    x: Array, *, ksize: Shape, strides: Shape, pads: Shape, dilation: Shape = (1, 1), ceil_mode: bool = False
) -> Any:
    runs = Windows(ksize, strides, pads, dilation, ceil_mode).runs(x.shape)
    places = np.arange(x.shape[-2] * x.shape[-1]).reshape((1,) * (x.ndim - 2) + x.shape[-2:])
    for axis, indices, _, _ in _by_dim(x, runs):
        values, places = x.take(indices, axis), places.take(indices, axis)
        x = values.max(axis)
        first = np.where(values == np.expand_dims(x, axis), places, np.iinfo(np.int64).max).min(axis)
        is_nan = x != x
        places = (
            np.where(is_nan, np.where(values != values, places, 0).max(axis), first)
            if is_nan.any()
            else first
        )
    return x, places


def _attributes(windows: Windows) -> dict[str, Any]:
    return dict(zip(("ksize", "strides", "pads", "dilation", "ceil_mode"), windows, strict=True))


@legacy("max_pool2d")
def max_pool2d(out: Array, input: Array, windows: Windows) -> None:
    run_command("MaxPoolV3", out, input, **_attributes(windows))


@legacy("max_pool2d_with_indices")
def max_pool2d_with_indices(out: Array, indices: Array, input: Array, windows: Windows) -> None:
    run_command("MaxPoolWithArgmaxV1", (out, indices), input, **_attributes(windows))


def _means(x: Array, runs: Sequence[Sequence[Run]], exclusive: bool = True, divisor: int = 0) -> Any:
    counts = []
    for axis, indices, taps, padded_taps in reversed(_by_dim(x, runs)):
        values, (repeats, windows) = (
            x.take(indices, axis),
            (np.arange(len(indices))[:, None] >= taps).nonzero(),
        )
        np.moveaxis(values, (axis, axis + 1), (0, 1))[repeats, windows] = 0
        x = pairwise_sum(values, (axis,)).squeeze(axis)
        counts.append(taps if exclusive else padded_taps)
    divisors = np.asarray(divisor or np.outer(*counts), x.dtype)
    return x / divisors if x.dtype.kind == "f" else (x - np.fmod(x, divisors)) // divisors


@command("AvgPoolV2")
def avg_pool_v2(
    x: Array,
    *,
    ksize: Shape,
    strides: Shape,
    pads: Shape,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: int = 0,
) -> Any:
    runs = Windows(ksize, strides, pads, (1, 1), ceil_mode).runs(x.shape)
    return _means(x, runs, exclusive, divisor_override)


@legacy("avg_pool2d")
def avg_pool2d(out: Array, input: Array, windows: Windows, counts_padding: bool, divisor: int | None) -> None:
    attributes = _attributes(windows)
    del attributes["dilation"]
    run_command(
        "AvgPoolV2", out, input, **attributes, exclusive=not counts_padding, divisor_override=divisor or 0
    )


@command("AdaptiveAvgPool2d")
def adaptive_avg_pool(x: Array, *, output_size: Shape) -> Any:
    return _means(x, list(map(adaptive_runs, x.shape[-2:], output_size)))


@legacy("adaptive_avg_pool2d")
def adaptive_avg_pool2d(out: Array, input: Array) -> None:
    run_command("AdaptiveAvgPool2d", out, input, output_size=out.shape[-2:])
