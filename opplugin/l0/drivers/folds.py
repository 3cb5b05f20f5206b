"""Kernel code for reductions: folding a tile into states, merging states, and finishing them.

States lie field by field, each field with room for `capacity` of them. A fold's `layout` is the address
of that number, and then of whether the whole tile has one state. Folds use only elementwise vector
operations on a fixed number of lanes, so the order of their additions is the same on every CPU.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from opplugin.dtypes import FLOAT64, INT32, DType
from opplugin.l0.drivers.evaluation import Program, begin_row, evaluate, prefetch_row
from opplugin.l0.op_types import Formula
from opplugin.runtime.lang import (
    Call,
    Pointer,
    Value,
    cast,
    each,
    lanes,
    load,
    macro,
    pointer,
    quotient,
    repeat,
    select,
    simd,
    stack,
    store,
    words_at,
)

Fields = tuple[DType, ...]
Formulas = tuple[Formula, Formula, Formula, Formula | None]
"""A reduction's start, step, combine and settled."""
_BATCH_LANES, _MAX_LANES = 512, 64
_AHEAD_BYTES = 1024  # a step of several instructions keeps too few loads in flight by itself
_BLOCKS_TO_PAY = 3  # for joining the vectors afterwards
VECTORS = 4
RUN = 16
"""How many values one lane adds up in a row, as in NumPy's pairwise sum."""


@macro
def _fields_at(call: Call, fields: Fields, states: int, capacity: int) -> tuple[Pointer, ...]:
    before = itertools.accumulate((field.itemsize for field in fields), initial=0)
    return tuple(
        call(_field_at, field, states, capacity, size) for field, size in zip(fields, before, strict=False)
    )


def _field_at(dtype: DType, states: int, capacity: int, bytes_before: int) -> Pointer:
    return pointer(states + capacity * bytes_before, dtype)


@macro
def _empty_state(call: Call, start: Formula, fields: Fields) -> tuple[Value, ...]:
    return call(start, *fields)


class _Lanes(NamedTuple):
    """Work on vectors of states. None of it knows the expression, so folds share its compilation."""

    clear: Formula
    join: Formula
    copy: Formula
    narrow: Formula
    is_settled: Formula


def _lanes(start: Formula, combine: Formula, settled: Any, fields: Fields, width: int) -> _Lanes:
    def clear(at: int, state: Any) -> None:
        for lane in lanes(width):
            each(store, state, at + lane, _empty_state(start, fields))

    def join(at: int, state: Any, onto: Any) -> None:
        for lane in lanes(width):
            each(store, onto, lane, combine(each(load, onto, lane), each(load, state, at + lane)))

    def copy(state: Any, onto: Any) -> None:
        for lane in lanes(width):
            each(store, onto, lane, each(load, state, lane))

    def narrow(wide: Any, left: int, results: Any) -> None:
        """Combine neighbours until each `width` lanes of the `left` have become one result."""
        spare, count = each(stack, fields, _BATCH_LANES), quotient(left, width)
        while left > count:
            left >>= 1
            target = select(left == count, results, spare)
            for pair in simd(left, 1):
                each(store, target, pair, combine(each(load, wide, 2 * pair), each(load, wide, 2 * pair + 1)))
            wide, spare = spare, wide

    def is_settled(state: Any) -> bool:
        found = False
        for lane in lanes(width):
            found |= settled(each(load, state, lane))
        return found

    return _Lanes(clear, join, copy, narrow, is_settled if settled else _never)


def _never(state: Any) -> bool:
    return False


def _run_folder(
    program: Program, step: Formula, fields: Fields, width: int, shared: _Lanes, is_heavy: bool
) -> Formula:
    """Fold part of a row onto `width` lanes, through several vectors so that steps overlap."""
    clear, join, copy, block = shared.clear, shared.join, shared.copy, width * VECTORS
    every_vector, later_vectors = tuple(range(0, block, width)), tuple(range(width, block, width))

    def extend(at: int, state: Any, begun: Any, first: int, count: int) -> None:
        prefetch_row(program, begun, first + at, _AHEAD_BYTES)
        for lane in lanes(width):
            last = each(load, state, at + lane)
            if cast(lane, INT32) < cast(count, INT32):
                last = each(cast, step(last, evaluate(program, begun, first + at + lane)), fields)
            each(store, state, at + lane, last)

    def extend_in_turn(state: Any, begun: Any, first: int) -> None:
        repeat(extend, every_vector, state, begun, first, width)

    def fetch(at: int, begun: Any, first: int) -> None:
        prefetch_row(program, begun, first + at, VECTORS * _AHEAD_BYTES)

    def extend_at_once(state: Any, begun: Any, first: int) -> None:
        """The CPU cannot see past one vector's long formula to the next, so interleave their instructions."""
        repeat(fetch, every_vector, begun, first)
        for lane in lanes(block):
            each(store, state, lane, step(each(load, state, lane), evaluate(program, begun, first + lane)))

    extend_block = extend_at_once if is_heavy and block <= _MAX_LANES else extend_in_turn

    def fold_run(onto: Any, is_new: bool, begun: Any, first: int, end: int) -> None:
        state = each(stack, fields, block)
        repeat(clear, every_vector, state)
        if first + _BLOCKS_TO_PAY * block <= end:
            while first + block <= end:
                extend_block(state, begun, first)
                first += block
            repeat(join, later_vectors, state, state)
        while first + width <= end:
            extend(0, state, begun, first, width)
            first += width
        if first < end:
            extend(0, state, begun, first, end - first)
        if is_new:
            copy(state, onto)
        else:
            join(0, state, onto)

    return fold_run


