"""Matrix products by BLAS, a tile of the result at a time.

Tiles follow from the shapes alone and never split the sums, so any number of threads gives the same bits.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from opplugin.dtypes import INT32, UINT8, DType
from opplugin.l0.drivers import tiling
from opplugin.meta.tensor import Tensor
from opplugin.runtime import blas, kernels
from opplugin.runtime.lang import (
    Pointer,
    address,
    call_address,
    cast,
    quotient,
    record,
    select,
    stack,
    words_at,
)
from opplugin.runtime.program import WORK_PER_THREAD, Step

_PRODUCTS_PER_ADDITION = 16
"""How many multiply-adds BLAS does in the time that a pointwise kernel takes for an element."""
_LONG_SIDE = 512
"""Each tile packs its operands afresh, which costs little only if its sides are about this long."""
_ENOUGH_TILES = 64
_SIDE_MULTIPLE = 16
_AS_IS, _TRANSPOSED = b"NT"


class _Product(NamedTuple):
    """In Fortran's terms: `c = a @ b`, with `c` in column order. Steps are in bytes.

    Each axis of tiles follows, fastest first: its size, then the steps of `c`, `a` and `b`. The first two
    run down and across one matrix.
    """

    routine: int
    """gemm, or gemv for one column."""
    accumulates: int
    rows: int
    columns: int
    depth: int
    tile_rows: int
    tile_columns: int
    a_order: int
    a_leading: int
    b_order: int
    b_leading: int
    c_leading: int
    tiles: int
    tiles_per_task: int
    axes: int


_PRODUCT_WORDS = len(_Product._fields)


def _call_blas(
    p: _Product, orders: Pointer, sizes: Pointer, factors: Pointer, c: int, a: int, b: int
) -> None:
    order, alpha, beta = address(orders), address(factors), address(factors + 1)
    m, n, k = address(sizes), address(sizes + 1), address(sizes + 2)
    lda, ldb, ldc = address(sizes + 3), address(sizes + 4), address(sizes + 5)
    if p.columns > 1:
        call_address(p.routine, order, order + 1, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
    else:  # gemv wants the sizes of `a` as it lies, and the vectors' strides, which are 1 as `n` is
        m, k = select(p.a_order == _AS_IS, (m, k), (k, m))
        call_address(p.routine, order, m, k, alpha, a, lda, b, n, beta, c, n)


def _multiplying(dtype: DType) -> Callable[[int, int, int], int]:
    def multiply(parameters: int, addresses: int, task: int) -> int:
        p, operands = record(_Product, words_at(parameters)), words_at(addresses)
        orders, sizes, factors = stack(UINT8, 2), stack(INT32, 6), stack(dtype, 2)
        orders[0], orders[1] = p.a_order, p.b_order
        sizes[2], sizes[3], sizes[4], sizes[5] = p.depth, p.a_leading, p.b_leading, p.c_leading
        factors[0], factors[1] = cast(1, dtype), cast(p.accumulates, dtype)
        for tile in range(task * p.tiles_per_task, min((task + 1) * p.tiles_per_task, p.tiles)):
            c, a, b, rest = operands[0], operands[1], operands[2], tile
            for number in range(p.axes):
                axis = words_at(parameters) + _PRODUCT_WORDS + 4 * number
                outer = quotient(rest, axis[0])
                place, rest = rest - outer * axis[0], outer
                c, a, b = c + place * axis[1], a + place * axis[2], b + place * axis[3]
                if number == 0:
                    sizes[0] = min(p.tile_rows, p.rows - place * p.tile_rows)
                elif number == 1:
                    sizes[1] = min(p.tile_columns, p.columns - place * p.tile_columns)
            _call_blas(p, orders, sizes, factors, c, a, b)
        return 0

    return multiply


def transposed(matrices: Tensor) -> Tensor:
    *batch, rows, columns = matrices.shape
    *steps, down, across = matrices.strides
    return matrices.view((*batch, columns, rows), (*steps, across, down))


def _order(matrices: Tensor) -> tuple[int, int] | None:
    """BLAS's letter for how the matrices lie, and their leading dimension; None if it has none."""
    (rows, columns), (down, across) = matrices.shape[-2:], matrices.strides[-2:]
    itemsize = matrices.stored.itemsize
    if columns == 1 or rows == 1:  # a vector must be contiguous
        letter, length, step = (_AS_IS, rows, down) if columns == 1 else (_TRANSPOSED, columns, across)
        return (letter, length) if step == itemsize else None
    for letter, near, length, far in (_AS_IS, down, rows, across), (_TRANSPOSED, across, columns, down):
        if near == itemsize and far % itemsize == 0 and length <= far // itemsize <= blas.LARGEST_SIZE:
            return letter, far // itemsize
    return None


