"""Kernel code that reads a tile's operands and evaluates an expression on them.

A tile has rows and columns. Its frame holds an address, a row stride and a column stride for each
operand. Kernels are specialised by how each operand moves along the columns.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from opplugin.dtypes import BOOL, INT64, DType
from opplugin.l0.expression import Instruction, Position, Source
from opplugin.meta.tensor import Tensor
from opplugin.runtime.lang import (
    Call,
    Linked,
    Pointer,
    Value,
    address,
    cast,
    load,
    macro,
    pointer,
    prefetch,
    shifted,
)

FRAME_WORDS = 3
_LOWEST_STRIDE = -INT64.max

Reader = tuple[Callable[..., Any], Callable[..., Any]]
"""`begin(frame words, row, dtype)`, once a row, and `read(what begin gave, column)`."""


def row_start(words: Pointer, row: int, dtype: DType) -> Pointer:
    return pointer(words[0] + row * words[1], dtype)


def _only_value(words: Pointer, row: int, dtype: DType) -> Value:
    return row_start(words, row, dtype)[0]


def _unchanged(thing: Any, column: int) -> Any:
    return thing


def _every_other(start: Pointer, column: int) -> Value:
    return start[2 * column]


def _first_and_step(words: Pointer, row: int, dtype: DType) -> tuple[Value, Value]:
    return cast(words[0] + row * words[1], dtype), cast(words[2], dtype)


def _counted(line: tuple[Value, Value], column: int) -> Value:
    return line[0] + cast(column, line[0]) * line[1]


def _next_pointer(start: Pointer, column: int) -> Pointer:
    return start + column


def _start_and_stride(words: Pointer, row: int, dtype: DType) -> tuple[Pointer, int]:
    # A bare stride makes LLVM want a second loop for a stride of one byte, and give up on short loops.
    return row_start(words, row, dtype), max(words[2], _LOWEST_STRIDE)


def _strided_pointer(line: tuple[Pointer, int], column: int) -> Pointer:
    return shifted(line[0], column * line[1])


CONTIGUOUS: Reader = row_start, load
ALTERNATE: Reader = row_start, _every_other
UNIFORM: Reader = _only_value, _unchanged
COUNTED: Reader = _first_and_step, _counted
_SOURCE_READERS: dict[float, Reader] = {0: (row_start, _unchanged), 1: (row_start, _next_pointer)}
_STRIDED_SOURCE: Reader = _start_and_stride, _strided_pointer


def reader_for(leaf: Tensor, column_stride: int) -> Reader:
    """How to read a leaf in place. Other strides of a plain tensor need staging, to become contiguous."""
    if type(leaf) is Position:
        return COUNTED
    if type(leaf) is Source:
        return _SOURCE_READERS.get(column_stride / leaf.stored.itemsize, _STRIDED_SOURCE)
    return CONTIGUOUS if column_stride else UNIFORM


class Program(NamedTuple):
    """Everything that a kernel's code depends on, with ops replaced by their formulas."""

    readers: tuple[Reader, ...]
    leaves: tuple[DType, ...]
    arithmetic: Linked


def program_of(
    readers: tuple[Reader, ...], formulas: tuple[Instruction, ...], results: tuple[int, ...]
) -> Program:
    leaves = tuple(dtype for _, dtype, arguments in formulas if not arguments)
    dtypes = tuple(formulas[result][1].compute for result in results)
    return Program(readers, leaves, Linked(_compute, (formulas, results), dtypes))


@macro
def begin_row(call: Call, program: Program, frame: Pointer, row: int) -> tuple[Any, ...]:
    return tuple(
        call(begin, call(_operand_words, frame, index), row, dtype)
        for index, ((begin, _), dtype) in enumerate(zip(program.readers, program.leaves, strict=True))
    )


@macro
def row_starts(call: Call, dtypes: tuple[DType, ...], frame: Pointer, row: int) -> tuple[Pointer, ...]:
    return tuple(
        call(row_start, call(_operand_words, frame, index), row, dtype) for index, dtype in enumerate(dtypes)
    )


def _operand_words(frame: Pointer, index: int) -> Pointer:
    return frame + FRAME_WORDS * index


@macro
def evaluate(call: Call, program: Program, begun: tuple[Any, ...], column: int) -> tuple[Value, ...]:
    pairs = zip(program.readers, begun, strict=True)
    return call(program.arithmetic, *(call(read, start, column) for (_, read), start in pairs))


@macro
def _compute(
    call: Call, formulas: tuple[Instruction, ...], results: tuple[int, ...], *leaves: Value
) -> tuple[Value, ...]:
    unread = iter(leaves)
    values: list[Value] = []
    for formula, dtype, positions in formulas:
        arguments = [values[position] for position in positions]
        if not arguments:
            values.append(next(unread))
        elif formula is None:
            values.append(call(cast, arguments[0], dtype))
        else:  # a half result stays in float32 until it is stored
            values.append(call(cast, call(formula, *arguments), dtype.compute))
    return tuple(values[position] for position in results)


@macro
def prefetch_row(call: Call, program: Program, begun: tuple[Any, ...], column: int, ahead: int) -> None:
    """Start loading what lies some bytes past a column, in each operand that is read contiguously."""
    for reader, start in zip(program.readers, begun, strict=True):
        if reader == CONTIGUOUS:
            call(_prefetch_past, start, column, ahead)


def _prefetch_past(start: Pointer, column: int, ahead: int) -> None:
    prefetch(address(start + column) + ahead)


class Variants(NamedTuple):
    """An expression's programs. `screen` yields flags for the elements that `usual` would get wrong."""

    complete: Program
    usual: Program | None
    screen: Program | None


def programs(
    readers: tuple[Reader, ...], instructions: tuple[Instruction, ...], results: tuple[int, ...]
) -> Variants:
    complete = tuple((op and op.formula, dtype, used) for op, dtype, used in instructions)
    usual = tuple((op and (op.shortcut or [op.formula])[0], dtype, used) for op, dtype, used in instructions)
    tests = tuple(
        (op.shortcut[1], BOOL, arguments) for op, _, arguments in instructions if op and op.shortcut
    )
    if not tests:
        return Variants(program_of(readers, complete, results), None, None)
    flags = tuple(range(len(usual), len(usual) + len(tests)))
    return Variants(
        *(
            program_of(readers, *code)
            for code in ((complete, results), (usual, results), (usual + tests, flags))
        )
    )
