"""Runs expressions over every element: storing them, or testing whether any is true."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from opplugin.dtypes import INT64, UINT8, DType
from opplugin.l0.drivers import gathering, tiling
from opplugin.l0.drivers.evaluation import (
    FRAME_WORDS,
    Program,
    Reader,
    Variants,
    begin_row,
    evaluate,
    programs,
    row_starts,
)
from opplugin.l0.drivers.tiling import FRAME_ROOM, STAGING_ROOM, Tiling
from opplugin.l0.expression import Check, Flattened, Instruction
from opplugin.meta.pointwise import broadcast_shape
from opplugin.meta.tensor import Shape, Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import Call, Value, each, macro, simd, stack, store, store_exact, words_at
from opplugin.runtime.program import WORK_PER_THREAD, Step

Bodies = tuple[int, int, int]
SCREENED_TILE = 2048  # still in L1 when the body reads it again
_HEAVY = 4


def _storing(
    program: Program, stored: tuple[DType, ...], exact: bool, interleave: int
) -> Callable[..., None]:
    inputs, put = len(program.readers), store_exact if exact else store

    def body(frame_address: int, rows: int, columns: int, _states: int, _capacity: int) -> None:
        frame = words_at(frame_address)
        for row in range(rows):
            begun, outputs = (
                begin_row(program, frame, row),
                row_starts(stored, frame + FRAME_WORDS * inputs, row),
            )
            for column in simd(columns, interleave):
                each(put, outputs, column, evaluate(program, begun, column))

    return body


@macro
def _any_of(call: Call, flags: tuple[Value, ...]) -> Value:
    return functools.reduce(functools.partial(call, _either), flags)


def _either(first: bool, second: bool) -> bool:
    return first | second


def _testing(program: Program) -> Callable[..., int]:
    def body(frame_address: int, rows: int, columns: int, _states: int, _capacity: int) -> int:
        found = False
        for row in range(rows):
            begun = begin_row(program, words_at(frame_address), row)
            for column in simd(columns):
                found |= _any_of(evaluate(program, begun, column))
        return found

    return body


def walk_tiles(parameters: int, addresses: int, task: int) -> int:
    """The parameters are the tiles in all and in one task, then a `Walk`."""
    tiles, per_task, words = words_at(parameters)[0], words_at(parameters)[1], words_at(parameters) + 2
    frame, room = stack(INT64, FRAME_ROOM), stack(UINT8, STAGING_ROOM)
    tiling.begin_walk(words, frame)
    found = 0
    for tile in range(task * per_task, min(tiles, (task + 1) * per_task)):
        rows, columns = tiling.enter_tile(words, words_at(addresses), tile, frame, room)
        found |= tiling.run_body(words, frame, rows, columns, 0, 0)
        tiling.leave_tile(words, frame, rows, columns)
    return found


def bodies_for(variants: Variants, factory: Callable[..., Any], *constants: Any, vectorise: bool) -> Bodies:
    """The screen, body and complete kernels of a walk."""
    complete = kernels.kernel(factory, variants.complete, *constants, vectorise=vectorise)
    if variants.screen is None or not vectorise:
        return 0, complete, 0
    return (
        kernels.kernel(_testing, variants.screen),
        kernels.kernel(factory, variants.usual, *constants),
        complete,
    )


@functools.cache
def _bodies(
    readers: tuple[Reader, ...],
    instructions: tuple[Instruction, ...],
    results: tuple[int, ...],
    stored: tuple[DType, ...],
    vectorise: bool,
) -> Bodies:
    variants = programs(readers, instructions, results)
    if not stored:
        return bodies_for(variants, _testing, vectorise=vectorise)
    exact = all(_is_exact(instructions, *pair) for pair in zip(results, stored, strict=True))
    interleave = 4 if is_heavy(instructions) else 0
    return bodies_for(variants, _storing, stored, exact, interleave, vectorise=vectorise)


def is_heavy(instructions: tuple[Instruction, ...]) -> bool:
    """Whether latency bounds it unless several vectors are worked on at once."""
    return sum(op.cost for op, *_ in instructions if op) >= _HEAVY


def _is_exact(instructions: tuple[Instruction, ...], position: int, stored: DType) -> bool:
    """Whether a value, if it is of a half dtype, has not yet gained bits that the dtype lacks."""
    op, dtype, arguments = instructions[position]
    if dtype is not stored:
        return False
    halves = [argument for argument in arguments if instructions[argument][1].is_inexact]
    return op is None or (op.exact and all(_is_exact(instructions, argument, stored) for argument in halves))


def task_size(elements: int, cost: int) -> int:
    """Enough tasks for threads to share evenly, each large enough to hide the cost of finding it."""
    return min(max(elements >> 5, 8192 // cost, 1024), 65536)


def _step(
    shape: Shape, code: Flattened, outputs: Sequence[Tensor], vectorise: bool, fail: Any = None
) -> Step:
    operands = [*code.leaves, *outputs]
    axes = tiling.axes_of(shape, operands)
    if 1 in shape:
        axes = [axis for axis in axes if axis[0] != 1]
    axes = tiling.merged_axes(axes, len(code.leaves) if outputs else 0)
    tiles = Tiling(operands, len(code.leaves), *tiling.pick_plane(axes, operands), alternates=True)
    stored = tuple([output.stored for output in outputs]) if outputs else ()
    if gather := gathering.body_for(code, tiles, stored) if stored else 0:
        bodies = 0, gather, 0
    else:
        bodies = _bodies(tiles.readers, tuple(code.instructions), code.results, stored, vectorise)
    elements, cost = math.prod(shape), (code.cost or 1) + 2 * len(tiles.staged)
    size = task_size(elements, cost) if elements * cost >= 2 * WORK_PER_THREAD else elements
    if gather:
        tiles.cut(size, max_columns=gathering.max_columns(tiles))
    else:
        tiles.cut(min(size, SCREENED_TILE) if bodies[0] and not tiles.staged else size)
    if axes or tiles.rows * tiles.columns < elements:
        tiles.turn_columns()
        tiles.turn_rows()
        tiles.turn_axes(axes)
    per_task = size // (tiles.rows * tiles.columns) or 1
    parameters = [tiles.tiles, per_task, *tiles.words(bodies)]
    return Step(
        kernels.routine(walk_tiles), operands, parameters, -(-tiles.tiles // per_task), elements * cost, fail
    )


def store_steps(code: Flattened, outputs: Sequence[Tensor], vectorise: bool) -> list[Step]:
    """Store each of the code's results in an output. Outputs have one shape, which leaves broadcast to."""
    shape = outputs[0].shape
    return [] if 0 in shape else [_step(shape, code, outputs, vectorise)]


def check_steps(check: Check, vectorise: bool) -> list[Step]:
    code = Flattened((check.invalid,))
    shape = broadcast_shape(code.leaves)
    return [] if 0 in shape else [_step(shape, code, (), vectorise, check.fail)]