def takes(matrices: Tensor, dtype: DType) -> bool:
    """Whether BLAS can use these matrices where they lie, to multiply in a dtype."""
    return matrices.stored is dtype and _order(matrices) is not None


def _work(rows: int, columns: int, depth: int) -> int:
    return rows * columns * depth // _PRODUCTS_PER_ADDITION + (rows + columns) * depth + rows * columns


def _tile_shape(batch: int, rows: int, columns: int, depth: int) -> tuple[int, int]:
    """Halve the longer side: once to give a second thread work, and again while the halves stay long."""
    tiles = batch
    while tiles < _ENOUGH_TILES and _work(rows, columns, depth) >= 4 * WORK_PER_THREAD:
        longer = max(rows, columns)
        if longer <= (2 * _SIDE_MULTIPLE if tiles in (1, 3) else _LONG_SIDE):
            break
        half = -(-longer // (2 * _SIDE_MULTIPLE)) * _SIDE_MULTIPLE
        rows, columns = (half, columns) if rows >= columns else (rows, half)
        tiles *= 2
    return rows, columns


def product_steps(c: Tensor, a: Tensor, b: Tensor, accumulates: bool) -> list[Step]:
    """`c = a @ b` or `c += a @ b`, for batches of matrices that BLAS `takes`, none empty or 1 x 1."""
    if c.shape[-2] == 1 or (c.shape[-1] > 1 and c.strides[-2] != c.stored.itemsize):
        c, a, b = transposed(c), transposed(b), transposed(a)
    *batch, rows, columns = c.shape
    depth, count = a.shape[-1], math.prod(batch)
    tile_rows, tile_columns = _tile_shape(count, rows, columns, depth)
    down, across = -(-rows // tile_rows), -(-columns // tile_columns)
    axes: list[tiling.Axis] = [
        (down, (tile_rows * c.strides[-2], tile_rows * a.strides[-2], 0)),
        (across, (tile_columns * c.strides[-1], 0, tile_columns * b.strides[-1])),
    ]
    if count > 1:
        corners = [each.view(each.shape[:-2], each.strides[:-2]) for each in (c, a, b)]
        axes += tiling.merged_axes(tiling.axes_of(tuple(batch), corners), 0)
    a_order, b_order, c_order = _order(a), _order(b), _order(c)
    assert a_order and b_order and c_order  # noqa: PT018
    work, routine = (
        _work(tile_rows, tile_columns, depth),
        blas.routine("gemm" if columns > 1 else "gemv", c.stored),
    )
    tiles, per_task = count * down * across, -(-WORK_PER_THREAD // work)
    sizes = rows, columns, depth, tile_rows, tile_columns
    product = _Product(
        routine, accumulates, *sizes, *a_order, *b_order, c_order[1], tiles, per_task, len(axes)
    )
    parameters = [*product, *[word for size, steps in axes for word in (size, *steps)]]
    kernel = kernels.kernel(_multiplying, c.stored, vectorise=False)
    return blas.on_our_threads(Step(kernel, (c, a, b), parameters, -(-tiles // per_task), tiles * work))
