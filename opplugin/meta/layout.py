"""Operators that move elements without changing them."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from opplugin.dtypes import DType
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.promotion import promote_types
from opplugin.meta.tensor import Shape, Tensor, empty, replaced


def _promoted(tensors: Sequence[Tensor]) -> DType:
    return functools.reduce(promote_types, dict.fromkeys([tensor.dtype for tensor in tensors]))


def _joined(
    shape: Shape, dtype: DType, layouts: Iterable[Sequence[int]], parts: Sequence[Tensor], dim: int
) -> Call:
    """The result has the parts' memory order if they agree on one, and C order otherwise."""
    result = plain = empty(shape, dtype)
    for position, strides in enumerate(layouts):
        alike = empty(shape, dtype, strides)
        if alike.strides == plain.strides or (position and alike.strides != result.strides):
            result = plain
            break
        result = alike
    return Call(dtype, (result,), (tuple([part.to(dtype) for part in parts]), dim), casts_out=True)


def cat(tensors: Sequence[Tensor], dim: int) -> Call:
    if not tensors:
        raise ValueError("expected a non-empty list of arrays")
    shapes = [tensor.shape for tensor in tensors]
    if () in shapes:
        raise RuntimeError(f"zero-dimensional tensor (at position {shapes.index(())}) cannot be concatenated")
    parts = [tensor for tensor in tensors if tensor.shape != (0,)]
    if not parts:
        checks.integer("dim", dim)
        parts, dim = [tensors[0]], 0
    first = parts[0].shape
    dim = checks.wrap_dim(dim, len(first))
    for shape in dict.fromkeys([part.shape for part in parts]):
        if len(shape) != len(first):
            raise RuntimeError(
                f"Tensors must have same number of dimensions: got {len(first)} and {len(shape)}"
            )
        if replaced(shape, dim, first[dim]) != first:
            raise RuntimeError(
                f"Sizes of tensors must match except in dimension {dim}. Expected {list(first)} "
                f"but got {list(shape)} for tensor number {shapes.index(shape)} in the list."
            )
    shape = replaced(first, dim, sum([part.shape[dim] for part in parts]))
    return _joined(shape, _promoted(tensors), {part.strides for part in parts}, parts, dim)


def stack(tensors: Sequence[Tensor], dim: int) -> Call:
    if not tensors:
        raise RuntimeError("expected a non-empty list of arrays")
    first = tensors[0].shape
    dim = checks.wrap_dim(dim, len(first) + 1)
    for position, tensor in enumerate(tensors):
        if tensor.shape != first:
            raise RuntimeError(
                f"expects each tensor to be equal size, but got {list(first)} at entry 0 "
                f"and {list(tensor.shape)} at entry {position}"
            )
    layouts = [_with_new_axis(strides, dim) for strides in {tensor.strides for tensor in tensors}]
    return _joined((*first[:dim], len(tensors), *first[dim:]), _promoted(tensors), layouts, tensors, dim)


def _with_new_axis(strides: Shape, dim: int) -> list[int]:
    """A memory order in which a new axis lies just inside the one before it, or outside all."""
    order = [2 * abs(stride) for stride in strides]
    order.insert(dim, order[dim - 1] - 1 if dim else sum(order) + 1)
    return order


def _rearranged(input: Tensor, *attributes: Any, in_place: InPlace = InPlace.NEVER) -> Call:
    result = empty(input.shape, input.dtype, input.strides)
    return Call(input.dtype, (result,), (input, *attributes), in_place=in_place)


def flip(input: Tensor, dims: Any) -> Call:
    wrapped = [checks.wrap_dim(dim, input.ndim) for dim in checks.integers("dims", dims)]
    for dim in wrapped:
        if wrapped.count(dim) > 1:
            raise RuntimeError(f"dim {dim} appears multiple times in the list of dims")
    return _rearranged(input, tuple(wrapped) if input.shape else ())


def roll(input: Tensor, shifts: Any, dims: Any) -> Call:
    """Tiers get each dim once, and shifts from 0 to below the size. No dims means the flattened array."""
    shifts, dims = checks.integers("shifts", shifts), () if dims is None else checks.integers("dims", dims)
    if not shifts:
        raise RuntimeError("`shifts` required")
    if len(shifts) != (len(dims) or 1):
        raise RuntimeError(f"shifts and dimensions must align. shifts: {len(shifts)}, dims:{len(dims)}")
    if not dims or not input.size:
        arguments = input, (shifts[0] % (input.size or 1),), ()
        return Call(input.dtype, (empty(input.shape, input.dtype),), arguments)
    if not input.shape:
        raise IndexError(f"Dimension specified as {dims[0]} but tensor has no dimensions")
    totals: dict[int, int] = {}
    for shift, given in zip(shifts, dims, strict=True):
        dim = checks.wrap_dim(given, input.ndim)
        totals[dim] = (totals.get(dim, 0) + shift) % input.shape[dim]
    return _rearranged(input, tuple(totals.values()), tuple(totals))


def triangle(input: Tensor, diagonal: int) -> Call:
    """Tiers get a diagonal no further out than just past the matrix's corners."""
    checks.integer("diagonal", diagonal)
    if input.ndim < 2:
        raise RuntimeError("input tensor must have at least 2 dimensions")
    rows, columns = input.shape[-2:]
    return _rearranged(input, min(max(diagonal, -rows), columns), in_place=InPlace.FIRST)
