"""APIs that pick elements by index or by mask."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opplugin.aclnn.apis import api, plan_pointwise
from opplugin.aclnn.executor import Executor
from opplugin.dtypes import BOOL, FLOAT32, FLOAT64, INT64
from opplugin.errors import UnsupportedError
from opplugin.l0 import indexing as l0
from opplugin.l0 import reduction
from opplugin.l0.binary import add, mul
from opplugin.l0.drivers.compaction import compaction_steps
from opplugin.l0.drivers.copying import as_bits
from opplugin.l0.drivers.pointwise import check_steps, store_steps
from opplugin.l0.drivers.scatter import copy_steps, scatter_steps
from opplugin.l0.expression import Check, Expression, Flattened, Node, Source, converted, position, source
from opplugin.l0.op_types import Elementwise, OpType
from opplugin.meta.indexing import check_put, raise_out_of_range
from opplugin.meta.out import check_out_shape
from opplugin.meta.pointwise import broadcast_shape
from opplugin.meta.tensor import Shape, Tensor, empty, replaced
from opplugin.runtime.program import Step

_COMBINE = {None: l0.second, "add": add, "multiply": mul}
_SPARSE = 8  # with this many times more elements than updates, visiting only the updated ones pays

plan_pointwise(l0.masked_fill, "aclnnInplaceMaskedFillScalar", "aclnnInplaceMaskedFillTensor")


def _with_axis(tensor: Tensor) -> Tensor:
    return tensor if tensor.shape else tensor.unsqueeze(0)


def followed_by(tensor: Tensor, axes: int) -> Tensor:
    return tensor.view(tensor.shape + (1,) * axes, tensor.strides + (0,) * axes)


def index_bounds(executor: Executor, index: Tensor, size: int, from_end: bool = False) -> Check:
    slot, lowest, limit = index.slot, -size if from_end else 0, executor.constant(size)
    return Check(
        l0.is_out_of_range(l0.from_end(index, limit) if from_end else index, limit),
        lambda *objects: raise_out_of_range(objects[slot - 1], size, lowest),
    )


# Gathers


def _picked(executor: Executor, input: Tensor, dim: int, index: Tensor, shape: Shape) -> Node:
    firsts = source(input, shape, replaced(input.strides, dim, 0))
    picked = l0.gather(firsts, index, executor.constant(input.strides[dim]))
    return picked.unless(*index_bounds(executor, index, input.shape[dim]))


@api("aclnnIndexSelect")
def index_select(executor: Executor, out: Tensor, input: Tensor, dim: int, index: Tensor) -> None:
    input, out = _with_axis(input), _with_axis(out)
    executor.store(out, _picked(executor, input, dim, followed_by(index, input.ndim - dim - 1), out.shape))


@api("aclnnGather")
def gather(executor: Executor, out: Tensor, input: Tensor, dim: int, index: Tensor) -> None:
    if index.size:
        input, out = _with_axis(input), _with_axis(out)
        executor.store(out, _picked(executor, input, dim, index, out.shape), name="GatherElements")


@api("aclnnEmbedding")
def embedding(
    executor: Executor, out: Tensor, weight: Tensor, index: Tensor, max_norm: float | None, norm_type: float
) -> None:
    table = weight.unsqueeze(*range(1, index.ndim)) if index.shape else weight
    out = out if index.shape else out.unsqueeze(0)
    rows = _picked(executor, table, 0, followed_by(index, 1), out.shape)
    if max_norm is not None and out.size:
        factors = _renorm_factors(executor, rows, out.shape, max_norm, norm_type)
        rows.check = None
        rows = mul(rows, factors.to(out.dtype.compute))
    executor.store(out, rows, name="GatherV2")


def _renorm_factors(executor: Executor, rows: Node, shape: Shape, max_norm: float, order: float) -> Tensor:
    sizes, totals = l0.magnitude(rows), executor.temporary(empty((*shape[:-1], 1), FLOAT64))
    if math.isinf(order):
        op, terms = (reduction.largest if order > 0 else reduction.smallest).value, sizes
    else:
        op = reduction.reduce_sum
        terms = mul(sizes, sizes) if order == 2 else l0.norm_term(sizes, executor.constant(order))
    executor.reduce([totals], op, (terms,), [len(shape) - 1], name="LpNorm")
    root = executor.constant(1 / order if order and not math.isinf(order) else 1.0)
    executor.store(totals, l0.renorm_factor(totals, root, executor.constant(max_norm)))
    return totals


# Scatters


class Places(NamedTuple):
    """Where each element of a space of updates goes in an array."""

    shape: Shape
    dims: Sequence[int | None]
    """The array's dim that each axis runs along, or None if only the indices change along it."""
    indices: dict[int, Expression]
    """The coordinate in each of the array's other dims."""

    def within(self, executor: Executor, array: Tensor) -> tuple[Source, Expression]:
        """The elements at index 0, and the offsets from them in bytes."""
        strides = tuple([0 if dim is None else array.strides[dim] for dim in self.dims])
        offsets = [
            mul(converted(index, INT64), executor.constant(array.strides[dim]))
            for dim, index in self.indices.items()
        ]
        return source(array, self.shape, strides), functools.reduce(add, offsets)


