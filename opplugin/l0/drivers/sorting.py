"""Plans stable sorts along a dim, whole or of the first `k` elements, and walks their rows."""

import math
from collections.abc import Callable, Sequence

from opplugin.dtypes import (
    BFLOAT16,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT64,
    UINT8,
    UINT32,
    UINT64,
)
from opplugin.errors import UnsupportedError
from opplugin.l0.drivers import row_sorts, tiling
from opplugin.l0.drivers.row_sorts import BLOCK_ROWS, MAX_RANKED, Order
from opplugin.l0.drivers.tiling import FRAME_ROOM, Tiling
from opplugin.meta.tensor import Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import address, call_address, pointer, record, stack, words_at
from opplugin.runtime.native.capi import numpy_sort
from opplugin.runtime.program import Step

_INFINITY_BITS = {FLOAT16: 0x7C00, BFLOAT16: 0x7F80, FLOAT32: 0x7F800000, FLOAT64: 0x7FF << 52}
_MAX_LENGTH = 1 << 31
"""Two indices must fit one word, with a bit to spare."""
_MAX_TASKS = 64
_ROOM_BYTES = 16 << 20
"""Each task has room of its own, so long rows get fewer tasks: as many as fit in this, or `_FEW_TASKS`."""
_FEW_TASKS = 8
_STAGED_ROWS = 16
_ALWAYS_RANKED = 8
"""Ranking takes as long for one row as for a block, so a few longer rows are sorted instead."""
_SORT_COST, _FILTER_COST = 16, 2
_ORDER = len(Order._fields)


def _walk_rows(parameters: int, addresses: int, task: int) -> None:
    """The parameters are an `Order`, then a `Walk`. The address after the operands' is the workspace."""
    order, words = record(Order, words_at(parameters)), words_at(parameters) + _ORDER
    walk, frame = record(tiling.Walk, words), stack(INT64, FRAME_ROOM)
    scratch = words_at(addresses)[walk.operands] + task * order.room
    room = pointer(scratch + order.scratch, UINT8)
    tiling.begin_walk(words, frame)
    for tile in range(task * order.task_tiles, min(order.tiles, (task + 1) * order.task_tiles)):
        rows, _ = tiling.enter_tile(words, words_at(addresses), tile, frame, room)
        call_address(walk.body, parameters, address(frame), rows, scratch)
        tiling.leave_tile(words, frame, rows, order.kept)


def _groups(length: int, kept: int) -> int:
    """How many groups the threshold filter deals a row into, or 0 if filtering would not pay."""
    groups = -(-max(math.isqrt(length * kept // 2), 2 * kept) // 16) * 16
    return groups if 2 * groups <= length else 0


def _tiles(operands: Sequence[Tensor], dim: int, is_short: bool) -> Tiling:
    """Tiles of whole rows. Long rows are staged to be contiguous; short ones are read where they lie."""
    input, length = operands[0], operands[0].shape[dim]
    axes = list(zip(input.shape, zip(*[each.strides for each in operands], strict=True), strict=True))
    columns = axes.pop(dim)
    axes = tiling.merged_axes([axis for axis in axes if axis[0] > 1], 0)
    rows = None if not axes else tiling.take_long(axes) if is_short else axes.pop(0)
    tiles = Tiling(operands, 1, rows, columns, False)
    strided = [index for index, each in enumerate(operands) if each.strides[dim] != each.stored.itemsize]
    tiles.staged = [] if is_short else strided
    height = BLOCK_ROWS if is_short else _STAGED_ROWS if strided and length <= 1 << 16 else 1
    tiles.rows, tiles.columns = min(tiles.row_axis[0], height), length
    tiles.turn_rows()
    tiles.turn_axes(axes)
    return tiles


def sort_steps(
    operands: Sequence[Tensor], dim: int, descending: bool, workspace: Callable[[int], Tensor]
) -> list[Step]:
    """The operands are the input, the indices and perhaps the values, which `dim` may cut short."""
    if not operands[0].shape:
        operands = [operand.unsqueeze(0) for operand in operands]
    input, indices = operands[:2]
    if not indices.size:
        return []
    dtype, length, kept = input.stored, input.shape[dim], indices.shape[dim]
    if length > _MAX_LENGTH:
        raise UnsupportedError(f"one sort takes at most {_MAX_LENGTH} elements")
    is_short = length <= min(MAX_RANKED, max(input.size // length, _ALWAYS_RANKED))
    tiles, groups = _tiles(operands, dim, is_short), _groups(length, kept)
    scratch = 0 if is_short else row_sorts.scratch_bytes(length, dtype)
    room = scratch + sum(
        [row_sorts.in_lines(tiles.rows * length * operands[index].stored.itemsize) for index in tiles.staged]
    )
    task_tiles = -(-tiles.tiles // min(_MAX_TASKS, max(_ROOM_BYTES // (room or 1), _FEW_TASKS)))
    tasks = -(-tiles.tiles // task_tiles)
    body, helper = row_sorts.kernels_for(dtype, is_short)
    order = Order(
        length=length,
        kept=kept,
        groups=groups,
        has_values=len(operands) > 2,
        infinity=_INFINITY_BITS.get(dtype, 0),
        toggled=(dtype.min if dtype.is_integer else 0) ^ -descending,
        helper=helper,
        sort_32=numpy_sort(UINT32),
        sort_64=numpy_sort(UINT64),
        tiles=tiles.tiles,
        task_tiles=task_tiles,
        room=room,
        scratch=scratch,
    )
    return [
        Step(
            kernels.routine(_walk_rows),
            [*operands, workspace(tasks * room) if room else input],
            [*order, *tiles.words((0, body, 0))],
            tasks,
            input.size * (_FILTER_COST if groups else _SORT_COST),
        )
    ]
