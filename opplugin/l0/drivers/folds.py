"""Kernel code for reductions: folding a tile into states, merging states, and finishing them.

States lie field by field, each field with room for `capacity` of them. Folds use only elementwise
vector operations on a fixed number of lanes, so they give the same bits on every CPU.
"""

import itertools
from collections.abc import Callable
from typing import Any

from opplugin.dtypes import FLOAT64, INT32, DType
from opplugin.l0.drivers.evaluation import Program, begin_row, evaluate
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
    repeat,
    simd,
    stack,
    store,
    words_at,
)

Fields = tuple[DType, ...]
Formulas = tuple[Formula, Formula, Formula]
"""A reduction's start, step and combine."""
_BATCH_LANES = 512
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


def _lanes_folder(program: Program, formulas: Formulas, fields: Fields, width: int, vectors: int) -> Formula:
    """Fold part of a row into `width` lanes, through several `vectors` so that steps overlap."""
    start, step, combine = formulas
    block = width * vectors
    every_vector, later_vectors = tuple(range(0, block, width)), tuple(range(width, block, width))

    def clear(at: int, state: Any) -> None:
        for lane in lanes(width):
            each(store, state, at + lane, _empty_state(start, fields))

    def extend(at: int, state: Any, begun: Any, first: int) -> None:
        for lane in lanes(width):
            values = evaluate(program, begun, first + at + lane)
            each(store, state, at + lane, step(each(load, state, at + lane), values))

    def join(at: int, state: Any) -> None:
        for lane in lanes(width):
            each(store, state, lane, combine(each(load, state, lane), each(load, state, at + lane)))

    is_wide = vectors > 1

    def fold_lanes(state: Any, begun: Any, first: int, end: int) -> None:
        repeat(clear, every_vector, state)
        if is_wide:
            while first + block <= end:
                repeat(extend, every_vector, state, begun, first)
                first += block
            repeat(join, later_vectors, state)
        while first + width <= end:
            extend(0, state, begun, first)
            first += width
        if first < end:
            for lane in lanes(width):
                last = each(load, state, lane)
                if cast(lane, INT32) < cast(end - first, INT32):
                    last = each(cast, step(last, evaluate(program, begun, first + lane)), fields)
                each(store, state, lane, last)

    return fold_lanes


def along_rows(
    program: Program, formulas: Formulas, fields: Fields, width: int, vectors: int, in_runs: bool, whole: bool
) -> Callable[..., None]:
    """Fold each row into a state of its own, or the `whole` tile into one.

    A batch of rows is first folded to `width` lanes each. Neighbouring lanes are then combined across
    the batch, which fills the vectors that a row's own last steps would leave mostly empty.
    """
    fold_lanes, combine = _lanes_folder(program, formulas, fields, width, vectors), formulas[2]
    block = width * vectors
    run, batch = RUN * block if in_runs else 1 << 62, 1 << 62 if whole else _BATCH_LANES // width

    def fold(frame: int, rows: int, columns: int, states: int, capacity: int) -> None:
        part, results = each(stack, fields, block), _fields_at(fields, states, capacity)
        wide, narrow, top = each(stack, fields, _BATCH_LANES), each(stack, fields, _BATCH_LANES), 0
        while top < rows:
            count = min(batch, rows - top)
            for row in range(count):
                begun, first, at = (
                    begin_row(program, words_at(frame), top + row),
                    0,
                    0 if whole else row * width,
                )
                while first == 0 or first < columns:
                    fold_lanes(part, begun, first, first + min(run, columns - first))
                    if first > 0 or (whole and row > 0):
                        for lane in lanes(width):
                            each(
                                store,
                                part,
                                lane,
                                combine(each(load, wide, at + lane), each(load, part, lane)),
                            )
                    for lane in lanes(width):
                        each(store, wide, at + lane, each(load, part, lane))
                    first += run
            outputs = 1 if whole else count
            left = outputs * width
            while left > outputs:
                left >>= 1
                target = each(_moved, results, top) if left == outputs else narrow
                for pair in simd(left, 1):
                    each(
                        store,
                        target,
                        pair,
                        combine(each(load, wide, 2 * pair), each(load, wide, 2 * pair + 1)),
                    )
                wide, narrow = narrow, wide
            top += count

    return fold


def _moved(memory: Pointer, count: int) -> Pointer:
    return memory + count


def down_columns(program: Program, formulas: Formulas, fields: Fields) -> Callable[..., None]:
    """Fold each column into a state of its own."""
    start, step, _ = formulas

    def fold(frame: int, rows: int, columns: int, states: int, capacity: int) -> None:
        results, empty = _fields_at(fields, states, capacity), _empty_state(start, fields)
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
