"""Reduces expressions over any dims, pairwise, in an order that the shape alone decides.

Tiles are grouped by the outputs that they feed. A group's tiles are folded into states, which are
merged as a binary counter carries. With few groups, each is split among tasks, whose states wait in
the workspace for a second step.
"""

import functools
import math
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from opplugin.dtypes import INT64, UINT8, DType
from opplugin.l0.drivers import folds, tiling
from opplugin.l0.drivers.evaluation import FRAME_WORDS, Reader, programs
from opplugin.l0.drivers.pointwise import SCREENED_TILE, Bodies, bodies_for, task_size
from opplugin.l0.drivers.tiling import FRAME_ROOM, SHORT, STAGING_ROOM, Axis, Tiling
from opplugin.l0.expression import Flattened, Instruction
from opplugin.l0.op_types import Reduction
from opplugin.meta.tensor import Shape, Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import (
    Pointer,
    address,
    call_address,
    copy_bytes,
    quotient,
    record,
    stack,
    words_at,
)
from opplugin.runtime.program import WORK_PER_THREAD, Step

_LEVEL_BYTES = 8 << 10
_CASCADE_BYTES = 12 * _LEVEL_BYTES
_MAX_OUTPUTS = 8
_TARGET_WORDS = 2 * _MAX_OUTPUTS
_ENOUGH_TASKS = 16
_PER_ROW, _PER_COLUMN, _WHOLE = range(3)


class _Cascade(NamedTuple):
    """Followed by the finish formula's parameters, then a `Walk`."""

    gathering: int
    """1 in the second step, which merges the splits' states."""
    outputs_by: int
    merge: int
    finish: int
    capacity: int
    level_bytes: int
    groups: int
    groups_per_task: int
    group_tiles: int
    splits: int
    split_tiles: int
    parameters: int


_CASCADE = len(_Cascade._fields)


def _finish(words: Pointer, frame: Pointer, states: int, count: int) -> None:
    cascade = record(_Cascade, words)
    walk, targets = record(tiling.Walk, words + _CASCADE + cascade.parameters), stack(INT64, _TARGET_WORDS)
    outputs = walk.operands - walk.inputs
    for index in range(outputs):
        entry = frame + FRAME_WORDS * (walk.inputs + index)
        targets[index], targets[outputs + index] = (
            entry[0],
            entry[2 if cascade.outputs_by == _PER_COLUMN else 1],
        )
    call_address(cascade.finish, states, count, cascade.capacity, address(targets), address(words + _CASCADE))


def _reduce_groups(parameters: int, address_table: int, task: int) -> None:
    cascade, addresses = record(_Cascade, words_at(parameters)), words_at(address_table)
    words = words_at(parameters) + _CASCADE + cascade.parameters
    frame, room = stack(INT64, FRAME_ROOM), stack(UINT8, STAGING_ROOM)
    bottom, size = address(stack(UINT8, _CASCADE_BYTES)), cascade.level_bytes
    tiling.begin_walk(words, frame)
    splits = 1 if cascade.gathering else cascade.splits
    batch = quotient(task, splits)
    split = task - batch * splits
    first = split * cascade.split_tiles
    steps = cascade.splits if cascade.gathering else min(cascade.split_tiles, cascade.group_tiles - first)
    for group in range(
        batch * cascade.groups_per_task, min(cascade.groups, (batch + 1) * cascade.groups_per_task)
    ):
        top, count, waiting = bottom, 0, 0
        if cascade.splits > 1:
            waiting = addresses[record(tiling.Walk, words).operands] + group * cascade.splits * size
        for done in range(1, steps + 1):
            if done == 1 or not cascade.gathering:
                rows, columns = tiling.enter_tile(
                    words, addresses, group * cascade.group_tiles + first + done - 1, frame, room
                )
                count = (
                    1 if cascade.outputs_by == _WHOLE else rows if cascade.outputs_by == _PER_ROW else columns
                )
                if not cascade.gathering:
                    tiling.run_body(words, frame, rows, columns, top, cascade.capacity)
            if cascade.gathering:
                copy_bytes(top, waiting + (done - 1) * size, size)
            carry = done
            while top > bottom and (
                carry & 1 == 0 or done == steps or top + 2 * size > bottom + _CASCADE_BYTES
            ):
                call_address(cascade.merge, top - size, top, count, cascade.capacity)
                top, carry = top - size, carry >> 1
            top += size
        if splits > 1:
            copy_bytes(waiting + split * size, bottom, size)
        else:
            _finish(words_at(parameters), frame, bottom, count)


