"""Copies that move bits: of one view, of many parts side by side, and of a matrix's triangle."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from opplugin.dtypes import UNSIGNED_OF_SIZE
from opplugin.l0.drivers import pointwise, tiling
from opplugin.l0.expression import Flattened
from opplugin.meta.tensor import Shape, Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import call_symbol, copy_bytes, quotient, record, words_at
from opplugin.runtime.program import MAX_STEP_OPERANDS, Step

_TASK_BYTES = 128 << 10
_INTERLEAVED_BYTES = 16 << 10
"""Narrow parts take turns to fill a block of the output, which must stay in L1 meanwhile."""
_NARROW_BYTES = 128
_BYTES_PER_ADDITION = 8


def as_bits(tensor: Tensor) -> Tensor:
    """The same memory as unsigned integers, which no load or store converts, where one is wide enough."""
    bits = UNSIGNED_OF_SIZE.get(tensor.stored.itemsize, tensor.stored)
    return Tensor(tensor.shape, tensor.strides, bits, bits, tensor.slot, tensor.offset)


def _needs_no_conversion(out: Tensor, input: Tensor) -> bool:
    return input.stored is input.dtype is out.stored


def copy_steps(out: Tensor, input: Tensor) -> list[Step]:
    if _needs_no_conversion(out, input):
        out, input = as_bits(out), as_bits(input)
    return pointwise.store_steps(Flattened((input,)), (out,), True)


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


_JOIN, _PART = len(_Join._fields), len(_Part._fields)


def _move_both_ends(size: int, to: int, to_row: int, start: int, row: int, rows: int, width: int) -> None:
    """Two moves of a constant `size` cover any width up to twice that, with no call and no inner loop."""
    for _ in range(rows):
        copy_bytes(to, start, size)
        copy_bytes(to + width - size, start + width - size, size)
        to, start = to + to_row, start + row


def _move_whole(size: int, to: int, to_row: int, start: int, row: int, rows: int) -> None:
    for _ in range(rows >> 1):
        copy_bytes(to, start, size)
        copy_bytes(to + to_row, start + row, size)
        to, start = to + 2 * to_row, start + 2 * row
    if rows & 1:
        copy_bytes(to, start, size)


def _move_narrow(size: int, to: int, to_row: int, start: int, row: int, rows: int, width: int) -> None:
    if width == size:
        _move_whole(size, to, to_row, start, row, rows)
    else:
        _move_both_ends(size, to, to_row, start, row, rows, width)


def _move_rows(to: int, to_row: int, start: int, row: int, rows: int, width: int) -> None:
    if width >= _NARROW_BYTES:
        _move_whole(width, to, to_row, start, row, rows)
    elif width >= 64:
        _move_narrow(64, to, to_row, start, row, rows, width)
    elif width >= 32:
        _move_narrow(32, to, to_row, start, row, rows, width)
    elif width >= 16:
        _move_narrow(16, to, to_row, start, row, rows, width)
    elif width >= 8:
        _move_narrow(8, to, to_row, start, row, rows, width)
    elif width >= 4:
        _move_narrow(4, to, to_row, start, row, rows, width)
    elif width >= 2:
        _move_narrow(2, to, to_row, start, row, rows, width)
    elif width == 1:
        _move_whole(1, to, to_row, start, row, rows)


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
    first_byte = table[0][0]
    width = table[-1][0] + table[-1][1] - first_byte
    is_narrow = width < _NARROW_BYTES * len(table)
    task_rows = max(_INTERLEAVED_BYTES // width, 16) if is_narrow else max(_TASK_BYTES // width, 1)
    tasks_per_row = -(-width // _TASK_BYTES)
    join = _Join(len(table), rows, row_stride, first_byte, task_rows, _TASK_BYTES, tasks_per_row)
    return Step(
        kernels.routine(_join_block),
        operands,
        [*join, *[word for part in table for word in part]],
        -(-rows // task_rows) * tasks_per_row,
        rows * (width // _BYTES_PER_ADDITION + len(table)),
    )


class _Triangle(NamedTuple):
    """In row 0, the first `edge` elements are on one side of the diagonal; in each later row, one more."""

    keeps_start: int
    edge: int
    itemsize: int
    columns: int
    rows: int
    all_rows: int
    task_rows: int
    out_row: int
    row: int
    out_matrix: int
    matrix: int


def _triangle_rows(parameters: int, addresses: int, task: int) -> None:
    plan, places = record(_Triangle, words_at(parameters)), words_at(addresses)
    width = plan.columns * plan.itemsize
    for number in range(task * plan.task_rows, min(plan.all_rows, (task + 1) * plan.task_rows)):
        matrix = quotient(number, plan.rows)
        row = number - matrix * plan.rows
        to = places[0] + matrix * plan.out_matrix + row * plan.out_row
        start = places[1] + matrix * plan.matrix + row * plan.row
        edge = min(max(plan.edge + row, 0), plan.columns) * plan.itemsize
        kept_at, kept, zeros_at = (0, edge, edge) if plan.keeps_start else (edge, width - edge, 0)
        if to != start:
            copy_bytes(to + kept_at, start + kept_at, kept)
        call_symbol("memset", to + zeros_at, 0, width - kept)


def triangle_steps(out: Tensor, input: Tensor, diagonal: int, lower: bool) -> list[Step] | None:
    """For long dense rows, else None. It reads only what is kept, and in place writes only the rest."""
    itemsize, axes = out.stored.itemsize, tiling.axes_of(out.shape, (out, input))
    (rows, row_strides), (columns, column_strides) = axes[-2:]
    if column_strides != (itemsize, itemsize):
        (columns, column_strides), (rows, row_strides) = axes[-2:]
        diagonal, lower = -diagonal, not lower
    batch = tiling.merged_axes([axis for axis in axes[:-2] if axis[0] > 1], 0) or [(1, (0, 0))]
    if column_strides != (itemsize, itemsize) or columns * itemsize < _NARROW_BYTES or len(batch) > 1:
        return None
    all_rows, task_rows = math.prod(out.shape) // columns, max(_TASK_BYTES // (columns * itemsize), 1)
    shape = itemsize, columns, rows, all_rows, task_rows
    plan = _Triangle._make((lower, diagonal + lower, *shape, *row_strides, *batch[0][1]))
    work = out.size * itemsize // _BYTES_PER_ADDITION
    return [Step(kernels.routine(_triangle_rows), (out, input), plan, -(-all_rows // task_rows), work)]