def _along(shape: Shape, dim: int, index: Tensor) -> Places:
    return Places(shape, [None if axis == dim else axis for axis in range(len(shape))], {dim: index})


def launch_scatter(
    executor: Executor,
    op: OpType,
    out: Tensor,
    input: Tensor,
    places: Places,
    values: Expression,
    combine: Elementwise,
    checks: Sequence[Check],
) -> None:
    """Check the indices, copy `input` to `out` unless it is there already, and update `out`."""
    dtype, out, input = out.dtype, _with_axis(out), _with_axis(input)
    parts = [functools.partial(check_steps, check) for check in checks]
    copy = functools.partial(copy_steps, as_bits(input), as_bits(out))

    def update(array: Tensor, values: Expression, combine: Elementwise = l0.second) -> Any:
        return functools.partial(scatter_steps, *places.within(executor, array), values, combine.formula)

    def updated(array: Tensor) -> Node:
        return l0.gather(*places.within(executor, array), executor.constant(1))

    def convert(array: Tensor, target: Tensor) -> Any:
        return functools.partial(store_steps, Flattened((array,)), [target])

    if 0 in places.shape:
        parts.append(copy)
    elif combine is l0.second and isinstance(values, Tensor) and values.stored is dtype:
        parts += copy, update(as_bits(out), as_bits(values))
    elif combine is l0.second or not dtype.is_half:
        parts += copy, update(out, values, combine)
    else:  # a half total would stop growing, so it is kept in float32 and rounded once
        like = Flattened((values,)).leaves[0]
        totals = executor.temporary(
            empty(out.shape, FLOAT32, (like if like.ndim == out.ndim else out).strides)
        )
        accumulate = update(totals, values, combine)
        if math.prod(places.shape) * _SPARSE < out.size:
            parts += copy, update(totals, updated(input)), accumulate, update(out, updated(totals))
        else:
            parts += convert(input, totals), accumulate, convert(totals, out)

    def steps(vectorise: bool) -> list[Step]:
        return [step for part in parts for step in part(vectorise)]

    executor.launch(op, dtype, steps)


def _scatter_elements(
    op: OpType,
    executor: Executor,
    out: Tensor,
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str | None,
) -> None:
    shape = _with_axis(index).shape
    values = src.view(shape, src.strides) if src.shape else src
    bounds = index_bounds(executor, index, _with_axis(input).shape[dim])
    launch_scatter(executor, op, out, input, _along(shape, dim, index), values, _COMBINE[reduce], [bounds])


api("aclnnScatter", "aclnnScatterValue")(functools.partial(_scatter_elements, l0.scatter_elements))
api("aclnnScatterAdd")(functools.partial(_scatter_elements, l0.scatter_add))


@api("aclnnIndexAdd")
def index_add(
    executor: Executor, out: Tensor, input: Tensor, dim: int, index: Tensor, slices: Tensor, alpha: Tensor
) -> None:
    shape = _with_axis(slices).shape
    places = _along(shape, dim, followed_by(index, len(shape) - dim - 1))
    bounds = index_bounds(executor, index, _with_axis(input).shape[dim])
    launch_scatter(executor, l0.index_add, out, input, places, mul(slices, alpha), add, [bounds])


@api("aclnnIndexPutImpl")
def index_put(
    executor: Executor,
    out: Tensor,
    input: Tensor,
    indices: tuple[Tensor, ...],
    values: Tensor,
    accumulate: bool,
) -> None:
    combine = add if accumulate else l0.second
    if any(index.dtype is BOOL for index in indices):
        if len(indices) > 1:
            raise UnsupportedError("aclnnIndexPutImpl takes a mask only as the sole index")
        _put_by_mask(executor, out, input, indices[0], values, combine)
        return
    sizes, trailing = input.shape, input.ndim - len(indices)
    coordinates = [
        l0.from_end(followed_by(index, trailing), executor.constant(size))
        for index, size in zip(indices, sizes, strict=False)
    ]
    checks = [index_bounds(executor, index, size, True) for index, size in zip(indices, sizes, strict=False)]
    places = _leading(sizes, broadcast_shape(indices), coordinates)
    launch_scatter(executor, l0.index_put, out, input, places, values, combine, checks)


