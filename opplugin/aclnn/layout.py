"""APIs that move elements without changing them. Each is one launch of copies between views."""

from collections.abc import Sequence

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.dtypes import INT8
from opplugin.l0 import layout as l0
from opplugin.l0.drivers.copying import as_bits, copy_steps, join_steps
from opplugin.l0.drivers.pointwise import store_steps
from opplugin.l0.drivers.triangle import triangle_steps
from opplugin.l0.expression import Expression, Flattened, position
from opplugin.l0.op_types import Elementwise
from opplugin.meta.tensor import Tensor, empty, replaced
from opplugin.runtime.program import Step

_ROLLS_AT_ONCE = 6
"""Each rolled dim doubles the number of pieces."""
_SMALL_MATRIX = 120
"""Elements. Distances from any diagonal of such a matrix fit int8."""


@api("aclnnCat")
def cat(executor: Executor, out: Tensor, parts: Sequence[Tensor], dim: int) -> None:
    executor.launch(l0.concat, out.dtype, lambda _: join_steps(out, dim, parts))


@api("aclnnStack")
def stack(executor: Executor, out: Tensor, parts: Sequence[Tensor], dim: int) -> None:
    executor.launch(l0.pack, out.dtype, lambda _: join_steps(out, dim, [x.unsqueeze(dim) for x in parts]))


@api("aclnnFlip")
def flip(executor: Executor, out: Tensor, input: Tensor, dims: Sequence[int]) -> None:
    for dim in dims:
        stride = input.strides[dim]
        input = input.view(
            input.shape, replaced(input.strides, dim, -stride), (input.shape[dim] - 1) * stride
        )
    executor.launch(l0.reverse, out.dtype, lambda _: copy_steps(out, input))


@api("aclnnRoll")
def roll(executor: Executor, out: Tensor, input: Tensor, shifts: Sequence[int], dims: Sequence[int]) -> None:
    def steps(_: bool) -> list[Step]:
        if not dims:
            return _roll_flattened(executor, out, input, shifts[0])
        moves = [(dim, shift) for dim, shift in zip(dims, shifts, strict=True) if shift]
        moves.sort(key=lambda move: -abs(out.strides[move[0]]))
        passes, source = [], input
        while len(moves) > _ROLLS_AT_ONCE:
            partly_rolled = executor.temporary(empty(out.shape, out.dtype, out.strides))
            passes += _roll_along(partly_rolled, source, moves[:_ROLLS_AT_ONCE])
            source, moves = partly_rolled, moves[_ROLLS_AT_ONCE:]
        return passes + _roll_along(out, source, moves)

    executor.launch(l0.roll, out.dtype, steps)


def _cut(tensor: Tensor, dim: int, at: int) -> tuple[Tensor, Tensor]:
    return tensor.narrow(dim, 0, at), tensor.narrow(dim, at, tensor.shape[dim] - at)


def _roll_along(out: Tensor, input: Tensor, moves: Sequence[tuple[int, int]]) -> list[Step]:
    if not moves:
        return copy_steps(out, input)
    (dim, shift), *others = moves
    head, tail = _cut(input, dim, input.shape[dim] - shift)
    if not others:
        return join_steps(out, dim, (tail, head))
    front, back = _cut(out, dim, shift)
    return _roll_along(front, tail, others) + _roll_along(back, head, others)


def _roll_flattened(executor: Executor, out: Tensor, input: Tensor, shift: int) -> list[Step]:
    """Cut the input into boxes that wrap around and boxes that do not; each then moves as a whole."""
    if not shift:
        return copy_steps(out, input)
    dense = empty(out.shape, out.dtype)
    if any(size > 1 and a != b for size, a, b in zip(out.shape, out.strides, dense.strides, strict=True)):
        rolled = executor.temporary(dense)
        return _roll_flattened(executor, rolled, input, shift) + copy_steps(out, rolled)
    itemsize = out.dtype.itemsize
    if input.strides == dense.strides:
        out, input = (tensor.view((out.size,), (itemsize,)) for tensor in (out, input))
        return _roll_along(out, input, [(0, shift)])
    moved, wrapped = (out.view(out.shape, dense.strides, by * itemsize) for by in (shift, shift - out.size))
    steps, first_wrapped = [], (out.size - shift) * itemsize
    for dim, (size, stride) in enumerate(zip(out.shape, dense.strides, strict=True)):
        at, first_wrapped = divmod(first_wrapped, stride)
        for target, start, length in (moved, 0, at), (wrapped, at + 1, size - at - 1):
            steps += copy_steps(target.narrow(dim, start, length), input.narrow(dim, start, length))
        moved, wrapped, input = (tensor.narrow(dim, at, 1) for tensor in (moved, wrapped, input))
    return steps + copy_steps(wrapped, input)


def _plan_triangle(name: str, op: Elementwise, lower: bool) -> None:
    @api(name)
    def plan(executor: Executor, out: Tensor, input: Tensor, diagonal: int) -> None:
        def steps(_: bool) -> list[Step]:
            if not out.size:
                return []
            return triangle_steps(out, input, diagonal, lower) or _masking_steps(
                executor, op, as_bits(out), as_bits(input), diagonal, lower
            )

        executor.launch(op, out.dtype, steps)


def _store(out: Tensor, expression: Expression) -> list[Step]:
    return store_steps(Flattened((expression,)), (out,), True)


def _masking_steps(
    executor: Executor, op: Elementwise, out: Tensor, input: Tensor, diagonal: int, lower: bool
) -> list[Step]:
    rows, columns = matrix = out.shape[-2:]
    if rows * columns <= _SMALL_MATRIX and out.size > _SMALL_MATRIX:
        # With distances from a table, many small matrices run as one long row.
        distances = executor.temporary(empty(matrix, INT8, out.strides[-2:]))
        table = _store(distances, position(matrix, (-1, 1), -diagonal))
        return table + _store(out, op(input, distances))
    # The diagonal crosses only a square of a long matrix. What lies past it is all kept or all zero.
    is_tall = rows > columns
    dim = out.ndim - 1 - is_tall
    crossed = min(max(columns - diagonal if is_tall else rows + diagonal, 0), out.shape[dim])
    (near_out, far_out), (near, far) = _cut(out, dim, crossed), _cut(input, dim, crossed)
    steps = _store(near_out, op(near, position(near.shape[-2:], (-1, 1), -diagonal)))
    return steps + _store(far_out, far if is_tall == lower else executor.constant(0, out.dtype))


_plan_triangle("aclnnTril", l0.tril, lower=True)
_plan_triangle("aclnnTriu", l0.triu, lower=False)
