"""Copies that move bits: of one view, and of many parts side by side."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from opplugin.dtypes import INT64, UNSIGNED_OF_SIZE, DType
from opplugin.l0.drivers import pointwise, staging, tiling
from opplugin.l0.drivers.tiling import FRAME_ROOM
from opplugin.l0.expression import Flattened
from opplugin.meta.tensor import Shape, Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import (
    Call,
    Pointer,
    call_address,
    copy_bytes,
    each,
    pointer,
    quotient,
    record,
    repeat,
    simd,
    stack,
    words_at,
)
from opplugin.runtime.program import MAX_STEP_OPERANDS, Step

TASK_BYTES = 128 << 10
_INTERLEAVED_BYTES = 16 << 10
"""Narrow parts take turns to fill a block of the output, which must stay in L1 meanwhile."""
_NARROW_BYTES = 128
_MAX_SHUFFLED = 4
"""Elements in a row that LLVM still rearranges with vector shuffles."""
BYTES_PER_ADDITION = 8


def as_bits(tensor: Tensor) -> Tensor:
    """The same memory as unsigned integers, which no load or store converts, where one is wide enough."""
    bits = UNSIGNED_OF_SIZE.get(tensor.stored.itemsize, tensor.stored)
    return type(tensor)(tensor.shape, tensor.strides, bits, bits, tensor.slot, tensor.offset)


def _needs_no_conversion(out: Tensor, input: Tensor) -> bool:
    return input.stored is input.dtype is out.stored


def copy_steps(out: Tensor, input: Tensor) -> list[Step]:
    if 0 in out.shape:
        return []
    if _needs_no_conversion(out, input):
        out, input = as_bits(out), as_bits(input)
        if (step := _direct_copy(out, input)) is not None:
            return [step]
    return pointwise.store_steps(Flattened((input,)), (out,), True)


def _direct_copy(out: Tensor, input: Tensor) -> Step | None:
    """Into contiguous rows, a staging copier can write the result itself, which saves a second pass."""
    operands, itemsize = (input, out), out.stored.itemsize
    axes = tiling.merged_axes([axis for axis in tiling.axes_of(out.shape, operands) if axis[0] > 1], 1)
    tiles = tiling.Tiling(operands, 1, *tiling.pick_plane(axes, operands))
    (_, (row_stride, out_row)), (width, (stride, out_stride)) = tiles.row_axis, tiles.column_axis
    if out_stride != itemsize:
        return None
    is_rows = stride == itemsize
    if is_rows:
        tiles.staged = []
    tiles.cut(TASK_BYTES // itemsize)
    tiles.staged = []
    tiles.turn_columns()
    tiles.turn_rows()
    tiles.turn_axes(axes)
    if (
        1 < width <= _MAX_SHUFFLED
        and itemsize <= 8
        and abs(stride) == itemsize
        and row_stride == -width * stride
        and out_row == width * itemsize
    ):
        copier = kernels.kernel(_mirroring, out.stored, width, stride // itemsize)
    elif is_rows:
        copier = kernels.kernel(_copying_rows, itemsize, vectorise=False)
    else:
        copier = staging.copier(itemsize, row_stride, stride, tiles.rows, tiles.columns, False)
    per_task = max(TASK_BYTES // (tiles.rows * tiles.columns * itemsize), 1)
    work = out.size * itemsize // BYTES_PER_ADDITION if is_rows and width >= tiling.SHORT else out.size
    parameters = [tiles.tiles, per_task, *tiles.words((0, copier, 0))]
    return Step(kernels.routine(_copy_tiles), operands, parameters, -(-tiles.tiles // per_task), work)


def _copy_tiles(parameters: int, addresses: int, task: int) -> None:
    """The parameters are the tiles in all and in one task, then a `Walk` whose body is a `staging.Copy`."""
    count, per_task, words = words_at(parameters)[0], words_at(parameters)[1], words_at(parameters) + 2
    frame, copier = stack(INT64, FRAME_ROOM), record(tiling.Walk, words).body
    for tile in range(task * per_task, min(count, (task + 1) * per_task)):
        rows, columns = tiling.enter_tile(words, words_at(addresses), tile, frame, frame)
        call_address(copier, frame[3], frame[4], frame[5], frame[0], frame[1], frame[2], rows, columns)


def _mirror_one(column: int, step: int, out: Pointer, input: Pointer) -> None:
    out[column] = input[column * step]


def _mirroring(dtype: DType, width: int, step: int) -> staging.Copy:
    """For dense short rows, such as pixels: reverses each row if `step` is -1, and their order if it is 1."""
    each_column = tuple(range(width))

    def copy(
        to: int, _to_row: int, _to_column: int, start: int, _row: int, _column: int, rows: int, _columns: int
    ) -> None:
        for row in simd(rows):
            out, input = pointer(to, dtype) + row * width, pointer(start, dtype) + row * width * -step
            repeat(_mirror_one, each_column, step, out, input)

    return copy


def _copying_rows(itemsize: int) -> staging.Copy:
    def copy(
        to: int, to_row: int, _to_column: int, start: int, row: int, _column: int, rows: int, columns: int
    ) -> None:
        _move_rows(to, to_row, start, row, rows, columns * itemsize)

    return copy


class _Join(NamedTuple):
    """Followed by a `_Part` for each part. Widths are in bytes."""

    parts: int
    rows: int
    row_stride: int
    first_byte: int
    task_rows: int
    task_width: int
    tasks_per_row: int


class _Part(NamedTuple):
    """Rows of contiguous bytes, which go `start` bytes into each row of the output."""

    start: int
    width: int
    row_stride: int


_Block = tuple[int, int, int, int, int, int]
"""The arguments of `_move_rows`."""
_JOIN, _PART = len(_Join._fields), len(_Part._fields)


def _move_whole(to: int, start: int, size: int, _width: int) -> None:
    copy_bytes(to, start, size)


def _move_both_ends(to: int, start: int, size: int, width: int) -> None:
    """Two moves of a constant `size` cover any width up to twice that, with no call and no inner loop."""
    copy_bytes(to, start, size)
    copy_bytes(to + width - size, start + width - size, size)


def _move_each(move: Call, size: int, block: _Block) -> None:
    to, to_row, start, row, rows, width = block
    for _ in range(rows >> 1):
        move(to, start, size, width)
        move(to + to_row, start + row, size, width)
        to, start = to + 2 * to_row, start + 2 * row
    if rows & 1:
        move(to, start, size, width)


def _move_if_of_size(size: int, block: _Block) -> None:
    if block[-1] == size:
        _move_each(_move_whole, size, block)
    elif size < block[-1] < 2 * size:
        _move_each(_move_both_ends, size, block)


def _move_rows(to: int, to_row: int, start: int, row: int, rows: int, width: int) -> None:
    block = to, to_row, start, row, rows, width
    if width >= _NARROW_BYTES:
        _move_each(_move_whole, width, block)
    else:
        repeat(_move_if_of_size, (1, 2, 4, 8, 16, 32, 64), block)


def _join_block(parameters: int, addresses: int, task: int) -> None:
    """Fill one block of the output from every part that reaches into it."""
    join, places = record(_Join, words_at(parameters)), words_at(addresses)
    band = quotient(task, join.tasks_per_row)
    top, left = band * join.task_rows, join.first_byte + (task - band * join.tasks_per_row) * join.task_width
    for index in range(join.parts):
        part = record(_Part, words_at(parameters) + _JOIN + _PART * index)
        low, high = max(part.start, left), min(part.start + part.width, left + join.task_width)
        if low < high:
            _move_rows(
                places[0] + top * join.row_stride + low,
                join.row_stride,
                places[index + 1] + top * part.row_stride + low - part.start,
                part.row_stride,
                min(join.task_rows, join.rows - top),
                high - low,
            )


def _weave_one(part: int, out: Pointer, places: tuple[Pointer, ...], row: int) -> None:
    out[row * len(places) + part] = places[part][row]


def _part_start(part: int, addresses: int, dtype: DType) -> Pointer:
    return pointer(words_at(addresses)[part + 1], dtype)


def _weaving(dtype: DType, count: int) -> Callable[[int, int, int], None]:
    """`_join_block` for contiguous parts of one word a row, which vector shuffles interleave."""
    parts = tuple(range(count))

    def weave(parameters: int, addresses: int, task: int) -> None:
        join, starts = record(_Join, words_at(parameters)), each(_part_start, parts, addresses, dtype)
        out, top = pointer(words_at(addresses)[0] + join.first_byte, dtype), task * join.task_rows
        for row in simd(min(join.task_rows, join.rows - top)):
            repeat(_weave_one, parts, out, starts, top + row)

    return weave


def _row_stride(out: Tensor, dim: int, strides: Shape) -> int | None:
    """A part's step between rows, if it and `out` are evenly spaced rows, dense from `dim` inwards."""
    axes = sorted(range(out.ndim), key=lambda axis: (abs(out.strides[axis]), axis == dim))
    inner, dense = axes.index(dim), out.stored.itemsize
    for axis in axes[: inner + 1]:
        if out.shape[axis] > 1 and not strides[axis] == out.strides[axis] == dense:
            return None
        dense *= out.shape[axis]
    outer = [(out.shape[axis], (out.strides[axis], strides[axis])) for axis in axes[inner + 1 :]]
    rows = tiling.merged_axes([axis for axis in outer if axis[0] > 1], 0)
    return None if len(rows) > 1 else rows[0][1][1] if rows else 0


