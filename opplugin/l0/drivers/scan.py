"""Runs a scan. Each line is totalled strictly in order, so the bits depend on neither layout nor threads.

A tile's rows follow the scanned dim, and each of its columns is a line with a running total of its own.
Vectors go across the lines; staging transposes a tile whose lines are contiguous.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

from opplugin.dtypes import INT64, UINT8, DType
from opplugin.l0.drivers import tiling
from opplugin.l0.drivers.evaluation import FRAME_WORDS, row_start
from opplugin.l0.drivers.pointwise import task_size
from opplugin.l0.drivers.tiling import FRAME_ROOM, SHORT, STAGING_ROOM, Axis, Tiling
from opplugin.l0.op_types import Formula
from opplugin.l0.reduction import plus
from opplugin.l0.scan import Scan
from opplugin.meta.scan import running_dtype
from opplugin.meta.tensor import Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import (
    Call,
    Pointer,
    Value,
    address,
    cast,
    each,
    load,
    macro,
    pointer,
    record,
    shifted,
    simd,
    stack,
    store,
    words_at,
)
from opplugin.runtime.program import Step

_TOTALS_BYTES = 8 << 10
_TRANSPOSED_LINES = 32
_AT_ONCE = 4
_LONG_LINE = 512  # taking turns among shorter lines, or gapped ones, defeats the CPU's prefetching
_INTERLEAVED = range(2, 5)
_SCALAR_TILE = 2048  # in L1, as each of its lines passes through it in turn


class Types(NamedTuple):
    stored: DType
    read: DType
    """The result's dtype, or a wider one if the elements need no rounding."""
    result: DType
    running: DType


def _starting(start: Formula, running: DType) -> Formula:
    def begin(totals_address: int, count: int) -> Pointer:
        totals = pointer(totals_address, running)
        for line in simd(count, 1):
            totals[line] = start(running)
        return totals

    return begin


def _across_lines(start: Formula, step: Formula, types: Types) -> Callable[..., None]:
    (stored, read, result, running), begin = types, _starting(start, types.running)

    def scan(frame_address: int, rows: int, columns: int, totals_address: int, is_first: int) -> None:
        frame, totals = words_at(frame_address), begin(totals_address, is_first * columns)
        for row in range(rows):
            values, results = row_start(frame, row, stored), row_start(frame + FRAME_WORDS, row, result)
            for column in simd(columns, 1):
                total = step(totals[column], cast(cast(values[column], read), running))
                totals[column], results[column] = total, total

    return scan


def _line_start(words: Pointer, line: int, dtype: DType) -> Pointer:
    return pointer(words[0] + line * words[2], dtype)


def _along_lines(start: Formula, step: Formula, types: Types, at_once: int) -> Callable[..., None]:
    """Scalar, for any strides. Several lines go `at_once`, to hide each step's wait for the one before."""
    (stored, read, result, running), begin = types, _starting(start, types.running)
    offsets = tuple(range(at_once))

    def scan(frame_address: int, rows: int, columns: int, totals_address: int, is_first: int) -> None:
        source, saved = words_at(frame_address), begin(totals_address, is_first * columns)
        target = source + FRAME_WORDS
        stride, result_stride = source[1], target[1]
        for first in range(0, columns, at_once):
            lines = each(min, each(plus, offsets, first), columns - 1)  # spare places repeat the last line
            values, results = (
                each(_line_start, source, lines, stored),
                each(_line_start, target, lines, result),
            )
            totals = each(load, saved, lines)
            for row in range(rows):
                elements = each(cast, each(load, each(shifted, values, row * stride), 0), read)
                totals = each(step, totals, each(cast, elements, running))
                each(store, each(shifted, results, row * result_stride), 0, totals)
            each(store, saved, lines, totals)

    return scan


@macro
def _scan_line(
    call: Call, start: Formula, step: Formula, types: Types, values: tuple[Value, ...]
) -> tuple[Value, ...]:
    _, read, _, running = types
    elements = [call(cast, call(cast, value, read), running) for value in values]
    return tuple(itertools.accumulate(elements, functools.partial(call, step), initial=call(start, running)))[
        1:
    ]


def _interleaved(start: Formula, step: Formula, types: Types, length: int) -> Callable[..., None]:
    """For very short lines that lie end to end, which vector shuffles can take apart."""
    stored, result, places = types.stored, types.result, tuple(range(length))

    def scan(frame_address: int, _rows: int, columns: int, _totals: int, _is_first: int) -> None:
        frame = words_at(frame_address)
        values, results = row_start(frame, 0, stored), row_start(frame + FRAME_WORDS, 0, result)
        for line in simd(columns, 1):
            at = each(plus, places, line * length)
            each(store, results, at, _scan_line(start, step, types, each(load, values, at)))

    return scan