def along_rows(
    program: Program, formulas: Formulas, fields: Fields, width: int, run: int, is_heavy: bool = False
) -> Callable[..., int]:
    """Fold each row into a state of its own, or the whole tile into one. Return whether all are settled.

    A batch of rows is first folded to `width` lanes each, a `run` of elements at a time. Neighbouring
    lanes are then combined across the batch, which fills the vectors that a row's own last steps would
    leave mostly empty.
    """
    start, step, combine, settled = formulas
    shared = _lanes(start, combine, settled, fields, width)
    fold_run, narrow, is_settled = (
        _run_folder(program, step, fields, width, shared, is_heavy),
        shared.narrow,
        shared.is_settled,
    )

    def fold(frame: int, rows: int, columns: int, states: int, layout: int) -> int:
        capacity, is_whole = words_at(layout)[0], words_at(layout)[1]
        results, wide = _fields_at(fields, states, capacity), each(stack, fields, _BATCH_LANES)
        used, all_settled = 0, True
        for row in range(rows):
            is_new, is_done = row == 0 or not is_whole, False
            used += width if is_new else 0
            begun, onto = begin_row(program, words_at(frame), row), each(_moved, wide, used - width)
            for first in range(0, max(columns, 1), run):
                fold_run(onto, is_new, begun, first, min(first + run, columns))
                is_new, is_done = False, is_settled(onto)
                if is_done:
                    break
            all_settled &= is_done
            if used == _BATCH_LANES or row == rows - 1:
                narrow(wide, used, results)
                results, used = each(_moved, results, _BATCH_LANES // width), 0
        return all_settled

    return fold


def _moved(memory: Pointer, count: int) -> Pointer:
    return memory + count


def down_columns(program: Program, start: Formula, step: Formula, fields: Fields) -> Callable[..., None]:
    """Fold each column into a state of its own."""

    def fold(frame: int, rows: int, columns: int, states: int, layout: int) -> None:
        results, empty = _fields_at(fields, states, words_at(layout)[0]), _empty_state(start, fields)
        begun = begin_row(program, words_at(frame), 0)
        for column in simd(columns):
            each(store, results, column, step(each(cast, empty, fields), evaluate(program, begun, column)))
        for row in range(1, rows - 1, 2):
            upper, lower = (
                begin_row(program, words_at(frame), row),
                begin_row(program, words_at(frame), row + 1),
            )
            for column in simd(columns):
                state = each(
                    cast, step(each(load, results, column), evaluate(program, upper, column)), fields
                )
                each(store, results, column, step(state, evaluate(program, lower, column)))
        if rows & 1 == 0:
            begun = begin_row(program, words_at(frame), rows - 1)
            for column in simd(columns):
                each(
                    store,
                    results,
                    column,
                    step(each(load, results, column), evaluate(program, begun, column)),
                )

    return fold


def merging(combine: Formula, fields: Fields) -> Callable[..., None]:
    def merge(earlier: int, later: int, count: int, capacity: int) -> None:
        first, second = _fields_at(fields, earlier, capacity), _fields_at(fields, later, capacity)
        for index in simd(count):
            each(store, first, index, combine(each(load, first, index), each(load, second, index)))

    return merge


@macro
def _finished(
    call: Call, finish: Formula, state: Any, parameters: Pointer, positions: tuple[int, ...]
) -> Any:
    return call(finish, state, *(call(load, parameters, position) for position in positions))


def _store_at(target: int, stride: int, index: int, dtype: DType, value: Value) -> None:
    pointer(target + index * stride, dtype)[0] = value


def finishing(
    finish: Formula, fields: Fields, stored: tuple[DType, ...], parameter_count: int, dense: bool
) -> Callable[..., None]:
    """`targets` has each output's address and then each one's stride."""
    outputs, positions = tuple(range(len(stored))), tuple(range(parameter_count))

    def finish_states(states: int, count: int, capacity: int, targets: int, parameters: int) -> None:
        results, starts = _fields_at(fields, states, capacity), each(load, words_at(targets), outputs)
        for index in simd(count):
            values = _finished(finish, each(load, results, index), pointer(parameters, FLOAT64), positions)
            if dense:
                each(store, each(pointer, starts, stored), index, values)
            else:
                each(
                    _store_at,
                    starts,
                    each(load, words_at(targets) + len(outputs), outputs),
                    index,
                    stored,
                    values,
                )

    return finish_states