def _leading(sizes: Shape, picks: Shape, coordinates: Sequence[Expression]) -> Places:
    """Places for indices into the first dims of an array of these sizes."""
    dims = [*(None for _ in picks), *range(len(coordinates), len(sizes))]
    return Places(picks + sizes[len(coordinates) :] or (1,), dims or [None], dict(enumerate(coordinates)))


def _put_by_mask(
    executor: Executor, out: Tensor, input: Tensor, mask: Tensor, values: Tensor, combine: Elementwise
) -> None:
    slice_shape, values_shape = input.shape[mask.ndim :], values.shape
    trailing = len(slice_shape)
    count = values.shape[0] if values.ndim > trailing else 1

    def check_count(found: int) -> None:
        check_put([(found,)], slice_shape, values_shape)

    check_count(count)
    if count == 1:  # every slice gets the same values, however many there are
        if values.ndim > trailing:
            values = values.view(values.shape[1:], values.strides[1:])
        filled = l0.masked_fill(input, followed_by(mask, trailing), combine(input, values))
        executor.store(out, filled, name=l0.index_put.name)
        return
    if not mask.shape:
        raise UnsupportedError("aclnnIndexPutImpl takes a 0-d mask only with the values of one slice")
    rows = executor.temporary(empty((count, mask.ndim), INT64))
    _find(executor, rows, mask, check_count)
    columns = [rows.view((count,), rows.strides[:1], dim * INT64.itemsize) for dim in range(mask.ndim)]
    places = _leading(input.shape, (count,), [followed_by(column, trailing) for column in columns])
    launch_scatter(executor, l0.index_put, out, input, places, values, combine, [])


@api("aclnnIndex")
def index(
    executor: Executor, out: Tensor, input: Tensor, indices: tuple[Tensor | None, ...], first: int
) -> None:
    given = {dim: index for dim, index in enumerate(indices) if index}
    whole = [dim for dim in range(input.ndim) if dim not in given]
    out = _with_axis(out)
    dims = [*whole[:first], *[None] * (out.ndim - len(whole)), *whole[first:]]
    coordinates: dict[int, Expression] = {
        dim: l0.from_end(followed_by(index, len(whole) - first), executor.constant(input.shape[dim])).unless(
            *index_bounds(executor, index, input.shape[dim], True)
        )
        for dim, index in given.items()
    }
    places = Places(out.shape, dims, coordinates).within(executor, input)
    executor.store(out, l0.gather(*places, executor.constant(1)), name="Index")


# Compactions


def _length_check(out: Tensor) -> Callable[[int], None]:
    shape = out.shape
    return lambda count: check_out_shape(shape, (count, *shape[1:]))


@api("aclnnMaskedSelect")
def masked_select(executor: Executor, out: Tensor, input: Tensor, mask: Tensor) -> None:
    arguments = (
        broadcast_shape((input, mask)),
        mask,
        [as_bits(input)],
        _length_check(out),
        executor.workspace,
    )
    executor.launch(
        l0.masked_select, out.dtype, functools.partial(compaction_steps, as_bits(out), *arguments)
    )


def _find(executor: Executor, out: Tensor, input: Tensor, on_other_length: Callable[[int], None]) -> None:
    """Give `out` a row of coordinates for each element that is not zero."""
    blocks = tuple([math.prod(input.shape[dim + 1 :]) or 1 for dim in range(input.ndim)])
    flat = position(input.shape, blocks)
    passed: list[Expression] = [l0.whole_blocks(flat, executor.constant(1 / block)) for block in blocks[:-1]]
    passed += [converted(flat, INT64)] * bool(blocks)
    coordinates = passed[:1] + [
        add(own, mul(outer, executor.constant(-size)))
        for own, outer, size in zip(passed[1:], passed, input.shape[1:], strict=False)
    ]
    arguments = out, input.shape, l0.is_nonzero(input), coordinates, on_other_length, executor.workspace
    executor.launch(l0.nonzero, input.dtype, functools.partial(compaction_steps, *arguments))


@api("aclnnNonzero")
def nonzero(executor: Executor, out: Tensor, input: Tensor, rank: int) -> None:
    _find(executor, out, _with_axis(input) if rank else input, _length_check(out))
