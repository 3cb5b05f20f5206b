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
    simd,
    stack,
    store,
    words_at,
)

Fields = tuple[DType, ...]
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


def _halving(combine: Formula, width: int) -> Callable[[Any], None]:
    """Combine `2 * width` lanes into lane 0."""
    narrower = _halving(combine, width // 2) if width > 1 else None
    is_last = width == 1

    def halve(state: Any) -> None:
        for lane in lanes(width):
            each(store, state, lane, combine(each(load, state, lane), each(load, state, lane + width)))
        if not is_last:
            narrower(state)  # type: ignore[misc]

    return halve


def along_rows(
    program: Program,
    formulas: tuple[Formula, Formula, Formula],
    fields: Fields,
    width: int,
    in_runs: bool,
    whole: bool,
) -> Callable[..., None]:
    """Fold each row into a state of its own, or the `whole` tile into one."""
    start, step, combine = formulas
    halve = _halving(combine, width // 2)
    run = RUN * width if in_runs else 1 << 62

    def fold(frame: int, rows: int, columns: int, states: int, capacity: int) -> None:
        total, part = each(stack, fields, width), each(stack, fields, width)
        results, empty = _fields_at(fields, states, capacity), _empty_state(start, fields)
        for lane in lanes(width):
            each(store, total, lane, empty)
        for row in range(rows):
            begun, first = begin_row(program, words_at(frame), row), 0
            while first < columns:
                end = first + min(run, columns - first)
                for lane in lanes(width):
                    each(store, part, lane, empty)
                while first + width <= end:
                    for lane in lanes(width):
                        each(
                            store,
                            part,
                            lane,
                            step(each(load, part, lane), evaluate(program, begun, first + lane)),
                        )
                    first += width
                if first < end:
                    for lane in lanes(width):
                        state = each(load, part, lane)
                        if cast(lane, INT32) < cast(end - first, INT32):
                            each(store, part, lane, step(state, evaluate(program, begun, first + lane)))
                    first = end
                for lane in lanes(width):
                    each(store, total, lane, combine(each(load, total, lane), each(load, part, lane)))
            if not whole or row == rows - 1:
                halve(total)
                each(store, results, 0 if whole else row, each(load, total, 0))
                for lane in lanes(width):
                    each(store, total, lane, empty)

    return fold


def down_columns(
    program: Program, formulas: tuple[Formula, Formula, Formula], fields: Fields
) -> Callable[..., None]:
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