@functools.cache
def _folds(
    op: Reduction,
    fields: tuple[DType, ...],
    code: tuple[tuple[Reader, ...], tuple[Instruction, ...], tuple[int, ...]],
    outputs_by: int,
    width: int,
    vectorise: bool,
) -> Bodies:
    variants, formulas = programs(*code), (op.start, op.step or op.combine, op.combine)
    if outputs_by == _PER_COLUMN:
        return bodies_for(variants, folds.down_columns, formulas, fields, vectorise=vectorise)
    shape = width, _rounds(op, fields), outputs_by == _WHOLE
    return bodies_for(variants, folds.along_rows, formulas, fields, *shape, vectorise=vectorise)


def _rounds(op: Reduction, fields: tuple[DType, ...]) -> bool:
    return op.rounds and fields[0].is_inexact


def _take_long(axes: list[Axis]) -> Axis:
    """The fastest axis, unless it is too short to fill a vector and another is longer."""
    return axes.pop(0 if axes[0][0] >= SHORT else axes.index(max(axes)))


def _arrange(
    kept: list[Axis], reduced: list[Axis], operands: list[Tensor], inputs: int, lead: int
) -> tuple[int, Tiling]:
    """Choose the tile's axes, and take them out of the lists."""
    span = math.prod([size for size, _ in reduced[:2]])
    outputs = math.prod([size for size, _ in kept])
    if kept and reduced and span:
        kept_is_faster = 0 < abs(kept[0][1][lead]) < abs(reduced[0][1][lead])
        longest = max(reduced)[0]
        if (kept_is_faster and kept[0][0] >= SHORT) or (
            longest < SHORT // 2 and span < 4 * SHORT and outputs > longest
        ):
            columns = _take_long(kept)
            return _PER_COLUMN, Tiling(operands, inputs, _take_long(reduced), columns, False, False)
    if kept and not reduced:
        return _PER_COLUMN, Tiling(operands, inputs, None, _take_long(kept), False, False)
    if len(reduced) > 1 and span and not (kept and 0 < abs(kept[0][1][lead]) < abs(reduced[0][1][lead])):
        return _WHOLE, Tiling(operands, inputs, *tiling.pick_plane(reduced, operands), False)
    columns = _take_long(reduced) if reduced else tiling.unit_axis(operands)
    return _PER_ROW, Tiling(operands, inputs, kept.pop(0) if kept else None, columns, False, False)


