"""Packs the elements that pass a test into consecutive rows, in C order.

Each task counts its own elements; a running sum tells it where its rows start and the result how long it
is; then each task fills its rows. No branch depends on a single element.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opplugin.dtypes import INT32, INT64, UINT8, DType
from opplugin.l0.drivers import pointwise, tiling
from opplugin.l0.drivers.evaluation import Program, Reader, begin_row, evaluate, programs
from opplugin.l0.drivers.tiling import FRAME_ROOM, SHORT, STAGING_ROOM, Tiling
from opplugin.l0.expression import Expression, Flattened, Instruction
from opplugin.meta.tensor import Counted, Shape, Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import (
    Pointer,
    Value,
    address,
    cast,
    copy_bytes,
    each,
    pointer,
    record,
    shifted,
    simd,
    stack,
    store_exact,
    words_at,
)
from opplugin.runtime.program import Step, contents_address

_CHUNK = 256  # so that a position in it fits a byte
_CHUNK_ROOM = _CHUNK + 8
_EACH_BYTE = 0x0101010101010101
_BYTES_TO_BITS = 0x0102040810204080
_SET_BITS = b"".join(
    bytes([bit for bit in range(8) if bits >> bit & 1]).ljust(8, b"\0") for bits in range(256)
)
"""For each byte, the positions of its ones."""
_COUNTING, _FILLING = range(2)


class _Pass(NamedTuple):
    """Followed by a `Walk`. The walk's operands are followed by the tasks' starts, and the result."""

    phase: int
    tiles: int
    per_task: int
    row_stride: int
    column_stride: int
    set_bits: int


_PASS = len(_Pass._fields)


def _counting(program: Program) -> Callable[..., int]:
    def body(frame_address: int, rows: int, columns: int, _cursor: int, _room: int) -> int:
        count = cast(0, INT32)
        for row in range(rows):
            begun = begin_row(program, words_at(frame_address), row)
            for column in simd(columns):
                count = cast(count + cast(evaluate(program, begun, column)[0], INT32), INT32)
        return count

    return body


def _list_ones(flags: Pointer, length: int, set_bits: Pointer, found: Pointer) -> int:
    """Write the positions of the bytes that are 1, eight at a time, and return how many there are."""
    eight, count = stack(INT64, 1), 0
    for group in range((length + 7) >> 3):
        word = words_at(address(flags))[group]
        eight[0] = set_bits[((word * _BYTES_TO_BITS) >> 56) & 0xFF] + group * 8 * _EACH_BYTE
        copy_bytes(address(found + count), address(eight), 8)
        count += (word * _EACH_BYTE) >> 56
    return count


def _put(column: int, value: Value, row: Pointer, column_stride: int) -> None:
    store_exact(shifted(row, column * column_stride), 0, value)


def _filling(test: Program, values: Program, stored: DType, is_dense: bool) -> Callable[..., int]:
    width, itemsize = len(values.arithmetic.results), stored.itemsize
    numbers = tuple(range(width))

    def body(frame_address: int, rows: int, columns: int, cursor: int, room: int) -> int:
        """`cursor` points at the address of the next row, and then the strides and the table."""
        start, row_stride, column_stride = words_at(cursor)[0], words_at(cursor)[1], words_at(cursor)[2]
        if is_dense:
            row_stride, column_stride = width * itemsize, itemsize
        flags, found, filled = stack(UINT8, _CHUNK_ROOM), stack(UINT8, _CHUNK_ROOM), 0
        for row in range(rows):
            begun = begin_row(test, words_at(frame_address), row)
            for left in range(0, columns, _CHUNK):
                length, has_any = min(_CHUNK, columns - left), False
                words_at(address(flags))[length >> 3] = 0
                for column in simd(length):
                    passes = evaluate(test, begun, left + column)[0]
                    flags[column] = passes
                    has_any |= passes
                if has_any:
                    # Another thread may have changed the input since it was counted.
                    count = min(
                        _list_ones(flags, length, words_at(words_at(cursor)[3]), found), room - filled
                    )
                    first = pointer(start + filled * row_stride, stored)
                    for number in range(count):  # `simd` would bring vector gathers, which are slower
                        picked = evaluate(values, begun, left + cast(found[number], INT64))
                        place = shifted(first, number * row_stride)
                        each(_put, numbers, picked, place, column_stride)
                    filled += count
        return filled

    return body


def _walk(parameters: int, addresses: int, task: int) -> int:
    job, words = record(_Pass, words_at(parameters)), words_at(parameters) + _PASS
    extra = words_at(addresses) + record(tiling.Walk, words).operands
    starts, frame, room = words_at(extra[0]), stack(INT64, FRAME_ROOM), stack(UINT8, STAGING_ROOM)
    first, end = (starts[task], starts[task + 1]) if job.phase == _FILLING else (0, 1 << 62)
    cursor, done = stack(INT64, 4), first
    cursor[1], cursor[2], cursor[3] = job.row_stride, job.column_stride, job.set_bits
    tiling.begin_walk(words, frame)
    for tile in range(task * job.per_task, min(job.tiles, (task + 1) * job.per_task)):
        if done == end:
            break
        rows, columns = tiling.enter_tile(words, words_at(addresses), tile, frame, room)
        cursor[0] = extra[1] + done * job.row_stride
        done += tiling.run_body(words, frame, rows, columns, address(cursor), end - done)
    if job.phase == _COUNTING:
        starts[task + 1] = done
    return 0


def _add_up(parameters: int, addresses: int, _task: int) -> int:
    """Turn the tasks' counts into their starts. Returns how far the total is from the expected one."""
    tasks, expected, starts = (
        words_at(parameters)[0],
        words_at(parameters)[1],
        words_at(words_at(addresses)[0]),
    )
    starts[0] = 0
    for task in range(tasks):
        starts[task + 1] += starts[task]
    return starts[tasks] - expected


