"""Pooling: a reduction over a windowed view, for each block of windows that the edges clip alike."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.dtypes import INT64
from opplugin.l0 import pooling as l0
from opplugin.l0.binary import add, maximum
from opplugin.l0.division import real_div, truncate_div
from opplugin.l0.expression import Expression, converted, position
from opplugin.l0.reduction import largest, reduce_mean, reduce_sum
from opplugin.meta.pooling import Run, Windows, adaptive_runs
from opplugin.meta.tensor import Tensor, empty, replaced

_MAX_UNROLLED, _MANY_WINDOWS = 9, 8192

Block = tuple[Run, ...]
"""A run of rows and a run of columns."""


def _blocks(out: Tensor, runs: Sequence[Sequence[Run]]) -> Iterator[Block]:
    return itertools.product(*runs) if out.size else iter(())


def _results(out: Tensor, block: Block) -> Tensor:
    (rows, columns), (*outer, down, across) = block, out.strides
    return out.view(
        (*out.shape[:-2], rows.count, columns.count),
        (*outer, rows.every * down, columns.every * across),
        rows.first * down + columns.first * across,
    )


def _windows(input: Tensor, block: Block) -> Tensor:
    """The shape of `_results`, followed by that of a window."""
    (rows, columns), (*outer, down, across) = block, input.strides
    return input.view(
        (*input.shape[:-2], rows.count, columns.count, rows.taps, columns.taps),
        (*outer, rows.step * down, columns.step * across, rows.spacing * down, columns.spacing * across),
        rows.start * down + columns.start * across,
    )


def _taps(windows: Tensor) -> list[Expression]:
    """A view for each element of a window, if they are so few, and windows so many, that unrolling pays."""
    (*shape, rows, columns), (*strides, down, across) = windows.shape, windows.strides
    if not 1 < rows * columns <= _MAX_UNROLLED or math.prod(shape) < _MANY_WINDOWS:
        return []
    offsets = [row * down + column * across for row in range(rows) for column in range(columns)]
    return [windows.view(tuple(shape), tuple(strides), offset) for offset in offsets]


def _window_dims(input: Tensor) -> tuple[int, int]:
    return input.ndim, input.ndim + 1


@api("aclnnMaxPool")
def max_pool2d(executor: Executor, out: Tensor, input: Tensor, windows: Windows) -> None:
    for block in _blocks(out, windows.runs(input.shape)):
        results, values = _results(out, block), _windows(input, block)
        if taps := _taps(values):
            executor.store(results, functools.reduce(maximum, taps), name="MaxPoolV3")
        else:
            executor.reduce([results], largest.value, (values,), _window_dims(input), name="MaxPoolV3")


@api("aclnnMaxPool2dWithMask")
def max_pool2d_with_indices(
    executor: Executor, out: Tensor, indices: Tensor, input: Tensor, windows: Windows
) -> None:
    plane = position(input.shape[-2:], (input.shape[-1], 1))
    for block in _blocks(out, windows.runs(input.shape)):
        places = _windows(plane, block)
        values, outputs = _windows(input, block), (_results(out, block), _results(indices, block))
        if taps := _taps(values):
            peak = functools.reduce(maximum, taps)
            found: Expression = executor.constant(-1, plane.dtype)
            for tap, (row, column) in zip(taps, np.ndindex(places.shape[2:]), strict=True):
                distance = executor.constant(
                    row * places.strides[2] + column * places.strides[3], plane.dtype
                )
                found = l0.place_of_largest(found, distance, tap, peak)
            corners = position(places.shape[:2], places.strides[:2], places.offset)
            index = add(converted(found, INT64), converted(corners, INT64))
            executor.store(outputs, peak, index, name=l0.largest_with_index.name)
        else:
            pairs = values, position(places.shape, places.strides, places.offset)
            executor.reduce(outputs, l0.largest_with_index, pairs, _window_dims(input))


def _average(executor: Executor, out: Tensor, input: Tensor, block: Block, divisor: int, name: str) -> None:
    out, values, dims = _results(out, block), (_windows(input, block),), _window_dims(input)
    if out.dtype.is_integer:
        executor.reduce([out], reduce_sum, values, dims, name=name)
        executor.store(out, truncate_div.of(out.dtype)(out, executor.constant(divisor)))
    elif taps := _taps(values[0]):
        total = functools.reduce(add, [converted(tap, out.dtype.compute) for tap in taps])
        executor.store(out, real_div(total, executor.constant(divisor, total.dtype)), name=name)
    else:
        executor.reduce([out], reduce_mean, values, dims, [divisor], name)


@api("aclnnAvgPool2d")
def avg_pool2d(
    executor: Executor,
    out: Tensor,
    input: Tensor,
    windows: Windows,
    counts_padding: bool,
    divisor: int | None,
) -> None:
    for block in _blocks(out, windows.runs(input.shape)):
        count = math.prod([run.padded_taps if counts_padding else run.taps for run in block])
        _average(executor, out, input, block, divisor or count, "AvgPoolV2")


@api("aclnnAdaptiveAvgPool2d")
def adaptive_avg_pool2d(executor: Executor, out: Tensor, input: Tensor) -> None:
    runs = list(map(adaptive_runs, input.shape[-2:], out.shape[-2:]))
    if min(map(len, runs)) > 1:  # one dim at a time takes the sum of the counts of runs, not their product
        shape = replaced(input.shape, input.ndim - 2, out.shape[-2])
        rows = executor.temporary(empty(shape, input.dtype.compute, input.strides))
        adaptive_avg_pool2d(executor, rows, input)
        adaptive_avg_pool2d(executor, out, rows)
        return
    for block in _blocks(out, runs):
        _average(executor, out, input, block, block[0].taps * block[1].taps, "AdaptiveAvgPool2d")