def reduce_steps(
    op: Reduction,
    code: Flattened,
    shape: Shape,
    dims: Sequence[int],
    outputs: Sequence[Tensor],
    parameters: Sequence[float],
    workspace: Callable[[int], Tensor],
    vectorise: bool,
) -> list[Step]:
    """Reduce the code's results, broadcast to `shape`. Outputs have size 1 along `dims`."""
    operands, inputs = [*code.leaves, *outputs], len(code.leaves)
    kept: list[Axis] = []
    reduced: list[Axis] = []
    for dim, axis in enumerate(tiling.axes_of(shape, operands)):
        if axis[0] != 1:
            (reduced if dim in dims else kept).append(axis)
    if 0 in outputs[0].shape:
        return []
    elements, lead = math.prod(shape), 0
    for index, leaf in enumerate(code.leaves):
        if leaf.shape == shape and type(leaf) is Tensor:
            lead = index
            break
    kept = tiling.merged_axes(kept, lead)
    reduced = tiling.merged_axes(reduced, lead) if elements else [(0, tiling.unit_axis(operands)[1])]
    outputs_by, tiles = _arrange(kept, reduced, operands, inputs, lead)

    fields = op.state(*[code.instructions[result][1].compute for result in code.results])
    sizes = [field.itemsize for field in fields]
    state_bytes, width = sum(sizes), 64 // max(sizes)
    span = tiles.column_axis[0] * (tiles.row_axis[0] if tiles.flat else 1)
    width = min(4 * width if span >= 16 * width else width, 64)
    key = tiles.readers, tuple(code.instructions), code.results
    bodies = _folds(op, fields, key, outputs_by, 0 if outputs_by == _PER_COLUMN else width, vectorise)

    cost = code.cost + op.cost + 2 * len(tiles.staged)
    size = task_size(elements, cost)
    tile = min(size, SCREENED_TILE) if bodies[0] else size
    run = 2 * folds.RUN if _rounds(op, fields) else 1 << 30
    states = _LEVEL_BYTES // state_bytes // 8 * 8
    if outputs_by == _PER_COLUMN:
        tiles.cut(
            max(tile, 2 * folds.RUN * min(states, tiles.column_axis[0])) if not bodies[0] else tile,
            run,
            states,
        )
        count = tiles.columns
    else:
        longest = run * folds.RUN * width // 2
        tiles.cut(
            min(tile, longest) if outputs_by == _WHOLE else tile,
            states if outputs_by == _PER_ROW else longest if tiles.flat else run,
            longest,
        )
        count = tiles.rows if outputs_by == _PER_ROW else 1
    if outputs_by != _PER_COLUMN:
        tiles.turn_columns()
    if outputs_by != _PER_ROW:
        tiles.turn_rows()
    tiles.turn_axes(reduced)
    group_tiles = tiles.tiles
    if outputs_by == _PER_ROW:
        tiles.turn_rows()
    elif outputs_by == _PER_COLUMN:
        tiles.turn_columns()
    tiles.turn_axes(kept)

    groups, work = tiles.tiles // group_tiles, elements * cost
    splits = min(-(-_ENOUGH_TASKS // groups), group_tiles, max(work // WORK_PER_THREAD, 1))
    split_tiles = -(-group_tiles // splits)
    splits = -(-group_tiles // split_tiles)
    groups_per_task = max(size * groups // (elements or 1), 1)
    capacity = -(-count // 8) * 8
    level_bytes = -(-capacity * state_bytes // 64) * 64

    steps = (tiles.column_axis if outputs_by == _PER_COLUMN else tiles.row_axis)[1][inputs:]
    stored = tuple([output.stored for output in outputs])
    dense = count == 1 or steps == tuple([dtype.itemsize for dtype in stored])
    merge = kernels.kernel(folds.merging, op.combine, fields, vectorise=vectorise) if group_tiles > 1 else 0
    finish = kernels.kernel(
        folds.finishing, op.finish, fields, stored, len(parameters), dense, vectorise=vectorise
    )
    words = [outputs_by, merge, finish, capacity, level_bytes, groups, groups_per_task, group_tiles, splits]
    words += (split_tiles, len(parameters), *_as_words(parameters), *tiles.words(bodies))
    kernel, batches = kernels.routine(_reduce_groups), -(-groups // groups_per_task)
    if splits == 1:
        return [Step(kernel, operands, [0, *words], batches, work)]
    operands.append(workspace(groups * splits * level_bytes))
    return [
        Step(kernel, operands, [0, *words], batches * splits, work),
        Step(kernel, operands, [1, *words], batches),
    ]


def _as_words(floats: Sequence[float]) -> tuple[int, ...]:
    return struct.unpack(f"{len(floats)}q", struct.pack(f"{len(floats)}d", *floats)) if floats else ()
