"""Bodies that the pointwise driver uses for a gather whose result is stored as it is."""

import functools
from collections.abc import Callable
from typing import Any

from opplugin.dtypes import INT64, DType
from opplugin.l0.drivers.evaluation import (
    FRAME_WORDS,
    Program,
    Reader,
    begin_row,
    evaluate,
    program_of,
    programs,
    row_start,
)
from opplugin.l0.drivers.tiling import Tiling
from opplugin.l0.drivers.unrolled import ANY_WIDTH, MIN_VECTOR_WIDTH, body_of_rows, unrolled_body, width_class
from opplugin.l0.expression import Flattened, Instruction
from opplugin.runtime import kernels
from opplugin.runtime.lang import Pointer, address, copy_bytes, store_exact

_CACHE_LINE, _STRIP = 64, 32
_MIN_COPIED_BYTES = 128  # a shorter run is over before a call of memcpy has paid


def _begin(program: Program, stored: DType) -> Callable[..., Any]:
    output = FRAME_WORDS * len(program.readers)
    return lambda frame, row: (begin_row(program, frame, row), row_start(frame + output, row, stored))


def _picking(program: Program, stored: DType, width: int) -> Callable[..., None]:
    def visit(begun: tuple[Any, Pointer], column: int) -> None:
        store_exact(begun[1], column, evaluate(program, begun[0], column)[0])

    return unrolled_body(_begin(program, stored), visit, len(program.readers) + 1, width)


def _copying(addresses: Program, stored: DType) -> Callable[..., None]:
    begin, itemsize = _begin(addresses, stored), stored.itemsize

    def copy_row(frame: Pointer, row: int, columns: int) -> None:
        begun, out = begin(frame, row)
        copy_bytes(address(out), evaluate(addresses, begun, 0)[0], columns * itemsize)

    return body_of_rows(copy_row, len(addresses.readers) + 1)


@functools.cache
def _body(readers: tuple[Reader, ...], instructions: tuple[Instruction, ...], width: int | None) -> int:
    """It copies whole rows if `width` is None."""
    op, stored, arguments = instructions[-1]
    program = programs(readers, instructions, (len(instructions) - 1,)).complete
    if width is not None:
        return kernels.kernel(_picking, program, stored, width, vectorise=False)
    formulas, results = program.arithmetic.constants
    addresses = program_of(readers, (*formulas[:-1], (op.locate, INT64, arguments)), results)
    return kernels.kernel(_copying, addresses, stored, vectorise=False)


def body_for(code: Flattened, tiles: Tiling, stored: tuple[DType, ...]) -> int:
    """The address of a body that beats a vector loop at storing this code's result, or 0."""
    op, dtype, _ = code.instructions[-1]
    if not (op and op.locate and stored == (dtype,)):
        return 0
    (width, steps), instructions = tiles.column_axis, tuple(code.instructions)
    if steps[0] != dtype.itemsize or any(steps[1 : tiles.inputs]) or width < MIN_VECTOR_WIDTH:
        # A flat tile is run as one long row.
        return _body(tiles.readers, instructions, ANY_WIDTH if tiles.flat else width_class(width))
    return _body(tiles.readers, instructions, None) if width * dtype.itemsize >= _MIN_COPIED_BYTES else 0


def max_columns(tiles: Tiling) -> int:
    """If each column of a `Source` has its own cache lines, a narrow tile lets later rows reuse them."""
    is_transposed = abs(tiles.column_axis[1][0]) >= _CACHE_LINE and not tiles.row_axis[1][0]
    return _STRIP if is_transposed and tiles.row_axis[0] > 1 else tiles.column_axis[0]
