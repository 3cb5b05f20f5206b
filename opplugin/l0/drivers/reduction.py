"""Plans a reduction of expressions over any dims. The order of its additions depends on the layout alone."""

import functools
import math
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from opplugin.dtypes import DType
from opplugin.l0.drivers import folds, tiling
from opplugin.l0.drivers.cascade import LEVEL_BYTES, PER_COLUMN, PER_ROW, WHOLE, Cascade, reduce_groups
from opplugin.l0.drivers.evaluation import Reader, programs
from opplugin.l0.drivers.pointwise import SCREENED_TILE, Bodies, bodies_for, is_heavy, task_size
from opplugin.l0.drivers.tiling import SHORT, Axis, Tiling
from opplugin.l0.expression import Flattened, Instruction
from opplugin.l0.op_types import Reduction
from opplugin.meta.tensor import Shape, Tensor
from opplugin.runtime import kernels
from opplugin.runtime.program import WORK_PER_THREAD, Step

_ENOUGH_TASKS = 16
_VECTOR_BYTES = 64
_UNLIMITED = 1 << 40
_FEW = 32  # a reduced axis shorter than this is better folded down the columns


class _Fold(NamedTuple):
    """A fold's kernels, and the largest tile that keeps its runs of additions short."""

    bodies: Bodies
    fields: tuple[DType, ...]
    state_bytes: int
    max_rows: int
    max_columns: int
    max_elements: int


@functools.cache
def _fold(
    op: Reduction,
    readers: tuple[Reader, ...],
    instructions: tuple[Instruction, ...],
    results: tuple[int, ...],
    states_by: int,
    vectorise: bool,
) -> _Fold:
    fields = op.state(*(instructions[result][1].compute for result in results))
    sizes = [field.itemsize for field in fields]
    in_runs, states = op.rounds and fields[0].is_inexact, LEVEL_BYTES // sum(sizes) // 8 * 8
    max_rows = 2 * folds.RUN if in_runs else _UNLIMITED
    variants, step = programs(readers, instructions, results), op.step or op.combine
    if states_by == PER_COLUMN:
        bodies = bodies_for(variants, folds.down_columns, op.start, step, fields, vectorise=vectorise)
        return _Fold(bodies, fields, sum(sizes), max_rows, states, _UNLIMITED)
    width = _VECTOR_BYTES // max(sizes)
    run = folds.RUN * folds.VECTORS * width if in_runs or op.settled else _UNLIMITED
    formulas = op.start, step, op.combine, op.settled
    bodies = bodies_for(
        variants, folds.along_rows, formulas, fields, width, run, is_heavy(instructions), vectorise=vectorise
    )
    longest = folds.RUN * run if in_runs else _UNLIMITED
    if states_by == WHOLE:
        return _Fold(bodies, fields, sum(sizes), max_rows, longest, longest)
    return _Fold(bodies, fields, sum(sizes), states, longest, _UNLIMITED)


def _pick_plane(
    kept: list[Axis], reduced: list[Axis], operands: list[Tensor], lead: int
) -> tuple[int, Axis | None, Axis, bool]:
    """Take the tile's axes out of the lists: what it has states for, its rows, columns and flatness."""
    if not reduced:
        return PER_COLUMN, None, tiling.take_long(kept) if kept else tiling.unit_axis(operands), False
    kept_is_faster = bool(kept) and 0 < abs(kept[0][1][lead]) < abs(reduced[0][1][lead])
    if kept and reduced[0][0]:
        is_few = max(reduced)[0] < min(_FEW, max(kept)[0])
        if is_few or (kept_is_faster and kept[0][0] >= SHORT):
            return PER_COLUMN, tiling.take_long(reduced), tiling.take_long(kept), False
    if len(reduced) > 1 and not kept_is_faster:
        return WHOLE, *tiling.pick_plane(reduced, operands)
    return PER_ROW, kept.pop(0) if kept else None, tiling.take_long(reduced), False


