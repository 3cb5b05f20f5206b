"""Pooling: a reduction over a windowed view, for each block of windows that the edges clip alike."""

import itertools
import math
from collections.abc import Iterator, Sequence

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.l0 import pooling as l0
from opplugin.l0.division import truncate_div
from opplugin.l0.expression import position
from opplugin.l0.reduction import largest, reduce_mean, reduce_sum
from opplugin.meta.pooling import Run, Windows, adaptive_runs
from opplugin.meta.tensor import Tensor, empty, replaced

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


def _window_dims(input: Tensor) -> tuple[int, int]:
    return input.ndim, input.ndim + 1


@api("aclnnMaxPool")
def max_pool2d(executor: Executor, out: Tensor, input: Tensor, windows: Windows) -> None:
    for block in _blocks(out, windows.runs(input.shape)):
        values = (_windows(input, block),)
        executor.reduce([_results(out, block)], largest.value, values, _window_dims(input), name="MaxPoolV3")


@api("aclnnMaxPool2dWithMask")
def max_pool2d_with_indices(
    executor: Executor, out: Tensor, indices: Tensor, input: Tensor, windows: Windows
) -> None:
    plane = position(input.shape[-2:], (input.shape[-1], 1))
    for block in _blocks(out, windows.runs(input.shape)):
        places = _windows(plane, block)
        values = _windows(input, block), position(places.shape, places.strides, places.offset)
        outputs = _results(out, block), _results(indices, block)
        executor.reduce(outputs, l0.largest_with_index, values, _window_dims(input))


def _average(executor: Executor, out: Tensor, input: Tensor, block: Block, divisor: int, name: str) -> None:
    out, values, dims = _results(out, block), (_windows(input, block),), _window_dims(input)
    if out.dtype.is_integer:
        executor.reduce([out], reduce_sum, values, dims, name=name)
        executor.store(out, truncate_div.of(out.dtype)(out, executor.constant(divisor)))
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
