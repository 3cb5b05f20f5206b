"""Runs a scan. Each line is totalled strictly in order, so the bits depend on neither layout nor threads.

A tile's rows follow the scanned dim, and each of its columns is a line with a running total of its own.
Vectors go across the lines; staging transposes a tile whose lines are contiguous.
"""

from collections.abc import Callable
from typing import NamedTuple

from opplugin.dtypes import INT64, UINT8, DType
from opplugin.l0.drivers import tiling
from opplugin.l0.drivers.evaluation import FRAME_WORDS, row_start
from opplugin.l0.drivers.pointwise import task_size
from opplugin.l0.drivers.tiling import FRAME_ROOM, SHORT, STAGING_ROOM, Tiling
from opplugin.l0.op_types import Formula
from opplugin.l0.scan import Scan
from opplugin.meta.scan import running_dtype
from opplugin.meta.tensor import Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import address, cast, pointer, record, shifted, simd, stack, words_at
from opplugin.runtime.program import Step

_TOTALS_BYTES = 8 << 10
_TRANSPOSED_LINES = 32
_SCALAR_TILE = 2048  # in L1, as each of its lines passes through it in turn


class Types(NamedTuple):
    stored: DType
    result: DType
    running: DType


def _across_lines(start: Formula, step: Formula, types: Types) -> Callable[..., None]:
    stored, result, running = types

    def scan(frame_address: int, rows: int, columns: int, totals_address: int, is_first: int) -> None:
        frame, totals = words_at(frame_address), pointer(totals_address, running)
        for column in simd(columns if is_first else 0, 1):
            totals[column] = start(running)
        for row in range(rows):
            values, results = row_start(frame, row, stored), row_start(frame + FRAME_WORDS, row, result)
            for column in simd(columns, 1):
                total = step(totals[column], cast(cast(values[column], result), running))
                totals[column], results[column] = total, total

    return scan


def _line_by_line(start: Formula, step: Formula, types: Types) -> Callable[..., None]:
    """For too few lines to fill a vector. It takes any strides."""
    stored, result, running = types

    def scan(frame_address: int, rows: int, columns: int, totals_address: int, is_first: int) -> None:
        source, totals = words_at(frame_address), pointer(totals_address, running)
        target = source + FRAME_WORDS
        stride, result_stride = source[1], target[1]
        for column in range(columns):
            value = pointer(source[0] + column * source[2], stored)
            slot = pointer(target[0] + column * target[2], result)
            total = start(running) if is_first else totals[column]
            for _ in range(rows):
                total = step(total, cast(cast(value[0], result), running))
                slot[0] = total
                value, slot = shifted(value, stride), shifted(slot, result_stride)
            totals[column] = total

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


def scan_steps(op: Scan, out: Tensor, input: Tensor, dim: int, vectorise: bool) -> list[Step]:
    if 0 in out.shape:
        return []
    operands = [input, out]
    axes = tiling.axes_of(out.shape, operands)
    along = axes.pop(dim) if axes else tiling.unit_axis(operands)
    axes = tiling.merged_axes([axis for axis in axes if axis[0] != 1], 1)
    across = tiling.take_long(axes) if axes else tiling.unit_axis(operands)
    types = Types(input.stored, out.dtype, running_dtype(out.dtype))
    # Staging would leave an input that repeats across the lines as one value.
    in_vectors = vectorise and across[0] >= SHORT and across[1][0] != 0
    tiles = Tiling(operands, int(in_vectors), along, across, False, stages_outputs=in_vectors)
    factory = _across_lines if in_vectors else _line_by_line
    body = kernels.kernel(factory, op.start, op.step, types, vectorise=in_vectors)

    cost = op.cost + 2 * len(tiles.staged)
    size, lines = task_size(out.size, cost), _TOTALS_BYTES // max(types.running.itemsize, 8)
    if abs(along[1][1]) < abs(across[1][1]) and along[0] >= SHORT:
        lines = _TRANSPOSED_LINES if in_vectors else 1
    tiles.cut(size if in_vectors or lines == 1 else _SCALAR_TILE, max_columns=lines)
    tiles.turn_rows()
    strip_tiles = tiles.tiles
    tiles.turn_columns()
    tiles.turn_axes(axes)
    per_task = strip_tiles * max(size // (along[0] * tiles.columns), 1)
    parameters = [tiles.tiles, per_task, strip_tiles, *tiles.words((0, body, 0))]
    tasks = -(-tiles.tiles // per_task)
    return [Step(kernels.routine(_walk_strips), operands, parameters, tasks, out.size * cost)]
