"""Writes or accumulates values at offsets that are known only at run time.

Along a free axis the target moves, so two places on it never collide; along the others only the offsets
tell places apart. A task takes part of the free axes and all of the others, in C order. Each element thus
gets its updates in one order, whatever the layout and the number of threads.
"""

import functools
from collections.abc import Callable
from typing import Any

from opplugin import settings
from opplugin.l0.drivers import gathering, pointwise, tiling
from opplugin.l0.drivers.evaluation import Program, Reader, begin_row, evaluate, programs
from opplugin.l0.drivers.tiling import SHORT, Axis, Tiling
from opplugin.l0.drivers.unrolled import MIN_VECTOR_WIDTH, body_of_rows, unrolled_body, width_class
from opplugin.l0.expression import Expression, Flattened, Instruction, Source
from opplugin.l0.op_types import Formula
from opplugin.meta.tensor import Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import Pointer, shifted, simd
from opplugin.runtime.program import Step

_TARGET = 0
_MIN_STRIP = 4 * SHORT  # threads that write narrower strips of a row fight over cache lines


def _scattering(program: Program, combine: Formula, scalar_width: int | None) -> Callable[..., None]:
    _, read_target = program.readers[_TARGET]  # a pointer, which an expression cannot yield

    def begin(frame: Pointer, row: int) -> Any:
        return begin_row(program, frame, row)

    def update(begun: Any, column: int) -> None:
        offset, value = evaluate(program, begun, column)
        place = shifted(read_target(begun[_TARGET], column), offset)
        place[0] = combine(place[0], value)

    def update_slice(frame: Pointer, row: int, columns: int) -> None:
        begun = begin(frame, row)
        for column in simd(columns):
            update(begun, column)

    if scalar_width is None:
        return body_of_rows(update_slice, len(program.readers))
    return unrolled_body(begin, update, len(program.readers), scalar_width)


@functools.cache
def _body(
    readers: tuple[Reader, ...],
    instructions: tuple[Instruction, ...],
    results: tuple[int, ...],
    combine: Formula,
    scalar_width: int | None,
) -> int:
    program = programs(readers, instructions, results[1:]).complete
    return kernels.kernel(_scattering, program, combine, scalar_width, vectorise=scalar_width is None)


def _jumps(axis: Axis, leaves: list[Tensor]) -> int:
    """How many of the indices and values are not contiguous along an axis."""
    return sum([abs(step) > leaf.stored.itemsize for step, leaf in zip(axis[1][1:], leaves[1:], strict=True)])


def scatter_steps(
    target: Source, offset: Expression, value: Expression, combine: Formula, vectorise: bool
) -> list[Step]:
    """For each element of `target`, set the one `offset` bytes from it to `combine(itself, value)`.

    The expressions broadcast to the target's shape.
    """
    if 0 in target.shape:
        return []
    code = Flattened((target, offset, value))
    leaves, indices = code.leaves, len(Flattened((offset,)).leaves)
    axes = [axis for axis in tiling.axes_of(target.shape, leaves) if axis[0] != 1]
    free = tiling.merged_axes([axis for axis in axes if axis[1][_TARGET]], _TARGET)
    colliding = tiling.joined_axes([axis for axis in reversed(axes) if not axis[1][_TARGET]])
    colliding = colliding or [tiling.unit_axis(leaves)]

    in_slices = bool(free) and not any(free[0][1][1 : 1 + indices])
    in_runs = in_slices and free[0][1][_TARGET] == target.stored.itemsize
    across = in_runs or (bool(free) and _jumps(free[0], leaves) < _jumps(colliding[0], leaves))
    columns = (free if across else colliding).pop(0)
    rows_are_free = bool(free) and not across
    rows = free.pop(0) if rows_are_free else colliding.pop(0) if colliding else None
    tiles = Tiling(leaves, len(leaves), rows, columns, False)

    cost = code.cost + 2 * len(tiles.staged)
    size = pointwise.task_size(target.size, cost)
    if across:  # the rows collide, so threads share a row unless there are other free axes
        strips = 1 if free else settings.current().num_threads
        strip = -(-columns[0] // (strips * _MIN_STRIP)) * _MIN_STRIP
        tiles.cut(size, max_columns=min(strip, gathering.max_columns(tiles)) if in_slices else strip)
    elif rows_are_free:
        tiles.cut(size)
    else:
        tiles.cut_in_order(size)
    if not across:
        tiles.turn_columns()
    if not rows_are_free:
        tiles.turn_rows()
    tiles.turn_axes(colliding)
    group = tiles.tiles
    if across:
        tiles.turn_columns()
    if rows_are_free:
        tiles.turn_rows()
    tiles.turn_axes(free)

    in_vectors = vectorise and in_runs and columns[0] >= MIN_VECTOR_WIDTH
    body = _body(
        tiles.readers,
        tuple(code.instructions),
        code.results,
        combine,
        None if in_vectors else width_class(columns[0]),
    )
    per_task = group * max(size // (group * tiles.rows * tiles.columns), 1)
    parameters = [tiles.tiles, per_task, *tiles.words((0, body, 0))]
    tasks = -(-tiles.tiles // per_task)
    return [Step(kernels.routine(pointwise.walk_tiles), leaves, parameters, tasks, target.size * cost)]


def copy_steps(input: Tensor, out: Tensor, vectorise: bool) -> list[Step]:
    """The copy that a scatter starts from. It costs nothing when `out` turns out to be `input`."""
    return [
        step._replace(copies=True) for step in pointwise.store_steps(Flattened((input,)), [out], vectorise)
    ]
