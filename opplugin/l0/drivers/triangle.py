"""Keeps a triangle of long rows. It reads only what is kept, and in place writes only the rest."""

from typing import NamedTuple

from opplugin.dtypes import INT64
from opplugin.l0.drivers import staging, tiling
from opplugin.l0.drivers.copying import BYTES_PER_ADDITION, TASK_BYTES
from opplugin.meta.tensor import Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import (
    address,
    call_address,
    call_symbol,
    copy_bytes,
    quotient,
    record,
    stack,
    words_at,
)
from opplugin.runtime.program import Step

_LONG_ROW = 16


class _Triangle(NamedTuple):
    """In row 0, the first `edge` elements are on one side of the diagonal; in each later row, one more."""

    keeps_start: int
    edge: int
    columns: int
    rows: int
    all_rows: int
    task_rows: int
    copier: int
    """A `staging.Copy`, or 0 if both rows are contiguous."""
    filler: int
    """The one that repeats a zero."""
    out_column: int
    column: int
    out_row: int
    row: int
    out_matrix: int
    matrix: int


def _triangle_rows(parameters: int, addresses: int, task: int) -> None:
    plan, places, zero = record(_Triangle, words_at(parameters)), words_at(addresses), stack(INT64, 2)
    zero[0] = zero[1] = 0
    for number in range(task * plan.task_rows, min(plan.all_rows, (task + 1) * plan.task_rows)):
        matrix = quotient(number, plan.rows)
        row = number - matrix * plan.rows
        edge = min(max(plan.edge + row, 0), plan.columns)
        kept_at, kept, zeros_at = (0, edge, edge) if plan.keeps_start else (edge, plan.columns - edge, 0)
        out = places[0] + matrix * plan.out_matrix + row * plan.out_row
        to, zeros = out + kept_at * plan.out_column, out + zeros_at * plan.out_column
        start = places[1] + matrix * plan.matrix + row * plan.row + kept_at * plan.column
        if plan.copier:
            if to != start:
                call_address(plan.copier, to, 0, plan.out_column, start, 0, plan.column, 1, kept)
            call_address(plan.filler, zeros, 0, plan.out_column, address(zero), 0, 0, 1, plan.columns - kept)
        else:
            if to != start:
                copy_bytes(to, start, kept * plan.column)
            call_symbol("memset", zeros, 0, (plan.columns - kept) * plan.column)


def triangle_steps(out: Tensor, input: Tensor, diagonal: int, lower: bool) -> list[Step] | None:
    """None if rows are short, the input runs the other way than `out`, or matrices are unevenly spaced."""
    itemsize, axes = out.stored.itemsize, tiling.axes_of(out.shape, (out, input))
    (rows, row_strides), (columns, strides) = axes[-2:]
    if abs(row_strides[0]) < abs(strides[0]):
        (columns, strides), (rows, row_strides) = axes[-2:]
        diagonal, lower = -diagonal, not lower
    batch = tiling.merged_axes([axis for axis in axes[:-2] if axis[0] > 1], 0) or [(1, (0, 0))]
    if columns < _LONG_ROW or 0 < abs(row_strides[1]) < abs(strides[1]) or len(batch) > 1:
        return None
    copiers = [0, 0]
    if strides != (itemsize, itemsize):
        copiers = [
            staging.copier(itemsize, 0, step, 1, columns, strides[0] != itemsize) for step in (strides[1], 0)
        ]
    all_rows, task_rows = out.size // columns, max(TASK_BYTES // (columns * itemsize), 1)
    shape = columns, rows, all_rows, task_rows
    plan = _Triangle._make((lower, diagonal + lower, *shape, *copiers, *strides, *row_strides, *batch[0][1]))
    work = out.size * itemsize // BYTES_PER_ADDITION
    return [Step(kernels.routine(_triangle_rows), (out, input), plan, -(-all_rows // task_rows), work)]
