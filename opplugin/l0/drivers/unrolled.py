"""Unrolled scalar loops over a tile, for elements that lie at random places.

Vector gathers and scatters take longer than a load and a store for each element, and a vector loop takes
longer to start than a row of a few elements takes to finish.
"""

from collections.abc import Callable
from typing import Any

from opplugin.dtypes import INT64
from opplugin.l0.drivers.evaluation import FRAME_WORDS
from opplugin.runtime.lang import Pointer, repeat, stack, words_at

_UNROLL = 4
ANY_WIDTH = 0
MIN_VECTOR_WIDTH = 8


def width_class(columns: int) -> int:
    """The width of rows that are short enough to need no loop."""
    return columns if 1 < columns <= _UNROLL else ANY_WIDTH


def _copy_word(index: int, target: Pointer, source: Pointer) -> None:
    target[index] = source[index]


def body_of_rows(run_row: Callable[[Pointer, int, int], None], operands: int) -> Callable[..., None]:
    """A body that calls `run_row(frame, row, columns)` for each row of a tile."""
    size = FRAME_WORDS * operands
    words = tuple(range(size))

    def body(frame_address: int, rows: int, columns: int, _states: int, _capacity: int) -> None:
        frame = stack(INT64, size)  # no store can change this copy, so it stays in registers
        repeat(_copy_word, words, frame, words_at(frame_address))
        for row in range(rows):
            run_row(frame, row, columns)

    return body


def unrolled_body(
    begin: Callable[..., Any], visit: Callable[..., None], operands: int, width: int
) -> Callable[..., None]:
    """A body that calls `visit(begin(frame, row), column)` for each element of a tile, in order."""
    block = tuple(range(width or _UNROLL))

    def visit_at(offset: int, begun: Any, left: int) -> None:
        visit(begun, left + offset)

    def short_row(frame: Pointer, row: int, _columns: int) -> None:
        repeat(visit_at, block, begin(frame, row), 0)

    def long_row(frame: Pointer, row: int, columns: int) -> None:
        begun, left = begin(frame, row), 0
        while left <= columns - _UNROLL:
            repeat(visit_at, block, begun, left)
            left += _UNROLL
        for column in range(left, columns):
            visit(begun, column)

    return body_of_rows(short_row if width else long_row, operands)