def join_steps(out: Tensor, dim: int, parts: Sequence[Tensor]) -> list[Step]:
    """Put parts side by side along a dim. Parts that are laid out alike are planned once."""
    if 0 in out.shape:
        return []
    if out.shape[dim] == 1:
        return copy_steps(out, next(part for part in parts if part.shape[dim]))
    steps, in_rows, table, start, step = [], [], [], 0, out.strides[dim]
    row_stride_for = functools.cache(functools.partial(_row_stride, out, dim))
    planned: dict[object, Step] = {}
    for part in parts:
        length = part.shape[dim]
        if not length:
            continue
        strides = part.strides if length > 1 else (*part.strides[:dim], step, *part.strides[dim + 1 :])
        if _needs_no_conversion(out, part) and (row_stride := row_stride_for(strides)) is not None:
            in_rows.append(part)
            table.append((start * step, length * step, row_stride))
        else:
            target, layout = out.narrow(dim, start, length), (length, strides, part.stored)
            if layout not in planned:
                (planned[layout],) = copy_steps(target, part)
            steps.append(planned[layout]._replace(operands=(part, target)))
        start += length
    for first in range(0, len(table), MAX_STEP_OPERANDS - 1):
        batch = slice(first, first + MAX_STEP_OPERANDS - 1)
        row_stride = _row_stride(out, dim, out.strides)
        assert row_stride is not None
        rows = out.size * out.stored.itemsize // (out.shape[dim] * step)
        steps.append(_join_step([out, *in_rows[batch]], table[batch], rows, row_stride))
    return steps


def _join_step(operands: list[Tensor], table: list[tuple[int, int, int]], rows: int, row_stride: int) -> Step:
    first_byte, part_width = table[0][:2]
    width = table[-1][0] + table[-1][1] - first_byte
    is_narrow = width < _NARROW_BYTES * len(table)
    task_rows = max(_INTERLEAVED_BYTES // width, 16) if is_narrow else max(TASK_BYTES // width, 1)
    tasks_per_row = -(-width // TASK_BYTES)
    join = _Join(len(table), rows, row_stride, first_byte, task_rows, TASK_BYTES, tasks_per_row)
    is_woven = (
        2 <= len(table) <= _MAX_SHUFFLED
        and part_width in UNSIGNED_OF_SIZE
        and row_stride == width == len(table) * part_width
        and all(part[1:] == (part_width, part_width) for part in table)
    )
    return Step(
        kernels.kernel(_weaving, UNSIGNED_OF_SIZE[part_width], len(table))
        if is_woven
        else kernels.routine(_join_block),
        operands,
        [*join, *[word for part in table for word in part]],
        -(-rows // task_rows) * tasks_per_row,
        rows * (width // BYTES_PER_ADDITION + len(table)),
    )