@functools.cache
def _bodies(
    readers: tuple[Reader, ...],
    instructions: tuple[Instruction, ...],
    results: tuple[int, ...],
    stored: DType,
    is_dense: bool,
    vectorise: bool,
) -> tuple[int, int]:
    test, values = (programs(readers, instructions, part).complete for part in (results[:1], results[1:]))
    count = kernels.kernel(_counting, test, vectorise=vectorise)
    return count, kernels.kernel(_filling, test, values, stored, is_dense, vectorise=vectorise) if results[
        1:
    ] else 0


def _tiles_in_order(shape: Shape, leaves: list[Tensor], size: int) -> Tiling:
    axes = tiling.joined_axes([axis for axis in reversed(tiling.axes_of(shape, leaves)) if axis[0] != 1])
    columns = axes.pop(0) if axes else tiling.unit_axis(leaves)
    rows = axes.pop(0) if axes else None
    tiles = Tiling(leaves, len(leaves), rows, columns, rows is not None and columns[0] < 4 * SHORT)
    tiles.cut_in_order(size)
    tiles.turn_columns()
    tiles.turn_rows()
    tiles.turn_axes(axes)
    return tiles


def compaction_steps(
    out: Tensor,
    shape: Shape,
    test: Expression,
    values: Sequence[Expression],
    on_other_length: Callable[[int], Any],
    workspace: Callable[[int], Tensor],
    vectorise: bool,
) -> list[Step]:
    """Wherever `test` is true, give `out` a row of the values, which its dtype must hold exactly.

    Unless `out` is `Counted`, a count that is not its length goes to `on_other_length` before any write.
    A `Position` among the leaves must count in C order.
    """
    code, elements = Flattened((test, *values)), math.prod(shape)
    leaves, tasks, counting, filling = code.leaves, 0, [], []
    if elements:
        size = pointwise.task_size(elements, code.cost + 1)
        tiles = _tiles_in_order(shape, leaves, size)
        per_task = max(size // (tiles.rows * tiles.columns), 1)
        tasks = -(-tiles.tiles // per_task)
    starts = workspace(8 * (tasks + 1))
    if elements:
        itemsize, strides = out.stored.itemsize, (*out.strides, out.stored.itemsize)[:2]
        is_dense = strides == (len(values) * itemsize, itemsize)
        count, fill = _bodies(
            tiles.readers, tuple(code.instructions), code.results, out.stored, is_dense, vectorise
        )
        kernel, operands = kernels.routine(_walk), [*leaves, starts, out]
        job = tiles.tiles, per_task, *strides, contents_address(_SET_BITS)
        if fill:
            words = [_FILLING, *job, *tiles.words((0, fill, 0))]
            filling.append(Step(kernel, operands, words, tasks, elements * (code.cost + 3)))
        tested = len(Flattened((test,)).leaves)
        tiles.staged = [index for index in tiles.staged if index < tested]
        counting.append(
            Step(kernel, operands, [_COUNTING, *job, *tiles.words((0, count, 0))], tasks, elements)
        )

    def report(*objects: Any) -> None:
        on_other_length(int(objects[starts.slot - 1][starts.offset :].view("i8")[tasks]))

    add_up = Step(kernels.routine(_add_up), [starts], [tasks, out.shape[0]])
    return [
        *counting,
        add_up._replace(counts=True) if type(out) is Counted else add_up._replace(callback=report),
        *filling,
    ]