class _Share(NamedTuple):
    """Followed by a `Walk`. A strip is the consecutive tiles that hold some whole lines."""

    tiles: int
    tiles_per_task: int
    strip_tiles: int


_SHARE = len(_Share._fields)


def _walk_strips(parameters: int, addresses: int, task: int) -> None:
    share, words = record(_Share, words_at(parameters)), words_at(parameters) + _SHARE
    frame, room, totals = stack(INT64, FRAME_ROOM), stack(UINT8, STAGING_ROOM), stack(UINT8, _TOTALS_BYTES)
    tiling.begin_walk(words, frame)
    place = 0
    for tile in range(task * share.tiles_per_task, min(share.tiles, (task + 1) * share.tiles_per_task)):
        rows, columns = tiling.enter_tile(words, words_at(addresses), tile, frame, room)
        tiling.run_body(words, frame, rows, columns, address(totals), cast(place == 0, INT64))
        tiling.leave_tile(words, frame, rows, columns)
        place = place + 1 if place + 1 < share.strip_tiles else 0


def _plan_tiles(
    op: Scan, operands: list[Tensor], along: Axis, across: Axis, size: int, vectorise: bool
) -> tuple[Tiling, int]:
    """Choose the kernel, and cut tiles of up to `size` elements to suit it."""
    (input, out), (length, steps), (count, line_steps) = operands, along, across
    running = running_dtype(out.dtype)
    types = Types(input.stored, running if input.stored is out.dtype else out.dtype, out.dtype, running)
    formulas, lines = (op.start, op.step, types), _TOTALS_BYTES // max(running.itemsize, 8)
    is_transposed, sizes = abs(steps[1]) < abs(line_steps[1]), tiling.unit_axis(operands)[1]
    is_packed = steps == sizes and line_steps == (length * sizes[0], length * sizes[1])
    is_interleaved = is_packed and length in _INTERLEAVED and count >= 4 * SHORT
    # Transposing pays only for narrow elements with no gaps, and an input that repeats is not staged.
    streams = is_transposed and (sizes[1] > 4 or steps != sizes)
    is_staged = count >= SHORT and line_steps[0] != 0 and not (is_interleaved or streams)
    tiles = Tiling(operands, int(is_staged), along, across, False, stages_outputs=is_staged)
    if is_interleaved:
        tiles.cut(length * lines, max_columns=lines)
        return tiles, kernels.kernel(_interleaved, *formulas, length, vectorise=vectorise)
    if is_staged:
        tiles.cut(size, max_columns=_TRANSPOSED_LINES if is_transposed and length >= 4 * SHORT else lines)
        return tiles, kernels.kernel(_across_lines, *formulas, vectorise=vectorise)
    at_once = 1 if count == 1 or (is_transposed and (length < _LONG_LINE or steps != sizes)) else _AT_ONCE
    if is_transposed:
        lines = min(lines, max(_SCALAR_TILE // length, at_once))
    tiles.cut(size if count == 1 else _SCALAR_TILE, max_columns=lines)
    return tiles, kernels.kernel(_along_lines, *formulas, at_once, vectorise=False)


def scan_steps(op: Scan, out: Tensor, input: Tensor, dim: int, vectorise: bool) -> list[Step]:
    if 0 in out.shape:
        return []
    operands = [input, out]
    axes = tiling.axes_of(out.shape, operands)
    along = axes.pop(dim) if axes else tiling.unit_axis(operands)
    axes = tiling.merged_axes([axis for axis in axes if axis[0] != 1], 1)
    across = tiling.take_long(axes) if axes else tiling.unit_axis(operands)
    size = task_size(out.size, op.cost)
    tiles, body = _plan_tiles(op, operands, along, across, size, vectorise)
    tiles.turn_rows()
    strip_tiles = tiles.tiles
    tiles.turn_columns()
    tiles.turn_axes(axes)
    per_task = strip_tiles * max(size // (along[0] * tiles.columns), 1)
    parameters = [tiles.tiles, per_task, strip_tiles, *tiles.words((0, body, 0))]
    tasks = -(-tiles.tiles // per_task)
    return [Step(kernels.routine(_walk_strips), operands, parameters, tasks, out.size * op.cost)]
