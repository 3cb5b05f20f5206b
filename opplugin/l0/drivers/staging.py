"""Copies between a strided operand and a dense tile in L1, so that every formula's loop is contiguous."""

from collections.abc import Callable

from opplugin.dtypes import COMPLEX128, UNSIGNED_OF_SIZE, DType
from opplugin.runtime import kernels
from opplugin.runtime.lang import Pointer, pointer, repeat, shifted, simd, transpose_block

Copy = Callable[[int, int, int, int, int, int, int, int], None]
"""`copy(target, its row stride, its column stride, source, its two strides, rows, columns)`."""

_VECTOR_STEPS = (-1, 0, 1, 2, 3, 4)
_SHORT_ROW = 8
_SMALLEST_SIDE = 4


def _any_strides(dtype: DType) -> Copy:
    def copy(
        to: int, to_row: int, to_column: int, start: int, row: int, column: int, rows: int, columns: int
    ) -> None:
        if columns < _SHORT_ROW and columns < rows:
            to_row, to_column, row, column, rows, columns = to_column, to_row, column, row, columns, rows
        for outer in range(rows):
            target, source = pointer(to + outer * to_row, dtype), pointer(start + outer * row, dtype)
            for _ in range(columns >> 1):
                first, second = source[0], shifted(source, column)[0]
                target[0], shifted(target, to_column)[0] = first, second
                target, source = shifted(target, 2 * to_column), shifted(source, 2 * column)
            if columns & 1:
                target[0] = source[0]

    return copy


def _constant_step(dtype: DType, step: int) -> Copy:
    def copy(
        to: int, to_row: int, to_column: int, start: int, row: int, column: int, rows: int, columns: int
    ) -> None:
        for outer in range(rows):
            target, source = pointer(to + outer * to_row, dtype), pointer(start + outer * row, dtype)
            for inner in simd(columns, 1):  # a gap leaves the last round to scalar code, so keep rounds short
                target[inner] = source[inner * step]

    return copy


def _transposing(dtype: DType, side: int) -> Copy:
    """For a source that is contiguous down the rows and a target contiguous along them, or the reverse."""
    itemsize = dtype.itemsize

    def copy(
        to: int, to_row: int, to_column: int, start: int, row: int, column: int, rows: int, columns: int
    ) -> None:
        if to_column != itemsize:
            to_row, to_column, row, column, rows, columns = to_column, to_row, column, row, columns, rows
        if rows < side or columns < side:
            copy_edge(to, to_row, to_column, start, row, column, rows, columns)
            return
        # The last block in each direction steps back to end at the edge, copying some elements twice.
        for next_column in range(0, columns, side):
            left = min(next_column, columns - side)
            for next_row in range(0, rows, side):
                top = min(next_row, rows - side)
                target = pointer(to + top * to_row, dtype) + left
                transpose_block(target, to_row, pointer(start + left * column, dtype) + top, column, side)

    copy_edge = _any_strides(dtype)
    return copy


def _interleaving(dtype: DType, width: int) -> Copy:
    """For a source that is contiguous down the rows, when they are too short to transpose in squares."""
    places, dense_row = tuple(range(width)), width * dtype.itemsize

    def put(place: int, target: Pointer, source: Pointer, column: int) -> None:
        target[place] = shifted(source, place * column)[0]

    def copy(
        to: int, to_row: int, to_column: int, start: int, row: int, column: int, rows: int, columns: int
    ) -> None:
        if columns != width or to_row != dense_row:
            copy_edge(to, to_row, to_column, start, row, column, rows, columns)
            return
        for outer in simd(rows):
            repeat(put, places, pointer(to, dtype) + outer * width, pointer(start, dtype) + outer, column)

    copy_edge = _any_strides(dtype)
    return copy


def copier(
    itemsize: int, row_stride: int, column_stride: int, rows: int, columns: int, is_output: bool
) -> int:
    """The address of the best `Copy` between an operand with these strides and a dense tile."""
    dtype = UNSIGNED_OF_SIZE.get(itemsize, COMPLEX128)
    side = min(16 if itemsize <= 4 else 8, 1 << (min(rows, columns) or 1).bit_length() - 1)
    if row_stride == itemsize and column_stride and side >= _SMALLEST_SIDE and itemsize <= 8:
        return kernels.kernel(_transposing, dtype, side)
    if not is_output and row_stride == itemsize <= 8 and 1 < columns < _SMALLEST_SIDE <= rows:
        return kernels.kernel(_interleaving, dtype, columns)
    if not is_output and columns >= _SHORT_ROW and column_stride / itemsize in _VECTOR_STEPS:
        return kernels.kernel(_constant_step, dtype, column_stride // itemsize)
    return kernels.kernel(_any_strides, dtype)