def _split_axes(
    shape: Shape, dims: Sequence[int], operands: list[Tensor]
) -> tuple[list[Axis], list[Axis], int]:
    """The kept and the reduced axes, each in the memory order of the operand that leads."""
    kept: list[Axis] = []
    reduced: list[Axis] = []
    for dim, axis in enumerate(tiling.axes_of(shape, operands)):
        if axis[0] != 1:
            (reduced if dim in dims else kept).append(axis)
    lead = 0
    for index, operand in enumerate(operands):
        if operand.shape == shape and type(operand) is Tensor:
            lead = index
            break
    if 0 in shape:
        reduced = [(0, tiling.unit_axis(operands)[1])]
    return tiling.merged_axes(kept, lead), tiling.merged_axes(reduced, lead), lead


def _number_tiles(tiles: Tiling, states_by: int, kept: list[Axis], reduced: list[Axis]) -> int:
    """Make a group's tiles consecutive, and return how many it has."""
    if states_by != PER_COLUMN:
        tiles.turn_columns()
    if states_by != PER_ROW:
        tiles.turn_rows()
    tiles.turn_axes(reduced)
    group_tiles = tiles.tiles
    if states_by == PER_ROW:
        tiles.turn_rows()
    elif states_by == PER_COLUMN:
        tiles.turn_columns()
    tiles.turn_axes(kept)
    return group_tiles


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
    if 0 in outputs[0].shape:
        return []
    operands, inputs = [*code.leaves, *outputs], len(code.leaves)
    kept, reduced, lead = _split_axes(shape, dims, operands)
    states_by, rows, columns, flat = _pick_plane(kept, reduced, operands, lead)
    tiles = Tiling(operands, inputs, rows, columns, flat, stages_outputs=False)
    fold = _fold(op, tiles.readers, tuple(code.instructions), code.results, states_by, vectorise)

    elements, cost = math.prod(shape), code.cost + op.cost + 2 * len(tiles.staged)
    size = task_size(elements, cost)
    tile = max(size, 2 * folds.RUN * min(fold.max_columns, columns[0])) if states_by == PER_COLUMN else size
    tile = SCREENED_TILE if fold.bodies[0] else min(tile, fold.max_elements)
    tiles.cut(tile, tile if flat else fold.max_rows, fold.max_columns)
    group_tiles = _number_tiles(tiles, states_by, kept, reduced)

    groups, work = tiles.tiles // group_tiles, elements * cost
    shares = min(-(-_ENOUGH_TASKS // groups), max(work // WORK_PER_THREAD, 1))
    if op.settled and states_by != PER_COLUMN and operands[lead].stored.itemsize == 1:
        shares = 1  # bytes are read so fast that stopping at the first that decides is worth more
    split_tiles = -(-group_tiles // shares)
    splits, groups_per_task = -(-group_tiles // split_tiles), max(size * groups // (elements or 1), 1)
    count = (tiles.rows, tiles.columns, 1)[states_by]
    capacity = -(-count // 8) * 8
    level_bytes = -(-capacity * fold.state_bytes // 64) * 64

    stored = tuple([output.stored for output in outputs])
    strides = (tiles.column_axis if states_by == PER_COLUMN else tiles.row_axis)[1][inputs:]
    dense = count == 1 or strides == tuple([dtype.itemsize for dtype in stored])
    finish = kernels.kernel(
        folds.finishing, op.finish, fold.fields, stored, len(parameters), dense, vectorise=vectorise
    )
    merge = (
        kernels.kernel(folds.merging, op.combine, fold.fields, vectorise=vectorise) if group_tiles > 1 else 0
    )
    cascade = Cascade(
        gathering=0,
        capacity=capacity,
        is_whole=states_by == WHOLE,
        states_by=states_by,
        merge=merge,
        finish=finish,
        level_bytes=level_bytes,
        groups=groups,
        groups_per_task=groups_per_task,
        group_tiles=group_tiles,
        splits=splits,
        split_tiles=split_tiles,
        parameters=len(parameters),
    )
    words = [*map(_as_word, parameters), *tiles.words(fold.bodies)]
    kernel, batches = kernels.routine(reduce_groups), -(-groups // groups_per_task)
    if splits == 1:
        return [Step(kernel, operands, [*cascade, *words], batches, work)]
    operands.append(workspace(groups * splits * level_bytes))
    return [
        Step(kernel, operands, [*cascade, *words], batches * splits, work),
        Step(kernel, operands, [*cascade._replace(gathering=1), *words], batches),
    ]


def _as_word(number: float) -> int:
    return struct.unpack("q", struct.pack("d", number))[0]
